// The device's memory and its last cache.

#include <cstring>

#include "base/parallel.hpp"
#include "measure/probe/session.hpp"

namespace anywarp::measure {
namespace {

constexpr u32 line_words = 32;

u32* host_words(const View<u32>& view) { return reinterpret_cast<u32*>(detail::host_address(view.raw())); }

/// The first word of each line of 128 bytes names the next. A linear congruence visits them all, in an order
/// that no prefetcher follows.
void link_lines(Stream& stream, const View<u32>& words) {
  const auto lines = static_cast<u32>(words.size() / line_words);
  transform(stream, indices(lines), words.slice_axis(0, 0, words.size(), line_words), [&](auto line) {
    return ((cast<u32>(line) * 1664525U + 1013904223U) & arg(lines - 1)) * line_words;
  });
}

void chase_kernel(In<u32> words, Out<u32> place, Value<u32> hops) {
  Var<u32> at = place[0];
  for_range(0U, hops, [&](const auto& /*hop*/) { at = words[at]; });
  place[0] = at;
}

/// Each run goes on where the last ended, so a large set is not in the cache.
double seconds_of_a_hop(Session& session, const View<u32>& words) {
  static const Kernel chase{{.block = 1, .name = "probe_chase", .bounds_checks = false}, chase_kernel};
  constexpr u32 hops = 4096;
  link_lines(session.stream, words);
  const Array<u32> place = upload(session.stream, std::array{0U});
  const auto run = [&](u32 count) {
    if (!session.is_cpu()) return chase(session.stream, {.blocks = 1}, words, place, count);
    const u32* all = host_words(words);
    u32& at = *host_words(place);
    for (u32 hop = 0; hop < count; ++hop) at = all[at];
  };
  reduce(session.stream, words, plus);  // It brings them into the cache, as far as they fit.
  // The difference leaves out the launch, and the first round through a cache that each launch empties.
  const double longer = session.device_seconds([&] { run(3 * hops); });
  const double shorter = session.device_seconds([&] { run(hops); });
  return longer > shorter ? (longer - shorter) / (2 * hops) : longer / (3 * hops);
}

constexpr u32 read_block = 128;
constexpr u32 loads_of_a_thread = 8;

/// The test keeps the loads, and no zeros pass it.
void keep(const Value<u32>& bits, const Out<u32>& sink) {
  when(bits == 1, [&] { sink[0] = bits; });
}

/// Neighbouring blocks take different tiles, so a compute unit's own cache seldom has what it reads.
void read_tiles_kernel(In<u32> words, Out<u32> sink) {
  constexpr u32 tile = 4 * read_block * loads_of_a_thread;
  const In<u32> mine = words.from((block_id() * tile & (cast<u32>(words.size()) - 1)) + 4 * thread_id());
  Value<u32> bits = 0;
  for (u32 i = 0; i < loads_of_a_thread; ++i) {
    for (const Value<u32>& word : mine.load_vector<4>(4 * read_block * i)) bits |= word;
  }
  keep(bits, sink);
}

void read_strided_kernel(In<u32> words, Out<u32> sink, Value<u32> stride) {
  const Value<u32> first = block_id() * (read_block * loads_of_a_thread) + thread_id();
  Value<u32> bits = 0;
  for (u32 i = 0; i < loads_of_a_thread; ++i) bits |= words[(first + read_block * i) * stride];
  keep(bits, sink);
}

Array<u32> zeros(Session& session, std::size_t bytes) {
  Array<u32> words(session.stream, bytes / 4);
  fill(session.stream, words, 0);
  return words;
}

/// Calls `read(first, count)` with each core's share, and keeps what they find.
void read_on_all_cores(const View<u32>& words, const std::function<u32(const u32*, std::size_t)>& read) {
  const std::size_t share = words.size() / worker_count();
  parallel_for(worker_count(), [&](std::size_t core) {
    u32* mine = host_words(words) + core * share;
    *mine = read(mine, share);
  });
}

}  // namespace

void measure_memory_bandwidth(Session& session) {
  const Array<u32> from(session.stream, session.large_bytes() / 4);
  const Array<u32> to(session.stream, from.size());
  fill_bits(session.stream, from, 1);
  // Several, so that the way of the first to an idle device counts for little.
  const double seconds = session.seconds_per_size([&](std::size_t copies) {
    for (std::size_t i = 0; i < copies; ++i)
      session.is_cpu() ? copy(session.stream, from, to)
                       : transform(session.stream, from, to, std::identity());
  });
  session.found.figures["memory_bandwidth_gbs"] = 2e-9 * static_cast<double>(session.large_bytes()) / seconds;
}

void measure_latencies(Session& session) {
  const Array<u32> words = zeros(session, session.large_bytes());
  std::vector<Probe::Point>& curve = session.found.curves["latency_ns_by_bytes"];
  for (std::size_t bytes = 4 << 10; bytes <= session.large_bytes(); bytes *= 2)
    curve.push_back({static_cast<double>(bytes), 1e9 * seconds_of_a_hop(session, words.slice(0, bytes / 4))});
  session.found.figures["memory_latency_ns"] = curve.back().y;
}

/// No API but CUDA tells the cache's size. Half the largest set that is much nearer than memory is surely in
/// it.
void measure_cache_bandwidth(Session& session) {
  constexpr double much_nearer = 0.6;
  constexpr double least_bytes = 256 << 10;
  const std::vector<Probe::Point>& curve = session.found.curves["latency_ns_by_bytes"];
  const auto near = std::find_if(curve.rbegin(), curve.rend(), [&](const Probe::Point& point) {
    return point.y < much_nearer * curve.back().y;
  });
  if (near == curve.rend() || near->x < least_bytes)
    fail(ErrorCode::unsupported, "the latencies show no such cache");
  const Probe::Point inside = *std::next(near);
  session.found.figures["l2_working_set_bytes"] = inside.x;
  session.found.figures["l2_latency_ns"] = inside.y;

  static const Kernel read_tiles{{.block = read_block, .name = "probe_cache", .bounds_checks = false},
                                 read_tiles_kernel};
  const Array<u32> words = zeros(session, static_cast<std::size_t>(inside.x));
  const Array<u32> sink(session.stream, 1);
  const std::size_t tiles = words.size() / (4 * read_block * loads_of_a_thread);
  const double seconds = session.seconds_per_size(
      [&](std::size_t rounds) {
        if (!session.is_cpu()) return read_tiles(session.stream, {.blocks = rounds * tiles}, words, sink);
        read_on_all_cores(words, [&](const u32* first, std::size_t count) {
          u32 found = 0;  // The C library searches with the widest vectors that the processor has.
          for (std::size_t round = 0; round < rounds; ++round)
            found += std::memchr(first, static_cast<int>(1 + round % 255), 4 * count) != nullptr ? 1 : 0;
          return found;
        });
      },
      1 << 16);
  session.found.figures["l2_bandwidth_gbs"] = 1e-9 * inside.x / seconds;
}

void measure_strides(Session& session) {
  static const Kernel read_strided{{.block = read_block, .name = "probe_stride", .bounds_checks = false},
                                   read_strided_kernel};
  const Array<u32> words = zeros(session, session.large_bytes());
  const Array<u32> sink(session.stream, 1);
  std::vector<Probe::Point>& curve = session.found.curves["slowdown_by_stride"];
  double dense = 0;
  for (u32 stride = 1; stride <= 32; stride *= 2) {
    const double seconds = stride * session.device_seconds([&] {
      if (!session.is_cpu())
        return read_strided(session.stream, {.threads = words.size() / stride / loads_of_a_thread}, words,
                            sink, stride);
      read_on_all_cores(words, [&](const u32* first, std::size_t count) {
        u32 bits = 0;
        for (std::size_t i = 0; i < count; i += stride) bits |= first[i];
        return bits;
      });
    });
    if (stride == 1) dense = seconds;
    curve.push_back({static_cast<double>(stride), seconds / dense});
  }
}

}  // namespace anywarp::measure
