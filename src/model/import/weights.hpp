#pragma once

#include <onnx/onnx_pb.h>

#include "model/import/import.hpp"

namespace anywarp::model {

template <class... T>
[[noreturn]] void fail_as_damaged(fmt::format_string<T...> format, const T&... values) {
  throw_error(ErrorCode::io, format, fmt::make_format_args(values...));
}

/// A clone that was made without Git LFS has a short text in the place of each large file.
inline constexpr std::string_view lfs_pointer_start = "version https://git-lfs";
inline constexpr std::string_view lfs_pointer_advice =
    "a Git LFS pointer. Fetch the real file with `git lfs pull`";

/// Enough of them to tell the file's format.
std::string first_bytes(std::istream& file);

/// Decodes a model's tensors, wherever their elements are.
class WeightReader {
 public:
  /// With no path, the model can have no external weights.
  explicit WeightReader(std::filesystem::path model) : model_(std::move(model)) {}

  /// It takes the raw data out of the message.
  HostArray read(onnx::TensorProto& tensor);
  HostArray read(onnx::SparseTensorProto& tensor);
  /// Counts memory that the model takes beyond the size of its files.
  void note_expansion(std::size_t bytes);

 private:
  std::filesystem::path resolve(const std::string& name, const std::string& location) const;
  std::string read_external(const onnx::TensorProto& tensor, std::size_t bytes);

  std::filesystem::path model_;
  std::map<std::filesystem::path, std::size_t> bytes_read_;
  std::size_t expanded_bytes_ = 0;
};

}  // namespace anywarp::model
