// The best k of a line lie in the k chunks whose own best are best. So one reading of the keys leaves two far
// smaller problems of the same kind, whatever the keys are. Chunks keep their order, which breaks ties as a
// stable sort does.

#include "anywarp/top_k.hpp"

#include "ops/axis/lines.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/common/views.hpp"
#include "ops/elementwise/transform.hpp"
#include "ops/sort/cpu.hpp"
#include "ops/sort/sort.hpp"

namespace anywarp {
namespace ops {
namespace {

/// Loads that a thread has under way.
constexpr unsigned items = 8;

/// Lines up to this length are sorted whole.
constexpr std::size_t sorted_at_once = 2048;
/// The CPU sorts shorter lines whole, many at once.
constexpr std::size_t shortest_to_sift = 128;

Thresholds::Sizes find_top_k_thresholds(const Call& call, DType /*type*/) {
  return {call.runs_natively() ? shortest_to_sift : sorted_at_once};
}
const Thresholds top_k_thresholds{"top_k", find_top_k_thresholds};

/// Lines of keys, as a kernel's argument. It gives them as unsigned integers of which the least is best.
struct Ranked {
  struct Traced {
    /// Past the line's end they are the worst possible.
    Any at(const Value<u64>& line, const Value<u64>& position) const {
      const Any key = keys[line * length + min(position, length - 1)];
      return select(position < length,
                    cast(ordered_bits(key, infinity) ^ cast(flip, key.dtype()), key.dtype()),
                    cast(-1, key.dtype()));
    }

    In<Dynamic> keys;
    Value<u64> length;
    Value<u64> flip;
    u64 infinity;
  };

  void key(Hash& hash) const { hash.add(keys.dtype); }
  Traced declare() const {
    return {Reads{as_bits(keys)}.declare(), Passed<u64>{}.declare(), Passed<u64>{}.declare(),
            infinity_bits(keys.dtype)};
  }
  void bind(Bindings& bindings) const {
    Reads{keys}.bind(bindings);
    bindings.insert(bindings.end(), {{.value = keys.shape[1]}, {.value = KeyOrder(keys.dtype, order).flip}});
  }

  const RawView& keys;
  Order order;
};

/// Each warp takes `items` rows of consecutive keys, which are a whole number of chunks.
void leaders_kernel(unsigned chunk, const Ranked::Traced& ranked, const Out<Dynamic>& leaders,
                    const Value<u64>& lines) {
  const unsigned span = items * warp_size();
  const Value<u64> spans = (ranked.length + (span - 1)) / span;
  const Value<u64> chunks = (ranked.length + (chunk - 1)) / chunk;
  const Value<u64> warp = global_id() / warp_size();
  const Value<u64> line = warp / spans;
  const Value<u64> mine = (warp - line * spans) * span + lane_id();
  Pack keys;
  for (unsigned i = 0; i < items; ++i)
    keys.push_back(ranked.at(min(line, lines - 1), mine + i * warp_size()));

  const unsigned team = std::min(chunk, warp_size());
  for (unsigned i = 0; i < items; i += chunk / team) {
    Any best = keys[i];
    for (unsigned row = 1; row < chunk / team; ++row) best = min(best, keys[i + row]);
    for (unsigned distance = 1; distance < team; distance *= 2) best = min(best, shuffle_xor(best, distance));
    const Value<u64> position = mine + i * warp_size();
    when(lane_id() % team == 0 && position < ranked.length && line < lines,
         [&] { leaders[line * chunks + position / chunk] = best; });
  }
}

/// Where a candidate stands in its line, given the `k` chunks that were chosen from each.
Value<u64> origin_of(const Value<u64>& line, const Value<u64>& candidate, const In<Dynamic>& chosen,
                     const Value<u64>& k, unsigned chunk) {
  return cast<u64>(chosen[line * k + candidate / chunk]) * chunk + candidate % chunk;
}

void candidates_kernel(unsigned chunk, const Ranked::Traced& ranked, const In<Dynamic>& chosen,
                       const Out<Dynamic>& candidates, const Value<u64>& k) {
  when(global_id() < candidates.size(), [&] {
    const Value<u64> line = global_id() / (k * chunk);
    candidates[global_id()] =
        ranked.at(line, origin_of(line, global_id() - line * k * chunk, chosen, k, chunk));
  });
}

void origins_kernel(unsigned chunk, const Elements& winners, const In<Dynamic>& chosen,
                    const Out<Dynamic>& positions, const Value<u64>& k) {
  when(global_id() < positions.size(), [&] {
    positions[global_id()] = origin_of(global_id() / k, winners.load(global_id())[0], chosen, k, chunk);
  });
}

void pick_kernel(const In<Dynamic>& keys, const Elements& positions, const Elements& best,
                 const Elements& indices, const Value<u64>& length, const Value<u64>& k,
                 const Value<u64>& count) {
  when(global_id() < count, [&] {
    const Pack position = positions.load(global_id());
    best.store(global_id(), {keys[global_id() / k * length + position[0]]});
    indices.store(global_id(), position);
  });
}

/// The positions of the best `k` in each line of a contiguous matrix, best first.
RawView best_positions(const Call& call, const RawView& keys, std::size_t k, Order order) {
  const std::size_t lines = keys.shape[0];
  const std::size_t length = keys.shape[1];
  if (call.runs_natively() && length >= std::max(4 * k, shortest_to_sift) && length <= low_bits(32)) {
    RawView positions = call.scratch(DType::i64, {lines, k});
    top_k_on_cpu(call, KeyOrder(keys.dtype, order), keys, positions);
    return positions;
  }
  if (length <= std::max(8 * k, sorted_at_once)) return find_order(call, {keys}, order).slice(1, 0, k);

  const std::size_t span = std::size_t{items} * call.capabilities().warp_size;
  const Fixed<unsigned> chunk{
      static_cast<unsigned>(std::min(std::size_t{1} << (std::bit_width(length / k) - 1) / 2, span))};
  const Ranked ranked{keys, order};
  const DType bits = detail::bits_type(keys.dtype);
  const RawView leaders = call.scratch(bits, {lines, ceil_div(length, chunk.value)});
  launch(call, each_element(call, "chunk_leaders", lines * round_up(length, span) / items), leaders_kernel,
         chunk, ranked, Writes{leaders}, Passed<u64>{lines});

  const RawView best_chunks = best_positions(call, leaders, k, Order::ascending);
  const RawView chosen = call.scratch(best_chunks.dtype, {lines, k});
  sort_lines(call, {{best_chunks}}, {{chosen}}, Order::ascending);
  const RawView candidates = call.scratch(bits, {lines, k * chunk.value});
  launch(call, each_element(call, "candidates", candidates.size()), candidates_kernel, chunk, ranked,
         Reads{chosen}, Writes{candidates}, Passed<u64>{k});

  const Columns winners{best_positions(call, candidates, k, Order::ascending)};
  RawView positions = call.scratch(index_type(length), {lines, k});
  launch(call, each_element(call, "origins", positions.size()), origins_kernel, chunk, scalar_inputs(winners),
         Reads{chosen}, Writes{positions}, Passed<u64>{k});
  return positions;
}

}  // namespace
}  // namespace ops

void detail::top_k(Stream& stream, const RawView& keys, const RawView& best, const Columns& indices,
                   const TopKOptions& options) {
  using namespace ops;
  const Call call(stream, "top_k");
  call.moves(keys, best, indices);
  call.require_on_device("the keys", keys);
  const std::size_t axis = require_axis(call, options.axis, keys.shape);
  const std::size_t length = keys.shape[axis];
  const std::size_t k = best.shape.rank() == keys.shape.rank() ? best.shape[axis] : 0;
  require_outputs(call, "the output", {best}, with_extent(keys.shape, axis, k),
                  "the keys with k along the axis");
  require_outputs(call, "the indices", indices, best.shape, "the output");
  if (k > length)
    reject("top_k: expected the output to have at most the keys' {} elements along the axis, but it has {}",
           length, k);
  require_apart(call, "an output", joined({best}, indices), "the keys", {keys}, InPlace::never);
  require_apart(call, "the output for indices", indices, "that for keys", {best}, InPlace::never);
  if (best.size() == 0) return;

  const RawView lines =
      make_contiguous(call, with_axis_last(keys, axis)).reshape({keys.size() / length, length});
  const Columns positions{best_positions(call, lines, k, options.order)};
  const Columns best_out{as_bits(with_axis_last(best, axis))};
  const Columns indices_out = indices.empty() ? indices : Columns{with_axis_last(indices[0], axis)};
  launch(call, each_element(call, "pick_best", best.size()), pick_kernel, Reads{as_bits(lines)},
         scalar_inputs(positions), scalar_outputs(best_out), scalar_outputs(indices_out), Passed<u64>{length},
         Passed<u64>{k}, Passed<u64>{best.size()});
}

}  // namespace anywarp
