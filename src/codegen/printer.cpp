#include "codegen/printer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "ir/inline_ptx.hpp"

namespace anywarp::codegen {
namespace {

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Whether an expression is a name, a number, a call or an element, and so binds tighter than any operator.
bool is_primary(std::string_view text) {
  int depth = 0;
  for (const char c : text) {
    if (c == '(' || c == '[') ++depth;
    if (depth == 0 && !is_word_character(c) && c != '.') return false;
    if (c == ')' || c == ']') --depth;
  }
  return is_word_character(text.front());
}

/// Whether the placeholder at `at` is a whole argument, index or right-hand side.
bool stands_alone(std::string_view pattern, std::size_t at) {
  const std::string_view before = pattern.substr(0, at);
  const char after = at + 2 < pattern.size() ? pattern[at + 2] : ')';
  const bool opens = before.empty() || before.ends_with('(') || before.ends_with('[') ||
                     before.ends_with(", ") || before.ends_with(" = ");
  return opens && (after == ')' || after == ']' || after == ',');
}

class Printer {
 public:
  Printer(const ir::Program& program, const Dialect& dialect, Origins origins)
      : program_(program),
        dialect_(dialect),
        origins_(origins),
        usage_(ir::find_usage(program)),
        text_{program, usage_, {}, {}},
        expressions_(program.code.size()) {}

  std::string print() {
    const std::vector<bool> inlined = choose_inlined();
    for (ir::Id id = 0; id < program_.code.size(); ++id) {
      const ir::Instruction& instruction = program_.code[id];
      if (ir::is_leaf(instruction.op)) {
        expressions_[id] = leaf(instruction);
      } else if (inlined[id]) {
        expressions_[id] = spell(instruction);
      } else if (instruction.op == Op::operand_list) {
        continue;
      } else if (instruction.op == Op::inline_ptx) {
        print_inline_ptx(instruction);
      } else if (ir::is_marker(instruction.op)) {
        print_structure(instruction);
      } else {
        print_statement(id, instruction);
      }
    }
    return dialect_.assemble(text_);
  }

 private:
  /// A value with one use nearby is written in place, so that the text reads as expressions.
  std::vector<bool> choose_inlined() {
    constexpr unsigned deepest = 4;
    const auto& code = program_.code;
    std::vector<ir::Id> user(code.size(), ir::none);
    uses_.assign(code.size(), 0);
    // No variable changes and no branch starts or ends within one stretch.
    std::vector<unsigned> stretch(code.size());
    for (ir::Id id = 0; id < code.size(); ++id) {
      const Op before = id > 0 ? code[id - 1].op : Op::constant;
      const bool after_change = before == Op::assign || before == Op::inline_ptx || ir::is_control(before);
      stretch[id] = id == 0 ? 0 : stretch[id - 1] + (after_change ? 1 : 0);
      for (const ir::Id operand : code[id].operands) {
        if (operand == ir::none) continue;
        ++uses_[operand];
        user[operand] = id;
      }
    }
    std::vector<bool> inlined(code.size());
    std::vector<unsigned> depth(code.size());
    for (auto id = static_cast<ir::Id>(code.size()); id-- > 0;) {
      const Op op = code[id].op;
      const bool movable = ir::is_arithmetic(op) || op == Op::read;
      inlined[id] = op == Op::word || (movable && uses_[id] == 1 && stretch[id] == stretch[user[id]] &&
                                       depth[user[id]] < deepest);
      if (inlined[id] && op != Op::word) depth[id] = depth[user[id]] + 1;
    }
    return inlined;
  }

  std::string leaf(const ir::Instruction& instruction) {
    switch (instruction.op) {
      case Op::constant: return literal(dialect_, instruction.type, instruction.immediate);
      case Op::thread_index: return "thread";
      case Op::fragment: return storage_name(program_, instruction.storage);
      case Op::array_address: {
        const bool is_shared = program_.storages[instruction.storage].space == ir::Space::shared;
        return fmt::format("{}({})", is_shared ? "SHARED_ADDRESS" : "(ulong)",
                           storage_name(program_, instruction.storage));
      }
      case Op::tensor_map: return "(ulong)&" + slot_name(program_, ir::slot_of(instruction));
      case Op::block_index: return fmt::format("block.{}", "xyz"[instruction.immediate]);
      default: return slot_name(program_, ir::slot_of(instruction));
    }
  }

  std::string spell(const ir::Instruction& instruction) {
    if (instruction.op == Op::word) {
      const std::string& vector = expressions_[instruction.operands[0]];
      if (program_.code[instruction.operands[0]].words == 1) return vector;
      return fmt::format("{}.{}", vector, "xyzw"[instruction.immediate]);
    }
    const ir::Space space = program_.storages[instruction.storage].space;
    const Spelling& spelling = *dialect_.find(instruction, space);
    if (text_.helpers.find(spelling.helper) == std::string::npos) {
      text_.helpers += fmt::format("{}\n", spelling.helper);
    }
    std::string result;
    const std::string_view pattern = spelling.pattern;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      if (pattern[at] != '$') {
        result += pattern[at];
        continue;
      }
      result += substitute(instruction, pattern[at + 1], stands_alone(pattern, at));
      ++at;
    }
    return result;
  }

  std::string substitute(const ir::Instruction& instruction, char placeholder, bool alone) {
    switch (placeholder) {
      case 'T': return std::string(dialect_.type_name(instruction.type));
      case 'U': return std::string(dialect_.type_name(detail::bits_type(instruction.type)));
      case 'S': return std::string(dialect_.type_name(instruction.source));
      case 'Q': return std::string(dialect_.address_space(program_.storages[instruction.storage].space));
      case 'V': return std::string(vector_name(instruction.words));
      case 'M': return dialect_.element(text_, instruction, expressions_[instruction.operands[0]]);
      case 'W': return word_list(instruction);
      default: break;
    }
    const std::string& operand = expressions_[instruction.operands.at(placeholder - '0')];
    return alone || is_primary(operand) ? operand : "(" + operand + ")";
  }

  std::string word_list(const ir::Instruction& store) const {
    std::string list = expressions_[store.operands[1]];
    for (std::size_t i = 2; i <= store.words; ++i) list += ", " + expressions_[store.operands.at(i)];
    return list;
  }

  void print_statement(ir::Id id, const ir::Instruction& instruction) {
    std::string statement = spell(instruction) + ";";
    if (ir::has_result(instruction.op) && uses_[id] != 0) {
      expressions_[id] = fmt::format("{}{}", instruction.op == Op::variable ? 'v' : 't', ++names_);
      const std::string_view type = instruction.op == Op::load_words ? vector_name(instruction.words)
                                                                     : dialect_.type_name(instruction.type);
      statement = fmt::format("{} {} = {}", type, expressions_[id], statement);
    } else if (instruction.op == Op::variable) {
      return;
    }
    line(statement, &instruction);
  }

  void print_inline_ptx(const ir::Instruction& statement) {
    const auto list = [&](ir::Id operands, std::string_view mode) {
      std::string all;
      for (const ir::Id id : ir::listed_operands(program_, operands)) {
        const DType type = program_.code[id].type;
        const char kind = (is_float(type) ? "fd" : "rl")[size_of(type) / 8];
        all += fmt::format(R"({} "{}{}"({}))", all.empty() ? "" : ",", mode, kind, expressions_[id]);
      }
      return all;
    };
    const auto has = [&](u8 flag) { return (statement.words & flag) != 0; };
    const std::string& text = program_.assembly[statement.immediate];
    line(fmt::format(R"(asm volatile("{}" :{} :{}{});)",
                     has(ir::ptx_flag::needs_sm_90a) ? dialect_.for_sm_90a(text) : text,
                     list(statement.operands[0], has(ir::ptx_flag::reads_its_variables) ? "+" : "="),
                     list(statement.operands[1], ""),
                     has(ir::ptx_flag::touches_memory) ? R"( : "memory")" : ""),
         &statement);
  }

  void print_structure(const ir::Instruction& marker) {
    if (marker.op == Op::begin_else || marker.op == Op::end_if || marker.op == Op::end_loop) --depth_;
    switch (marker.op) {
      case Op::begin_if: line(fmt::format("if ({}) {{", expressions_[marker.operands[0]]), &marker); break;
      case Op::begin_else: line("} else {"); break;
      case Op::begin_loop:
        if (marker.immediate != 0 && !dialect_.unroll_hint().empty())
          line(fmt::format("{}{}", dialect_.unroll_hint(), marker.immediate == ir::never_unroll ? " 1" : ""));
        line("for (;;) {", &marker);
        break;
      default: line("}"); return;
    }
    ++depth_;
  }

  void line(std::string_view code, const ir::Instruction* origin = nullptr) {
    const bool has_origin = origin != nullptr && origin->file != nullptr;
    if (has_origin && origins_ == Origins::line_directives) {
      std::string path = origin->file;
      std::ranges::replace_if(path, [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; }, '_');
      directive_ = fmt::format("#line {} \"{}\"\n", std::max(origin->line, 1U), path);
    }
    text_.body.append(directive_).append(2 * depth_, ' ').append(code);
    if (has_origin && origins_ == Origins::comments) text_.body += "  // " + location_of(*origin);
    text_.body += '\n';
  }

  const ir::Program& program_;
  const Dialect& dialect_;
  Origins origins_;
  /// Lines with no origin of their own count with the latest that had one.
  std::string directive_;
  ir::Usage usage_;
  KernelText text_;
  std::vector<std::string> expressions_;
  std::vector<unsigned> uses_;
  std::size_t depth_ = 1;
  unsigned names_ = 0;
};

}  // namespace

std::string print(const ir::Program& program, const Dialect& dialect, Origins origins) {
  return Printer(program, dialect, origins).print();
}

}  // namespace anywarp::codegen
