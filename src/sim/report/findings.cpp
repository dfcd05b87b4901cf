// What is slow, and what to change.

#include <fmt/core.h>

#include <algorithm>

#include "sim/report/summary.hpp"

namespace anywarp::sim {
namespace {

using inspect::Finding;
using inspect::Request;

double share(u64 part, u64 whole) { return static_cast<double>(part) / static_cast<double>(whole); }

std::string advise_on_sectors(const Request& worst) {
  const u64 stride = std::abs(usual_stride(worst));
  if (stride == worst.bytes && worst.cost == worst.ideal + 1) {
    return fmt::format(
        "lanes are side by side, but do not start at a multiple of {} bytes; align the rows, unless this is "
        "a stencil's neighbour, whose extra sector the cache has",
        sector_bytes);
  }
  if (stride == worst.bytes) return "lanes are side by side only in short runs; make blocks 32 threads wide";
  if (stride == 0)
    return "the lanes are scattered; sort or group the indices, so that neighbouring threads use "
           "neighbouring elements";
  const std::string fact = fmt::format("lanes are {} bytes apart and move {} each", stride, worst.bytes);
  if (std::abs(worst.offsets[1] - worst.offsets[0]) == 12 && worst.bytes == 4)
    return fact + ", as for a float3; use float4, which moves in one request, or an array for each field";
  if (stride <= 64) {
    return fact +
           "; use an array for each field, or move whole vectors such as float4, or let a warp take "
           "consecutive elements";
  }
  return fact + "; let threadIdx.x run along the rows, or pass the tile through shared memory";
}

/// The usual distance between runs of lanes that lie side by side, as the rows of a tile do.
u64 row_stride(Request request) {
  for (u32 lane = warp_size; lane-- > 1;) {
    if (request.offsets[lane] == request.offsets[lane - 1] + request.bytes) request.offsets[lane] = -1;
  }
  return std::abs(usual_stride(request));
}

/// The fewest bytes after each row, in steps of `step`, that remove the most conflicts. Zero if none help.
u64 best_padding(const Request& worst, u64 row_bytes, u64 step) {
  std::pair<u32, u64> best{worst.cost, 0};
  for (u64 padding = step; padding <= 64; padding += step) {
    Lanes<u64> addresses{};
    Mask lanes = 0;
    for (u32 lane = 0; lane < warp_size; ++lane) {
      if (worst.offsets[lane] < 0) continue;
      addresses[lane] = worst.offsets[lane] + worst.offsets[lane] / row_bytes * padding;
      lanes |= 1U << lane;
    }
    best = std::min(best, {count_wavefronts(addresses, lanes, worst.bytes, Sharing::words).actual, padding});
  }
  return best.second;
}

std::string advise_on_banks(const LineDetail& detail, const Request& worst) {
  constexpr u32 matrix_alignment = 16;
  const MemoryUse& use = detail.shared_use;
  const u64 stride = row_stride(worst);
  if (use.kind > MemoryUse::Kind::store)
    return "atomics meet in a bank; give each warp its own counters, or add up within the warp first";
  if (detail.shared_stride_varies) {
    return "the stride changes from step to step, so give neighbouring threads neighbouring words, or skip "
           "one word in "
           "every 32, as in s[i + i / 32]";
  }
  const u64 padding =
      stride >= 64
          ? best_padding(worst, stride, use.is_matrix ? matrix_alignment : std::max(worst.bytes, bank_bytes))
          : 0;
  if (padding == 0 && stride == 0) return "give neighbouring threads neighbouring words";
  if (padding == 0)
    return fmt::format("lanes are {} bytes apart, so give them neighbouring words, or an odd stride", stride);
  const std::string_view elements = use.type == Type::f32   ? "floats"
                                    : use.type == Type::f64 ? "doubles"
                                    : use.type == Type::f16 ? "halves"
                                                            : "";
  if (!elements.empty())
    return fmt::format("pad the row to {} {}", (stride + padding) / size_of(use.type), elements);
  return fmt::format("pad the row from {} to {} bytes", stride, stride + padding);
}

void find_in_line(const inspect::Launch& launch, const LineDetail& detail, std::vector<Finding>& findings) {
  const inspect::Line& line = detail.line;
  const inspect::Counters& own = line.counters;
  const auto add = [&](const char* kind, auto waste, std::string message) {
    findings.push_back({kind, line.where, static_cast<double>(waste), std::move(message)});
  };
  if (line.worst_global && own.excess_sectors() >= own.ideal_sectors() / 10) {
    add("uncoalesced", own.excess_sectors(),
        fmt::format("uncoalesced access, {} sectors where {} would do: {}", line.worst_global->cost,
                    line.worst_global->ideal, advise_on_sectors(*line.worst_global)));
  }
  if (line.worst_shared && own.bank_conflicts() >= own.shared_wavefronts_ideal / 10) {
    const Request& worst = *line.worst_shared;
    add("bank-conflict", own.bank_conflicts(),
        fmt::format("{}-way bank conflict; {}", ceil_div(worst.cost, worst.ideal),
                    advise_on_banks(detail, worst)));
  }
  const double idle = detail.idle_lanes / warp_size;
  if (own.branches > 1 && 5 * own.divergent_branches > own.branches &&
      idle >= static_cast<double>(launch.counters.warp_instructions) / 20) {
    const bool is_nested = 2 * detail.nested_branches > own.divergent_branches;
    add("divergence", idle,
        fmt::format("{}divergent branch, which splits {}its warp in {:.0f}% of its runs; {}",
                    is_nested ? "nested " : "", is_nested ? "what is left of " : "",
                    100 * share(own.divergent_branches, own.branches),
                    is_nested ? "flatten the cases into arithmetic or selects, or group the threads by case"
                              : "give the threads of a warp the same side or number of rounds, or compute "
                                "both sides and select"));
  }
  if (detail.loads_local && own.local_requests * 20 > launch.counters.warp_instructions) {
    add("local-memory", own.local_requests,
        "an array lies in local memory; index it by constants, in unrolled loops, to keep it in registers");
  }
}

/// These belong to no line, and stand at the busiest.
void find_in_launch(const inspect::Launch& launch, std::vector<Finding>& findings) {
  const auto busiest = std::ranges::max_element(
      launch.lines, {}, [](const inspect::Line& line) { return line.counters.warp_instructions; });
  const auto add = [&](const char* kind, double lost, std::string message) {
    findings.push_back({kind, busiest->where, lost * static_cast<double>(launch.counters.warp_instructions),
                        std::move(message)});
  };
  const u64 threads = launch.block.volume();
  const u64 lanes = round_up(threads, warp_size);
  if (8 * (lanes - threads) >= lanes) {
    add("idle-lanes", share(lanes - threads, lanes),
        fmt::format(
            "{} per block leaves {} of {} lanes idle; launch blocks of a multiple of 32 threads, such as 256",
            threads == 1 ? "one thread" : fmt::format("a count of {} threads", threads), lanes - threads,
            lanes));
  }
  const std::optional<inspect::Occupancy> occupancy = launch.occupancy();
  if (!occupancy) return;
  if (const u64 bytes = launch.resources->spill_store_bytes + launch.resources->spill_load_bytes;
      bytes != 0) {
    add("spills",
        std::min(
            share(bytes / 4 * (lanes / warp_size) * launch.grid.volume(), launch.counters.warp_instructions),
            1.0),
        fmt::format("ptxas spills {} bytes a thread; keep fewer values alive, or loosen __launch_bounds__",
                    launch.resources->spill_store_bytes));
  }
  const auto& cliff = occupancy->fewer_registers ? occupancy->fewer_registers : occupancy->fewer_shared_bytes;
  if (occupancy->percent < 25 && cliff) {
    add("occupancy", (25 - occupancy->percent) / 100,
        fmt::format("occupancy is {:.3g}%, which hides little latency; at {} {}, {} blocks would fit",
                    occupancy->percent, cliff->at,
                    occupancy->fewer_registers ? "registers" : "bytes of shared memory", cliff->blocks));
  }
}

}  // namespace

std::vector<Finding> find_waste(const inspect::Launch& launch, const std::vector<LineDetail>& lines) {
  std::vector<Finding> findings;
  for (const LineDetail& detail : lines) find_in_line(launch, detail, findings);
  find_in_launch(launch, findings);
  std::ranges::stable_sort(findings, std::greater(), &Finding::waste);
  return findings;
}

}  // namespace anywarp::sim
