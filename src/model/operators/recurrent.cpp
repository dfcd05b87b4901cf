// Recurrent layers. The inputs' share of all steps is one product, and each step adds that of the state.

#include "model/operators/activations.hpp"
#include "model/operators/support.hpp"

namespace anywarp::model {
namespace {

/// The hidden state, and for an LSTM the cell's. Each has the shape (batch, hidden).
using CellState = std::vector<Tensor>;

/// One direction of a layer.
struct Cell {
  /// The columns of one gate.
  Tensor gate(const Tensor& gates, i64 which) const {
    return gates(ellipsis, Slice{which * hidden, (which + 1) * hidden});
  }
  Tensor activate(std::size_t which, const Tensor& x) const {
    return nn::activate(clip ? np::clip(x, -*clip, *clip) : x, activations[which]);
  }

  const Node& node;
  i64 hidden;
  /// The weights of the state, as (hidden, gates * hidden), and their bias.
  Tensor weights;
  Tensor bias;
  std::optional<Tensor> peepholes;
  std::span<const nn::Activation> activations;
  std::optional<double> clip;
};

// In each step, `input` is the share of the gates that does not depend on the state.

CellState rnn_step(const Cell& cell, const Tensor& input, const CellState& state) {
  return {cell.activate(0, input + (np::matmul(state[0], cell.weights) + cell.bias))};
}

CellState gru_step(const Cell& cell, const Tensor& input, const CellState& state) {
  const Tensor& old = state[0];
  const bool resets_last = flag(cell.node, "linear_before_reset");
  const Slice direct{0, (resets_last ? 3 : 2) * cell.hidden};
  const Tensor own = np::matmul(old, cell.weights(ellipsis, direct)) + cell.bias(direct);
  const Tensor update = cell.activate(0, cell.gate(input, 0) + cell.gate(own, 0));
  const Tensor reset = cell.activate(0, cell.gate(input, 1) + cell.gate(own, 1));
  const Tensor kept = resets_last
                          ? reset * cell.gate(own, 2)
                          : np::matmul(reset * old, cell.gate(cell.weights, 2)) + cell.gate(cell.bias, 2);
  return {(1 - update) * cell.activate(1, cell.gate(input, 2) + kept) + update * old};
}

/// The gates are in the order input, output, forget, cell.
CellState lstm_step(const Cell& cell, const Tensor& input, const CellState& state) {
  const Tensor gates = input + (np::matmul(state[0], cell.weights) + cell.bias);
  const auto opening = [&](i64 which, const Tensor& memory) {
    const Tensor gate = cell.gate(gates, which);
    return cell.activate(0, cell.peepholes ? gate + cell.gate(*cell.peepholes, which) * memory : gate);
  };
  const Tensor admitted = opening(0, state[1]);
  const Tensor kept = flag(cell.node, "input_forget") ? 1 - admitted : opening(2, state[1]);
  const Tensor memory = kept * state[1] + admitted * cell.activate(1, cell.gate(gates, 3));
  return {opening(1, memory) * nn::activate(memory, cell.activations[2]), memory};
}

struct CellKind {
  CellState (*step)(const Cell&, const Tensor&, const CellState&);
  i64 gates;
  std::size_t states;
  std::vector<std::string> activations;
};

class RecurrentLayer {
 public:
  RecurrentLayer(const Node& node, CellKind kind)
      : kind_(std::move(kind)),
        runs_backward_(choice<std::vector<bool>>(
            node, "direction",
            {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}})),
        is_batch_first_(flag(node, "layout")) {
    read_activations(node);
  }

  void operator()(Node& node) const {
    const Tensor x = time_first(widened(node.input(0)));
    require_rank(x, "X", 3, 3);
    const i64 hidden = checked_size(extent(node.input(2), -1), "a hidden size");
    const i64 directions = std::ssize(runs_backward_);
    require_shape(node.input(1), "W", {directions, kind_.gates * hidden, extent(x, 2)});
    require_shape(node.input(2), "R", {directions, kind_.gates * hidden, hidden});
    if (node.has(4)) require_shape(node.input(4), "sequence_lens", {extent(x, 1)});

    const Shape shape(extent(x, 0), directions, extent(x, 1), hidden);
    const Tensor all = np::empty(node.stream(), shape, node.type(0));
    std::vector<std::vector<Tensor>> last(kind_.states);
    for (i64 direction = 0; direction < directions; ++direction) {
      const CellState state = sweep(node, x, direction, all(Slice{}, direction));
      for (std::size_t part = 0; part < state.size(); ++part) last[part].push_back(state[part]);
    }
    node.set_output(0, is_batch_first_ ? np::moveaxis(all, 2, 0) : all);
    for (std::size_t part = 0; part < last.size(); ++part)
      node.set_output(1 + part, as_type(time_first(np::stack(last[part])), node.type(0)));
  }

 private:
  /// Each activation that has parameters takes the next of those that are listed.
  void read_activations(const Node& node) {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < runs_backward_.size(); ++i)
      names.insert(names.end(), kind_.activations.begin(), kind_.activations.end());
    const std::size_t count = names.size();
    names = node.attribute<std::vector<std::string>>("activations", names);
    require_count(std::min(names.size(), count), "activations", count);
    auto alphas = node.attribute<Floats>("activation_alpha", {});
    auto betas = node.attribute<Floats>("activation_beta", {});
    const auto take_next = [](Floats& listed, double& parameter) {
      if (parameter == 0 || listed.empty()) return;
      parameter = listed.front();
      listed.erase(listed.begin());
    };
    for (const std::string& name : std::span(names).first(count)) {
      std::optional<nn::Activation> activation = activation_named(name);
      if (!activation) node.refuse(fmt::format("the activation '{}'", name));
      take_next(alphas, activation->alpha);
      take_next(betas, activation->beta);
      activations_.push_back(*activation);
    }
  }

  /// Between the node's layout and the one with the batch as its second axis.
  Tensor time_first(const Tensor& x) const { return is_batch_first_ ? np::swapaxes(x, 0, 1) : x; }

  /// Runs one direction, writes each step's hidden state to `all`, and gives the last state.
  CellState sweep(const Node& node, const Tensor& x, i64 direction, const Tensor& all) const {
    const i64 steps = extent(x, 0);
    const i64 hidden = extent(all, 2);
    const i64 width = kind_.gates * hidden;
    const auto own_part = [&](const Tensor& input, std::string_view name, const Integers& extents) {
      Tensor part = widened(input(direction));
      require_shape(part, name, extents);
      return part;
    };
    const Tensor biases = node.has(3) ? own_part(node.input(3), "B", {2 * width})
                                      : np::zeros(node.stream(), 2 * width, x.type());
    const std::size_t count = kind_.activations.size();
    const Cell cell{
        .node = node,
        .hidden = hidden,
        .weights = np::transpose(widened(node.input(2)(direction))),
        .bias = biases(Slice{width}),
        .peepholes = node.has(7) ? std::optional(own_part(node.input(7), "P", {3 * hidden})) : std::nullopt,
        .activations = std::span(activations_).subspan(static_cast<std::size_t>(direction) * count, count),
        .clip = node.has_attribute("clip") ? std::optional(node.attribute<double>("clip")) : std::nullopt};

    CellState state;
    const Integers extents{extent(x, 1), hidden};
    for (std::size_t index = 5; index < 5 + kind_.states; ++index) {
      state.push_back(node.has(index) ? own_part(time_first(node.input(index)), "an initial state", extents)
                                      : np::zeros(node.stream(), shape_from(extents), x.type()));
    }
    const Tensor inputs =
        np::matmul(x, np::transpose(widened(node.input(1)(direction)))) + biases(Slice{0, width});
    for (i64 done = 0; done < steps; ++done) {
      const i64 time = runs_backward_[static_cast<std::size_t>(direction)] ? steps - 1 - done : done;
      CellState next = kind_.step(cell, inputs(time), state);
      Tensor output = next[0];
      if (node.has(4)) {  // Past a sample's length, its state stays and its output is zero.
        const Tensor is_live = along_axis(node.input(4), 0, 2) > time;
        output = np::where(is_live, output, 0);
        for (std::size_t part = 0; part < next.size(); ++part)
          next[part] = np::where(is_live, next[part], state[part]);
      }
      if (node.wants(0)) all(time).assign(output);
      state = std::move(next);
    }
    return state;
  }

  CellKind kind_;
  /// For each direction.
  std::vector<bool> runs_backward_;
  bool is_batch_first_;
  std::vector<nn::Activation> activations_;
};

}  // namespace

void add_recurrent(Operators& operators) {
  const auto add = [&](std::string name, const CellKind& kind) {
    operators.add(std::move(name), [=](Node& node) { return RecurrentLayer(node, kind); });
  };
  add("RNN", {.step = rnn_step, .gates = 1, .states = 1, .activations = {"Tanh"}});
  add("GRU", {.step = gru_step, .gates = 3, .states = 1, .activations = {"Sigmoid", "Tanh"}});
  add("LSTM", {.step = lstm_step, .gates = 4, .states = 2, .activations = {"Sigmoid", "Tanh", "Tanh"}});
}

}  // namespace anywarp::model
