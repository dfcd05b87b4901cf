// One kernel of a file.

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <regex>

#include "backends/cuda/nvrtc.hpp"
#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"
#include "base/process.hpp"
#include "driver/driver.hpp"
#include "inspect/toolkit.hpp"
#include "sim/code/module.hpp"
#include "sim/recorder.hpp"
#include "sim/report/summary.hpp"

namespace anywarp::inspect {
namespace {

using backends::cuda::Nvrtc;
using sim::Type;

Nvrtc::Assembly assemble_ptx(const Sources& sources) {
  Nvrtc::Assembly assembly{read_file(sources.files.front())};
  if (const auto ptxas = find_tool("ptxas")) {
    const TemporaryFolder folder;
    std::string ascii = assembly.ptx;  // ptxas takes nothing else, even in a comment.
    std::ranges::replace_if(ascii, [](unsigned char c) { return c == 0 || c > 127; }, ' ');
    write_file(folder.path / "kernel.ptx", ascii);
    run_process({*ptxas, "-v", fmt::format("-arch=sm_{}", sources.target()), folder.path / "kernel.ptx", "-o",
                 folder.path / "kernel.cubin"},
                {.log = folder.path / "log"});
    assembly.log = read_file(folder.path / "log");
  }
  return assembly;
}

Nvrtc::Assembly compile_with_nvrtc(const Sources& sources, const std::string& instance) {
  const std::filesystem::path file = std::filesystem::absolute(sources.files.front());
  std::vector<std::string> options{"-I" + file.parent_path().string()};
  if (const auto nvcc = find_tool("nvcc")) {
    for (const char* folder : {"../include", "../include/cccl"})
      options.push_back("-I" + (nvcc->parent_path() / folder).string());
  }
  std::ranges::remove_copy(sources.arguments, std::back_inserter(options), sources.files.front());
  std::string text = read_file(file);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return Nvrtc::find().assemble({text, file, options, instance, sources.is_hopper()},
                                sources.gpu->architecture, true);
}

Nvrtc::Assembly compile_with_nvcc(const Sources& sources, const std::string& instance) {
  const TemporaryFolder folder;
  write_file(
      folder.path / "kernel.cu",
      instance.empty() ? "" : fmt::format("const void* anywarp_instance = (const void*){};", instance));
  std::vector<std::string> command;
  std::ranges::remove_copy(sources.arguments, std::back_inserter(command), sources.files.front());
  command.insert(command.end(),
                 {"-include", std::filesystem::absolute(sources.files.front()), folder.path / "kernel.cu",
                  fmt::format("-arch=sm_{}", sources.target()), "-cubin", "-lineinfo", "-Xptxas=-v", "-keep",
                  "-keep-dir", folder.path, "-o", folder.path / "kernel.cubin"});
  run_nvcc(command, folder.path / "log");
  return {read_file(folder.path / "kernel.ptx"), read_file(folder.path / "log")};
}

// NVRTC reads no host code, and few of nvcc's flags. So nvcc gets what it refuses.
Nvrtc::Assembly compile(const Sources& sources, const std::string& name) {
  if (sources.files.size() != 1)
    reject("one kernel comes from one file, but there are {}", sources.files.size());
  if (sources.files.front().ends_with(".ptx")) return assemble_ptx(sources);
  const std::string instance = name.ends_with('>') ? name : "";
  try {
    return compile_with_nvrtc(sources, instance);
  } catch (const driver::Absence& absence) {
    if (!find_tool("nvcc"))
      fail(ErrorCode::unsupported, "{}: {}", absence.reason, backends::cuda::how_to_get_compilers);
  } catch (const Error&) {
    if (!find_tool("nvcc")) throw;
  }
  return compile_with_nvcc(sources, instance);
}

std::string find_symbol(const sim::Module& module, const std::string& wanted) {
  const auto squeezed = [](std::string name) { return std::erase(name, ' '), "::" + name; };
  std::vector<std::string> names;
  std::vector<std::string> matches;
  for (const std::string& symbol : module.kernel_symbols()) {
    const std::string name = squeezed(names.emplace_back(sim::readable_name(symbol)));
    if (symbol == wanted) return symbol;
    if (name.ends_with(squeezed(wanted)) || name.substr(0, name.find('<')).ends_with(squeezed(wanted)))
      matches.push_back(symbol);
  }
  if (matches.size() > 1)
    reject("several kernels are named '{}': choose one of {}", wanted, fmt::join(matches, ", "));
  if (matches.empty())
    reject("{} has no kernel '{}', but has [{}]", module.name(), wanted, fmt::join(names, ", "));
  return matches.front();
}

/// Empty unless the text is a number that fits.
std::optional<u64> parse_scalar(std::string_view text, Type type) {
  const auto parse = [&]<class T>(T value) -> std::optional<T> {
    const auto [end, error] =
        std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
  };
  const u32 width = 8 * size_of(type);
  if (sim::is_float(type)) {
    const std::optional<double> number = parse(0.0);
    return number ? std::optional(sim::nearest_float(*number, type)) : std::nullopt;
  }
  if (const std::optional<u64> number = parse(u64{}))
    return *number <= low_bits(width) ? number : std::nullopt;
  const std::optional<i64> negative = parse(i64{});
  return negative && static_cast<u64>(~*negative) <= low_bits(width - 1) ? std::optional<u64>(*negative)
                                                                         : std::nullopt;
}

/// PTX does not always say what a parameter holds, so "f32:1.5" does.
u64 scalar_for(const sim::Kernel& kernel, std::size_t index, std::string_view text) {
  const sim::Slot& slot = kernel.entry().parameters[index];
  const std::size_t colon = text.find(':');
  std::optional<Type> type =
      colon != std::string_view::npos ? sim::find_type(text.substr(0, colon)) : slot.type;
  // 1e6 could be a count, and then needs its type.
  const bool is_fraction = std::regex_search(text.begin(), text.end(), std::regex("[.]|e[-+]|inf|nan"));
  if (colon == std::string_view::npos && (type == Type::b32 || type == Type::b64) && is_fraction)
    type = slot.bytes == 4 ? Type::f32 : Type::f64;
  const std::optional<u64> bits =
      type && size_of(*type) == slot.bytes ? parse_scalar(text.substr(colon + 1), *type) : std::nullopt;
  if (!bits) {
    reject("{}: argument {} is {} of {} bytes, but got '{}'", kernel.name, index + 1,
           slot.is_array              ? "a struct"
           : sim::is_float(slot.type) ? "a float"
                                      : "an integer or a pointer",
           slot.bytes, text);
  }
  return *bits;
}

}  // namespace

Report run_kernel(const Build& build, KernelCall& call, const Options& options) {
  const Sources sources(build);
  Nvrtc::Assembly assembly = compile(sources, call.name);
  sim::Module module(std::move(assembly.ptx), sources.files.front());
  const sim::Kernel& kernel =
      module.kernel(find_symbol(module, assembly.symbol.empty() ? call.name : assembly.symbol));
  const std::vector<sim::Slot>& slots = kernel.entry().parameters;
  if (call.arguments.size() != slots.size())
    reject("{} takes {} arguments, but got {}", kernel.name, slots.size(), call.arguments.size());

  std::vector<sim::Allocation> buffers(slots.size());
  std::vector<u64> values(slots.size());
  std::vector<const void*> pointers;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    pointers.push_back(&values[i]);
    const auto* contents = std::get_if<std::vector<std::byte>>(&call.arguments[i]);
    if (contents == nullptr) {
      values[i] = scalar_for(kernel, i, std::get<std::string>(call.arguments[i]));
      continue;
    }
    if (slots[i].is_array) {
      if (contents->size() != slots[i].bytes)
        reject("{}: argument {} is a struct of {} bytes, but got {}", kernel.name, i + 1, slots[i].bytes,
               contents->size());
      pointers.back() = contents->data();
      continue;
    }
    if (slots[i].bytes != sizeof(u64) || sim::is_float(slots[i].type))
      reject("{}: argument {} is no pointer, but got a buffer", kernel.name, i + 1);
    buffers[i] = sim::GlobalMemory::instance().allocate(contents->size());
    if (!buffers[i]) fail(ErrorCode::out_of_memory, "the host has no room for argument {}", i + 1);
    std::ranges::copy(*contents, buffers[i].get());
    values[i] = reinterpret_cast<u64>(buffers[i].get());
  }

  const sim::PtxasLog log = sim::read_ptxas_log(assembly.log);
  sim::Recorder recorder(options);
  const sim::Recorder::Result result =
      recorder.run({kernel, *sources.gpu, call.grid, call.block, call.dynamic_shared_bytes, pointers.data(),
                    true, interruption_point},
                   [&] { return log.resources_of(kernel.symbol); });
  show_printed(result.printed);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (auto* contents = std::get_if<std::vector<std::byte>>(&call.arguments[i]); buffers[i])
      std::copy_n(buffers[i].get(), contents->size(), contents->begin());
  }
  return recorder.report();
}

}  // namespace anywarp::inspect
