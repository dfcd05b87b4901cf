// The kernel that folds windows. Threads take the result in the order of its memory: on a GPU a vector each,
// and on a core a warp takes a stretch of the innermost axis.

#include <ranges>

#include "ops/window/fold.hpp"
#include "runtime/overlap.hpp"

namespace anywarp::ops {
namespace {

/// What is compiled into the kernel, but for its axes.
struct WindowPlan {
  /// The axes that the threads walk, outermost first. All others have one element.
  std::array<u8, max_rank> walked{};
  u8 walked_count = 0;
  /// The elements of a thread's vector.
  u8 run = 1;
  bool on_cores = false;
  bool divides = false;
  DType index = DType::i64;
  WindowFold fold = WindowFold::sum;
};

/// How an axis is cut into units, with the reciprocal of their count.
struct WalkedAxis {
  Any units;
  Value<u32> multiplier;
  Value<u32> shift;
};

constexpr i64 stretch_on_cores = 1024;

i64 element_stride(const RawView& view, std::size_t axis) {
  return view.shape[axis] > 1 ? view.strides[axis] / static_cast<i64>(view.width) : 0;
}

/// The whole problem, as the kernel's argument.
class WindowArgument {
 public:
  struct Traced {
    WindowPlan plan;
    TracedWindows windows;
    detail::Region result;
    std::vector<WalkedAxis> walked;
    Any units;
  };

  WindowArgument(const Call& call, const WindowProblem& problem) : problem_(problem) {
    describe_axes();
    plan_.on_cores = call.capabilities().serial_warps;
    plan_.divides = problem.divisor != 1;
    plan_.index = plan_.on_cores || !fits_31_bits() ? DType::i64 : DType::i32;
    plan_.fold = problem.fold;
    choose_walk();
  }

  std::size_t units() const {
    std::size_t count = 1;
    for (std::size_t place = 0; place < plan_.walked_count; ++place) count *= units_along(place);
    return count;
  }

  void key(Hash& hash) const {
    hash.add(plan_).add_all<AxisForm>(forms_).add(problem_.source.dtype).add(problem_.table.has_value());
    hash.add(problem_.indices ? problem_.indices->dtype : DType::boolean);
  }

  Traced declare() const {
    const auto number = [&] { return Any(detail::declare_parameter(plan_.index)); };
    const DType type = problem_.source.dtype;
    Traced traced{plan_,
                  {plan_.fold, forms_, {}, declare_buffer(type, false), number(), {}, {}, {}},
                  declare_buffer(type, true),
                  {},
                  number()};
    TracedWindows& windows = traced.windows;
    if (problem_.indices) windows.indices = declare_buffer(problem_.indices->dtype, !problem_.transposed);
    if (problem_.table) windows.table = declare_buffer(DType::u32, false);
    if (plan_.divides) windows.divisor.emplace(detail::declare_parameter(detail::at_least_float32(type)));
    while (windows.numbers.size() < numbers_.size())
      windows.numbers.push_back(
          {number(), number(), number(), number(), number(), number(), number(), number()});
    while (traced.walked.size() < plan_.walked_count)
      traced.walked.push_back({number(), Passed<u32>{}.declare(), Passed<u32>{}.declare()});
    return traced;
  }

  void bind(Bindings& bindings) const {
    const auto number = [&](i64 value) {
      bindings.push_back({.value = plan_.index == DType::i64 ? detail::to_bits(value)
                                                             : detail::to_bits(static_cast<i32>(value))});
    };
    const RawView& source = problem_.source;
    Reads{source}.bind(bindings);
    number(static_cast<i64>((source.offset - runtime::extent_of(source).begin) / source.width));
    Writes{problem_.result}.bind(bindings);
    number(static_cast<i64>(units()));
    if (problem_.indices)
      bindings.push_back(runtime::LaunchArgument::of(*problem_.indices, !problem_.transposed));
    if (problem_.table) Reads{*problem_.table}.bind(bindings);
    if (plan_.divides) real_argument(detail::at_least_float32(source.dtype), problem_.divisor).bind(bindings);
    for (const AxisNumbers<i64>& axis : numbers_)
      std::ranges::for_each(std::bit_cast<std::array<i64, 8>>(axis), number);
    for (std::size_t place = 0; place < plan_.walked_count; ++place) {
      number(static_cast<i64>(units_along(place)));
      const Reciprocal reciprocal(plan_.index == DType::i32 ? units_along(place) : 1);
      bindings.insert(bindings.end(), {{.value = reciprocal.multiplier}, {.value = reciprocal.shift}});
    }
  }

 private:
  /// The inner axes of a box are unrolled, as far as they have few taps together.
  void describe_axes() {
    const std::size_t rank = problem_.axes.size();
    forms_.resize(rank);
    numbers_.resize(rank);
    i64 taps_left = 32;
    i64 index_stride = 1;
    for (std::size_t axis = rank; axis-- > 0;) {
      const AxisWindows& own = problem_.axes[axis];
      const auto from = static_cast<i64>(problem_.source.shape[axis]);
      const auto to = static_cast<i64>(problem_.result.shape[axis]);
      const i64 stride = element_stride(problem_.source, axis);
      const i64 taps = most_taps(own, problem_.transposed, from, to);
      forms_[axis] = {
          own.stride,          own.dilation, taps <= taps_left ? static_cast<u32>(taps) : 0, own.kind,
          problem_.transposed, stride == 1,  problem_.fold == WindowFold::padded_mean};
      numbers_[axis] = {from, to, stride, index_stride, own.size, own.before, own.after, own.table_start};
      taps_left = std::max<i64>(taps_left / taps, 1);
      if (own.kind != AxisWindows::Kind::single) index_stride *= problem_.transposed ? to : from;
    }
  }

  /// Whether all of the kernel's integers do, the products in axis.cpp included.
  bool fits_31_bits() const {
    constexpr double most = 1 << 30;
    const runtime::Extent extent = runtime::extent_of(problem_.source);
    const auto fits = [&](auto... factors) { return (static_cast<double>(factors) * ...) < most; };
    for (std::size_t axis = 0; axis < forms_.size(); ++axis) {
      const AxisWindows& own = problem_.axes[axis];
      if (!fits(own.dilation, 2 * std::max(own.dilation, own.size)) ||
          !fits(4, std::max({own.stride, own.before, own.after})) ||
          (own.kind == AxisWindows::Kind::adaptive &&
           !fits(numbers_[axis].source_length, numbers_[axis].result_length)))
        return false;
    }
    return fits((extent.end - extent.begin) / problem_.source.width) && fits(problem_.source.size()) &&
           fits(problem_.result.size()) && (!problem_.table || fits(problem_.table->size()));
  }

  void choose_walk() {
    const RawView& source = problem_.source;
    const RawView& result = problem_.result;
    for (std::size_t axis = 0; axis < forms_.size(); ++axis) {
      if (result.shape[axis] > 1) plan_.walked[plan_.walked_count++] = static_cast<u8>(axis);
    }
    plan_.walked_count = std::max<u8>(plan_.walked_count, 1);
    const std::span walked = std::span(plan_.walked).first(plan_.walked_count);
    std::ranges::stable_sort(walked, std::greater{}, [&](u8 axis) { return result.strides[axis]; });

    const std::size_t inner = walked.back();
    if (plan_.on_cores || forms_[inner].kind != AxisWindows::Kind::single || !forms_[inner].is_dense) return;
    // A vector's bytes are the greatest power of two that divides all of these.
    u64 bits = 16 | (source.buffer->address() + source.offset) | result.shape[inner] * result.width;
    for (std::size_t axis = 0; axis < forms_.size(); ++axis) {
      if (axis != inner) bits |= static_cast<u64>(element_stride(source, axis)) * source.width;
    }
    plan_.run = static_cast<u8>((bits & -bits) / source.width);
  }

  std::size_t units_along(std::size_t place) const {
    const std::size_t length = problem_.result.shape[plan_.walked[place]];
    return place + 1 < plan_.walked_count ? length
                                          : ceil_div(length, plan_.on_cores ? stretch_on_cores : plan_.run);
  }

  const WindowProblem& problem_;
  WindowPlan plan_;
  std::vector<AxisForm> forms_;
  std::vector<AxisNumbers<i64>> numbers_;
};

void store_run(const detail::Region& memory, const Any& offset, std::span<const Any> values) {
  Pack converted;
  for (const Any& value : values) converted.push_back(cast(value, memory.dtype()));
  if (converted.size() == 1) return memory.store(offset, converted);
  memory.store_vector(offset, converted);
}

void window_kernel(const WindowArgument::Traced& traced) {
  const WindowPlan& plan = traced.plan;
  const TracedWindows& windows = traced.windows;
  const Any unit = plan.on_cores ? cast(block_id(), plan.index) : cast(global_id(), plan.index);
  const std::size_t inner = plan.walked[plan.walked_count - 1];
  const Any& length = windows.numbers[inner].result_length;

  Pack position(windows.forms.size(), cast(0, plan.index));
  Any rest = unit;
  Any line = cast(0, plan.index);
  for (std::size_t place = plan.walked_count; place-- > 1;) {
    const WalkedAxis& axis = traced.walked[place];
    const Value<u32> narrow = rest;
    const Any quotient = plan.index == DType::i32
                             ? cast((mul_high(narrow, axis.multiplier) + narrow) >> axis.shift, plan.index)
                             : rest / axis.units;
    position[plan.walked[place]] = rest - quotient * axis.units;
    rest = quotient;
    if (place + 1 == plan.walked_count) line = quotient;
  }
  position[plan.walked[0]] = rest;

  const auto fold_at = [&](const Any& along) {
    Pack at;
    for (std::size_t axis = 0; axis < position.size(); ++axis)
      at.push_back(axis == inner ? along : position[axis]);
    const Pack folded = windows.fold_at(at, plan.run);
    const Any offset = line * length + along;
    store_run(traced.result, offset, std::span(folded).first(plan.run));
    if (folded.size() > plan.run)
      store_run(windows.indices.value(), offset, std::span(folded).last(plan.run));
  };
  if (!plan.on_cores)
    return void(when(unit < traced.units, [&] { fold_at(position[inner] * int{plan.run}); }));
  const Any start = position[inner] * stretch_on_cores;
  const Any end = min(start + stretch_on_cores, length);
  for_range(start, end, block_threads(), [&](const Any& first) {
    const Any along = first + cast(thread_id(), plan.index);
    when(along < end, [&] { fold_at(along); });
  });
}

}  // namespace

void fold_windows(const Call& call, const WindowProblem& problem) {
  if (problem.source.dtype == DType::f64 && !call.capabilities().float64)
    fail(ErrorCode::unsupported, "{}: {} has no double precision", call.op, call.device().info().id);
  call.moves(problem.source, problem.result);
  if (problem.indices) call.moves(*problem.indices);
  const WindowArgument argument(call, problem);
  const Launch shape = call.capabilities().serial_warps
                           ? Launch{"fold_windows", call.capabilities().warp_size, argument.units()}
                           : each_element(call, "fold_windows", argument.units());
  launch(call, shape, window_kernel, argument);
}

}  // namespace anywarp::ops
