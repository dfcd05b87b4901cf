// Convolutions whose groups are too small for tiles, such as depthwise ones. They are bound by memory. A
// thread sums a vector of filters for a few neighbouring pixels, which share their loads.

#include <deque>

#include "ops/conv/methods.hpp"
#include "ops/elementwise/transform.hpp"

namespace anywarp::ops {
namespace {

struct DirectPlan {
  u32 rank;
  std::array<ir::WindowAxis, 3> axes;
  u32 groups;
  u32 channels;
  u32 filters;
  /// A thread's filters, and its pixels along the last axis.
  u32 run;
  u32 pixels;
  u32 has_bias;
  u32 has_residual;

  bool is_depthwise() const { return channels == 1 && filters == 1; }
};

/// The views and the sizes of a launch. The sizes are those of the spatial axes.
struct DirectViews {
  In<Dynamic> x;
  In<Dynamic> weights;
  In<Dynamic> bias;
  In<Dynamic> residual;
  Out<Dynamic> y;
  Pack inputs;
  Pack outputs;
};

class DirectThread {
 public:
  DirectThread(const DirectPlan& plan, const DirectViews& views, const Value<u32>& item)
      : plan_(plan), views_(views), all_filters_(plan.groups * plan.filters), output_(plan.rank) {
    const u32 last = plan.rank - 1;
    filter_ = item % (all_filters_ / plan.run) * plan.run;
    image_ = item / (all_filters_ / plan.run);
    for (u32 axis = plan.rank; axis-- > 0;) {
      const u32 step = axis == last ? plan.pixels : 1;
      const Value<u32> count = (views.outputs[axis] + (step - 1)) / step;
      output_[axis] = image_ % count * step;
      image_ = image_ / count;
    }
    const Pack bias = plan.has_bias != 0 ? views.bias.region().load_vector(filter_, plan.run)
                                         : Pack(plan.run, cast(0, views.weights.region().dtype()));
    for (u32 i = 0; i < plan.pixels * plan.run; ++i) sums_.emplace_back(bias[i % plan.run]);
  }

  /// Adds the taps along `axis` and the later axes. `line` and `tap` count through the axes before it.
  void add_taps(u32 axis, const Value<u32>& line, const Value<u32>& tap) {
    const ir::WindowAxis& window = plan_.axes.at(axis);
    const Value<u32> start = output_[axis] * window.stride - window.padding;
    if (axis + 1 == plan_.rank) {
      return repeat(plan_.channels, [&](const Value<u32>& channel) {
        if (plan_.pixels > 1) return add_line(line, start, tap * window.size, window.size, channel);
        repeat(window.size, [&](const Value<u32>& i) {
          add_line(line, start + i * window.dilation, tap * window.size + i, 1, channel);
        });
      });
    }
    repeat(window.size, [&](const Value<u32>& i) {
      const Value<u32> at = start + i * window.dilation;
      const Value<u32> extent = views_.inputs[axis];
      add_taps(axis + 1, select(at < extent && line != no_line, line * extent + at, no_line),
               tap * window.size + i);
    });
  }

  void store(const Map& activation) const {
    Value<u32> first = image_;
    for (u32 axis = 0; axis < plan_.rank; ++axis) first = first * views_.outputs[axis] + output_[axis];
    for (u32 pixel = 0; pixel < plan_.pixels; ++pixel) {
      when(output_.back() + pixel < views_.outputs.back(), [&] {
        const Value<u32> index = (first + pixel) * all_filters_ + filter_;
        const Pack residual =
            plan_.has_residual != 0 ? views_.residual.region().load_vector(index, plan_.run) : Pack{};
        Pack results;
        for (u32 i = 0; i < plan_.run; ++i) {
          const Any sum = sums_[pixel * plan_.run + i];
          results.push_back(activation({residual.empty() ? sum : sum + cast(residual[i], sum.dtype())})[0]);
        }
        views_.y.region().store_vector(index, results);
      });
    }
  }

  const Value<u32>& image() const { return image_; }

 private:
  static constexpr u32 no_line = ~0U;

  /// A short loop is unrolled, so that all its loads are under way together.
  static void repeat(u32 count, const std::function<void(const Value<u32>&)>& body) {
    if (count > 3) return for_range(0U, count, body);
    for (u32 i = 0; i < count; ++i) body(i);
  }

  /// The input of each of the thread's filters at one pixel, or zeros in the padding.
  Pack load_pixel(const Value<u32>& line, const Value<u32>& at, const Value<u32>& channel) const {
    const detail::Region x = views_.x.region();
    const Value<u32> width = views_.inputs.back();
    const Value<u32> index = (line * width + at) * (plan_.groups * plan_.channels) +
                             filter_ / plan_.filters * plan_.channels + channel;
    const u32 count = plan_.is_depthwise() ? plan_.run : 1;
    const auto words = static_cast<u32>(count * size_of(x.dtype()) / 4);
    // Whole words wait in fewer registers than their elements would.
    std::deque<Var<Dynamic>> loaded;
    while (loaded.size() < std::max(words, 1U))
      loaded.emplace_back(cast(0, words != 0 ? DType::u32 : x.dtype()));
    when(at < width && line != no_line, [&] {
      const Pack values = words != 0 ? x.load_words(index, words) : x.load(index);
      for (std::size_t i = 0; i < values.size(); ++i) loaded[i] = values[i];
    });
    Pack elements(loaded.begin(), loaded.end());
    if (words != 0) elements = lang::split_words(elements, x.dtype());
    elements.resize(plan_.run, elements.front());
    return elements;
  }

  void add_line(const Value<u32>& line, const Value<u32>& start, const Value<u32>& first_tap, u32 taps,
                const Value<u32>& channel) {
    const ir::WindowAxis& window = plan_.axes.at(plan_.rank - 1);
    const auto offset = [&](u32 pixel, u32 tap) { return pixel * window.stride + tap * window.dilation; };
    std::map<u32, Pack> inputs;
    for (u32 i = 0; i < plan_.pixels * taps; ++i) {
      const u32 at = offset(i / taps, i % taps);
      if (!inputs.contains(at)) inputs.emplace(at, load_pixel(line, start + at, channel));
    }
    for (u32 tap = 0; tap < taps; ++tap) {
      const Pack weights = views_.weights.region().load_vector(
          ((first_tap + tap) * plan_.channels + channel) * all_filters_ + filter_, plan_.run);
      for (u32 i = 0; i < sums_.size(); ++i) {
        const Any& weight = weights[i % plan_.run];
        sums_[i] = fma(cast(inputs.at(offset(i / plan_.run, tap))[i % plan_.run], weight.dtype()), weight,
                       Any(sums_[i]));
      }
    }
  }

  const DirectPlan& plan_;
  const DirectViews& views_;
  u32 all_filters_;
  Value<u32> filter_;
  Value<u32> image_;
  std::vector<Value<u32>> output_;
  std::deque<Var<Dynamic>> sums_;
};

void direct_kernel(const DirectPlan& plan, const In<Dynamic>& x, const In<Dynamic>& weights,
                   const In<Dynamic>& bias, const In<Dynamic>& residual, const Out<Dynamic>& y,
                   const Pack& inputs, const Pack& outputs, const Map& activation, const Value<u32>& items) {
  const Value<u32> item = global_id();
  when(item < items, [&] {
    const DirectViews views{x, weights, bias, residual, y, inputs, outputs};
    DirectThread thread(plan, views, item);
    thread.add_taps(0, thread.image(), 0);
    thread.store(activation);
  });
}

/// The filters become the last axis, in the type of the sums.
RawView pack_by_tap(const Call& call, const ConvForm& form, const RawView& weights) {
  std::vector<std::size_t> axes(weights.shape.rank());
  std::iota(axes.begin(), axes.end() - 1, 1);
  const RawView by_tap = weights.permute(axes);
  const RawView packed = call.scratch(detail::at_least_float32(form.type), by_tap.shape);
  run_transform(call, {&by_tap, 1}, {&packed, 1}, nullptr);
  return packed;
}

/// The view itself if it is dense and starts at a whole vector, and otherwise such a copy.
RawView dense_vectors(const Call& call, const RawView& view) {
  if (view.is_contiguous() && runtime::address_of(view) % 16 == 0) return view;
  const RawView copy = call.scratch(view.dtype, view.shape);
  run_copy(call, view, copy);
  return copy;
}

DirectPlan plan_direct(const Call& call, const ConvForm& form, const ConvViews& views) {
  constexpr u32 most_unrolled_taps = 7;
  constexpr std::size_t vectors_of_a_unit = 4096;
  const auto narrow = [](std::size_t count) { return static_cast<u32>(count); };
  DirectPlan plan{
      form.rank, form.axes, narrow(form.groups),    narrow(form.channels),     narrow(form.filters),
      1,         1,         views.bias.has_value(), views.residual.has_value()};
  plan.run = std::gcd(form.type == DType::f64 ? 2U : 4U, plan.is_depthwise() ? plan.groups : plan.filters);
  if (form.axes.at(form.rank - 1).size > most_unrolled_taps) return plan;
  // More pixels share more loads, as long as enough threads are left.
  const std::size_t width = views.y.shape[form.rank];
  const bool is_large = views.y.size() / plan.run >= vectors_of_a_unit * compute_units(call) && width > 4;
  plan.pixels = !is_large ? 4 : round_up(width, 7) < round_up(width, 8) || width % 7 == 0 ? 7 : 8;
  return plan;
}

void convolve_by_threads(const Call& call, const ConvForm& form, const RawView& weights,
                         const ConvViews& all) {
  const auto convolve = [&](std::size_t first, std::size_t end) {
    const ConvViews views = some_images(all, first, end);
    const DirectPlan plan = plan_direct(call, form, views);
    const RawView x = dense_vectors(call, views.x);
    const RawView bias = views.bias ? dense_vectors(call, *views.bias) : weights;
    const RawView residual = views.residual ? dense_vectors(call, *views.residual) : x;
    const std::size_t width = views.y.shape[form.rank];
    const std::size_t items = views.y.size() / plan.run / width * ceil_div(width, plan.pixels);
    launch(call, each_element(call, "conv_direct", items, 128), direct_kernel, Fixed<DirectPlan>{plan},
           Reads{x}, Reads{weights}, Reads{bias}, Reads{residual}, Writes{views.y}, spatial_extents(x),
           spatial_extents(views.y), Mapping{views.activation}, Passed<u32>{static_cast<u32>(items)});
  };
  for_each_run_of_images(call, all.x.shape[0], std::max(all.x.size(), all.y.size()) / all.x.shape[0],
                         convolve);
}

}  // namespace

const ConvMethod conv_by_threads{pack_by_tap, convolve_by_threads};

}  // namespace anywarp::ops
