#include "anywarp/model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <list>

#include "anywarp/graph.hpp"
#include "anywarp/tensor/binding.hpp"
#include "model/import/import.hpp"
#include "model/load.hpp"
#include "runtime/stream_state.hpp"
#include "tensor/core/order.hpp"

namespace anywarp {
namespace model {
namespace {

constexpr std::array<std::string_view, 5> precision_names{"own", "f16", "bf16", "fp8", "int8"};

std::string listed(const std::vector<ModelPort>& ports) {
  std::vector<std::string> each;
  for (const ModelPort& port : ports) each.push_back(to_string(port));
  return each.empty() ? "none" : fmt::format("{}", fmt::join(each, "; "));
}

bool fits(const Shape& shape, const ModelPort& port) {
  const auto fits_axis = [](std::size_t length, const ModelPort::Axis& axis) {
    return length == axis.length.value_or(length);
  };
  return !port.shape || std::ranges::equal(shape, *port.shape, fits_axis);
}

/// The inputs in the model's order.
std::vector<Tensor> checked(const std::vector<ModelPort>& ports, const NamedTensors& given,
                            const Device& device) {
  for (const auto& each : given) {
    if (std::ranges::find(ports, each.first, &ModelPort::name) == ports.end())
      reject("the model has no input '{}'. Its inputs are: {}", each.first, listed(ports));
  }
  std::vector<Tensor> inputs;
  for (const ModelPort& port : ports) {
    const auto found = given.find(port.name);
    if (found == given.end())
      reject("the input '{}' is missing. The model's inputs are: {}", port.name, listed(ports));
    const Tensor& x = found->second;
    if (!(x.device() == device))
      reject("the input '{}' is on {}, but the model is on {}", port.name, x.device().info().id,
             device.info().id);
    if (x.type() != port.type || !fits(x.shape(), port)) {
      const std::string message = fmt::format("expected the input {}, but got {} {}", to_string(port),
                                              name_of(x.type()), to_string(x.shape()));
      if (x.type() != port.type) throw TensorError(TensorError::Kind::type, message);
      reject("{}", message);
    }
    inputs.push_back(x);
  }
  return inputs;
}

std::vector<Value> as_data(const std::vector<Tensor>& inputs) {
  std::vector<Value> values;
  for (const Tensor& x : inputs) values.emplace_back(x).depends_on_data = true;
  return values;
}

/// What a model keeps for one stream and one set of input shapes.
struct Plan {
  bool suits(const Stream& other, const std::vector<Tensor>& given) const {
    return &other.state() == stream.get() && std::ranges::equal(shapes, given, {}, {}, &Tensor::shape);
  }

  std::shared_ptr<runtime::StreamState> stream;
  std::vector<Shape> shapes{};
  Survey survey{};
  /// The memory that the graph reads and writes.
  std::vector<Tensor> inputs{};
  std::vector<Value> outputs{};
  std::optional<anywarp::Graph> graph{};
};

}  // namespace

class Engine {
 public:
  Engine(Stream& stream, Program imported, const ModelOptions& options)
      : program(std::move(imported)),
        device_(stream.device()),
        most_plans_(options.graphs),
        narrowing_(load(program, stream, options.precision)) {}

  NamedTensors call(Stream& stream, const NamedTensors& given) {
    if (!(stream.device() == device_))
      reject("the stream is on {}, but the model is on {}", stream.device().info().id, device_.info().id);
    const std::vector<Tensor> inputs = checked(program.inputs, given, device_);
    const std::lock_guard lock(mutex_);
    const StreamScope scope(stream);
    try {
      NamedTensors outputs = handed_over(stream, run(stream, inputs));
      stream.state().launch_deferred();
      return outputs;
    } catch (...) {
      stream.state().launch_deferred();  // Pending work has pointers to the names of layers.
      throw;
    }
  }

  Program program;

 private:
  // A profile shows layers, which a replay would hide.
  std::vector<Value> run(Stream& stream, const std::vector<Tensor>& inputs) {
    Runner runner(program, stream, narrowing_);
    if (most_plans_ == 0 || stream.state().is_recording() || detail::is_profiling())
      return runner.run_main(as_data(inputs));
    const auto known =
        std::ranges::find_if(plans_, [&](const Plan& plan) { return plan.suits(stream, inputs); });
    if (known == plans_.end()) return run_first(runner, inputs);
    plans_.splice(plans_.begin(), plans_, known);
    Plan& plan = plans_.front();
    if (!plan.survey.can_replay) return runner.run_main(as_data(inputs));
    for (const Tensor& x : std::span(inputs).subspan(plan.inputs.size()))
      plan.inputs.push_back(tensor::empty_ordered_as(x, x.shape(), x.type()));
    for (std::size_t index = 0; index < inputs.size(); ++index) plan.inputs[index].assign(inputs[index]);
    if (!plan.graph)
      plan.graph.emplace(stream,
                         [&] { plan.outputs = runner.run_unsettled(as_data(plan.inputs), plan.survey); });
    plan.graph->replay(stream);
    return plan.outputs;
  }

  // Shapes that never come again, as with a growing cache of keys, should not pay for a recording.
  std::vector<Value> run_first(Runner& runner, const std::vector<Tensor>& inputs) {
    Plan plan{runner.stream().state().shared_from_this()};
    for (const Tensor& x : inputs) plan.shapes.push_back(x.shape());
    if (plans_.size() == most_plans_) plans_.pop_back();
    std::vector<Value> outputs = runner.run_main(as_data(inputs), &plan.survey);
    if (!is_worth_replaying(plan.survey, inputs, outputs)) plan.survey = {.can_replay = false};
    plans_.push_front(std::move(plan));
    return outputs;
  }

  /// A replay saves the host's time for each operation, and costs a copy of all inputs and outputs.
  bool is_worth_replaying(const Survey& survey, const std::vector<Tensor>& inputs,
                          const std::vector<Value>& outputs) const {
    const std::size_t bytes_for_an_operation = device_.capabilities().serial_warps ? 32 << 10 : 2 << 20;
    std::size_t bytes = 0;
    for (const Tensor& x : inputs) bytes += x.size() * x.type().bytes();
    for (const Value& y : outputs) bytes += y.shape().size() * y.type().bytes();
    return bytes <=
           bytes_for_an_operation * static_cast<std::size_t>(std::ranges::count(survey.is_settled, false));
  }

  /// Each output gets its declared type, and memory that neither the model nor an input shares.
  NamedTensors handed_over(Stream& stream, std::vector<Value> results) const {
    NamedTensors outputs;
    for (std::size_t index = 0; index < results.size(); ++index) {
      const ModelPort& port = program.main.declared[index];
      const bool is_converted = results[index].width != Width::own;
      const Tensor result = std::exchange(results[index], {}).to_tensor(stream);
      const NumberType type = is_converted ? port.type.value_or(DType::f32) : result.type();
      const bool is_own = result.storage().use_count() == 1 && result.is_contiguous() && result.is_writable();
      if (is_own && type == result.type()) {
        outputs[port.name] = result;
      } else {
        (outputs[port.name] = np::empty(stream, result.shape(), type)).assign(result);
      }
    }
    return outputs;
  }

  Device device_;
  std::size_t most_plans_;
  Narrowing narrowing_;
  LongMutex mutex_;
  /// The most recent first.
  std::list<Plan> plans_;
};

}  // namespace model

Model::Model(Stream& stream, const std::filesystem::path& path, const ModelOptions& options)
    : engine_(std::make_shared<model::Engine>(stream, model::import_file(path), options)) {}

Model Model::from_bytes(Stream& stream, std::string_view bytes, const ModelOptions& options) {
  return Model(std::make_shared<model::Engine>(stream, model::import_bytes(bytes), options));
}

model::Engine& Model::engine() const {
  if (!engine_) reject("the model was moved from");
  return *engine_;
}

NamedTensors Model::operator()(Stream& stream, const NamedTensors& inputs) const {
  return engine().call(stream, inputs);
}

const std::vector<ModelPort>& Model::inputs() const { return engine().program.inputs; }

const std::vector<ModelPort>& Model::outputs() const { return engine().program.main.declared; }

std::vector<ModelLayer> Model::layers() const {
  std::vector<ModelLayer> layers;
  for (const model::Operation& operation : engine().program.main.operations)
    layers.push_back({operation.name, operation.type});
  return layers;
}

std::vector<std::string> Model::operators() {
  std::set<std::string> names{"Constant"};  // The importer reads these.
  for (const auto& each : model::Operators::all().by_name()) names.insert(each.first);
  return {names.begin(), names.end()};
}

std::string_view name_of(Precision precision) {
  return model::precision_names.at(static_cast<std::size_t>(precision));
}

Precision precision_named(std::string_view name) {
  const auto* found = std::ranges::find(model::precision_names, name);
  if (found == model::precision_names.end())
    reject("expected one of {} as the precision, but got '{}'", fmt::join(model::precision_names, ", "),
           name);
  return static_cast<Precision>(found - model::precision_names.begin());
}

std::string to_string(const ModelPort& port) {
  std::string start = fmt::format("{}: {}", port.name, port.type ? name_of(*port.type) : "any type");
  if (!port.shape) return start;
  std::vector<std::string> axes;
  for (const ModelPort::Axis& axis : *port.shape)
    axes.push_back(axis.length ? std::to_string(*axis.length) : axis.name.empty() ? "?" : axis.name);
  return fmt::format("{} ({})", start, fmt::join(axes, ", "));
}

}  // namespace anywarp
