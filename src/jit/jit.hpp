#pragma once

#include <memory>
#include <string>

// The interface of the library anywarp-jit, which holds LLVM and exports nothing else. Its failures are
// `std::runtime_error`s.

namespace anywarp::jit {

/// An object file that has been linked into this process. Its code is freed with it.
class Code {
 public:
  virtual ~Code() = default;
  virtual void* find(const char* symbol) const = 0;
};

/// Any number of threads may use it at once.
class Compiler {
 public:
  virtual ~Compiler() = default;

  /// The host's, as LLVM spells them.
  virtual std::string processor() const = 0;
  virtual std::string features() const = 0;

  /// Optimises a module of LLVM IR, and gives its object file.
  virtual std::string compile(const std::string& module) const = 0;
  virtual std::unique_ptr<Code> load(const std::string& object) const = 0;
};

extern "C" const Compiler* anywarp_jit_compiler();

}  // namespace anywarp::jit
