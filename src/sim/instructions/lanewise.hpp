#pragma once

#include "sim/instructions/instructions.hpp"
#include "sim/machine/warp.hpp"

// Instructions in which each lane works alone. They compute all 32 lanes, idle ones on stale values, so their
// functions must accept any input.

namespace anywarp::sim {

using i16 = std::int16_t;

template <class T>
using Cell = std::conditional_t<sizeof(T) == 8, u64, u32>;

template <class T>
T from_cell(Cell<T> cell) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(cell);
  } else {
    return static_cast<T>(cell);
  }
}

template <class T>
Cell<T> to_cell(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<Cell<T>>(value);
  } else {
    return std::is_same_v<T, bool> ? -static_cast<u32>(value) : static_cast<Cell<T>>(value);
  }
}

/// It decides a register's size, and what a literal means.
template <class T>
constexpr Type type_for() {
  if (std::is_floating_point_v<T>) return sizeof(T) == 8 ? Type::f64 : Type::f32;
  return std::is_same_v<T, bool> ? Type::pred : sizeof(T) == 8 ? Type::b64 : Type::b32;
}

template <class Function, class Result, class... Argument, std::size_t... Index>
Action lanewise(Decoder& in, Function function, Result (Function::* /*signature*/)(Argument...) const,
                std::index_sequence<Index...>) {
  if (in.operand_count() != 1 + sizeof...(Argument)) in.refuse();
  const Operand to = in.target(0, type_for<Result>());
  const std::array from{in.source(1 + Index, type_for<Argument>())...};
  return [=](Warp& warp) {
    const std::tuple rows{warp.read<Cell<Argument>>(from[Index])...};
    warp.write_each<Cell<Result>>(to, [rows, function](u32 lane) {
      return to_cell(function(from_cell<Argument>(std::get<Index>(rows)[lane])...));
    });
  };
}

template <class Function, class Result, class... Argument>
auto argument_indices(Result (Function::*)(Argument...) const) -> std::index_sequence_for<Argument...>;

/// `first operand = function(the others...)`. The function's own types are those of the operands.
template <class Function>
Action lanewise(Decoder& in, Function function) {
  return lanewise(in, function, &Function::operator(), decltype(argument_indices(&Function::operator()))());
}

/// The same for rare instructions, on the bits of up to three operands that are given. It runs the active
/// lanes alone.
inline Action on_bits(Operand to, const std::vector<Operand>& from,
                      std::function<u64(u64, u64, u64)> function) {
  return [=](Warp& warp) {
    std::array<Lanes<u64>, 3> values{};
    for (std::size_t i = 0; i < from.size(); ++i) values[i] = warp.read_any(from[i]);
    for_each_lane(warp.active, [&](u32 lane) {
      values[0][lane] = function(values[0][lane], values[1][lane], values[2][lane]);
    });
    warp.write_any(to, values[0]);
  };
}

/// Calls `make` with a zero of the unsigned integer of that size.
template <class Make>
Action for_size(Decoder& in, Type type, Make make) {
  if (size_of(type) < 2) in.refuse();
  return size_of(type) == 2 ? make(u16{}) : size_of(type) == 4 ? make(u32{}) : make(u64{});
}

/// The same with the type's sign.
template <class Make>
Action for_integer(Decoder& in, Type type, Make make) {
  return for_size(in, type,
                  [&]<class T>(T) { return is_signed(type) ? make(std::make_signed_t<T>{}) : make(T{}); });
}

}  // namespace anywarp::sim
