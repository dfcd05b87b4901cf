#include "backends/cpu/compiler.hpp"

#include <fmt/format.h>

#include <atomic>
#include <future>
#include <shared_mutex>
#include <thread>

#include "base/fail.hpp"
#include "base/fork.hpp"
#include "base/parallel.hpp"
#include "base/process.hpp"
#include "base/system.hpp"
#include "jit.hpp"

#ifndef ANYWARP_JIT_FILE
#define ANYWARP_JIT_FILE ""
#define ANYWARP_LLVM_VERSION ""
#endif

namespace anywarp::backends::cpu {
namespace {

/// Those that this processor has, the best first.
std::vector<InstructionSet> find_instruction_sets() {
  std::vector<InstructionSet> sets;
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    sets.push_back({.name = "avx512",
                    .baseline = "x86-64-v4",
                    .vector_bytes = 64,
                    .masked_bits = 8,
                    .gathers = true,
                    .converts_halves = true,
                    .converts_wide_integers = true,
                    .permute = "x86.avx512.permvar.si.512"});
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("f16c")) {
    sets.push_back({.name = "avx2",
                    .baseline = "x86-64-v3",
                    .vector_bytes = 32,
                    .masked_bits = 32,
                    .converts_halves = true,
                    .permute = "x86.avx2.permd"});
  }
  sets.push_back({.name = "sse2", .baseline = "x86-64", .vector_bytes = 16});
#elif defined(__aarch64__)
  sets.push_back({.name = "neon", .baseline = "generic", .vector_bytes = 16, .converts_halves = true});
#else
  sets.push_back({.name = "this processor", .baseline = "generic", .vector_bytes = 16});
#endif
  return sets;
}

/// What is known of the compiler. It is made as the library loads, and never destroyed.
struct Installation {
  const std::vector<InstructionSet> sets = find_instruction_sets();
  /// Found before the program can change its working folder.
  const std::filesystem::path file =
      library_of(reinterpret_cast<const void*>(&llvm_version)).replace_filename(ANYWARP_JIT_FILE);
  /// Each use of LLVM shares it, so that a fork leaves none of LLVM's own locks held.
  ShortMutex<std::shared_mutex> in_use;
  std::atomic<const jit::Compiler*> compiler = nullptr;
};

Installation& installation() {
  static Installation& only = *new Installation;
  return only;
}
[[maybe_unused]] const Installation& at_load = installation();

template <class Use>
auto with_compiler(std::string_view task, Use use) {
  Installation& known = installation();
  const std::shared_lock lock(known.in_use);
  try {
    if (known.compiler == nullptr) {
      const auto library = SharedLibrary::open(known.file);
      if (!library)
        throw std::runtime_error(fmt::format("cannot load {}: install anywarp again", known.file.string()));
      decltype(&jit::anywarp_jit_compiler) get = nullptr;
      library->load(get, "anywarp_jit_compiler");
      known.compiler = get();
    }
    return use(*known.compiler);
  } catch (const std::runtime_error& error) {
    fail(ErrorCode::driver, "the cpu device could not {}: {}", task, error.what());
  }
}

}  // namespace

std::string_view llvm_version() { return ANYWARP_LLVM_VERSION; }

std::string_view why_no_compiler() {
  if (llvm_version().empty()) return "anywarp was built without LLVM";
  if (environment("ANYWARP_CPU") == "evaluator") return "ANYWARP_CPU asks for it";
  std::error_code unreachable;
  return std::filesystem::exists(installation().file, unreachable) ? ""
                                                                   : ANYWARP_JIT_FILE " is not installed";
}

const InstructionSet& chosen_instruction_set() {
  const std::vector<InstructionSet>& sets = installation().sets;
  const std::string wanted = environment("ANYWARP_CPU");
  const auto found = wanted.empty() ? sets.begin() : std::ranges::find(sets, wanted, &InstructionSet::name);
  if (found != sets.end()) return *found;
  std::string choices;
  for (const InstructionSet& set : sets) choices += fmt::format("{}, ", set.name);
  reject("ANYWARP_CPU is '{}'; on this processor, expected {}or evaluator", wanted, choices);
}

codegen::llvm_ir::Target target_for(const InstructionSet& instructions, unsigned warp_size) {
  if (&instructions != installation().sets.data())
    return {instructions, warp_size, std::string(instructions.baseline)};
  return with_compiler("start its compiler", [&](const jit::Compiler& compiler) {
    return codegen::llvm_ir::Target{instructions, warp_size, compiler.processor(), compiler.features()};
  });
}

// LLVM cannot be interrupted, so it works on a thread that an interrupted caller leaves behind.
std::string compile(const driver::KernelSource& source) {
  std::packaged_task<std::string()> task([name = source.entry, text = source.text] {
    return with_compiler("compile " + name,
                         [&](const jit::Compiler& compiler) { return compiler.compile(text); });
  });
  std::future<std::string> object = task.get_future();
  std::thread(std::move(task)).detach();
  while (object.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout) interruption_point();
  return object.get();
}

MachineCode::MachineCode(const std::string& object) {
  with_compiler("load a kernel", [&](const jit::Compiler& compiler) {
    std::unique_ptr<jit::Code> code = compiler.load(object);
    entry = reinterpret_cast<codegen::llvm_ir::Entry>(code->find(codegen::llvm_ir::entry_symbol));
    scratch_bytes = *static_cast<const u64*>(code->find(codegen::llvm_ir::scratch_symbol));
    owner = std::shared_ptr<const jit::Code>(code.release(), [](const jit::Code* unused) {
      const std::shared_lock lock(installation().in_use);
      delete unused;
    });
  });
}

}  // namespace anywarp::backends::cpu
