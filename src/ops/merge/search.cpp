#include "anywarp/merge.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/elements.hpp"
#include "ops/common/key_order.hpp"
#include "ops/elementwise/transform.hpp"

namespace anywarp {
namespace ops {
namespace {

/// `size` is that of `sorted`, in the narrowest type.
void search_kernel(detail::Bound bound, const Less& less, const Elements& sorted, const Elements& needles,
                   const Elements& positions, const Pack& size, const Value<u64>& count) {
  when(global_id() < count, [&] {
    const Pack needle = needles.load(global_id());
    const auto is_before = [&](const Any& i) {
      return bound == detail::Bound::lower ? less(sorted.load(i), needle) : !less(needle, sorted.load(i));
    };
    positions.store(global_id(), {collectives::partition_point(0, size[0], is_before)});
  });
}

}  // namespace
}  // namespace ops

void detail::search(Stream& stream, Bound bound, const Columns& sorted, const Columns& needles,
                    const RawView& positions, const Ordering& ordering) {
  using namespace ops;
  const Call call(stream, bound == Bound::lower ? "lower_bound" : "upper_bound");
  call.moves(needles, needles, positions);  // At least one element of the sorted input for each.
  const Columns output{positions};
  const std::size_t size = require_sequence(call, "the sorted input", sorted);
  require_inputs(call, "the needles", needles, needles.front().shape, "their first part");
  require_outputs(call, "the positions", output, needles.front().shape, "the needles");
  require_apart(call, "the output", output, "the sorted input", sorted, InPlace::never);
  require_apart(call, "the output", output, "the needles", needles, InPlace::any_field);
  launch(call, each_element(call, "search", positions.size()), search_kernel, Fixed<Bound>{bound},
         Comparison::checked(call, ordering, sorted), scalar_inputs(as_bits(sorted)),
         scalar_inputs(as_bits(needles)), scalar_outputs(output), PassedScalars{index_type(size), {size}},
         Passed<u64>{positions.size()});
}

}  // namespace anywarp
