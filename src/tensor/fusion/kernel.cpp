// Traces a group as one kernel.

#include "tensor/fusion/actions.hpp"
#include "tensor/fusion/terms.hpp"
#include "tensor/fusion/values.hpp"

namespace anywarp::tensor {
namespace {

class FusedKernel {
 public:
  FusedKernel(const Group& group, const Schedule& schedule, std::span<const SlotFacts> slots,
              Arguments& arguments)
      : group_(group),
        schedule_(schedule),
        stages_(group),
        values_(group, stages_, schedule, slots, arguments),
        rows_(group.box, schedule, schedule.rows, arguments),
        along_(group.box, schedule, schedule.along, arguments),
        teams_(schedule.block / schedule.team),
        team_(index(schedule.lanes_across_rows ? remainder(teams_) : quotient(schedule.team))),
        member_(index(schedule.lanes_across_rows ? quotient(teams_) : remainder(schedule.team))),
        part_(index(schedule.parts > 1 ? block_id(Axis::y) : Value<u32>(0))) {
    for (const u32 id : stages_.totals)
      folds_.emplace(id, arguments.fold(monoid_of(group.terms[id].operation)));
    for (u32 id = 0; id < group.stores.size(); ++id)
      (stages_.is_per_element(group.stores[id]) ? element_stores_ : row_stores_).push_back(id);
  }

  void trace() {
    rows_.each(index(block_id()), team_, teams_, [&](std::span<const Point> given) {
      std::vector<Point> rows(given.begin(), given.end());
      for (Point& row : rows) {
        if (schedule_.parts > 1) row.at[group_.box.rank - 1].base = part_.node();
      }
      values_.scoped([&] { compute_rows(rows); });
    });
  }

 private:
  Any index(const Value<u32>& value) const { return cast(value, schedule_.index); }

  // A core's compiler must see a thread's number itself, to know that it counts up with the lanes.
  Value<u32> quotient(unsigned divisor) const {
    return divisor == schedule_.block ? Value<u32>(0) : divisor == 1 ? thread_id() : thread_id() / divisor;
  }
  Value<u32> remainder(unsigned divisor) const {
    return divisor == 1 ? Value<u32>(0) : divisor == schedule_.block ? thread_id() : thread_id() % divisor;
  }

  std::vector<u32> operands_of(std::span<const u32> stores, std::span<const u32> totals) const {
    std::vector<u32> terms;
    for (const u32 id : stores)
      terms.insert(terms.end(), group_.stores[id].operands.begin(), group_.stores[id].operands.end());
    for (const u32 id : totals)
      terms.insert(terms.end(), group_.terms[id].operands.begin(), group_.terms[id].operands.end());
    std::erase(terms, none);
    return terms;
  }

  void compute_rows(std::vector<Point>& rows) {
    if (group_.folded == 0 && !schedule_.on_cores) values_.load_for(operands_of(row_stores_, {}), rows);
    const std::vector<Point> resident =
        schedule_.is_resident ? along_.one_round(part_, member_, schedule_.team) : std::vector<Point>{};
    for (unsigned pass = 0; pass < stages_.passes; ++pass) {
      // What is the same along a row is computed before the loop, and loaded before any member stores.
      for (u32 id = 0; id < group_.terms.size(); ++id) {
        if (stages_.is_per_element(id) || stages_.after[id] != pass) continue;
        for (const Point& row : rows) values_.at(id, row);
      }
      pass_along(rows, resident, pass);
    }
    if (schedule_.team == 1) return values_.store(row_stores_, rows);
    if (!row_stores_.empty()) when(member_ == 0, [&] { values_.store(row_stores_, rows); });
  }

  void pass_along(std::span<const Point> rows, std::span<const Point> resident, unsigned pass) {
    std::vector<u32> totals;
    std::ranges::copy_if(stages_.totals, std::back_inserter(totals),
                         [&](u32 id) { return stages_.after[id] == pass + 1; });
    const std::span<const u32> stores =
        std::span(element_stores_).first(pass + 1 == stages_.passes ? element_stores_.size() : 0);
    std::vector<ops::PackVar> running;
    running.reserve(totals.size() * rows.size());
    for (std::size_t i = 0; i < totals.size() * rows.size(); ++i)
      running.emplace_back(folds_.at(totals[i / rows.size()]).identity);

    const auto visit = [&](std::span<const Point> elements) {
      std::vector<Point> points;
      for (const Point& row : rows) {
        for (const Point& element : elements) points.push_back(row.joined(element));
      }
      if (!schedule_.on_cores) values_.load_for(operands_of(stores, totals), points);
      for (std::size_t i = 0; i < running.size(); ++i) {
        const u32 id = totals[i / rows.size()];
        const Pack more = fold_elements(
            id, std::span(points).subspan(i % rows.size() * elements.size(), elements.size()), elements);
        running[i].set(folds_.at(id).combine(running[i].get(), more));
      }
      values_.store(stores, points);
    };
    if (schedule_.is_resident) {
      visit(resident);
    } else {
      along_.each(part_, member_, schedule_.team,
                  [&](std::span<const Point> elements) { values_.scoped([&] { visit(elements); }); });
    }

    std::vector<Pack> results;
    for (const ops::PackVar& total : running) results.push_back(total.get());
    fold_team(results, [&](std::size_t i) { return folds_.at(totals[i / rows.size()]).combine; });
    for (std::size_t i = 0; i < results.size(); ++i) {
      const u32 id = totals[i / rows.size()];
      const Operation& operation = group_.terms[id].operation;
      const Pack result = operation.op == Opcode::find ? Pack{results[i].back()} : results[i];
      values_.define(id, rows[i % rows.size()], detail::convert_number(result, operation.type));
    }
  }

  /// `points` are the elements within one row.
  Pack fold_elements(u32 id, std::span<const Point> points, std::span<const Point> elements) {
    const Term& total = group_.terms[id];
    const ops::Operator& fold = folds_.at(id);
    std::vector<Pack> items;
    for (std::size_t i = 0; i < points.size(); ++i) {
      Pack item =
          detail::convert_number(values_.at(total.operands[0], points[i]), total.operation.loop.inputs[0]);
      if (total.op() == Opcode::find) item.push_back(values_.at(total.operands[1], points[i])[0]);
      const Pack converted = detail::convert_like(item, fold.identity);
      const auto& exists = elements[i].exists;
      items.push_back(exists ? detail::choose(Value<bool>(*exists), converted, fold.identity) : converted);
    }
    return collectives::fold(items, fold.combine);
  }

  /// Gives every member of a team the totals of all members' values.
  void fold_team(std::vector<Pack>& values,
                 const std::function<detail::Combine(std::size_t)>& combine_for) const {
    constexpr unsigned most_in_one_round = 32;
    unsigned agreeing = schedule_.lanes_across_rows ? 1 : std::min(schedule_.team, warp_size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      for (unsigned distance = agreeing / 2; distance > 0; distance /= 2)
        values[i] = combine_for(i)(values[i], detail::shuffle(values[i], lane_id() ^ distance));
    }
    const Value<u32> member = member_;
    while (agreeing < schedule_.team && !values.empty()) {
      const unsigned count = std::min(schedule_.team / agreeing, most_in_one_round);
      const Value<u32> mine = member / agreeing;
      const auto place = [&](const Value<u32>& which) { return which * teams_ + cast<u32>(team_); };
      std::vector<ops::SharedPacks> shared;
      for (const Pack& value : values) shared.emplace_back(value, schedule_.block / agreeing);
      when(member % agreeing == 0, [&] {
        for (std::size_t i = 0; i < values.size(); ++i) shared[i].store(place(mine), values[i]);
      });
      sync_block();
      const bool by_lanes = !schedule_.lanes_across_rows && count <= warp_size();
      for (std::size_t i = 0; i < values.size(); ++i) {
        std::vector<Pack> items;
        for (unsigned k = 0; k < (by_lanes ? 1 : count); ++k)
          items.push_back(
              shared[i].load(place(mine / count * count + (by_lanes ? lane_id() % count : Value<u32>(k)))));
        values[i] = collectives::fold(items, combine_for(i));
        for (unsigned distance = by_lanes ? count / 2 : 0; distance > 0; distance /= 2)
          values[i] = combine_for(i)(values[i], detail::shuffle(values[i], lane_id() ^ distance));
      }
      agreeing *= count;
    }
  }

  const Group& group_;
  const Schedule& schedule_;
  const Stages stages_;
  Values values_;
  const Walk rows_;
  const Walk along_;
  /// In a block.
  const unsigned teams_;
  /// This thread's.
  const Any team_;
  const Any member_;
  const Any part_;
  std::map<u32, ops::Operator> folds_;
  std::vector<u32> element_stores_;
  std::vector<u32> row_stores_;
};

}  // namespace

Action fused_kernel(const Group& group, const Schedule& schedule, std::span<const SlotFacts> slots,
                    runtime::DeviceState& device) {
  Arguments arguments;
  const KernelOptions options{.block = schedule.block,
                              .name = group.folded != 0 ? "fused_reduce" : "fused_map"};
  auto traced = std::make_shared<runtime::TracedKernel>(
      device, runtime::trace_kernel(device, options,
                                    [&] { FusedKernel(group, schedule, slots, arguments).trace(); }));
  const auto kernel = runtime::find_kernel(device, traced->hash(), [&] { return traced; });
  const Dim3 blocks{static_cast<u64>(schedule.blocks), static_cast<u64>(schedule.parts)};
  return [kernel, blocks, arguments = std::move(arguments)](const Call& call, const Frame& frame) {
    call.state.launch(kernel, blocks, arguments.bind(frame));
  };
}

}  // namespace anywarp::tensor
