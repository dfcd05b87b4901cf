#pragma once

#include "base/parallel.hpp"
#include "base/vectorised.hpp"
#include "ops/common/key_order.hpp"

// What the parts of the cpu device's sorts share. A `Key` is the unsigned integer that holds a key's bits,
// and a word is what `KeyOrder` maps it to.

#define ANYWARP_FOR_EACH_WIDTH(APPLY) APPLY(u8) APPLY(u16) APPLY(u32) APPLY(u64)

namespace anywarp::ops {

template <class Visit>
void visit_width(std::size_t bytes, Visit visit) {
  switch (bytes) {
    case 1: return visit(u8{});
    case 2: return visit(u16{});
    case 4: return visit(u32{});
    default: return visit(u64{});
  }
}

/// So many keys stay in the cache between two loops over them.
inline constexpr std::size_t keys_in_a_piece = 1 << 14;

/// Calls `work(piece, first, count)` for each piece of so many keys, on all cores.
template <class Work>
void for_each_piece(std::size_t count, Work work) {
  if (count <= keys_in_a_piece) return work(0, 0, count);
  // A core takes neighbouring pieces, so that two seldom wait for the same fresh page.
  const std::size_t pieces = ceil_div(count, keys_in_a_piece);
  const std::size_t batch = std::clamp<std::size_t>(pieces / (4 * worker_count()), 1, 128);
  parallel_for(ceil_div(pieces, batch), [&](std::size_t task) {
    for (std::size_t piece = task * batch; piece < std::min(pieces, (task + 1) * batch); ++piece)
      work(piece, piece * keys_in_a_piece, std::min(keys_in_a_piece, count - piece * keys_in_a_piece));
  });
}

/// `KeyOrder` on the host.
template <class Key>
struct HostOrder {
  static constexpr Key ones = std::numeric_limits<Key>::max();
  static constexpr Key sign = ones ^ ones >> 1;

  struct Range {
    Key low = ones;
    Key high = 0;
  };

  /// That of unsigned integers, whose keys are their own words.
  HostOrder() = default;
  explicit HostOrder(const KeyOrder& order)
      : flip(static_cast<Key>(order.flip)), infinity(static_cast<Key>(order.infinity)) {}

  bool is_float() const { return infinity != 0; }

  bool is_nan(Key key) const { return (key & ones >> 1) > infinity; }

  /// As `ordered_bits` in the kernels, and flipped.
  template <bool IsFloat>
  Key word_of(Key key) const {
    if constexpr (IsFloat) {
      const Key magnitude = key & ones >> 1;
      const Key negative = all_if_top(key);
      key = is_nan(key) ? ones : infinity + ((magnitude ^ negative) - negative);
    }
    return key ^ flip;
  }
  Key word_of(Key key) const { return is_float() ? word_of<true>(key) : word_of<false>(key); }

  /// Calls `use(i, word)` for each key, in a loop that can be vectorised.
  template <class Use>
  [[gnu::always_inline]] void for_each_word(const Key* keys, std::size_t count, Use use) const {
    const HostOrder order = *this;
    if (is_float()) {
      for (std::size_t i = 0; i < count; ++i) use(i, order.word_of<true>(keys[i]));
    } else {
      for (std::size_t i = 0; i < count; ++i) use(i, order.word_of<false>(keys[i]));
    }
  }

  ANYWARP_WIDELY_VECTORISED void find_words(const Key* keys, Key* words, std::size_t count) const {
    for_each_word(keys, count, [words](std::size_t i, Key word) { words[i] = word; });
  }

  /// A code orders as a word does, but keeps every bit, and so tells zeros and NaNs apart. Counting from
  /// -infinity, the NaNs of both signs come last.
  Key code_of_float(Key key) const {
    return static_cast<Key>((key ^ (all_if_top(key) | sign)) - (sign - 1 - infinity)) ^ flip;
  }

  ANYWARP_WIDELY_VECTORISED void encode(const Key* keys, Key* codes, std::size_t count) const {
    const HostOrder order = *this;
    if (!is_float()) return for_each_word(keys, count, [codes](std::size_t i, Key word) { codes[i] = word; });
    for (std::size_t i = 0; i < count; ++i) codes[i] = order.code_of_float(keys[i]);
  }

  /// Turns codes back into keys.
  ANYWARP_WIDELY_VECTORISED void decode(Key* codes, std::size_t count) const {
    const HostOrder order = *this;
    if (is_float()) {
      for (std::size_t i = 0; i < count; ++i) {
        const Key bits = (codes[i] ^ order.flip) + (sign - 1 - order.infinity);
        codes[i] = bits ^ (all_if_top(~bits) | sign);
      }
    } else if (flip != 0) {
      for (std::size_t i = 0; i < count; ++i) codes[i] ^= order.flip;
    }
  }

  /// Whether there is a -0 or a NaN, without which equal keys have equal bits.
  ANYWARP_WIDELY_VECTORISED bool may_hide_ties(const Key* keys, std::size_t count) const {
    if (!is_float()) return false;
    Key found = 0;
    for (std::size_t i = 0; i < count; ++i) found |= (keys[i] == sign) | is_nan(keys[i]);
    return found != 0;
  }

  /// The least and the greatest word of one or more keys.
  Range range_of(const Key* keys, std::size_t count) const {
    std::vector<Range> ranges(ceil_div(count, keys_in_a_piece));
    for_each_piece(count, [&](std::size_t piece, std::size_t first, std::size_t length) {
      ranges[piece] = range_of_piece(keys + first, length);
    });
    return {std::ranges::min(ranges, {}, &Range::low).low, std::ranges::max(ranges, {}, &Range::high).high};
  }

  Key flip = 0;
  Key infinity = 0;

 private:
  /// All ones if the highest bit is set, and else zero.
  static Key all_if_top(Key bits) {
    return static_cast<std::make_signed_t<Key>>(bits) >> (8 * sizeof(Key) - 1);
  }

  ANYWARP_WIDELY_VECTORISED Range range_of_piece(const Key* keys, std::size_t count) const {
    Key low = ones;
    Key high = 0;
    for_each_word(keys, count, [&](std::size_t, Key word) {
      low = std::min(low, word);
      high = std::max(high, word);
    });
    return {low, high};
  }
};

}  // namespace anywarp::ops
