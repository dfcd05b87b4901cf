#include "anywarp/occupancy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/fail.hpp"
#include "base/integer.hpp"

namespace anywarp::inspect {
namespace {

constexpr unsigned most_registers = 255;

/// The first of each architecture stands for it.
constexpr std::array<Gpu, 13> gpus{{
    {"t4", 75, 40, 32, 16, 64 << 10},
    {"a100", 80, 108, 64, 32, 164 << 10},
    {"rtx3090", 86, 82, 48, 16, 100 << 10},
    {"orin", 87, 16, 48, 16, 164 << 10},
    {"rtx4090", 89, 128, 48, 24, 100 << 10},
    {"l4", 89, 58, 48, 24, 100 << 10},
    {"h100", 90, 132, 64, 32, 228 << 10},
    {"h200", 90, 132, 64, 32, 228 << 10},
    {"b200", 100, 148, 64, 32, 228 << 10},
    {"b300", 103, 148, 64, 32, 228 << 10},
    {"thor", 110, 20, 48, 24, 228 << 10},
    {"rtx5090", 120, 170, 48, 24, 100 << 10},
    {"gb10", 121, 48, 48, 24, 100 << 10},
}};

struct Limit {
  const char* name;
  std::size_t blocks;
};

// Each quarter of a multiprocessor has its own registers, and a warp takes them 256 at a time.
Limit tightest_limit(const Gpu& gpu, const BlockNeeds& needs) {
  constexpr std::size_t registers_of_a_quarter = 16384;
  const std::size_t warps = ceil_div(needs.threads, 32);
  const std::size_t registers = round_up(std::size_t{32} * std::max(needs.registers, 1U), 256);
  const std::size_t shared =
      round_up(std::min(needs.shared_bytes, gpu.shared_bytes + 1) + gpu.reserved_shared_bytes(),
               gpu.architecture >= 80 ? 128 : 256);
  return std::ranges::min({Limit{"warps", gpu.warps / warps},
                           {"blocks", gpu.blocks},
                           {"registers", registers_of_a_quarter / registers * 4 / warps},
                           {"shared memory", gpu.shared_bytes / std::max<std::size_t>(shared, 1)}},
                          {}, &Limit::blocks);
}

/// The cliffs above and below `now`, for a need from 0 to `most` that never gains blocks as it grows.
template <class Blocks>
std::array<std::optional<Occupancy::Cliff>, 2> find_cliffs(std::size_t now, std::size_t most,
                                                           Blocks blocks_at) {
  const auto least_with_fewer_than = [&](unsigned blocks) {
    std::size_t low = 0;
    for (std::size_t high = most + 1; low < high;) {
      const std::size_t middle = (low + high) / 2;
      blocks_at(middle) < blocks ? high = middle : low = middle + 1;
    }
    return low;
  };
  const auto cliff = [&](std::size_t at) {
    return at <= most ? std::optional(Occupancy::Cliff{at, blocks_at(at)}) : std::nullopt;
  };
  return {cliff(least_with_fewer_than(blocks_at(now))), cliff(least_with_fewer_than(blocks_at(now) + 1) - 1)};
}

}  // namespace

const Gpu& find_gpu(std::string_view name) {
  std::string lower(name);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  std::vector<std::string> choices;
  for (const Gpu& gpu : gpus) {
    if (lower == gpu.name || lower == fmt::format("sm_{}", gpu.architecture)) return gpu;
    choices.push_back(fmt::format("{} (sm_{})", gpu.name, gpu.architecture));
  }
  reject("unknown GPU '{}': expected {}", name, fmt::join(choices, ", "));
}

Occupancy occupancy(const Gpu& gpu, const BlockNeeds& needs) {
  if (needs.threads < 1 || needs.threads > 1024 || needs.registers > most_registers) {
    reject("occupancy: expected 1 to 1024 threads with up to 255 registers each, but got {} with {}",
           needs.threads, needs.registers);
  }
  const Limit limit = tightest_limit(gpu, needs);
  const auto blocks_with = [&](std::size_t registers, std::size_t shared) {
    return static_cast<unsigned>(
        tightest_limit(gpu, {needs.threads, static_cast<unsigned>(registers), shared}).blocks);
  };
  const auto of_registers = find_cliffs(needs.registers, most_registers,
                                        [&](std::size_t at) { return blocks_with(at, needs.shared_bytes); });
  const auto of_shared = find_cliffs(needs.shared_bytes, gpu.most_shared_bytes_of_a_block() + 1,
                                     [&](std::size_t at) { return blocks_with(needs.registers, at); });
  return {static_cast<unsigned>(limit.blocks),
          100.0 * static_cast<double>(limit.blocks * ceil_div(needs.threads, 32)) / gpu.warps,
          limit.name,
          of_registers[0],
          of_registers[1],
          of_shared[0],
          of_shared[1]};
}

}  // namespace anywarp::inspect
