#pragma once

#include <span>

#include "anywarp/inspect_report.hpp"

// What the forms of a report share.

namespace anywarp::inspect {

struct CounterField {
  std::string_view name;
  std::uint64_t Counters::* member;
};

std::span<const CounterField> counter_fields();

/// "exact", "PTX-level" or "sampled", for a figure with its name in the JSON.
std::string_view accuracy_of(const Launch& launch, std::string_view figure);

/// Those of one kernel, as its most wasteful with the faults of all.
struct Launches {
  Launch worst;
  std::uint64_t count = 1;
};

/// It keeps one entry for each kernel, in the order of their first launches.
void add_launch(std::vector<Launches>& kernels, Launch launch);
std::vector<Launches> by_kernel(const Report& report);

/// A launch's figures in words.
struct Figure {
  std::string name;
  std::string value;
  std::string_view accuracy;
};

std::string heading_of(const Launches& launches);
std::vector<Figure> figures_of(const Launch& launch);
/// Under `line_headings`. They are empty where the line has no such work.
std::array<std::string, 4> figures_of(const Line& line);
inline constexpr std::array<std::string_view, 4> line_headings{"sectors/request", "wavefronts/request",
                                                               "divergent", "lanes"};

std::string describe(const Fault& fault);
std::string describe_on_host(const Fault& fault);
std::string text_of(const std::vector<Launches>& kernels, const std::vector<Fault>& host_faults = {});

}  // namespace anywarp::inspect
