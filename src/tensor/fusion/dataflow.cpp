#include "tensor/fusion/dataflow.hpp"

#include <ranges>

namespace anywarp::tensor {
namespace {

constexpr i64 cost_of_load = 2;

/// `producer` is the last to have written anything of `read`.
Link link_to(const Program& program, u32 producer, Footprint read) {
  const Instruction& writer = program.instructions[producer];
  const Footprint written = Footprint::of_output(writer);
  if (read.is_indexed || !(is_elementwise(writer.op()) || is_total(writer.op()))) return {};
  Link link{producer};
  const auto width = static_cast<i64>(written.type.bytes());
  if (written.type.is_complex && read.type == written.type.part) {
    const bool is_real = (read.at.offset - written.at.offset) % width == 0;
    link.part = is_real ? Opcode::real_part : Opcode::imaginary_part;
    read.at.offset -= is_real ? 0 : width / 2;
    read.type = written.type;
  }
  if (read.type != written.type || !written.covers(read)) return {};
  if (written.is_dense()) {
    const auto is_whole = [&](i64 bytes) { return bytes % width == 0; };
    if (!is_whole(read.at.offset - written.at.offset) || !std::ranges::all_of(read.at.strides, is_whole))
      return {};
    link.index.offset = (read.at.offset - written.at.offset) / width;
    for (std::size_t axis = 0; axis < read.box.rank; ++axis)
      link.index.strides[axis] = read.at.strides[axis] / width;
  } else {
    link.index = Affine::dense(read.box);
  }
  link.is_pointwise = read.box == writer.result_box() && link.index == Affine::dense(read.box);
  return link;
}

void estimate_cone(const Program& program, std::vector<Flow>& flows, u32 id) {
  const Instruction& instruction = program.instructions[id];
  Flow& flow = flows[id];
  flow.cost = cost_of(instruction.operation);
  flow.follows_total = is_total(instruction.op());
  for (std::size_t input = 0; input < instruction.inputs.size(); ++input) {
    if (!instruction.reads_memory(input)) continue;
    const u32 slot = instruction.inputs[input].index;
    const i64 bytes = Footprint::of_input(instruction, input).bytes();
    const Link& link = flow.links[input];
    const Flow* source = link.producer != none ? &flows[link.producer] : nullptr;
    const bool is_inlined = source != nullptr && is_elementwise(program.instructions[link.producer].op()) &&
                            !source->is_stored && (link.is_pointwise || source->expands);
    flow.cost += is_inlined ? source->cost / source->consumers : cost_of_load;
    flow.bytes_read += is_inlined ? std::min(source->bytes_read, 2 * bytes) / source->consumers : bytes;
    flow.slots_read |= u64{1} << slot % 64 | (source != nullptr ? source->slots_read : 0);
    flow.follows_total |= link.is_pointwise && source->follows_total;
  }
  flow.expands =
      flow.bytes_read < instruction.box.size() * static_cast<i64>(instruction.output.type.bytes()) / 4;
}

}  // namespace

i64 cost_of(const Operation& operation) {
  switch (operation.op) {
    case Opcode::load: return cost_of_load;
    case Opcode::ufunc: return detail::cost_of(operation.ufunc, operation.loop);
    case Opcode::formula: return operation.formula->cost;
    case Opcode::gather: return 4 * cost_of_load;
    case Opcode::locate:
    case Opcode::locate_checked: return 4;
    case Opcode::number: return 0;
    default: return 1;
  }
}

std::vector<Flow> find_dataflow(const Program& program) {
  std::vector<Flow> flows(program.instructions.size());
  // Each slot's writers form a list, from the latest back.
  std::vector<u32> last_writer(program.slots.size(), none);
  std::vector<u32> earlier_writer(flows.size());
  for (u32 id = 0; id < flows.size(); ++id) {
    const Instruction& instruction = program.instructions[id];
    for (std::size_t input = 0; input < instruction.inputs.size(); ++input) {
      if (!instruction.reads_memory(input) || instruction.op() == Opcode::product) continue;
      const Footprint read = Footprint::of_input(instruction, input);
      u32 writer = last_writer[instruction.inputs[input].index];
      while (writer != none && !Footprint::of_output(program.instructions[writer]).may_overlap(read))
        writer = earlier_writer[writer];
      if (writer == none) continue;
      flows[id].links[input] = link_to(program, writer, read);
      flows[writer].is_stored |= flows[id].links[input].producer == none;
      ++flows[writer].consumers;
    }
    flows[id].is_stored = program.slots[instruction.output.index].held != 0;
    earlier_writer[id] = std::exchange(last_writer[instruction.output.index], id);
  }
  for (u32 id = 0; id < flows.size(); ++id) estimate_cone(program, flows, id);
  return flows;
}

}  // namespace anywarp::tensor
