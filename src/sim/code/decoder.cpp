// Statements and their modifiers. operands.cpp has the rest of the decoder.

#include "sim/code/decoder.hpp"

#include "base/fail.hpp"
#include "sim/instructions/instructions.hpp"

namespace anywarp::sim {

Decoder::Decoder(Linker& linker, const ptx::Function& source, Function& function)
    : linker_(linker), source_(source), function_(function), registers_(source, function) {}

void Decoder::decode() {
  std::vector<Instruction>& code = linker_.kernel.code;
  function_.begin = code.size();
  std::vector<u32> starts;
  for (const ptx::Statement& statement : source_.statements) {
    registers_.start_statement(starts.size());
    starts.push_back(code.size());
    decode_statement(statement);
  }
  starts.push_back(code.size());
  const ptx::Statement* last = source_.statements.empty() ? nullptr : &source_.statements.back();
  decode_statement(
      {"ret", {}, {}, 0, last != nullptr ? last->line : 1, last != nullptr ? last->location : std::nullopt});
  function_.end = code.size();
  for (u32 pc = function_.begin; pc < function_.end; ++pc) {
    for (Jump& jump : code[pc].jumps) jump.pc = starts[jump.pc];
  }
}

void Decoder::decode_statement(const ptx::Statement& statement) {
  statement_ = &statement;
  modifiers_.clear();
  for (std::size_t start = 0; start <= statement.opcode.size(); start += modifiers_.back().size() + 1)
    modifiers_.push_back(statement.opcode.substr(start, statement.opcode.find('.', start) - start));
  name_ = modifiers_.front();
  modifiers_.erase(modifiers_.begin());

  instruction_ = {
      .line = linker_.line_of(statement), .access = linker_.kernel.accesses, .opcode = statement.opcode};
  if (statement.guard) {
    instruction_.guard =
        evaluate({.kind = ptx::Operand::Kind::name, .name = statement.guard->name}, Type::pred, Fit::exact);
    instruction_.skips_on = statement.guard->negated;
  }
  instruction_.run = decode_instruction(*this);
  if (!instruction_.run || !modifiers_.empty()) refuse();
  instruction_.is_librarys = instruction_.memory && linker_.module.is_librarys(statement);
  if (instruction_.memory) ++linker_.kernel.accesses;
  emit(std::move(instruction_));
}

void Decoder::emit(Instruction instruction) {
  constexpr std::size_t most = 1 << 21;
  constexpr u32 most_rows = 1 << 18;
  if (linker_.kernel.code.size() == most || function_.rows > most_rows)
    refuse("a kernel may have 2^21 instructions, and a function 1 MiB of registers");
  linker_.kernel.code.push_back(std::move(instruction));
}

void Decoder::refuse(std::string_view reason) const {
  const inspect::SourceLine where = linker_.module.source_of(*statement_);
  fail(ErrorCode::unsupported, "{}:{}: unsupported instruction '{}' in {:.80} (PTX line {}){}{}", where.file,
       where.line, statement_->opcode, linker_.kernel.name, statement_->line, reason.empty() ? "" : ": ",
       reason);
}

bool Decoder::take(std::string_view modifier) { return !take_any({modifier}).empty(); }

std::string_view Decoder::take_any(Names modifiers) {
  const auto found = std::ranges::find_first_of(modifiers_, modifiers);
  if (found == modifiers_.end()) return {};
  const std::string_view modifier = *found;
  modifiers_.erase(found);
  return modifier;
}

std::string_view Decoder::take_starting(std::string_view prefix) {
  const auto found =
      std::ranges::find_if(modifiers_, [&](std::string_view each) { return each.starts_with(prefix); });
  return found != modifiers_.end() ? take_any({*found}) : std::string_view();
}

std::optional<Type> Decoder::take_optional_type() {
  const auto found =
      std::ranges::find_if(modifiers_, [](std::string_view each) { return find_type(each).has_value(); });
  return found != modifiers_.end() ? find_type(take_any({*found})) : std::nullopt;
}

Type Decoder::take_type() {
  const std::optional<Type> type = take_optional_type();
  if (!type) refuse();
  return *type;
}

Space Decoder::take_space() {
  const auto found =
      std::ranges::find_if(modifiers_, [](std::string_view each) { return find_space(each).has_value(); });
  return found != modifiers_.end() ? find_space(take_any({*found})).value_or(Space::generic) : Space::generic;
}

void Decoder::take_hints() {
  while (
      !take_any({"cta", "cluster", "gpu", "sys", "weak", "nc", "ca", "cg", "cs", "lu", "wb", "wt"}).empty() ||
      !take_starting("L1").empty() || !take_starting("L2").empty()) {
  }
}

bool Decoder::has_float_type() const {
  return std::ranges::any_of(
      modifiers_, [](std::string_view each) { return is_float(find_type(each).value_or(Type::b8)); });
}

void Decoder::jump_to(std::size_t index) {
  const auto add_label = [&](std::string_view label) {
    for (std::optional<u32> at = statement_->scope; at; at = source_.scopes[*at].parent) {
      const auto& labels = source_.scopes[*at].labels;
      if (const auto found = labels.find(label); found != labels.end())
        return instruction_.jumps.push_back({found->second});
    }
    refuse(fmt::format("there is no label {}", label));
  };
  const std::string_view name = operand(index).name;
  for (std::optional<u32> at = statement_->scope; at; at = source_.scopes[*at].parent) {
    const auto& tables = source_.scopes[*at].branch_tables;
    if (tables.contains(name)) return void(std::ranges::for_each(tables.at(name), add_label));
  }
  add_label(name);
}

}  // namespace anywarp::sim
