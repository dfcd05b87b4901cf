// Stable sorts of one line, made of the unstable sort of words.

#include "ops/sort/cpu_line.hpp"

#include <atomic>

namespace anywarp::ops {
namespace {

/// The floats whose magnitudes' bits lie from `low` to `high`, which are all equal: the zeros, or the NaNs.
template <class Key>
struct EqualFloats {
  bool include(Key key) const { return static_cast<Key>((key & ~HostOrder<Key>::sign) - low) <= high - low; }

  /// Where they stand among sorted codes, or null if their order there cannot be wrong.
  Key* find_mixed(const HostOrder<Key>& order, Key* codes, std::size_t count) const {
    const auto [least, greatest] =
        std::minmax({order.code_of_float(low), order.code_of_float(low | order.sign)});
    Key* const first = std::lower_bound(codes, codes + count, least);
    Key* const end = std::upper_bound(first, codes + count, greatest);
    return first != end && *first != end[-1] ? first : nullptr;
  }

  ANYWARP_WIDELY_VECTORISED u32 count_among(const Key* keys, std::size_t count) const {
    u32 found = 0;
    for (std::size_t i = 0; i < count; ++i) found += include(keys[i]);
    return found;
  }

  /// Copies them in their order.
  void copy(const Key* keys, std::size_t count, Key* target) const {
    std::vector<Key*> starts(ceil_div(count, keys_in_a_piece) + 1, target);
    std::vector<u32> counts(starts.size() - 1);
    for_each_piece(count, [&](std::size_t piece, std::size_t first, std::size_t length) {
      counts[piece] = count_among(keys + first, length);
    });
    for (std::size_t piece = 0; piece < counts.size(); ++piece)
      starts[piece + 1] = starts[piece] + counts[piece];
    for_each_piece(count, [&](std::size_t piece, std::size_t first, std::size_t) {
      const EqualFloats wanted = *this;
      const Key* key = keys + first;
      for (Key *next = starts[piece], *end = starts[piece + 1]; next < end; ++key) {
        const Key bits = *key;
        *next = bits;
        next += wanted.include(bits);
      }
    });
  }

  Key low;
  Key high;
};

/// A copy of the keys, if a sort in place would lose the order of equal ones.
template <class Key>
std::unique_ptr<Key[]> save_if_needed(const HostOrder<Key>& order, const Key* keys, std::size_t count) {
  if (!order.is_float()) return nullptr;
  std::atomic<bool> is_needed = false;
  for_each_piece(count, [&](std::size_t, std::size_t first, std::size_t length) {
    if (!is_needed && order.may_hide_ties(keys + first, length)) is_needed = true;
  });
  if (!is_needed) return nullptr;
  auto saved = std::make_unique_for_overwrite<Key[]>(count);
  for_each_piece(count, [&](std::size_t, std::size_t first, std::size_t length) {
    std::copy_n(keys + first, length, saved.get() + first);
  });
  return saved;
}

/// A word of 64 bits with a position in its lowest bits, and above that as much of a key's word as fits.
template <class Key>
struct Packing {
  Packing(const HostOrder<Key>& given, const Key* keys, std::size_t count)
      : order(given), position_bits(std::bit_width(count - 1)) {
    if (8 * sizeof(Key) + position_bits <= 64) return;
    const auto range = order.range_of(keys, count);
    low = range.low;
    dropped_bits = std::max<int>(std::bit_width<u64>(range.high - low) + position_bits - 64, 0);
  }

  ANYWARP_WIDELY_VECTORISED void pack(const Key* keys, u64* words, std::size_t first,
                                      std::size_t count) const {
    order.for_each_word(keys + first, count, [*this, words, first](std::size_t i, Key word) {
      words[first + i] = (word - low) >> dropped_bits << position_bits | (first + i);
    });
  }

  /// Orders each run of sorted words that tie by the bits that were dropped. Those fit, since there are no
  /// more of them than of a position's.
  void settle_ties(const Key* keys, u64* begin, u64* end, std::size_t shares) const {
    const auto tie = [bits = position_bits](u64 a, u64 b) { return (a ^ b) >> bits == 0; };
    while ((begin = std::adjacent_find(begin, end, tie)) != end) {
      u64* const run = begin;
      for (const u64 first = *run; begin != end && tie(first, *begin); ++begin) {
        const u64 position = *begin & low_bits(position_bits);
        *begin = ((order.word_of(keys[position]) - low) & low_bits(dropped_bits)) << position_bits | position;
      }
      sort_words(run, begin - run, shares);
    }
  }

  ANYWARP_WIDELY_VECTORISED void keep_positions(u64* words, std::size_t count) const {
    const u64 mask = low_bits(position_bits);
    for (std::size_t i = 0; i < count; ++i) words[i] &= mask;
  }

  HostOrder<Key> order;
  int position_bits;
  int dropped_bits = 0;
  u64 low = 0;
};

}  // namespace

// Equal keys differ only if they are zeros or NaNs. Where they do, they are copied from the input again.
template <class Key>
void sort_line(const HostOrder<Key>& order, const Key* keys, Key* sorted, std::size_t count,
               std::size_t shares) {
  const std::unique_ptr<Key[]> saved = keys == sorted ? save_if_needed(order, keys, count) : nullptr;
  if (saved) keys = saved.get();
  for_each_piece(count, [&](std::size_t, std::size_t first, std::size_t length) {
    order.encode(keys + first, sorted + first, length);
  });
  sort_words(sorted, count, shares);
  if (!order.is_float() && order.flip == 0) return;

  const EqualFloats<Key> zeros{0, 0};
  const EqualFloats<Key> nans{static_cast<Key>(order.infinity + 1), HostOrder<Key>::ones >> 1};
  Key* const mixed_zeros = order.is_float() ? zeros.find_mixed(order, sorted, count) : nullptr;
  Key* const mixed_nans = order.is_float() ? nans.find_mixed(order, sorted, count) : nullptr;
  for_each_piece(count, [&](std::size_t, std::size_t first, std::size_t length) {
    order.decode(sorted + first, length);
  });
  if (mixed_zeros != nullptr) zeros.copy(keys, count, mixed_zeros);
  if (mixed_nans != nullptr) nans.copy(keys, count, mixed_nans);
}

template <class Key>
void order_line(const HostOrder<Key>& order, const Key* keys, u64* positions, std::size_t count,
                std::size_t shares) {
  const Packing<Key> packing(order, keys, count);
  for_each_piece(count, [&](std::size_t, std::size_t first, std::size_t length) {
    packing.pack(keys, positions, first, length);
  });
  sort_words(positions, count, shares);

  // Each piece starts after the ties of the word before it.
  std::vector<u64*> starts{positions};
  for (std::size_t first = keys_in_a_piece; first < count; first += keys_in_a_piece) {
    const u64 last_tie = positions[first - 1] | low_bits(packing.position_bits);
    const bool is_clear = packing.dropped_bits == 0 || positions[first] > last_tie;
    starts.push_back(is_clear ? positions + first
                              : std::upper_bound(positions + first, positions + count, last_tie));
  }
  starts.push_back(positions + count);
  for_each_piece(count, [&](std::size_t piece, std::size_t, std::size_t) {
    if (packing.dropped_bits > 0) packing.settle_ties(keys, starts[piece], starts[piece + 1], shares);
    packing.keep_positions(starts[piece], starts[piece + 1] - starts[piece]);
  });
}

#define ANYWARP_INSTANTIATE(Key)                                                              \
  template void sort_line(const HostOrder<Key>&, const Key*, Key*, std::size_t, std::size_t); \
  template void order_line(const HostOrder<Key>&, const Key*, u64*, std::size_t, std::size_t);
ANYWARP_FOR_EACH_WIDTH(ANYWARP_INSTANTIATE)
#undef ANYWARP_INSTANTIATE

}  // namespace anywarp::ops
