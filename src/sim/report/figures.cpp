#include "sim/report/figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/integer.hpp"

namespace anywarp::inspect {
namespace {

double ratio(u64 part, u64 whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

double waste_of(const Launch& launch) {
  double waste = 0;
  for (const Finding& finding : launch.findings) waste += finding.waste;
  return waste;
}

std::string shown(Dim3 size) {
  if (size.z != 1) return fmt::format("({}, {}, {})", size.x, size.y, size.z);
  return size.y != 1 ? fmt::format("({}, {})", size.x, size.y) : fmt::format("{}", size.x);
}

std::string describe_occupancy(const Occupancy& occupancy) {
  return fmt::format("{:.4g}%: {} block{} a multiprocessor, limited by {}", occupancy.percent,
                     occupancy.blocks, occupancy.blocks == 1 ? "" : "s", occupancy.limiter);
}

}  // namespace

std::span<const CounterField> counter_fields() {
#define ANYWARP_FIELD(name) \
  CounterField { #name, &Counters::name }
  static constexpr std::array fields{ANYWARP_FIELD(global_load_requests),
                                     ANYWARP_FIELD(global_load_sectors),
                                     ANYWARP_FIELD(global_load_sectors_ideal),
                                     ANYWARP_FIELD(global_store_requests),
                                     ANYWARP_FIELD(global_store_sectors),
                                     ANYWARP_FIELD(global_store_sectors_ideal),
                                     ANYWARP_FIELD(global_atomic_requests),
                                     ANYWARP_FIELD(global_atomic_sectors),
                                     ANYWARP_FIELD(shared_requests),
                                     ANYWARP_FIELD(shared_wavefronts),
                                     ANYWARP_FIELD(shared_wavefronts_ideal),
                                     ANYWARP_FIELD(local_requests),
                                     ANYWARP_FIELD(branches),
                                     ANYWARP_FIELD(divergent_branches),
                                     ANYWARP_FIELD(warp_instructions),
                                     ANYWARP_FIELD(thread_instructions),
                                     ANYWARP_FIELD(flops)};
#undef ANYWARP_FIELD
  static_assert(sizeof(Counters) == fields.size() * sizeof(u64));
  return fields;
}

Counters& Counters::operator+=(const Counters& other) {
  for (const CounterField& field : counter_fields()) this->*field.member += other.*field.member;
  return *this;
}

double Counters::active_lanes() const { return ratio(thread_instructions, warp_instructions); }

double Counters::arithmetic_intensity() const { return ratio(flops, sectors() + global_atomic_sectors) / 32; }

std::optional<Occupancy> Launch::occupancy() const {
  if (!resources) return std::nullopt;
  return inspect::occupancy(find_gpu(gpu),
                            {static_cast<unsigned>(block.volume()), resources->registers, shared_bytes});
}

std::string_view accuracy_of(const Launch& launch, std::string_view figure) {
  if (figure == "registers" || figure.starts_with("spill") || figure.starts_with("occupancy")) return "exact";
  if (launch.sampled_blocks != 0) return "sampled";
  return figure.starts_with("global") || (figure.starts_with("shared") && !launch.shared_is_modelled)
             ? "exact"
             : "PTX-level";
}

// The library's kernels share names, so their lines tell them apart.
void add_launch(std::vector<Launches>& kernels, Launch launch) {
  const auto same = std::ranges::find_if(kernels, [&](const Launches& other) {
    return other.worst.kernel == launch.kernel &&
           std::ranges::equal(other.worst.lines, launch.lines, {}, &Line::where, &Line::where);
  });
  if (same == kernels.end()) return kernels.push_back({std::move(launch)});
  ++same->count;
  const auto weight = [](const Launch& of) { return std::pair(waste_of(of), of.counters.warp_instructions); };
  if (weight(launch) > weight(same->worst)) std::swap(launch, same->worst);
  std::vector<Fault>& faults = same->worst.faults;
  for (Fault& fault : launch.faults) {
    const auto place = [](const Fault& of) { return std::tie(of.kind, of.where, of.other); };
    const auto known = std::ranges::find(faults, place(fault), place);
    known != faults.end() ? void(known->count += fault.count) : faults.push_back(std::move(fault));
  }
}

std::vector<Launches> by_kernel(const Report& report) {
  std::vector<Launches> kernels;
  for (const Launch& launch : report.launches) add_launch(kernels, launch);
  return kernels;
}

std::string heading_of(const Launches& launches) {
  const Launch& launch = launches.worst;
  std::string heading =
      fmt::format("<<<{}, {}>>> on the {}", shown(launch.grid), shown(launch.block), launch.gpu);
  if (launches.count > 1) heading += fmt::format(", the most wasteful of {} launches", launches.count);
  if (launch.sampled_blocks != 0) heading += fmt::format(", estimated from {} blocks", launch.sampled_blocks);
  if (!launch.inspected) heading += ", not inspected";
  return launch.finished ? heading : heading + ", stopped by a fault";
}

std::vector<Figure> figures_of(const Launch& launch) {
  std::vector<Figure> figures;
  if (!launch.inspected) return figures;
  const Counters& all = launch.counters;
  const auto add = [&](const char* name, std::string_view figure, std::string value) {
    figures.push_back({name, std::move(value), accuracy_of(launch, figure)});
  };
  const auto add_requests = [&](const char* name, std::string_view memory, u64 requests, u64 cost,
                                u64 ideal) {
    if (requests == 0) return;
    add(name, memory,
        fmt::format("{} requests, {} {} (ideal {})", requests, cost,
                    memory == "global" ? "sectors" : "wavefronts", ideal));
  };
  add_requests("global loads", "global", all.global_load_requests, all.global_load_sectors,
               all.global_load_sectors_ideal);
  add_requests("global stores", "global", all.global_store_requests, all.global_store_sectors,
               all.global_store_sectors_ideal);
  if (all.global_atomic_requests != 0)
    add("global atomics", "global",
        fmt::format("{} requests, {} sectors", all.global_atomic_requests, all.global_atomic_sectors));
  add_requests("shared memory", "shared", all.shared_requests, all.shared_wavefronts,
               all.shared_wavefronts_ideal);
  if (all.local_requests != 0) add("local memory", "local", fmt::format("{} requests", all.local_requests));
  add("instructions", "warp",
      fmt::format("{}, with {:.1f} of 32 lanes active", all.warp_instructions, all.active_lanes()));
  if (all.branches != 0)
    add("branches", "branches", fmt::format("{} of {} diverge", all.divergent_branches, all.branches));
  add("intensity", "flops", fmt::format("{:.3g} FLOPs a byte requested", all.arithmetic_intensity()));
  if (const auto occupancy = launch.occupancy()) {
    add("resources", "registers",
        fmt::format("{} registers, {} bytes spilled, {} bytes shared", launch.resources->registers,
                    launch.resources->spill_store_bytes, launch.shared_bytes));
    add("occupancy", "occupancy", describe_occupancy(*occupancy));
  } else {
    figures.push_back({"resources", "unknown, since ptxas gave none", ""});
  }
  return figures;
}

std::array<std::string, 4> figures_of(const Line& line) {
  const Counters& own = line.counters;
  const auto each = [](u64 requests, u64 cost, u64 ideal) {
    return requests == 0
               ? ""
               : fmt::format("{:.1f} (ideal {:.1f})", ratio(cost, requests), ratio(ideal, requests));
  };
  return {each(own.global_load_requests + own.global_store_requests, own.sectors(), own.ideal_sectors()),
          each(own.shared_requests, own.shared_wavefronts, own.shared_wavefronts_ideal),
          own.divergent_branches == 0 ? "" : fmt::format("{} of {}", own.divergent_branches, own.branches),
          own.warp_instructions == 0 ? "" : fmt::format("{:.1f}", own.active_lanes())};
}

std::string describe_on_host(const Fault& fault) {
  return fmt::format("{}:{}: {}: {}{}", fault.where.file, fault.where.line, fault.kind, fault.message,
                     fault.count > 1 ? fmt::format(" ({} times)", fault.count) : "");
}

std::string describe(const Fault& fault) {
  const auto triple = [](Dim3 at) { return fmt::format("{},{},{}", at.x, at.y, at.z); };
  return fmt::format("{}:{}: {}: {}{} (block {}, thread {}{})", fault.where.file, fault.where.line,
                     fault.kind, fault.message,
                     fault.other ? fmt::format("; see {}:{}", fault.other->file, fault.other->line) : "",
                     triple(fault.block), triple(fault.thread),
                     fault.count > 1 ? fmt::format("; {} times", fault.count) : "");
}

}  // namespace anywarp::inspect
