#pragma once

#include <algorithm>
#include <vector>

#include "base/integer.hpp"

namespace anywarp::ops::fourier {

/// The largest first, and each as often as it divides. The number 1 has the one prime 1.
inline std::vector<u32> primes_of(u32 number) {
  std::vector<u32> primes;
  for (u32 prime = 2; prime * prime <= number; ++prime) {
    for (; number % prime == 0; number /= prime) primes.push_back(prime);
  }
  if (number > 1 || primes.empty()) primes.push_back(number);
  std::ranges::reverse(primes);
  return primes;
}

/// Few and even factors of at most `most`, the largest first. No prime of the number is above `most`.
inline std::vector<u32> factors_of(u32 number, u32 most) {
  const std::vector<u32> primes = primes_of(number);
  for (std::size_t count = 1;; ++count) {
    std::vector<u32> factors(count, 1);
    for (const u32 prime : primes) *std::ranges::min_element(factors) *= prime;
    std::ranges::sort(factors, std::greater());
    if (factors[0] <= most) return factors;
  }
}

/// The least length from `least` on whose primes are 2, 3 and 5.
inline u32 fast_length(u32 least) {
  u32 best = std::bit_ceil(least);
  for (u32 fives = 1; fives < best; fives *= 5) {
    for (u32 odd = fives; odd < best; odd *= 3)
      best = std::min<u32>(best, odd * std::bit_ceil(ceil_div(least, odd)));
  }
  return best;
}

}  // namespace anywarp::ops::fourier
