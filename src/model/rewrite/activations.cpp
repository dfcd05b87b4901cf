// The activations that exporters write as several nodes, as the one operator that a newer opset has.

#include <numbers>

#include "model/rewrite/editor.hpp"

namespace anywarp::model {
namespace {

/// `value` where the id is `value * factor`, or a quotient that is the same.
ValueId scaled_by(const Editor& editor, ValueId id, double factor) {
  if (const Operation* quotient = editor.producer(id, "Div"))
    return editor.is_about(quotient->input(1), 1 / factor) ? quotient->input(0) : absent;
  const Operation* product = editor.producer(id, "Mul");
  for (std::size_t side = 0; product != nullptr && side < 2; ++side) {
    if (editor.is_about(product->input(side), factor)) return product->input(1 - side);
  }
  return absent;
}

/// `value` where the id is `1 + value`.
ValueId one_plus(const Editor& editor, ValueId id) {
  const Operation* sum = editor.producer(id, "Add");
  for (std::size_t side = 0; sum != nullptr && side < 2; ++side) {
    if (editor.scalar(sum->input(side)) == 1.0) return sum->input(1 - side);
  }
  return absent;
}

ValueId argument_of(const Editor& editor, ValueId id, std::string_view function) {
  const Operation* call = editor.producer(id, function);
  return call != nullptr ? call->input(0) : absent;
}

/// The factors of a product of a few, in whatever order it multiplies them.
class Factors {
 public:
  Factors(const Editor& editor, ValueId id, ValueId x) : editor_(editor), x_(x) { add(id, 4); }

  /// Whether they are this power of x, this number unless it is 1, and `others` more.
  bool are(std::size_t power, double number, std::size_t others) const {
    const bool has_number =
        number == 1 ? numbers_.empty() : numbers_.size() == 1 && editor_.is_about(numbers_[0], number);
    return power_ == power && has_number && others_.size() == others;
  }
  ValueId other() const { return others_[0]; }

 private:
  void add(ValueId id, int depth) {
    const Operation* product = depth > 0 ? editor_.producer(id, "Mul") : nullptr;
    const Operation* power = editor_.producer(id, "Pow");
    if (id == x_) {
      ++power_;
    } else if (editor_.scalar(id)) {
      numbers_.push_back(id);
    } else if (power != nullptr && power->input(0) == x_ && editor_.scalar(power->input(1)) == 3.0) {
      power_ += 3;
    } else if (product != nullptr && product->inputs.size() == 2) {
      for (const ValueId factor : product->inputs) add(factor, depth - 1);
    } else {
      others_.push_back(id);
    }
  }

  const Editor& editor_;
  ValueId x_;
  std::size_t power_ = 0;
  std::vector<ValueId> numbers_;
  std::vector<ValueId> others_;
};

/// `c * (x + a * x^3)`, or `c * x * (1 + a * x^2)`.
bool is_gelu_cubic(const Editor& editor, ValueId id, ValueId x) {
  constexpr double a = 0.044715;
  constexpr double c = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Factors outer(editor, id, x);
  if (outer.are(1, c, 1)) return Factors(editor, one_plus(editor, outer.other()), x).are(2, a, 0);
  return outer.are(0, c, 1) &&
         Factors(editor, other_input(editor.producer(outer.other(), "Add"), x), x).are(3, a, 0);
}

bool is_hard_sigmoid_of(const Editor& editor, ValueId id, ValueId x) {
  const Operation* gate = editor.producer(id, "HardSigmoid");
  return gate != nullptr && gate->input(0) == x && gate->get<double>("alpha", 0) == double{1.0F / 6} &&
         gate->get<double>("beta", 0.5) == 0.5;
}

/// The operator that a product is of `x`, if any.
std::optional<Operation> activation_as_product(const Editor& editor, const Operation& product, ValueId x) {
  const auto as = [&](const char* type) {
    return standard_operation(type, product, {x}, product.outputs[0]);
  };
  const Factors factors(editor, product.outputs[0], x);
  if (factors.are(1, 1, 1)) {
    const ValueId gate = factors.other();
    if (argument_of(editor, gate, "Sigmoid") == x) return as("Swish");
    if (argument_of(editor, argument_of(editor, gate, "Tanh"), "Softplus") == x) return as("Mish");
    if (is_hard_sigmoid_of(editor, gate, x)) return as("HardSwish");
  }
  if (!factors.are(1, 0.5, 1)) return std::nullopt;
  const ValueId curve = one_plus(editor, factors.other());
  if (scaled_by(editor, argument_of(editor, curve, "Erf"), 1 / std::numbers::sqrt2) == x) return as("Gelu");
  if (!is_gelu_cubic(editor, argument_of(editor, curve, "Tanh"), x)) return std::nullopt;
  Operation gelu = as("Gelu");
  gelu.attributes["approximate"] = std::string("tanh");
  return gelu;
}

}  // namespace

void recognise_activation(Editor& editor, Operation& product) {
  if (!product.is("Mul") || product.inputs.size() != 2) return;
  // The argument is a factor of the product, or of one of its two factors.
  std::vector<ValueId> candidates = product.inputs;
  for (const ValueId factor : product.inputs) {
    if (const Operation* inner = editor.producer(factor, "Mul"))
      candidates.insert(candidates.end(), {inner->input(0), inner->input(1)});
  }
  std::erase(candidates, absent);
  for (const ValueId x : candidates) {
    if (std::optional<Operation> activation = activation_as_product(editor, product, x)) {
      product = std::move(*activation);
      return;
    }
  }
}

}  // namespace anywarp::model
