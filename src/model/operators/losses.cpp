// The losses of classifiers.

#include "anywarp/nn/softmax.hpp"
#include "model/operators/support.hpp"

namespace anywarp::model {
namespace {

enum class LossTotal : std::uint8_t { mean, sum, none };

LossTotal loss_total(const Node& node) {
  using enum LossTotal;
  return choice<LossTotal>(node, "reduction", {{"mean", mean}, {"sum", sum}, {"none", none}});
}

/// The classes lie along axis 1. The node's second input has the targets, and its third any weights.
Tensor negative_log_likelihood(const Node& node, const Tensor& log_probabilities, LossTotal total) {
  Tensor targets = indices_input(node, 1);
  require_rank(log_probabilities, "an input", 2);
  require_shape(targets, "targets", extents_of(tensor::with_extent(log_probabilities.shape(), 1, {})));
  const Tensor counts = node.has_attribute("ignore_index") ? targets != node.attribute<i64>("ignore_index")
                                                           : np::ones_like(targets, DType::boolean);
  targets = np::where(counts, targets, 0);
  const Tensor chosen =
      np::squeeze(np::take_along_axis(log_probabilities, np::expand_dims(targets, 1), 1), 1);
  const Tensor weights = node.has(2) ? np::where(counts, widened(np::take(node.input(2), targets)), 0)
                                     : np::astype(counts, chosen.type());
  Tensor loss = np::where(counts, -chosen * weights, 0);
  if (total != LossTotal::none) loss = np::sum(loss);
  if (total == LossTotal::mean) loss = loss / np::sum(weights);
  return as_type(loss, node.type(0));
}

}  // namespace

void add_losses(Operators& operators) {
  operators.add("NegativeLogLikelihoodLoss", [](Node& node) {
    return [total = loss_total(node)](Node& run) {
      return negative_log_likelihood(run, widened(run.input(0)), total);
    };
  });
  operators.add("SoftmaxCrossEntropyLoss", [](Node& node) {
    return [total = loss_total(node)](Node& run) {
      const Tensor log_probabilities = nn::log_softmax(widened(run.input(0)), 1);
      run.set_output(0, negative_log_likelihood(run, log_probabilities, total));
      run.set_output(1, as_type(log_probabilities, run.type(0)));
    };
  });
}

}  // namespace anywarp::model
