#include "anywarp/gather.hpp"

#include "lang/log.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/elements.hpp"
#include "ops/elementwise/transform.hpp"

namespace anywarp {
namespace ops {
namespace {

/// Of one thread: enough independent accesses to hide the wait for scattered memory. A processor's core
/// overlaps those of successive warps by itself.
unsigned items_on(const Capabilities& device) { return device.serial_warps ? 1 : 4; }

enum class Direction : u8 { gather, scatter };

/// `indexed` has `extent` elements, and `plain` one for each index. `complaint` is empty unless bad indices
/// are reported.
void move_kernel(Direction direction, const std::string& complaint, const Elements& indices,
                 const Elements& indexed, const Elements& plain, const Value<u64>& count,
                 const Value<u64>& extent) {
  const unsigned items = items_on(capabilities());
  const Value<u64> first = cast<u64>(block_id()) * (items * block_size());
  const Value<u32> here = min(count - first, items * block_size());
  const std::vector<Pack> at = load_striped(indices, first, items, here, {Value<u64>(0)});
  const auto if_inside = [&](unsigned item, const Value<u32>& place, const auto& access) {
    when(at[item][0] < extent, access).otherwise([&] {
      if (!complaint.empty()) lang::write_fault(lang::register_fault(complaint), at[item][0], first + place);
    });
  };
  if (direction == Direction::scatter) {
    const std::vector<Pack> elements = load_striped(plain, first, items, here, plain.zeros());
    return for_each_striped(items, here, [&](unsigned i, const auto& place) {
      if_inside(i, place, [&] { indexed.store(at[i][0], elements[i]); });
    });
  }
  PackVars found(items, indexed.zeros());
  for_each_striped(items, here, [&](unsigned i, const auto& place) {
    if_inside(i, place, [&] { found[i].set(indexed.load(at[i][0])); });
  });
  for_each_striped(items, here,
                   [&](unsigned i, const auto& place) { plain.store(first + place, found[i].get()); });
}

void move_by_index(const Call& call, Direction direction, const Columns& indices, const Columns& indexed,
                   const Columns& plain, BadIndex bad_index) {
  const bool gathers = direction == Direction::gather;
  const std::string complaint =
      bad_index == BadIndex::error
          ? fmt::format("{}: the indices hold {{0}} at position {{1}}, which is outside the {}", call.op,
                        gathers ? "source" : "destination")
          : "";
  const unsigned block = fit_block(call, 256);
  const std::size_t count = indices[0].size();
  launch(call,
         {gathers ? "gather" : "scatter", block,
          ceil_div(count, std::size_t{items_on(call.capabilities())} * block)},
         move_kernel, Fixed<Direction>{direction}, Text{complaint}, scalar_inputs(indices),
         Operands(as_bits(indexed), !gathers, false), Operands(as_bits(plain), gathers, false),
         Passed<u64>{count}, Passed<u64>{indexed[0].size()});
}

}  // namespace

void run_gather(const Call& call, const Columns& source, const RawView& positions,
                const Columns& destination) {
  move_by_index(call, Direction::gather, {positions}, source, destination,
                call.device().checked ? BadIndex::error : BadIndex::skip);
}

}  // namespace ops

void detail::gather(Stream& stream, const Columns& source, const Columns& indices, const Columns& output,
                    IndexOptions options) {
  using namespace ops;
  const Call call(stream, "gather");
  call.moves(indices, output, output);
  require_sequence(call, "the source", source);
  call.require_on_device("the indices", indices[0]);
  require_outputs(call, "the output", output, indices[0].shape, "the indices");
  require_apart(call, "the output", output, "the source", source, InPlace::never);
  require_apart(call, "the output", output, "the indices", indices, InPlace::never);
  move_by_index(call, Direction::gather, indices, source, output, options.bad_index);
}

void detail::scatter(Stream& stream, const Columns& input, const Columns& indices, const Columns& destination,
                     IndexOptions options) {
  using namespace ops;
  const Call call(stream, "scatter");
  call.moves(indices, input, input);
  require_room(call, "the destination", destination, 0, "itself");
  call.require_on_device("the indices", indices[0]);
  const Columns elements = broadcast_inputs(call, input, indices[0].shape);
  require_apart(call, "the destination", destination, "the input", input, InPlace::never);
  require_apart(call, "the destination", destination, "the indices", indices, InPlace::never);
  move_by_index(call, Direction::scatter, indices, destination, elements, options.bad_index);
}

}  // namespace anywarp
