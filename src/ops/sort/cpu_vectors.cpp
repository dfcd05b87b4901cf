#include "ops/sort/cpu_vectors.hpp"

#include <algorithm>
#include <cstring>
#include <span>

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/sort/cpu_vectors.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace anywarp::ops::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Each block is split into two buffers. Its low words then take the place of the first high ones so far.
template <class Word>
std::size_t partition(Word* words, std::size_t count, Word pivot) {
  constexpr std::size_t block = 4096 / sizeof(Word);
  constexpr hn::CappedTag<Word, 64 / sizeof(Word)> tag;
  std::array<Word, block + 64> lows;
  std::array<Word, block + 64> highs;
  std::size_t below = 0;
  for (std::size_t first = 0; first < count; first += block) {
    const std::size_t end = std::min(count, first + block);
    std::size_t low_count = 0;
    std::size_t high_count = 0;
    std::size_t i = first;
    for (; i + hn::Lanes(tag) <= end; i += hn::Lanes(tag)) {
      const auto vector = hn::LoadU(tag, words + i);
      const auto is_low = hn::Lt(vector, hn::Set(tag, pivot));
      low_count += hn::CompressStore(vector, is_low, tag, &lows[low_count]);
      high_count += hn::CompressStore(vector, hn::Not(is_low), tag, &highs[high_count]);
    }
    for (; i < end; ++i) (words[i] < pivot ? lows[low_count++] : highs[high_count++]) = words[i];

    const std::size_t moved = std::min(low_count, first - below);
    std::memcpy(words + first + low_count - moved, words + below, moved * sizeof(Word));
    std::memcpy(words + below, lows.data(), low_count * sizeof(Word));
    std::memcpy(words + first + low_count, highs.data(), high_count * sizeof(Word));
    below += low_count;
  }
  return below;
}

template <class Word>
void run_network(std::span<const SortingNetwork::Comparator> comparators, Word* words, Word* positions) {
  constexpr std::size_t lines = SortingNetwork::row_bytes / sizeof(Word);
  constexpr hn::CappedTag<Word, lines> tag;
  const auto for_each_pair = [&](auto exchange) HWY_ATTR {
    for (const auto [upper, lower] : comparators) {
      for (std::size_t line = 0; line < lines; line += hn::Lanes(tag))
        exchange(upper * lines + line, lower * lines + line);
    }
  };
  if (positions == nullptr) {
    return for_each_pair([=](std::size_t i, std::size_t j) HWY_ATTR {
      const auto a = hn::LoadU(tag, words + i);
      const auto b = hn::LoadU(tag, words + j);
      hn::StoreU(hn::Min(a, b), tag, words + i);
      hn::StoreU(hn::Max(a, b), tag, words + j);
    });
  }
  for_each_pair([=](std::size_t i, std::size_t j) HWY_ATTR {
    const auto a = hn::LoadU(tag, words + i);
    const auto b = hn::LoadU(tag, words + j);
    const auto from_a = hn::LoadU(tag, positions + i);
    const auto from_b = hn::LoadU(tag, positions + j);
    const auto swaps = hn::Or(hn::Lt(b, a), hn::And(hn::Eq(a, b), hn::Lt(from_b, from_a)));
    hn::StoreU(hn::IfThenElse(swaps, b, a), tag, words + i);
    hn::StoreU(hn::IfThenElse(swaps, a, b), tag, words + j);
    hn::StoreU(hn::IfThenElse(swaps, from_b, from_a), tag, positions + i);
    hn::StoreU(hn::IfThenElse(swaps, from_a, from_b), tag, positions + j);
  });
}

// Highway chooses among plain functions only, so these take words of any width.

std::size_t partition_any(std::size_t bytes, void* words, std::size_t count, u64 pivot) {
  switch (bytes) {
    case 2: return partition(static_cast<u16*>(words), count, static_cast<u16>(pivot));
    case 4: return partition(static_cast<u32*>(words), count, static_cast<u32>(pivot));
    default: return partition(static_cast<u64*>(words), count, pivot);
  }
}

void run_any_network(std::size_t bytes, std::span<const SortingNetwork::Comparator> comparators, void* words,
                     void* positions) {
  switch (bytes) {
    case 1: return run_network(comparators, static_cast<u8*>(words), static_cast<u8*>(positions));
    case 2: return run_network(comparators, static_cast<u16*>(words), static_cast<u16*>(positions));
    case 4: return run_network(comparators, static_cast<u32*>(words), static_cast<u32*>(positions));
    default: return run_network(comparators, static_cast<u64*>(words), static_cast<u64*>(positions));
  }
}

}  // namespace anywarp::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace anywarp::ops {

HWY_EXPORT(partition_any);
HWY_EXPORT(run_any_network);

template <class Word>
std::size_t partition_words(Word* words, std::size_t count, Word pivot) {
  return HWY_DYNAMIC_DISPATCH(partition_any)(sizeof(Word), words, count, pivot);
}

// It is Batcher's odd-even merge sort for the next power of two, less the comparators that reach past the
// end.
SortingNetwork::SortingNetwork(std::size_t length) : length_(length) { add_sort(0, std::bit_ceil(length)); }

void SortingNetwork::add_sort(std::size_t first, std::size_t count) {
  if (count < 2 || first >= length_) return;
  add_sort(first, count / 2);
  add_sort(first + count / 2, count / 2);
  if (first + count / 2 >= length_) return;
  for (std::size_t step = count / 2; step > 0; step /= 2) add_merge(first, count, step);
}

void SortingNetwork::add_merge(std::size_t first, std::size_t count, std::size_t step) {
  const std::size_t end = std::min(first + count, length_);
  for (std::size_t run = first + step % (count / 2); run + step < end; run += 2 * step) {
    for (std::size_t i = run; i < run + step && i + step < end; ++i)
      comparators_.push_back({static_cast<u16>(i), static_cast<u16>(i + step)});
  }
}

template <class Word>
void SortingNetwork::sort(Word* words, Word* positions) const {
  HWY_DYNAMIC_DISPATCH(run_any_network)(sizeof(Word), comparators_, words, positions);
}

template std::size_t partition_words(u16*, std::size_t, u16);
template std::size_t partition_words(u32*, std::size_t, u32);
template std::size_t partition_words(u64*, std::size_t, u64);
template void SortingNetwork::sort(u8*, u8*) const;
template void SortingNetwork::sort(u16*, u16*) const;
template void SortingNetwork::sort(u32*, u32*) const;
template void SortingNetwork::sort(u64*, u64*) const;

}  // namespace anywarp::ops
#endif
