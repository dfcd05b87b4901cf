// Shares lines out among the cores, and picks the way to sort them. Short ones go through a network, many at
// once. Lines whose elements lie apart are gathered with their neighbours, so that each line of the cache is
// fetched once.

#include "ops/sort/cpu.hpp"

#include "ops/common/host.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/sort/cpu_line.hpp"
#include "ops/sort/cpu_vectors.hpp"

namespace anywarp::ops {
namespace {

constexpr std::size_t fewest_lines_for_a_network = 8;

/// Past this, a line by itself is faster. A position in so long a line fits in a key.
constexpr std::size_t longest_for_a_network(std::size_t key_bytes, bool has_keys_alone) {
  return !has_keys_alone || key_bytes == 1 ? 256 : key_bytes == 2 ? 1024 : 512;
}

Thresholds::Sizes find_line_thresholds(const Call& call, DType type) {
  if (!call.runs_natively()) return {};
  return {longest_for_a_network(size_of(type), false), longest_for_a_network(size_of(type), true),
          longest_gathered_line};
}
const Thresholds line_thresholds{"sort", find_line_thresholds};

/// The memory of one sort. An argsort has `positions` and no other output.
template <class Key>
struct Job {
  HostOrder<Key> order;
  PairsAt<Key> input;
  PairsAt<Key> output{};
  std::size_t value_bytes = 0;
  u64* positions = nullptr;

  bool has_keys_alone() const { return value_bytes == 0 && positions == nullptr; }
};

/// Memory of one task, which starts at a line of the cache and has any contents.
class Room {
 public:
  template <class T>
  T* for_at_least(std::size_t count) {
    if (const std::size_t wanted = ceil_div(count * sizeof(T), sizeof(Row)); wanted > size_) {
      rows_ = std::make_unique_for_overwrite<Row[]>(wanted);
      size_ = wanted;
    }
    return reinterpret_cast<T*>(rows_.get());
  }

 private:
  struct alignas(SortingNetwork::row_bytes) Row {
    std::array<std::byte, SortingNetwork::row_bytes> bytes;
  };

  std::unique_ptr<Row[]> rows_;
  std::size_t size_ = 0;
};

/// Neighbouring lines, and where their elements lie in a tile: side by side for a network, and else line
/// after line. If too few lines are left, the last is repeated.
template <std::size_t Lines, bool SideBySide>
class Batch {
 public:
  Batch(const HostLines& lines, std::size_t first)
      : length_(lines.length), inner_(lines.inner), pitch_(SideBySide ? 1 : length_ | 16) {
    std::size_t outer = first / inner_;
    std::size_t column = first % inner_;
    for (std::size_t line = 0; line < Lines; ++line) {
      starts_[line] = outer * length_ * inner_ + column;
      if (first + line + 1 >= lines.count || ++column < inner_) continue;
      column = 0;
      ++outer;
    }
  }

  std::size_t tile_size() const { return Lines * (SideBySide ? length_ : pitch_); }
  std::size_t place(std::size_t line, std::size_t position) const {
    return SideBySide ? position * Lines + line : line * pitch_ + position;
  }

  /// Calls `move(element, batch, line, position)` for each of the lines' elements in `memory`. It passes a
  /// copy of the batch, which the compiler knows that no store can change.
  template <class T, class Move>
  void for_each(T* memory, Move move) const {
    constexpr std::size_t ahead = 16;
    const Batch batch = *this;
    if (batch.inner_ == 1 && batch.length_ >= 16) {
      for (std::size_t line = 0; line < Lines; ++line) {
        T* const row = memory + batch.starts_[line];
#pragma GCC unroll 4
        for (std::size_t position = 0; position < batch.length_; ++position)
          move(row[position], batch, line, position);
      }
      return;
    }
    for (std::size_t position = 0; position < batch.length_; ++position) {
      T* const row = memory + position * batch.inner_;
      if (position + ahead < batch.length_) {
        for (const std::size_t line : {std::size_t{0}, Lines / 2, Lines - 1})
          __builtin_prefetch(row + ahead * batch.inner_ + batch.starts_[line]);
      }
#pragma GCC unroll 8
      for (std::size_t line = 0; line < Lines; ++line) move(row[batch.starts_[line]], batch, line, position);
    }
  }

  template <class T>
  T* gather(const T* memory, Room& room) const {
    T* const tile = room.for_at_least<T>(tile_size());
    for_each(memory, [tile](const T& element, auto& at, auto line, auto position) {
      tile[at.place(line, position)] = element;
    });
    return tile;
  }

  template <class From, class T>
  void scatter(const From* tile, T* memory) const {
    for_each(memory, [tile](T& element, auto& at, auto line, auto position) {
      element = tile[at.place(line, position)];
    });
  }

  /// Each element comes from the position in its line that a second tile gives.
  template <class T, class Position>
  void scatter(const T* tile, const Position* origins, T* memory) const {
    for_each(memory, [tile, origins](T& element, auto& at, auto line, auto position) {
      element = tile[at.place(line, origins[at.place(line, position)])];
    });
  }

 private:
  std::size_t length_;
  std::size_t inner_;
  /// Lines that were a power of two apart would compete for the cache.
  std::size_t pitch_;
  std::array<std::size_t, Lines> starts_;
};

/// One core's part of a job.
template <class Key>
class Task {
 public:
  static constexpr std::size_t network_lines = SortingNetwork::row_bytes / sizeof(Key);
  static constexpr std::size_t gathered_lines = std::min<std::size_t>(network_lines, 16);

  Task(const Job<Key>& job, const HostLines& lines) : job_(job), lines_(lines) {}

  void sort_by_network(const SortingNetwork& network, std::size_t first_line) {
    const Batch<network_lines, true> batch(lines_, first_line);
    const std::size_t size = batch.tile_size();
    const Key* keys = batch.gather(job_.input.keys, keys_);
    Key* const words = words_.for_at_least<Key>(size);
    if (job_.has_keys_alone() && !job_.order.may_hide_ties(keys, size)) {
      job_.order.encode(keys, words, size);
      network.sort<Key>(words, nullptr);
      job_.order.decode(words, size);
      return batch.scatter(words, job_.output.keys);
    }
    job_.order.find_words(keys, words, size);
    Key* const origins = origins_.for_at_least<Key>(size);
    for (std::size_t position = 0; position < lines_.length; ++position)
      std::fill_n(origins + batch.place(0, position), network_lines, static_cast<Key>(position));
    network.sort(words, origins);
    write_in_order(batch, keys, origins);
  }

  /// Sorts `Lines` neighbours one by one, in a tile.
  template <std::size_t Lines>
  void sort_gathered(std::size_t first_line) {
    const Batch<Lines, false> batch(lines_, first_line);
    Key* const keys = batch.gather(job_.input.keys, keys_);
    const std::size_t count = std::min(Lines, lines_.count - first_line);
    const auto for_each_line = [&](auto* results, auto sort) {
      for (std::size_t line = 0; line < count; ++line) sort(batch.place(line, 0));
      for (std::size_t line = count; line < Lines; ++line)
        std::copy_n(results + batch.place(count - 1, 0), lines_.length, results + batch.place(line, 0));
    };
    if (job_.has_keys_alone()) {
      for_each_line(keys,
                    [&](std::size_t at) { sort_line(job_.order, keys + at, keys + at, lines_.length, 1); });
      return batch.scatter(keys, job_.output.keys);
    }
    u64* const origins = origins_.for_at_least<u64>(batch.tile_size());
    for_each_line(origins,
                  [&](std::size_t at) { order_line(job_.order, keys + at, origins + at, lines_.length, 1); });
    write_in_order(batch, keys, origins);
  }

  /// `spare` serves pairs that are too many to gather.
  void sort_contiguous(std::size_t first, std::size_t count, std::size_t shares, PairsAt<Key> spare) {
    const Key* const keys = job_.input.keys + first;
    if (job_.has_keys_alone()) return sort_line(job_.order, keys, job_.output.keys + first, count, shares);
    if (job_.positions != nullptr) return order_line(job_.order, keys, job_.positions + first, count, shares);
    const auto from_first = [&](PairsAt<Key> rows) {
      return PairsAt<Key>{rows.keys + first, rows.values + first * job_.value_bytes};
    };
    if (count > longest_gathered_line) {
      return radix_sort_line(job_.order, job_.value_bytes, from_first(job_.input), from_first(job_.output),
                             from_first(spare), count, shares > 1);
    }
    u64* const origins = origins_.for_at_least<u64>(count);
    order_line(job_.order, keys, origins, count, shares);
    for_each_column([&]<class T>(const T* from, T* to) {
      T* const copy = words_.for_at_least<T>(count);
      std::copy_n(from + first, count, copy);
      for (std::size_t i = 0; i < count; ++i) to[first + i] = copy[origins[i]];
    });
  }

 private:
  template <class Move>
  void with_values(Move move) const {
    visit_width(job_.value_bytes, [&]<class T>(T) {
      move(reinterpret_cast<const T*>(job_.input.values), reinterpret_cast<T*>(job_.output.values));
    });
  }

  template <class Move>
  void for_each_column(Move move) const {
    move(static_cast<const Key*>(job_.input.keys), job_.output.keys);
    with_values(move);
  }

  template <class Lines, class Position>
  void write_in_order(const Lines& batch, const Key* keys, const Position* origins) {
    if (job_.positions != nullptr) return batch.scatter(origins, job_.positions);
    batch.scatter(keys, origins, job_.output.keys);
    if (job_.value_bytes == 0) return;
    with_values([&](auto* from, auto* to) { batch.scatter(batch.gather(from, words_), origins, to); });
  }

  const Job<Key>& job_;
  const HostLines& lines_;
  Room keys_, words_, origins_;
};

/// Calls `sort(task, line)` for every `step`th line, on all cores.
template <class Key, class Sort>
void share_out(const Job<Key>& job, const HostLines& lines, std::size_t step, Sort sort) {
  if (lines.count == 0) return;
  const std::size_t elements_of_a_line = ceil_div(lines.elements + 1, lines.count);
  const std::size_t elements =
      std::clamp<std::size_t>(lines.elements / (16 * worker_count()), 1 << 13, 1 << 20);
  const std::size_t batch = round_up(ceil_div(elements, elements_of_a_line), step);
  parallel_for(ceil_div(lines.count, batch), [&](std::size_t i) {
    Task<Key> task(job, lines);
    for (std::size_t line = i * batch; line < std::min((i + 1) * batch, lines.count); line += step)
      sort(task, line);
  });
}

template <class Key>
void sort_contiguous_lines(const Call& call, const Job<Key>& job, const HostLines& lines) {
  const bool are_rows = lines.offsets.empty();
  const std::optional<RawView> given = are_rows ? std::nullopt : offsets_on_host(call, lines);
  if (!are_rows && !given) return;
  const u64* offsets = given ? host_data<const u64>(call, *given) : nullptr;
  const auto offset = [&](std::size_t line) { return are_rows ? line * lines.length : offsets[line]; };

  bool needs_spare = false;
  for (std::size_t line = 0; job.value_bytes > 0 && line < lines.count; ++line)
    needs_spare |= offset(line + 1) - offset(line) > longest_gathered_line;
  const auto spare = [&](std::size_t bytes) {
    return needs_spare ? call.scratch(DType::u8, lines.elements * bytes) : RawView{};
  };
  const std::array spares{spare(sizeof(Key)), spare(job.value_bytes)};
  const PairsAt<Key> spare_rows =
      needs_spare ? PairsAt<Key>{host_data<Key>(call, spares[0]), host_data<std::byte>(call, spares[1])}
                  : PairsAt<Key>{};

  share_out(job, lines, 1, [&](Task<Key>& task, std::size_t line) {
    constexpr std::size_t rows_between_checks = 1 << 20;
    const std::size_t count = offset(line + 1) - offset(line);
    if (count == 0) return;
    task.sort_contiguous(offset(line), count, shares_of(count, lines.elements), spare_rows);
    if (offset(line) / rows_between_checks != offset(line + 1) / rows_between_checks) interruption_point();
  });
}

template <class Key>
void run(const Call& call, const Job<Key>& job, const HostLines& lines) {
  using Core = Task<Key>;
  const std::size_t longest = longest_for_a_network(sizeof(Key), job.has_keys_alone());
  if (lines.offsets.empty() && lines.length <= longest && lines.count >= fewest_lines_for_a_network) {
    const SortingNetwork network(lines.length);
    share_out(job, lines, Core::network_lines,
              [&](Core& task, std::size_t line) { task.sort_by_network(network, line); });
  } else if (lines.inner == 1) {
    sort_contiguous_lines(call, job, lines);
  } else if (lines.count >= 8 * Core::gathered_lines * worker_count()) {
    share_out(job, lines, Core::gathered_lines,
              [](Core& task, std::size_t line) { task.template sort_gathered<Core::gathered_lines>(line); });
  } else {
    share_out(job, lines, 2, [](Core& task, std::size_t line) { task.template sort_gathered<2>(line); });
  }
}

template <class Key>
PairsAt<Key> pairs_at(const Call& call, const Rows& rows) {
  return {host_data<Key>(call, rows.keys[0]),
          rows.values.empty() ? nullptr : host_data<std::byte>(call, rows.values[0])};
}

}  // namespace

void sort_on_cpu(const Call& call, const KeyOrder& order, const HostLines& lines, const Rows& input,
                 const Rows& output) {
  call.on_host([=](const Call& running) {
    visit_width(order.bytes, [&]<class Key>(Key) {
      const Job<Key> job{HostOrder<Key>(order), pairs_at<Key>(running, input), pairs_at<Key>(running, output),
                         input.values.empty() ? 0 : input.values[0].width};
      run(running, job, lines);
    });
  });
}

void argsort_on_cpu(const Call& call, const KeyOrder& order, const HostLines& lines, const RawView& keys,
                    const RawView& positions) {
  call.on_host([=](const Call& running) {
    visit_width(order.bytes, [&]<class Key>(Key) {
      const Job<Key> job{.order = HostOrder<Key>(order),
                         .input = pairs_at<Key>(running, {{keys}, {}}),
                         .positions = host_data<u64>(running, positions)};
      run(running, job, lines);
    });
  });
}

}  // namespace anywarp::ops
