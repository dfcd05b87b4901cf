// From SPIR-V's assembly to its words.

#include <spirv/unified1/spirv.h>

#include <charconv>
#include <cstring>
#include <unordered_map>

#include "codegen/spirv/grammar.hpp"
#include "codegen/spirv/spirv.hpp"

namespace anywarp::codegen::spirv {
namespace {

/// Removes the text up to the next `separator` from `rest`, and gives it.
std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view first = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(first.size() + 1, rest.size()));
  return first;
}

/// Empty at the end of the line. No string that this library prints has a space in it.
std::string_view take_token(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
  return line.starts_with(';') ? std::string_view() : take_until(line, ' ');
}

bool has_result_type(std::string_view opcode) {
  return !opcode.starts_with("OpType") && opcode != "OpLabel" && opcode != "OpExtInstImport";
}

class Assembler {
 public:
  std::vector<u32> assemble(std::string_view assembly) && {
    constexpr u32 version = 0x10500;
    constexpr std::size_t id_bound = 3;
    words_ = {SpvMagicNumber, version, 0, 0, 0};
    while (!assembly.empty()) add_instruction(take_until(assembly, '\n'));
    words_[id_bound] = static_cast<u32>(ids_.size() + 1);
    return std::move(words_);
  }

 private:
  void add_instruction(std::string_view line) {
    std::string_view opcode = take_token(line);
    if (opcode.empty()) return;
    const std::size_t first = words_.size();
    words_.push_back(0);
    if (opcode.starts_with('%')) {
      const std::string_view result = opcode;
      take_token(line);  // The equals sign.
      opcode = take_token(line);
      if (has_result_type(opcode)) add_operand(take_token(line));
      add_operand(result);
    }
    if (opcode == "OpCapability") words_.push_back(capability_number(take_token(line)));
    for (std::string_view token = take_token(line); !token.empty(); token = take_token(line))
      add_operand(token);
    words_[first] = static_cast<u32>(words_.size() - first) << SpvWordCountShift | opcode_number(opcode);
  }

  void add_operand(std::string_view token) {
    if (token.starts_with('"')) return add_string(token.substr(1, token.size() - 2));
    if (token.starts_with('!')) token.remove_prefix(1);
    u32 word = 0;
    if (token.starts_with('%')) {
      word = ids_.try_emplace(token, static_cast<u32>(ids_.size() + 1)).first->second;
    } else if (std::from_chars(token.data(), token.data() + token.size(), word).ec != std::errc()) {
      while (!token.empty()) word |= enumerant_number(take_until(token, '|'));
    }
    words_.push_back(word);
  }

  void add_string(std::string_view letters) {
    const std::size_t first = words_.size();
    words_.resize(first + letters.size() / 4 + 1);
    std::memcpy(&words_[first], letters.data(), letters.size());
  }

  std::vector<u32> words_;
  std::unordered_map<std::string_view, u32> ids_;
};

}  // namespace

std::vector<u32> assemble(std::string_view assembly) { return Assembler().assemble(assembly); }

}  // namespace anywarp::codegen::spirv
