#include "tiles/hopper/roles.hpp"
#include "tiles/windows.hpp"

namespace anywarp::tiles {
namespace {

ptx::TmaBox find_box(const GlobalMatrix& matrix, const Value<u32>& line, const Value<u32>& along) {
  if (!matrix.has_windows()) return {{along, line, tma_coordinate(matrix)}};
  const bool column_major = matrix.facts.column_major;
  const WindowPlace first(matrix, column_major ? along : line, column_major ? line : along);
  return {first.im2col_corner(), first.im2col_offsets()};
}

class Producer : public Rewriter {
 public:
  Producer(const Role& role, const ProducerTasks& tasks)
      : Rewriter(role.plan, role.stages, role.plan.producers_slice, role.block), role_(role), tasks_(tasks) {}

 protected:
  void load_alone(const LoadGroup& group) override { fill_next_stage(group); }

  void run_pipeline(const LoadGroup& group) override {
    const Range range = range_of(group);
    rolled_loop(range, [&](const Value<i32>& index) {
      set_round(group, index);
      fill_next_stage(group);
      copy(group.first_of_body(), group.end_of_body());
    });
  }

  Id rewrite(Id id) override {
    if (survey.at(id).op != Op::stop) return Rewriter::rewrite(id);
    continue_loop();
    return id + 1;
  }

 private:
  void fill_next_stage(const LoadGroup& group) {
    const bool waits = plan.takes(group, Route::cp_async);
    const bool stores = plan.takes(group, Route::registers);
    const bool starts_tma = tasks_.starts_tma && plan.takes(group, Route::tma);
    const bool copies = tasks_.copiers && (waits || stores);
    if (!starts_tma && !copies) return;

    Cursor& cursor = role_.cursors.at(&group);
    const Value<u32> stage = cursor.await_empty();
    const ptx::Address full = cursor.ring.full(stage);
    if (starts_tma) only_if(*tasks_.starts_tma, [&] { start_tma(group, stage, full); });
    if (!copies) return;
    for_each_load(group, [&](u32 tile, const TileSource& source) {
      if (plan.tiles.at(tile).route != Route::tma)
        Copier(plan, tile, *tasks_.copiers).copy(source, stages.tile(tile, stage));
    });
    if (waits) ptx::mbarrier_arrive_after_cp_async(full, stores);
    if (stores) ptx::mbarrier_arrive(full);
  }

  void start_tma(const LoadGroup& group, const Value<u32>& stage, const ptx::Address& full) {
    u32 bytes = 0;
    for (const u32 tile : group.tiles) {
      const TilePlan& how = plan.tiles.at(tile);
      if (how.route == Route::tma) bytes += how.layout.size() * how.layout.width();
    }
    ptx::mbarrier_arrive_expecting(full, bytes);
    for_each_load(group, [&](u32 tile, const TileSource& source) {
      if (plan.tiles.at(tile).route == Route::tma) load_boxes(tile, source, stages.tile(tile, stage), full);
    });
  }

  /// A tile's boxes follow each other in shared memory. Each block of a cluster loads half of a shared
  /// tile's.
  void load_boxes(u32 tile, const TileSource& source, const StagedTile& to, const ptx::Address& full) const {
    const TilePlan& how = plan.tiles.at(tile);
    const SharedLayout& layout = how.layout;
    const Id load = survey.loads.at(tile).id;
    const u32 lines = box_lines(how);
    const u32 of_a_panel = layout.lines / lines;
    const u32 own = layout.panels() * of_a_panel / (how.is_multicast ? plan.cluster : 1);
    const Value<u32> first = how.is_multicast ? block_id() % plan.cluster * own : Value<u32>(0);
    for (u32 i = 0; i < own; ++i) {
      const Value<u32> box = first + i;
      const Value<u32> along =
          (layout.column_major ? source.row : source.column) + box / of_a_panel * layout.pitch;
      const Value<u32> line = (layout.column_major ? source.column : source.row) + box % of_a_panel * lines;
      ptx::tma_load(to.memory.address(to.first + box * (lines * layout.pitch)), role_.maps.of(load),
                    find_box(source.matrix, line, along), full,
                    {how.is_multicast, survey.at(load).immediate != 0});
    }
  }

  const Role& role_;
  const ProducerTasks& tasks_;
};

}  // namespace

void produce(const Role& role, const ProducerTasks& tasks) { Producer(role, tasks).run(); }

}  // namespace anywarp::tiles
