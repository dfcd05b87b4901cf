#include "sim/report/summary.hpp"

#include <algorithm>
#include <cstdio>
#include <sstream>

#include "sim/report/figures.hpp"

namespace anywarp::sim {
namespace {

bool keep_if_worse(std::optional<inspect::Request>& worst, const std::optional<inspect::Request>& other) {
  const bool is_worse = other && (!worst || other->cost - other->ideal > worst->cost - worst->ideal);
  if (is_worse) worst = other;
  return is_worse;
}

void add_requests(LineDetail& detail, const Instruction& instruction, const Counters::Requests& requests) {
  inspect::Counters& sum = detail.line.counters;
  const MemoryUse& use = instruction.memory.value();
  const Counters::Traffic& global = requests.global;
  if (use.kind > MemoryUse::Kind::store) {
    sum += {.global_atomic_requests = global.requests, .global_atomic_sectors = global.cost};
  } else if (use.kind == MemoryUse::Kind::store &&
             use.space != Space::shared) {  // A cp.async stores to shared, and loads.
    sum += {.global_store_requests = global.requests,
            .global_store_sectors = global.cost,
            .global_store_sectors_ideal = global.ideal};
  } else {
    sum += {.global_load_requests = global.requests,
            .global_load_sectors = global.cost,
            .global_load_sectors_ideal = global.ideal};
  }
  sum += {.shared_requests = requests.shared.requests,
          .shared_wavefronts = requests.shared.cost,
          .shared_wavefronts_ideal = requests.shared.ideal,
          .local_requests = requests.local};
  detail.loads_local |= requests.local != 0 && !use.writes();
  if (use.kind <= MemoryUse::Kind::store) keep_if_worse(detail.line.worst_global, global.worst);
  const std::optional<inspect::Request>& shared = requests.shared.worst;
  detail.shared_stride_varies |=
      requests.shared.stride_varies || (shared && detail.line.worst_shared &&
                                        usual_stride(*shared) != usual_stride(*detail.line.worst_shared));
  if (keep_if_worse(detail.line.worst_shared, shared)) detail.shared_use = use;
}

std::vector<LineDetail> find_lines(const Kernel& kernel, const Counters& counters, double scale) {
  std::vector<LineDetail> lines;
  for (const inspect::SourceLine& where : kernel.lines) lines.push_back({{where}});
  for (u32 pc = 0; pc + 1 < kernel.code.size(); ++pc) {
    const Instruction& instruction = kernel.code[pc];
    if (instruction.is_helper) continue;
    const Counters::Site& site = counters.sites[pc];
    const bool may_diverge = instruction.jumps.size() + (instruction.guard ? 1 : 0) > 1;
    LineDetail& detail = lines[instruction.line];
    detail.line.counters += {.warp_instructions = site.runs,
                             .thread_instructions = site.lanes,
                             .flops = site.lanes * instruction.flops,
                             .branches = may_diverge ? site.runs : 0,
                             .divergent_branches = site.divergent};
    detail.nested_branches += site.nested;
    detail.idle_lanes += static_cast<double>(site.idle_lanes) * scale;
    if (instruction.memory) add_requests(detail, instruction, counters.requests[instruction.access]);
  }
  for (LineDetail& detail : lines) {
    const auto scale_up = [&](u64& count) {
      count = static_cast<u64>(std::min(static_cast<double>(count) * scale + 0.5, 0x1p62));
    };
    for (const inspect::CounterField& field : inspect::counter_fields())
      scale_up(detail.line.counters.*field.member);
    scale_up(detail.nested_branches);
  }
  std::ranges::sort(lines, {}, [](const LineDetail& detail) -> const auto& { return detail.line.where; });
  return lines;
}

/// One for each kind and pair of lines.
std::vector<inspect::Fault> find_faults(const LaunchPlan& plan, const Faults& found) {
  constexpr std::array names{"out-of-bounds", "misaligned",    "bad-mbarrier", "divergent-barrier",
                             "race",          "missing-fence", "absent-block", "unwritten-read",
                             "bad-tma",       "deadlock",      "step-limit",   "assert",
                             "trap"};
  const auto line_of = [&](u32 pc) { return plan.kernel.code[pc].line; };
  std::vector<inspect::Fault> faults;
  std::map<std::tuple<FaultKind, u32, u32>, std::size_t> places;
  for (const auto& [key, entry] : found.entries) {
    const auto [first, second] = std::minmax({line_of(key.pc), line_of(key.other.value_or(key.pc))});
    const auto [place, is_new] = places.try_emplace({key.kind, first, second}, faults.size());
    if (is_new) {
      faults.push_back({names.at(static_cast<std::size_t>(key.kind)), plan.kernel.lines[line_of(key.pc)],
                        key.other ? std::optional(plan.kernel.lines[line_of(*key.other)]) : std::nullopt,
                        coordinates(entry.block, plan.grid), coordinates(entry.thread, plan.block), 0,
                        entry.message});
    }
    faults[place->second].count += entry.count;
  }
  return faults;
}

bool shared_is_modelled(const Kernel& kernel, const Counters& counters) {
  return std::ranges::any_of(kernel.code, [&](const Instruction& instruction) {
    const std::optional<MemoryUse>& use = instruction.memory;
    return use && counters.requests[instruction.access].shared.requests != 0 &&
           (use->merged_bytes != 0 || use->bytes > bank_bytes || use->is_matrix ||
            use->kind > MemoryUse::Kind::store || instruction.opcode.starts_with("cp."));
  });
}

}  // namespace

inspect::Launch summarise(const LaunchPlan& plan, const Outcome& outcome,
                          const std::optional<inspect::Resources>& resources) {
  inspect::Launch launch{.kernel = plan.kernel.name,
                         .gpu = std::string(plan.gpu.name),
                         .grid = plan.grid,
                         .block = plan.block,
                         .shared_bytes = plan.kernel.static_shared_bytes + plan.dynamic_shared_bytes,
                         .sampled_blocks = outcome.blocks_run < plan.grid.volume() ? outcome.blocks_run : 0,
                         .inspected = plan.observed,
                         .finished = outcome.finished,
                         .shared_is_modelled = shared_is_modelled(plan.kernel, outcome.counters),
                         .resources = resources,
                         .faults = find_faults(plan, outcome.faults)};
  if (!plan.observed) return launch;
  const auto lines =
      find_lines(plan.kernel, outcome.counters,
                 static_cast<double>(plan.grid.volume()) / static_cast<double>(outcome.blocks_run));
  for (const LineDetail& detail : lines) launch.counters += launch.lines.emplace_back(detail.line).counters;
  if (outcome.finished) launch.findings = find_waste(launch, lines);
  return launch;
}

PtxasLog read_ptxas_log(const std::string& log) {
  std::map<std::string, inspect::Resources> kernels;
  std::string entry;
  std::string described;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    const auto after = [&](std::string_view words) {
      const std::size_t at = line.find(words);
      return at == std::string::npos ? std::string() : line.substr(at + words.size());
    };
    if (const std::string rest = after("Compiling entry function '"); !rest.empty())
      entry = rest.substr(0, rest.find('\''));
    if (const std::string rest = after("Function properties for "); !rest.empty()) described = rest;
    if (entry.empty()) continue;
    inspect::Resources& resources = kernels[entry];
    std::sscanf(after(": Used ").c_str(), "%u registers", &resources.registers);
    if (described == entry)
      std::sscanf(after("stack frame,").c_str(), "%u bytes spill stores, %u", &resources.spill_store_bytes,
                  &resources.spill_load_bytes);
  }
  return {kernels};
}

}  // namespace anywarp::sim
