#pragma once

#include <vector>

#include "ops/fft/cpu_vector.hpp"

namespace anywarp::ops::fourier {

/// The transform of one length on the host, in place, of a line in each lane. Number `n` of the input goes to
/// `places()[n]` in an array of `room()` numbers, and `run` leaves the result in order at its start.
template <class T>
class LineTransform {
 public:
  explicit LineTransform(u32 length);

  u32 room() const { return stages_.back().length(); }
  const u32* places() const { return places_.data(); }
  std::size_t bytes() const;

  void run(Numbers<T>* numbers) const;

  /// It joins `radix` neighbouring transforms of length `done` into one.
  struct Stage {
    u32 length() const { return radix * done; }

    u32 radix;
    u32 done;
    /// By place in a transform, and then by the transform's number from 1.
    std::vector<Complex<T>> twiddles{};
    /// For a prime that is too large for a butterfly in registers: its roots by output and by input, from 1
    /// each.
    std::vector<Complex<T>> roots{};
  };

 private:
  void join(Numbers<T>* numbers, std::size_t stages) const;
  void part(Numbers<T>* numbers, std::size_t stages) const;
  void convolve(Numbers<T>* numbers) const;

  std::vector<Stage> stages_;
  std::vector<u32> places_;
  /// For Bluestein's method, where the stages are those of a longer line.
  std::vector<Complex<T>> chirp_;
  std::vector<Complex<T>> filter_;
};

}  // namespace anywarp::ops::fourier
