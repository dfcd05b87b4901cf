#include "tiles/store.hpp"

#include <numeric>

#include "tiles/hopper/sm90.hpp"
#include "tiles/rewriter.hpp"

namespace anywarp::tiles {
namespace {

/// With two, a warp fills one while TMA reads the other.
u32 boxes_of_a_warp(const StorePlan& store) { return store.by_tma ? 2 : 1; }

class BoxWriter {
 public:
  BoxWriter(const WarpEngine& engine, const TileStore& store, const Memory& boxes)
      : engine_(engine),
        arrangement_(engine.arrangement),
        store_(store),
        layout_(store.plan.box.value()),
        boxes_(boxes),
        inner_(engine.lines_of_fragment()) {}

  void store_all() const {
    const u32 boxes_across = store_.shape.columns / arrangement_.columns.sharers / layout_.length;
    const u32 own_boxes = boxes_of_a_warp(store_.plan);
    for (u32 number = 0; number < arrangement_.rows.fragments(store_.shape.rows) * boxes_across; ++number) {
      const u32 down = number / boxes_across;
      const u32 column = number % boxes_across * layout_.length;
      const Point corner{store_.corner.row + engine_.first_row(down),
                         store_.corner.column + engine_.first_column(store_.shape) + column};
      const StagedTile box{boxes_, layout_, (engine_.warp * own_boxes + number % own_boxes) * layout_.size()};
      if (store_.plan.by_tma && (number == 0 || number >= own_boxes))
        ptx::wait_for_tma_stores(number == 0 ? 0 : own_boxes - 1);
      sync_warp();
      fill(box, corner, down, column / arrangement_.columns.fragment);
      if (store_.plan.by_tma) ptx::fence_async_proxy();
      sync_warp();
      store_.plan.by_tma ? empty_by_tma(box, corner) : empty_by_lanes(box, corner);
    }
  }

 private:
  /// Positions outside the matrix are never stored, but the epilogue must not read there.
  Any result(const Point& corner, u32 down, u32 first_fragment, u32 fragment, Slot inner) const {
    const Value<u32> row = corner.row + inner_.rows[inner.row];
    const Value<u32> column =
        corner.column + inner_.columns[inner.column] + fragment * arrangement_.columns.fragment;
    return store_.result({down * arrangement_.rows.own_of_fragment + inner.row,
                          (first_fragment + fragment) * arrangement_.columns.own_of_fragment + inner.column},
                         {min(row, store_.rows - 1), min(column, store_.matrix.extent(2) - 1)});
  }

  void fill(const StagedTile& box, const Point& corner, u32 down, u32 first_fragment) const {
    const bool takes_squares = layout_.width() == 2 && layout_.length % 16 == 0 &&
                               engine_.plan.device.matrices.ptx_architecture >= 90;
    const u32 rows = arrangement_.rows.own_of_fragment;
    Pack square;
    for (u32 fragment = 0; fragment < layout_.length / arrangement_.columns.fragment; ++fragment) {
      const u32 column = fragment * arrangement_.columns.fragment;
      const auto next = [&](Slot slot) { return result(corner, down, first_fragment, fragment, slot); };
      const auto index = [&](Slot slot) {
        return box.index(inner_.rows[slot.row], inner_.columns[slot.column] + column);
      };
      if (engine_.store_fragment(box, column, next)) continue;
      if (!arrangement_.has_mma_order()) {
        for (u32 i = 0; i < rows; ++i) box.memory.store(index({i, i}), next({i, i}));
        continue;
      }
      for (u32 i = 0; i < arrangement_.fragment_share() / 2; ++i) {
        const Slot slot{i % rows, i / rows * 2};
        const Pack pair{next(slot), next({slot.row, slot.column + 1})};
        if (layout_.width() != 2) {
          box.memory.store_vector(index(slot), pair);
        } else if (const Any word = ptx::pack_pair(pair[0], pair[1], layout_.type); takes_squares) {
          square.push_back(word);
        } else {
          box.memory.store_words(index(slot), Pack{word});
        }
      }
      if (square.size() < 4) continue;
      ptx::stmatrix(box.memory.address(box.index(lane_id() % 16, lane_id() / 16 * 8 + (column - 8))), square);
      square.clear();
    }
  }

  /// TMA stops only at the end of the whole matrix, and takes no negative coordinate.
  void empty_by_tma(const StagedTile& box, const Point& corner) const {
    const GlobalMatrix& matrix = store_.matrix;
    const Value<bool> ends_well =
        store_.rows == matrix.extent(1) || corner.row + layout_.lines <= store_.rows;
    when(cast<i32>(corner.row | corner.column) >= 0 && ends_well, [&] {
      when(lane_id() == 0, [&] {
        ptx::tma_store(store_.tensor_map.value(), {corner.column, corner.row, tma_coordinate(matrix)},
                       box.memory.address(box.first));
      });
    }).otherwise([&] { empty_by_vectors(box, corner, false); });
    ptx::commit_tma_stores();
  }

  void empty_by_lanes(const StagedTile& box, const Point& corner) const {
    if (store_.plan.run > 1 || layout_.length < warp_size()) return empty_by_vectors(box, corner, true);
    const GlobalMatrix& matrix = store_.matrix;
    for_range(lane_id(), layout_.length, warp_size(), [&](const Value<u32>& column) {
      Pack results;
      for (u32 row = 0; row < layout_.lines; ++row) results.push_back(box.load(row, column));
      when(corner.column + column < matrix.extent(2), [&] {
        for (u32 row = 0; row < layout_.lines; ++row) {
          when(corner.row + row < store_.rows, [&] {
            matrix.memory.store(matrix.index(corner.row + row, corner.column + column), results[row]);
          });
        }
      });
    });
  }

  void empty_by_vectors(const StagedTile& box, const Point& corner, bool unrolls) const {
    const GlobalMatrix& matrix = store_.matrix;
    const u32 run = store_.plan.run;
    const u32 of_a_row = layout_.length / run;
    const u32 vectors = layout_.lines * of_a_row;
    const auto store_vector = [&](const Value<u32>& first) {
      const Value<u32> vector = first + lane_id();
      const Point inside{vector / of_a_row, vector % of_a_row * run};
      const Point at{corner.row + inside.row, corner.column + inside.column};
      when(vector < vectors && at.row < store_.rows && at.column < matrix.extent(2), [&] {
        const Value<u32> from = box.index(inside.row, inside.column);
        const Value<u64> to = matrix.index(at.row, at.column);
        const u32 words = run * layout_.width() / 4;
        if (words == 0 || run == 1) return matrix.memory.store_vector(to, box.memory.load_vector(from, run));
        matrix.memory.store_words(to, box.memory.load_words(from, words));
      });
    };
    if (!unrolls || vectors > 4 * warp_size()) return rolled_loop({0, vectors, warp_size()}, store_vector);
    for (u32 first = 0; first < vectors; first += warp_size()) store_vector(first);
  }

  const WarpEngine& engine_;
  const Arrangement& arrangement_;
  const TileStore& store_;
  const SharedLayout& layout_;
  const Memory& boxes_;
  OwnLines inner_;
};

}  // namespace

Ownership::Ownership(const ProductEngine& engine, TileShape shape)
    : shape_(shape), period_(engine.arrangement.period), is_needed_(engine.is_needed()) {
  if (shape.rows == 1 || shape.columns == 1)
    least_ =
        engine.lines({engine.arrangement.rows.least_extent(), engine.arrangement.columns.least_extent()});
}

Value<bool> Ownership::of(Slot slot) const {
  Value<bool> owns = is_needed_;
  if (shape_.rows == 1) owns = owns && least_.rows[slot.row % period_] == 0;
  if (shape_.columns == 1) owns = owns && least_.columns[slot.column % period_] == 0;
  return owns;
}

void store_directly(const ProductEngine& engine, const TileStore& store) {
  const OwnLines own = engine.lines(store.shape);
  const Ownership ownership(engine, store.shape);
  const std::vector<Slot> slots = engine.arrangement.slots(store.shape);
  const u32 run = std::gcd(engine.column_run(store.shape), store.plan.run);
  for (std::size_t first = 0; first < slots.size(); first += run) {
    const Slot slot = slots[first];
    const Point at{store.corner.row + own.rows[slot.row], store.corner.column + own.columns[slot.column]};
    when(ownership.of(slot) && at.row < store.rows && at.column < store.matrix.extent(2), [&] {
      Pack results;
      for (u32 i = 0; i < run; ++i)
        results.push_back(store.result(slots[first + i], {at.row, at.column + i}));
      store.matrix.memory.store_vector(store.matrix.index(at.row, at.column), results);
    });
  }
}

u32 box_memory(const Plan& plan, const StorePlan& store) {
  return plan.threads() / plan.device.warp_size * boxes_of_a_warp(store) * store.box.value().size();
}

void store_through_boxes(const WarpEngine& engine, const TileStore& store, const Memory& boxes) {
  BoxWriter(engine, store, boxes).store_all();
}

}  // namespace anywarp::tiles
