// The public sorts, brought down to the radix sort of one contiguous key and at most one value.

#include <limits>

#include "ops/common/arguments.hpp"
#include "ops/elementwise/transform.hpp"
#include "ops/sort/radix.hpp"

namespace anywarp {
namespace ops {

KeyOrder::KeyOrder(DType type, Order order)
    : passes(static_cast<unsigned>(size_of(type))), is_float(anywarp::is_float(type)) {
  const u64 ones = low_bits(8 * size_of(type));
  const u64 sign = ones ^ ones >> 1;
  const bool descending = order == Order::descending;
  flip = (is_signed_integer(type) ? sign : 0) ^ (descending ? ones : 0);
  const u64 last_float = descending ? sign | infinity_bits(size_of(type)) : ones;
  last_key = is_float ? last_float : ones ^ flip;
}

Rows scratch_rows(const Call& call, const Rows& model) {
  Rows rows{{call.scratch(model.keys[0].dtype, model.size())}, {}};
  for (const RawView& values : model.values) rows.values.push_back(call.scratch(values.dtype, model.size()));
  return rows;
}

namespace {

RawView contiguous_target(const Call& call, const RawView& view) {
  return view.is_contiguous() ? view : call.scratch(view.dtype, view.shape);
}

void sort_by_scalar(const Call& call, const RawView& keys, const Columns& values, const RawView& sorted_keys,
                    const Columns& sorted_values, Order order) {
  Rows input{{as_bits(make_contiguous(call, keys))}, {}};
  Rows output{{as_bits(contiguous_target(call, sorted_keys))}, {}};
  if (!values.empty()) {
    output.values = {as_bits(contiguous_target(call, sorted_values[0]))};
    input.values = {values[0].counting ? values[0] : as_bits(make_contiguous(call, values[0]))};
    input.values[0].dtype = output.values[0].dtype;
  }
  (call.runs_natively() ? radix_sort_on_cpu : radix_sort)(call, KeyOrder(keys.dtype, order), input, output);
  run_copy(call, output.keys[0], sorted_keys);
  if (!values.empty()) run_copy(call, output.values[0], sorted_values[0]);
}

/// Where each sorted element comes from, in 32 bits if that is enough. `spare` is memory for any one key
/// field. The last field is sorted first, and stability keeps its order among equal earlier fields.
RawView find_order(const Call& call, const Columns& keys, const RawView& spare, Order order) {
  const std::size_t count = keys.front().size();
  RawView positions = call.scratch(count <= std::numeric_limits<u32>::max() ? DType::u32 : DType::u64, count);
  for (auto field = keys.rbegin(); field != keys.rend(); ++field) {
    RawView sorted = detail::dense_view(spare.buffer, count, field->width, field->dtype);
    sorted.offset = spare.offset;
    if (field == keys.rbegin()) {
      sort_by_scalar(call, *field, detail::columns_of(indices(count)), sorted, {positions}, order);
    } else {
      run_gather(call, *field, positions, sorted);
      sort_by_scalar(call, sorted, {positions}, sorted, {positions}, order);
    }
  }
  return positions;
}

void sort_tuples(const Call& call, const Columns& keys, const Columns& from, const Columns& to, Order order) {
  const RawView spare = call.scratch(DType::u64, keys.front().size());
  const RawView positions = find_order(call, keys, spare, order);
  for (std::size_t i = 0; i < from.size(); ++i) {
    const RawView gathered = detail::dense_view(spare.buffer, spare.shape, to[i].width, to[i].dtype);
    run_gather(call, from[i], positions, gathered);
    run_copy(call, gathered, to[i]);
  }
}

const Shape& require_keys(const Call& call, const Columns& keys) {
  const Shape& shape = keys.front().shape;
  require_inputs(call, "the keys", keys, shape, "their first part");
  if (shape.rank() != 1)
    reject("{}: expected keys with one axis, but their shape is {}", call.op, to_string(shape));
  return shape;
}

Columns joined(Columns first, const Columns& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace
}  // namespace ops

void detail::sort(Stream& stream, const Columns& keys, const Columns& values, const Columns& sorted_keys,
                  const Columns& sorted_values, const SortOptions& options) {
  using namespace ops;
  const Call call(stream, values.empty() ? "sort" : "sort_pairs");
  const Shape& shape = require_keys(call, keys);
  require_inputs(call, "the values", values, shape, "the keys");
  require_outputs(call, "the sorted keys", sorted_keys, shape, "the keys");
  require_outputs(call, "the sorted values", sorted_values, shape, "the keys");
  require_apart(call, "the output for keys", sorted_keys, "the keys", keys, InPlace::same_field);
  require_apart(call, "the output for values", sorted_values, "the values", values, InPlace::same_field);
  require_apart(call, "the output for keys", sorted_keys, "the values", values, InPlace::never);
  require_apart(call, "the output for values", sorted_values, "the keys", keys, InPlace::never);
  require_apart(call, "the output for values", sorted_values, "that for keys", sorted_keys, InPlace::never);
  if (shape.size() == 0) return;
  if (keys.size() == 1 && values.size() <= 1) {
    sort_by_scalar(call, keys[0], values, sorted_keys[0], sorted_values, options.order);
  } else {
    sort_tuples(call, keys, joined(keys, values), joined(sorted_keys, sorted_values), options.order);
  }
}

void detail::argsort(Stream& stream, const Columns& keys, const RawView& indices,
                     const SortOptions& options) {
  using namespace ops;
  const Call call(stream, "argsort");
  const Columns output{indices};
  require_outputs(call, "the indices", output, require_keys(call, keys), "the keys");
  require_apart(call, "the output", output, "the keys", keys, InPlace::never);
  if (indices.size() == 0) return;
  // The output has room for the sorted keys until the very end.
  const RawView positions = find_order(call, keys, contiguous_target(call, indices), options.order);
  run_transform(call, {&positions, 1}, output, nullptr);
}

}  // namespace anywarp
