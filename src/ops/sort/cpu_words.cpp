// Words that lie close together are counted. Others are partitioned in place until each core has a part, and
// Highway's quicksort finishes the parts.

#include <hwy/contrib/sort/vqsort.h>

#include <random>

#include "ops/common/thresholds.hpp"
#include "ops/sort/cpu_line.hpp"
#include "ops/sort/cpu_vectors.hpp"

namespace anywarp::ops {
namespace {

/// So few words do not pay for setting Highway's sort up.
constexpr std::size_t inserted_words = 24;
constexpr std::size_t shortest_part = 1 << 14;
/// An interruption waits for a part.
constexpr std::size_t longest_part = 1 << 22;
constexpr std::size_t most_counters = 1 << 16;
/// Only words that defeat the sampling need so many. One core then takes all that is left.
constexpr int most_splits = 48;

Thresholds::Sizes find_word_thresholds(const Call& call, DType /*type*/) {
  return call.runs_natively() ? Thresholds::Sizes{inserted_words, shortest_part} : Thresholds::Sizes{};
}
const Thresholds word_thresholds{"sort", find_word_thresholds};

/// Each word sinks through all before it, which takes no branch that could be mispredicted.
template <class Word>
void sort_by_insertion(std::span<Word> words) {
  for (std::size_t i = 1; i < words.size(); ++i) {
    Word sinking = words[i];
    for (std::size_t place = i; place > 0; --place) {
      const Word above = words[place - 1];
      words[place] = above < sinking ? sinking : above;
      sinking = above < sinking ? above : sinking;
    }
    words[0] = sinking;
  }
}

template <class Word>
void sort_on_one_core(std::span<Word> words) {
  hwy::Sorter()(words.data(), words.size(), hwy::SortAscending());
}

/// Calls `work(i, part)` for `count` even parts, on all cores.
template <class Word, class Work>
void for_each_part(std::span<Word> words, std::size_t count, Work work) {
  if (count == 1) return work(0, words);
  parallel_for(count, [&](std::size_t i) {
    const std::size_t first = words.size() * i / count;
    work(i, words.subspan(first, words.size() * (i + 1) / count - first));
  });
}

std::size_t parts_for(std::size_t count, std::size_t shares) {
  return std::max(std::min(shares, ceil_div(count, shortest_part)), ceil_div(count, longest_part));
}

/// No word lies outside the `values` from `low` on.
template <class Word>
void sort_by_counting(std::span<Word> words, Word low, std::size_t values, std::size_t shares) {
  const std::size_t parts =
      parts_for(words.size(), std::clamp<std::size_t>(words.size() / (4 * values), 1, shares));
  const std::size_t pitch = values + 16;  // Cores share no line of the cache.
  std::vector<u32> counts(parts * pitch);
  for_each_part(words, parts, [&, low](std::size_t i, std::span<Word> part) {
    u32* const own = counts.data() + i * pitch;
    for (const Word word : part) ++own[word - low];
  });
  std::vector<std::size_t> ends(values);
  for (std::size_t value = 0, end = 0; value < values; ends[value++] = end) {
    for (std::size_t i = 0; i < parts; ++i) end += counts[i * pitch + value];
  }
  for_each_part(words, parts, [&](std::size_t, std::span<Word> part) {
    constexpr std::size_t at_once = 32 / sizeof(Word);
    Word* const all = words.data();
    const std::size_t* const end_of = ends.data();
    std::size_t next = part.data() - all;
    const std::size_t last = next + part.size();
    for (std::size_t value = std::ranges::upper_bound(ends, next) - ends.begin(); next < last; ++value) {
      // Whole vectors are written, and the next value overwrites what went too far.
      const std::size_t end = std::min(end_of[value], last);
      const auto word = static_cast<Word>(low + value);
      for (; next <= end && next + at_once <= last; next += at_once) std::fill_n(all + next, at_once, word);
      for (; next < end; ++next) all[next] = word;
      next = end;
    }
  });
}

/// Whether it did so. A glance at a few words mostly tells that their range is too wide.
template <class Word>
bool count_if_close(std::span<Word> words, std::size_t shares) {
  const std::size_t most = std::min(words.size() / 2, most_counters);
  const auto [least, greatest] = std::ranges::minmax(words.first(16));
  if (static_cast<Word>(greatest - least) >= most) return false;
  const auto [low, high] = HostOrder<Word>().range_of(words.data(), words.size());
  if (static_cast<Word>(high - low) >= most) return false;
  sort_by_counting(words, low, high - low + std::size_t{1}, shares);
  return true;
}

/// Moves the words below `pivot` to the front, on all cores, and gives their number.
template <class Word>
std::size_t partition(std::span<Word> words, Word pivot, std::size_t shares) {
  const std::size_t parts = parts_for(words.size(), shares);
  std::vector<std::span<Word>> lows(parts);
  std::vector<std::span<Word>> highs(parts);
  for_each_part(words, parts, [&](std::size_t i, std::span<Word> part) {
    lows[i] = part.first(partition_words(part.data(), part.size(), pivot));
    highs[i] = part.subspan(lows[i].size());
  });

  // The first of the high words trade places with the last of the low ones, until the two meet.
  std::size_t count = 0;
  for (const std::span<Word>& low : lows) count += low.size();
  std::vector<std::pair<std::span<Word>, Word*>> trades;
  for (std::size_t front = 0, back = parts - 1; front < back;) {
    const std::size_t length = std::min({highs[front].size(), lows[back].size(), 4 * shortest_part});
    trades.emplace_back(highs[front].first(length), lows[back].last(length).data());
    highs[front] = highs[front].subspan(length);
    lows[back] = lows[back].first(lows[back].size() - length);
    if (highs[front].empty()) ++front;
    if (lows[back].empty()) --back;
  }
  parallel_for(trades.size(), [&](std::size_t i) {
    std::swap_ranges(trades[i].first.begin(), trades[i].first.end(), trades[i].second);
  });
  return count;
}

/// Gives two parts to sort by themselves, of which the first should have `shares / 2` of the shares.
template <class Word>
std::array<std::span<Word>, 2> split(std::span<Word> words, std::size_t shares) {
  std::minstd_rand random(words.size());
  std::array<Word, 1024> sample;
  const std::size_t apart = words.size() / sample.size();
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = words[i * apart + random() % apart];
  sort_on_one_core<Word>(sample);
  const Word pivot = sample[sample.size() * (shares / 2) / shares];
  if (const std::size_t below = partition(words, pivot, shares); below > 0)
    return {words.first(below), words.subspan(below)};
  // The pivot is the least word, so those that equal it need no sorting.
  if (pivot == std::numeric_limits<Word>::max()) return {};
  return {words.first(0), words.subspan(partition(words, static_cast<Word>(pivot + 1), shares))};
}

template <class Word>
void sort_in_parts(std::span<Word> words, std::size_t shares, int splits_left) {
  shares = parts_for(words.size(), shares);
  if (shares <= 1 || splits_left == 0) return sort_on_one_core(words);
  const std::array<std::span<Word>, 2> halves = split(words, shares);
  parallel_for(2, [&](std::size_t i) {
    sort_in_parts(halves[i], (halves[i].size() * shares + words.size() / 2) / words.size(), splits_left - 1);
  });
}

}  // namespace

template <class Word>
void sort_words(Word* words, std::size_t count, std::size_t shares) {
  const std::span all(words, count);
  if (count <= longest_part && std::ranges::is_sorted(all)) return;
  if (count <= inserted_words) return sort_by_insertion(all);
  if constexpr (sizeof(Word) == 1) {
    sort_by_counting<Word>(all, 0, 256, shares);
  } else {
    if (!count_if_close(all, shares)) sort_in_parts(all, shares, most_splits);
  }
}

#define ANYWARP_INSTANTIATE(Word) \
  template void sort_words(std::add_pointer_t<Word>, std::size_t, std::size_t);
ANYWARP_FOR_EACH_WIDTH(ANYWARP_INSTANTIATE)
#undef ANYWARP_INSTANTIATE

}  // namespace anywarp::ops
