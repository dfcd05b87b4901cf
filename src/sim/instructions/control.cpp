// Branches, calls and block barriers.

#include "base/fail.hpp"
#include "sim/instructions/lanewise.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

/// Calls `go(value)` once for each value among the active lanes, with those that hold it as the active ones.
template <class Go>
void for_each_value(Warp& warp, Operand operand, Go go) {
  const Lanes<u64> values = warp.read_any(operand);
  for (Mask rest = warp.active; rest != 0;) {
    const u64 value = values[std::countr_zero(rest)];
    warp.active = 0;
    for_each_lane(rest, [&](u32 lane) { warp.active |= Mask{values[lane] == value} << lane; });
    rest &= ~warp.active;
    go(value);
  }
}

Action branch(Decoder& in) {
  in.take("uni");
  in.instruction().leaves = true;
  if (in.name() == "bra") {
    in.jump_to(0);
    return [](Warp& warp) { warp.branch(warp.instruction().jumps.front()); };
  }
  in.take("idx");
  in.jump_to(1);
  return [index = in.source(0, Type::u32)](Warp& warp) {
    const std::vector<Jump>& table = warp.instruction().jumps;
    for_each_value(warp, index, [&](u64 entry) {
      if (entry >= table.size())
        warp.block.halt(FaultKind::trap, warp, std::countr_zero(warp.active),
                        "a jump lies outside its table");
      warp.branch(table[entry]);
    });
  };
}

Action call(Decoder& in) {
  in.take("uni");
  std::size_t next = 0;
  const auto take_slots = [&] {
    std::vector<Slot> slots;
    if (next == in.operand_count() || in.operand(next).kind != ptx::Operand::Kind::list) return slots;
    for (const ptx::Operand& part : in.operand(next++).parts) slots.push_back(in.call_slot(part));
    return slots;
  };
  const std::vector<Slot> results = take_slots();
  const ptx::Operand& callee = in.operand(next++);
  const std::vector<Slot> arguments = take_slots();
  if (!in.is_register(callee) && !in.function_address(callee.name))
    return decode_system_call(in, callee.name, arguments, results);

  return [=, pointer = in.source(callee, Type::u64)](Warp& warp) {
    const auto& functions = warp.block.kernel.functions;
    for_each_value(warp, pointer, [&](u64 address) {
      if (address == 0 || !functions.contains(address))
        warp.block.halt(FaultKind::trap, warp, std::countr_zero(warp.active),
                        fmt::format("a call of {:#x}, which is no function", address));
      warp.call(functions.at(address), arguments, results);
    });
  };
}

Action block_barrier(Decoder& in) {
  using Reduction = Barriers::Reduction;
  const bool aligned = in.take("aligned") || in.name() == "bar";
  in.take("cta");
  const std::string_view step = in.take_any({"sync", "arrive", "red"});
  if (step.empty()) in.refuse();
  Reduction reduction = Reduction::none;
  Operand vote = in.constant(0, Type::pred);
  std::size_t first = 0;
  std::size_t end = in.operand_count();
  if (step == "red") {
    const std::string_view how = in.take_any({"popc", "and", "or"});
    reduction = how == "popc" ? Reduction::count : how == "and" ? Reduction::all : Reduction::any;
    in.target(first++, in.take_type());
    vote = in.source(--end, Type::pred);
  }
  const Operand number = in.source(first, Type::u32);
  const Operand threads = first + 1 < end ? in.source(first + 1, Type::u32) : in.constant(0, Type::u32);
  return [=, waits = step != "arrive"](Warp& warp) {
    const u32 lane = std::countr_zero(warp.active);
    warp.block.barriers.arrive(warp, {warp.read<u32>(number)[lane], warp.read<u32>(threads)[lane], waits,
                                      aligned, reduction, warp.test(vote) & warp.active});
  };
}

}  // namespace

Action decode_control(Decoder& in) {
  const std::string_view name = in.name();
  if (name == "bra" || name == "brx") return branch(in);
  if (name == "call") return call(in);
  if ((name == "bar" || name == "barrier") && !in.instruction().opcode.starts_with("bar.warp"))
    return block_barrier(in);
  if (name == "nanosleep") {
    in.take_type();
    return [](Warp& warp) { warp.note_poll(); };
  }
  // Launches never overlap here.
  if (name == "griddepcontrol" && !in.take_any({"wait", "launch_dependents"}).empty())
    return [](Warp& /*warp*/) {};
  if (name != "ret" && name != "exit" && name != "trap" && name != "brkpt") return nullptr;
  in.take("uni");
  in.instruction().leaves = true;
  if (name == "ret") return [](Warp& warp) { warp.leave_function(); };
  if (name == "exit") return [](Warp& warp) { warp.exit(); };
  return [](Warp& warp) {
    warp.block.halt(FaultKind::trap, warp, std::countr_zero(warp.active), "the kernel trapped");
  };
}

}  // namespace anywarp::sim
