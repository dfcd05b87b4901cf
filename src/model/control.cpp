// The operators that pass values on as they are, or read only their shapes.

#include "anywarp/tensor/manipulation.hpp"
#include "base/parallel.hpp"
#include "model/engine_operators.hpp"
#include "model/runner.hpp"
#include "tensor/support.hpp"

namespace anywarp::model {
namespace {

Value host_integers(const Shape& shape, const Integers& elements, DType type = DType::i64) {
  return Value(HostArray::of(type, shape, elements));
}

std::size_t graph_named(const Node& node, std::string_view name) {
  const std::vector<Graph>& graphs = node.operation().graphs;
  const auto found = std::ranges::find(graphs, name, &Graph::name);
  if (found == graphs.end()) reject("expected a graph as the attribute '{}'", name);
  return static_cast<std::size_t>(found - graphs.begin());
}

Run load_if(Node& node) {
  const std::array branches{graph_named(node, "else_branch"), graph_named(node, "then_branch")};
  for (const std::size_t branch : branches) {
    const Graph& graph = node.operation().graphs[branch];
    if (!graph.inputs.empty() || graph.outputs.size() != node.outputs())
      reject("expected no inputs and {} outputs in {}", node.outputs(), graph.name);
  }
  return [branches](Node& run) {
    const Graph& branch = run.operation().graphs[branches[run.integer(0) != 0 ? 1 : 0]];
    std::vector<Value> results = run.runner().run(branch);
    for (std::size_t index = 0; index < results.size(); ++index)
      run.set_output(index, std::move(results[index]));
  };
}

bool holds(Runner& runner, const Value& condition) {
  if (condition.shape().size() != 1)
    reject("expected one element as the condition, but its shape is {}", to_string(condition.shape()));
  if (condition.host() == nullptr) runner.note_wait(true);
  return condition.to_host().integers()[0] != 0;
}

/// A loop's result with an element for each round. With no rounds, its shape is the declared one.
Value stacked(Runner& runner, const std::vector<Value>& rounds, const ModelPort& declared) {
  if (rounds.empty()) {
    Integers extents{0};
    for (const ModelPort::Axis& axis : declared.shape.value_or(std::vector<ModelPort::Axis>()))
      extents.push_back(static_cast<i64>(axis.length.value_or(0)));
    return Value(np::empty(runner.stream(), tensor::shape_from(extents), declared.type.value_or(DType::f32)));
  }
  const Width width = std::ranges::max_element(rounds, {}, &Value::width)->width;
  std::vector<Tensor> parts;
  for (const Value& round : rounds) {
    parts.push_back(width == Width::narrowed
                        ? round.to_narrowed(runner.stream(), runner.narrow_type().value())
                        : round.to_tensor(runner.stream()));
  }
  Value result(np::stack(parts));
  result.width = width;
  return result;
}

// The body takes the round's number, the condition and the carried values. It gives the condition, the
// carried values, and then the values that are stacked.
void run_loop(Node& node, const Graph& body) {
  Runner& runner = node.runner();
  const std::size_t carried = body.inputs.size() - 2;
  const i64 most_rounds = node.has(0) ? node.integer(0) : std::numeric_limits<i64>::max();
  std::vector<Value> state{Value(), node.has(1) ? node.value(1) : host_integers({}, {1}, DType::boolean)};
  for (std::size_t index = 0; index < carried; ++index) state.push_back(node.value(2 + index));
  std::vector<std::vector<Value>> scans(node.outputs() - carried);
  for (i64 round = 0; round < most_rounds && (!node.has(1) || holds(runner, state[1])); ++round) {
    interruption_point();
    state[0] = host_integers({}, {round});
    std::vector<Value> results = runner.run(body, state);
    std::move(results.begin(), results.begin() + std::ssize(state) - 1, state.begin() + 1);
    for (std::size_t scan = 0; scan < scans.size(); ++scan) {
      if (node.wants(carried + scan)) scans[scan].push_back(std::move(results[1 + carried + scan]));
    }
  }
  for (std::size_t index = 0; index < carried; ++index) node.set_output(index, std::move(state[2 + index]));
  for (std::size_t scan = 0; scan < scans.size(); ++scan)
    node.set_output(carried + scan, stacked(runner, scans[scan], body.declared[1 + carried + scan]));
}

Run load_loop(Node& node) {
  const std::size_t place = graph_named(node, "body");
  const Graph& body = node.operation().graphs[place];
  const std::size_t inputs = std::max<std::size_t>(node.inputs(), 2);
  if (body.inputs.size() != inputs || body.outputs.size() != node.outputs() + 1 ||
      node.outputs() < inputs - 2)
    reject("a body with {} inputs and {} outputs does not fit a loop with {} inputs and {} outputs",
           body.inputs.size(), body.outputs.size(), inputs, node.outputs());
  if (!node.has(0) && !node.has(1)) reject("the loop would never end: it has no count and no condition");
  return [place](Node& run) { run_loop(run, run.operation().graphs[place]); };
}

Run load_shape(Node& node) {
  const i64 start = node.attribute<i64>("start", 0);
  const i64 end = node.attribute<i64>("end", max_rank);
  return [start, end](Node& run) {
    const Shape& shape = run.shape(0);
    const auto rank = static_cast<i64>(shape.rank());
    const auto bound = [&](i64 axis) { return std::clamp<i64>(axis < 0 ? axis + rank : axis, 0, rank); };
    const Integers extents(shape.begin() + bound(start), shape.begin() + std::max(bound(start), bound(end)));
    run.set_output(0, host_integers(extents.size(), extents));
  };
}

/// Where a Scan's inputs are read, or its outputs are stacked.
struct ScanAxes {
  ScanAxes(const Node& node, const std::string& side, std::size_t count)
      : axes(node.attribute<Integers>("scan_" + side + "_axes", Integers(count))),
        directions(node.attribute<Integers>("scan_" + side + "_directions", Integers(count))) {
    if (axes.size() != count || directions.size() != count)
      reject("expected an axis and a direction for each of the {} scanned {}s", count, side);
  }

  int axis(std::size_t index) const { return static_cast<int>(std::clamp<i64>(axes[index], -99, 99)); }
  Tensor directed(const Tensor& x, std::size_t index) const {
    return directions[index] != 0 ? np::flip(x, 0) : x;
  }

  Integers axes;
  Integers directions;
};

// The body takes the carried values and a slice of each scanned input. It gives the carried values, and then
// those that are stacked.
void run_scan(Node& node, const Graph& body, const ScanAxes& read, const ScanAxes& written) {
  Runner& runner = node.runner();
  const std::size_t carried = node.inputs() - read.axes.size();
  std::vector<Value> state;
  for (std::size_t index = 0; index < node.inputs(); ++index) state.push_back(node.value(index));
  std::vector<Tensor> scanned;
  for (std::size_t index = 0; index < read.axes.size(); ++index) {
    const Tensor x = state[carried + index].to_tensor(node.stream());
    scanned.push_back(read.directed(np::moveaxis(x, read.axis(index), 0), index));
    if (scanned.back().shape()[0] != scanned[0].shape()[0]) reject("the scanned inputs differ in length");
  }
  std::vector<std::vector<Value>> scans(written.axes.size());
  for (std::size_t round = 0; round < scanned[0].shape()[0]; ++round) {
    interruption_point();
    for (std::size_t index = 0; index < scanned.size(); ++index)
      state[carried + index] = node.value(carried + index).with_elements(scanned[index](round));
    const std::vector<Value> results = runner.run(body, state);
    std::copy_n(results.begin(), carried, state.begin());
    for (std::size_t scan = 0; scan < scans.size(); ++scan) scans[scan].push_back(results[carried + scan]);
  }
  for (std::size_t index = 0; index < carried; ++index) node.set_output(index, std::move(state[index]));
  for (std::size_t scan = 0; scan < scans.size(); ++scan) {
    const Value all = stacked(runner, scans[scan], body.declared[carried + scan]);
    const Tensor directed = written.directed(all.to_tensor(node.stream()), scan);
    node.set_output(carried + scan, all.with_elements(np::moveaxis(directed, 0, written.axis(scan))));
  }
}

Run load_scan(Node& node) {
  if (node.opset() < 9) node.refuse("the batches of opset 8");
  const std::size_t place = graph_named(node, "body");
  const Graph& body = node.operation().graphs[place];
  const auto scanned = static_cast<std::size_t>(node.attribute<i64>("num_scan_inputs"));
  if (scanned == 0 || scanned > node.inputs() || node.outputs() < node.inputs() - scanned ||
      body.inputs.size() != node.inputs() || body.outputs.size() != node.outputs())
    reject("its inputs and outputs do not fit its body and num_scan_inputs");
  return [place, read = ScanAxes(node, "input", scanned),
          written = ScanAxes(node, "output", node.outputs() + scanned - node.inputs())](Node& run) {
    run_scan(run, run.operation().graphs[place], read, written);
  };
}

}  // namespace

void add_control_operators(Operators& operators) {
  operators.add("If", load_if);
  operators.add("Loop", load_loop);
  operators.add("Scan", load_scan);
  operators.add("Identity", [](Node& node) { node.set_output(0, node.value(0)); });
  operators.add("Shape", load_shape);
  operators.add("Size", [](Node& node) {
    node.set_output(0, host_integers({}, {static_cast<i64>(node.shape(0).size())}));
  });
}

}  // namespace anywarp::model
