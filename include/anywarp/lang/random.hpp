#pragma once

#include <array>

#include "anywarp/lang/element.hpp"

// Counter-based random numbers for kernels and operators. The bits, and so the uniform numbers, are the same
// on every device. Normal numbers agree within the error of `log`, `sin` and `cos`.

namespace anywarp {

using RandomBlock = std::array<Value<std::uint32_t>, 4>;

/// Philox 4x32-10, by Salmon, Moraes, Dror and Shaw.
RandomBlock philox(RandomBlock counter, std::array<Value<std::uint32_t>, 2> key);

namespace detail {

/// The numbers of one type that a block gives: four floats or two doubles.
Pack uniform_numbers(const RandomBlock& bits, DType type);
Pack normal_numbers(const RandomBlock& bits, DType type);

}  // namespace detail

/// One of 2^64 independent sequences for each seed. Give each thread its own:
/// `aw::Random random{seed, aw::global_id()}`. A draw takes whole blocks of 128 bits, so it is fastest to
/// draw four floats or two doubles at once.
class Random {
 public:
  /// `position` is the number of blocks to skip.
  Random(const Value<std::uint64_t>& seed, const Value<std::uint64_t>& sequence,
         const Value<std::uint64_t>& position = 0)
      : seed_(seed), sequence_(sequence), position_(position) {}

  /// `philox` of the counter (position, sequence) with the seed as its key, low words first.
  RandomBlock bits();

  /// In [0, 1), on a grid of 2^-24 for floats and of 2^-53 for doubles.
  template <std::floating_point T, std::size_t N>
  std::array<Value<T>, N> uniform() {
    return draw<T, N>(detail::uniform_numbers);
  }
  template <std::floating_point T = float>
  Value<T> uniform() {
    return uniform<T, 1>()[0];
  }

  /// With mean 0 and standard deviation 1.
  template <std::floating_point T, std::size_t N>
  std::array<Value<T>, N> normal() {
    return draw<T, N>(detail::normal_numbers);
  }
  template <std::floating_point T = float>
  Value<T> normal() {
    return normal<T, 1>()[0];
  }

 private:
  template <class T, std::size_t N, class Convert>
  std::array<Value<T>, N> draw(Convert convert) {
    detail::Pack numbers;
    while (numbers.size() < N) {
      for (const Value<Dynamic>& number : convert(bits(), dtype_of<T>)) numbers.push_back(number);
    }
    return detail::unpack<std::array<Value<T>, N>>(numbers);
  }

  Value<std::uint64_t> seed_;
  Value<std::uint64_t> sequence_;
  Var<std::uint64_t> position_;
};

}  // namespace anywarp
