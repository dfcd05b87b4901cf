#include "sim/instructions/fragment.hpp"

#include <cmath>

namespace anywarp::sim {

Fragment::Fragment(Decoder& in, std::size_t operand, bool is_result, Role what, Type element, u32 line_count,
                   u32 line_length)
    : type(element),
      lines(line_count),
      length(line_length),
      in_a_register_(std::max(4 / size_of(element), 1U)) {
  run = what == Role::c ? 2 : in_a_register_;
  const Type held = size_of(type) >= 4 ? (type == Type::tf32 ? Type::f32 : type) : Type::b32;
  registers_ = is_result ? in.targets(operand, held) : in.sources(operand, held);
  const std::size_t slots = registers_.size() * in_a_register_ * warp_size;
  if (lines % 8 != 0 || length % (4 * run) != 0 || slots % (std::size_t{lines} * length) != 0 ||
      run < in_a_register_)
    in.refuse();
}

template <class Visit>
void Fragment::for_each_element(u32 held, Strides strides, Visit visit) const {
  const u32 tiles_down = lines / 8;
  const u32 slot = held % distinct_registers() * in_a_register_;
  const u32 tile = slot / run;
  const u32 first =
      tile % tiles_down * 8 * strides.row + (tile / tiles_down * 4 * run + slot % run) * strides.column;
  const u32 parts = in_a_register_;
  const u32 between_lanes = run * strides.column;
  for (u32 part = 0; part < parts; ++part) {
    for (u32 line = 0; line < 8; ++line) {
      for (u32 i = 0; i < 4; ++i)
        visit((line * 4 + i) * parts + part,
              first + part * strides.column + line * strides.row + i * between_lanes);
    }
  }
}

template <class Bits, class BitsAt>
void Fragment::fill(Warp& warp, BitsAt bits_at) const {
  using Cell = std::conditional_t<sizeof(Bits) == 8, u64, u32>;
  std::array<Bits, sizeof(Lanes<Cell>) / sizeof(Bits)> row{};
  for (u32 held = 0; held < registers_.size(); ++held) {
    for_each_element(held, {length, 1}, [&](u32 index, u32 place) { row[index] = bits_at(place); });
    warp.write(registers_[held], std::bit_cast<Lanes<Cell>>(row));
  }
}

std::vector<u64> Fragment::read(const Warp& warp) const {
  std::vector<u64> elements(std::size_t{lines} * length);
  const std::size_t width = size_of(type);
  for (u32 held = 0; held < distinct_registers(); ++held) {
    const auto* row = warp.read<std::byte>(registers_[held]);
    for_each_element(held, {length, 1}, [&](u32 index, u32 place) {
      std::memcpy(&elements[place], row + index * width, width);
    });
  }
  return elements;
}

void Fragment::write(Warp& warp, const std::vector<u64>& elements) const {
  const auto bits_at = [&](u32 place) { return elements[place]; };
  switch (size_of(type)) {
    case 1: return fill<u8>(warp, bits_at);
    case 2: return fill<u16>(warp, bits_at);
    case 4: return fill<u32>(warp, bits_at);
    default: return fill<u64>(warp, bits_at);
  }
}

void Fragment::read_values(const Warp& warp, double* to, Strides strides) const {
  std::array<double, 4 * warp_size> row;
  for (u32 held = 0; held < distinct_registers(); ++held) {
    widen(type, warp.read<std::byte>(registers_[held]), 1, in_a_register_ * warp_size, row.data(), {0, 1});
    for_each_element(held, strides, [&](u32 index, u32 place) { to[place] = row[index]; });
  }
}

void Fragment::write_values(Warp& warp, const double* from, bool saturates) const {
  if (type == Type::f32) {
    return fill<u32>(warp, [=](u32 place) {
      return std::isnan(from[place]) ? 0x7FFFFFFF : std::bit_cast<u32>(static_cast<float>(from[place]));
    });
  }
  const double most = saturates ? 0x1p31 - 1 : 0x1p62;
  std::vector<u64> elements(std::size_t{lines} * length);
  for (std::size_t i = 0; i < elements.size(); ++i)
    elements[i] = is_float(type) ? nearest_float(from[i], type)
                                 : static_cast<i64>(std::clamp(from[i], -most - 1, most));
  write(warp, elements);
}

}  // namespace anywarp::sim
