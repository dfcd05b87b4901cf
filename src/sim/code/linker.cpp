#include "sim/code/linker.hpp"

#include <cstring>

#include "base/fail.hpp"
#include "sim/code/decoder.hpp"

namespace anywarp::sim {
namespace {

constexpr u64 most_shared_bytes = 256 << 10;
constexpr u64 most_parameter_bytes = 32 << 10;

template <class T>
void add_once(std::vector<T>& list, T item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

bool is_asynchronous(const Instruction& instruction) {
  const std::array names{"cp.", "mbarrier", "wgmma", "setmaxnreg"};
  return std::ranges::any_of(names, [&](const char* name) { return instruction.opcode.starts_with(name); });
}

}  // namespace

Linker::Linker(const Module& source, const ptx::Function& entry)
    : module(source),
      kernel{.symbol = std::string(entry.name),
             .name = readable_name(entry.name),
             .most_threads = entry.most_threads,
             .cluster = entry.cluster,
             .needs_clusters = entry.needs_clusters},
      functions_{&entry} {}

Kernel Linker::link() {
  // The list grows as it is read.
  for (std::size_t i = 0; i < functions_.size(); ++i) {  // NOLINT(modernize-loop-convert)
    include(*functions_[i]);
    if (i + 1 == functions_.size() && calls_pointers_) include_pointed_to();
  }
  lay_out_shared();
  for (const ptx::Function* source : functions_) {
    Function& function =
        kernel.functions[source->is_entry ? 0 : module.function_address(source->name).value_or(0)];
    function = lay_out_stack(*source);
    Decoder(*this, *source, function).decode();
    rank_paths(kernel, function);
    merge_shared_accesses(kernel, function);
    watch_wgmma_registers(kernel, function);
  }
  kernel.is_asynchronous = std::ranges::any_of(kernel.code, is_asynchronous);
  kernel.code.emplace_back();  // A warp looks one instruction ahead.
  return std::move(kernel);
}

const ptx::Variable* Linker::find_variable(const ptx::Function& function, u32 scope,
                                           std::string_view name) const {
  for (std::optional<u32> at = scope; at; at = function.scopes[*at].parent) {
    const auto& variables = function.scopes[*at].variables;
    if (const auto found = variables.find(name); found != variables.end()) return &found->second;
  }
  const auto found = module.syntax().variables.find(name);
  return found != module.syntax().variables.end() ? &found->second : nullptr;
}

void Linker::include(const ptx::Function& function) {
  for (const ptx::Statement& statement : function.statements) {
    for (const ptx::Operand& operand : statement.operands) include_names(function, statement.scope, operand);
    // Only a call through a pointer ends with a name, that of its prototype, after its arguments.
    calls_pointers_ |= statement.opcode.starts_with("call") && statement.operands.size() > 1 &&
                       statement.operands.back().kind == ptx::Operand::Kind::name &&
                       !module.function_address(statement.operands.back().name);
  }
}

void Linker::include_names(const ptx::Function& function, u32 scope, const ptx::Operand& operand) {
  for (const ptx::Operand& part : operand.parts) include_names(function, scope, part);
  uses_reserved_shared_ |= operand.name.starts_with("%reserved_smem");
  if (operand.kind != ptx::Operand::Kind::name || operand.name.starts_with('%')) return;
  const ptx::Variable* variable = find_variable(function, scope, operand.name);
  if (variable != nullptr && variable->space == Space::shared) add_once(shared_, variable);
  const auto callee = module.syntax().functions.find(operand.name);
  if (callee != module.syntax().functions.end() && !callee->second.is_entry)
    add_once(functions_, &callee->second);
}

// Another kernel may have made the pointer, so this takes every function whose address is taken anywhere.
void Linker::include_pointed_to() {
  const auto include_function = [&](const ptx::Operand& operand) {
    if (module.function_address(operand.name)) include_names(*functions_.front(), 0, operand);
  };
  for (const auto& [name, variable] : module.syntax().variables)
    std::ranges::for_each(variable.initial, include_function);
  for (const auto& [name, function] : module.syntax().functions) {
    for (const ptx::Statement& statement : function.statements) {
      if (statement.opcode.starts_with("mov")) std::ranges::for_each(statement.operands, include_function);
    }
  }
}

// The gaps are whole rounds of the banks, so each word keeps the bank that it would have on a card.
void Linker::lay_out_shared() {
  constexpr u64 gap = 1024;
  u64 packed = 0;
  u64 dynamic_alignment = 16;
  if (uses_reserved_shared_) kernel.shared.push_back({0, gap, "the shared memory of cooperative groups"});
  std::ranges::sort(shared_, std::less(),
                    [](const ptx::Variable* variable) { return variable->name.data(); });
  for (const ptx::Variable* variable : shared_) {
    if (variable->is_extern) {
      dynamic_alignment = std::max<u64>(dynamic_alignment, variable->alignment);
      continue;
    }
    packed = round_up(packed, variable->alignment);
    kernel.shared.push_back({packed + gap * (kernel.shared.size() + 1), variable->bytes, variable->name});
    places_[variable] = {std::nullopt, kernel.shared.back().begin};
    packed += variable->bytes;
    if (packed > most_shared_bytes)
      fail(ErrorCode::unsupported, "{}: it declares more than 256 KiB of shared memory", kernel.name);
  }
  kernel.static_shared_bytes = packed;
  kernel.shared.push_back({round_up(packed, dynamic_alignment) + gap * (kernel.shared.size() + 1), 0});
  for (const ptx::Variable* variable : shared_) {
    if (!variable->is_extern) continue;
    kernel.shared.back().name = variable->name;
    places_[variable] = {std::nullopt, kernel.shared.back().begin};
  }
}

// The arguments and results of calls lie on the stack too.
Function Linker::lay_out_stack(const ptx::Function& function) {
  Function result;
  const auto place = [&](const ptx::Variable& variable, bool of_kernel) {
    u32& used = of_kernel ? kernel.parameter_bytes : result.stack_bytes;
    const u64 offset = round_up(used, variable.alignment);
    if (offset + variable.bytes > (of_kernel ? most_parameter_bytes : most_stack_bytes)) {
      fail(ErrorCode::unsupported,
           "{}: a thread may have 512 KiB of local memory, and a kernel 32 KiB of parameters", kernel.name);
    }
    used = offset + variable.bytes;
    places_[&variable] = {of_kernel ? parameter_register : stack_register, offset};
    return Slot{static_cast<u32>(offset), static_cast<u32>(variable.bytes), variable.type, variable.is_array};
  };
  const auto& own = function.scopes.front().variables;
  for (const std::string_view name : function.parameters)
    result.parameters.push_back(place(own.at(name), function.is_entry));
  for (const std::string_view name : function.results) result.results.push_back(place(own.at(name), false));
  // Local arrays go last, so that an overrun leaves the stack.
  for (const Space space : {Space::parameter, Space::local}) {
    for (const ptx::Scope& scope : function.scopes) {
      for (const auto& [name, variable] : scope.variables) {
        if (variable.space == space && !places_.contains(&variable)) place(variable, false);
      }
    }
  }
  return result;
}

std::optional<Linker::Place> Linker::place_of(const ptx::Variable& variable) const {
  if (const auto found = places_.find(&variable); found != places_.end()) return found->second;
  const std::optional<Region> global = module.variable(variable.name);
  return global ? std::optional(Place{std::nullopt, global->begin}) : std::nullopt;
}

Operand Linker::constant(u64 bits, bool wide) {
  const Operand fresh{static_cast<u32>(kernel.constants.size()), true, wide};
  const auto [found, is_new] = constants_.try_emplace({bits, wide}, fresh);
  if (!is_new) return found->second;
  const std::size_t width = wide ? 8 : 4;
  kernel.constants.resize(fresh.row + width / 4);
  for (u32 lane = 0; lane < warp_size; ++lane)
    std::memcpy(reinterpret_cast<std::byte*>(&kernel.constants[fresh.row]) + lane * width, &bits, width);
  return fresh;
}

u32 Linker::line_of(const ptx::Statement& statement) {
  const auto [found, is_new] = lines_.try_emplace(module.source_of(statement), kernel.lines.size());
  if (is_new) kernel.lines.push_back(found->first);
  return found->second;
}

}  // namespace anywarp::sim
