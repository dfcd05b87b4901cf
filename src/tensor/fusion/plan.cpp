#include "tensor/fusion/plan.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "tensor/fusion/actions.hpp"
#include "tensor/fusion/renaming.hpp"

namespace anywarp::tensor {
namespace {

std::string name_of_part(const Operation& operation) {
  const Ufunc ufunc = operation.ufunc;
  std::string name(name_of(ufunc));
  switch (operation.op) {
    case Opcode::ufunc: return name;
    case Opcode::formula: return operation.formula->name;
    case Opcode::locate:
    case Opcode::locate_checked:
    case Opcode::gather: return "take";
    case Opcode::scatter: return "put";
    case Opcode::scatter_combined: return name + ".at";
    case Opcode::find: return ufunc == Ufunc::minimum ? "argmin" : "argmax";
    case Opcode::product: return "matmul";
    case Opcode::scan:
      return ufunc == Ufunc::add ? "cumsum" : ufunc == Ufunc::multiply ? "cumprod" : name + ".accumulate";
    case Opcode::reduce: break;
    default: return "copy";
  }
  switch (ufunc) {
    case Ufunc::add: return "sum";
    case Ufunc::multiply: return "prod";
    case Ufunc::minimum: return "min";
    case Ufunc::maximum: return "max";
    case Ufunc::logical_or: return "any";
    case Ufunc::logical_and: return "all";
    default: return name + ".reduce";
  }
}

void add_once(std::vector<u32>& set, u32 value) {
  if (std::ranges::find(set, value) == set.end()) set.push_back(value);
}

bool reads_slot(const Group& group, u32 slot) {
  return std::ranges::any_of(group.terms,
                             [&](const Term& term) { return term.reads_memory() && term.index == slot; });
}

bool writes_slot(const Group& group, u32 slot) {
  return std::ranges::count(group.stores, slot, &Store::slot) != 0;
}

/// Each array counts once, however many views of it are read.
Work work_of(const Group& group, const std::vector<u64>& slot_bytes) {
  Work work;
  std::map<u32, u64> read;
  const Stages stages(group);
  for (u32 id = 0; id < group.terms.size(); ++id) {
    const Term& term = group.terms[id];
    if (term.reads_memory()) read[term.index] += static_cast<u64>(term.footprint(group.box).bytes());
    const NumberType type = term.operation.loop.inputs[0];
    const bool computes = term.op() == Opcode::ufunc || term.op() == Opcode::formula || is_total(term.op());
    if (!computes || !type.is_inexact()) continue;
    work.flops +=
        type.parts() *
        static_cast<u64>(group.box.only(is_total(term.op()) ? ~AxisSet{0} : stages.varies[id]).size());
    if (type.part == DType::f64) work.type = DType::f64;
  }
  for (const auto& [slot, bytes] : read) work.bytes += std::min(bytes, slot_bytes[slot]);
  for (const Store& store : group.stores) work.bytes += static_cast<u64>(store.footprint(group.box).bytes());
  if (group.op() != Opcode::product) return work;
  const DType type = group.terms[0].operation.type.part;
  return {work.bytes, 2 * static_cast<u64>(group.box.size()), type, type != DType::f32};
}

class Planner {
 public:
  Planner(const Program& program, runtime::DeviceState& device)
      : program_(program), device_(device), groups_(partition(program, device.capabilities())) {
    for (const SlotFacts& slot : program.slots) plan_.slot_bytes.push_back(slot.bytes);
  }

  Plan make() {
    std::vector<const Group*> product_before(groups_.size());
    for (std::size_t number = 0; number < groups_.size(); ++number) {
      if (const std::optional<std::size_t> consumer = epilogue_of(number);
          consumer && product_before[*consumer] == nullptr) {
        product_before[*consumer] = &groups_[number];
      } else {
        add_step(groups_[number], product_before[number]);
      }
    }
    std::vector<bool> is_used_later(plan_.slot_bytes.size());
    for (Step& step : std::views::reverse(plan_.steps)) {
      for (const u32 slot : step.slots) {
        if (!is_used_later[slot]) step.finished.push_back(slot);
        is_used_later[slot] = true;
      }
    }
    return std::move(plan_);
  }

 private:
  /// The only group that needs a product, if the product can wait for it and take it as its epilogue.
  std::optional<std::size_t> epilogue_of(std::size_t number) const {
    // Each epilogue compiles a product's kernel anew, and a processor's BLAS takes none.
    constexpr i64 least_results = 1 << 12;
    const Group& product = groups_[number];
    const u32 slot = product.stores[0].slot;
    if (product.op() != Opcode::product || program_.slots[slot].held != 0 ||
        device_.capabilities().serial_warps || product.box.only(~product.folded).size() < least_results)
      return std::nullopt;
    std::optional<std::size_t> consumer;
    for (std::size_t later = number + 1; later < groups_.size(); ++later) {
      const Group& group = groups_[later];
      const auto is_overwritten = [&](const Term& factor) { return writes_slot(group, factor.index); };
      if (writes_slot(group, slot) ||
          (consumer ? reads_slot(group, slot) : std::ranges::any_of(product.terms, is_overwritten)))
        return std::nullopt;
      if (reads_slot(group, slot)) consumer = later;
    }
    return consumer && is_epilogue(groups_[*consumer], product) ? consumer : std::nullopt;
  }

  void add_step(const Group& group, const Group* product_before) {
    Step& step = plan_.steps.emplace_back();
    step.parts = group.parts;
    step.work = work_of(group, plan_.slot_bytes);
    note_slots(group, step);
    if (product_before != nullptr) {
      const u32 unstored = product_before->stores[0].slot;
      step.parts.insert(step.parts.end(), product_before->parts.begin(), product_before->parts.end());
      step.work = work_of(*product_before, plan_.slot_bytes);
      note_slots(*product_before, step);
      std::erase(step.slots, unstored);
      std::erase(step.written, unstored);
      step.actions.push_back(product(*product_before, &group));
    } else if (group.is_loop()) {
      add_kernels(group, step);
    } else {
      step.actions.push_back(group.op() == Opcode::scan ? mapped_scan(group) : product(group, nullptr));
    }
    step.name = name_of_parts(step.parts);
  }

  static void note_slots(const Group& group, Step& step) {
    for (const Term& term : group.terms) {
      if (term.reads_memory()) add_once(step.slots, term.index);
    }
    for (const Store& store : group.stores) {
      add_once(step.slots, store.slot);
      add_once(step.written, store.slot);
    }
  }

  void add_kernels(const Group& given, Step& step) {
    const Group group = simplify_axes(given);
    if (group.folded != 0 && Stages(group).totals.empty()) {
      for (const Group& part : unfold(group)) add_kernels(part, step);
      return;
    }
    if (Action copy = plain_copy(group)) return step.actions.push_back(std::move(copy));
    const Schedule shape = schedule(group, program_.slots, device_.capabilities());
    if (shape.parts == 1) return step.actions.push_back(fused_kernel(group, shape, program_.slots, device_));
    const auto [first, second] = split_rows(group, shape.parts, shape.lanes_across_rows, plan_.slot_bytes);
    note_slots(first, step);
    step.actions.push_back(fused_kernel(first, shape, program_.slots, device_));
    add_kernels(second, step);
  }

  /// Each kind of part is named once, and copies only if there is nothing else.
  std::string name_of_parts(const std::vector<u32>& parts) const {
    std::vector<std::string> names;
    for (const u32 id : std::views::reverse(parts)) {
      std::string name = name_of_part(program_.instructions[id].operation);
      if (name != "copy" && std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
    }
    return names.empty() ? "copy" : fmt::format("{}", fmt::join(names, ", "));
  }

  const Program& program_;
  runtime::DeviceState& device_;
  const std::vector<Group> groups_;
  Plan plan_;
};

}  // namespace

Plan make_plan(const Program& program, runtime::DeviceState& device) {
  Renamed renamed = rename_overwritten(program);
  Plan plan = Planner(renamed.program, device).make();
  for (Step& step : plan.steps) {
    for (u32& part : step.parts) part = renamed.sources[part];
  }
  plan.owners = std::move(renamed.owners);
  plan.owners.resize(plan.slot_bytes.size(), none);
  return plan;
}

}  // namespace anywarp::tensor
