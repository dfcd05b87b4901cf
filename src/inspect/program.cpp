// Whole programs. They run as a child, so that one which crashes still leaves its report.

#include <fstream>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "inspect/host_faults.hpp"
#include "inspect/toolkit.hpp"
#include "sim/recorder.hpp"
#include "sim/report/json.hpp"
#include "sim/stand_in/card.hpp"
#include "stand_in_source.hpp"

namespace anywarp::inspect {
namespace {

ProgramRun run_in(const sim::Exchange& exchange, const std::filesystem::path& program,
                  std::vector<std::string> arguments, const Options& options) {
  write_file(exchange.options(), to_json_line(options));
  arguments.insert(arguments.begin(), program);
  ProgramRun run{{},
                 run_process(arguments, {{{"ANYWARP_INSPECT", exchange.folder}, {"ANYWARP_DEVICE", "sim"}}})};
  std::ifstream launches(exchange.launches());
  // A line with no end was cut off with the program.
  for (std::string line; std::getline(launches, line) && !launches.eof();)
    run.report.launches.push_back(launch_from_json(line));
  if (exists(exchange.unsupported())) run.unsupported = read_file(exchange.unsupported());
  return run;
}

}  // namespace

ProgramRun run_program(const std::filesystem::path& program, const std::vector<std::string>& arguments,
                       const Options& options) {
  const TemporaryFolder folder;
  return run_in({folder.path}, program, arguments, options);
}

ProgramRun run_cuda_program(const Build& build, const std::vector<std::string>& arguments,
                            const Options& options) {
  const Sources sources(build);
  if (sources.files.front().ends_with(".ptx"))
    reject("a .ptx file is no program: give --kernel, --grid and --block");
  const TemporaryFolder folder;
  const sim::Exchange exchange{folder.path};
  const std::filesystem::path program = folder.path / "program";

  // The user's flags must not reach the stand-in.
  const std::filesystem::path stand_in = folder.path / "stand_in.o";
  write_file(folder.path / "stand_in.cpp", stand_in_source);
  run_nvcc({"-std=c++17", "-c", folder.path / "stand_in.cpp", "-o", stand_in}, exchange.build_log());

  // nvcc splits a linker's option at commas, which the library's own folder may have.
  const std::filesystem::path simulator = library_of(reinterpret_cast<const void*>(&sim::card::limits));
  create_symlink(simulator, folder.path / simulator.filename());
  std::vector<std::string> command = sources.arguments;
  command.insert(
      command.end(),
      {fmt::format("-gencode=arch=compute_{0},code=[compute_{0},sm_{0}]", sources.target()), "-no-compress",
       "-lineinfo", "-Xptxas=-v", "-cudart=none", stand_in, "-o", program, "-L", folder.path,
       "-l:" + simulator.filename().string(), "-Xlinker=-rpath=" + folder.path.string()});
  // With these, the stack of a wrong call to the runtime gives its line.
  command.emplace_back("-Xcompiler=-g1,-fno-optimize-sibling-calls");
  run_nvcc(command, exchange.build_log());
  write_file(exchange.gpu(), sources.gpu->name);
  ProgramRun run = run_in(exchange, program, arguments, options);
  run.report.host_faults = read_host_faults(exchange, program);
  return run;
}

}  // namespace anywarp::inspect
