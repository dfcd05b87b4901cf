// An axis of length one broadcasts, and is dropped at the start. So all axes of one label have one length.

#include <map>

#include "anywarp/tensor/products.hpp"
#include "tensor/products/contraction.hpp"
#include "tensor/products/subscripts.hpp"

namespace anywarp::tensor {
namespace {

class Einsum {
 public:
  Einsum(const Subscripts& subscripts, const std::vector<Tensor>& operands) : output_(subscripts.output) {
    std::vector<OperandType> types;
    for (const Tensor& operand : operands) types.push_back({operand.type()});
    const NumberType type = result_type(types);
    for (std::size_t i = 0; i < operands.size(); ++i)
      add_term(as_type(operands[i], type), subscripts.inputs[i]);
  }

  Tensor result() {
    for (std::size_t i = 0; i < terms_.size(); ++i) sum_own_labels(i);
    while (terms_.size() > 1) {
      const auto [first, second] = cheapest_pair();
      terms_[first] = contract(terms_[first], terms_[second], labels_to_sum(first, second));
      terms_.erase(terms_.begin() + static_cast<i64>(second));
    }
    return terms_.front().arranged(output_);
  }

 private:
  /// Axes that repeat a label become one, along their diagonal.
  void add_term(const Tensor& x, const std::vector<int>& labels) {
    TensorLayout layout{.offset = x.layout().offset};
    std::vector<int> distinct;
    std::vector<std::size_t> extents;
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      const int label = labels[axis];
      const std::size_t length = x.shape()[axis];
      require_length(label, x.shape()[std::ranges::find(labels, label) - labels.begin()], length);
      if (length == 1) continue;
      require_length(label, lengths_.try_emplace(label, length).first->second, length);
      const std::size_t place = std::ranges::find(distinct, label) - distinct.begin();
      if (place == distinct.size()) {
        distinct.push_back(label);
        extents.push_back(length);
      }
      layout.strides[place] += x.layout().strides[axis];
    }
    layout.shape = Shape(extents);
    terms_.push_back({x.relaid(layout), distinct});
  }

  static void require_length(int label, std::size_t expected, std::size_t length) {
    if (length != expected)
      reject("einsum: {} has the lengths {} and {}", describe_label(label), expected, length);
  }

  /// Whether the result or any term apart from these two has a label.
  bool is_needed(int label, std::size_t first, std::size_t second) const {
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      if (i != first && i != second && terms_[i].has(label)) return true;
    }
    return std::ranges::find(output_, label) != output_.end();
  }

  std::vector<int> labels_to_sum(std::size_t first, std::size_t second) const {
    std::vector<int> summed = terms_[first].labels;
    std::erase_if(summed, [&](int label) { return is_needed(label, first, second); });
    return summed;
  }

  void sum_own_labels(std::size_t index) {
    Labelled& term = terms_[index];
    std::vector<int> axes;
    std::vector<int> kept;
    for (std::size_t axis = 0; axis < term.labels.size(); ++axis) {
      if (is_needed(term.labels[axis], index, index)) {
        kept.push_back(term.labels[axis]);
      } else {
        axes.push_back(static_cast<int>(axis));
      }
    }
    if (!axes.empty()) term = {sum_in_own_type(term.tensor, axes), kept};
  }

  /// Pairs that share a label come before outer products. Then the memory that a pair's result adds decides,
  /// and then its multiplications.
  std::tuple<bool, double, double> cost_of_pair(std::size_t first, std::size_t second) const {
    const Labelled& a = terms_[first];
    const Labelled& b = terms_[second];
    bool is_outer = true;
    double elements = 1;
    double multiplications = 1;
    for (const auto& [label, length] : lengths_) {
      if (!a.has(label) && !b.has(label)) continue;
      if (a.has(label) && b.has(label)) is_outer = false;
      if (is_needed(label, first, second)) elements *= static_cast<double>(length);
      multiplications *= static_cast<double>(length);
    }
    return {is_outer, elements - static_cast<double>(a.tensor.size() + b.tensor.size()), multiplications};
  }

  std::pair<std::size_t, std::size_t> cheapest_pair() const {
    std::pair<std::size_t, std::size_t> best{0, 1};
    auto least = cost_of_pair(0, 1);
    for (std::size_t second = 2; second < terms_.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        if (const auto cost = cost_of_pair(first, second); cost < least) {
          least = cost;
          best = {first, second};
        }
      }
    }
    return best;
  }

  std::vector<Labelled> terms_;
  std::vector<int> output_;
  /// Of each label whose length is not one.
  std::map<int, std::size_t> lengths_;
};

}  // namespace
}  // namespace anywarp::tensor

namespace anywarp::np {

Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands) {
  const tensor::Subscripts parsed(subscripts, operands);
  const Tensor result = tensor::Einsum(parsed, operands).result();
  // A sum over axes of length one must not give a view of its operand either.
  const auto is_summed = [&](int label) { return std::ranges::count(parsed.output, label) == 0; };
  const bool is_view = result.storage() == operands.front().storage();
  return is_view && std::ranges::any_of(parsed.inputs.front(), is_summed) ? copy(result) : result;
}

}  // namespace anywarp::np
