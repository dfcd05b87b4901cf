// Reading and writing by index. Tensors check the indices: at the call, or in the kernel while a graph is
// recorded.

#include "anywarp/tensor/ordering.hpp"
#include "model/operators/support.hpp"

namespace anywarp::model {
namespace {

Tensor run_gather(const Node& node) {
  const int axis = axis_attribute(node, 0);
  // One position that is known here gives a view.
  if (node.is_on_host(1) && node.shape(1).rank() == 0)
    return at_position(node.input(0), axis, node.integer(1));
  return np::take(node.input(0), indices_input(node, 1), axis);
}

/// For the operators on elements: the second input along the axis, and its own positions along the others.
std::vector<Index> index_of_elements(const Node& node) {
  const int chosen = axis_attribute(node, 0);
  const Tensor indices = indices_input(node, 1);
  const std::size_t rank = node.shape(0).rank();
  require_rank(indices, "indices", rank, rank);
  std::vector<Index> index;
  for (int axis = 0; axis < static_cast<int>(rank); ++axis)
    index.emplace_back(axis == chosen ? indices
                                      : positions(node.stream(), extent(indices, axis), axis, rank));
  return index;
}

/// For the operators on slices: positions along the batch axes, and then the tuples that lie along the last
/// axis of the second input.
std::vector<Index> index_of_slices(const Node& node) {
  const Tensor tuples = indices_input(node, 1);
  const i64 batch_axes = size_attribute(node, "batch_dims", 0, 0);
  require_rank(tuples, "indices", static_cast<std::size_t>(batch_axes) + 1);
  const auto rank = static_cast<i64>(node.shape(0).rank());
  if (extent(tuples, -1) > rank - batch_axes)
    reject("tuples of {} indices are too long for {} axes", extent(tuples, -1), rank - batch_axes);
  std::vector<Index> index;
  for (int axis = 0; axis < batch_axes; ++axis) {
    require_count(tuples.shape()[axis], "batches of indices", node.shape(0)[axis]);
    index.emplace_back(positions(node.stream(), extent(tuples, axis), axis, tuples.rank() - 1));
  }
  for (const Tensor& indices : np::unstack(tuples, -1)) index.emplace_back(indices);
  if (index.empty()) node.refuse("tuples of no indices");
  return index;
}

Tensor scattered_mean(const Tensor& x, std::span<const Index> index, const Tensor& updates) {
  const NumberType integers = x.type() == DType::u64 ? DType::u64 : DType::i64;
  const Tensor sums = x.type().is_inexact() ? np::copy(widened(x)) : np::astype(x, integers);
  const Tensor counts = np::ones_like(x, DType::i32);
  np::apply_at(Ufunc::add, sums, index, as_type(updates, sums.type()));
  np::apply_at(Ufunc::add, counts, index, 1);
  const Tensor divisors = as_type(counts, sums.type());
  return as_type(x.type().is_inexact() ? sums / divisors : np::floor_divide(sums, divisors), x.type());
}

auto load_scatter(const Node& node, std::vector<Index> (*index_of)(const Node&)) {
  const bool takes_mean = node.attribute<std::string>("reduction", "") == "mean";
  const auto ufunc = choice<std::optional<Ufunc>>(node, "reduction",
                                                  {{"none", std::nullopt},
                                                   {"add", Ufunc::add},
                                                   {"mean", Ufunc::add},
                                                   {"mul", Ufunc::multiply},
                                                   {"max", Ufunc::maximum},
                                                   {"min", Ufunc::minimum}});
  return [=](Node& run) {
    const std::vector<Index> index = index_of(run);
    if (takes_mean) return scattered_mean(run.input(0), index, run.input(2));
    Tensor result = np::copy(run.input(0));
    if (ufunc) {
      np::apply_at(*ufunc, result, index, run.input(2));
    } else {
      result.set(index, run.input(2));
    }
    return result;
  };
}

/// Writes each sample's new positions into a cache.
auto load_tensor_scatter(const Node& node) {
  return [wraps = choice<bool>(node, "mode", {{"linear", false}, {"circular", true}})](Node& run) {
    const int axis = axis_attribute(run, -2);
    if (axis == 0) reject("the axis of the sequence cannot be that of the batch");
    Tensor cache = np::copy(run.input(0));
    const Tensor update = run.input(1);
    require_shape(update, "an update",
                  extents_of(tensor::with_extent(cache.shape(), axis, update.shape()[axis])));
    Tensor places = positions(run.stream(), extent(update, axis), 1, 2);
    if (run.has(2)) places = places + along_axis(indices_input(run, 2), 0, 2);
    // A negative place would count from the end, so it is made one that is out of bounds.
    const i64 length = extent(cache, axis);
    places = wraps ? places % length : np::where(places < 0, places - length, places);
    np::moveaxis(cache, axis, 1)
        .set({positions(run.stream(), extent(cache, 0), 0, 2), places}, np::moveaxis(update, axis, 1));
    return cache;
  };
}

Tensor run_reverse_sequence(const Node& node) {
  const Tensor x = node.input(0);
  const int time = checked_axis(node.attribute<i64>("time_axis", 0), x.rank());
  const int batch = checked_axis(node.attribute<i64>("batch_axis", 1), x.rank());
  require_shape(node.input(1), "lengths", {extent(x, batch)});
  const Tensor lengths = along_axis(indices_input(node, 1), batch, x.rank());
  const Tensor steps = positions(node.stream(), extent(x, time), time, x.rank());
  return np::take_along_axis(x, np::where(steps < lengths, lengths - 1 - steps, steps), time);
}

std::optional<int> optional_axis(const Node& node) {
  return node.has_attribute("axis") ? std::optional(axis_attribute(node, 0)) : std::nullopt;
}

Tensor run_non_zero(const Node& node) {
  const Tensor x = node.input(0);
  return x.rank() == 0 ? np::transpose(np::argwhere(x)) : np::stack(np::nonzero(x));
}

void run_unique(Node& node) {
  const std::optional<int> axis = optional_axis(node);
  const np::Unique found =
      np::unique(node.input(0), {.indices = true, .inverse = true, .counts = true, .axis = axis});
  Tensor values = found.values;
  Tensor firsts = found.indices.value();
  Tensor inverse = flattened(found.inverse.value());
  Tensor counts = found.counts.value();
  if (!flag(node, "sorted", true)) {
    const Tensor order = np::argsort(firsts);
    values = np::take(values, order, axis);
    firsts = np::take(firsts, order);
    inverse = np::take(np::argsort(order), inverse);
    counts = np::take(counts, order);
  }
  std::size_t index = 0;
  for (const Tensor& output : {values, firsts, inverse, counts}) node.set_output(index++, output);
}

}  // namespace

void add_indexing(Operators& operators) {
  operators.add("Gather", run_gather);
  operators.add("GatherElements", [](Node& node) { return node.input(0).get(index_of_elements(node)); });
  operators.add("GatherND", [](Node& node) { return node.input(0).get(index_of_slices(node)); });
  for (const char* name : {"Scatter", "ScatterElements"})
    operators.add(name, [](Node& node) { return load_scatter(node, index_of_elements); });
  operators.add("ScatterND", [](Node& node) { return load_scatter(node, index_of_slices); });
  operators.add("TensorScatter", load_tensor_scatter);
  operators.add("ReverseSequence", run_reverse_sequence);

  operators.add("NonZero", run_non_zero, {.waits = true});
  operators.add("Unique", run_unique, {.waits = true});
  operators.add("Compress",
                [](Node& node) { return np::compress(node.input(1), node.input(0), optional_axis(node)); },
                {.waits = true});
}

}  // namespace anywarp::model
