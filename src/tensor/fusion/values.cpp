#include "tensor/fusion/values.hpp"

#include "tensor/fusion/terms.hpp"

namespace anywarp::tensor {

Values::Values(const Group& group, const Stages& stages, const Schedule& schedule,
               std::span<const SlotFacts> slots, Arguments& arguments)
    : group_(group), stages_(stages), schedule_(schedule), slots_(slots), arguments_(arguments) {
  for (const Sweep* sweep : {&schedule.rows, &schedule.along}) {
    if (!schedule.on_cores && sweep->run > 1)
      std::tie(vector_axis_, vector_run_) = std::tie(sweep->axes.back(), sweep->run);
  }
  // Stores come first, so that a load of the same elements shares a pointer that may write.
  for (const Store& store : group.stores)
    of_stores_.push_back(address_of(store.footprint(group.box), store.slot, true));
  for (const Term& term : group.terms) {
    if (term.op() == Opcode::number)
      define(static_cast<u32>(of_terms_.size()), {}, arguments.number(term.operation.type, term.index));
    of_terms_.push_back(term.reads_memory() ? address_of(term.footprint(group.box), term.index, false)
                        : term.op() == Opcode::position ? position_of(term)
                                                        : Address{});
  }
}

const Pack& Values::strides_for(const Affine& at, i64 unit, DType type) {
  std::array<i64, max_axes> pattern = at.strides;
  for (i64& stride : pattern) stride /= unit;
  const auto [found, is_new] = strides_.try_emplace({pattern, type});
  const auto is_last = [](const Sweep& sweep, std::size_t axis) {
    return !sweep.axes.empty() && sweep.axes.back() == axis;
  };
  for (std::size_t axis = 0; is_new && axis < group_.box.rank; ++axis) {
    // The compiler must see the short strides between a thread's own points, and between lanes.
    const bool is_inner =
        is_last(schedule_.rows, axis) || is_last(schedule_.along, axis) || axis == schedule_.rows.tile_axis;
    const i64 stride = pattern[axis];
    const bool is_fixed =
        stride == 0 || (is_inner && (schedule_.is_small ? stride == 1 : std::abs(stride) <= 4));
    found->second.push_back(is_fixed ? cast(stride, type) : arguments_.size(stride, type));
  }
  return found->second;
}

Values::Address Values::address_of(const Footprint& access, u32 slot, bool writes) {
  const DType scalar = access.type.stored();
  const auto unit = static_cast<i64>(size_of(scalar));
  const i64 begin = access.begin();
  const std::tuple key{slot, begin, access.end(), scalar};
  if (!regions_.contains(key)) {
    const runtime::Extent bytes{static_cast<std::size_t>(begin), static_cast<std::size_t>(access.end())};
    regions_.emplace(key, arguments_.memory(slot, bytes, scalar, writes));
  }
  const i64 origin = (access.at.offset - begin) / unit;
  const u32 misalignment = misalignment_of(slots_, slot);
  return {
      .origin = origin == 0 ? cast(0, schedule_.index) : arguments_.size(origin, schedule_.index),
      .strides = &strides_for(access.at, unit, schedule_.index),
      .memory = regions_.at(key),
      .run = is_vector(access, misalignment, vector_axis_, vector_run_) ? vector_run_ : 1,
      .is_aligned = access.type.is_complex && !schedule_.on_cores && is_vector(access, misalignment, 0, 1)};
}

Values::Address Values::position_of(const Term& term) {
  const Affine& at = term.at;
  const bool is_narrow = term.operation.type.bytes() <= 4 ||
                         (at.lowest(group_.box) >= 0 && at.highest(group_.box) < i64{1} << 31);
  const DType type = is_narrow ? schedule_.index : DType::u64;
  return {.origin = at.offset == 0 ? cast(0, type) : arguments_.size(at.offset, type),
          .strides = &strides_for(at, 1, type)};
}

Any Values::evaluate(const Address& address, const Point& point) const {
  const DType type = address.origin.dtype();
  Any sum = address.origin;
  for (std::size_t axis = 0; axis < group_.box.rank; ++axis) {
    if (point.at[axis].has_base())
      sum = sum + cast(Any(point.at[axis].base), type) * (*address.strides)[axis];
  }
  for (std::size_t axis = 0; axis < group_.box.rank; ++axis) {
    if (point.at[axis].delta != 0) sum = sum + cast(point.at[axis].delta, type) * (*address.strides)[axis];
  }
  return sum;
}

Values::Key Values::key_of(u32 term, const Point& point) const {
  Key key{term};
  for (std::size_t axis = 0; axis < group_.box.rank; ++axis) {
    const Point::Coordinate& coordinate = point.at[axis];
    if (contains(stages_.varies[term], axis))
      key.insert(key.end(), {coordinate.has_base() ? i64{coordinate.base.id} : -1, coordinate.delta});
  }
  return key;
}

void Values::define(u32 term, const Point& point, const Pack& value) {
  const auto [where, is_new] = known_.emplace(key_of(term, point), value);
  if (is_new) order_.push_back(where);
}

const Pack& Values::at(u32 term, const Point& point) {
  const Key key = key_of(term, point);
  if (!known_.contains(key)) define(term, point, compute(term, point));
  return known_.at(key);
}

Pack Values::compute(u32 id, const Point& point) {
  const Term& term = group_.terms[id];
  if (term.reads_memory()) return load(id, point);
  if (term.op() == Opcode::position) return {cast(evaluate(of_terms_[id], point), term.operation.type.part)};
  std::vector<Pack> operands;
  for (const u32 operand : term.operands) {
    if (operand != none) operands.push_back(at(operand, point));
  }
  return compute_term(term.operation, operands);
}

Pack Values::load(u32 id, const Point& point) {
  const Term& term = group_.terms[id];
  const Address& address = of_terms_[id];
  const NumberType type = term.operation.type;
  const auto parts = static_cast<unsigned>(type.parts());
  if (address.run > 1 && point.is_in_vector) {
    Point each = point;
    each.at[vector_axis_].delta = 0;
    const Pack scalars = address.memory->load_vector(evaluate(address, each), address.run * parts);
    for (auto first = scalars.begin(); first != scalars.end(); first += parts, ++each.at[vector_axis_].delta)
      define(id, each, detail::convert_number({first, first + parts}, type));
    return at(id, point);
  }
  Any index = evaluate(address, point);
  if (term.op() == Opcode::gather) index = index + cast(at(term.operands[1], point)[0], schedule_.index);
  if (address.is_aligned) return address.memory->load_vector(index, parts);
  Pack scalars;
  for (unsigned part = 0; part < parts; ++part) scalars.push_back(address.memory->load(index + part)[0]);
  return detail::convert_number(scalars, type);
}

void Values::load_for(std::span<const u32> terms, std::span<const Point> points) {
  std::vector<bool> is_needed(group_.terms.size());
  for (const u32 term : terms) is_needed[term] = true;
  for (std::size_t id = is_needed.size(); id-- > 0;) {
    if (!is_needed[id] || is_total(group_.terms[id].op())) continue;
    for (const u32 operand : group_.terms[id].operands) {
      if (operand != none) is_needed[operand] = true;
    }
  }
  for (const Opcode kind : {Opcode::load, Opcode::gather}) {
    for (u32 id = 0; id < is_needed.size(); ++id) {
      if (!is_needed[id] || group_.terms[id].op() != kind) continue;
      for (const Point& point : points) at(id, point);
    }
  }
}

Pack Values::scalars_to_store(u32 id, const Point& point) {
  const Store& store = group_.stores[id];
  if (is_scatter(store.operation.op)) at(store.operands[1], point);
  if (store.operation.op == Opcode::scatter_combined) return at(store.operands[0], point);
  const i64 run = point.is_in_vector ? of_stores_[id].run : 1;
  if (run > 1 && point.at[vector_axis_].delta != 0) return {};
  Pack scalars;
  Point each = point;
  for (i64 lane = 0; lane < run; ++lane, ++each.at[vector_axis_].delta) {
    for (const Any& scalar : detail::convert_number(at(store.operands[0], each), store.operation.type))
      scalars.push_back(cast(scalar, store.operation.type.stored()));
  }
  return scalars;
}

void Values::write(u32 id, const Point& point, const Pack& scalars) {
  const Store& store = group_.stores[id];
  const Address& address = of_stores_[id];
  Any index = evaluate(address, point);
  if (is_scatter(store.operation.op)) index = index + cast(at(store.operands[1], point)[0], schedule_.index);
  if (store.operation.op == Opcode::scatter_combined)
    return combine_atomically(store.operation, *address.memory, index, scalars);
  if (address.is_aligned || scalars.size() > store.operation.type.parts())
    return address.memory->store_vector(index, scalars);
  for (unsigned part = 0; part < scalars.size(); ++part) address.memory->store(index + part, {scalars[part]});
}

void Values::store(std::span<const u32> stores, std::span<const Point> points) {
  std::vector<Pack> results;
  for (const Point& point : points) {
    for (const u32 id : stores) results.push_back(scalars_to_store(id, point));
  }
  const auto exists_alike = [](const Point& a, const Point& b) {
    return a.exists.has_value() == b.exists.has_value() && (!a.exists || a.exists->id == b.exists->id);
  };
  for (std::size_t first = 0, end = 0; first < points.size() && !stores.empty(); first = end) {
    while (end < points.size() && exists_alike(points[first], points[end])) ++end;
    const auto write_all = [&] {
      for (std::size_t i = first * stores.size(); i < end * stores.size(); ++i) {
        if (!results[i].empty()) write(stores[i % stores.size()], points[i / stores.size()], results[i]);
      }
    };
    if (const auto& exists = points[first].exists) {
      when(Value<bool>(*exists), write_all);
    } else {
      write_all();
    }
  }
}

}  // namespace anywarp::tensor
