#include <CLI/CLI.hpp>
#include <algorithm>

#include <csignal>
#include <cstdio>

#include "commands.hpp"
#include "inspect_flags.hpp"
#include "meshes.hpp"
#include "stereo.hpp"

namespace {

using cli::complain;

constexpr int misused = 2;

/// An unset shell variable must not pass for an option that was left out.
std::string refuse_empty(const std::string& text) { return text.empty() ? "the value is empty" : ""; }

/// Without this, 010 would be octal.
std::string drop_leading_zeros(const std::string& text) {
  const std::size_t start = text.starts_with('-') ? 1 : 0;
  const std::size_t digits = std::min(text.find_first_not_of('0', start), text.size() - 1);
  return text.size() <= start ? text : text.substr(0, start) + text.substr(digits);
}

class Commands {
 public:
  Commands() {
    app.set_version_flag("--version", ANYWARP_VERSION);
    app.footer("Example: anywarp sort data.npy -o sorted.npy");
    app.require_subcommand(0, 1);

    add_device_commands();
    add_measuring_commands();
    add_advise_command();
    add_order_commands();
    add_sum_commands();
    add_matmul_command();
    add_fft_command();
    add_run_command();
    add_output(add_on_file("transpose", "Swap the last two axes; any before them are a batch",
                           "matrix.npy -o transposed.npy", cli::transpose));
    cli::add_mesh_commands(app, mesh_arguments_);
    cli::add_stereo_command(app, stereo_arguments_);
    cli::add_inspect_commands(app, inspection, status);
    for (CLI::App* command : app.get_subcommands({})) {
      for (CLI::Option* option : command->get_options()) {
        if (option->get_type_name().find("INT") != std::string::npos) option->transform(drop_leading_zeros);
        if (option->get_expected_min() > 0) option->check(refuse_empty);
      }
    }
  }

  CLI::App app{"Parallel primitives on a GPU, through CUDA, OpenCL or Vulkan, or on the CPU.", "anywarp"};
  cli::InspectArguments inspection;
  /// Arguments that are for another program.
  std::vector<std::string> after_dashes;
  int status = 0;

 private:
  void add_device_commands() {
    CLI::App* devices =
        add("devices", "List the devices with their limits, and say why an API is absent", "--json");
    devices->add_flag("--json", arguments_.json, "Print JSON");
    devices->callback([=, this] { cli::devices(arguments_, devices->count("--device") != 0); });

    CLI::App* tune = add("tune", "Find the fastest knobs for a device, and save them for later runs",
                         "scan --device vulkan");
    tune->add_option("op", arguments_.ops, "Such as sort, scan or top-k; the default is all of them");
    tune->add_option("--elements", arguments_.elements,
                     "The size of each trial; the default suits the device")
        ->check(CLI::Range(1 << 10, 1 << 30));
    tune->callback([this] { cli::tune(arguments_); });
  }

  void add_run_command() {
    CLI::App* run = add("run", "Run an ONNX model on .npy files", "model.onnx --input x=x.npy -o results");
    run->add_option("model", arguments_.input, "An .onnx file")->required();
    run->add_option("-i,--input", arguments_.named_inputs, "NAME=FILE, once for each of the model's inputs")
        ->allow_extra_args(false);
    run->add_option("-o,--output", arguments_.output, "The folder for an .npy file of each output");
    run->add_option("--precision", arguments_.precision, "The default is the model's own")
        ->check(CLI::IsMember({"own", "f16", "bf16", "fp8", "int8"}));
    run->add_flag("--check", arguments_.checks, "Print the error of each precision against the model's own");
    CLI::Option* profile =
        run->add_flag("--profile", arguments_.profiles, "Print each layer's time and what limits it");
    add_profile_options(run, profile);
    run->callback([this] { cli::run_model(arguments_); });
  }

  /// They need `required`, if it is given.
  void add_profile_options(CLI::App* command, CLI::Option* required = nullptr) {
    for (CLI::Option* option :
         {command->add_option("--html", arguments_.html_file,
                              "Write a page with the roofline and the timeline"),
          command->add_option("--trace", arguments_.trace_file, "Write a trace for Perfetto or Chrome"),
          command->add_flag("--no-probe", arguments_.no_probe,
                            "Do not probe a device that has no saved probe")}) {
      if (required != nullptr) option->needs(required);
    }
  }

  void add_measuring_commands() {
    CLI::App* probe =
        add("probe", "Measure a device's limits, and save them for profile and advise", "--html gpu.html");
    probe->add_option("--json", arguments_.json_file, "Also write the figures to this file");
    probe->add_option("--html", arguments_.html_file, "Also write a page with charts");
    probe->callback([this] { cli::probe(arguments_); });

    CLI::App* profile = app.add_subcommand(
        "profile", "Run a program that uses the library, and show where the device's time goes");
    profile->footer("Example: anywarp profile --html profile.html -- ./program input.dat");
    add_profile_options(profile);
    profile->callback([this] {
      if (after_dashes.empty()) throw CLI::RequiredError("-- PROGRAM");
      arguments_.command = after_dashes;
      status = cli::profile(arguments_);
    });
  }

  void add_advise_command() {
    CLI::App* advise =
        add("advise", "Say whether work on the host's data is worth the trip to the GPU", "sort 1e7");
    CLI::Option* op = advise->add_option("op", arguments_.op, "On floats, or for sort on 32-bit integers")
                          ->check(CLI::IsMember({"add", "reduce", "scan", "sort", "gemm"}));
    op->needs(advise->add_option("size", arguments_.size, "Elements, or the side of gemm's matrices"));
    const auto add_amount = [&](const char* name, double& amount, const char* help) {
      advise->add_option(name, amount, help)->excludes(op);
    };
    add_amount("--flops", arguments_.flops, "In place of an op: the FLOPs of any work, as in 2e9");
    add_amount("--bytes", arguments_.bytes, "The bytes that it reads and writes");
    add_amount("--transfer", arguments_.transfer, "The bytes that it would upload and download");
    advise->add_flag("--pinned", arguments_.pinned, "The data lies in pinned memory");
    advise->add_option("--probe", arguments_.gpu_probe, "A file from `probe --json`, in place of a GPU here")
        ->excludes("--device");
    advise->add_option("--cpu-probe", arguments_.cpu_probe, "Likewise for the CPU");
    advise->add_flag("--json", arguments_.json, "Print JSON");
    advise->callback([=, this] {
      if (op->empty() && advise->count("--flops") + advise->count("--bytes") == 0)
        throw CLI::RequiredError("An op and a size, or --flops or --bytes,");
      cli::advise(arguments_);
    });
  }

  void add_order_commands() {
    CLI::App* sort = add_on_file("sort", "Sort an array, or each row of it, as NumPy does",
                                 "data.npy -o sorted.npy", cli::sort);
    add_output(sort);
    sort->add_flag("--descending", arguments_.descending, "Largest first; equal values keep their order");

    CLI::App* top_k = add_on_file("top-k", "The k largest values of an array, or of each row, largest first",
                                  "scores.npy -k 5 -o best.npy", cli::top_k);
    add_output(top_k);
    top_k->add_option("-k,--k", arguments_.k, "How many")
        ->required()
        ->check(CLI::Range(std::int64_t{0}, std::int64_t{1} << 60));
    top_k->add_flag("--smallest", arguments_.smallest, "The smallest instead, smallest first");

    for (CLI::App* command : {sort, top_k}) {
      command->add_flag("--indices", arguments_.indices, "Write where each value came from, as int64");
      command->add_option("--axis", arguments_.axis, "The default is the last");
    }
  }

  void add_sum_commands() {
    CLI::App* scan =
        add_on_file("scan", "Running sums, as numpy.cumsum gives them", "data.npy -o sums.npy", cli::scan);
    add_output(scan);
    add_dtype(scan);
    scan->add_flag("--exclusive", arguments_.exclusive, "Leave each element out of its own sum");
    scan->add_option("--axis", arguments_.axis, "The default is all elements as one line");

    CLI::App* reduce = add_on_file("reduce", "Print the sum, minimum or maximum of all elements",
                                   "data.npy --op max", cli::reduce);
    reduce->add_option("--op", arguments_.op, "Integer sums have 64 bits")
        ->required()
        ->check(CLI::IsMember({"sum", "min", "max"}));

    CLI::App* sat =
        add_on_file("sat", "The summed-area table of the last two axes", "image.npy -o table.npy", cli::sat);
    add_output(sat);
    add_dtype(sat);

    CLI::App* histogram = add_on_file("histogram", "Count the values in each bin, as NumPy does",
                                      "data.npy --bins 50 --range -1 1", cli::histogram);
    histogram->add_option("-o,--output", arguments_.output,
                          "The .npy file of int64 counts to write, in place of a table");
    CLI::Option* edges =
        histogram->add_option("--edges", arguments_.edges, "An .npy file of the bins' edges");
    histogram->add_option("--bins", arguments_.bins, "How many even bins; the default is 10")
        ->check(CLI::Range(1, 1 << 26))
        ->excludes(edges);
    histogram
        ->add_option("--range", arguments_.range,
                     "Their lowest and highest edge; the default is the values' own")
        ->excludes(edges);
  }

  void add_matmul_command() {
    CLI::App* matmul = add_on_file("matmul", "The matrix product of two arrays, as numpy.matmul gives it",
                                   "a.npy b.npy -o c.npy --precision bf16", cli::matmul);
    matmul->add_option("second", arguments_.second_input, "The .npy file to multiply it by")->required();
    add_output(matmul);
    matmul
        ->add_option(
            "--precision", arguments_.precision,
            "What the inputs are rounded to. The output is float32, or float64 for f64. By default floats "
            "keep their own precision, and two files of integers give an exact 64-bit product")
        ->check(CLI::IsMember({"f64", "f32", "tf32", "f16", "bf16", "fp8"}));
  }

  void add_fft_command() {
    CLI::App* fft = add_on_file("fft", "The Fourier transform of the last axis, as numpy.fft.fft gives it",
                                "signal.npy -o spectrum.npy", cli::fft);
    add_output(fft);
    fft->add_flag("--inverse", arguments_.inverse, "As numpy.fft.ifft");
    fft->add_option("--axis", arguments_.axis, "The default is the last");
  }

  CLI::App* add(const std::string& name, const std::string& summary, const std::string& example) {
    CLI::App* command = app.add_subcommand(name, summary);
    command->footer("Example: anywarp " + name + " " + example);
    command->add_option("--device", arguments_.device, cli::device_help);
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

  void add_dtype(CLI::App* command) {
    using anywarp::DType;
    std::map<std::string, DType> dtypes;
    for (auto dtype = static_cast<int>(DType::i8); dtype <= static_cast<int>(DType::f16); ++dtype)
      dtypes.emplace(name_of(static_cast<DType>(dtype)), static_cast<DType>(dtype));
    command
        ->add_option_function<std::string>(
            "--dtype", [this, dtypes](const std::string& name) { arguments_.dtype = dtypes.at(name); },
            "The type of the sums; by default those of integers and booleans have 64 bits")
        ->check(CLI::IsMember(dtypes));
  }

  cli::Arguments arguments_;
  cli::MeshArguments mesh_arguments_;
  cli::StereoArguments stereo_arguments_;
};

}  // namespace

int cli::complain(std::string message, int status) {
  std::ranges::replace_if(message, [](unsigned char c) { return c < ' '; }, ' ');
  std::fprintf(stderr, "anywarp: %s\n", message.c_str());
  return status;
}

int main(int argc, char** argv) try {
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is then an error like a full disk.
  Commands commands;
  if (argc > 1 && (std::string_view(argv[1]) == "inspect" || std::string_view(argv[1]) == "profile")) {
    char** const separator = std::find(argv, argv + argc, std::string_view("--"));
    commands.after_dashes.assign(std::min(separator + 1, argv + argc), argv + argc);
    commands.inspection.for_program = commands.after_dashes;
    argc = static_cast<int>(separator - argv);
  }
  try {
    commands.app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return commands.app.exit(request);
  } catch (const CLI::ParseError& error) {
    return complain(error.what() + std::string(" (see --help)"), misused);
  }
  if (commands.app.get_subcommands().empty())
    return complain("expected a command, such as devices or sort (see --help)", misused);
  return std::fflush(stdout) == 0 ? commands.status : complain("cannot write to standard output");
} catch (const std::bad_alloc&) {
  return complain("the host is out of memory");
} catch (const std::exception& error) {
  return complain(error.what());
}
