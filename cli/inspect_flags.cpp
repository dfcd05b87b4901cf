#include "inspect_flags.hpp"

#include <regex>

namespace cli {
namespace {

/// CLI11 would wrap a negative number round.
const CLI::Validator not_negative(
    [](const std::string& text) { return text.starts_with('-') ? "the value is negative" : ""; }, "");

void add_one_kernel_flags(CLI::App& command, InspectArguments& arguments) {
  const auto add = [&](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)->allow_extra_args(false)->group("One kernel");
  };
  CLI::Option* grid = add("--grid", arguments.grid, "Blocks, as X, X,Y or X,Y,Z")
                          ->delimiter(',')
                          ->expected(1, 3)
                          ->check(not_negative);
  CLI::Option* block = add("--block", arguments.block, "Threads, likewise")
                           ->delimiter(',')
                           ->expected(1, 3)
                           ->check(not_negative);
  grid->needs(block)->needs("--kernel");
  block->needs(grid);
  add("--shared", arguments.needs.shared_bytes, "Bytes of dynamic shared memory")
      ->needs(grid)
      ->check(not_negative);
  add("--arg", arguments.kernel_arguments,
      "For each parameter: a number, zero:f32:1024, random:i32:1024 or FILE.npy")
      ->needs(grid);
}

void add_thresholds(CLI::App& command, InspectArguments& arguments) {
  const auto add = [&](const char* name, auto& value, const char* help) {
    command.add_option(name, value, help)->check(not_negative)->group("Thresholds for each launch");
  };
  add("--max-bank-conflicts", arguments.max_bank_conflicts, "Shared wavefronts above the ideal");
  add("--max-excess-sectors", arguments.max_excess_sectors, "Global sectors above the ideal");
  add("--max-divergent-branches", arguments.max_divergent_branches, "Branches that split a warp");
  add("--max-spill-bytes", arguments.max_spill_bytes, "Bytes that ptxas spills");
  add("--min-occupancy", arguments.min_occupancy, "In percent");
}

}  // namespace

void add_inspect_commands(CLI::App& app, InspectArguments& arguments, int& status) {
  constexpr const char* gpu_help = "Such as a100, rtx4090 or sm_86; the default is h100";
  CLI::App* command =
      app.add_subcommand("inspect", "Run CUDA kernels on a simulated GPU, and report their waste and faults");
  command->footer(
      "All other arguments are source files and flags for nvcc, or else one program that uses this library. "
      "Those after -- go to the\n"
      "program. The exit status is 1 if no kernel ran, 3 for a fault or a threshold, 4 for what the "
      "simulator lacks, and 5 if "
      "the program fails.\n\n"
      "Example: anywarp inspect program.cu -DTILE=32 --html report.html -- 1024\n"
      "Example: anywarp inspect scale.cu --kernel scale --grid 4 --block 256 --arg random:f32:1024 --arg "
      "2.5");
  command->allow_extras();
  const auto no_source = [](const std::string& file) {
    const bool is_source = std::regex_search(file, std::regex(R"(\.(cu|cuh|ptx|c|cc|cpp|cxx|h|hpp)$)"));
    return is_source ? "expected a file to write, but " + file + " is source code" : "";
  };
  command->add_option("--json", arguments.json, "Write the report as JSON too")->check(no_source);
  command->add_option("--html", arguments.html, "Write it as a page too")->check(no_source);
  command->add_option("--gpu", arguments.build.gpu, gpu_help);
  command
      ->add_option("--kernel", arguments.options.kernels,
                   "Inspect only kernels whose names contain this; may be repeated")
      ->allow_extra_args(false);
  command->add_option("--launch-skip", arguments.options.launch_skip, "Pass over so many launches of those")
      ->check(not_negative);
  command->add_option("--launch-count", arguments.options.launch_count, "Then inspect so many")
      ->check(not_negative);
  command
      ->add_option("--sample", arguments.sample_blocks,
                   "Run only so many blocks of each, and estimate; 0 runs all")
      ->check(not_negative);
  command->add_option("--max-steps", arguments.options.max_steps, "Warp instructions that a block may take")
      ->check(not_negative)
      ->capture_default_str();
  command
      ->add_option("--allow", arguments.allowed, "A kind of fault to report without failing; may be repeated")
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"out-of-bounds", "misaligned", "unwritten-read", "race", "divergent-barrier",
                             "bad-launch", "bad-copy", "bad-memset", "bad-free"}));
  add_one_kernel_flags(*command, arguments);
  add_thresholds(*command, arguments);
  command->callback([&arguments, &status, command] {
    arguments.build.arguments = command->remaining();
    if (arguments.build.arguments.empty()) throw CLI::RequiredError("a .cu file, a .ptx file or a program");
    status = inspect(arguments);
  });

  command =
      app.add_subcommand("occupancy", "How many blocks of a kernel share a multiprocessor of an NVIDIA card");
  command->footer("Example: anywarp occupancy --gpu h100 --threads 256 --registers 40 --shared 16384");
  command->add_option("--gpu", arguments.build.gpu, gpu_help);
  command->add_option("--threads", arguments.needs.threads, "Of a block")
      ->required()
      ->check(CLI::Range(1, 1024));
  command->add_option("--registers", arguments.needs.registers, "Of a thread")
      ->required()
      ->check(CLI::Range(0, 255));
  command->add_option("--shared", arguments.needs.shared_bytes, "Bytes of a block, static and dynamic")
      ->check(not_negative);
  command->add_flag("--json", arguments.prints_json, "Print JSON");
  command->callback([&arguments] { occupancy(arguments); });
}

}  // namespace cli
