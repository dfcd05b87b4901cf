#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>

#include "commands.hpp"

namespace {

constexpr int failed = 1;
constexpr int misused = 2;

/// On one line, whatever a file's name holds.
int complain(std::string message, int status) {
  std::ranges::replace_if(message, [](unsigned char c) { return c < ' '; }, ' ');
  std::fprintf(stderr, "anywarp: %s\n", message.c_str());
  return status;
}

class Commands {
 public:
  Commands() {
    app.set_version_flag("--version", ANYWARP_VERSION);
    app.footer("Example: anywarp sort data.npy -o sorted.npy");
    app.require_subcommand(0, 1);

    CLI::App* devices =
        add("devices", "List the devices with their limits, and say why an API is absent", "--json");
    devices->add_flag("--json", arguments_.json, "Print JSON");
    devices->callback([=, this] { cli::devices(arguments_, devices->count("--device") != 0); });

    CLI::App* sort = add_on_file("sort", "Sort an array, or each row of it, as NumPy does",
                                 "data.npy -o sorted.npy", cli::sort);
    add_output(sort);
    sort->add_flag("--descending", arguments_.descending, "Largest first; equal values keep their order");
    sort->add_flag("--indices", arguments_.indices, "Write where each sorted value came from, as int64");

    CLI::App* scan = add_on_file("scan", "Running sums of all elements, in the input's dtype",
                                 "data.npy -o sums.npy", cli::scan);
    add_output(scan);
    scan->add_flag("--exclusive", arguments_.exclusive, "Leave each element out of its own sum");

    CLI::App* reduce = add_on_file("reduce", "Print the sum, minimum or maximum of all elements",
                                   "data.npy --op max", cli::reduce);
    reduce->add_option("--op", arguments_.op, "Integer sums have 64 bits")
        ->required()
        ->check(CLI::IsMember({"sum", "min", "max"}));
  }

  CLI::App app{"Parallel primitives on a GPU, through CUDA, OpenCL or Vulkan, or on the CPU.", "anywarp"};

 private:
  CLI::App* add(const std::string& name, const std::string& summary, const std::string& example) {
    CLI::App* command = app.add_subcommand(name, summary);
    command->footer("Example: anywarp " + name + " " + example);
    command->add_option("--device", arguments_.device,
                        "auto, cpu, cuda, opencl or vulkan, with an optional number: vulkan:1");
    return command;
  }

  CLI::App* add_on_file(const std::string& name, const std::string& summary, const std::string& example,
                        void (*run)(const cli::Arguments&)) {
    CLI::App* command = add(name, summary, example);
    command->add_option("input", arguments_.input, "An .npy file")->required();
    return command->callback([run, this] { run(arguments_); });
  }

  void add_output(CLI::App* command) {
    command->add_option("-o,--output", arguments_.output, "The .npy file to write")->required();
  }

  cli::Arguments arguments_;
};

}  // namespace

int main(int argc, char** argv) try {
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is then an error like a full disk.
  Commands commands;
  try {
    commands.app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return commands.app.exit(request);
  } catch (const CLI::ParseError& error) {
    return complain(error.what() + std::string(" (see --help)"), misused);
  }
  if (commands.app.get_subcommands().empty())
    return complain("expected a command: devices, sort, scan or reduce (see --help)", misused);
  return std::fflush(stdout) == 0 ? 0 : complain("cannot write to standard output", failed);
} catch (const std::bad_alloc&) {
  return complain("the host is out of memory", failed);
} catch (const std::exception& error) {
  return complain(error.what(), failed);
}
