// Folds one box, an axis at a time. Unrolled taps that a window lacks repeat its last, so that no load needs
// a branch and all are under way together.

#include "ops/window/fold.hpp"

namespace anywarp::ops {
namespace {

class BoxFold {
 public:
  BoxFold(const TracedWindows& windows, std::span<const Any> position, unsigned run)
      : windows_(windows),
        position_(position),
        run_(run),
        computed_(detail::widen(detail::at_least_float32(windows.source.dtype()))),
        is_transposed_(windows.forms[0].transposed),
        takes_maximum_(windows.fold == WindowFold::maximum && !is_transposed_),
        own_index_(cast(0, windows.origin.dtype())) {
    for (std::size_t axis = 0; axis < position.size(); ++axis) {
      taps_.push_back(taps_of(windows.forms[axis], windows.numbers[axis], position[axis], windows.table));
      if (has_windows(axis)) own_index_ = own_index_ + position[axis] * windows.numbers[axis].index_stride;
    }
  }

  Pack result() const {
    Corner corner{windows_.origin, cast(0, windows_.origin.dtype())};
    for (std::size_t axis = 0; axis < taps_.size(); ++axis) corner = moved(corner, axis, taps_[axis].first);
    const Pack folded = fold_from(0, corner);
    return takes_maximum_ ? without_empty_windows(folded) : divided(folded);
  }

 private:
  /// An element of the source: its place in memory, and its index for a maximum.
  struct Corner {
    Any offset;
    Any index;
  };

  bool has_windows(std::size_t axis) const { return windows_.forms[axis].kind != AxisWindows::Kind::single; }
  bool takes_mean() const {
    return windows_.fold == WindowFold::mean || windows_.fold == WindowFold::padded_mean;
  }

  Corner moved(const Corner& from, std::size_t axis, const Any& distance) const {
    const AxisNumbers<Any>& numbers = windows_.numbers[axis];
    return {from.offset + (windows_.forms[axis].is_dense ? distance : distance * numbers.source_stride),
            has_windows(axis) ? from.index + distance * numbers.index_stride : from.index};
  }

  Pack load_run(const detail::Region& memory, const Any& offset) const {
    return run_ == 1 ? memory.load(offset) : memory.load_vector(offset, run_);
  }

  Pack load(const Corner& at) const {
    Pack values;
    for (const Any& element : load_run(windows_.source, at.offset))
      values.push_back(cast(element, computed_));
    if (!windows_.indices) return values;
    if (takes_maximum_) {
      values.insert(values.end(), run_, at.index);
      return values;
    }
    const Pack winners = load_run(*windows_.indices, at.offset);
    for (unsigned i = 0; i < run_; ++i) values[i] = select(winners[i] == own_index_, values[i], 0);
    return values;
  }

  Pack identity(const Any& index) const {
    if (!takes_maximum_) return Pack(run_, cast(0, computed_));
    const DType type = is_float(computed_) ? computed_ : windows_.source.dtype();
    Pack lowest(run_, cast(detail::builtin_identity(Builtin::maximum, Pack{cast(0, type)})[0], computed_));
    if (windows_.indices) lowest.insert(lowest.end(), run_, index);
    return lowest;
  }

  std::optional<Any> weight_of(std::size_t axis, const Any& tap, const Any& distance) const {
    const Taps& taps = taps_[axis];
    if (is_transposed_ && takes_mean())
      return 1 / cast(count_in_window(windows_.forms[axis], windows_.numbers[axis], taps.first + distance),
                      computed_);
    if (takes_maximum_ || windows_.forms[axis].kind != AxisWindows::Kind::listed) return std::nullopt;
    const auto word = [&](const Any& place) { return windows_.table.value().load(taps.weights + place)[0]; };
    if (computed_ == DType::f32) return bit_cast(word(tap), computed_);
    return bit_cast(cast<u64>(word(2 * tap)) | cast<u64>(word(2 * tap + 1)) << 32, computed_);
  }

  /// Of equal maxima the first stays, and of NaNs the last, as in PyTorch.
  Pack with_maxima(Pack total, const Pack& more) const {
    for (unsigned i = 0; i < run_; ++i) {
      if (windows_.indices)
        total[run_ + i] = select((more[i] > total[i]) | isnan(more[i]), more[run_ + i], total[run_ + i]);
      total[i] = max(total[i], more[i]);
    }
    return total;
  }

  /// `total` with one more slice of the box.
  Pack with_tap(Pack total, std::size_t axis, const Corner& corner, const Any& tap) const {
    const Any distance = tap * cast(taps_[axis].step, tap.dtype());
    const Pack more = fold_from(axis + 1, moved(corner, axis, distance));
    if (takes_maximum_) return total.empty() ? more : with_maxima(total, more);
    const std::optional<Any> weight = weight_of(axis, tap, distance);
    for (unsigned i = 0; i < run_; ++i)
      total[i] = weight ? fma(*weight, more[i], total[i]) : total[i] + more[i];
    return total;
  }

  /// Folds this axis and the later ones.
  Pack fold_from(std::size_t axis, const Corner& corner) const {
    if (axis == taps_.size()) return load(corner);
    if (!has_windows(axis)) return fold_from(axis + 1, corner);
    const Any& count = taps_[axis].count;
    const u32 unrolled = windows_.forms[axis].unrolled;
    if (unrolled == 0) {
      PackVar total(identity(corner.index));
      for_range(0, count, [&](const Any& tap) { total.set(with_tap(total.get(), axis, corner, tap)); });
      return total.get();
    }
    const Any last = max(count - 1, 0);
    Pack total = takes_maximum_ ? Pack{} : identity(corner.index);
    for (u32 tap = 0; tap < unrolled; ++tap) {
      const Any number = cast(tap, count.dtype());
      const Pack next = with_tap(total, axis, corner, tap == 0 ? number : min(number, last));
      total = takes_maximum_ ? next : detail::choose(number < count, next, total);
    }
    return total;
  }

  /// A dilated window can step over all of a short axis.
  Pack without_empty_windows(Pack maxima) const {
    for (std::size_t axis = 0; axis < taps_.size(); ++axis) {
      if (windows_.forms[axis].dilation > 1)
        maxima = detail::choose(taps_[axis].count > 0, maxima, identity(cast(-1, own_index_.dtype())));
    }
    return maxima;
  }

  Pack divided(Pack sums) const {
    std::optional<Any> divisor = windows_.divisor;
    for (std::size_t axis = 0; axis < taps_.size() && takes_mean() && !is_transposed_; ++axis) {
      if (!has_windows(axis)) continue;
      const Any count =
          cast(count_in_window(windows_.forms[axis], windows_.numbers[axis], position_[axis]), computed_);
      divisor = divisor ? *divisor * count : count;
    }
    // A small float is rounded anyway, so one division serves the whole run.
    const bool multiplies = detail::is_small_float(windows_.source.dtype());
    for (Any& sum : sums) sum = !divisor ? sum : multiplies ? sum * (1 / *divisor) : sum / *divisor;
    return sums;
  }

  const TracedWindows& windows_;
  std::span<const Any> position_;
  unsigned run_;
  DType computed_;
  bool is_transposed_;
  bool takes_maximum_;
  /// Of the result's element, which a gradient compares with those of the maxima.
  Any own_index_;
  std::vector<Taps> taps_;
};

}  // namespace

Pack TracedWindows::fold_at(std::span<const Any> position, unsigned run) const {
  return BoxFold(*this, position, run).result();
}

}  // namespace anywarp::ops
