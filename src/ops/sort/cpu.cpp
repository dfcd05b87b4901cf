// The CPU's radix sort. It splits by the highest digit until a bucket fits in cache, and finishes each
// bucket from its lowest digit up. So most keys cross main memory twice, however wide they are.

#include <numeric>

#include "base/parallel.hpp"
#include "ops/common/host.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/elementwise/transform.hpp"
#include "ops/sort/radix.hpp"

namespace anywarp::ops {
namespace {

struct NoValue {};

template <class Key, class Payload, bool IsFloat>
class Sorter {
 public:
  static constexpr bool has_values = !std::is_same_v<Payload, NoValue>;
  static constexpr std::size_t row_bytes = sizeof(Key) + (has_values ? sizeof(Payload) : 0);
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

    Table from(std::size_t first) const { return {keys + first, has_values ? values + first : nullptr}; }
  };

  explicit Sorter(const KeyOrder& order)
      : flip_(static_cast<Key>(order.flip)), infinity_(static_cast<Key>(order.infinity)) {}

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
  /// As `ordered_bits` in the kernels.
  static Key ordered(Key key, Key flip, Key infinity) {
    if constexpr (IsFloat) {
      constexpr Key ones = std::numeric_limits<Key>::max();
      const Key magnitude = key & ones >> 1;
      const Key negative = Key{0} - (key >> (8 * sizeof(Key) - 1));
      key = magnitude > infinity ? ones : infinity + ((magnitude ^ negative) - negative);
    }
    return key ^ flip;
  }

  static void copy(Table from, Table to, std::size_t count) {
    const auto copy_column = [count]<class T>(const T* source, T* target) {
      if (source == target) return;
      copy_on_host(reinterpret_cast<const std::byte*>(source), reinterpret_cast<std::byte*>(target),
                   count * sizeof(T));
    };
    copy_column(from.keys, to.keys);
    if (has_values) copy_column(from.values, to.values);
  }

  /// Without this, the first rows of a scatter would wait for a fresh huge page in every bucket, and could
  /// not be interrupted meanwhile.
  static void touch_pages(Table unused, std::size_t count) {
    constexpr std::size_t rows_apart = 1 << 17;
    for (std::size_t i = rows_apart; i < count; i += rows_apart) {
      unused.keys[i] = {};
      if constexpr (has_values) unused.values[i] = {};
    }
  }

  void sort_by_insertion(Table rows, Table output, std::size_t count) const {
    for (std::size_t i = 0; i < count; ++i) {
      const Key key = rows.keys[i];
      Payload value{};
      if constexpr (has_values) value = rows.values[i];
      std::size_t place = i;
      for (; place > 0 && ordered(key, flip_, infinity_) < ordered(output.keys[place - 1], flip_, infinity_);
           --place) {
        output.keys[place] = output.keys[place - 1];
        if constexpr (has_values) output.values[place] = output.values[place - 1];
      }
      output.keys[place] = key;
      if constexpr (has_values) output.values[place] = value;
    }
  }

  Counts count_digits(const Key* keys, std::size_t count, unsigned digit) const {
    Counts counts{};
    for (std::size_t i = 0; i < count; ++i)
      ++counts[(ordered(keys[i], flip_, infinity_) >> (digit * radix_bits)) % radix];
    return counts;
  }

  void scatter(Table from, Table to, std::size_t count, unsigned digit, Counts next) const {
    const Key flip = flip_;
    const Key infinity = infinity_;
    const unsigned shift = digit * radix_bits;
    const auto move = [&]<std::size_t Batch>(std::size_t first) {
      // Loads, then counters, then stores. Row by row, each counter's load would follow a store whose
      // address is not known yet, and the sort takes 1.7 times as long.
      std::array<Key, Batch> keys;
      std::array<Payload, Batch> values;
      std::array<std::size_t, Batch> places;
      for (std::size_t i = 0; i < Batch; ++i) {
        keys[i] = from.keys[first + i];
        if constexpr (has_values) values[i] = from.values[first + i];
      }
      for (std::size_t i = 0; i < Batch; ++i)
        places[i] = next[(ordered(keys[i], flip, infinity) >> shift) % radix]++;
      for (std::size_t i = 0; i < Batch; ++i) {
        to.keys[places[i]] = keys[i];
        if constexpr (has_values) to.values[places[i]] = values[i];
      }
    };
    constexpr std::size_t batch = 8;
    std::size_t done = 0;
    for (; done + batch <= count; done += batch) move.template operator()<batch>(done);
    for (; done < count; ++done) move.template operator()<1>(done);
  }

  void sort_in_cache(Table rows, Table output, Table spare, std::size_t count, unsigned digits) const {
    std::array<std::array<u32, radix>, sizeof(Key)> counts{};
    const Key flip = flip_;
    const Key infinity = infinity_;
    for (std::size_t i = 0; i < count; ++i) {
      const Key key = ordered(rows.keys[i], flip, infinity);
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

  Key flip_;
  Key infinity_;
};

Thresholds::Sizes find_native_thresholds(const Call& call, DType type) {
  if (!call.runs_natively()) return {};
  return visit_dtype(detail::bits_type(type), []<class Key>(Key) {
    using Sort = Sorter<Key, NoValue, false>;
    return Thresholds::Sizes{Sort::inserted_rows, Sort::rows_worth_splitting, Sort::cached_rows};
  });
}
const Thresholds native_thresholds{"sort", find_native_thresholds};

template <class Visit>
void visit_width(std::size_t bytes, Visit visit) {
  switch (bytes) {
    case 1: return visit(u8{});
    case 2: return visit(u16{});
    case 4: return visit(u32{});
    default: return visit(u64{});
  }
}

/// Calls `sort(first, count)` for each segment, in batches on all cores, unless the offsets are bad.
void for_each_segment(const Call& call, const Segments& segments,
                      const std::function<void(std::size_t, std::size_t)>& sort) {
  const bool are_rows = segments.offsets.empty();
  const std::optional<RawView> given = are_rows ? std::nullopt : offsets_on_host(call, segments);
  if (!are_rows && !given) return;
  const u64* offsets = given ? host_data<const u64>(call, *given) : nullptr;
  const auto offset = [&](std::size_t segment) {
    return offsets != nullptr ? offsets[segment] : segment * segments.length;
  };
  const std::size_t batch = std::max<std::size_t>(segments.count / (std::size_t{64} * worker_count()), 1);
  parallel_for(ceil_div(segments.count, batch), [&](std::size_t task) {
    constexpr std::size_t rows_between_checks = 1 << 20;
    for (std::size_t i = task * batch; i < std::min((task + 1) * batch, segments.count); ++i) {
      sort(offset(i), offset(i + 1) - offset(i));
      if (offset(i) / rows_between_checks != offset(i + 1) / rows_between_checks) interruption_point();
    }
  });
}

template <class Key, class Payload, bool IsFloat>
void sort_rows(const Call& call, const KeyOrder& order, const Segments& segments, const Rows& input,
               const Rows& output) {
  using Sort = Sorter<Key, Payload, IsFloat>;
  const auto table = [&](const Rows& rows) {
    return typename Sort::Table{host_data<Key>(call, rows.keys[0]),
                                rows.values.empty() ? nullptr : host_data<Payload>(call, rows.values[0])};
  };
  const Rows spare_rows = scratch_rows(call, output);
  const std::array tables{table(input), table(output), table(spare_rows)};
  for_each_segment(call, segments, [&](std::size_t first, std::size_t count) {
    Sort(order).sort(tables[0].from(first), tables[1].from(first), tables[2].from(first), count, order.bytes,
                     segments.count == 1 && worker_count() > 1);
  });
}

}  // namespace

void radix_sort_on_cpu(const Call& call, const KeyOrder& order, const Segments& segments, const Rows& input,
                       const Rows& output) {
  if (!input.values.empty() && input.values[0].counting) {
    run_copy(call, input.values[0], output.values[0]);
    return radix_sort_on_cpu(call, order, segments, {input.keys, output.values}, output);
  }
  visit_width(order.bytes, [&]<class Key>(Key) {
    const auto with_payload = [&]<class Payload>(Payload) {
      if (order.infinity != 0) return sort_rows<Key, Payload, true>(call, order, segments, input, output);
      sort_rows<Key, Payload, false>(call, order, segments, input, output);
    };
    input.values.empty() ? with_payload(NoValue{}) : visit_width(input.values[0].width, with_payload);
  });
}

}  // namespace anywarp::ops
