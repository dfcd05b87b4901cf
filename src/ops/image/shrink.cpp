// Shrinking along one axis. The inputs under an output's triangle are its taps, and each input is a tap of
// two outputs at most. Several threads share an output that has many taps, so that any ratio fills the
// device.

#include "ops/image/shrink.hpp"

#include "ops/axis/lines.hpp"
#include "ops/common/elements.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/elementwise/transform.hpp"
#include "ops/reduce/reduce.hpp"

namespace anywarp::ops {
namespace {

constexpr std::size_t taps_of_a_thread = 64;

/// The ratio up to which one thread makes an output.
const Thresholds shrink_thresholds{
    "resample", [](const Call& /*call*/, DType /*type*/) { return Thresholds::Sizes{taps_of_a_thread / 2}; }};

/// Describes the taps of each of the `shares` threads of each output. The threads take the taps in turn, so
/// that their loads coalesce. A thread gets its first tap, how many it has, the first one's distance from the
/// output in units of `1 / denominator`, and the reciprocal of the sum of all the output's weights.
void plan_taps_kernel(const Pack& map, const Value<u64>& shares, const Elements& plans) {
  const auto axis = detail::unpack<TracedMap>(map);
  const DType real = plans.zeros().back().dtype();
  const Value<i64> output = global_id() / shares;
  const Value<i64> share = global_id() % shares;
  when(output < axis.outputs, [&] {
    const Value<i64> centre = output * axis.step + axis.start;
    const auto distance = [&](const Value<i64>& tap) { return tap * axis.denominator - centre; };
    const auto first_after = [&](const Value<i64>& place) {
      return min(max(place + axis.denominator, 0) / axis.denominator, axis.inputs);
    };
    const Value<i64> first = first_after(centre - axis.step);
    const Value<i64> middle = first_after(centre);
    const Value<i64> end = first_after(centre + axis.step - 1);
    // On each side of the peak, the weights are an arithmetic series.
    const auto sum_of_weights = [&](const Value<i64>& from, const Value<i64>& to) {
      return cast(2 * axis.step - abs(distance(from) + distance(to - 1)), real) * cast(to - from, real) / 2;
    };
    plans.store(global_id(), {first + share, (cast<u64>(end - first - share) + shares - 1) / shares,
                              cast(distance(first + share), real),
                              1 / (sum_of_weights(first, middle) + sum_of_weights(middle, end))});
  });
}

/// A weighted sum, with the least and the greatest of its elements.
Pack combine_averages(const Pack& a, const Pack& b) {
  return {a[0] + b[0], min(a[1], b[1]), max(a[2], b[2])};
}

detail::Monoid average_monoid(DType real) {
  const auto combine = [](const Pack& both) {
    return combine_averages({both.begin(), both.begin() + 3}, {both.begin() + 3, both.end()});
  };
  return {.function = detail::trace_function(detail::Types(6, real), combine),
          .types = detail::Types(3, real),
          .identity = {0, detail::builtin_identity(Builtin::minimum, real),
                       detail::builtin_identity(Builtin::maximum, real)}};
}

/// Rounding errors never take an average outside its elements, so a flat area stays exactly flat.
Any finish_average(const Pack& average, DType type) {
  return rounded_for(type, min(max(average[0], average[1]), average[2]));
}

/// A thread's job is where its line starts in the input, and then its plan. The results are finished if they
/// have one scalar.
void average_kernel(const In<Dynamic>& input, const Elements& jobs, const Elements& results, const Pack& map,
                    const Value<u64>& shares, const Value<u64>& inner, const Value<u64>& threads) {
  const auto axis = detail::unpack<TracedMap>(map);
  when(global_id() < threads, [&] {
    const Pack job = jobs.load(global_id());
    const Value<u64> first = cast<u64>(job[0]) + cast<u64>(job[1]) * inner;
    const DType real = job[3].dtype();
    const Any peak = cast(axis.step, real);
    const Any spacing = cast(shares * axis.denominator, real);
    const Value<u64> stride = shares * inner;
    constexpr float infinity = std::numeric_limits<float>::infinity();
    PackVar average(Pack{cast(0, real), cast(infinity, real), cast(-infinity, real)});
    for_range(0U, cast<u32>(job[2]), [&](auto i) {
      const Any element = cast(input[first + i * stride], real);
      // A weight is a whole number above zero, though a long distance is rounded.
      const Any weight = max(peak - abs(job[3] + cast(i, real) * spacing), 1) * job[4];
      average.set(combine_averages(average.get(), {weight * element, element, element}));
    });
    const Pack types = results.zeros();
    results.store(global_id(),
                  types.size() == 1 ? Pack{finish_average(average.get(), types[0].dtype())} : average.get());
  });
}

}  // namespace

void shrink_axis(const Call& call, const RawView& input, const RawView& output, std::size_t axis,
                 Alignment alignment, DType real) {
  const Lines lines = Lines::along(input.shape, axis);
  const AxisMap<u64> map = map_axis(lines.length, output.shape[axis], alignment);
  const std::size_t most_taps =
      std::clamp<std::size_t>(ceil_div(2 * map.step, map.denominator), 1, map.inputs);
  const std::size_t shares = ceil_div(most_taps, taps_of_a_thread);

  Columns plans;
  for (const DType type : {DType::u32, DType::u32, real, real})
    plans.push_back(call.scratch(type, {map.outputs * shares, 1}));
  launch(call, each_element(call, "plan_taps", plans[0].size()), plan_taps_kernel, passed(map),
         Passed<u64>{shares}, scalar_outputs(plans));

  const Shape threads{lines.outer, plans[0].size(), lines.inner};
  Columns jobs{detail::columns_of(indices({lines.outer, lines.length, lines.inner}))[0].slice(1, 0, 1)};
  jobs = joined(jobs, plans);
  for (RawView& column : jobs) column = column.broadcast(threads);
  const auto average_into = [&](const Columns& results) {
    launch(call, each_element(call, "average_taps", threads.size()), average_kernel, Reads{input},
           scalar_inputs(jobs), scalar_outputs(results), passed(map), Passed<u64>{shares},
           Passed<u64>{lines.inner}, Passed<u64>{threads.size()});
  };
  if (shares == 1) return average_into({output});

  const detail::Monoid monoid = average_monoid(real);
  const Columns parts = scratch_for(call, monoid, threads.size());
  average_into(parts);
  const Columns averages = scratch_for(call, monoid, output.size());
  reduce_lines(call, {lines.outer * map.outputs, shares, lines.inner}, parts, monoid, averages);
  const detail::Function finish = detail::trace_function(
      monoid.types, [&](const Pack& average) { return Pack{finish_average(average, output.dtype)}; });
  run_transform(call, averages, {&output, 1}, &finish);
}

}  // namespace anywarp::ops
