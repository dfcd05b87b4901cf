#include "model/import/weights.hpp"

#include <charconv>
#include <cstring>
#include <fstream>

namespace anywarp::model {
namespace {

namespace fs = std::filesystem;

Shape shape_of(const std::string& name, const google::protobuf::RepeatedField<i64>& dims) {
  if (static_cast<std::size_t>(dims.size()) > max_rank)
    fail(ErrorCode::unsupported, "tensors of more than {} axes", max_rank);
  try {
    const Shape shape(std::vector<std::size_t>(dims.begin(), dims.end()));
    if (shape.size() < std::size_t{1} << 48) return shape;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the message below names the tensor
  }
  fail_as_damaged("the tensor '{}' has a negative or absurd size", name);
}

/// The lowest bytes of each number, which is how narrow types are kept in the wider fields.
template <class T>
std::string packed(const google::protobuf::RepeatedField<T>& numbers, std::size_t width) {
  std::string bytes;
  for (const T& number : numbers) bytes.append(reinterpret_cast<const char*>(&number), width);
  return bytes;
}

std::string typed_data(const onnx::TensorProto& tensor, DType type) {
  switch (type) {
    case DType::f32: return packed(tensor.float_data(), 4);
    case DType::f64: return packed(tensor.double_data(), 8);
    case DType::i64: return packed(tensor.int64_data(), 8);
    case DType::u32:
    case DType::u64: return packed(tensor.uint64_data(), size_of(type));
    default: return packed(tensor.int32_data(), size_of(type));
  }
}

std::size_t count_in(const onnx::TensorProto& tensor, const onnx::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size())
    fail_as_damaged("expected a number as the {} of the weights '{}', but got '{}'", entry.key(),
                    tensor.name(), text);
  return count;
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

std::string first_bytes(std::istream& file) {
  std::string start(lfs_pointer_start.size(), '\0');
  file.clear();
  file.seekg(0).read(start.data(), std::ssize(start));
  file.clear();
  return start;
}

void WeightReader::note_expansion(std::size_t bytes) {
  expanded_bytes_ += bytes;
  if (expanded_bytes_ > most_expanded_bytes)
    fail_as_damaged("its sparse tensors and functions expand to more than {} MiB", most_expanded_bytes >> 20);
}

fs::path WeightReader::resolve(const std::string& name, const std::string& location) const {
  if (model_.empty())
    fail_as_damaged("the weights '{}' are in the file '{}': load the model by its path", name, location);
  const auto refuse = [&] {
    fail_as_damaged("the weights '{}' must be in a file within the model's folder, but are in '{}'", name,
                    location.c_str());
  };
  const fs::path relative(location);
  if (location.empty() || location.find('\0') != std::string::npos || relative.is_absolute() ||
      std::ranges::find(relative, "..") != relative.end())
    refuse();
  std::error_code error;
  const fs::path folder = fs::canonical(fs::absolute(model_).parent_path(), error);
  fs::path path = fs::canonical(folder / relative, error);
  if (error)
    fail_as_damaged("expected the weights '{}' in {}: {}", name, (folder / relative).string(),
                    error.message());
  // A hub's cache links the model and its weights alike into one other folder.
  const fs::path linked_model = fs::canonical(model_, error);
  const bool is_beside_model = !error && path.parent_path() == linked_model.parent_path();
  if ((!lies_in(path, folder) && !is_beside_model) || !fs::is_regular_file(path, error)) refuse();
  return path;
}

std::string WeightReader::read_external(const onnx::TensorProto& tensor, std::size_t bytes) {
  constexpr std::size_t most_rereads = 4;
  std::string location;
  std::size_t offset = 0;
  for (const onnx::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = count_in(tensor, entry);
    if (entry.key() == "length" && count_in(tensor, entry) != bytes)
      fail_as_damaged("expected {} bytes for the weights '{}', but their length is {}", bytes, tensor.name(),
                      entry.value());
  }
  const fs::path path = resolve(tensor.name(), location);
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) fail_as_damaged("cannot open {}: {}", path.string(), std::generic_category().message(errno));
  const auto size = static_cast<std::size_t>(std::max<std::streamoff>(file.tellg(), 0));
  if (first_bytes(file) == lfs_pointer_start)
    fail_as_damaged("expected the weights '{}' in {}, but that is {}", tensor.name(), path.string(),
                    lfs_pointer_advice);
  if (offset > size || bytes > size - offset)
    fail_as_damaged("expected {} bytes of the weights '{}' from byte {} of {}, but that file has only {}",
                    bytes, tensor.name(), offset, path.string(), size);
  std::size_t& so_far = bytes_read_[path];
  so_far += bytes;
  if (so_far > most_rereads * size)
    fail_as_damaged("its tensors read {} more than {} times over", path.string(), most_rereads);
  std::string data(bytes, '\0');
  if (!file.seekg(static_cast<std::streamoff>(offset)).read(data.data(), static_cast<std::streamsize>(bytes)))
    fail_as_damaged("cannot read the weights '{}' from {}", tensor.name(), path.string());
  return data;
}

HostArray WeightReader::read(onnx::TensorProto& tensor) {
  if (tensor.has_segment()) fail(ErrorCode::unsupported, "tensors in segments");
  HostArray array{type_from_code(tensor.data_type()), shape_of(tensor.name(), tensor.dims())};
  const std::size_t bytes = array.shape.size() * array.type.bytes();
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
    array.bytes = read_external(tensor, bytes);
  } else if (tensor.has_raw_data()) {
    array.bytes.swap(*tensor.mutable_raw_data());
  } else {
    array.bytes = typed_data(tensor, array.type.part);
  }
  if (array.bytes.size() != bytes)
    fail_as_damaged("expected {} bytes in the tensor '{}', which holds {} of shape {}, but it has {}", bytes,
                    tensor.name(), name_of(array.type), to_string(array.shape), array.bytes.size());
  if (array.type.is_boolean()) std::ranges::replace_if(array.bytes, [](char byte) { return byte != 0; }, 1);
  return array;
}

// Each element has its row-major position, or a row of coordinates.
HostArray WeightReader::read(onnx::SparseTensorProto& tensor) {
  const std::string& name = tensor.values().name();
  const HostArray elements = read(*tensor.mutable_values());
  const HostArray indices = read(*tensor.mutable_indices());
  HostArray dense{elements.type, shape_of(name, tensor.dims())};
  const std::size_t count = elements.shape.size();
  const std::size_t width = dense.type.bytes();
  const Shape extents = indices.shape.rank() == 2 ? dense.shape : Shape(dense.shape.size());
  if (indices.type != DType::i64 || indices.shape.size() != count * extents.rank())
    fail_as_damaged("expected an index of int64 for each element of the sparse tensor '{}'", name);
  note_expansion(dense.shape.size() * width);
  dense.bytes.resize(dense.shape.size() * width);
  const Integers coordinates = indices.integers();
  for (std::size_t element = 0; element < count; ++element) {
    std::size_t position = 0;
    for (std::size_t axis = 0; axis < extents.rank(); ++axis) {
      const auto coordinate = static_cast<std::size_t>(coordinates[element * extents.rank() + axis]);
      if (coordinate >= extents[axis]) fail_as_damaged("an index lies outside the sparse tensor '{}'", name);
      position = position * extents[axis] + coordinate;
    }
    std::memcpy(&dense.bytes[position * width], &elements.bytes[element * width], width);
  }
  return dense;
}

}  // namespace anywarp::model
