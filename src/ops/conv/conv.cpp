#include "ops/conv/cpu.hpp"
#include "ops/conv/methods.hpp"

namespace anywarp::ops {

bool has_groups_for_tiles(const ConvForm& form) {
  // Other channels are first copied into whole vectors.
  const bool has_vectors = form.channels * size_of(form.type) % 16 == 0;
  return form.groups == 1 || (form.filters >= 8 && (has_vectors || form.channels * form.filters >= 128));
}

const ConvMethod& choose_conv_method(const Call& call, const ConvForm& form) {
  if (call.runs_on_cores()) return conv_method_for_cores(call, form);
  return has_groups_for_tiles(form) ? conv_by_tiles : conv_by_threads;
}

void for_each_run_of_images(const Call& call, std::size_t images, std::size_t elements,
                            const std::function<void(std::size_t, std::size_t)>& visit) {
  if (elements > most_image_elements) {
    fail(ErrorCode::unsupported,
         "{}: one image takes {} elements with its padding, and a GPU takes at most {}", call.op, elements,
         most_image_elements);
  }
  const std::size_t run = most_image_elements / elements;
  for (std::size_t first = 0; first < images; first += run) visit(first, std::min(first + run, images));
}

ConvViews some_images(ConvViews views, std::size_t first, std::size_t end) {
  views.x = views.x.slice(0, first, end);
  views.y = views.y.slice(0, first, end);
  if (views.residual) views.residual = views.residual->slice(0, first, end);
  return views;
}

}  // namespace anywarp::ops
