#include "jit.hpp"

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/Error.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <bit>
#include <stdexcept>

namespace anywarp::jit {
namespace {

/// The printer has vectorised the kernel already, so LLVM's own vectorisers and most of -O2 would only take
/// time. GVN is left out too: it turns a load of part of a stored vector into casts that LLVM 19 miscompiles
/// for AVX2.
constexpr const char* passes =
    "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),loop(indvars,loop-unroll-full),sroa,early-cse<memssa>,"
    "instcombine<no-verify-fixpoint>,adce,simplifycfg,sink)";

template <auto Dispose, class T>
auto own(T* object) {
  return std::unique_ptr<T, decltype([](T* owned) { Dispose(owned); })>(object);
}

std::string take(char* message) { return own<LLVMDisposeMessage>(message).get(); }

void check(LLVMErrorRef error) {
  if (error != nullptr)
    throw std::runtime_error(own<LLVMDisposeErrorMessage>(LLVMGetErrorMessage(error)).get());
}

LLVMMemoryBufferRef buffer_of(const std::string& bytes) {
  return LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "kernel");
}

/// Each has a linker of its own, so that kernels share no names and no locks.
class LinkedCode : public Code {
 public:
  LinkedCode() { check(LLVMOrcCreateLLJIT(&linker_, nullptr)); }
  LinkedCode(const LinkedCode&) = delete;
  LinkedCode& operator=(const LinkedCode&) = delete;
  ~LinkedCode() override { LLVMConsumeError(LLVMOrcDisposeLLJIT(linker_)); }

  void* find(const char* symbol) const override {
    LLVMOrcExecutorAddress address = 0;
    check(LLVMOrcLLJITLookup(linker_, &address, symbol));
    return std::bit_cast<void*>(address);
  }

  void add(const std::string& object) {
    check(LLVMOrcLLJITAddObjectFile(linker_, LLVMOrcLLJITGetMainJITDylib(linker_), buffer_of(object)));
  }

 private:
  LLVMOrcLLJITRef linker_ = nullptr;
};

class LlvmCompiler : public Compiler {
 public:
  LlvmCompiler() {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    char* message = nullptr;
    if (LLVMGetTargetFromTriple(triple_.c_str(), &target_, &message) != 0)
      throw std::runtime_error(take(message));
  }

  std::string processor() const override { return take(LLVMGetHostCPUName()); }
  std::string features() const override { return take(LLVMGetHostCPUFeatures()); }

  std::string compile(const std::string& text) const override {
    // Each function names its own processor.
    const auto machine = own<LLVMDisposeTargetMachine>(LLVMCreateTargetMachine(
        target_, triple_.c_str(), "generic", "", LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall));
    const auto context = own<LLVMContextDispose>(LLVMContextCreate());
    LLVMModuleRef parsed = nullptr;
    char* message = nullptr;
    if (LLVMParseIRInContext(context.get(), buffer_of(text), &parsed, &message) != 0)
      throw std::runtime_error(take(message));
    const auto module = own<LLVMDisposeModule>(parsed);
    LLVMSetTarget(parsed, triple_.c_str());
    LLVMSetModuleDataLayout(parsed,
                            own<LLVMDisposeTargetData>(LLVMCreateTargetDataLayout(machine.get())).get());
    // The passes would crash on a malformed module.
    const bool is_broken = LLVMVerifyModule(parsed, LLVMReturnStatusAction, &message) != 0;
    if (const std::string faults = take(message); is_broken) throw std::runtime_error(faults);

    const auto options = own<LLVMDisposePassBuilderOptions>(LLVMCreatePassBuilderOptions());
    check(LLVMRunPasses(parsed, passes, machine.get(), options.get()));
    LLVMMemoryBufferRef emitted = nullptr;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine.get(), parsed, LLVMObjectFile, &message, &emitted) != 0)
      throw std::runtime_error(take(message));
    const auto object = own<LLVMDisposeMemoryBuffer>(emitted);
    return {LLVMGetBufferStart(emitted), LLVMGetBufferSize(emitted)};
  }

  std::unique_ptr<Code> load(const std::string& object) const override {
    auto code = std::make_unique<LinkedCode>();
    code->add(object);
    return code;
  }

 private:
  const std::string triple_ = take(LLVMGetDefaultTargetTriple());
  LLVMTargetRef target_ = nullptr;
};

}  // namespace

const Compiler* anywarp_jit_compiler() {
  static const LlvmCompiler compiler;
  return &compiler;
}

}  // namespace anywarp::jit

/// The linker puts this in the place of `__cxa_atexit`, so that LLVM's static objects are never destroyed. A
/// program's own static objects may run kernels as they end, and other threads may be compiling.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) {
  return 0;
}
