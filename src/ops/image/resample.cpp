#include "anywarp/image.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/elements.hpp"
#include "ops/elementwise/transform.hpp"

namespace anywarp {
namespace ops {
namespace {

/// Output element `i` lies at input coordinate `(i * step + start) / denominator`. In integers, that is exact
/// at any length.
template <class T>
struct AxisMap {
  T inputs;
  T outputs;
  T step;
  T start;
  T denominator;
};
using TracedMap = AxisMap<Value<i64>>;

PassedScalars map_axis(u64 inputs, u64 outputs, Alignment alignment) {
  if (alignment == Alignment::centres)
    return {DType::i64, {inputs, outputs, 2 * inputs, inputs - outputs, 2 * outputs}};
  return {DType::i64, {inputs, outputs, inputs - 1, 0, std::max<u64>(outputs - 1, 1)}};
}

Coordinate<Dynamic> coordinate(const TracedMap& axis, const Value<u64>& output, DType real) {
  const Value<u64> numerator = max(cast<i64>(output) * axis.step + axis.start, 0);
  const Value<u64> index = numerator / axis.denominator;
  return {index, cast(numerator - index * axis.denominator, real) / cast(axis.denominator, real)};
}

/// A thread makes `rows` outputs of one column, which share a coordinate.
void resample_kernel(unsigned rows, const Pack& vertical, const Pack& horizontal, const In<Dynamic>& input,
                     const Elements& output, const Value<u64>& images) {
  const auto down = detail::unpack<TracedMap>(vertical);
  const auto across = detail::unpack<TracedMap>(horizontal);
  const DType type = output.zeros()[0].dtype();
  const DType source = input.region().dtype();
  const bool wide_integers = !is_float(source) && size_of(source) >= 4 && capabilities().float64;
  const DType real = type == DType::f64 || source == DType::f64 || wide_integers ? DType::f64 : DType::f32;
  const Value<u64> band = global_id() / across.outputs;
  const Value<u64> column = global_id() - band * across.outputs;
  const Value<u64> bands = (down.outputs + (rows - 1)) / rows;
  const Value<u64> image = band / bands;
  const Value<u64> top = (band - image * bands) * rows;
  when(image < images, [&] {
    const Sampler sample(input.from(image * down.inputs * across.inputs), across.inputs, down.inputs);
    const Coordinate<Dynamic> x = coordinate(across, column, real);
    for_range(top, min(top + rows, down.outputs), [&](auto row) {
      const Any value = sample(x, coordinate(down, row, real));
      output.store((image * down.outputs + row) * across.outputs + column,
                   {is_float(type) ? value : rint(value)});
    });
  });
}

}  // namespace
}  // namespace ops

void detail::resample(Stream& stream, const RawView& input, const RawView& output,
                      const ResampleOptions& options) {
  using namespace ops;
  const Call call(stream, "resample");
  call.moves(input, output);
  const Columns to{output};
  call.require_on_device("the input", input);
  require_outputs(call, "the output", to, output.shape, "itself");
  require_apart(call, "the output", to, "the input", {input}, InPlace::never);
  const std::size_t rank = input.shape.rank();
  const std::size_t batch_axes = std::max<std::size_t>(rank, 2) - 2;
  if (rank == 0 || output.shape.rank() != rank ||
      !std::equal(input.shape.begin(), input.shape.begin() + batch_axes, output.shape.begin())) {
    reject(
        "resample: expected the input and the output to have axes, and to differ in the last two alone, but "
        "their shapes are {} and {}",
        to_string(input.shape), to_string(output.shape));
  }
  if (output.size() == 0) return;
  const auto height = [&](const RawView& view) { return rank == 1 ? 1 : view.shape[rank - 2]; };
  const auto width = [&](const RawView& view) { return view.shape[rank - 1]; };
  if (input.size() == 0 || (height(input) | width(input) | height(output) | width(output)) >> 31 != 0) {
    reject("resample: expected 1 to 2^31 - 1 elements along each axis, but the shapes are {} and {}",
           to_string(input.shape), to_string(output.shape));
  }

  constexpr unsigned rows = 8;
  const std::size_t images = output.size() / (height(output) * width(output));
  launch(call, each_element(call, "resample", images * ceil_div(height(output), rows) * width(output)),
         resample_kernel, Fixed<unsigned>{rows}, map_axis(height(input), height(output), options.alignment),
         map_axis(width(input), width(output), options.alignment), Reads{make_contiguous(call, input)},
         scalar_outputs(to), Passed<u64>{images});
}

}  // namespace anywarp
