#include "sim/code/register_file.hpp"

#include <charconv>
#include <set>

namespace anywarp::sim {

RegisterFile::RegisterFile(const ptx::Function& source, Function& function)
    : source_(source), function_(function) {
  std::set<u32> labelled;
  for (const ptx::Scope& scope : source.scopes) {
    for (const auto& [label, statement] : scope.labels) labelled.insert(statement);
  }
  // A run is entered only at its start.
  for (u32 run = 0; statement_ < source.statements.size(); ++statement_) {
    run += labelled.count(statement_);
    const ptx::Statement& statement = source.statements[statement_];
    if (statement.guard) note_uses(*statement.guard, run);
    for (const ptx::Operand& operand : statement.operands) note_uses(operand, run);
  }
}

void RegisterFile::note_uses(const ptx::Operand& operand, u32 run) {
  for (const ptx::Operand& part : operand.parts) note_uses(part, run);
  const auto declaration = find_declaration(operand.name);
  if (!declaration) return;
  Register& known =
      registers_.try_emplace({declaration->first, operand.name}, Register{run, statement_}).first->second;
  known.last = known.run == run ? std::optional(statement_) : std::nullopt;
}

void RegisterFile::start_statement(u32 index) {
  statement_ = index;
  for (; !lent_.empty() && lent_.begin()->first < index; lent_.erase(lent_.begin()))
    free_rows_[lent_.begin()->second.wide ? 1 : 0].push_back(lent_.begin()->second.row);
}

std::optional<std::pair<u32, Type>> RegisterFile::find_declaration(std::string_view name) const {
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  u64 number = ~u64{0};
  std::from_chars(name.data() + stem.size(), name.data() + name.size(), number);
  for (std::optional<u32> at = source_.statements[statement_].scope; at; at = source_.scopes[*at].parent) {
    const auto& declared = source_.scopes[*at].registers;
    if (const auto found = declared.find(name); found != declared.end() && !found->second.count)
      return {{*at, found->second.type}};
    if (const auto found = declared.find(stem); found != declared.end() && number < found->second.count)
      return {{*at, found->second.type}};
  }
  return std::nullopt;
}

std::optional<Type> RegisterFile::type_of(std::string_view name) const {
  const auto declaration = find_declaration(name);
  return declaration ? std::optional(declaration->second) : std::nullopt;
}

std::optional<Operand> RegisterFile::find(std::string_view name, bool overwrites) {
  const auto declaration = find_declaration(name);
  if (!declaration) return std::nullopt;
  Register& known = registers_.at({declaration->first, name});
  if (!known.operand)
    known.operand = allocate(size_of(declaration->second) == 8, overwrites ? known.last : std::nullopt);
  return known.operand;
}

Operand RegisterFile::carry() { return carry_ ? *carry_ : carry_.emplace(allocate(false, std::nullopt)); }

Operand RegisterFile::allocate(bool wide, std::optional<u32> last) {
  std::vector<u32>& free = free_rows_[wide ? 1 : 0];
  Operand operand{function_.rows, false, wide, function_.registers++};
  if (last && !free.empty()) {
    operand.row = free.back();
    free.pop_back();
  } else {
    function_.rows += wide ? 2 : 1;
  }
  if (last) lent_.emplace(*last, operand);
  return operand;
}

}  // namespace anywarp::sim
