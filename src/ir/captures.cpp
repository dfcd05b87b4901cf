#include "ir/captures.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>

#include "base/fork.hpp"
#include "base/hash.hpp"

namespace anywarp::ir {
namespace {

/// The constants with which programs of each structure have been traced.
class History {
 public:
  static History& of_process() {
    static History& history = *new History;  // Operators may be traced while statics are destroyed.
    return history;
  }

  /// Which of the constants have changed so far. It is empty if these are among the first few sets.
  std::vector<bool> changing(u64 structure, const std::vector<u64>& constants) {
    constexpr std::size_t most_compiled_in = 3;
    constexpr std::size_t most_words = 1 << 18;
    const std::lock_guard lock(mutex_);
    if (words_ > most_words) {
      structures_.clear();
      words_ = 0;
    }
    auto& [first_sets, changed] = structures_[structure];
    if (std::ranges::find(first_sets, constants) != first_sets.end()) return {};
    changed.resize(constants.size());
    for (std::size_t i = 0; i < constants.size() && !first_sets.empty(); ++i)
      changed[i] = changed[i] || constants[i] != first_sets.front()[i];
    if (first_sets.size() == most_compiled_in) return changed;
    first_sets.push_back(constants);
    words_ += constants.size() + 16;
    return {};
  }

 private:
  struct Seen {
    std::vector<std::vector<u64>> first_sets;
    std::vector<bool> changed;
  };

  ShortMutex<> mutex_;
  std::unordered_map<u64, Seen> structures_;
  std::size_t words_ = 0;
};

/// Fragments need their layouts, tiles their alignment, and unrolled loops their bounds to be known to the
/// compiler.
bool needs_constant_integers(const Program& program) {
  return std::ranges::any_of(program.code, [](const Instruction& instruction) {
    return instruction.op == Op::fragment || is_tile_operation(instruction.op) ||
           (instruction.op == Op::begin_loop && instruction.immediate != 0);
  });
}

/// Equal constants share a parameter. If there are more than any device takes, they stay.
void make_parameters(Program& program, const std::vector<Id>& constants, std::vector<u64>& arguments) {
  constexpr std::size_t most_parameters = 48;
  const std::vector<bool> live = live_instructions(program);
  const bool floats_only = needs_constant_integers(program);
  std::vector<std::pair<DType, u64>> values;
  std::map<Id, std::size_t> places;
  for (const Id id : constants) {
    Instruction& constant = program.code[id];
    if (!live[id]) {
      constant.immediate = 0;  // It has been folded into another, and must not tell programs apart.
    } else if (is_float(constant.type) || !floats_only) {
      const std::pair value{constant.type, constant.immediate};
      places[id] = std::ranges::find(values, value) - values.begin();
      if (places[id] == values.size()) values.push_back(value);
      if (values.size() > most_parameters) return;
    }
  }
  for (const auto& [id, place] : places) {
    program.code[id].op = Op::parameter;
    program.code[id].immediate = program.parameters.size() + place;
  }
  for (const auto& [type, bits] : values) {
    program.parameters.push_back(type);
    arguments.push_back(bits);
  }
}

bool is_number(const Instruction& instruction) {
  return instruction.op == Op::constant && instruction.type != DType::boolean;
}

}  // namespace

u64 pass_changing_constants(Program& program, std::vector<u64>& arguments) {
  std::vector<u64> constants;
  for (Instruction& instruction : program.code) {
    if (is_number(instruction)) constants.push_back(std::exchange(instruction.immediate, 0));
  }
  const u64 structure = hash(program);
  if (constants.empty()) return structure;

  const std::vector<bool> changing = History::of_process().changing(structure, constants);
  std::vector<Id> to_pass;
  for (Id id = 0, next = 0; id < program.code.size(); ++id) {
    if (!is_number(program.code[id])) continue;
    if (!changing.empty() && changing[next]) to_pass.push_back(id);
    program.code[id].immediate = constants[next++];
  }
  if (to_pass.empty()) return Hash().add(structure).add_all<u64>(constants).value();
  make_parameters(program, to_pass, arguments);
  return hash(program);
}

}  // namespace anywarp::ir
