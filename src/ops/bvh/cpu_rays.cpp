// Rays on the CPU. A single ray stalls at every node, on a load or on a branch that cannot be predicted. So a
// core keeps many under way, and takes them through a node each, eight to a vector, with no branch. A
// lane whose ray ends starts the next at once, where a kernel's would wait for the rest of its warp.

#include "base/parallel.hpp"
#include "base/vectorised.hpp"
#include "ops/bvh/intersector.hpp"
#include "ops/bvh/morton.hpp"
#include "ops/bvh/rays.hpp"
#include "ops/bvh/slabs.hpp"
#include "ops/common/host.hpp"

#pragma GCC diagnostic ignored "-Wpsabi"  // No vector crosses a call.

namespace anywarp::ops::bvh {
namespace {

using Four [[gnu::vector_size(16)]] = float;
using Floats [[gnu::vector_size(32)]] = float;
using Ints [[gnu::vector_size(32)]] = i32;

/// The four words from `word` on, each of eight nodes.
[[gnu::always_inline]] inline std::array<Floats, 4> transposed(const std::array<const u32*, 8>& nodes,
                                                               u32 word) {
  std::array<Floats, 4> rows;
  for (u32 i = 0; i < 4; ++i) {
    Four low;
    Four high;
    std::memcpy(&low, nodes[i] + word, sizeof low);
    std::memcpy(&high, nodes[i + 4] + word, sizeof high);
    rows[i] = __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
  }
  std::array<Floats, 4> mixed;
  for (u32 i = 0; i < 4; i += 2) {
    mixed[i] = __builtin_shufflevector(rows[i], rows[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
    mixed[i + 1] = __builtin_shufflevector(rows[i], rows[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
  }
  for (u32 i = 0; i < 2; ++i) {
    rows[2 * i] = __builtin_shufflevector(mixed[i], mixed[i + 2], 0, 1, 8, 9, 4, 5, 12, 13);
    rows[2 * i + 1] = __builtin_shufflevector(mixed[i], mixed[i + 2], 2, 3, 10, 11, 6, 7, 14, 15);
  }
  return rows;
}

/// Eight rays against the nodes that they are at.
struct alignas(32) Packet {
  /// It replaces each node on its stack by none, one or both of its children, with the nearer on top.
  [[gnu::always_inline]] void test(const std::array<const u32*, 8>& nodes, float near) {
    std::array<Floats, 2> in{Floats{} + near, Floats{} + near};
    std::array<Floats, 2> out{far, far};
    for (u32 axis = 0; axis < 3; ++axis) {
      const auto& [inverse, early, late] = crossings[axis];
      const std::array ends = transposed(nodes, 4 * axis);
      const Ints falls = reinterpret_cast<Ints>(inverse) < 0;
      for (u32 box = 0; box < 2; ++box) {
        const Floats enters = (falls ? ends[2 + box] : ends[box]) * inverse + early;
        const Floats leaves = (falls ? ends[box] : ends[2 + box]) * inverse + late;
        in[box] = enters > in[box] ? enters : in[box];
        out[box] = leaves < out[box] ? leaves : out[box];
      }
    }
    const Ints first = in[0] <= out[0];
    const Ints second = in[1] <= out[1];
    const Ints second_is_lower = ~first | (second & (in[0] <= in[1]));
    const std::array children = transposed(nodes, children_word);
    lower = reinterpret_cast<Ints>(second_is_lower ? children[1] : children[0]);
    upper = reinterpret_cast<Ints>(second_is_lower ? children[0] : children[1]);
    rise = -1 - first - second;
  }

  std::array<Crossing<Floats>, 3> crossings;
  Floats far;
  Ints lower, upper, rise;
};

/// A `RayJob`, in the host's memory.
struct HostJob {
  std::span<const u32> nodes;
  std::span<const float> coordinates;
  std::span<const Ray<float>> rays;
  std::span<const u64> order;
  RayOptions options;
  std::span<Hit<float>> hits;
  std::span<u8> flags;
};

template <class T>
std::span<T> span_of(const Call& call, const View<T>& view) {
  if (view.empty()) return {};
  return {host_data<T>(call, view.raw()), view.size()};
}

/// One core's share of the rays.
template <Kind Primitives>
class Batch {
 public:
  Batch(const HostJob& job, u32 first, u32 end)
      : job_(job), next_(first), end_(end), unfinished_(end - first) {}

  void run() {
    for (u32 lane = 0; lane < width; ++lane) start_next(lane);
    for (advance(); unfinished_ != 0; advance()) interruption_point();
  }

 private:
  static constexpr u32 width = 32;
  static constexpr u32 no_ray = ~0U;

  struct Lane {
    u32 ray;
    Hit<float> hit;
    std::optional<Intersector<Primitives, float>> intersector;
    std::array<u32, most_depth + 3> stack;
  };

  /// Takes a bounded number of steps, since a ray may have to visit the whole tree.
  ANYWARP_VECTORISED [[gnu::flatten]] void advance() {
    for (u32 step = 0; step < 4096 && unfinished_ != 0; ++step) {
      for (u32 at_leaves = descend(); at_leaves != 0; at_leaves &= at_leaves - 1)
        intersect(std::countr_zero(at_leaves));
    }
  }

  /// With no ray left, the lane idles on one that enters nothing.
  void start_next(u32 i) {
    Lane& lane = lanes_[i];
    Packet& packet = packets_[i / 8];
    lane.ray = no_ray;
    lane.hit = {infinity, -1, 0, 0};
    lane.stack[0] = no_child;
    tops_[i] = &lane.stack[1];
    at_[i] = 0;
    packet.far[i % 8] = -1;
    if (next_ == end_) return;

    lane.ray = job_.order.empty() ? next_ : number_in(job_.order[next_], number_bits(job_.rays.size()));
    ++next_;
    const Ray<float>& ray = job_.rays[lane.ray];
    if (!is_sound(ray)) return;
    lane.intersector.emplace(ray, job_.options.min_distance);
    packet.far[i % 8] = job_.options.max_distance;
    const std::array crossings = crossings_of(ray);
    for (u32 axis = 0; axis < 3; ++axis) {
      packet.crossings[axis].inverse[i % 8] = crossings[axis].inverse;
      packet.crossings[axis].early[i % 8] = crossings[axis].early;
      packet.crossings[axis].late[i % 8] = crossings[axis].late;
    }
  }

  /// Gives a bit for each lane that is not at a node afterwards.
  u32 descend() {
    for (u32 first = 0; first < width; first += 8) {
      std::array<const u32*, 8> nodes;
      for (u32 i = 0; i < 8; ++i) nodes[i] = &job_.nodes[std::size_t{at_[first + i]} * node_words];
      packets_[first / 8].test(nodes, job_.options.min_distance);
    }
#pragma GCC unroll 32
    for (u32 i = 0; i < width; ++i) {
      const Packet& packet = packets_[i / 8];
      u32* top = tops_[i];
      top[0] = packet.lower[i % 8];
      top[1] = packet.upper[i % 8];
      tops_[i] = top + packet.rise[i % 8];
    }
    u32 at_leaves = 0;
#pragma GCC unroll 32
    for (u32 i = 0; i < width; ++i) {
      at_[i] = *tops_[i];
      at_leaves |= at_[i] / leaf_bit << i;
    }
    return at_leaves;
  }

  void intersect(u32 i) {
    Lane& lane = lanes_[i];
    for (; at_[i] >= leaf_bit; at_[i] = *--tops_[i]) {
      if (at_[i] == no_child) return finish(i);
      const u32 primitive = at_[i] - leaf_bit;
      lane.intersector->test(job_.coordinates, primitive, [&](float distance, float u, float v) {
        if (!(distance >= job_.options.min_distance && distance < packets_[i / 8].far[i % 8])) return;
        lane.hit = {distance, static_cast<i32>(primitive), u, v};
        packets_[i / 8].far[i % 8] = distance;
        if (!job_.flags.empty()) tops_[i] = &lane.stack[1];
      });
    }
  }

  void finish(u32 i) {
    const Lane& lane = lanes_[i];
    if (lane.ray != no_ray) {
      if (job_.flags.empty()) {
        job_.hits[lane.ray] = lane.hit;
      } else {
        job_.flags[lane.ray] = lane.hit.primitive >= 0 ? 1 : 0;
      }
      --unfinished_;
    }
    start_next(i);
  }

  const HostJob job_;
  u32 next_;
  u32 end_;
  u32 unfinished_;
  std::array<Packet, width / 8> packets_{};
  /// Each lane's next node or leaf, and its place on the stack.
  std::array<u32, width> at_;
  std::array<u32*, width> tops_;
  std::array<Lane, width> lanes_;
};

}  // namespace

void trace_on_host(const Call& call, const detail::RawBvh& tree, const RayJob& job) {
  constexpr std::size_t piece = 8192;
  call.on_host([=](const Call& running) {
    const HostJob own{span_of<const u32>(running, tree.nodes),
                      span_of<const float>(running, tree.coordinates),
                      span_of(running, job.rays),
                      span_of(running, job.order),
                      job.options,
                      span_of(running, job.hits),
                      span_of(running, job.flags)};
    visit_kind(tree, [&]<Kind Primitives> {
      parallel_for(ceil_div(own.rays.size(), piece), [&](std::size_t i) {
        Batch<Primitives>(own, i * piece, std::min(own.rays.size(), (i + 1) * piece)).run();
      });
    });
  });
}

}  // namespace anywarp::ops::bvh
