#pragma once

#include "collectives/rank.hpp"
#include "ops/common/elements.hpp"
#include "ops/sort/radix.hpp"

// The kernels of the radix sort. Each pass moves the rows by one digit, from the lowest up.

namespace anywarp::ops {

/// What is compiled into them.
struct SortPlan {
  u32 items;
  u32 key_type;  ///< A `DType`: a float, or unsigned for any integer.
  u32 match;     ///< A `collectives::Match`.
  /// Earlier tiles that a thread asks at once.
  u32 window;

  /// Copies of each counter in the histogram kernel, which spread bank conflicts.
  u32 histogram_copies;
};

/// A pass, inside a kernel.
struct Digits {
  u64 infinity;
  Value<u32> shift;
  Value<u32> flip;
  Value<u64> last_key;

  Value<u32> of(const Any& key) const;
};

/// A pass, as a kernel's argument.
struct Pass {
  const KeyOrder& order;
  unsigned index;

  void key(Hash& hash) const { hash.add(order.infinity); }
  Digits declare() const;
  void bind(Bindings& bindings) const;
};

// One sweep a pass, after Adinets and Merrill's Onesweep. It needs forward progress.

/// A look-back word holds a count in 30 bits, so one launch sorts a portion of fewer keys than this.
inline constexpr std::size_t portion_limit = std::size_t{1} << 30;

/// Adds the digits of keys `first` to `end` to `counts[pass * radix + digit]`.
void histogram_kernel(SortPlan plan, const Elements& keys, const Out<Dynamic>& counts, const Value<u64>& flip,
                      const Value<u64>& first, const Value<u64>& end);

/// Block `p` sums the portions' counts for pass `p`, and writes where each digit starts in the output.
void digit_starts_kernel(const In<Dynamic>& counts, const Out<Dynamic>& starts, const Value<u32>& portions);

/// Moves rows `first` to `end`, whose digits go to `starts`, and leaves where the next portion's go in
/// `next_starts`. `state` has a word for each tile and digit, and `round` counts its uses since it was
/// zeroed.
void onesweep_kernel(SortPlan plan, const Digits& digits, const Elements& keys_in, const Elements& values_in,
                     const Elements& keys_out, const Elements& values_out, const In<Dynamic>& starts,
                     const Out<Dynamic>& next_starts, const Out<Dynamic>& ticket, const Out<Dynamic>& state,
                     const Value<u32>& round, const Value<u64>& first, const Value<u64>& end);

// Count, scan and scatter, for any device. Each block has a run of tiles.

/// `counts[digit * blocks + block]` becomes the number of such keys in that block's run.
void count_runs_kernel(const Digits& digits, const In<Dynamic>& keys, const Out<Dynamic>& counts,
                       const Value<u64>& run_length);

/// `starts` is the exclusive scan of those counts.
void scatter_runs_kernel(SortPlan plan, const Digits& digits, const Elements& keys_in,
                         const Elements& values_in, const Elements& keys_out, const Elements& values_out,
                         const In<Dynamic>& starts, const Value<u64>& count, const Value<u64>& run_length);

}  // namespace anywarp::ops
