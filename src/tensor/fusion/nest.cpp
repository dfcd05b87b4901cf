#include "tensor/fusion/nest.hpp"

#include <algorithm>

namespace anywarp::tensor {
namespace {

std::vector<Affine*> affines_of(Group& group) {
  std::vector<Affine*> all;
  for (Term& term : group.terms) all.push_back(&term.at);
  for (Store& store : group.stores) all.push_back(&store.at);
  return all;
}

/// The axes of a set, outermost first in the largest access that runs along all of them.
std::vector<std::size_t> in_memory_order(const Group& group, AxisSet set) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < group.box.rank; ++axis) {
    if (contains(set, axis)) axes.push_back(axis);
  }
  if (axes.size() < 2) return axes;
  std::optional<Footprint> largest;
  for (const Footprint& access : footprints_of(group)) {
    if ((access.at.axes() & set) == set && (!largest || access.bytes() >= largest->bytes())) largest = access;
  }
  if (largest)
    std::ranges::stable_sort(axes, std::greater{},
                             [&](std::size_t axis) { return std::abs(largest->at.strides[axis]); });
  return axes;
}

/// Keeps the stores for each element, or those for each row.
Group with_stores(Group group, const Stages& stages, bool per_element) {
  std::erase_if(group.stores,
                [&](const Store& store) { return stages.is_per_element(store) != per_element; });
  return group;
}

}  // namespace

std::vector<Footprint> footprints_of(const Group& group) {
  std::vector<Footprint> all;
  for (const Term& term : group.terms) {
    if (term.reads_memory()) all.push_back(term.footprint(group.box));
  }
  for (const Store& store : group.stores) all.push_back(store.footprint(group.box));
  return all;
}

Group simplify_axes(Group group) {
  const std::vector<Affine*> affines = affines_of(group);
  Box box;
  AxisSet folded = 0;
  std::vector<std::size_t> sources;  // For each new axis, the innermost of those that it merges.
  for (const AxisSet set : {~group.folded, group.folded}) {
    const std::size_t first = box.rank;
    for (const std::size_t axis : in_memory_order(group, set)) {
      const i64 extent = group.box.extents[axis];
      const auto continues = [&](const Affine* at) {
        return at->strides[sources.back()] == at->strides[axis] * extent;
      };
      if (box.rank > first && std::ranges::all_of(affines, continues)) {
        box.extents[box.rank - 1] *= extent;
        sources.back() = axis;
        continue;
      }
      folded |= contains(group.folded, axis) ? 1U << box.rank : 0;
      box.append(extent);
      sources.push_back(axis);
    }
  }
  for (Affine* at : affines) {
    const auto strides = std::exchange(at->strides, {});
    for (std::size_t axis = 0; axis < box.rank; ++axis) at->strides[axis] = strides[sources[axis]];
  }
  group.box = box;
  group.folded = folded;
  return group;
}

Stages::Stages(const Group& group) : folded(group.folded) {
  for (const Term& term : group.terms) {
    AxisSet axes = term.at.axes();
    unsigned stage = 0;
    for (const u32 operand : term.operands) {
      if (operand == none) continue;
      axes |= varies[operand];
      stage = std::max(stage, after[operand]);
    }
    if (is_total(term.op())) {
      totals.push_back(static_cast<u32>(varies.size()));
      axes = group.box.axes() & ~folded;
      passes = std::max(passes, ++stage);
    }
    varies.push_back(axes);
    after.push_back(stage);
  }
  for (const Store& store : group.stores) {
    if (is_per_element(store)) passes = std::max(passes, after[store.operands[0]] + 1);
  }
}

std::vector<Group> unfold(const Group& group) {
  const Stages stages(group);
  std::vector<Group> groups;
  for (const bool per_element : {true, false}) {
    Group part = with_stores(group, stages, per_element);
    if (!per_element) part.box = group.box.only(~group.folded);
    part.folded = 0;
    sort_terms(part);
    if (!part.stores.empty()) groups.push_back(std::move(part));
  }
  return groups;
}

std::array<Group, 2> split_rows(const Group& group, i64 parts, bool parts_outermost,
                                std::vector<u64>& slot_bytes) {
  const Stages stages(group);
  Group first = with_stores(group, stages, true);
  Group second = with_stores(group, stages, false);
  first.box.append(parts);
  second.box = group.box.only(~group.folded);
  const i64 rows = second.box.size();
  second.folded = 1U << second.box.rank;
  second.box.append(parts);

  // Stores a total of the first group, and gives the term of the second that loads it.
  const auto pass_on = [&](const Term& total) {
    const NumberType type = total.operation.type;
    const auto width = static_cast<i64>(type.bytes());
    const auto slot = static_cast<u32>(slot_bytes.size());
    slot_bytes.push_back(static_cast<u64>(rows * parts * width));
    const auto with_parts_at = [&](std::size_t axis) {
      Affine at = Affine::dense(group.box, parts_outermost ? width : parts * width, ~group.folded);
      at.strides[axis] = parts_outermost ? rows * width : width;
      return at;
    };
    first.stores.push_back(
        {{.type = type}, {static_cast<u32>(first.terms.size()), none}, slot, with_parts_at(group.box.rank)});
    first.terms.push_back(total);
    second.terms.push_back({.operation{.op = Opcode::load, .type = type},
                            .index = slot,
                            .at = with_parts_at(second.box.rank - 1)});
    return static_cast<u32>(second.terms.size() - 1);
  };
  for (const u32 id : stages.totals) {
    const Term& whole = group.terms[id];
    const auto& types = whole.operation.loop.inputs;
    Term part = whole;
    std::array<u32, 3> operands{none, none, none};
    if (whole.op() == Opcode::find) {
      part.operation.type = types[1];
      operands[1] = pass_on(part);
      part.operation.op = Opcode::reduce;
      part.operands[1] = none;
    }
    part.operation.type = types[0];
    operands[0] = pass_on(part);
    second.terms[id].operands = operands;
  }
  sort_terms(first);
  sort_terms(second);
  return {std::move(first), std::move(second)};
}

}  // namespace anywarp::tensor
