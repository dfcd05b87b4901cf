#include <onnx/defs/parser.h>

#include <anywarp/model.hpp>
#include <sstream>
#include <thread>

#include "support/on_device.hpp"

namespace {

namespace np = aw::np;

class Models : public OnDevice {
 protected:
  using Weights = std::map<std::string, std::vector<i64>>;

  /// From a graph in ONNX's text form, with random weights of these shapes.
  aw::Model load(const std::string& graph, const Weights& shapes, const aw::ModelOptions& options = {}) {
    onnx::ModelProto model;
    const std::string text = "<ir_version: 8, opset_import: [\"\": 17]> graph " + graph;
    const onnx::Common::Status status = onnx::OnnxParser::Parse(model, text.c_str());
    EXPECT_TRUE(status.IsOK()) << status.ErrorMessage();
    for (const auto& [name, extents] : shapes) {
      onnx::TensorProto& tensor = *model.mutable_graph()->add_initializer();
      tensor.set_name(name);
      tensor.set_data_type(onnx::TensorProto::FLOAT);
      tensor.mutable_dims()->Assign(extents.begin(), extents.end());
      weights[name] = random<float>(std::reduce(extents.begin(), extents.end(), i64{1}, std::multiplies()));
      tensor.mutable_float_data()->Assign(weights[name].begin(), weights[name].end());
    }
    return aw::Model::from_bytes(stream, model.SerializeAsString(), options);
  }

  aw::Tensor noise(const np::Extents& extents) {
    const i64 count = std::reduce(extents.begin(), extents.end(), i64{1}, std::multiplies());
    return np::reshape(np::asarray(stream, random<float>(count)), extents);
  }

  std::map<std::string, std::vector<float>> weights;
};
INSTANTIATE_TEST_SUITE_P(, Models, testing::ValuesIn(targets()));

const std::string dense_layer =
    "(float[n, 16] x) => (float[n, 8] y) { p = MatMul(x, w) s = Add(p, b) y = Relu(s) }";
const std::map<std::string, std::vector<i64>> dense_weights{{"w", {16, 8}}, {"b", {8}}};

testing::AssertionResult is_dense_layer_of(const std::vector<float>& y, const std::vector<float>& x,
                                           const std::map<std::string, std::vector<float>>& weights) {
  if (y.size() != x.size() / 2) return testing::AssertionFailure() << "it has " << y.size() << " elements";
  for (std::size_t i = 0; i < y.size(); ++i) {
    double sum = weights.at("b")[i % 8];
    for (std::size_t k = 0; k < 16; ++k) sum += x[i / 8 * 16 + k] * weights.at("w")[k * 8 + i % 8];
    if (!(std::abs(y[i] - std::max(sum, 0.0)) < 1e-5)) return testing::AssertionFailure() << "at " << i;
  }
  return testing::AssertionSuccess();
}

TEST_P(Models, LaterRunsLeaveEarlierOutputs) {
  const aw::Model model = load(dense_layer, dense_weights);
  std::vector<std::pair<aw::Tensor, aw::Tensor>> runs;
  for (const i64 rows : {3, 3, 3, 5, 3, 5, 5}) {
    const aw::Tensor x = noise({rows, 16});
    runs.emplace_back(x, model(stream, {{"x", x}}).at("y"));
  }
  for (const auto& [x, y] : runs)
    EXPECT_TRUE(is_dense_layer_of(y.to_vector<float>(), x.to_vector<float>(), weights));
}

TEST_P(Models, AWarmRunIsAReplayAndTwoCopies) {
  const aw::Model model = load(
      "(float[n, 16] x) => (float[n, 16] y) { a = MatMul(x, w) b = Softmax(a) c = MatMul(b, w) y = Add(c, a) "
      "}",
      {{"w", {16, 16}}});
  const aw::Tensor x = np::matrix_transpose(noise({16, 40}));
  for (int round = 0; round < 3; ++round) model(stream, {{"x", x}});
  stream.sync();
  const aw::DeviceStatistics before = device.statistics();
  for (int round = 0; round < 10; ++round) {
    const aw::NamedTensors outputs = model(stream, {{"x", x}});
    stream.sync();
  }
  EXPECT_EQ(device.statistics().launches - before.launches, 2 * 10);
  EXPECT_EQ(device.statistics().driver_allocations, before.driver_allocations);
  EXPECT_EQ(device.statistics().bytes_in_use, before.bytes_in_use);
}

TEST_P(Models, LargeInputsOfLittleWorkAreNotCopied) {
  const aw::Model model = load("(float[n] x) => (float[n] y) { y = Neg(x) }", {});
  const aw::Tensor x = noise({300'000});
  stream.sync();
  const std::size_t before = device.statistics().bytes_in_use;
  for (int round = 0; round < 3; ++round) model(stream, {{"x", x}});
  stream.sync();
  EXPECT_LE(device.statistics().bytes_in_use, before);
}

TEST_P(Models, IntermediatesOfDifferentSizesShareMemory) {
  stream = aw::Stream(device = reopen([](auto& options) { options.checked = false; }));
  constexpr i64 rows = 256;
  std::ostringstream graph;
  graph << "(float[n, 8] x0) => (float[n, 8] x12) {";
  Weights shapes;
  const auto width = [](i64 layer) { return layer % 12 == 0 ? 8 : 136 - 8 * layer; };
  for (i64 layer = 0; layer < 12; ++layer) {
    graph << " x" << layer + 1 << " = MatMul(x" << layer << ", w" << layer << ")";
    shapes["w" + std::to_string(layer)] = {width(layer), width(layer + 1)};
  }
  const aw::Model model = load(graph.str() + "}", shapes);
  const aw::Tensor x = noise({rows, 8});
  model(stream, {{"x0", x}});
  stream.sync();
  const std::size_t before = device.statistics().bytes_in_use;
  model(stream, {{"x0", x}});
  stream.sync();
  EXPECT_LT(device.statistics().bytes_in_use - before, 4 * rows * width(1) * sizeof(float));
}

TEST_P(Models, TheOriginalsOfPackedWeightsAreFreed) {
  const std::size_t before = device.statistics().bytes_in_use;
  const aw::Model model = load("(float[n, 256] x) => (float[n, 256] y) { t = Transpose(w) y = MatMul(x, t) }",
                               {{"w", {256, 256}}}, {aw::Precision::f16});
  EXPECT_LE(device.statistics().bytes_in_use - before, 256 * 256 * sizeof(float) * 9 / 8);
}

TEST_P(Models, AGrowingCacheStopsCompiling) {
  const aw::Model model =
      load(R"((float[1, 1, 16] x, float[1, past, 16] keys) => (float[1, 1, 16] y, float[1, now, 16] all) {
      q = MatMul(x, wq) k = MatMul(x, wk) all = Concat<axis = 1>(keys, k) t = Transpose<perm = [0, 2, 1]>(all)
      scores = MatMul(q, t) p = Softmax(scores) mixed = MatMul(p, all) y = Add(mixed, x) })",
           {{"wq", {16, 16}}, {"wk", {16, 16}}});
  aw::NamedTensors inputs{{"x", noise({1, 1, 16})}, {"keys", noise({1, 32, 16})}};
  const auto kernels_after = [&](int tokens) {
    for (int token = 0; token < tokens; ++token) inputs["keys"] = model(stream, inputs).at("all");
    return device.statistics().kernels_compiled + device.statistics().kernels_from_disk;
  };
  const u64 early = kernels_after(8);
  EXPECT_LE(kernels_after(22), early + 2);
}

TEST_P(Models, ThreadsCallOneModelOnTheirOwnStreams) {
  const aw::Model model = load(dense_layer, dense_weights);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 3; ++thread) {
    threads.emplace_back([&, x = random<float>(32)] {
      aw::Stream own(device);
      for (int round = 0; round < 10; ++round) {
        const aw::Tensor y = model(own, {{"x", np::reshape(np::asarray(own, x), {2, 16})}}).at("y");
        EXPECT_TRUE(is_dense_layer_of(y.to_vector<float>(), x, weights));
      }
    });
  }
}

TEST_P(Models, FailuresHaveTheirCodes) {
  const auto code_of = [](const auto& work) -> std::optional<aw::ErrorCode> {
    try {
      work();
    } catch (const aw::Error& error) {
      return error.code();
    }
    return std::nullopt;
  };
  EXPECT_EQ(code_of([&] { aw::Model::from_bytes(stream, "no model"); }), aw::ErrorCode::io);
  EXPECT_EQ(code_of([&] { load("(float x) => (float y) { y = Wobble(x) }", {}); }),
            aw::ErrorCode::unsupported);
  const aw::Model model = load(dense_layer, dense_weights);
  EXPECT_EQ(code_of([&] { model(stream, {{"x", noise({2, 15})}}); }), aw::ErrorCode::invalid_argument);
}

}  // namespace
