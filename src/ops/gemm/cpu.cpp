// The CPU multiplies with a CBLAS.

#include "base/parallel.hpp"
#include "ops/common/host.hpp"
#include "ops/elementwise/transform.hpp"
#include "ops/gemm/blas.hpp"
#include "ops/gemm/problem.hpp"
#include "ops/segmented/segments.hpp"

namespace anywarp::ops {
namespace {

/// The leading dimension, if BLAS can take a stack as dense along `inner`. Else zero.
int leading_dimension(const RawView& stack, std::size_t inner) {
  const auto width = static_cast<i64>(stack.width);
  const auto length = static_cast<i64>(stack.shape[inner]);
  const i64 pitch = stack.shape[3 - inner] == 1 ? length : stack.strides[3 - inner] / width;
  const bool dense = length == 1 || stack.strides[inner] == width;
  return dense && pitch >= length && pitch <= std::numeric_limits<int>::max() ? static_cast<int>(pitch) : 0;
}

template <class T>
T* element_at(const RawView& stack, std::size_t matrix, std::size_t row, std::size_t column) {
  const auto offset =
      static_cast<i64>(matrix * stack.strides[0] + row * stack.strides[1] + column * stack.strides[2]);
  return reinterpret_cast<T*>(detail::host_address(stack) + offset);
}

/// A dense copy as `Sum`, with any scales applied. It keeps the inner axis.
template <class Sum, class T>
RawView widen(const Call& call, const Factor& factor) {
  const std::size_t inner = inner_axis(factor.values);
  const bool repeats = factor.values.strides[0] == 0 && (!factor.scales || factor.scales->strides[0] == 0);
  const RawView source = inner == 2 ? factor.values : factor.values.matrix_transpose();
  const std::size_t lines = source.shape[1];
  const std::size_t length = source.shape[2];
  const RawView copy = call.scratch(dtype_of<Sum>, {repeats ? 1 : source.shape[0], lines, length});
  const i64 step = source.strides[2] / static_cast<i64>(sizeof(T));
  const std::size_t per_scale = inner == 2 ? scale_block_size : factor.lines_per_scale;
  const std::size_t all_lines = copy.size() / length;
  constexpr std::size_t piece = 1 << 16;
  const std::size_t lines_a_task = ceil_div(piece, length);
  parallel_for(ceil_div(all_lines, lines_a_task), [&](std::size_t task) {
    for (std::size_t i = task * lines_a_task; i < std::min((task + 1) * lines_a_task, all_lines); ++i) {
      const std::size_t line = i % lines;
      const T* from = element_at<const T>(source, i / lines, line, 0);
      Sum* to = element_at<Sum>(copy, i / lines, line, 0);
      for (std::size_t first = 0; first < length; first += piece) {
        if (first != 0) interruption_point();
        for (std::size_t j = first; j < std::min(first + piece, length); ++j)
          to[j] = static_cast<Sum>(from[static_cast<i64>(j) * step]);
      }
      for (std::size_t j = 0; factor.scales && j < length; j += per_scale) {
        const auto [row, k] = inner == 2 ? std::pair(line, j) : std::pair(j, line);
        const float scale = *element_at<const float>(*factor.scales, i / lines, row / factor.lines_per_scale,
                                                     k / scale_block_size);
        for (Sum& value : std::span(to + j, std::min(per_scale, length - j))) value *= scale;
      }
    }
  });
  const RawView wide = restack(copy, {source.shape[0], lines, length},
                               {repeats ? 0 : copy.strides[0], copy.strides[1], copy.strides[2]});
  return inner == 2 ? wide : wide.matrix_transpose();
}

template <class Sum>
RawView for_blas(const Call& call, const Factor& factor) {
  const RawView& values = factor.values;
  if (values.dtype == dtype_of<Sum> && leading_dimension(values, inner_axis(values)) != 0) return values;
  return visit_dtype(values.dtype, [&]<class T>(T) {
    return widen<Sum, std::conditional_t<Float<T>, T, Sum>>(call, factor);
  });
}

/// `inner` is the axis along which the stack is dense.
template <class T>
BlasMatrix<T> blas_matrix(const RawView& stack, std::size_t inner, bool is_row_major) {
  return {element_at<T>(stack, 0, 0, 0), static_cast<std::size_t>(leading_dimension(stack, inner)),
          is_row_major, stack.strides[0] / static_cast<i64>(sizeof(T))};
}

template <class T>
void call_blas(const RawView& a, const RawView& b, const RawView& c, double alpha, double beta) {
  multiply_by_blas<T>({c.shape[0], c.shape[1], c.shape[2], a.shape[2]},
                      blas_matrix<const T>(a, inner_axis(a), inner_axis(a) == 2),
                      blas_matrix<const T>(b, inner_axis(b), inner_axis(b) != 2), blas_matrix<T>(c, 2, true),
                      static_cast<T>(alpha), static_cast<T>(beta));
}

/// Matrices, and rows of each.
struct Part {
  std::size_t matrix;
  std::size_t end_matrix;
  std::size_t row;
  std::size_t end_row;
};

std::vector<Part> parts_of(const Call& call, const Problem& problem) {
  if (!problem.offsets) return {{0, problem.matrices(), 0, problem.m()}};
  const std::optional<RawView> wide =
      offsets_on_host(call, Segments::given(call, *problem.offsets, problem.m()));
  if (!wide) return {};
  const u64* offsets = host_data<const u64>(call, *wide);
  std::vector<Part> parts;
  for (std::size_t group = 0; group < problem.matrices(); ++group) {
    if (offsets[group] < offsets[group + 1])
      parts.push_back({group, group + 1, offsets[group], offsets[group + 1]});
  }
  return parts;
}

template <class Sum>
void multiply(const Call& call, const Problem& problem) {
  const RawView a = for_blas<Sum>(call, problem.a);
  const RawView b = for_blas<Sum>(call, problem.b);
  const Destination& whole = problem.to;
  const bool direct =
      whole.c.dtype == whole.sum && whole.epilogue == nullptr && leading_dimension(whole.c, 2) != 0;
  call.state.use(*whole.c.buffer, true);

  const auto multiply_part = [&](const Part& part) {
    const auto cut = [&](const RawView& stack) {
      return stack.slice(0, part.matrix, part.end_matrix).slice(1, part.row, part.end_row);
    };
    const RawView right = b.slice(0, part.matrix, part.end_matrix);
    Destination to = whole;
    to.c = cut(whole.c);
    if (direct) return call_blas<Sum>(cut(a), right, to.c, to.alpha, to.beta);
    if (to.bias) to.bias = cut(*to.bias);
    const RawView sums = call.scratch(to.sum, to.c.shape);
    call_blas<Sum>(cut(a), right, sums, 1, 0);
    finish_sums(call, sums, to);
  };

  // What BLAS cannot finish by itself goes through scratch, a panel at a time.
  constexpr std::size_t panel_elements = 1 << 22;
  constexpr std::size_t least_panel_rows = 512;
  const std::size_t rows = direct ? problem.m() : std::max(panel_elements / problem.n(), least_panel_rows);
  const std::size_t matrices = ceil_div(panel_elements, problem.m() * problem.n());
  for (const Part& part : parts_of(call, problem)) {
    for (std::size_t matrix = part.matrix; matrix < part.end_matrix; matrix += matrices) {
      for (std::size_t row = part.row; row < part.end_row; row += rows)
        multiply_part(
            {matrix, std::min(matrix + matrices, part.end_matrix), row, std::min(row + rows, part.end_row)});
    }
  }
}

}  // namespace

void gemm_on_cpu(const Call& call, const Problem& problem) {
  const auto epilogue = problem.to.epilogue != nullptr ? std::optional(*problem.to.epilogue) : std::nullopt;
  call.on_host([problem, epilogue](const Call& running) {
    Problem own = problem;
    own.to.epilogue = epilogue ? &*epilogue : nullptr;
    own.to.sum == DType::f64 ? multiply<double>(running, own) : multiply<float>(running, own);
  });
}

}  // namespace anywarp::ops
