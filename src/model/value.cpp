#include "model/value.hpp"

#include <cstring>

#include "tensor/graph/record.hpp"

namespace anywarp::model {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX's raw data is used as it is");

template <class T>
HostArray array_of(NumberType type, const Shape& shape, std::span<const T> elements) {
  const std::size_t width = type.bytes();
  HostArray array{type, shape, std::string(elements.size() * width, '\0')};
  for (std::size_t i = 0; i < elements.size(); ++i) {
    detail::HostNumber number = TensorArg(elements[i]).number();
    number.type.weak = false;  // So an integer wraps.
    const u64 bits = tensor::number_bits(number, type)[0];
    std::memcpy(&array.bytes[i * width], &bits, size_of(type.part));
  }
  return array;
}

template <class T>
std::vector<T> elements_of(const HostArray& array) {
  if (array.type.is_complex) reject("expected real numbers, but got {}", name_of(array.type));
  std::vector<T> elements(array.shape.size());
  visit_dtype(array.type.part, [&]<class Stored>(Stored stored) {
    for (std::size_t i = 0; i < elements.size(); ++i) {
      std::memcpy(&stored, &array.bytes[i * sizeof stored], sizeof stored);
      elements[i] = static_cast<T>(stored);  // NOLINT(bugprone-signed-char-misuse): it is a number
    }
  });
  return elements;
}

bool is_one_number(const HostArray& array) { return array.shape.size() == 1 && !array.type.is_complex; }

Tensor filled_with(Stream& stream, const HostArray& number) {
  if (number.type.is_inexact()) return np::full(stream, number.shape, number.floats()[0], number.type);
  const i64 integer = number.integers()[0];
  if (number.type == DType::u64) return np::full(stream, number.shape, static_cast<u64>(integer), DType::u64);
  return np::full(stream, number.shape, integer, number.type);
}

double largest_of(DType type) {
  return visit_dtype(type,
                     []<class T>(T /*zero*/) { return static_cast<double>(std::numeric_limits<T>::max()); });
}

}  // namespace

HostArray HostArray::of(NumberType type, const Shape& shape, std::span<const i64> elements) {
  if (type != DType::i64) return array_of(type, shape, elements);
  return {type, shape, {reinterpret_cast<const char*>(elements.data()), elements.size_bytes()}};
}

HostArray HostArray::of(NumberType type, const Shape& shape, std::span<const double> elements) {
  return array_of(type, shape, elements);
}

HostArray HostArray::of(const Tensor& tensor) {
  HostArray array{tensor.type(), tensor.shape(), std::string(tensor.size() * tensor.type().bytes(), '\0')};
  tensor.download(tensor.type(), array.bytes.data());
  return array;
}

Integers HostArray::integers() const {
  return elements_of<i64>(type.is_inexact() ? of(DType::i64, shape, floats()) : *this);
}

Floats HostArray::floats() const { return elements_of<double>(*this); }

const HostArray& Value::to_host() const {
  if (!host_) host_ = std::make_shared<const HostArray>(HostArray::of(tensor_.value()));
  return *host_;
}

Tensor Value::to_tensor(Stream& stream) const {
  if (tensor_) return *tensor_;
  if (is_one_number(*host_)) return filled_with(stream, *host_);
  Tensor uploaded = np::upload_raw(stream, host_->bytes.data(), host_->shape, host_->type);
  if (!stream.state().is_recording()) tensor_ = uploaded;  // A recorded upload has not happened yet.
  return uploaded;
}

Tensor Value::to_narrowed(Stream& stream, DType type) const {
  if (narrowed_) return *narrowed_;
  Tensor result = narrowed(to_tensor(stream), type);
  if (!depends_on_data && result.size() > 1 && !stream.state().is_recording())
    narrowed_ = std::make_shared<const Tensor>(result);
  return result;
}

Value Value::with_elements(Tensor tensor) const {
  Value other(std::move(tensor));
  other.depends_on_data = depends_on_data;
  other.width = width;
  return other;
}

NumberType type_from_code(i64 code) {
  switch (code) {
    case 1: return DType::f32;
    case 2: return DType::u8;
    case 3: return DType::i8;
    case 4: return DType::u16;
    case 5: return DType::i16;
    case 6: return DType::i32;
    case 7: return DType::i64;
    case 8: fail(ErrorCode::unsupported, "tensors of strings");
    case 9: return DType::boolean;
    case 10: return DType::f16;
    case 11: return DType::f64;
    case 12: return DType::u32;
    case 13: return DType::u64;
    case 14: return complex64;
    case 15: return complex128;
    case 16: return DType::bf16;
    case 17: return DType::f8_e4m3;
    case 19: return DType::f8_e5m2;
    case 21:
    case 22:
    case 23: fail(ErrorCode::unsupported, "tensors of 4-bit numbers");
    default: fail(ErrorCode::unsupported, "tensors of ONNX's type number {}", code);
  }
}

Tensor narrowed(const Tensor& x, DType type) {
  const double largest = largest_of(type);
  if (largest_of(x.type().part) <= largest) return tensor::as_type(x, type);
  const Tensor overflows = (np::abs(x) > largest) & np::isfinite(x);
  return np::astype(np::where(overflows, np::copysign(largest / 2, x), x), type);
}

}  // namespace anywarp::model
