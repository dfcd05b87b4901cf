#pragma once

#include "ops/common/elements.hpp"

// Sharing segments out among blocks. Elements and the ends of segments each count as one step of work, and a
// window is a fixed number of consecutive steps. So no segment, however long, and no crowd of empty ones
// holds a block up.

namespace anywarp::ops {

/// `Segments` inside a kernel.
struct Offsets {
  Elements given;
  Value<u64> length;
  Value<u64> segments;

  Value<u64> operator[](const Value<u64>& segment) const {
    return given.empty() ? segment * length : Value<u64>(given.load(segment)[0]);
  }
};

/// The segments of a sequence, as a kernel's argument.
struct Segments {
  /// Rows of one length.
  static Segments rows(std::size_t count, std::size_t length) {
    return {.elements = count * length, .count = count, .length = length};
  }
  /// A user's offsets. Throws unless they have one axis and at least one element.
  static Segments given(const Call& call, const RawView& offsets, std::size_t elements);

  std::size_t elements;
  std::size_t count;
  std::size_t length = 0;
  /// One view, or none for rows.
  Columns offsets{};

  void key(Hash& hash, const Capabilities& device) const;
  Offsets declare() const;
  void bind(Bindings& bindings) const;
};

/// Reports bad offsets as a fault. Gives words on the device, which are all zero if there is none; or no
/// view, for rows.
Columns find_bad_offsets(const Call& call, const Segments& segments);

/// On the cpu device: a user's offsets as `u64`, or nothing if they are bad.
std::optional<RawView> offsets_on_host(const Call& call, const Segments& segments);

struct Windows {
  std::size_t count;
  /// The first segment and the first element of each, and of one more.
  RawView cuts;
};

/// If the offsets are bad, all windows are empty.
Windows cut_into_windows(const Call& call, const Segments& segments, std::size_t steps);

/// One window, inside a kernel.
struct Window {
  Window(const In<u64>& cuts, const Value<u64>& index);

  /// The first that ends in it or after it.
  Value<u64> segment;
  Value<u64> first;
  /// The segments that end in it.
  Value<u32> ends;
  Value<u32> elements;
};

/// Marks where segments start in a tile of which each thread holds `items` consecutive places.
class Heads {
 public:
  /// It needs a barrier before `mark`, and another before `mine`.
  explicit Heads(unsigned items) : items_(items) { words_[thread_rank()] = 0; }

  void mark(const Value<u32>& place) const { atomic_or(words_[place / items_], 1U << place % items_); }
  /// A bit for each of this thread's places.
  Value<u32> mine() const { return words_[thread_rank()]; }

 private:
  unsigned items_;
  Shared<u32> words_{block_threads()};
};

}  // namespace anywarp::ops
