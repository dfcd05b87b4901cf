#include "tensor/graph/record.hpp"

namespace anywarp::np {
namespace {

using namespace tensor;

bool is_float8(NumberType type) { return type.is_inexact() && type.bytes() == 1; }

/// The factors over the axes (batch..., M, N, K).
std::pair<Tensor, Tensor> spread(const Tensor& a, const Tensor& b) {
  return {expand_dims(a, -2), expand_dims(matrix_transpose(b), -3)};
}

Tensor by_gemm(const Tensor& a, const Tensor& b, NumberType type) {
  const auto [left, right] = spread(a, b);
  const Shape shape = broadcast_shapes(left.shape(), right.shape());
  const Operation operation{Opcode::product, Ufunc::add, {{a.type(), b.type()}, type}, type};
  return record(stream_for(a),
                {operation, shape, {Source(left, shape), Source(right, shape)}, 1U << (shape.rank() - 1)});
}

/// As products and their sums, which fuse with each other and with what is around them.
Tensor by_sums(const Tensor& a, const Tensor& b, NumberType type) {
  const NumberType summed{detail::at_least_float32(type.part), type.is_complex};
  const auto [left, right] = spread(as_type(a, summed), as_type(b, summed));
  return as_type(sum(left * right, -1, {.type = summed}), type);
}

Tensor multiply_matrices(const Tensor& a, const Tensor& b) {
  constexpr std::size_t shortest_side = 5;
  constexpr std::size_t most_narrow = 1024;
  const bool are_float8 = is_float8(a.type()) && is_float8(b.type());
  const NumberType type = are_float8 ? DType::bf16 : result_type(a.type(), b.type());
  const std::size_t rows = a.shape()[a.rank() - 2];
  const std::size_t depth = a.shape()[a.rank() - 1];
  const std::size_t columns = b.shape()[b.rank() - 1];
  // The tiles of a GPU's product would be nearly empty.
  const bool is_narrow = rows * columns <= most_narrow && depth >= 4 * most_narrow &&
                         !a.device().info().capabilities.serial_warps;
  const bool suits_sums = (std::min(rows, columns) == 1 || is_narrow) && !detail::is_small_float(type.part);
  if (!type.is_inexact() || depth < shortest_side || suits_sums) return by_sums(a, b, type);
  if (are_float8) return by_gemm(a, b, type);
  if (!type.is_complex) return by_gemm(as_type(a, type), as_type(b, type), type);
  const auto product = [&](const Tensor& x, const Tensor& y) { return by_gemm(copy(x), copy(y), type.part); };
  const Tensor x = as_type(a, type);
  const Tensor y = as_type(b, type);
  return make_complex(product(real(x), real(y)) - product(imag(x), imag(y)),
                      product(real(x), imag(y)) + product(imag(x), real(y)));
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0 ||
      a.shape()[a.rank() - 1] != b.shape()[b.rank() - std::min<std::size_t>(b.rank(), 2)])
    reject("matmul: cannot multiply the shapes {} and {}", to_string(a.shape()), to_string(b.shape()));
  Tensor product =
      multiply_matrices(a.rank() == 1 ? a(newaxis) : a, b.rank() == 1 ? b(ellipsis, newaxis) : b);
  if (a.rank() == 1) product = squeeze(product, -2);
  return b.rank() == 1 ? squeeze(product, -1) : product;
}

}  // namespace anywarp::np
