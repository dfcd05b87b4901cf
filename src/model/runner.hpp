#pragma once

#include "anywarp/nn/linear.hpp"
#include "model/graph.hpp"

namespace anywarp::model {

/// What one run of a model has shown about all runs with the same input shapes.
struct Survey {
  bool can_replay = true;
  /// For each operation of the main graph, whether its results follow from the shapes alone.
  std::vector<bool> is_settled{};
  /// Those of such results that the other operations read.
  std::vector<std::pair<ValueId, Value>> settled{};
};

/// How a model's floats are converted.
struct Narrowing {
  std::optional<DType> type{};
  nn::WeightFormat weights = nn::WeightFormat::plain;
};

/// Runs a program's operations in their order, each as calls on tensors.
class Runner {
 public:
  Runner(const Program& program, Stream& stream, const Narrowing& narrowing);

  /// Runs the main graph, and fills in a survey if it is given one.
  std::vector<Value> run_main(std::span<const Value> inputs, Survey* survey = nullptr);
  /// Likewise, but it leaves out the operations that an earlier run has settled.
  std::vector<Value> run_unsettled(std::span<const Value> inputs, const Survey& survey);
  /// Runs one of an operation's graphs.
  std::vector<Value> run(const Graph& graph, std::span<const Value> inputs = {});
  /// The operation's results, of which those that are not wanted stand for nothing.
  std::vector<Value> evaluate(const Operation& operation);
  /// The operation's inputs. Those that are absent, or not computed yet, are null.
  std::vector<const Value*> inputs_of(const Operation& operation) const;

  /// Call before waiting for the device.
  void note_wait(bool depends_on_data);

  const Program& program() const { return program_; }
  Stream& stream() const { return stream_; }
  const std::optional<DType>& narrow_type() const { return narrowing_.type; }
  nn::WeightFormat weight_format() const { return narrowing_.weights; }
  /// Whether floats of this type are converted where they meet the precision of the options.
  bool would_narrow(NumberType type) const;

 private:
  /// Null if it has not been computed.
  const Value* find(ValueId id) const;
  bool reads_data(const Operation& operation) const;
  void begin(const Graph& graph, std::span<const Value> inputs);
  /// False if its results follow from the shapes of the model's inputs.
  bool execute(const Operation& operation);
  void release(const Operation& operation);
  std::vector<Value> finish(const Graph& graph);

  const Program& program_;
  Stream& stream_;
  const StreamScope scope_;
  const Narrowing narrowing_;
  std::unordered_map<ValueId, Value> live_;
  std::size_t depth_ = 0;
  std::size_t executed_ = 0;
  bool can_replay_ = true;
};

}  // namespace anywarp::model
