#include "tensor/fusion/renaming.hpp"

#include <numeric>

#include "tensor/fusion/dataflow.hpp"

namespace anywarp::tensor {
namespace {

/// The parts of a slot that an access leaves out. Nothing, unless it is most of the slot and has long runs.
std::optional<std::vector<Footprint>> complement_of(const Footprint& part, i64 slot_bytes) {
  const auto width = static_cast<i64>(part.type.bytes());
  const Box& box = part.box;
  if (box.rank == 0 || part.at.strides[box.rank - 1] != width || part.bytes() < slot_bytes / 4 * 3 ||
      (slot_bytes | part.at.offset) % width != 0)
    return std::nullopt;
  std::vector<Footprint> rest;
  // Adds a gap of so many bytes at each point of the outer axes.
  const auto add = [&](const Box& outer, i64 offset, i64 bytes) {
    Footprint gap{{}, {.offset = offset}, part.type};
    for (std::size_t axis = 0; axis <= outer.rank; ++axis) {
      const i64 extent = axis < outer.rank ? outer.extents[axis] : bytes / width;
      if (extent == 1) continue;
      gap.at.strides[gap.box.rank] = axis < outer.rank ? part.at.strides[axis] : width;
      gap.box.append(extent);
    }
    if (bytes > 0) rest.push_back(gap);
  };
  i64 span = box.extents[box.rank - 1] * width;
  for (std::size_t axis = box.rank - 1; axis-- > 0;) {
    const i64 stride = part.at.strides[axis];
    if (stride < span || stride % width != 0) return std::nullopt;
    Box outer = box.only(static_cast<AxisSet>(low_bits(axis + 1)));
    --outer.extents[axis];
    add(outer, part.at.offset + span, stride - span);
    span += outer.extents[axis] * stride;
  }
  add({}, 0, part.at.offset);
  add({}, part.at.offset + span, slot_bytes - part.at.offset - span);
  return rest;
}

/// Whether an instruction could compute its operands itself, but for their reading what it overwrites.
bool overwrites_its_cone(const Program& program, const std::vector<Flow>& flows, u32 id) {
  constexpr std::size_t most_visits = 64;
  const Instruction& writer = program.instructions[id];
  const Footprint written = Footprint::of_output(writer);
  std::vector<u32> cone{id};
  for (std::size_t next = 0; next < std::min(cone.size(), most_visits); ++next) {
    const Instruction& member = program.instructions[cone[next]];
    for (std::size_t input = 0; input < member.inputs.size(); ++input) {
      if (!member.reads_memory(input)) continue;
      const u32 slot = member.inputs[input].index;
      const Footprint read = Footprint::of_input(member, input);
      if (slot == writer.output.index && !read.coincides(written) && read.may_overlap(written)) return true;
      const Link& link = flows[cone[next]].links[input];
      if (link.is_pointwise && !flows[link.producer].is_stored &&
          is_elementwise(program.instructions[link.producer].op()))
        cone.push_back(link.producer);
    }
  }
  return false;
}

/// What becomes of an instruction's output.
enum class Move : u8 {
  stays,
  /// It goes to new memory, into which the rest of the slot is copied.
  to_new,
  /// It goes back to the memory before that, which still has the same rest.
  back,
};

std::vector<Move> choose_moves(const Program& program) {
  // Below this size, copying the rest costs as many launches as it saves, so the write must come again.
  constexpr u64 least_bytes = 1 << 20;
  std::vector<Move> moves(program.instructions.size());
  std::vector<Flow> flows;
  std::vector<u32> last_writer(program.slots.size(), none);
  std::vector<bool> may_move(moves.size());
  for (u32 id = 0; id < moves.size(); ++id) {
    const Instruction& own = program.instructions[id];
    const SlotFacts& facts = program.slots[own.output.index];
    const u32 before = std::exchange(last_writer[own.output.index], id);
    const Footprint written = Footprint::of_output(own);
    const bool is_large = facts.bytes >= least_bytes;
    if (facts.is_movable == 0 || !is_elementwise(own.op()) ||
        !complement_of(written, static_cast<i64>(facts.bytes)))
      continue;
    if (flows.empty()) flows = find_dataflow(program);
    may_move[id] = overwrites_its_cone(program, flows, id);
    if (!may_move[id]) continue;
    const bool repeats = before != none && may_move[before] &&
                         Footprint::of_output(program.instructions[before]).coincides(written);
    if (repeats && moves[before] == Move::stays) moves[before] = Move::to_new;
    moves[id] = repeats ? Move::back : is_large ? Move::to_new : Move::stays;
  }
  return moves;
}

}  // namespace

Renamed rename_overwritten(const Program& program) {
  Renamed renamed{{.instructions{}, .slots = program.slots}, {}, {}};
  std::vector<Instruction>& instructions = renamed.program.instructions;
  std::vector<SlotFacts>& slots = renamed.program.slots;
  std::vector<u32> current(program.slots.size());
  std::iota(current.begin(), current.end(), 0);
  std::vector<u32> spare(current.size(), none);

  const std::vector<Move> moves = choose_moves(program);
  for (u32 id = 0; id < moves.size(); ++id) {
    Instruction& instruction = instructions.emplace_back(program.instructions[id]);
    for (Input& input : instruction.inputs) {
      if (input.source == Input::Source::memory) input.index = current[input.index];
    }
    const u32 slot = instruction.output.index;
    const u64 bytes = slots[slot].bytes;
    if (moves[id] == Move::to_new) {
      spare[slot] = static_cast<u32>(slots.size());
      slots.push_back({.bytes = bytes});
    }
    if (moves[id] != Move::stays) std::swap(current[slot], spare[slot]);
    instruction.output.index = current[slot];
    // The copies come after it, where they do not stand between it and its operands.
    const auto rest = moves[id] == Move::to_new
                          ? complement_of(Footprint::of_output(instruction), static_cast<i64>(bytes))
                          : std::nullopt;
    for (const Footprint& gap : rest.value_or(std::vector<Footprint>{})) {
      const auto in = [&](u32 index) { return Input{Input::Source::memory, gap.type, index, gap.at}; };
      instructions.push_back({.operation{.type = gap.type},
                              .box = gap.box,
                              .inputs{in(spare[slot])},
                              .output = in(current[slot])});
    }
    renamed.sources.resize(instructions.size(), id);
  }

  renamed.owners.assign(slots.size(), none);
  for (u32 slot = 0; slot < current.size(); ++slot) {
    slots[slot].held = 0;
    slots[current[slot]].held = program.slots[slot].held;
    renamed.owners[current[slot]] = slot;
  }
  return renamed;
}

}  // namespace anywarp::tensor
