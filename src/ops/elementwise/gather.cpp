#include "anywarp/gather.hpp"

#include "lang/log.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/elements.hpp"
#include "ops/common/views.hpp"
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

/// Each of `places` is an index along the axis, and the position in the source that index 0 would have.
void gather_along_kernel(const Elements& places, const Elements& source, const Elements& output,
                         const Value<u64>& count, const Value<u64>& axis_stride) {
  when(global_id() < count, [&] {
    const Pack place = places.load(global_id());
    output.store(global_id(), source.load(cast<u64>(place[0]) * axis_stride + place[1]));
  });
}

/// The same for a processor's cores, with one of `places` and a block of one warp for each row.
void gather_rows_kernel(const Elements& places, const Elements& source, const Elements& output,
                        const Value<u64>& length) {
  const Pack place = places.load(block_id());
  const Value<u64> first = cast<u64>(place[0]) * length + place[1];
  const auto copy = [&](const Value<u64>& i) {
    output.store(block_id() * length + i, source.load(first + i));
  };
  const Value<u64> in_vectors = length / block_size() * block_size();
  for_range(0U, in_vectors, block_size(), [&](const Value<u64>& at) { copy(at + thread_id()); });
  when(in_vectors + thread_id() < length, [&] { copy(in_vectors + thread_id()); });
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

void detail::gather_along(Stream& stream, const Columns& source, const RawView& indices,
                          const Columns& output) {
  using namespace ops;
  const Call call(stream, "gather");
  call.moves(indices, output, output);
  const Shape& whole = source.front().shape;
  const Shape shape{whole[0], indices.size(), whole[2]};
  require_inputs(call, "the source", source, whole, "its first part");
  require_outputs(call, "the output", output, shape, "the source and the indices");
  if (shape.size() == 0) return;
  constexpr std::size_t shortest_row = 6;
  constexpr std::size_t longest_row = 1 << 16;
  const std::size_t rows = shape[0] * shape[1];
  const bool by_rows = call.runs_on_cores() && shape[2] >= shortest_row && shape[2] <= longest_row &&
                       rows <= call.capabilities().max_dispatch.x;
  const Shape each = with_extent(shape, 2, by_rows ? 1 : shape[2]);
  Columns places{indices.reshape({indices.size(), 1}).broadcast(each)};
  anywarp::indices(whole).append_columns(places);
  places.back() = places.back().slice(1, 0, 1).slice(2, 0, each[2]).broadcast(each);
  const Columns from = as_bits(source);
  const Columns to = as_bits(output);
  if (by_rows) {
    launch(call, {"gather_rows", call.capabilities().warp_size, rows}, gather_rows_kernel,
           scalar_inputs(places), scalar_inputs(from), scalar_outputs(to), Passed<u64>{shape[2]});
  } else {
    launch(call, each_element(call, "gather", shape.size()), gather_along_kernel, scalar_inputs(places),
           scalar_inputs(from), scalar_outputs(to), Passed<u64>{shape.size()}, Passed<u64>{shape[2]});
  }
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
