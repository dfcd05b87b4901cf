// Products of matrices. The engine packs those whose weights are constants, and the rest arrive here.

#include "anywarp/tensor/products.hpp"

#include "anywarp/tensor/linalg.hpp"
#include "model/operators/support.hpp"

namespace anywarp::model {
namespace {

Tensor scaled_by(const Tensor& x, double factor) { return factor == 1 ? x : x * factor; }

Tensor run_gemm(const Node& node) {
  Tensor a = node.input(0);
  Tensor b = node.input(1);
  require_rank(b, "B", 2, 2);
  if (flag(node, "transA") && a.rank() > 1) a = np::matrix_transpose(a);
  if (flag(node, "transB")) b = np::matrix_transpose(b);
  Tensor result = scaled_by(np::matmul(a, b), node.attribute<double>("alpha", 1));
  if (const auto beta = node.attribute<double>("beta", 1); node.has(2) && beta != 0)
    result = result + np::broadcast_to(scaled_by(node.input(2), beta), result.shape());
  return as_type(result, a.type());
}

/// Each token meets only the matrices that it selects. They are gathered within the sum, and never stored.
Tensor run_grouped_mat_mul(const Node& node) {
  const Tensor tokens = node.input(0);
  require_rank(tokens, "an input", 2, 2);
  require_rank(node.input(1), "weights", 3, 3);
  const Tensor weights = flag(node, "transB") ? node.input(1) : np::matrix_transpose(node.input(1));
  const Tensor groups = indices_input(node, 2);
  require_count(weights.shape()[2], "weights for each output", tokens.shape()[1]);
  require_shape(groups, "group indices", {extent(tokens, 0), extent(groups, -1)});
  Tensor result = np::sum(widened(tokens)(Slice{}, newaxis, newaxis) * widened(weights.get({groups})), -1);
  if (node.has(3)) result = result + widened(node.input(3).get({groups}));
  return as_type(result, tokens.type());
}

}  // namespace

void add_products(Operators& operators) {
  constexpr Traits product{.is_product = true};
  operators.add("MatMul", [](Node& node) { return np::matmul(node.input(0), node.input(1)); }, product);
  operators.add("Gemm", run_gemm, product);
  operators.add("GroupedMatMul", run_grouped_mat_mul, product);
  operators.add(
      "Einsum",
      [](Node& node) { return np::einsum(node.attribute<std::string>("equation"), node.all_inputs()); },
      product);
  operators.add("Det",
                [](Node& node) { return as_type(np::linalg::det(widened(node.input(0))), node.type(0)); });
}

}  // namespace anywarp::model
