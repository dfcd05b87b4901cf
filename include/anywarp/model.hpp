#pragma once

#include <filesystem>
#include <map>

#include "anywarp/tensor/core.hpp"

// Trained networks from ONNX files. Link anywarp::model. docs/models.md describes them.

namespace anywarp {
namespace model {
class Engine;
}

/// In which a model computes. Its inputs and outputs keep their own types in any case.
enum class Precision : std::uint8_t {
  own,
  f16,
  bf16,
  /// Fully connected layers multiply in FP8, with scales. The rest has 16 bits.
  fp8,
  /// Fully connected layers keep their weights as 8-bit integers with scales. The rest has 16 bits.
  int8,
};

/// As it is spelled above.
std::string_view name_of(Precision precision);
/// It throws for any other name.
Precision precision_named(std::string_view name);

struct ModelOptions {
  Precision precision = Precision::own;
  /// For how many sets of input shapes a graph is kept, each with its memory. With 0, none is recorded.
  std::size_t graphs = 8;
};

/// An input or an output, as the model declares it.
struct ModelPort {
  struct Axis {
    /// None if it may have any.
    std::optional<std::size_t> length{};
    /// Such as "batch". It may be empty.
    std::string name{};
  };

  std::string name{};
  /// Every input has a type, but an output may leave it open.
  std::optional<NumberType> type{};
  std::optional<std::vector<Axis>> shape{};
};

/// Such as "ids: int64 (batch, 128)".
std::string to_string(const ModelPort& port);

/// What a model runs, after folding and fusing its nodes.
struct ModelLayer {
  /// That of its main node.
  std::string name{};
  /// An operator, or the like of "Conv+Add+Relu" or "Attention".
  std::string kind{};
};

using NamedTensors = std::map<std::string, Tensor, std::less<>>;

/// A network whose weights are on a device. Copies share it, and any thread may call it.
class Model {
 public:
  /// A file that is missing or damaged throws `ErrorCode::io`. All that is not implemented is named in one
  /// `ErrorCode::unsupported`.
  Model(Stream& stream, const std::filesystem::path& path, const ModelOptions& options = {});
  /// From the contents of a file, which must hold all of its weights.
  static Model from_bytes(Stream& stream, std::string_view bytes, const ModelOptions& options = {});

  /// Queues a run on any stream of the model's device. The outputs are row-major, and are the caller's own.
  /// From the second call with the same shapes on a stream, it replays a graph.
  NamedTensors operator()(Stream& stream, const NamedTensors& inputs) const;

  const std::vector<ModelPort>& inputs() const;
  const std::vector<ModelPort>& outputs() const;
  std::vector<ModelLayer> layers() const;

  /// The names of the ONNX operators that are implemented.
  static std::vector<std::string> operators();

 private:
  explicit Model(std::shared_ptr<model::Engine> engine) : engine_(std::move(engine)) {}
  model::Engine& engine() const;

  std::shared_ptr<model::Engine> engine_;
};

}  // namespace anywarp
