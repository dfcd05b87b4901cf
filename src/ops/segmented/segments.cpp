#include "ops/segmented/segments.hpp"

#include "anywarp/collectives.hpp"
#include "collectives/merge.hpp"
#include "lang/log.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/host.hpp"
#include "ops/elementwise/transform.hpp"

namespace anywarp::ops {
namespace {

void check_offsets_kernel(const std::string& op, const Offsets& offsets, const Value<u64>& elements,
                          const Out<u32>& verdicts) {
  Var<u64> bad = ~u64{0};
  for_range(global_id(), offsets.segments + 1, grid_size(), [&](auto i) {
    const Value<u64> offset = offsets[i];
    bad = select(offset > elements || offset < offsets[max(i, 1U) - 1], min(bad, i), bad);
  });
  const Value<u64> first_bad = block_reduce(bad, minimum);
  when(thread_id() == 0, [&] {
    verdicts[block_id()] = first_bad <= offsets.segments;
    when(first_bad <= offsets.segments, [&] {
      const Value<u64> offset = offsets[first_bad];
      const u32 outside = lang::register_fault(op + ": the offsets leave the input: offset {0} is {1}");
      const u32 backwards = lang::register_fault(op + ": the offsets run backwards: offset {0} is {1}");
      lang::write_fault(select(offset > elements, outside, backwards), first_bad, offset);
    });
  });
}

void cut_kernel(const Offsets& offsets, const Elements& verdicts, const Value<u32>& verdict_count,
                const Out<u64>& cuts, const Value<u64>& steps) {
  Var<u32> faults;
  if (!verdicts.empty()) {
    for_each_in_block(verdict_count, [&](auto i) { faults |= verdicts.load(i)[0]; });
    faults = block_reduce(faults, maximum);
  }
  const Value<u64> window = global_id();
  when(2 * window < cuts.size(), [&] {
    const Value<u64> begin = offsets[0];
    const Value<u64> step = window * steps;
    const auto ends_earlier = [&](const Any& segment) {
      return offsets[segment + 1] - begin + segment < step;
    };
    const Value<u64> ended = collectives::partition_point(0, offsets.segments, ends_earlier, 8);
    cuts[2 * window] = select(faults == 0, ended, 0);
    cuts[2 * window + 1] = select(faults == 0, min(begin + step - ended, offsets[offsets.segments]), 0);
  });
}

}  // namespace

Segments Segments::given(const Call& call, const RawView& offsets, std::size_t elements) {
  if (require_sequence(call, "the offsets", {offsets}) == 0) {
    reject("{}: expected the offsets to have one more element than there are segments, but they have none",
           call.op);
  }
  return {.elements = elements, .count = offsets.size() - 1, .offsets = {offsets}};
}

void Segments::key(Hash& hash, const Capabilities& device) const { scalar_inputs(offsets).key(hash, device); }

Offsets Segments::declare() const {
  return {scalar_inputs(offsets).declare(), Passed<u64>{}.declare(), Passed<u64>{}.declare()};
}

void Segments::bind(Bindings& bindings) const {
  scalar_inputs(offsets).bind(bindings);
  bindings.insert(bindings.end(), {{.value = length}, {.value = count}});
}

Columns find_bad_offsets(const Call& call, const Segments& segments) {
  constexpr std::size_t most_blocks = 1024;
  if (segments.offsets.empty()) return {};
  const unsigned block = fit_block(call, 256);
  const RawView verdicts =
      call.scratch(DType::u32, std::min(ceil_div(segments.count + 1, block), most_blocks));
  launch(call, {"check_offsets", block, verdicts.size()}, check_offsets_kernel, Text{call.op}, segments,
         Passed<u64>{segments.elements}, Typed<u32>{verdicts});
  return {verdicts};
}

std::optional<RawView> offsets_on_host(const Call& call, const Segments& segments) {
  const RawView verdicts = find_bad_offsets(call, segments)[0];
  if (std::ranges::any_of(std::span(host_data<const u32>(call, verdicts), verdicts.size()), std::identity()))
    return std::nullopt;
  RawView wide = call.scratch(DType::u64, segments.count + 1);
  run_transform(call, segments.offsets, {&wide, 1}, nullptr);
  return wide;
}

Windows cut_into_windows(const Call& call, const Segments& segments, std::size_t steps) {
  const Columns verdicts = find_bad_offsets(call, segments);
  const std::size_t count = ceil_div(segments.elements + segments.count, steps);
  const RawView cuts = call.scratch(DType::u64, 2 * (count + 1));
  launch(call, each_element(call, "cut_segments", count + 1, 128), cut_kernel, segments,
         scalar_inputs(verdicts), Passed<u32>{verdicts.empty() ? 0 : static_cast<u32>(verdicts[0].size())},
         Typed<u64>{cuts}, Passed<u64>{steps});
  return {count, cuts};
}

Window::Window(const In<u64>& cuts, const Value<u64>& index)
    : segment(cuts[2 * index]),
      first(cuts[2 * index + 1]),
      ends(cuts[2 * index + 2] - segment),
      elements(cuts[2 * index + 3] - first) {}

}  // namespace anywarp::ops
