// The profiler, the probe and the inspector.

#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>

#include <anywarp/inspect.hpp>
#include <anywarp/profile.hpp>
#include <csignal>

#include "binding.hpp"

namespace binding {
namespace {

const nb::call_guard<WithoutGil> unlocked;

void bind_profiler(nb::module_& module) {
  using Call = aw::ProfiledOp;
  nb::class_<Call>(module, "ProfiledOp", "One call of an op or a kernel.")
      .def_ro("name", &Call::name)
      .def_ro("device", &Call::device)
      .def_prop_ro("seconds", &Call::seconds, "On the device.")
      .def_ro("host_seconds", &Call::host_seconds, "Of the call itself, compiling and waiting included.")
      .def_prop_ro("bytes", [](const Call& call) { return call.work.bytes; })
      .def_prop_ro("flops", [](const Call& call) { return call.work.flops; });
  using Summary = aw::OpSummary;
  nb::class_<Summary>(module, "OpSummary", "All calls of one name, on one device, with one limit.")
      .def_ro("name", &Summary::name)
      .def_ro("device", &Summary::device)
      .def_prop_ro(
          "limit", [](const Summary& summary) { return name_of(summary.limit); },
          "What it would wait for if it were perfect.")
      .def_ro("calls", &Summary::calls)
      .def_ro("seconds", &Summary::seconds)
      .def_ro("least_seconds", &Summary::least_seconds, "At the rates of the device's probe.")
      .def_ro("bytes", &Summary::bytes)
      .def_ro("flops", &Summary::flops);
  nb::class_<aw::Profile>(module, "Profile", "What a Profiler recorded. It prints as a table.")
      .def_ro("ops", &aw::Profile::ops, "In the order of the calls.")
      .def("summary", &aw::Profile::summary, "The longest first.")
      .def("__str__", &aw::Profile::text)
      .def("trace", &aw::Profile::trace, "The JSON that Perfetto opens.")
      .def("html", &aw::Profile::html, "One page, with the roofline and the timeline.");
  nb::class_<aw::Profiler>(module, "Profiler")
      .def(nb::init<>())
      .def("report", &aw::Profiler::report, unlocked);
  module.def(
      "probe",
      [](const aw::Device& device, bool save) {
        const aw::Probe probe =
            aw::probe(device, {.on_step = [](const aw::ProbeStep& /*step*/) { check_signals(); }});
        if (save) aw::save_probe(probe);
        return probe.json();
      },
      unlocked);
}

void bind_inspector(nb::module_& module) {
  using namespace aw::inspect;
  using Words = std::vector<std::string>;
  nb::class_<Options>(module, "InspectOptions")
      .def("__init__", [](Options* options, const Words& kernels, std::uint64_t sample_blocks) {
        new (options) Options{.kernels = kernels, .sample_blocks = sample_blocks};
      });
  nb::class_<Report>(module, "Report")
      .def("json", &Report::json)
      .def("text", &Report::text)
      .def("html", &Report::html);
  nb::class_<Inspection>(module, "Inspection")
      .def(nb::init<const Options&>())
      .def("report", &Inspection::report, unlocked);
  module.def(
      "inspect_program",
      [](const Words& build, const std::string& gpu, const Words& arguments, const Options& options) {
        ProgramRun result = run_cuda_program({build, gpu}, arguments, options);
        if (result.status == 128 + SIGINT) {  // Ctrl-C reached the program alone.
          PyErr_SetInterrupt();
          check_signals();
        }
        if (!result.unsupported.empty()) throw aw::Error(aw::ErrorCode::unsupported, result.unsupported);
        return std::pair(std::move(result.report), result.status);
      },
      unlocked);
  // Buffers are changed in place.
  module.def("inspect_kernel", [](const Words& build, const std::string& gpu, const std::string& name,
                                  const Extent& grid, const Extent& block, std::size_t shared_bytes,
                                  std::vector<std::variant<std::string, nb::bytearray>> arguments,
                                  const Options& options) {
    KernelCall call{name, {grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]}, shared_bytes};
    for (auto& argument : arguments) {
      auto* buffer = std::get_if<nb::bytearray>(&argument);
      const auto* first = buffer != nullptr ? static_cast<const std::byte*>(buffer->data()) : nullptr;
      call.arguments.push_back(buffer != nullptr
                                   ? KernelCall::Argument(std::vector(first, first + buffer->size()))
                                   : std::get<std::string>(argument));
    }
    Report report = [&] {
      const WithoutGil released;
      return run_kernel({build, gpu}, call, options);
    }();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (auto* buffer = std::get_if<nb::bytearray>(&arguments[i]))
        std::ranges::copy(std::get<1>(call.arguments[i]), static_cast<std::byte*>(buffer->data()));
    }
    return report;
  });
}

}  // namespace

void bind_tools(nb::module_& module) {
  bind_profiler(module);
  bind_inspector(module);
}

}  // namespace binding
