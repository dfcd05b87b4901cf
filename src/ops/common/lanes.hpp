#pragma once

#include "base/vectorised.hpp"
#include "ops/common/dual.hpp"

// For work that is the same on every item. As in dual.hpp it is written once, but on the host it takes eight
// items at a time. It may branch and loop only on what all items share, and selects otherwise.

#pragma GCC diagnostic ignored "-Wpsabi"  // No vector crosses a call.

namespace anywarp::ops::dual {

inline constexpr u32 lane_count = 8;

/// A `Lanes<bool>` has all bits set or none.
template <class T>
struct Lanes {
  using Word = std::conditional_t<std::is_same_v<T, bool>, i32, T>;
  using Vector [[gnu::vector_size(4 * lane_count)]] = Word;
  using Mask = Lanes<bool>;

  Lanes() = default;
  Lanes(std::convertible_to<Word> auto all)
    requires Plain<decltype(all)>
  {
    const Vector first{static_cast<Word>(all)};
    v = __builtin_shufflevector(first, first, 0, 0, 0, 0, 0, 0, 0, 0);
  }
  explicit Lanes(const Vector& each) : v(each) {}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and operators
#define ANYWARP_OPERATOR(Result, symbol, on_vectors) \
  friend Result operator symbol(const Lanes& a, const Lanes& b) { return Result(a.v on_vectors b.v); }
  // NOLINTEND(bugprone-macro-parentheses)
  ANYWARP_OPERATOR(Lanes, +, +)
  ANYWARP_OPERATOR(Lanes, -, -)
  ANYWARP_OPERATOR(Lanes, *, *)
  ANYWARP_OPERATOR(Lanes, /, /)
  ANYWARP_OPERATOR(Lanes, %, %)
  ANYWARP_OPERATOR(Lanes, &, &)
  ANYWARP_OPERATOR(Lanes, ^, ^)
  ANYWARP_OPERATOR(Lanes, &&, &)
  ANYWARP_OPERATOR(Mask, <, <)
  ANYWARP_OPERATOR(Mask, >, >)
  ANYWARP_OPERATOR(Mask, >=, >=)
  ANYWARP_OPERATOR(Mask, ==, ==)
#undef ANYWARP_OPERATOR
  Lanes operator-() const { return Lanes(-v); }
  Lanes operator<<(int bits) const { return Lanes(v << bits); }
  Lanes operator>>(int bits) const { return Lanes(v >> bits); }

  friend Lanes lesser(const Lanes& a, const Lanes& b) { return Lanes(a.v < b.v ? a.v : b.v); }
  friend Lanes greater(const Lanes& a, const Lanes& b) { return Lanes(a.v > b.v ? a.v : b.v); }
  friend Lanes min(const Lanes& a, const Lanes& b) { return lesser(a, b); }
  friend Lanes max(const Lanes& a, const Lanes& b) { return greater(a, b); }
  friend Lanes abs(const Lanes& a) { return greater(a, -a); }
  friend Lanes fma(const Lanes& a, const Lanes& b, const Lanes& c) { return a * b + c; }
  friend Lanes sqrt(Lanes a) {
    for (u32 i = 0; i < lane_count; ++i) a.v[i] = std::sqrt(a.v[i]);
    return a;
  }

  Vector v;
};

template <class T>
Lanes<T> select(const Lanes<bool>& condition, const Lanes<T>& if_true,
                const std::type_identity_t<Lanes<T>>& if_false) {
  return Lanes<T>(condition.v < 0 ? if_true.v : if_false.v);
}

template <class T, class From>
Lanes<T> cast(const Lanes<From>& x) {
  return Lanes<T>(__builtin_convertvector(x.v, typename Lanes<T>::Vector));
}

/// A number of each item, and one that may change in a branch or loop.
template <class Side, class T>
using Each = std::conditional_t<on_host<Side>, Lanes<T>, Value<T>>;
template <class Side, class T>
using EachMut = std::conditional_t<on_host<Side>, Lanes<T>, Var<T>>;

template <class T>
auto fetch(const HostSpan<T>& memory, const Lanes<i32>& index) {
  using Result = Lanes<std::remove_const_t<T>>;
  const auto at = [&](int lane) { return memory[static_cast<u32>(index.v[lane])]; };
  return Result(typename Result::Vector{at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)});
}

template <class T>
auto fetch(const Span<T>& memory, const Value<i32>& index) {
  return Value<std::remove_const_t<T>>(memory[cast<u32>(index)]);
}

/// Stores neighbouring numbers, from `index` on.
template <class T, std::size_t N>
void store_if(const Lanes<bool>& condition, const HostSpan<T>& memory, const Lanes<i32>& index,
              const std::array<Lanes<T>, N>& values) {
  for (u32 lane = 0; lane < lane_count; ++lane) {
    for (u32 i = 0; i < N && condition.v[lane] != 0; ++i) memory[index.v[lane] + i] = values[i].v[lane];
  }
}

template <class T, std::size_t N>
void store_if(const Value<bool>& condition, const Span<T>& memory, const Value<i32>& index,
              const std::array<Value<T>, N>& values) {
  anywarp::when(condition, [&] {
    for (u32 i = 0; i < N; ++i) memory[cast<u32>(index) + i] = values[i];
  });
}

template <class Work, class... Arguments>
ANYWARP_VECTORISED [[gnu::flatten]] void run_lanes(u32 begin, u32 end, Arguments... arguments) {
  const Lanes<u32> lanes(Lanes<u32>::Vector{0, 1, 2, 3, 4, 5, 6, 7});
  for (u32 first = begin; first < end; first += lane_count)
    Work::template run<Host>(lanes + first, arguments...);
}

/// As `for_each_item`, with an `Each<Side, u32>` for the item. The count and the piece are multiples of 8.
template <class Work, class... Arguments>
void for_each_in_lanes(const Call& call, const Items& items, const Arguments&... arguments) {
  share_items<Work>(call, items, [](auto... all) { run_lanes<Work>(all...); }, arguments...);
}

}  // namespace anywarp::ops::dual
