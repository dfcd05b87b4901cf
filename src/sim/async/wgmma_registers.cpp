// Finds uses of the registers of a wgmma that no wait has covered. The compiler copies accumulators from one
// register of the PTX to another, and ptxas removes those copies. So a `mov` is no use, and its target is
// watched in turn.

#include "base/fail.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

bool is_register_copy(const Instruction& instruction) {
  return instruction.opcode.starts_with("mov.") && instruction.reads.size() == 1 &&
         instruction.writes.size() == 1;
}

/// From the number of each watched register to its place in `AsyncWork::registers`.
using Watched = std::map<u32, u32>;

Watched find_watched(Kernel& kernel, std::span<const Instruction> code) {
  Watched watched;
  const auto watch = [&](const Operand& operand) {
    const bool is_new =
        !operand.is_constant && watched.try_emplace(operand.number, kernel.wgmma_registers).second;
    kernel.wgmma_registers += is_new ? 1 : 0;
    return is_new;
  };
  for (const Instruction& instruction : code) {
    for (u32 i = 0; i < instruction.wgmma_operands; ++i) watch(instruction.reads[i]);
  }
  for (bool grew = !watched.empty(); std::exchange(grew, false);) {
    for (const Instruction& instruction : code) {
      if (is_register_copy(instruction) && watched.contains(instruction.reads[0].number))
        grew |= watch(instruction.writes[0]);
    }
  }
  return watched;
}

/// What one instruction does to watched registers.
class RegisterCheck {
 public:
  RegisterCheck(const Instruction& instruction, const Watched& watched)
      : reads_(places_of(instruction.reads, watched)),
        writes_(places_of(instruction.writes, watched)),
        is_copy_(is_register_copy(instruction)),
        is_wgmma_(instruction.wgmma_operands != 0) {}

  bool is_needed() const { return !reads_.empty() || !writes_.empty(); }

  void operator()(Warp& warp) const {
    AsyncWork& work = warp.block.async_work[warp.index];
    std::vector<AsyncWork::Register>& registers = work.registers;
    registers.resize(warp.block.kernel.wgmma_registers);
    if (is_copy_) {
      const AsyncWork::Product source =
          reads_.empty() ? AsyncWork::Product{} : registers[reads_[0]].result_of;
      for (const u32 place : writes_) registers[place] = {source, {}};
      return;
    }
    // A wgmma may go on with the accumulators of an earlier one. They come first among its reads.
    for (std::size_t i = is_wgmma_ ? writes_.size() : 0; i < reads_.size(); ++i)
      require_ended(warp, registers[reads_[i]].result_of, "reads an accumulator");
    if (is_wgmma_) {
      const AsyncWork::Product product{static_cast<u32>(work.wgmma_commits.size() + 1), warp.pc};
      for (const u32 place : reads_) registers[place].operand_of = product;
      for (const u32 place : writes_) registers[place].result_of = product;
      return;
    }
    for (const u32 place : writes_)
      require_ended(warp, std::exchange(registers[place], {}).operand_of, "overwrites a register");
  }

 private:
  static std::vector<u32> places_of(const std::vector<Operand>& operands, const Watched& watched) {
    std::vector<u32> places;
    for (const Operand& operand : operands) {
      if (!operand.is_constant && watched.contains(operand.number))
        places.push_back(watched.at(operand.number));
    }
    return places;
  }

  static void require_ended(Warp& warp, AsyncWork::Product product, std::string_view deed) {
    if (product.group <= warp.block.async_work[warp.index].wgmma_groups_ended) return;
    const u32 lane = std::countr_zero(warp.active);
    warp.block.report(FaultKind::race, warp, lane, product.pc, [&] {
      return fmt::format("thread {} {} of the wgmma at line {}, with no wgmma.wait_group between them",
                         warp.thread(lane), deed, warp.block.kernel.line_of(product.pc));
    });
  }

  std::vector<u32> reads_;
  std::vector<u32> writes_;
  bool is_copy_;
  bool is_wgmma_;
};

}  // namespace

void watch_wgmma_registers(Kernel& kernel, const Function& function) {
  const std::span code = std::span(kernel.code).subspan(function.begin, function.end - function.begin);
  const Watched watched = find_watched(kernel, code);
  if (watched.empty()) return;
  for (Instruction& instruction : code) {
    RegisterCheck check(instruction, watched);
    if (!check.is_needed()) continue;
    instruction.run = [check = std::move(check), run = std::move(instruction.run)](Warp& warp) {
      if (warp.block.grid.plan.checked) check(warp);
      run(warp);
    };
  }
}

}  // namespace anywarp::sim
