// The CPU's radix sort of pairs. It splits by the highest digit until a bucket fits in cache, and finishes
// each bucket from its lowest digit up. So most rows cross main memory twice, however wide their keys are.

#include <numeric>

#include "ops/sort/cpu_line.hpp"
#include "ops/sort/radix.hpp"

namespace anywarp::ops {
namespace {

template <class Key, class Payload, bool IsFloat>
class Sorter {
 public:
  static constexpr std::size_t row_bytes = sizeof(Key) + sizeof(Payload);
  static constexpr std::size_t cached_rows = (1 << 20) / row_bytes;
  /// An interruption waits for a piece.
  static constexpr std::size_t longest_piece = 1 << 22;
  static constexpr std::size_t rows_worth_splitting = 1 << 15;
  /// So few rows do not pay for clearing the counters.
  static constexpr std::size_t inserted_rows = 12 * sizeof(Key);
  using Counts = std::array<std::size_t, radix>;

  struct Table {
    Key* keys;
    Payload* values;

    Table from(std::size_t first) const { return {keys + first, values + first}; }
  };

  explicit Sorter(const HostOrder<Key>& order) : order_(order) {}

  /// Sorts by the lowest `digits`. `rows` may be `output` or `spare`, and is otherwise left alone.
  /// `is_alone` tells that the other cores are idle, so that even a sort that fits in cache is split for
  /// them.
  void sort(Table rows, Table output, Table spare, std::size_t count, unsigned digits, bool is_alone) const {
    const std::size_t rows_of_a_core = is_alone ? std::min(cached_rows, rows_worth_splitting) : cached_rows;
    if (digits == 0 || count <= 1) return copy(rows, output, count);
    if (count <= inserted_rows) return sort_by_insertion(rows, output, count);
    if (count <= rows_of_a_core) return sort_in_cache(rows, output, spare, count, digits);

    const unsigned digit = digits - 1;
    const std::size_t piece =
        std::clamp(ceil_div(count, std::size_t{4} * worker_count()), rows_of_a_core / 2, longest_piece);
    std::vector<Counts> next(ceil_div(count, piece));
    const auto length = [&](std::size_t i) { return std::min(piece, count - i * piece); };
    const Table split = rows.keys == spare.keys ? output : spare;
    parallel_for(next.size(), [&](std::size_t i) {
      next[i] = count_digits(rows.keys + i * piece, length(i), digit);
      touch_pages(split.from(i * piece), length(i));
    });

    std::array<std::size_t, radix + 1> starts{};
    for (unsigned bucket = 0; bucket < radix; ++bucket) {
      std::size_t end = starts[bucket];
      for (Counts& counts : next) end += std::exchange(counts[bucket], end);
      if (end - starts[bucket] == count) return sort(rows, output, spare, count, digit, is_alone);
      starts[bucket + 1] = end;
    }
    parallel_for(next.size(),
                 [&](std::size_t i) { scatter(rows.from(i * piece), split, length(i), digit, next[i]); });
    parallel_for(radix, [&](std::size_t bucket) {
      const std::size_t first = starts[bucket];
      sort(split.from(first), output.from(first), spare.from(first), starts[bucket + 1] - first, digit,
           false);
    });
  }

 private:
  static Key ordered(Key key, const HostOrder<Key>& order) { return order.template word_of<IsFloat>(key); }

  static void copy(Table from, Table to, std::size_t count) {
    const auto copy_column = [count]<class T>(const T* source, T* target) {
      if (source == target) return;
      copy_on_host(reinterpret_cast<const std::byte*>(source), reinterpret_cast<std::byte*>(target),
                   count * sizeof(T));
    };
    copy_column(from.keys, to.keys);
    copy_column(from.values, to.values);
  }

  /// Without this, the first rows of a scatter would wait for a fresh huge page in every bucket, and could
  /// not be interrupted meanwhile.
  static void touch_pages(Table unused, std::size_t count) {
    constexpr std::size_t rows_apart = 1 << 17;
    for (std::size_t i = rows_apart; i < count; i += rows_apart) {
      unused.keys[i] = {};
      unused.values[i] = {};
    }
  }

  void sort_by_insertion(Table rows, Table output, std::size_t count) const {
    for (std::size_t i = 0; i < count; ++i) {
      const Key key = rows.keys[i];
      const Payload value = rows.values[i];
      std::size_t place = i;
      for (; place > 0 && ordered(key, order_) < ordered(output.keys[place - 1], order_); --place) {
        output.keys[place] = output.keys[place - 1];
        output.values[place] = output.values[place - 1];
      }
      output.keys[place] = key;
      output.values[place] = value;
    }
  }

  Counts count_digits(const Key* keys, std::size_t count, unsigned digit) const {
    Counts counts{};
    for (std::size_t i = 0; i < count; ++i)
      ++counts[(ordered(keys[i], order_) >> (digit * radix_bits)) % radix];
    return counts;
  }

  void scatter(Table from, Table to, std::size_t count, unsigned digit, Counts next) const {
    const HostOrder<Key> order = order_;
    const unsigned shift = digit * radix_bits;
    const auto move = [&]<std::size_t Batch>(std::size_t first) {
      // Loads, then counters, then stores. Row by row, each counter's load would follow a store whose
      // address is not known yet, and the sort takes 1.7 times as long.
      std::array<Key, Batch> keys;
      std::array<Payload, Batch> values;
      std::array<std::size_t, Batch> places;
      for (std::size_t i = 0; i < Batch; ++i) {
        keys[i] = from.keys[first + i];
        values[i] = from.values[first + i];
      }
      for (std::size_t i = 0; i < Batch; ++i) places[i] = next[(ordered(keys[i], order) >> shift) % radix]++;
      for (std::size_t i = 0; i < Batch; ++i) {
        to.keys[places[i]] = keys[i];
        to.values[places[i]] = values[i];
      }
    };
    constexpr std::size_t batch = 8;
    std::size_t done = 0;
    for (; done + batch <= count; done += batch) move.template operator()<batch>(done);
    for (; done < count; ++done) move.template operator()<1>(done);
  }

  void sort_in_cache(Table rows, Table output, Table spare, std::size_t count, unsigned digits) const {
    std::array<std::array<u32, radix>, sizeof(Key)> counts{};
    const HostOrder<Key> order = order_;
    for (std::size_t i = 0; i < count; ++i) {
      const Key key = ordered(rows.keys[i], order);
      for (unsigned digit = 0; digit < sizeof(Key); ++digit) {
        if (digit < digits) ++counts[digit][(key >> (digit * radix_bits)) % radix];
      }
    }
    for (unsigned digit = 0; digit < digits; ++digit) {
      if (std::ranges::find(counts[digit], count) != counts[digit].end()) continue;  // All keys share it.
      Counts next{};
      std::exclusive_scan(counts[digit].begin(), counts[digit].end(), next.begin(), std::size_t{0});
      const Table target = rows.keys == spare.keys ? output : spare;
      scatter(rows, target, count, digit, next);
      rows = target;
    }
    copy(rows, output, count);
  }

  HostOrder<Key> order_;
};

}  // namespace

template <class Key>
void radix_sort_line(const HostOrder<Key>& order, std::size_t value_bytes, PairsAt<Key> input,
                     PairsAt<Key> output, PairsAt<Key> spare, std::size_t count, bool is_alone) {
  visit_width(value_bytes, [&]<class Payload>(Payload) {
    const auto sort = [&]<class Sort>(const Sort& sorter) {
      const auto table = [](PairsAt<Key> rows) {
        return typename Sort::Table{rows.keys, reinterpret_cast<Payload*>(rows.values)};
      };
      sorter.sort(table(input), table(output), table(spare), count, sizeof(Key), is_alone);
    };
    order.is_float() ? sort(Sorter<Key, Payload, true>(order)) : sort(Sorter<Key, Payload, false>(order));
  });
}

#define ANYWARP_INSTANTIATE(Key)                                                                \
  template void radix_sort_line(const HostOrder<Key>&, std::size_t, PairsAt<Key>, PairsAt<Key>, \
                                PairsAt<Key>, std::size_t, bool);
ANYWARP_FOR_EACH_WIDTH(ANYWARP_INSTANTIATE)
#undef ANYWARP_INSTANTIATE

}  // namespace anywarp::ops
