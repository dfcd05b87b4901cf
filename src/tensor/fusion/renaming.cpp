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
      if (link.is_pointwise && program.slots[slot].held == 0 &&
          is_elementwise(program.instructions[link.producer].op()))
        cone.push_back(link.producer);
    }
  }
  return false;
}

}  // namespace

Renamed rename_overwritten(const Program& program) {
  Renamed renamed{{.instructions{}, .slots = program.slots}, {}, std::vector<u32>(program.slots.size())};
  std::iota(renamed.owners.begin(), renamed.owners.end(), 0);
  std::vector<u32> current = renamed.owners;
  const bool has_candidates = std::ranges::any_of(program.slots, &SlotFacts::is_movable);
  const std::vector<Flow> flows = has_candidates ? find_dataflow(program) : std::vector<Flow>{};
  std::vector<SlotFacts>& slots = renamed.program.slots;

  for (u32 id = 0; id < program.instructions.size(); ++id) {
    Instruction instruction = program.instructions[id];
    for (Input& input : instruction.inputs)
      input.index = input.source == Input::Source::memory ? current[input.index] : input.index;
    const u32 slot = instruction.output.index;
    const SlotFacts& facts = program.slots[slot];
    const bool gains =
        facts.is_movable != 0 && is_elementwise(instruction.op()) && overwrites_its_cone(program, flows, id);
    const auto rest = gains ? complement_of(Footprint::of_output(instruction), static_cast<i64>(facts.bytes))
                            : std::nullopt;
    const u32 before = current[slot];
    if (rest) {
      current[slot] = static_cast<u32>(slots.size());
      slots[before].held = 0;
      slots.push_back({.bytes = facts.bytes, .held = facts.held});
      renamed.owners[before] = none;
      renamed.owners.push_back(slot);
    }
    instruction.output.index = current[slot];
    renamed.program.instructions.push_back(instruction);
    // The copies come after it, where they do not stand between it and its operands.
    for (const Footprint& gap : rest.value_or(std::vector<Footprint>{})) {
      const auto in = [&](u32 index) { return Input{Input::Source::memory, gap.type, index, gap.at}; };
      renamed.program.instructions.push_back(
          {.operation{.type = gap.type}, .box = gap.box, .inputs{in(before)}, .output = in(current[slot])});
    }
    renamed.sources.resize(renamed.program.instructions.size(), id);
  }
  return renamed;
}

}  // namespace anywarp::tensor
