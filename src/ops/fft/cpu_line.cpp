// Cooley and Tukey's transform in place. Its input is in the order of reversed digits, which costs nothing,
// since it is gathered anyway. Run backwards, the same stages take an input in order and give that other
// order, so a convolution never sorts.

#include "ops/fft/cpu_line.hpp"

#include <numeric>

#include "base/vectorised.hpp"
#include "ops/fft/butterfly.hpp"
#include "ops/fft/factors.hpp"

namespace anywarp::ops::fourier {
namespace {

/// A stage of a larger prime is slower than Bluestein's method.
constexpr u32 largest_direct_prime = 127;
/// So many numbers fit in the first cache.
constexpr u32 cached_numbers = 512;

template <class T>
using Stage = typename LineTransform<T>::Stage;

template <class T, u32 Radix>
ANYWARP_VECTORISED [[gnu::flatten]] void run_small_stage(const Stage<T>& stage, Numbers<T>* numbers,
                                                         u32 count, bool backwards) {
  const std::size_t done = stage.done;
  const Complex<T>* const twiddles = stage.twiddles.data();
  for (Numbers<T>* first = numbers; first < numbers + count; first += done * Radix) {
    for (std::size_t k = 0; k < done; ++k) {
      std::array<Numbers<T>, Radix> x;
      const auto turn = [&] {
        unrolled<Radix - 1>([&](auto r) { x[r + 1] = times(x[r + 1], twiddles[k * (Radix - 1) + r]); });
      };
      unrolled<Radix>([&](auto r) { x[r] = first[k + r * done]; });
      if (k > 0 && !backwards) turn();
      butterfly<T, Radix>(x);
      if (k > 0 && backwards) turn();
      unrolled<Radix>([&](auto r) { first[k + r * done] = x[r]; });
    }
  }
}

/// As `prime_butterfly`, in loops. Two pairs of outputs at a time keep eight sums under way.
template <class T>
ANYWARP_VECTORISED [[gnu::flatten]] void run_prime_stage(const Stage<T>& stage, Numbers<T>* numbers,
                                                         u32 count) {
  const std::size_t radix = stage.radix;
  const std::size_t done = stage.done;
  const Complex<T>* const roots = stage.roots.data();
  std::array<Numbers<T>, largest_direct_prime / 2> sums;
  std::array<Numbers<T>, largest_direct_prime / 2> differences;
  for (Numbers<T>* first = numbers; first < numbers + count; first += done * radix) {
    for (std::size_t k = 0; k < done; ++k) {
      Numbers<T>* const x = first + k;
      const auto input = [&](std::size_t r) {
        return times(x[r * done], stage.twiddles[k * (radix - 1) + r - 1]);
      };
      const Numbers<T> start = x[0];
      for (std::size_t j = 0; j < radix / 2; ++j) {
        const Numbers<T> a = input(j + 1);
        const Numbers<T> b = input(radix - 1 - j);
        sums[j] = a + b;
        differences[j] = a - b;
        x[0] = x[0] + sums[j];
      }
      for (std::size_t output = 1; output <= radix / 2; output += 2) {
        std::array<Numbers<T>, 2> even{start, start};
        std::array<Numbers<T>, 2> odd{};
        for (std::size_t j = 0; j < radix / 2; ++j) {
          unrolled<2>([&](auto i) {
            const Complex<T>& root = roots[(output + i - 1) * (radix / 2) + j];
            even[i] = even[i] + Numbers<T>{sums[j].real * root.real, sums[j].imag * root.real};
            odd[i] = {odd[i].real - differences[j].imag * root.imag,
                      odd[i].imag + differences[j].real * root.imag};
          });
        }
        unrolled<2>([&](auto i) {
          x[(output + i) * done] = even[i] + odd[i];
          x[(radix - output - i) * done] = even[i] - odd[i];
        });
      }
    }
  }
}

template <class T>
void run_stage(const Stage<T>& stage, Numbers<T>* numbers, u32 count, bool backwards) {
  if (stage.radix > largest_radix) return run_prime_stage<T>(stage, numbers, count);
  visit_radix(stage.radix, [&]<class Radix>(Radix) {
    if constexpr (Radix::value > 1) run_small_stage<T, Radix::value>(stage, numbers, count, backwards);
  });
}

/// Multiplies by the factors, and takes the conjugate before or after.
template <class T, bool Before, bool After>
ANYWARP_VECTORISED [[gnu::flatten]] void multiply(Numbers<T>* numbers, std::span<const Complex<T>> factors) {
  for (std::size_t i = 0; i < factors.size(); ++i) {
    const Numbers<T> product = times(Before ? conj(numbers[i]) : numbers[i], factors[i]);
    numbers[i] = After ? conj(product) : product;
  }
}

template <class T>
Stage<T> make_stage(u32 radix, u32 done) {
  Stage<T> stage{radix, done};
  for (u32 k = 0; k < done; ++k) {
    for (u32 r = 1; r < radix; ++r) stage.twiddles.push_back(root_of_unity<T>(k * r, radix * done));
  }
  for (u32 output = 1; radix > largest_radix && output <= radix / 2 + 1; ++output) {
    for (u32 j = 1; j <= radix / 2; ++j) stage.roots.push_back(root_of_unity<T>(output * j % radix, radix));
  }
  return stage;
}

std::vector<u32> radices_of(u32 length) {
  std::vector<u32> radices = primes_of(length);
  std::erase_if(radices, [](u32 prime) { return prime <= largest_radix; });
  for (const u32 prime : radices) length /= prime;
  if (length == 1 && !radices.empty()) return radices;
  std::ranges::copy(factors_of(length, std::max(primes_of(length)[0], 10U)), std::back_inserter(radices));
  return radices;
}

}  // namespace

template <class T>
LineTransform<T>::LineTransform(u32 length) : places_{0} {
  const bool is_direct = primes_of(length)[0] <= largest_direct_prime;
  for (const u32 radix : radices_of(is_direct ? length : fast_length(2 * length - 1))) {
    const auto done = static_cast<u32>(places_.size());
    stages_.push_back(make_stage<T>(radix, done));
    std::vector<u32> longer(radix * done);
    for (u32 n = 0; n < longer.size(); ++n) longer[n] = n % radix * done + places_[n / radix];
    places_ = std::move(longer);
  }
  if (is_direct) return;

  places_.resize(length);
  std::iota(places_.begin(), places_.end(), 0);
  std::vector<Numbers<T>> filter(room());
  for (u64 n = 0; n < length; ++n) {
    chirp_.push_back(root_of_unity<T>(n * n % (2 * length), 2 * length));
    filter[n].real.v[0] = chirp_[n].real;
    filter[n].imag.v[0] = -chirp_[n].imag;
    filter[(room() - n) % room()] = filter[n];
  }
  part(filter.data(), stages_.size());
  for (const auto& [real, imag] : filter) filter_.push_back({real.v[0] / room(), imag.v[0] / room()});
}

template <class T>
std::size_t LineTransform<T>::bytes() const {
  return (room() + chirp_.size() + filter_.size()) * sizeof(Complex<T>) + places_.size() * sizeof(u32);
}

template <class T>
void LineTransform<T>::run(Numbers<T>* numbers) const {
  chirp_.empty() ? join(numbers, stages_.size()) : convolve(numbers);
}

// Depth first, so that all but the last stages find their numbers in the first cache.
template <class T>
void LineTransform<T>::join(Numbers<T>* numbers, std::size_t stages) const {
  const Stage& last = stages_[stages - 1];
  const bool is_cached = last.length() <= cached_numbers;
  for (u32 r = 0; r < last.radix && !is_cached; ++r) join(numbers + r * last.done, stages - 1);
  for (std::size_t i = is_cached ? 0 : stages - 1; i < stages; ++i)
    run_stage<T>(stages_[i], numbers, last.length(), false);
}

template <class T>
void LineTransform<T>::part(Numbers<T>* numbers, std::size_t stages) const {
  const Stage& last = stages_[stages - 1];
  const bool is_cached = last.length() <= cached_numbers;
  for (std::size_t i = stages; i-- > (is_cached ? 0 : stages - 1);)
    run_stage<T>(stages_[i], numbers, last.length(), true);
  for (u32 r = 0; r < last.radix && !is_cached; ++r) part(numbers + r * last.done, stages - 1);
}

// The way back is the conjugate of the transform of the conjugate.
template <class T>
void LineTransform<T>::convolve(Numbers<T>* numbers) const {
  multiply<T, false, false>(numbers, chirp_);
  std::fill(numbers + chirp_.size(), numbers + room(), Numbers<T>{});
  part(numbers, stages_.size());
  multiply<T, false, true>(numbers, filter_);
  join(numbers, stages_.size());
  multiply<T, true, false>(numbers, chirp_);
}

template class LineTransform<float>;
template class LineTransform<double>;

}  // namespace anywarp::ops::fourier
