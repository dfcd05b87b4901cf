// Checks a product's arguments, brings it into one form, and chooses the way to multiply.

#include "anywarp/gemm.hpp"

#include "ops/common/arguments.hpp"
#include "ops/gemm/tiling.hpp"
#include "runtime/overlap.hpp"

namespace anywarp {
namespace ops {
namespace {

using detail::Product;

std::size_t rows_of(const Shape& shape) { return shape[shape.rank() - 2]; }
std::size_t columns_of(const Shape& shape) { return shape[shape.rank() - 1]; }

[[noreturn]] void reject_shapes(const Call& call, const Product& product, std::string_view fault) {
  reject("{}: {}; A has shape {}, B {} and C {}", call.op, fault, to_string(product.a.values.shape),
         to_string(product.b.values.shape), to_string(product.c.shape));
}

void require_shapes(const Call& call, const Product& product) {
  const Shape& a = product.a.values.shape;
  const Shape& b = product.b.values.shape;
  const Shape& c = product.c.shape;
  const auto require = [&](bool holds, std::string_view fault) {
    if (!holds) reject_shapes(call, product, fault);
  };
  require(std::min({a.rank(), b.rank(), c.rank()}) >= 2, "expected two axes or more");
  require(columns_of(a) == rows_of(b), "expected as many columns in A as rows in B");
  require(rows_of(c) == rows_of(a) && columns_of(c) == columns_of(b),
          "expected C to have the rows of A and the columns of B");
  require(std::max({rows_of(c), columns_of(c), columns_of(a)}) <= longest_side,
          "expected M, N and K of at most 2,000,000,000");
  if (!product.offsets) return;
  require(a.rank() == 2 && b.rank() == 3 && c.rank() == 2, "expected shapes (M, K), (G, K, N) and (M, N)");
  require_inputs(call, "the offsets", {*product.offsets}, b[0] + 1, "one more than the matrices of B");
}

void require_arguments(const Call& call, const Product& product) {
  using Named = std::pair<std::string_view, const RawView*>;
  const auto given = [](const std::optional<RawView>& view) { return view ? &*view : nullptr; };
  const std::array inputs{Named{"A", &product.a.values},
                          Named{"B", &product.b.values},
                          Named{"the scales of A", given(product.a.scales)},
                          Named{"the scales of B", given(product.b.scales)},
                          Named{"the bias", given(product.bias)},
                          Named{"the offsets", given(product.offsets)}};
  call.require_on_device("C", product.c);
  for (const auto& [name, view] : inputs) {
    if (view == nullptr) continue;
    call.require_on_device(name, *view);
    if (runtime::may_overlap(*view, product.c))
      reject_shapes(call, product, fmt::format("C overlaps {}", name));
  }
  require_shapes(call, product);
  if (runtime::may_overlap_itself(product.c))
    reject_shapes(call, product, "elements of C overlap each other");
  if (product.epilogue.program)
    require_scalars(call, "the epilogue's result", product.epilogue.results.size(), "an element of C", 1);
}

/// With the batch of `whole`.
RawView broadcast_batch(const Call& call, const Product& product, const RawView& view, const Shape& whole) {
  std::vector<std::size_t> extents(whole.begin(), whole.end() - 2);
  extents.insert(extents.end(), view.shape.end() - 2, view.shape.end());
  try {
    return view.broadcast(Shape(extents));
  } catch (const Error&) {
    reject_shapes(call, product, "expected the batches of A and B to broadcast to that of C");
  }
}

Factor make_factor(const Call& call, const Product& product, bool is_b, const Shape& whole) {
  const detail::RawMatrices& given = is_b ? product.b : product.a;
  const auto oriented = [&](const RawView& view) {
    return broadcast_batch(call, product, is_b ? view.matrix_transpose() : view, whole);
  };
  Factor factor{oriented(given.values)};
  if (!given.scales) return factor;
  const std::string_view name = is_b ? "B" : "A";
  factor.lines_per_scale = require_scale_block(call, name, given)[is_b ? 1 : 0];
  factor.scales = oriented(*given.scales);
  if (columns_of(factor.scales->shape) != ceil_div(columns_of(factor.values.shape), scale_block_size)) {
    reject("{}: {} has shape {}, and its scales {}: expected one scale for every 128 along K", call.op, name,
           to_string(given.values.shape), to_string(given.scales->shape));
  }
  return factor;
}

/// Its views still have any number of axes.
Problem make_problem(const Call& call, const Product& product) {
  const Shape& c = product.c.shape;
  const Shape whole = product.offsets ? Shape{product.b.values.shape[0], c[0], c[1]} : c;
  Problem problem{.a = make_factor(call, product, false, whole),
                  .b = make_factor(call, product, true, whole),
                  .to = {.c = product.c.broadcast(whole),
                         .sum = product.a.values.dtype == DType::f64 ? DType::f64 : DType::f32,
                         .alpha = product.options.alpha,
                         .beta = product.options.beta,
                         .epilogue = product.epilogue.program ? &product.epilogue : nullptr},
                  .offsets = product.offsets,
                  .tf32 = product.options.tf32};
  try {
    if (product.bias) problem.to.bias = product.bias->broadcast(whole);
  } catch (const Error& error) {
    reject("{}: the bias: {}", call.op, error.what());
  }
  return problem;
}

std::vector<RawView*> views_of(Problem& problem) {
  std::vector<RawView*> views{&problem.to.c, &problem.a.values, &problem.b.values};
  for (std::optional<RawView>* view : {&problem.a.scales, &problem.b.scales, &problem.to.bias}) {
    if (*view) views.push_back(&**view);
  }
  return views;
}

/// The same result from factors of one zero a row, so that no kernel needs a case for an empty sum.
void multiply_zeros(const Call& call, Problem& problem) {
  const RawView zeros = call.scratch(DType::u32, 2);
  call.state.zero(zeros);
  const RawView zero = detail::dense_view(zeros.buffer, 1, size_of(problem.to.sum), problem.to.sum);
  problem.a = {restack(zero, {problem.matrices(), problem.m(), 1}, {})};
  problem.b = {restack(zero, {problem.matrices(), problem.n(), 1}, {})};
  problem.to.alpha = 1;
}

/// Matrices that share their B are one tall matrix, if their rows continue each other.
void join_rows(Problem& problem) {
  const std::size_t m = problem.m();
  std::vector<RawView*> views{&problem.to.c, &problem.a.values};
  if (problem.to.bias) views.push_back(&*problem.to.bias);
  const auto continues = [&](const RawView* view) {
    return m == 1 || view->strides[0] == view->strides[1] * static_cast<i64>(m);
  };
  if (problem.b.values.strides[0] != 0 || problem.a.scales || !std::ranges::all_of(views, continues)) return;
  const std::size_t rows = problem.matrices() * m;
  if (rows > 1 << 30) return;
  for (RawView* view : views)
    *view = restack(*view, {1, rows, view->shape[2]}, {0, view->strides[m == 1 ? 0 : 1], view->strides[2]});
  problem.b.values = distinct_matrices(problem.b.values);
}

void transpose(Problem& problem) {
  std::swap(problem.a, problem.b);
  problem.to.c = problem.to.c.matrix_transpose();
  if (problem.to.bias) problem.to.bias = problem.to.bias->matrix_transpose();
}

void state_work(const Call& call, const Product& product) {
  const DType type = product.a.values.dtype;
  call.does({.flops = 2 * product.c.size() * columns_of(product.a.values.shape),
             .type = type,
             .tensor_cores = type != DType::f32 || product.options.tf32});
  call.moves(product.a.values, product.b.values, product.c);
  if (product.options.beta != 0) call.moves(product.c);
  for (const std::optional<RawView>* view : {&product.a.scales, &product.b.scales, &product.bias}) {
    if (*view) call.moves(**view);
  }
}

/// Tensor cores read FP8 faster than threads can convert it. And TMA keeps more of a B that lies along N
/// under way than threads do, unless B is large enough to fill the card with them.
bool one_row_takes_tiles(const Problem& problem) {
  if (size_of(problem.type()) == 1) return true;
  const RawView& b = problem.b.values;
  return problem.matrices() == 1 && inner_axis(b) == 1 && has_whole_vectors(b, 1) && problem.n() >= 256 &&
         problem.n() * problem.k() <= std::size_t{1} << 26;
}

void multiply(const Call& call, Problem problem) {
  if (problem.k() == 0 || problem.to.alpha == 0) multiply_zeros(call, problem);
  if (!problem.offsets) {
    join_rows(problem);
    if (inner_axis(problem.to.c) == 1) transpose(problem);
  }
  if (call.runs_natively()) return gemm_on_cpu(call, problem);
  // A group may start at any row, and a vector that runs down the rows may not.
  if (problem.offsets && inner_axis(problem.a.values) == 1)
    problem.a.values = repack_along_k(call, problem.a.values, problem.type());
  if (problem.m() == 1 && !problem.offsets &&
      !(multiplies_by_warpgroups(call, problem) && one_row_takes_tiles(problem))) {
    transpose(problem);
    return gemm_by_vector(call, problem);
  }
  gemm_by_tiles(call, problem);
}

}  // namespace
}  // namespace ops

ProductTile preferred_tile(const Device& device, DType type, bool tf32) {
  if (!is_float(type) && type != DType::i8)
    reject("preferred_tile: a product takes floats or int8, but got {}", name_of(type));
  return ops::takes_warpgroups(device, type, tf32) ? ops::largest_tile_for_warpgroups(type, tf32)
                                                   : ops::largest_tile_for_warps(device, type, tf32);
}

void detail::gemm(Stream& stream, const Product& product) {
  using namespace ops;
  const Call call(stream, product.offsets ? "grouped_gemm" : "gemm");
  require_arguments(call, product);
  Problem problem = make_problem(call, product);
  if (problem.to.c.size() == 0) return;
  if (problem.to.sum == DType::f64 && !call.capabilities().float64)
    fail(ErrorCode::unsupported, "{}: {} has no double precision", call.op, call.device().info().id);
  state_work(call, product);
  for_each_stack(views_of(problem), [&] { multiply(call, problem); });
}

}  // namespace anywarp
