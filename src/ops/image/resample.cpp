#include "anywarp/image.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/elements.hpp"
#include "ops/common/views.hpp"
#include "ops/elementwise/transform.hpp"
#include "ops/image/shrink.hpp"

namespace anywarp {
namespace ops {
namespace {

Coordinate<Dynamic> coordinate(const TracedMap& axis, const Value<u64>& output, DType real) {
  const Value<u64> numerator = max(cast<i64>(output) * axis.step + axis.start, 0);
  const Value<u64> index = numerator / axis.denominator;
  return {index, cast(numerator - index * axis.denominator, real) / cast(axis.denominator, real)};
}

/// A thread makes `rows` outputs of one column, which share a coordinate.
void resample_kernel(unsigned rows, DType real, const Pack& vertical, const Pack& horizontal,
                     const In<Dynamic>& input, const Elements& output, const Value<u64>& images) {
  const auto down = detail::unpack<TracedMap>(vertical);
  const auto across = detail::unpack<TracedMap>(horizontal);
  const DType type = output.zeros()[0].dtype();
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
      output.store((image * down.outputs + row) * across.outputs + column, {rounded_for(type, value)});
    });
  });
}

DType computed_type(const Call& call, DType input, DType output) {
  const bool wide_integers = !is_float(input) && size_of(input) >= 4 && call.capabilities().float64;
  return input == DType::f64 || output == DType::f64 || wide_integers ? DType::f64 : DType::f32;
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

  const DType real = computed_type(call, input.dtype, output.dtype);
  RawView source = make_contiguous(call, input);
  // Axes shrink before any grows, so nothing between is larger than the input.
  for (std::size_t axis = batch_axes; options.antialias && axis < rank; ++axis) {
    if (output.shape[axis] >= source.shape[axis]) continue;
    const Shape shape = with_extent(source.shape, axis, output.shape[axis]);
    if (shape == output.shape) return shrink_axis(call, source, output, axis, options.alignment, real);
    const RawView shrunk = call.scratch(real, shape);
    shrink_axis(call, source, shrunk, axis, options.alignment, real);
    source = shrunk;
  }

  constexpr unsigned rows = 8;
  const std::size_t images = output.size() / (height(output) * width(output));
  launch(call, each_element(call, "resample", images * ceil_div(height(output), rows) * width(output)),
         resample_kernel, Fixed<unsigned>{rows}, Fixed<DType>{real},
         passed(map_axis(height(source), height(output), options.alignment)),
         passed(map_axis(width(source), width(output), options.alignment)), Reads{source}, scalar_outputs(to),
         Passed<u64>{images});
}

}  // namespace anywarp
