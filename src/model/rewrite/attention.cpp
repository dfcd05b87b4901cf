// Attention, as two products around a softmax, with whatever scales and masks the scores between them.

#include "anywarp/nn/attention.hpp"

#include <cmath>

#include "model/rewrite/editor.hpp"
#include "tensor/support.hpp"

namespace anywarp::model {
namespace {

/// Any score that is added to this leaves it as it is.
constexpr double absorbing = -1e30;
/// The same holds, roughly, below this number in halves, where an exporter's lowest is -65504.
constexpr double absorbing_half = -3e4;

/// One thing that is done to the scores. Its operands are the layer's inputs from `operand` on.
struct ScoreStep {
  enum class Kind : u8 { multiply, divide, add, keep_where, fill_where };

  Kind kind;
  std::size_t operand;
};

/// A row that an exporter's finite mask hides as a whole gets equal weights, since the mask swallows its
/// scores. The layer adds them in float, so a mask of halves must grow to do the same.
Tensor absorbing_mask(const Tensor& mask) {
  if (mask.type() != DType::f16) return mask;
  const Tensor wide = np::astype(mask, DType::f32);
  return np::where(wide < absorbing_half, wide * (absorbing / absorbing_half), wide);
}

/// The steps so far, as `scale * scores + mask`.
struct Scoring {
  /// False if the step has no such form.
  bool apply(const Node& node, const ScoreStep& step, const Shape& scores) {
    using enum ScoreStep::Kind;
    const Value& operand = node.value(step.operand);
    if (!broadcasts_to(operand.shape(), scores)) return false;
    if (step.kind == multiply || step.kind == divide) {
      const std::optional<double> number = host_number(operand);
      if (!number || mask) return false;
      scale = step.kind == multiply ? scale * *number : scale / *number;
      return std::isnormal(static_cast<float>(scale)) && scale > 0;
    }
    const Tensor given = operand.to_tensor(node.stream());
    if (step.kind == add) {
      mask = mask ? *mask + given : given;
      return is_layer_type(given.type());
    }
    const Value& filler = node.value(step.operand + 1);
    std::optional<double> fill = host_number(filler);
    if (fill && filler.type() == DType::f16 && *fill < absorbing_half) *fill *= absorbing / absorbing_half;
    if (!fill || !(*fill <= absorbing) || filler.shape().rank() > scores.rank()) return false;
    const Tensor kept = mask.value_or(np::zeros(node.stream(), {}, DType::f32));
    mask = step.kind == keep_where ? np::where(given, kept, *fill) : np::where(given, *fill, kept);
    return true;
  }

  static std::optional<double> host_number(const Value& value) {
    if (value.host() == nullptr || value.shape().size() != 1 || !is_layer_type(value.type()))
      return std::nullopt;
    return value.host()->floats()[0];
  }

  double scale = 1;
  std::optional<Tensor> mask{};
};

/// The shape of the scores, if the layer takes these queries, transposed keys and values.
std::optional<Shape> shape_of_scores(const Node& node) {
  const Shape& queries = node.shape(0);
  const Shape& keys = node.shape(1);
  const Shape& values = node.shape(2);
  const std::size_t rank = queries.rank();
  const auto is_alike = [&](std::size_t index) {
    const Shape& shape = node.shape(index);
    return is_layer_type(node.type(index)) && shape.rank() == rank && shape.size() != 0 &&
           std::equal(shape.begin(), shape.end() - 2, queries.begin());
  };
  if (rank < 3 || !is_alike(0) || !is_alike(1) || !is_alike(2) || queries[rank - 1] != keys[rank - 2] ||
      keys[rank - 1] != values[rank - 2])
    return std::nullopt;
  std::vector<std::size_t> extents(queries.begin(), queries.end());
  extents.back() = keys[rank - 1];
  return Shape(extents);
}

void run_attention(Node& node, const std::vector<ScoreStep>& steps, i64 softmax_axis) {
  const std::optional<Shape> scores = shape_of_scores(node);
  Scoring scoring;
  const auto applies = [&](const ScoreStep& step) { return scoring.apply(node, step, *scores); };
  if (!scores || (softmax_axis != -1 && softmax_axis != static_cast<i64>(scores->rank()) - 1) ||
      !std::ranges::all_of(steps, applies))
    return run_parts(node);
  // The weights may have been cast to the values' type.
  const NumberType type = result_type(result_type(node.type(0), node.type(1)), node.type(2));
  if (type == DType::f64) return run_parts(node);
  const auto operand = [&](std::size_t index) { return tensor::as_type(node.input(index), type); };
  const Tensor result = nn::attention(operand(0), np::matrix_transpose(operand(1)), operand(2),
                                      {.mask = scoring.mask, .scale = scoring.scale});
  node.set_output(0, tensor::as_type(result, node.type(2)));
}

bool is_cast_to_floats(const Operation* operation) {
  constexpr std::array<i64, 3> codes{1, 10, 16};
  return operation != nullptr && operation->is("Cast") &&
         std::ranges::count(codes, operation->get<i64>("to", 0)) != 0;
}

/// Follows the scores from their product to the product of their weights with the values.
class AttentionPattern {
 public:
  AttentionPattern(Editor& editor, Operation& product) : editor_(editor), parts_{&product}, inputs_(3) {
    for (std::size_t side = 0; side < 2; ++side) inputs_[side] = unscaled(product.input(side));
    last_ = product.outputs[0];
  }

  /// `masks` has the absorbing form of each mask that a layer adds.
  void replace(std::unordered_map<ValueId, ValueId>& masks) {
    while (take_step(editor_.sole_reader(last_))) {
    }
    const Operation* softmax = take(editor_.sole_reader(last_, "Softmax"));
    if (softmax == nullptr) return;
    take_casts();
    take_zeros_for_nans();
    take_casts();
    Operation* product = editor_.sole_reader(last_, "MatMul");
    if (product == nullptr || product->input(0) != last_) return;
    inputs_[2] = take(product)->input(1);
    const auto run = [steps = steps_, axis = softmax->get<i64>("axis", softmax->opset < 13 ? 1 : -1)](
                         Node& node) { run_attention(node, steps, axis); };
    if (!editor_.enclose(parts_,
                         fused_layer("Attention", *softmax, inputs_, always(run), {.is_product = true})))
      return;
    for (const ScoreStep& step : steps_) {
      if (step.kind == ScoreStep::Kind::add) make_absorbing(product->inputs[step.operand], *product, masks);
    }
  }

 private:
  const Operation* take(Operation* operation) {
    if (operation == nullptr) return nullptr;
    parts_.push_back(operation);
    last_ = operation->outputs[0];
    return operation;
  }

  void add_step(ScoreStep::Kind kind, std::initializer_list<ValueId> operands) {
    steps_.push_back({kind, inputs_.size()});
    inputs_.insert(inputs_.end(), operands);
  }

  /// SDPA's export multiplies the queries and the keys by the root of the scale, which it may compute from
  /// their shape.
  ValueId unscaled(ValueId factor) {
    Operation* product = editor_.sole_producer(factor, "Mul");
    Operation* scaling = product != nullptr ? product : editor_.sole_producer(factor, "Div");
    if (scaling == nullptr) return factor;
    const std::size_t side = product != nullptr && may_be_number(product->input(0)) ? 0 : 1;
    if (!may_be_number(scaling->input(side))) return factor;
    parts_.push_back(scaling);
    add_step(product != nullptr ? ScoreStep::Kind::multiply : ScoreStep::Kind::divide,
             {scaling->input(side)});
    return scaling->input(1 - side);
  }

  bool may_be_number(ValueId id) const {
    if (const Operation* cast = editor_.producer(id, "Cast")) id = cast->input(0);
    const Value* constant = editor_.constant(id);
    return constant != nullptr ? constant->shape().size() == 1 : editor_.producer(id, "Sqrt") != nullptr;
  }

  bool take_step(Operation* reader) {
    using enum ScoreStep::Kind;
    constexpr std::size_t most_parts = 16;
    if (reader == nullptr || parts_.size() > most_parts) return false;
    if (reader->is("Mul") || reader->is("Add")) {
      add_step(reader->is("Mul") ? multiply : add, {other_input(reader, last_)});
    } else if (reader->is("Div") && reader->input(0) == last_) {
      add_step(divide, {reader->input(1)});
    } else if (reader->is("Where") && reader->input(0) != last_) {
      const bool keeps = reader->input(1) == last_;
      add_step(keeps ? keep_where : fill_where, {reader->input(0), reader->input(keeps ? 2 : 1)});
    } else if (!is_cast_to_floats(reader)) {
      return false;
    }
    return take(reader) != nullptr;
  }

  void take_casts() {
    while (is_cast_to_floats(editor_.sole_reader(last_))) take(editor_.sole_reader(last_));
  }

  /// SDPA gives zeros for a row whose mask is all minus infinity, and so does the layer.
  void take_zeros_for_nans() {
    const std::span readers = editor_.readers(last_);
    Operation* choice = readers.size() == 2 ? editor_.producer(result_of(readers[1]), "Where") : nullptr;
    Operation* test = choice != nullptr ? editor_.producer(choice->input(0), "IsNaN") : nullptr;
    const Value* zero = test != nullptr ? editor_.constant(choice->input(1)) : nullptr;
    if (zero == nullptr || zero->shape().rank() > 3 || Scoring::host_number(*zero) != 0.0 ||
        test->input(0) != last_ || choice->input(2) != last_)
      return;
    take(test);
    take(choice);
  }

  /// All layers share one conversion of their mask.
  void make_absorbing(ValueId& mask, const Operation& layer, std::unordered_map<ValueId, ValueId>& masks) {
    const auto [known, is_new] = masks.try_emplace(mask, absent);
    if (is_new) {
      const auto run = [](Node& node) { node.set_output(0, absorbing_mask(node.input(0))); };
      Operation conversion = fused_layer("AttentionMask", layer, {mask}, always(run));
      conversion.keeps_types = conversion.is_elementwise = true;
      conversion.outputs = {known->second = editor_.program.add_value()};
      editor_.insert(layer, std::move(conversion));
    }
    mask = known->second;
  }

  Editor& editor_;
  std::vector<Operation*> parts_;
  /// The queries, the transposed keys, the values, and the operands of the steps.
  std::vector<ValueId> inputs_;
  std::vector<ScoreStep> steps_;
  ValueId last_ = absent;
};

/// Whether a Reshape to `asked` gives `extents`.
bool asks_for(const Integers& asked, const Integers& extents) {
  return std::ranges::count(asked, -1) <= 1 && std::ranges::equal(asked, extents, [](i64 given, i64 extent) {
           return given == extent || given == -1;
         });
}

// The inputs are x, and the shapes of the two Reshapes.
void run_swap(Node& node) {
  const Shape& shape = node.shape(0);
  if (shape.rank() < 2 || shape.size() == 0 || !node.is_on_host(1) || !node.is_on_host(2))
    return run_parts(node);
  Integers swapped(shape.begin(), shape.end());
  const i64 columns = swapped.back();
  const i64 rows = std::exchange(swapped[shape.rank() - 2], columns);
  swapped.back() = rows;
  const i64 matrices = static_cast<i64>(shape.size()) / (rows * columns);
  if (!asks_for(node.integers(1), {matrices, rows, columns}) || !asks_for(node.integers(2), swapped))
    return run_parts(node);
  node.set_output(0, np::matrix_transpose(node.input(0)));
}

}  // namespace

// The dynamo exporter transposes keys as a stack of three axes, which would copy them.
void recognise_swapped_axes(Editor& editor, Operation& reshape) {
  Operation* transpose = reshape.is("Reshape") ? editor.producer(reshape.input(0), "Transpose") : nullptr;
  if (transpose == nullptr || transpose->get<Integers>("perm", {}) != Integers{0, 2, 1}) return;
  Operation* flatten = editor.producer(transpose->input(0), "Reshape");
  if (flatten == nullptr) return;
  const std::vector inputs{flatten->input(0), flatten->input(1), reshape.input(1)};
  editor.enclose({flatten, transpose, &reshape},
                 fused_layer("SwapLastAxes", *transpose, inputs, always(run_swap)));
}

// A mask that hides no query is exported as `arange(n) >= 0`. As a broadcast, it keeps the masks that are
// made of it to one row.
void recognise_true_mask(Editor& editor, Operation& comparison) {
  if (!comparison.is("GreaterOrEqual") || editor.scalar(comparison.input(1)) != 0.0) return;
  ValueId positions = comparison.input(0);
  for (std::size_t axis = 0; axis < max_rank; ++axis) {
    if (const Operation* view = editor.producer(positions, "Unsqueeze")) positions = view->input(0);
  }
  const Operation* range = editor.producer(positions, "Range");
  if (range == nullptr || editor.scalar(range->input(0)) != 0.0 || editor.scalar(range->input(2)) != 1.0)
    return;
  const ValueId shape = editor.program.add_value();
  const ValueId truth = editor.program.add_value(Value(HostArray::of(DType::boolean, {}, Integers{1})));
  editor.insert(comparison, standard_operation("Shape", comparison, {comparison.input(0)}, shape));
  comparison = standard_operation("Expand", comparison, {truth, shape}, comparison.outputs[0]);
}

void recognise_attentions(Editor& editor) {
  std::unordered_map<ValueId, ValueId> masks;
  editor.for_each([&](Editor& /*editor*/, Operation& product) {
    if (product.is("MatMul")) AttentionPattern(editor, product).replace(masks);
  });
}

}  // namespace anywarp::model
