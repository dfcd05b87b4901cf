#include "tiles/rewriter.hpp"

namespace anywarp::tiles {

void attribute(const Survey& survey, Id first, const Origin& where) {
  for (ir::Instruction& instruction : std::span(Trace::current().program().code).subspan(first)) {
    const bool has_a_line = instruction.file != nullptr || instruction.op == Op::inline_ptx;
    if (has_a_line && !survey.files.contains(instruction.file))
      std::tie(instruction.file, instruction.line) = std::pair(where.file, where.line);
  }
}

void rolled_loop(const std::function<void()>& body) {
  Trace::current().emit({.op = Op::begin_loop, .immediate = ir::never_unroll});
  body();
  detail::end_loop();
}

void rolled_loop(const Range& range, const std::function<void(const Value<i32>&)>& body) {
  Var<i32> next = range.begin;
  rolled_loop([&] {
    const Value<i32> index = next;
    when(!(index < range.end), break_loop);
    next = index + range.step;
    body(index);
  });
}

Stages::Stages(const Plan& plan, u32 most) : plan_(plan), most_(most) {
  for (const auto& [first, group] : plan.survey.groups) {
    for (const u32 tile : group.tiles) {
      const SharedLayout& layout = plan.tiles.at(tile).layout;
      const Origin where = origin_of(plan.survey.at(plan.survey.loads.at(tile).id));
      memory_.emplace(tile,
                      Memory::shared(layout.type, layout.size() * count(group), where, layout.alignment()));
    }
  }
}

u32 Stages::count(const LoadGroup& group) const {
  if (!group.is_pipeline())
    return plan_.is_specialised ? std::max(plan_.survey.kernel.tiles.lone_stages, 1U) : 1;
  const auto asked = static_cast<u32>(plan_.survey.at(group.pipeline).immediate);
  const u32 count = asked == 0 ? most_ : std::min(asked, most_);
  return plan_.is_specialised || plan_.takes(group, Route::cp_async) ? count : std::min(count, 2U);
}

StagedTile Stages::tile(u32 storage, const Value<u32>& stage) const {
  const SharedLayout& layout = plan_.tiles.at(storage).layout;
  return {memory_.at(storage), layout, stage * layout.size()};
}

Rewriter::Rewriter(const Plan& chosen, const Stages& memory, const std::vector<bool>& wanted,
                   const BlockPlace& block)
    : plan(chosen),
      survey(chosen.survey),
      stages(memory),
      wanted_(wanted),
      block_(block),
      copies_(wanted.size(), ir::none) {}

void Rewriter::copy(Id begin, Id end) {
  for (Id id = begin; id < end;) {
    const Id first_new = next_id();
    const ir::Instruction& original = survey.at(id);
    if (!wanted_[id] || ir::is_leaf(survey.at(id).op)) {
      ++id;
    } else if (const auto group = survey.groups.find(id); group != survey.groups.end()) {
      group->second.is_pipeline() ? run_pipeline(group->second) : load_alone(group->second);
      id = group->second.end;
    } else {
      id = rewrite(id);
    }
    attribute(survey, first_new, origin_of(original));
  }
}

Id Rewriter::rewrite(Id id) {
  ir::Instruction instruction = survey.at(id);
  if (ir::is_tile_operation(instruction.op)) return id + 1;
  for (Id& operand : instruction.operands) {
    if (operand != ir::none) operand = copy_of(operand);
  }
  copies_[id] = Trace::current().emit(instruction);
  return id + 1;
}

// A leaf is valid in every scope, so it may stand in a part of the kernel that is not copied.
Id Rewriter::copy_of(Id id) { return ir::is_leaf(survey.at(id).op) ? copy_leaf(survey.at(id)) : copies_[id]; }

Id Rewriter::copy_leaf(const ir::Instruction& leaf) const {
  if (leaf.op == Op::block_index) return block_.index.at(leaf.immediate).node().id;
  if (leaf.op == Op::block_count) return block_.count.at(leaf.immediate).node().id;
  for (u32 storage = 0; leaf.op == Op::parameter && storage < survey.kernel.storages.size(); ++storage) {
    const ir::Storage& stack = survey.kernel.storages[storage];
    const u64 axis = leaf.immediate - stack.parameter - ir::MatrixParameters::strides;
    if (stack.form == ir::Form::matrix && axis < 3)
      return GlobalMatrix(storage, 0, {}).stride(static_cast<u32>(axis)).node().id;
  }
  return Trace::current().emit(leaf);
}

Any Rewriter::value(Id id) { return Trace::current().value(copy_of(id)); }

Range Rewriter::range_of(const LoadGroup& pipeline) {
  const auto& operands = survey.at(pipeline.pipeline).operands;
  return {value(operands[1]), value(operands[2]), value(operands[3])};
}

void Rewriter::set_round(const LoadGroup& pipeline, const Value<i32>& index) {
  copies_[survey.at(pipeline.pipeline).operands[0]] = index.node().id;
}

GlobalMatrix Rewriter::matrix_of(const ir::Instruction& access) {
  return {access.storage, value(access.operands[1]), origin_of(access)};
}

void Rewriter::for_each_load(const LoadGroup& group, const LoadVisitor& visit) {
  for (Id id = group.first_load; id < group.end_of_loads;) {
    const Op op = survey.at(id).op;
    if (!wanted_[id] || ir::is_leaf(op)) {
      ++id;
    } else {
      const Id first_new = next_id();
      const Origin where = origin_of(survey.at(id));
      id = op == Op::load_tile || op == Op::gather_tile ? visit_load(id, visit) : Rewriter::rewrite(id);
      attribute(survey, first_new, where);
    }
  }
}

Id Rewriter::visit_load(Id id, const LoadVisitor& visit) {
  const ir::Instruction& load = survey.at(id);
  const u32 tile = survey.at(load.operands[0]).storage;
  if (load.op == Op::load_tile) {
    visit(tile, {matrix_of(load), value(load.operands[2]), value(load.operands[3])});
    return id + 1;
  }
  const auto row_of = [&](const Value<u32>& row) { return Value<u32>(run_region(id, {{row, 0}}).value()); };
  visit(tile, {matrix_of(load), 0, value(load.operands[3]), row_of});
  return survey.end_of_region(id) + 1;
}

std::optional<Any> Rewriter::run_region(Id opener, const ElementInputs& inputs) {
  std::optional<Any> result;
  for (Id id = opener + 2; id < survey.end_of_region(opener); ++id) {
    const ir::Instruction& instruction = survey.at(id);
    if (!wanted_[id] || ir::is_leaf(instruction.op)) continue;
    switch (instruction.op) {
      case Op::element_position:
        copies_[id] = (instruction.immediate == 0 ? inputs.position.row : inputs.position.column).node().id;
        break;
      case Op::element: copies_[id] = inputs.read(instruction).node().id; break;
      case Op::yield:
        result.emplace(Trace::current().node(copy_of(instruction.operands[0]),
                                             static_cast<DType>(instruction.immediate)));
        break;
      default: Rewriter::rewrite(id);
    }
  }
  return result;
}

}  // namespace anywarp::tiles
