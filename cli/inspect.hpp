#pragma once

#include <anywarp/inspect.hpp>

namespace cli {

/// What the flags of `inspect` and `occupancy` set.
struct InspectArguments {
  anywarp::inspect::Build build;
  anywarp::inspect::Options options;
  /// What follows `--`.
  std::vector<std::string> for_program;
  std::string json;
  std::string html;

  std::vector<std::uint64_t> grid;
  std::vector<std::uint64_t> block;
  std::vector<std::string> kernel_arguments;
  std::optional<std::uint64_t> sample_blocks;

  /// Kinds of faults that do not fail the command.
  std::vector<std::string> allowed;
  std::optional<std::uint64_t> max_bank_conflicts;
  std::optional<std::uint64_t> max_excess_sectors;
  std::optional<std::uint64_t> max_divergent_branches;
  std::optional<std::uint64_t> max_spill_bytes;
  std::optional<double> min_occupancy;

  anywarp::inspect::BlockNeeds needs{0, 0};
  bool prints_json = false;
};

/// Gives the exit status.
int inspect(const InspectArguments& arguments);
void occupancy(const InspectArguments& arguments);

/// From what `--arg` gives. `seed` tells random buffers apart.
anywarp::inspect::KernelCall::Argument make_kernel_argument(const std::string& text, std::uint64_t seed);

}  // namespace cli
