// Maxima, averages and norms over windows.

#include "model/operators/support.hpp"
#include "model/operators/windows.hpp"

namespace anywarp::model {
namespace {

/// The indices count all elements of the input, those of earlier samples and channels included.
void run_max_pool(Node& node) {
  const Tensor x = node.input(0);
  const nn::PoolOptions options = pool_options(node, x.shape());
  if (!node.wants(1)) return node.set_output(0, nn::max_pool(x, options));
  auto [values, indices] = nn::max_pool_with_indices(x, options);
  const Integers lengths = spatial_extents(x.shape());
  if (flag(node, "storage_order")) {
    Tensor column_major = np::zeros_like(indices);
    for (std::size_t axis = lengths.size(); axis-- > 0;) {
      column_major = column_major * lengths[axis] + indices % lengths[axis];
      indices = np::floor_divide(indices, lengths[axis]);
    }
    indices = column_major;
  }
  const Tensor planes = positions(node.stream(), extent(x, 0), 0, x.rank()) * extent(x, 1) +
                        positions(node.stream(), extent(x, 1), 1, x.rank());
  node.set_output(0, values);
  node.set_output(1, planes * shape_from(lengths).size() + indices);
}

Tensor run_max_unpool(const Node& node) {
  const Tensor x = node.input(0);
  const Sliding sliding(node, node.attribute<Integers>("kernel_shape"));
  const Integers lengths = spatial_extents(x.shape());
  require_count(sliding.size.size(), "sizes of the window", lengths.size());
  require_shape(node.input(1), "indices", extents_of(x.shape()));
  Integers extents{extent(x, 0), extent(x, 1)};
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    extents.push_back((lengths[axis] - 1) * sliding.stride[axis] + sliding.size[axis] - sliding.before[axis] -
                      sliding.after[axis]);
  }
  Tensor result = np::zeros(node.stream(), shape_from(node.has(2) ? node.integers(2) : extents), x.type());
  np::put(result, indices_input(node, 1), x);
  return result;
}

/// The p-norm of what `sum` adds up.
template <class Sum>
Tensor pooled_norm(const Node& node, Sum sum) {
  const auto p = static_cast<double>(size_attribute(node, "p", 2));
  return as_type(np::power(sum(np::power(np::abs(widened(node.input(0))), p)), 1 / p), node.type(0));
}

Tensor run_lp_pool(const Node& node) {
  nn::PoolOptions options = pool_options(node, node.shape(0));
  options.divisor = 1;
  return pooled_norm(node, [&](const Tensor& powers) { return nn::avg_pool(powers, options); });
}

Tensor run_global_lp_pool(const Node& node) {
  const std::size_t count = shape_from(spatial_extents(node.shape(0))).size();
  return pooled_norm(node, [&](const Tensor& powers) { return nn::adaptive_avg_pool(powers, {1}) * count; });
}

}  // namespace

void add_pooling(Operators& operators) {
  operators.add("MaxPool", run_max_pool);
  operators.add("MaxUnpool", run_max_unpool);
  operators.add("AveragePool",
                [](Node& node) { return nn::avg_pool(node.input(0), pool_options(node, node.shape(0))); });
  operators.add("LpPool", run_lp_pool);
  operators.add("GlobalMaxPool", [](Node& node) { return nn::adaptive_max_pool(node.input(0), {1}); });
  operators.add("GlobalAveragePool", [](Node& node) { return nn::adaptive_avg_pool(node.input(0), {1}); });
  operators.add("GlobalLpPool", run_global_lp_pool);
}

}  // namespace anywarp::model
