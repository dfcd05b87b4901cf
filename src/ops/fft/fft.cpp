#include "anywarp/fft.hpp"

#include "base/parallel.hpp"
#include "ops/common/arguments.hpp"
#include "ops/elementwise/transform.hpp"
#include "ops/fft/cpu.hpp"
#include "ops/fft/real.hpp"

namespace anywarp {
namespace ops::fourier {
namespace {

using detail::FftKind;

constexpr std::size_t longest = 1 << 26;
/// From the first axis on. Padded for Bluestein's method, it is still counted in 32 bits.
constexpr std::size_t largest_slab = 1 << 29;
/// A larger batch goes in pieces, which bounds the scratch.
constexpr std::size_t piece_size = 1 << 27;
/// On the host, slabs that may need scratch go in pieces of so many elements a core, which stay in the cache.
constexpr std::size_t piece_of_a_core = 1 << 16;

struct Problem {
  FftKind kind;
  /// Of the signal, and of its transform.
  Shape whole;
  Shape transformed;
  std::vector<std::size_t> axes{};
  double scale = 1;

  std::size_t first_axis() const { return std::ranges::min(axes); }
};

std::size_t size_from(const Shape& shape, std::size_t first_axis) {
  std::size_t size = 1;
  for (std::size_t axis = first_axis; axis < shape.rank(); ++axis) size *= shape[axis];
  return size;
}

Problem checked_problem(const Call& call, FftKind kind, const RawView& input, const RawView& output,
                        const FftOptions& options) {
  const Shape& whole = (kind == FftKind::to_real ? output : input).shape;
  Problem problem{kind, whole, whole};
  if (options.axes.empty()) reject("{}: expected at least one axis", call.op);
  double count = 1;
  for (const int given : options.axes) {
    const std::size_t axis = require_axis(call, given, whole);
    if (std::ranges::count(problem.axes, axis) != 0) reject("{}: axis {} is given twice", call.op, axis);
    if (whole[axis] - 1 >= longest)
      reject("{}: expected a length from 1 to {}, but axis {} has {}", call.op, longest, axis, whole[axis]);
    problem.axes.push_back(axis);
    count *= static_cast<double>(whole[axis]);
  }
  if (const std::size_t slab = size_from(whole, problem.first_axis()); slab > largest_slab)
    reject("{}: expected at most {} elements from axis {} on, but there are {}", call.op, largest_slab,
           problem.first_axis(), slab);
  const bool is_real = kind == FftKind::from_real || kind == FftKind::to_real;
  std::vector<std::size_t> extents(whole.begin(), whole.end());
  if (is_real) extents[problem.axes.back()] = extents[problem.axes.back()] / 2 + 1;
  problem.transformed = Shape(extents);
  const char* model = is_real ? "the real numbers' transform" : "the input";
  require_inputs(call, "the input", {input}, kind == FftKind::to_real ? problem.transformed : whole, model);
  require_outputs(call, "the output", {output}, kind == FftKind::to_real ? whole : problem.transformed,
                  model);
  require_apart(call, "the output", {output}, "the input", {input},
                is_real ? InPlace::never : InPlace::same_field);

  const bool is_inverse = kind == FftKind::inverse || kind == FftKind::to_real;
  problem.scale = options.norm == FftNorm::ortho                      ? 1 / std::sqrt(count)
                  : is_inverse == (options.norm == FftNorm::backward) ? 1 / count
                                                                      : 1;
  call.moves(input, output);
  call.does(
      {.flops = static_cast<u64>((is_real ? 2.5 : 5) * static_cast<double>(whole.size()) * std::log2(count)),
       .type = input.dtype});
  return problem;
}

/// `input` and `output` have one axis, and hold whole slabs.
template <class T>
void transform_slabs(const Call& call, const Problem& problem, std::size_t slabs, const RawView& input,
                     const RawView& output) {
  using Numbers = View<Complex<T>>;
  const auto layout = [&](const Shape& shape, std::size_t axis) {
    return Layout{static_cast<u32>(slabs * size_from(shape, problem.first_axis()) / size_from(shape, axis)),
                  static_cast<u32>(shape[axis]), static_cast<u32>(size_from(shape, axis + 1))};
  };
  const std::size_t last = problem.axes.back();
  const double sign = problem.kind == FftKind::inverse || problem.kind == FftKind::to_real ? -1 : 1;
  const auto other_axes = [&](Numbers from, const Numbers& to) {
    for (const std::size_t axis : std::span(problem.axes).first(problem.axes.size() - 1))
      transform_axis<T>(call, std::exchange(from, to), to, layout(problem.transformed, axis), {sign});
  };
  if (problem.kind == FftKind::to_real) {
    const Numbers half = problem.axes.size() > 1 ? scratch<Complex<T>>(call, input.size()) : Numbers(input);
    other_axes(Numbers(input), half);
    return half_to_real<T>(call, half, View<T>(output), layout(problem.whole, last), problem.scale);
  }
  if (problem.kind == FftKind::from_real) {
    real_to_half<T>(call, View<const T>(input), Numbers(output), layout(problem.whole, last), problem.scale);
  } else {
    transform_axis<T>(call, Numbers(input), Numbers(output), layout(problem.whole, last),
                      {sign, problem.scale});
  }
  other_axes(Numbers(output), Numbers(output));
}

/// Real numbers are transformed in pairs, so they too must be aligned as complex ones are.
bool is_ready(const RawView& view) {
  return view.is_contiguous() && runtime::address_of(view) % (2 * size_of(view.dtype)) == 0;
}

}  // namespace
}  // namespace ops::fourier

void detail::fft(Stream& stream, FftKind kind, const RawView& input, const RawView& output,
                 const FftOptions& options) {
  using namespace ops::fourier;
  const ops::Call call(stream, std::array{"fft", "ifft", "rfft", "irfft"}[static_cast<int>(kind)]);
  const Problem problem = checked_problem(call, kind, input, output, options);
  if (output.size() == 0) return;
  const auto ready = [&](const RawView& view) {
    return is_ready(view) ? view : allocate(stream, view.shape, view.width, view.dtype);
  };
  const RawView from = ready(input);
  const RawView to = ready(output);
  if (!is_ready(input)) ops::run_copy(call, input, from);

  const std::size_t slab = size_from(problem.whole, problem.first_axis());
  const std::size_t slabs = problem.whole.size() / slab;
  const bool stays_cached = runs_on_host(call) && slab > longest_host_line;
  const std::size_t at_once =
      std::max<std::size_t>((stays_cached ? piece_of_a_core * worker_count() : piece_size) / slab, 1);
  for (std::size_t first = 0; first < slabs; first += at_once) {
    const std::size_t end = std::min(first + at_once, slabs);
    const auto piece = [&](const RawView& view) {
      return view.reshape(view.size()).slice(0, view.size() / slabs * first, view.size() / slabs * end);
    };
    (input.dtype == DType::f32 ? transform_slabs<float> : transform_slabs<double>)(call, problem, end - first,
                                                                                   piece(from), piece(to));
  }
  if (!is_ready(output)) ops::run_copy(call, to, output);
}

}  // namespace anywarp
