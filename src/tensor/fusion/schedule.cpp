#include "tensor/fusion/schedule.hpp"

#include <algorithm>

#include "tensor/fusion/dataflow.hpp"

namespace anywarp::tensor {
namespace {

constexpr i64 vector_bytes = 16;
/// A tile pays if its points share this much of their work.
constexpr double least_sharing = 0.25;
/// The cost of the code that a thread may unroll.
constexpr i64 unrolled_cost = 640;
/// The elements of one block on a core.
constexpr i64 block_on_cores = 4096;

i64 divided_up(i64 value, i64 divisor) { return (value + divisor - 1) / divisor; }
i64 power_of_two_from(i64 value) { return static_cast<i64>(std::bit_ceil(static_cast<u64>(value))); }

class Scheduler {
 public:
  Scheduler(const Group& group, std::span<const SlotFacts> slots, const Capabilities& device)
      : group_(group), box_(group.box), device_(device), stages_(group), accesses_(footprints_of(group)) {
    for (const Term& term : group.terms) {
      if (term.reads_memory()) misalignments_.push_back(misalignment_of(slots, term.index));
    }
    for (const Store& store : group.stores) misalignments_.push_back(misalignment_of(slots, store.slot));
    for (std::size_t axis = 0; axis < box_.rank; ++axis)
      (contains(group.folded, axis) ? plan_.along : plan_.rows).axes.push_back(axis);
    cost_ = std::max<i64>(cost_apart_from(0), 1);
    plan_.on_cores = device.serial_warps;
    plan_.is_small = box_.size() <= (plan_.on_cores ? 1 << 10 : folds() ? 1 << 12 : 1 << 16);
    plan_.index = plan_.on_cores || !fits_31_bits() ? DType::u64 : DType::u32;
  }

  Schedule choose() {
    if (!plan_.is_small) unroll_short_axis();
    plan_.lanes_across_rows =
        !folds() || (!plan_.rows.axes.empty() && cost_of_lanes_along(plan_.rows.axes.back()) <
                                                     cost_of_lanes_along(plan_.along.axes.back()));
    if (plan_.on_cores) {
      for_cores();
    } else {
      folds() ? fold_on_gpu() : map_on_gpu();
    }
    plan_.blocks = std::max<i64>(divided_up(plan_.rows.units(box_), plan_.rows.share), 1);
    plan_.parts = divided_up(plan_.along.units(box_), plan_.along.share);
    return plan_;
  }

 private:
  bool folds() const { return group_.folded != 0; }
  i64 row_length() const { return box_.only(group_.folded).size(); }
  i64 last_extent(const Sweep& sweep) const {
    return sweep.axes.empty() ? 1 : box_.extents[sweep.axes.back()];
  }
  bool is_in_inner_loop(AxisSet varies) const {
    return (varies & (folds() ? group_.folded : box_.axes())) != 0;
  }

  bool fits_31_bits() const {
    constexpr i64 most = (i64{1} << 31) - (1 << 20);
    const auto is_near = [](const Footprint& access) { return access.end() - access.begin() < most; };
    return row_length() < most && box_.size() / row_length() < most &&
           std::ranges::all_of(accesses_, is_near);
  }

  /// Of the terms of the inner loop that change along none of these axes.
  i64 cost_apart_from(AxisSet axes) const {
    i64 cost = 0;
    for (u32 id = 0; id < group_.terms.size(); ++id) {
      const Operation& operation = group_.terms[id].operation;
      const bool counts = is_total(operation.op) || is_in_inner_loop(stages_.varies[id]);
      if (counts && (stages_.varies[id] & axes) == 0) cost += cost_of(operation);
    }
    return cost;
  }

  double sharing_along(AxisSet axes) const {
    return static_cast<double>(cost_apart_from(axes)) / static_cast<double>(cost_);
  }

  /// As many of the wanted copies of the inner loop as its cost allows.
  unsigned affordable(i64 wanted) const {
    const i64 copies = plan_.rows.points(plan_.on_cores) * plan_.along.points(plan_.on_cores);
    const i64 most = (plan_.on_cores ? unrolled_cost / 4 : unrolled_cost) / (cost_ * copies);
    return plan_.is_small
               ? 1
               : static_cast<unsigned>(std::bit_floor(static_cast<u64>(std::clamp<i64>(most, 1, wanted))));
  }

  /// Likewise for copies of a row, which each need their own accumulators.
  unsigned affordable_rows(i64 wanted) const {
    constexpr i64 most_bytes = 64;
    i64 bytes = 0;
    for (const u32 id : stages_.totals) {
      const Operation& total = group_.terms[id].operation;
      bytes += static_cast<i64>(std::max<std::size_t>(total.loop.inputs[0].bytes(), 4)) *
               (total.op == Opcode::find ? 2 : 1);
    }
    return affordable(
        std::clamp<i64>(most_bytes / std::max<i64>(bytes * plan_.rows.points(plan_.on_cores), 1), 1, wanted));
  }

  /// About the memory transactions for each element, if neighbouring threads differ along this axis.
  double cost_of_lanes_along(std::size_t axis) const {
    const double idle =
        plan_.on_cores ? std::max(1.0, device_.warp_size / static_cast<double>(box_.extents[axis])) : 1;
    double cost = 1;
    for (const Footprint& access : accesses_) {
      if (!is_in_inner_loop(access.at.axes())) continue;
      const i64 stride = std::abs(access.at.strides[axis]) / static_cast<i64>(access.type.bytes());
      cost += stride == 0            ? 0.25
              : stride <= short_axis ? static_cast<double>(stride)
              : plan_.on_cores       ? 20
                                     : 8;
    }
    return (cost + (plan_.on_cores ? static_cast<double>(cost_) / 2 : 0)) * idle;
  }

  void unroll_short_axis() {
    Sweep& rows = plan_.rows;
    if (rows.axes.empty() || last_extent(rows) > short_axis || cost_ * last_extent(rows) > 4 * unrolled_cost)
      return;
    if (!plan_.on_cores && sharing_along(1U << rows.axes.back()) < least_sharing) return;
    rows.tile = static_cast<unsigned>(last_extent(rows));
    rows.tile_axis = rows.axes.back();
    rows.axes.pop_back();
  }

  /// Gives a thread several rows, if they have work in common.
  void share_among_rows() {
    Sweep& rows = plan_.rows;
    if (rows.axes.empty() || stages_.passes > 1) return;
    double best = sharing_along(plan_.on_cores ? 1U << rows.axes.back() : ~group_.folded);
    std::size_t best_axis = max_axes;
    for (const std::size_t axis : std::span(rows.axes).first(rows.tile == 1 ? rows.axes.size() - 1 : 0)) {
      const double sharing = sharing_along(1U << axis);
      if (sharing >= best && box_.extents[axis] >= 16) std::tie(best, best_axis) = std::pair(sharing, axis);
    }
    if (best < least_sharing) return;
    (best_axis == max_axes ? rows.items : rows.tile) = affordable_rows(4);
    if (best_axis != max_axes) rows.tile_axis = best_axis;
  }

  /// Whether the largest arrays hold two bytes an element at most. Floats that many points share, such as a
  /// norm's weights, come from the cache, and so may take two loads for each vector of those.
  bool streams_narrow_elements() const {
    std::size_t widest = 0;
    for (const Footprint& access : accesses_) {
      if (access.type.bytes() > 4) return false;
      if (access.at.axes() == box_.axes()) widest = std::max(widest, access.type.bytes());
    }
    return widest == 1 || widest == 2;
  }

  /// Gives each thread a vector along the last axis, if most accesses allow one.
  void vectorise(Sweep& sweep, bool allows_tail) {
    if (sweep.axes.empty() || sweep.tile != 1) return;
    const std::size_t axis = sweep.axes.back();
    std::size_t widest = 2;
    for (const Footprint& access : accesses_) {
      if (access.at.strides[axis] != 0) widest = std::max(widest, access.type.bytes());
    }
    const i64 wanted = vector_bytes / (streams_narrow_elements() ? 2 : static_cast<i64>(widest));
    const i64 run = &sweep == &plan_.rows ? affordable_rows(wanted) : affordable(wanted);
    const bool has_tail = box_.extents[axis] % run != 0;
    int votes = 0;
    for (std::size_t i = 0; i < accesses_.size(); ++i) {
      if (accesses_[i].at.strides[axis] != 0)
        votes += is_vector(accesses_[i], misalignments_[i], axis, run) ? 1 : -2;
    }
    if (votes <= 0 || box_.extents[axis] < run || (has_tail && !(allows_tail && sweep.axes.size() == 1)))
      return;
    sweep.run = run;
    sweep.has_tail = has_tail;
  }

  unsigned block_up_to(unsigned wanted) const {
    return std::bit_floor(std::min(wanted, device_.max_block_size));
  }

  i64 threads_to_fill() const {
    return i64{2048} * (device_.compute_units != 0 ? device_.compute_units : 128);
  }

  void map_on_gpu() {
    Sweep& rows = plan_.rows;
    plan_.block = block_up_to(256);
    vectorise(rows, true);
    if (box_.size() >= 2 * threads_to_fill()) {
      share_among_rows();
      if (rows.points(false) == 1) spread_over_items();
    }
    rows.share = i64{plan_.block} * rows.items;
  }

  /// With no vectors, a thread needs several elements to keep memory busy. If they are neighbours along an
  /// outer axis, a stencil finds its rows in the cache, and a transposed operand uses whole sectors.
  void spread_over_items() {
    Sweep& rows = plan_.rows;
    if (rows.axes.size() < 2 || last_extent(rows) < 32) return void(rows.items = affordable(4));
    rows.tile_axis = rows.axes[rows.axes.size() - 2];
    unsigned wanted = 4;
    for (const Footprint& access : accesses_) {
      const auto dense = std::ranges::find(access.at.strides, static_cast<i64>(access.type.bytes()));
      const auto axis = static_cast<std::size_t>(dense - access.at.strides.begin());
      if (axis < rows.axes.back() && access.at.strides[rows.axes.back()] != 0)
        std::tie(rows.tile_axis, wanted) = std::pair(axis, 8U);
    }
    rows.tile = affordable(std::min<i64>(wanted, box_.extents[rows.tile_axis]));
  }

  void fold_on_gpu() {
    Sweep& rows = plan_.rows;
    Sweep& along = plan_.along;
    const i64 row_count = box_.size() / row_length();
    if (!plan_.lanes_across_rows) vectorise(along, stages_.passes == 1);
    if (plan_.lanes_across_rows && stages_.passes == 1 && row_count >= 256) vectorise(rows, false);
    if (row_count >= 1024 && box_.size() >= 64 * threads_to_fill()) share_among_rows();
    // A row with several passes waits for its whole team at each, so its threads are few and hold more.
    const i64 items = along.run * rows.points(false) > 1 ? 4 : stages_.passes > 1 ? 16 : 8;
    // Past some 16 loads in flight, registers cost more than they hide.
    const i64 streams = std::ranges::count_if(
        accesses_, [&](const Footprint& access) { return is_in_inner_loop(access.at.axes()); });
    along.items =
        affordable(stages_.passes > 1 ? items : std::clamp<i64>(16 / std::max<i64>(streams, 1), 1, items));

    const i64 length = along.units(box_);
    const i64 teams = divided_up(rows.units(box_), rows.items);
    const i64 largest_team = block_up_to(device_.warp_size >= 16 ? 1024 : 256);
    const i64 usual_block = block_up_to(256);
    i64 team = std::min(power_of_two_from(divided_up(length, along.items)), largest_team);
    if (plan_.is_small) team = length <= 8 ? 1 : length <= 256 ? 32 : 256;
    if (plan_.lanes_across_rows) {
      team = std::min(team, usual_block / std::min<i64>(power_of_two_from(teams), 32));
      while (team > 1 && teams * team > 2 * threads_to_fill()) team /= 2;
    } else if (stages_.passes == 1 && (teams >= 32 || length > 4 * largest_team * along.items)) {
      team = std::min(team, usual_block);
      while (team > 32 && teams * team > 4 * threads_to_fill()) team /= 2;
    }
    team = std::min(team, largest_team);
    plan_.team = static_cast<unsigned>(team);
    plan_.block = static_cast<unsigned>(std::max(team, usual_block));
    rows.share = i64{plan_.block} / team * rows.items;

    // A row that fits the registers needs no loop.
    const i64 rounds = divided_up(length, team);
    if (!plan_.is_small && !along.has_tail && rounds <= i64{along.items} * (stages_.passes > 1 ? 2 : 1)) {
      plan_.is_resident = true;
      along.items = static_cast<unsigned>(rounds <= 4 ? rounds : divided_up(rounds, 2) * 2);
    }
    along.share = length;
    if (stages_.passes > 1 || plan_.is_resident || plan_.is_small) return;

    const i64 round = team * along.items;
    const i64 to_fill =
        length <= 4 * round ? 1 : std::min(2 * threads_to_fill() / (teams * team), length / (2 * round));
    const i64 for_rounding = std::min(divided_up(length, round * 1024), most_parts());
    const i64 for_driver = device_.loop_limit != 0 ? divided_up(length, round * 64) : 1;
    along.share =
        divided_up(divided_up(length, std::max({to_fill, for_rounding, for_driver})), round) * round;
  }

  i64 largest_access() const {
    i64 elements = 1;
    for (const Footprint& access : accesses_)
      elements = std::max(elements, access.bytes() / static_cast<i64>(access.type.bytes()));
    return elements;
  }

  /// The totals of parts must take little memory beside the operands.
  i64 most_parts() const {
    return std::max<i64>(std::max<i64>(largest_access() / 16, 1 << 18) / (box_.size() / row_length()), 1);
  }

  void for_cores() {
    Sweep& rows = plan_.rows;
    Sweep& along = plan_.along;
    const i64 lanes = device_.warp_size;
    plan_.block = device_.warp_size;
    plan_.team = plan_.lanes_across_rows ? 1 : plan_.block;
    i64 part = row_length();
    if (folds()) {
      share_among_rows();
      Sweep& across_lanes = plan_.lanes_across_rows ? rows : along;
      if (across_lanes.items == 1 && last_extent(across_lanes) >= 4 * lanes)
        across_lanes.items = plan_.lanes_across_rows ? affordable_rows(4) : affordable(4);
      // A core's prefetcher follows some 32 rows of a matrix at once.
      const bool streams =
          largest_access() >= box_.size() / 2 && last_extent(rows) >= 256 && box_.size() >= 1 << 18;
      const i64 wanted = plan_.lanes_across_rows ? (streams ? 32 : 1024) : 512 * lanes;
      if (stages_.passes == 1 && part > 2 * wanted) part = std::max(wanted, divided_up(part, most_parts()));
      along.run = std::min(last_extent(along), part);
      along.share = part == row_length() ? along.units(box_) : part / along.run;
    }
    const i64 least_run = (plan_.lanes_across_rows ? lanes : 1) * rows.items;
    rows.run = std::min(last_extent(rows), divided_up(block_on_cores, part * least_run) * least_run);
    rows.share = std::max<i64>(block_on_cores / (part * rows.run * rows.tile), 1);
  }

  const Group& group_;
  const Box& box_;
  const Capabilities& device_;
  const Stages stages_;
  const std::vector<Footprint> accesses_;
  std::vector<u32> misalignments_;
  /// Of one point in the inner loop.
  i64 cost_ = 1;
  Schedule plan_;
};

}  // namespace

i64 Sweep::units_along(const Box& box, std::size_t axis) const {
  return has_tail ? box.extents[axis] / run : divided_up(box.extents[axis], step(axis));
}

i64 Sweep::units(const Box& box) const {
  i64 count = 1;
  for (const std::size_t axis : axes) count *= units_along(box, axis);
  return count;
}

bool is_vector(const Footprint& access, u32 misalignment, std::size_t axis, i64 run) {
  const auto width = static_cast<i64>(access.type.bytes());
  const i64 alignment = std::min(run * width, vector_bytes);
  if (access.is_indexed || (run > 1 && access.at.strides[axis] != width)) return false;
  i64 bits = misalignment + access.at.offset;
  for (std::size_t other = 0; other < max_axes; ++other)
    bits |= other != axis || run == 1 ? access.at.strides[other] : 0;
  return bits % alignment == 0;
}

Schedule schedule(const Group& group, std::span<const SlotFacts> slots, const Capabilities& device) {
  return Scheduler(group, slots, device).choose();
}

}  // namespace anywarp::tensor
