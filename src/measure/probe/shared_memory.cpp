// Shared memory: its bandwidth, its latency, and the cost of bank conflicts.

#include "measure/probe/session.hpp"

namespace anywarp::measure {
namespace {

constexpr u32 block = 128;
constexpr u32 size = 4096;
constexpr u32 loads_of_a_round = 8;
constexpr u32 rounds = 512;

/// Each word names another. The values come from memory, so no compiler knows them.
Shared<u32> staged(const In<u32>& words) {
  Shared<u32> shared(size);
  for_range(thread_id(), size, block, [&](auto i) { shared[i] = words[i]; });
  sync_block();
  return shared;
}

/// `Words` neighbours at a time, from threads that are `stride` such vectors apart.
template <std::size_t Words>
void read_kernel(In<u32> words, Value<u32> stride, Value<u32> count, Out<u32> sink) {
  const Shared<u32> shared = staged(words);
  Var<u32> bits;
  for_range(0U, count, [&](auto round) {
    constexpr u32 apart = size / 2 / loads_of_a_round;
    const Value<u32> first = (thread_id() * stride + round) * u32{Words} % (size / 2);
    for (u32 i = 0; i < loads_of_a_round; ++i) {
      for (const Value<u32>& word : shared.load_vector<Words>(first + i * apart)) bits ^= word;
    }
  });
  when(bits == size, [&] { sink[0] = bits; });
}

void chase_kernel(In<u32> words, Value<u32> hops, Out<u32> sink) {
  const Shared<u32> shared = staged(words);
  when(thread_id() == 0, [&] {
    Var<u32> at;
    for_range(0U, hops, loads_of_a_round, [&](const auto& /*hop*/) {
      for (u32 i = 0; i < loads_of_a_round; ++i) at = shared[at];
    });
    sink[0] = at;
  });
}

}  // namespace

void measure_shared_memory(Session& session) {
  session.require_gpu("it has no shared memory");
  static const Kernel vectors{{.block = block, .name = "probe_shared", .bounds_checks = false},
                              read_kernel<4>};
  static const Kernel scalars{{.block = block, .name = "probe_banks", .bounds_checks = false},
                              read_kernel<1>};
  static const Kernel chase{{.block = block, .name = "probe_shared_chase", .bounds_checks = false},
                            chase_kernel};
  Stream& stream = session.stream;
  const Array<u32> words(stream, size);
  const Array<u32> sink(stream, 1);
  transform(stream, indices(size), words, [](auto i) { return (5 * i + 1) % size; });
  const auto seconds_of_a_block = [&](const auto& kernel, u32 stride) {
    return session.seconds_per_size(
        [&](std::size_t blocks) { kernel(stream, {.blocks = blocks}, words, stride, rounds, sink); });
  };

  session.found.figures["shared_bandwidth_gbs"] =
      16e-9 * block * rounds * loads_of_a_round / seconds_of_a_block(vectors, 1);
  constexpr u32 hops = 1 << 15;
  session.found.figures["shared_latency_ns"] =
      1e9 *
      session.seconds_per_size(
          [&](std::size_t more) { chase(stream, {.blocks = 1}, words, more * hops, sink); }, 8) /
      hops;

  std::vector<Probe::Point>& curve = session.found.curves["slowdown_by_bank_stride"];
  const double dense = seconds_of_a_block(scalars, 1);
  for (u32 stride = 1; stride <= 32; stride *= 2)
    curve.push_back(
        {static_cast<double>(stride), stride == 1 ? 1 : seconds_of_a_block(scalars, stride) / dense});
}

}  // namespace anywarp::measure
