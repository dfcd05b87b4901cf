// ptxas joins shared accesses to neighbouring words into one of 8 or 16 bytes, where it can prove the
// alignment and nothing between them could change the words. This pass does the same on paper: the accesses
// still run one by one, and only their counting changes.

#include <cstring>
#include <set>

#include "sim/code/kernel.hpp"

namespace anywarp::sim {
namespace {

constexpr u32 widest = 16;

/// A value is `remainder` modulo `modulus`, which is a power of two up to 16. A modulus of zero means no
/// value yet.
struct Residue {
  u32 modulus = 0;
  u32 remainder = 0;

  static Residue of(u32 modulus, u32 value) {
    return {std::min(modulus, widest), value % std::min(modulus, widest)};
  }
  /// The largest power of two that surely divides it.
  u32 factor() const { return 1U << std::countr_zero(modulus | remainder); }

  Residue operator+(Residue other) const {
    return of(std::min(modulus, other.modulus), remainder + other.remainder);
  }
  Residue operator*(Residue other) const {
    return of(std::min(modulus * other.factor(), other.modulus * factor()), remainder * other.remainder);
  }
  Residue either(Residue other) const {
    if (modulus == 0) return other;
    return of(1U << std::countr_zero(modulus | other.modulus | (remainder ^ other.remainder)), remainder);
  }
  friend bool operator==(Residue, Residue) = default;
};

constexpr Residue unknown{1, 0};

class Residues {
 public:
  Residues(const Kernel& kernel, const Function& function) : kernel_(kernel), registers_(function.registers) {
    constexpr int most_rounds = 32;
    bool changed = true;
    for (int round = 0; changed && round < most_rounds; ++round) {
      changed = false;
      for (u32 pc = function.begin; pc < function.end; ++pc) changed |= update(kernel.code[pc]);
    }
    if (changed) registers_.assign(registers_.size(), unknown);
  }

  Residue of(Operand operand) const {
    return operand.is_constant ? Residue::of(widest, constant(operand)) : registers_[operand.number];
  }

 private:
  u32 constant(Operand operand) const {
    u32 value = 0;
    std::memcpy(&value, &kernel_.constants[operand.row], sizeof value);
    return value;
  }

  bool update(const Instruction& instruction) {
    const Residue result = evaluate(instruction);
    bool changed = false;
    for (const Operand& written : instruction.writes) {
      Residue& known = registers_[written.number];
      const Residue joined = result.modulus != 0 ? known.either(result) : known;
      changed |= std::exchange(known, joined) != joined;
    }
    return changed;
  }

  Residue evaluate(const Instruction& instruction) const {
    const std::string_view opcode = instruction.opcode;
    const std::string_view name = opcode.substr(0, opcode.find('.'));
    static const std::set<std::string_view> followed{"mov", "cvt", "add", "sub", "mul", "mad",
                                                     "shl", "and", "or",  "xor", "selp"};
    const auto has = [&](std::string_view part) { return opcode.find(part) != std::string_view::npos; };
    if (!followed.contains(name) || instruction.writes.size() != 1 || has("f16") || has(".f32") ||
        has(".f64") || has(".hi"))
      return unknown;
    std::array<Residue, 3> in{unknown, unknown, unknown};
    for (std::size_t i = 0; i < std::min(instruction.reads.size(), in.size()); ++i) {
      in[i] = of(instruction.reads[i]);
      if (in[i].modulus == 0) return {};
    }
    const auto& [a, b, c] = in;
    const u32 common = std::min(a.modulus, b.modulus);
    if (name == "add") return a + b;
    if (name == "sub") return a + b * Residue::of(widest, -1);
    if (name == "mul") return a * b;
    if (name == "mad") return a * b + c;
    if (name == "selp") return a.either(b);
    if (name == "or") return Residue::of(common, a.remainder | b.remainder);
    if (name == "xor") return Residue::of(common, a.remainder ^ b.remainder);
    if (name == "and")
      return Residue::of(std::max({common, a.factor(), b.factor()}), a.remainder & b.remainder);
    if (name != "shl") return a;
    const Operand shift = instruction.reads[1];
    return shift.is_constant ? a * Residue::of(widest, 1U << std::min(constant(shift), 4U))
                             : Residue::of(a.factor(), 0);
  }

  const Kernel& kernel_;
  std::vector<Residue> registers_;
};

/// Accesses of one kind, by base register and offset, that may change places with each other.
class Window {
 public:
  explicit Window(const Residues& residues) : residues_(residues) {}

  void add(MemoryUse& use) { groups_[{use.base.row, use.base.number}].push_back(&use); }

  void close(Operand base) {
    if (const auto group = groups_.extract({base.row, base.number})) merge(group.mapped());
  }

  void close_all() {
    for (const auto& [base, uses] : std::exchange(groups_, {})) merge(uses);
  }

 private:
  void merge(const std::vector<MemoryUse*>& uses) const {
    const Residue base = residues_.of(uses.front()->base);
    for (u32 width = base.modulus; width >= 8; width /= 2) {
      std::map<u64, std::vector<MemoryUse*>> by_vector;
      for (MemoryUse* use : uses) {
        if (!use->is_free && use->merged_bytes == 0)
          by_vector[(use->offset + base.remainder) / width].push_back(use);
      }
      for (const auto& [vector, parts] : by_vector) {
        Mask bytes = 0;
        for (const MemoryUse* use : parts)
          bytes |= low_bits(use->bytes) << (use->offset + base.remainder) % width;
        // A load of three words takes the fourth along.
        const u32 enough = parts.front()->writes() ? width : width * 3 / 4;
        if (parts.size() < 2 || static_cast<u32>(std::popcount(bytes)) < enough) continue;
        parts.front()->merged_bytes = width;
        for (std::size_t i = 1; i < parts.size(); ++i) parts[i]->is_free = true;
      }
    }
  }

  const Residues& residues_;
  std::map<std::pair<u32, u32>, std::vector<MemoryUse*>> groups_;
};

bool orders_memory(const Instruction& instruction) {
  const std::array names{"bar",      "membar",        "fence",         "call",
                         "mbarrier", "cp.async.wait", "cp.async.bulk", "wgmma"};
  return instruction.leaves ||
         std::ranges::any_of(names, [&](const char* name) { return instruction.opcode.starts_with(name); });
}

}  // namespace

void merge_shared_accesses(Kernel& kernel, const Function& function) {
  const Residues residues(kernel, function);
  std::set<u32> targets;
  for (u32 pc = function.begin; pc < function.end; ++pc) {
    for (const Jump& jump : kernel.code[pc].jumps) targets.insert(jump.pc);
  }
  Window loads(residues);
  Window stores(residues);
  for (u32 pc = function.begin; pc < function.end; ++pc) {
    Instruction& instruction = kernel.code[pc];
    MemoryUse* use = instruction.memory ? &*instruction.memory : nullptr;
    const bool may_be_shared =
        use != nullptr && (use->space == Space::shared || use->space == Space::generic);
    const bool is_fence = targets.contains(pc) || orders_memory(instruction);
    if (is_fence || (may_be_shared && use->writes())) loads.close_all();
    if (is_fence || (may_be_shared && use->kind != MemoryUse::Kind::store)) stores.close_all();
    const bool is_plain =
        instruction.opcode.starts_with("ld.shared") || instruction.opcode.starts_with("st.shared");
    if (use != nullptr && is_plain && use->strength == MemoryUse::Strength::plain && !instruction.guard &&
        use->bytes >= 4 && use->bytes < widest)
      (use->writes() ? stores : loads).add(*use);
    for (const Operand& written : instruction.writes) {
      loads.close(written);
      stores.close(written);
    }
  }
}

}  // namespace anywarp::sim
