#pragma once

#include <memory>
#include <mutex>

#include "sim/code/kernel.hpp"
#include "sim/machine/global_memory.hpp"

namespace anywarp::sim {

/// A PTX text, with its variables in global memory. Any thread may use it.
class Module {
 public:
  /// `name` stands for the text in messages, and in reports where it has no line records.
  Module(std::string text, std::string name);

  std::vector<std::string> kernel_symbols() const;
  /// Decodes it at the first call. Throws `ErrorCode::unsupported` with the name and the line of any
  /// instruction that the simulator lacks.
  const Kernel& kernel(std::string_view symbol);
  /// A variable in global or constant memory.
  std::optional<Region> variable(std::string_view name) const;

  const ptx::Module& syntax() const { return syntax_; }
  const std::string& name() const { return name_; }
  /// What a pointer to that function holds.
  std::optional<u64> function_address(std::string_view name) const;
  /// The innermost of the inlined calls that lies in the user's own code.
  inspect::SourceLine source_of(const ptx::Statement& statement) const;
  bool is_librarys(const ptx::Statement& statement) const;

 private:
  void initialise(const ptx::Variable& variable);

  std::string text_;
  std::string name_;
  ptx::Module syntax_;
  std::map<std::string_view, Allocation> variables_;
  std::map<std::string_view, u64> function_addresses_;
  std::mutex mutex_;
  std::map<std::string, Kernel, std::less<>> kernels_;
};

/// As people write it: with its namespaces and template arguments, and with no parameters.
std::string readable_name(std::string_view symbol);

/// How much a line of that file tells a user: most in their own code, and least in the toolkit's intrinsics.
int interest_of(std::string_view file);

/// The name of generated source. Its lines count as the user's only if nothing else is known.
inline constexpr const char* generated_file = "<generated>";

}  // namespace anywarp::sim
