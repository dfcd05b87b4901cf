// On a GPU, rows are segments. Other lines lie side by side, so each thread walks down a stretch of one, and
// the accesses of neighbouring threads coalesce.

#include "ops/axis/lines.hpp"

#include <numeric>

#include "ops/axis/rows.hpp"
#include "ops/common/folding.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/reduce/reduce.hpp"
#include "ops/segmented/fold.hpp"

namespace anywarp::ops {
namespace {

constexpr std::size_t shortest_stretch = 128;
constexpr std::size_t longest_stretch = 4096;

/// The lengths of a line.
Thresholds::Sizes find_thresholds(const Call& /*call*/, DType /*type*/) {
  return {shortest_stretch, longest_stretch};
}
const Thresholds thresholds{"axis", find_thresholds};

/// Lines cut into stretches, as a kernel's argument. There is a thread for each stretch.
struct Stretches {
  explicit Stretches(const Lines& whole) : lines(whole) {
    constexpr std::size_t wanted_threads = 1 << 18;
    length =
        std::clamp(lines.length / ceil_div(wanted_threads, lines.count()), shortest_stretch, longest_stretch);
    per_line = std::max<std::size_t>(ceil_div(lines.length, length), 1);
  }

  /// One thread's. It has no elements if it does not exist.
  struct Stretch {
    Value<bool> exists;
    Value<u64> first;
    Value<u64> step;
    Value<u32> count;
  };

  /// How the stretches' totals lie.
  Lines totals() const { return {lines.outer, per_line, lines.inner}; }
  std::size_t count() const { return lines.count() * per_line; }

  void key(Hash& /*hash*/) const {}
  Stretch declare() const {
    const Pack given = sizes().declare();
    const auto& [threads, line_length, inner, stretch_length, stretches] =
        detail::unpack<std::array<Value<u64>, 5>>(given);
    const Value<u64> row = global_id() / inner;
    const Value<u64> outer = row / stretches;
    const Value<u64> along = (row - outer * stretches) * stretch_length;
    return {global_id() < threads, (outer * line_length + along - row) * inner + global_id(), inner,
            min(line_length - along, stretch_length)};
  }
  void bind(Bindings& bindings) const { sizes().bind(bindings); }
  PassedScalars sizes() const { return {DType::u64, {count(), lines.length, lines.inner, length, per_line}}; }

  Lines lines;
  std::size_t length;
  std::size_t per_line;
};
using Stretch = Stretches::Stretch;

/// Calls `body(index, element)` in order. It loads a batch ahead, so that the loads overlap.
void walk(const Stretch& stretch, const Elements& from, const Operator& op,
          const std::function<void(const Value<u64>&, const Pack&)>& body) {
  const unsigned batch = std::max<unsigned>(16 / op.identity.size(), 1);
  const auto take = [&](const Value<u32>& first, unsigned count) {
    const Value<u64> start = stretch.first + first * stretch.step;
    std::vector<Pack> loaded;
    for (unsigned i = 0; i < count; ++i)
      loaded.push_back(detail::convert_like(from.load(start + i * stretch.step), op.identity));
    for (unsigned i = 0; i < count; ++i) body(start + i * stretch.step, loaded[i]);
  };
  const Value<u32> in_batches = stretch.count / batch * batch;
  for_range(0U, in_batches, batch, [&](auto i) { take(i, batch); });
  for_range(in_batches, stretch.count, [&](auto i) { take(i, 1); });
}

void reduce_kernel(const Stretch& stretch, const Elements& from, const Operator& op, const Elements& totals) {
  when(stretch.exists, [&] {
    PackVar total(op.identity);
    walk(stretch, from, op,
         [&](const auto& /*index*/, const Pack& element) { total.set(op.combine(total.get(), element)); });
    totals.store(global_id(), total.get());
  });
}

void scan_kernel(bool exclusive, const Stretch& stretch, const Elements& from, const Elements& to,
                 const Operator& op, const Elements& carries) {
  when(stretch.exists, [&] {
    PackVar total(op.identity);
    const Pack carry = carries.empty() ? Pack{} : carries.load(global_id());
    walk(stretch, from, op, [&](const Value<u64>& index, const Pack& element) {
      const Pack before = total.get();
      total.set(op.combine(before, element));
      const Pack& own = exclusive ? before : total.get();
      to.store(index, carry.empty()
                          ? own
                          : op.combine(carry, own));  // Last, so that small terms are not lost against it.
    });
  });
}

Launch each_stretch(const Call& call, const char* name, const Stretches& stretches) {
  return each_element(call, name, stretches.count(), 128);
}

void reduce_stretches(const Call& call, const Stretches& stretches, const Columns& from,
                      const detail::Monoid& monoid, const Columns& totals,
                      const detail::Function* map = nullptr) {
  launch(call, each_stretch(call, "reduce_lines", stretches), reduce_kernel, stretches,
         MappedOperands{scalar_inputs(from), map}, Folding{monoid}, scalar_outputs(totals));
}

}  // namespace

Lines Lines::along(const Shape& shape, std::size_t axis, std::size_t axes) {
  const auto product = [](auto begin, auto end) {
    return std::reduce(begin, end, std::size_t{1}, std::multiplies());
  };
  const auto* first = shape.begin() + axis;
  return {product(shape.begin(), first), product(first, first + axes), product(first + axes, shape.end())};
}

void reduce_lines(const Call& call, const Lines& lines, const Columns& from, const detail::Monoid& monoid,
                  const Columns& totals) {
  if (lines.count() == 0) return;
  if (lines.count() == 1) return run_reduce(call, from, nullptr, monoid, totals);
  if (folds_by_rows(call, lines)) return reduce_rows(call, lines, from, nullptr, monoid, totals);
  if (lines.inner == 1 && !call.runs_on_cores())
    return reduce_segments(call, Segments::rows(lines.outer, lines.length), from, monoid, totals);
  const Stretches stretches(lines);
  if (stretches.per_line == 1) return reduce_stretches(call, stretches, from, monoid, totals);
  const Columns partial = scratch_for(call, monoid, stretches.count());
  reduce_stretches(call, stretches, from, monoid, partial);
  reduce_lines(call, stretches.totals(), partial, monoid, totals);
}

void scan_lines(const Call& call, ScanKind kind, const Lines& lines, const Columns& from, const Columns& to,
                const detail::Monoid& monoid, const detail::Function* map) {
  if (lines.count() * lines.length == 0) return;
  if (lines.count() == 1) return run_scan(call, kind, from, to, monoid, map);
  if (folds_by_rows(call, lines)) return scan_rows(call, kind, lines, from, to, monoid, map);
  if (lines.inner == 1 && !call.runs_on_cores())
    return scan_segments(call, kind, Segments::rows(lines.outer, lines.length), from, to, monoid, map);
  const Stretches stretches(lines);
  Columns carries;
  if (stretches.per_line > 1) {
    carries = scratch_for(call, monoid, stretches.count());
    reduce_stretches(call, stretches, from, monoid, carries, map);
    scan_lines(call, ScanKind::exclusive, stretches.totals(), carries, carries, monoid);
  }
  launch(call, each_stretch(call, "scan_lines", stretches), scan_kernel,
         Fixed<bool>{kind == ScanKind::exclusive}, stretches, MappedOperands{scalar_inputs(from), map},
         scalar_outputs(to), Folding{monoid}, scalar_inputs(carries));
}

}  // namespace anywarp::ops
