#include "sim/code/module.hpp"

#include <cxxabi.h>

#include <cstring>
#include <filesystem>

#include "base/fail.hpp"
#include "sim/code/linker.hpp"

namespace anywarp::sim {

int interest_of(std::string_view file) {
  const auto has = [&](std::string_view part) { return file.find(part) != std::string_view::npos; };
  const std::array installed{"/bin/../",   "/usr/include/",   "/usr/lib/",     "/usr/local/cuda",
                             "/nvidia/cu", "-linux/include/", "nvrtc_builtin", generated_file};
  if (std::ranges::none_of(installed, has)) return 2;
  return has("/cub/") || has("/thrust/") ? 1 : 0;
}

Module::Module(std::string text, std::string name)
    : text_(std::move(text)), name_(std::move(name)), syntax_(ptx::parse(text_, name_)) {
  for (const auto& [symbol, function] : syntax_.functions)
    function_addresses_.emplace(symbol, function_window + 16 * function_addresses_.size());
  for (const auto& [symbol, variable] : syntax_.variables) {
    if (variable.is_extern || (variable.space != Space::global && variable.space != Space::constant))
      continue;
    variables_[symbol] = GlobalMemory::instance().allocate(variable.bytes, symbol);
    if (!variables_[symbol])
      fail(ErrorCode::out_of_memory, "{}: cannot allocate {} bytes for {}", name_, variable.bytes, symbol);
  }
  for (const auto& [symbol, memory] : variables_) initialise(syntax_.variables.at(symbol));
}

void Module::initialise(const ptx::Variable& variable) {
  std::byte* element = variables_.at(variable.name).get();
  for (const ptx::Operand& value : variable.initial) {
    u64 bits = value.literal_as(variable.type);
    if (value.kind == ptx::Operand::Kind::name) {
      const std::optional<Region> target = this->variable(value.name);
      bits = value.bits + (target ? target->begin : function_address(value.name).value_or(0));
    }
    std::memcpy(element, &bits, size_of(variable.type));
    element += size_of(variable.type);
  }
}

std::vector<std::string> Module::kernel_symbols() const {
  std::vector<std::string> symbols;
  for (const auto& [symbol, function] : syntax_.functions) {
    if (function.is_entry) symbols.emplace_back(symbol);
  }
  return symbols;
}

const Kernel& Module::kernel(std::string_view symbol) {
  const std::lock_guard lock(mutex_);
  if (const auto found = kernels_.find(symbol); found != kernels_.end()) return found->second;
  const auto function = syntax_.functions.find(symbol);
  if (function == syntax_.functions.end() || !function->second.is_entry)
    fail(ErrorCode::invalid_kernel, "the source has no extern \"C\" __global__ function named '{}'", symbol);
  return kernels_.emplace(symbol, Linker(*this, function->second).link()).first->second;
}

std::optional<Region> Module::variable(std::string_view name) const {
  const auto found = variables_.find(name);
  if (found == variables_.end()) return std::nullopt;
  return Region{reinterpret_cast<u64>(found->second.get()), syntax_.variables.at(name).bytes, found->first};
}

std::optional<u64> Module::function_address(std::string_view name) const {
  const auto found = function_addresses_.find(name);
  return found != function_addresses_.end() ? std::optional(found->second) : std::nullopt;
}

inspect::SourceLine Module::source_of(const ptx::Statement& statement) const {
  constexpr int deepest = 256;
  const std::string* best = nullptr;
  u32 line = statement.line;
  std::optional<u32> at = statement.location;
  for (int depth = 0, most = -1; at && most < 2 && depth < deepest;
       at = syntax_.locations[*at].caller, ++depth) {
    const ptx::Location& location = syntax_.locations[*at];
    const auto file = syntax_.files.find(location.file);
    if (file == syntax_.files.end() || interest_of(file->second) <= most) continue;
    std::tie(best, line, most) = std::tuple(&file->second, location.line, interest_of(file->second));
  }
  return {best != nullptr ? *best : name_, line};
}

bool Module::is_librarys(const ptx::Statement& statement) const {
  const auto file = statement.location ? syntax_.files.find(syntax_.locations[*statement.location].file)
                                       : syntax_.files.end();
  if (file == syntax_.files.end()) return false;
  return interest_of(file->second) == 1 ||
         (interest_of(file->second) == 0 && file->second.find("/cooperative_groups") != std::string::npos);
}

std::string readable_name(std::string_view symbol) {
  std::string name(symbol);
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!demangled) return name;
  name = demangled.get();
  for (int open = 0; name.ends_with(')') || (open > 0 && !name.empty());) {
    open += (name.back() == ')' ? 1 : 0) - (name.back() == '(' ? 1 : 0);
    name.pop_back();
    if (open == 0) break;
  }
  return name.starts_with("void ") ? name.substr(5) : name;
}

}  // namespace anywarp::sim
