// Convolutions and the gradients of their weights as implicit products. `gemm`'s kernel takes the windows of
// the input as one of its factors, and loads them straight from the images.

#include "ops/conv/cpu.hpp"
#include "ops/conv/methods.hpp"
#include "ops/conv/unfolding.hpp"
#include "ops/elementwise/transform.hpp"
#include "ops/gemm/problem.hpp"

namespace anywarp::ops {
namespace {

/// Dense images as a stack with a matrix for each group, and in that a row for each pixel.
RawView pixels_by_group(const RawView& images, std::size_t groups) {
  const std::size_t channels = images.shape[images.shape.rank() - 1];
  const auto bytes = [&](std::size_t count) { return static_cast<i64>(count * images.width); };
  return restack(images, {groups, images.size() / channels, channels / groups},
                 {bytes(channels / groups), bytes(channels), bytes(1)});
}

/// Dense lines of weights as a stack with a matrix for each group, and in that a row for each filter.
RawView filters_by_group(const RawView& lines, const ConvForm& form) {
  const std::size_t length = lines.size() / (form.groups * form.filters);
  const auto bytes = [&](std::size_t count) { return static_cast<i64>(count * lines.width); };
  return restack(lines, {form.groups, form.filters, length},
                 {bytes(form.filters * length), bytes(length), bytes(1)});
}

/// A window for each row. Where each window is one pixel, that is the images themselves.
Factor windows_of(const Call& call, const ConvForm& form, const Unfolding& unfolding, const RawView& x,
                  const RawView& y) {
  const runtime::Unfolded unfolded = unfolding.unfold(call, x, y);
  const bool are_pixels = std::ranges::count(form.axes, ir::WindowAxis{}) == std::ssize(form.axes) &&
                          std::equal(x.shape.begin(), x.shape.end() - 1, y.shape.begin());
  if (are_pixels && unfolded.images.is_contiguous()) return {pixels_by_group(unfolded.images, form.groups)};
  return {.values = unfolded.as_stack(), .unfolded = unfolded};
}

/// Every block loads the same lines, which takes thrice as long if they straddle those of the cache.
RawView pack_lines(const Call& call, const ConvForm& form, const RawView& weights) {
  constexpr std::size_t cache_line = 128;
  const Unfolding unfolding(call, form);
  const std::size_t pitch = round_up(unfolding.length(), cache_line / weights.width);
  const bool is_gapless = unfolding.is_gapless() && pitch == unfolding.length();
  if (is_gapless && weights.is_contiguous() && runtime::address_of(weights) % 16 == 0) return weights;
  const RawView lines = call.scratch(form.type, {form.groups * form.filters, pitch});
  if (!is_gapless) call.state.zero(lines);
  run_copy(call, weights, unfolding.weights_in(lines));
  return lines;
}

void convolve_by_tiles(const Call& call, const ConvForm& form, const RawView& lines, const ConvViews& all) {
  const Unfolding unfolding(call, form);
  const auto convolve = [&](std::size_t first, std::size_t end) {
    const ConvViews views = some_images(all, first, end);
    Destination to{.c = pixels_by_group(views.y, form.groups),
                   .sum = detail::at_least_float32(form.type),
                   .epilogue = views.activation};
    if (views.bias) to.addends.push_back(pixels_by_group(*views.bias, form.groups).broadcast(to.c.shape));
    if (views.residual) to.addends.push_back(pixels_by_group(*views.residual, form.groups));
    const Problem problem{.a = windows_of(call, form, unfolding, views.x, views.y),
                          .b = {filters_by_group(lines, form)},
                          .to = to,
                          .tf32 = form.tf32,
                          .is_backwards = views.is_backwards};
    if (!unfolding.joins_last_axis() || !convolve_few_channels(call, problem)) gemm_by_tiles(call, problem);
  };
  for_each_run_of_images(call, all.x.shape[0], unfolding.image_elements(all.x, all.y), convolve);
}

}  // namespace

const ConvMethod conv_by_tiles{pack_lines, convolve_by_tiles};

// The product sums over the pixels, so both factors are transposed.
void conv_weight_gradient(const Call& call, const ConvForm& form, const RawView& x, const RawView& grad,
                          const RawView& weights) {
  if (call.runs_on_cores()) return conv_weight_gradient_on_cores(call, form, x, grad, weights);
  const Unfolding unfolding(call, form);
  const DType sum = detail::at_least_float32(form.type);
  const std::size_t elements = unfolding.image_elements(x, grad);
  const bool is_direct =
      unfolding.is_gapless() && weights.is_contiguous() && x.shape[0] * elements <= most_image_elements;
  const RawView lines =
      is_direct ? weights : call.scratch(sum, {form.groups * form.filters, unfolding.length()});
  for_each_run_of_images(call, x.shape[0], elements, [&](std::size_t first, std::size_t end) {
    const RawView part = grad.slice(0, first, end);
    Factor windows = windows_of(call, form, unfolding, x.slice(0, first, end), part);
    windows.values = windows.values.matrix_transpose();
    gemm_by_tiles(call,
                  {.a = {pixels_by_group(part, form.groups).matrix_transpose()},
                   .b = windows,
                   .to = {.c = filters_by_group(lines, form), .sum = sum, .beta = first == 0 ? 0.0 : 1.0},
                   .tf32 = form.tf32});
  });
  if (is_direct) return;
  const RawView sums = unfolding.weights_in(lines);
  run_transform(call, {&sums, 1}, {&weights, 1}, nullptr);
}

}  // namespace anywarp::ops
