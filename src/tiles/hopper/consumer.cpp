#include <deque>

#include "tiles/block.hpp"
#include "tiles/hopper/roles.hpp"
#include "tiles/hopper/wgmma.hpp"

namespace anywarp::tiles {
namespace {

/// A stage that has arrived, with this thread's scales from it.
struct Round {
  Value<u32> stage;
  Pack scales;
};

/// A `Round` that lasts from one pass of a loop to the next.
class CarriedRound {
 public:
  explicit CarriedRound(const Round& first)
      : stage_(first.stage), scales_(first.scales.begin(), first.scales.end()) {}

  Round get() const { return {stage_, {scales_.begin(), scales_.end()}}; }
  void set(const Round& next) {
    stage_ = next.stage;
    for (std::size_t i = 0; i < scales_.size(); ++i) scales_[i] = next.scales[i];
  }

 private:
  Var<u32> stage_;
  std::deque<Var<Dynamic>> scales_;
};

class Consumer : public BlockRewriter {
 public:
  explicit Consumer(const Role& role)
      : BlockRewriter(role.stages, role.block,
                      role.plan.arrangement.engine == Engine::wgmma ? std::make_unique<WgmmaEngine>(role.plan)
                                                                    : make_mma_engine(role.plan)),
        role_(role) {}

  void run() override {
    BlockRewriter::run();
    leave(ir::none);
  }

 protected:
  std::optional<Value<u64>> tensor_map_of(Id store) const override {
    return plan.stores.at(store).by_tma ? std::optional(role_.maps.of(store)) : std::nullopt;
  }

  Id rewrite(Id id) override {
    if (survey.nesting.closed_by(id) != ir::none) leave(survey.nesting.closed_by(id));
    if (survey.at(id).op != Op::stop) return BlockRewriter::rewrite(id);
    continue_loop();
    return id + 1;
  }

  void load_alone(const LoadGroup& group) override { set_stage(group, await(group)); }

  void run_pipeline(const LoadGroup& group) override {
    engine->settle();
    const Range range = range_of(group);
    const std::vector<Id> products = only_products(group);
    const auto is_promoted = [&](Id product) { return engine->promotes(product_at(group, product, 0)); };
    if (!products.empty() && std::ranges::none_of(products, is_promoted)) return run_overlapped(group, range);
    if (products.size() == 1) {
      when(range.begin < range.end, [&] { run_promoted(group, range, products.front()); });
      return;
    }
    rolled_loop(range, [&](const Value<i32>& index) {
      const Value<u32> stage = await(group);
      run_body(group, index, stage);
      leave(survey.nesting.around(group.pipeline));
      ring(group).release(stage, true);
    });
  }

 private:
  WgmmaEngine& wgmma() const { return static_cast<WgmmaEngine&>(*engine); }
  const Ring& ring(const LoadGroup& group) const { return role_.cursors.at(&group).ring; }

  Value<u32> await(const LoadGroup& group) const {
    const Value<u32> stage = role_.cursors.at(&group).await_full();
    const auto is_stored_by_threads = [&](u32 tile) {
      return plan.tiles.at(tile).route != Route::tma && survey.loads.at(tile).is_operand();
    };
    if (plan.arrangement.engine == Engine::wgmma && std::ranges::any_of(group.tiles, is_stored_by_threads))
      ptx::fence_async_proxy();
    return stage;
  }

  /// At the end of a scope, frees the tiles that were loaded alone in it.
  void leave(Id scope) const {
    engine->settle();
    for (const auto& [first, group] : survey.groups) {
      if (!group.is_pipeline() && survey.nesting.around(first) == scope)
        ring(group).release(stage_of(group), true);
    }
  }

  /// The products of a body that has nothing else, if wgmma can keep them under way from round to round.
  std::vector<Id> only_products(const LoadGroup& group) const {
    if (plan.arrangement.engine != Engine::wgmma || ring(group).stages < 2) return {};
    std::vector<Id> products;
    for (Id id = group.first_of_body(); id < group.end_of_body(); ++id) {
      const ir::Instruction& instruction = survey.at(id);
      if (!survey.live[id] || ir::is_leaf(instruction.op) || instruction.op == Op::tile) continue;
      if (instruction.op != Op::multiply_tiles || survey.at(instruction.operands[1]).op != Op::tile)
        return {};
      products.push_back(id);
    }
    return products;
  }

  TileProduct product_at(const LoadGroup& group, Id product, const Value<u32>& stage) {
    set_stage(group, stage);
    return product_of(product);
  }

  /// One round is always under way, so the tensor cores never wait for a thread.
  void run_overlapped(const LoadGroup& group, const Range& range) {
    when(range.begin < range.end, [&] {
      Var<u32> previous = await(group);
      run_body(group, range.begin, previous);
      wgmma().settle_earlier();
      rolled_loop({range.begin + range.step, range.end, range.step}, [&](const Value<i32>& index) {
        const Value<u32> stage = await(group);
        run_body(group, index, stage);
        wgmma().settle_earlier();
        ring(group).release(previous, false);
        previous = stage;
      });
      engine->settle();
      ring(group).release(previous, false);
    });
  }

  void run_promoted(const LoadGroup& group, const Range& range, Id id) {
    WgmmaEngine& cores = wgmma();
    const TileProduct any = product_at(group, id, 0);
    const std::vector<WgmmaEngine::Part> parts = cores.parts(any);
    const auto next_round = [&] {
      const Value<u32> stage = await(group);
      return Round{stage, cores.read_scales(product_at(group, id, stage))};
    };
    const auto start = [&](const Registers& sums, const Round& round, std::size_t part) {
      cores.start_part(sums, product_at(group, id, round.stage), parts[part]);
    };
    // The last part frees its stage, as early as the scales allow.
    const auto finish = [&](const Registers& sums, const Round& round, std::size_t part, u32 pending) {
      const bool is_last = part + 1 == parts.size();
      WgmmaEngine::await_part(sums, pending);
      if (is_last && !WgmmaEngine::has_many_scales(any))
        ring(group).release(round.stage, any.row_scales.has_value());
      cores.add_part(sums, product_at(group, id, round.stage), parts[part], round.scales);
      if (is_last && WgmmaEngine::has_many_scales(any)) ring(group).release(round.stage, true);
    };
    const Registers even = cores.new_part(any);
    CarriedRound current(next_round());

    // A wide accumulator leaves room for one part. While a warpgroup promotes, the other has the tensor
    // cores, but not for long: all else is done while its own products run.
    if (parts.size() > 1 || any.sum.shape.columns > 128) {
      return rolled_loop(range, [&](const Value<i32>& index) {
        const Round round = current.get();
        for (std::size_t part = 0; part < parts.size(); ++part) {
          start(even, round, part);
          if (part + 1 == parts.size())
            when(index + range.step < range.end, [&] { current.set(next_round()); });
          finish(even, round, part, 0);
        }
      });
    }

    // A narrow one leaves room for two, so that one round is multiplied while the one before is promoted.
    const Registers odd = cores.new_part(any);
    const auto step = [&](const Registers& running, const Registers& spare) {
      const Round next = next_round();
      start(spare, next, 0);
      finish(running, current.get(), 0, 1);
      current.set(next);
    };
    start(even, current.get(), 0);
    Var<i32> index = range.begin + range.step;
    rolled_loop({index, range.end - range.step, 2 * range.step}, [&](const Value<i32>& first) {
      step(even, odd);
      step(odd, even);
      index = first + 2 * range.step;
    });
    when(index < range.end, [&] {
      step(even, odd);
      finish(odd, current.get(), 0, 0);
    }).otherwise([&] { finish(even, current.get(), 0, 0); });
  }

  const Role& role_;
};

}  // namespace

void consume(const Role& role) { Consumer(role).run(); }

}  // namespace anywarp::tiles
