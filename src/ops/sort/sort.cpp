// The public sorts, and the choice among the algorithms.

#include "ops/sort/sort.hpp"
#include "anywarp/segmented.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/host.hpp"
#include "ops/common/views.hpp"
#include "ops/elementwise/transform.hpp"
#include "ops/merge/merge.hpp"
#include "ops/sort/cpu.hpp"

namespace anywarp {
namespace ops {
namespace {

using detail::Pairs;

/// Contiguous rows, as the sorts by digits take them.
void sort_by_scalar(const Call& call, const Segments& lines, const Pairs& input, const Pairs& sorted,
                    Order order) {
  const KeyOrder key_order(input.keys[0].dtype, order);
  const Rows from{as_bits(input.keys), as_bits(input.values)};
  const Rows to{as_bits(sorted.keys), as_bits(sorted.values)};
  if (call.runs_natively()) {
    const bool counts = !from.values.empty() && from.values[0].counting;
    if (counts) run_copy(call, from.values[0], to.values[0]);
    return sort_on_cpu(call, key_order, {lines}, {from.keys, counts ? to.values : from.values}, to);
  }
  for (std::size_t line = 0; line < lines.count; ++line) {
    const auto part = [&](Rows rows) {
      for (Columns* views : {&rows.keys, &rows.values}) {
        if (!views->empty() && lines.count > 1)
          views->front() = views->front().reshape({lines.count, lines.length}).at(line);
      }
      return rows;
    };
    // Equal integers cannot be told apart, so they need no stability. Equal floats can.
    const bool unordered = from.values.empty() && key_order.infinity == 0;
    if (unordered && bucket_sort(call, key_order, part(from).keys[0], part(to).keys[0])) continue;
    radix_sort(call, key_order, part(from), part(to));
  }
}

/// Sorts positions by one field of the keys after another. The last goes first, and stability keeps its order
/// among equal earlier fields. Then each column is gathered.
void sort_tuples(const Call& call, const Segments& lines, const Pairs& input, const Pairs& sorted,
                 Order order) {
  const RawView spare = call.scratch(DType::u64, lines.elements);
  const auto spare_like = [&](const RawView& model) {
    return detail::dense_view(spare.buffer, model.shape, model.width, model.dtype);
  };
  const RawView positions = call.scratch(index_type(lines.elements), input.keys[0].shape);
  run_copy(call, detail::columns_of(indices(positions.shape))[0], positions);
  for (std::size_t field = input.keys.size(); field-- > 0;) {
    const Pairs rows{{spare_like(input.keys[field])}, {positions}};
    run_gather(call, {input.keys[field]}, positions, rows.keys);
    sort_by_scalar(call, lines, rows, rows, order);
  }
  const Columns from = joined(input.keys, input.values);
  const Columns to = joined(sorted.keys, sorted.values);
  for (std::size_t i = 0; i < from.size(); ++i) {
    run_gather(call, {from[i]}, positions, {spare_like(from[i])});
    run_transform(call, std::array{as_bits(spare_like(from[i]))}, std::array{as_bits(to[i])}, nullptr);
  }
}

template <class Change>
Pairs changed(Pairs pairs, Change change) {
  for (Columns* views : {&pairs.keys, &pairs.values}) std::ranges::transform(*views, views->begin(), change);
  return pairs;
}

/// The lines along an axis, if the CPU can sort them where they lie.
std::optional<HostLines> lines_in_place(const Call& call, std::initializer_list<Columns> views,
                                        std::size_t axis) {
  const auto suits = [](const Columns& columns) { return columns.empty() || is_plain(columns); };
  const Shape& shape = views.begin()->front().shape;
  if (!call.runs_natively() || shape.size() == 0 || !std::ranges::all_of(views, suits)) return std::nullopt;
  HostLines lines{Segments::rows(shape.size() / shape[axis], shape[axis])};
  for (std::size_t later = axis + 1; later < shape.rank(); ++later) lines.inner *= shape[later];
  return lines.inner == 1 || lines.length <= longest_gathered_line ? std::optional(lines) : std::nullopt;
}

/// Whether it did so. A radix sort is faster for long lines of narrow keys.
bool argsort_natively(const Call& call, const Columns& keys, const RawView& positions, std::size_t axis,
                      Order order) {
  const std::optional<HostLines> lines = lines_in_place(call, {keys, {positions}}, axis);
  if (!lines || lines->length > (keys[0].width <= 2 ? longest_gathered_line : low_bits(32))) return false;
  argsort_on_cpu(call, KeyOrder(keys[0].dtype, order), *lines, keys[0], positions);
  return true;
}

}  // namespace

Rows scratch_rows(const Call& call, const Rows& model) {
  Rows rows{{call.scratch(model.keys[0].dtype, model.size())}, {}};
  for (const RawView& values : model.values) rows.values.push_back(call.scratch(values.dtype, model.size()));
  return rows;
}

void sort_lines(const Call& call, const Pairs& input, const Pairs& sorted, Order order) {
  const Shape& shape = input.keys[0].shape;
  if (shape.size() == 0) return;
  const std::size_t length = shape[shape.rank() - 1];
  const Segments lines = Segments::rows(shape.size() / length, length);
  Pairs from =
      changed(input, [&](const RawView& view) { return view.counting ? view : make_contiguous(call, view); });
  for (RawView& key : from.keys) key = make_contiguous(call, key);
  const Pairs to = changed(sorted, [&](const RawView& view) { return contiguous_target(call, view); });

  if (!call.runs_natively() && merging_is_faster(call, lines.count, length)) {
    merge_sort_segments(call, lines, {{order}, from.keys}, rows_of(from), rows_of(to));
  } else if (from.keys.size() > 1 || from.values.size() > 1) {
    sort_tuples(call, lines, from, to, order);
  } else {
    if (!from.values.empty() && lines.count > 1) from.values[0] = make_contiguous(call, from.values[0]);
    sort_by_scalar(call, lines, from, to, order);
  }
  const Columns targets = joined(to.keys, to.values);
  const Columns outputs = joined(sorted.keys, sorted.values);
  for (std::size_t i = 0; i < outputs.size(); ++i) run_copy(call, targets[i], outputs[i]);
}

RawView find_order(const Call& call, const Columns& keys, Order order, const RawView& spare) {
  const Shape& shape = keys.front().shape;
  const std::size_t length = shape[shape.rank() - 1];
  if (call.runs_natively() && keys.size() == 1 && length <= longest_gathered_line) {
    RawView positions = call.scratch(DType::i64, shape);
    argsort_natively(call, {make_contiguous(call, keys[0])}, positions, shape.rank() - 1, order);
    return positions;
  }
  RawView positions = call.scratch(index_type(length), shape);
  RawView counting = detail::columns_of(indices(length))[0].broadcast(shape);
  counting.dtype = positions.dtype;
  if (!counting.is_contiguous()) {
    run_copy(call, counting, positions);
    counting = positions;
  }
  Columns sorted;
  for (const RawView& field : keys) {
    const bool borrows = spare.buffer && sorted.empty();
    sorted.push_back(borrows ? dense_view_at(spare, shape, field.width, field.dtype)
                             : call.scratch(field.dtype, shape));
  }
  sort_lines(call, {keys, {counting}}, {sorted, {positions}}, order);
  return positions;
}

}  // namespace ops

void detail::sort(Stream& stream, const Pairs& input, const Pairs& sorted, const SortOptions& options) {
  using namespace ops;
  const Call call(stream, input.values.empty() ? "sort" : "sort_pairs");
  call.moves(input.keys, input.values, sorted.keys, sorted.values);
  require_sortable(call, input, sorted);
  const std::size_t axis = require_axis(call, options.axis, input.keys[0].shape);
  if (const auto lines = lines_in_place(call, {input.keys, input.values, sorted.keys, sorted.values}, axis)) {
    return sort_on_cpu(call, KeyOrder(input.keys[0].dtype, options.order), *lines, {input.keys, input.values},
                       {sorted.keys, sorted.values});
  }
  const auto axis_last = [&](const RawView& view) { return with_axis_last(view, axis); };
  sort_lines(call, changed(input, axis_last), changed(sorted, axis_last), options.order);
}

void detail::argsort(Stream& stream, const Columns& keys, const RawView& indices,
                     const SortOptions& options) {
  using namespace ops;
  const Call call(stream, "argsort");
  call.moves(keys, indices);
  require_inputs(call, "the keys", keys, keys[0].shape, "their first part");
  require_outputs(call, "the indices", {indices}, keys[0].shape, "the keys");
  require_apart(call, "the output", {indices}, "the keys", keys, InPlace::never);
  const std::size_t axis = require_axis(call, options.axis, indices.shape);
  if (indices.size() == 0 || argsort_natively(call, keys, indices, axis, options.order)) return;
  const auto axis_last = [&](const RawView& view) { return with_axis_last(view, axis); };
  // The output has room for the sorted keys until the very end.
  const RawView positions = find_order(call, changed({keys}, axis_last).keys, options.order,
                                       indices.is_contiguous() ? indices : RawView{});
  run_transform(call, {&positions, 1}, std::array{axis_last(indices)}, nullptr);
}

void detail::segmented_sort(Stream& stream, const Pairs& input, const RawView& offsets, const Pairs& sorted,
                            const Ordering& ordering) {
  using namespace ops;
  const Call call(stream, input.values.empty() ? "segmented_sort" : "segmented_sort_pairs");
  call.moves(input.keys, input.values, offsets, sorted.keys, sorted.values);
  const Segments segments = Segments::given(call, offsets, require_sequence(call, "the keys", input.keys));
  require_sortable(call, input, sorted);
  require_apart(call, "the output", rows_of(sorted), "the offsets", {offsets}, InPlace::never);
  const Comparison order = Comparison::checked(call, ordering, input.keys);
  const auto plain = [](const Pairs& pairs) {
    return is_plain(pairs.keys) && (pairs.values.empty() || is_plain(pairs.values));
  };
  if (call.runs_natively() && !ordering.less.program && plain(input) && plain(sorted))
    return sort_by_scalar(call, segments, input, sorted, ordering.order);
  merge_sort_segments(call, segments, order, rows_of(input), rows_of(sorted));
}

}  // namespace anywarp
