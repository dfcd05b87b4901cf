// Normalisation.

#include "anywarp/nn/normalisation.hpp"
#include "anywarp/nn/pooling.hpp"
#include "model/operators/support.hpp"

namespace anywarp::model {
namespace {

nn::NormOptions norm_options(const Node& node) {
  return {node.optional(1), node.optional(2), node.attribute<double>("epsilon", 1e-5F)};
}

void run_layer_norm(Node& node) {
  const Tensor x = node.input(0);
  const int first = axis_attribute(node, -1);
  const nn::NormOptions options = norm_options(node);
  node.set_output(0, nn::layer_norm(x, first, options));
  if (!node.wants(1) && !node.wants(2)) return;
  const auto [mean, variance] = nn::moments(x, axes_from(first, x.rank()));
  const auto stashed = node.attribute<NumberType>("stash_type", DType::f32);
  node.set_output(1, as_type(mean, stashed));
  node.set_output(2, as_type(1 / np::sqrt(variance + options.epsilon), stashed));
}

Tensor run_group_norm(const Node& node) {
  const auto groups = static_cast<std::size_t>(size_attribute(node, "num_groups"));
  nn::NormOptions options = norm_options(node);
  // Before opset 21, the scale and the bias have an element for each group.
  if (node.opset() < 21 && node.shape(1).size() == groups) {
    options.weight = np::repeat(node.input(1), node.shape(0)[1] / groups);
    options.bias = np::repeat(node.input(2), node.shape(0)[1] / groups);
  }
  return nn::group_norm(node.input(0), groups, options);
}

void run_batch_norm(Node& node) {
  const Tensor x = node.input(0);
  if (!flag(node, "training_mode")) {
    if (node.outputs() > 1) node.refuse("the statistics of training before opset 14");
    return node.set_output(
        0, nn::batch_norm(x, {node.input_as_it_is(3), node.input_as_it_is(4)}, norm_options(node)));
  }
  require_rank(x, "an input", 2);
  std::vector<int> axes = axes_from(0, x.rank());
  axes.erase(axes.begin() + 1);
  const nn::Moments found = nn::moments(x, axes);
  const nn::Moments batch{flattened(found.mean), flattened(found.variance)};
  // Unlike PyTorch's, this momentum is the share that stays, and the running variance is the biased one.
  const auto momentum = node.attribute<double>("momentum", 0.9F);
  const auto moved = [&](const Tensor& running, const Tensor& now) {
    return as_type(widened(running) * momentum + now * (1 - momentum), running.type());
  };
  node.set_output(0, nn::batch_norm(x, batch, norm_options(node)));
  node.set_output(1, moved(node.input(3), batch.mean));
  node.set_output(2, moved(node.input(4), batch.variance));
}

Tensor run_mean_variance_norm(const Node& node) {
  const Tensor x = widened(node.input(0));
  const auto axes = node.attribute<Integers>("axes", {0, 2, 3});
  const auto [mean, variance] = nn::moments(x, axes.empty() ? np::Axes() : checked_axes(axes, x.rank()));
  return as_type((x - mean) / (np::sqrt(variance) + node.attribute<double>("epsilon", 1e-9F)), node.type(0));
}

auto load_lp_norm(const Node& node) {
  const auto p = node.attribute<i64>("p", 2);
  if (p != 1 && p != 2) node.refuse(fmt::format("p = {}", p));
  return [=](Node& run) {
    const int axis = axis_attribute(run, -1);
    const Tensor x = widened(run.input(0));
    if (x.size() == 0) return run.input(0);
    // Each line is first scaled to at most 1, so that its sum can neither overflow nor vanish.
    const Tensor peak = np::max(np::abs(x), axis, {.keepdims = true});
    const Tensor unit = x / np::where(np::isfinite(peak), peak, 1);
    const Tensor sum = np::sum(p == 1 ? np::abs(unit) : np::square(unit), axis, {.keepdims = true});
    return as_type(np::where(peak == 0, 0, unit / (p == 1 ? sum : np::sqrt(sum))), run.type(0));
  };
}

/// The mean square of neighbouring channels is an average pooling along them.
Tensor run_local_response_norm(const Node& node) {
  const Tensor x = widened(node.input(0));
  require_rank(x, "an input", 2);
  if (x.size() == 0) return node.input(0);
  const i64 size = size_attribute(node, "size");
  const Tensor squares = np::reshape(np::square(x), {extent(x, 0), 1, extent(x, 1), -1});
  const Tensor means = nn::avg_pool(
      squares,
      {.window = {size, 1}, .stride = {1}, .padding = {(size - 1) / 2, 0}, .padding_after = {size / 2, 0}});
  const Tensor base = node.attribute<double>("bias", 1) +
                      node.attribute<double>("alpha", 1e-4F) * np::reshape(means, extents_of(x.shape()));
  return as_type(x / np::power(base, node.attribute<double>("beta", 0.75)), node.type(0));
}

}  // namespace

void add_norms(Operators& operators) {
  operators.add("LayerNormalization", run_layer_norm);
  operators.add("RMSNormalization", [](Node& node) {
    return as_type(nn::rms_norm(node.input(0), axis_attribute(node, -1), norm_options(node)), node.type(1));
  });
  operators.add("GroupNormalization", run_group_norm);
  operators.add("InstanceNormalization", [](Node& node) {
    return nn::group_norm(node.input(0), node.shape(0)[1], norm_options(node));
  });
  operators.add("BatchNormalization", run_batch_norm);
  operators.add("MeanVarianceNormalization", run_mean_variance_norm);
  operators.add("LpNormalization", load_lp_norm);
  operators.add("LRN", run_local_response_norm);
}

}  // namespace anywarp::model
