#pragma once

#include "ops/sort/cpu_keys.hpp"

// The CPU's sorts of one contiguous line. `shares` is the number of parts into which its work should fall, so
// that all cores are busy.

namespace anywarp::ops {

/// For a line of `count` among `all` keys that are sorted at the same time.
inline std::size_t shares_of(std::size_t count, std::size_t all) {
  return ceil_div(count * worker_count(), all);
}

/// Puts unsigned integers in rising order, in place.
template <class Word>
void sort_words(Word* words, std::size_t count, std::size_t shares);

/// Stable. `sorted` may be `keys`.
template <class Key>
void sort_line(const HostOrder<Key>& order, const Key* keys, Key* sorted, std::size_t count,
               std::size_t shares);

/// A stable argsort of 1 to 2^32 keys, which needs no scratch.
template <class Key>
void order_line(const HostOrder<Key>& order, const Key* keys, u64* positions, std::size_t count,
                std::size_t shares);

template <class Key>
struct PairsAt {
  Key* keys = nullptr;
  std::byte* values = nullptr;
};

/// Stable. `input` may be `output`, and is otherwise left alone. `is_alone` tells that the other cores are
/// idle.
template <class Key>
void radix_sort_line(const HostOrder<Key>& order, std::size_t value_bytes, PairsAt<Key> input,
                     PairsAt<Key> output, PairsAt<Key> spare, std::size_t count, bool is_alone);

}  // namespace anywarp::ops
