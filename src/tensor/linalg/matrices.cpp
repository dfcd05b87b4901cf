#include "tensor/linalg/matrices.hpp"

#include "runtime/stream_state.hpp"

namespace anywarp::tensor {

Shape batch_shape(const Tensor& x) { return Shape(std::span(x.shape().begin(), x.rank() - 2)); }

Shape in_batch(const Shape& batch, std::initializer_list<std::size_t> extents) {
  std::vector<std::size_t> all(batch.begin(), batch.end());
  all.insert(all.end(), extents);
  return Shape(all);
}

void require_matrices(std::string_view function, const Tensor& x) {
  if (x.rank() >= 2) return;
  refuse(Refusal::linear_algebra, "{}: expected two axes or more, but got shape {}", function,
         to_string(x.shape()));
}

void require_square(std::string_view function, const Tensor& x) {
  require_matrices(function, x);
  if (row_count(x) == column_count(x)) return;
  refuse(Refusal::linear_algebra, "{}: expected square matrices, but got shape {}", function,
         to_string(x.shape()));
}

NumberType factored_type(std::string_view function, const Tensor& x) {
  if (!x.type().is_inexact()) return DType::f64;
  if (size_of(x.type().part) < 4)
    refuse(Refusal::type, "{}: {} is too narrow to factor: convert it to float32", function,
           name_of(x.type()));
  return x.type();
}

double epsilon_of(NumberType type) {
  return type.part == DType::f32 ? std::numeric_limits<float>::epsilon()
                                 : std::numeric_limits<double>::epsilon();
}

Tensor identity_like(const Tensor& model, NumberType type) {
  Stream stream = model.stream();
  const Tensor identity = np::eye(stream, row_count(model), column_count(model), 0, type);
  return np::copy(np::broadcast_to(identity, model.shape()));
}

Tensor adjoint(const Tensor& x) { return np::matrix_transpose(conjugated(x)); }

Tensor working_copy(const Tensor& x, NumberType type) { return np::copy(as_type(x, type)); }

Tensor stacked(const Tensor& x) {
  return np::reshape(x, extents_of({batch_shape(x).size(), row_count(x), column_count(x)}));
}

void refuse_if_any(const Tensor& faults, std::string_view function, std::string_view message) {
  if (faults.size() == 0 || faults.stream().state().is_recording()) return;
  if (np::any(faults).item<bool>()) refuse(Refusal::linear_algebra, "{}: {}", function, message);
}

}  // namespace anywarp::tensor
