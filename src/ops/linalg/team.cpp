#include "ops/linalg/team.hpp"

namespace anywarp::ops {
namespace {

using TeamKind = TeamShape::Kind;

constexpr std::size_t longest_side_of_small_matrix = 64;
constexpr TeamShape one_thread{TeamKind::thread, 1, 1};

TeamShape one_warp(const Call& call) { return {TeamKind::warp, call.capabilities().warp_size, 1}; }

Position index_of_team(TeamShape shape) {
  if (shape.size() == block_threads()) return block_id();
  if (shape.kind == TeamKind::thread) return global_id();
  return Position(block_id()) * (block_threads() / shape.size()) + warp_id();
}

Value<u32> place_in_team(TeamShape shape) {
  if (shape.kind == TeamKind::thread) return 0U;
  return shape.kind == TeamKind::warp ? lane_id() : thread_id();
}

/// The loop's counter is the same in all `sharers`, so a processor keeps it in a scalar.
void share_range(const Position& first, const Position& end, u32 sharers, const Position& own,
                 const Team::Visit& visit) {
  if (sharers == 1) return for_range(first, end, visit);
  for_range(first, end, sharers,
            [&](const Position& start) { when(start + own < end, [&] { visit(start + own); }); });
}

}  // namespace

bool is_panel(std::size_t rows, std::size_t columns) {
  return columns <= panel_columns || std::max(rows, columns) <= longest_side_of_small_matrix;
}

std::size_t split_point(std::size_t length, std::size_t unit) {
  return length <= unit ? length / 2 : round_up(length / 2, unit);
}

TeamShape team_for_panel(const Call& call, std::size_t rows, std::size_t columns) {
  const std::size_t side = std::max(rows, columns);
  const bool has_warps = call.capabilities().warp_size > 1;
  if (side <= (has_warps ? 4 : 16)) return one_thread;
  if (call.runs_on_cores() || (has_warps && side <= 32)) return has_warps ? one_warp(call) : one_thread;
  const u32 threads = std::bit_floor(fit_block(call, rows <= 256 ? 128 : 512));
  return {TeamKind::block, panel_columns, static_cast<u32>(threads / panel_columns)};
}

TeamShape team_for_columns(const Call& call, std::size_t columns) {
  const unsigned lanes = call.capabilities().warp_size;
  // On a GPU, threads that take one column each are neighbours whatever their matrix. A processor needs to
  // know that a warp stays in one matrix, or it would gather.
  return call.runs_on_cores() && lanes > 1 && columns > 2 ? one_warp(call) : one_thread;
}

Launch linalg_detail::launch_of(const Call& call, const char* name, TeamShape shape, std::size_t teams) {
  const bool alone = shape.kind == TeamKind::block || call.runs_on_cores();
  const unsigned block = alone ? shape.size() : fit_block(call, 128);
  return {.name = name, .block = block, .blocks = ceil_div(teams, block / shape.size()), .one_form = true};
}

Team::Team(TeamShape team_shape)
    : shape(team_shape),
      index(index_of_team(shape)),
      member(place_in_team(shape)),
      row(shape.down == 1 ? Position(0) : Position(thread_id() / shape.across)),
      column(shape.down == 1 ? member : Position(thread_id() % shape.across)) {}

void Team::sync() const {
  if (shape.kind == TeamKind::warp) sync_warp();
  if (shape.kind == TeamKind::block) sync_block();
}

Pack Team::reduce(const Pack& own, Builtin builtin) const {
  const Combine combine = [=](const Pack& a, const Pack& b) {
    return detail::combine_builtin(builtin, a, b);
  };
  if (shape.kind == TeamKind::thread) return own;
  if (shape.kind == TeamKind::warp) return detail::warp_reduce(own, combine);
  return detail::block_reduce(detail::single_item(own), combine);
}

Entry Team::sum_down(const Entry& own) const {
  if (shape.down == 1) return own;
  const SharedPacks shares(own.parts, shape.size());
  collectives::guard_shared_reuse();
  shares.store(thread_id(), own.parts);
  sync_block();
  const Value<u32> top = thread_id() % shape.across;
  Entry total(shares.load(top));
  for (u32 i = 1; i < shape.down; ++i) total = total + Entry(shares.load(top + i * shape.across));
  return total;
}

void Team::for_each(const Position& first, const Position& end, const Visit& visit) const {
  share_range(first, end, shape.size(), member, visit);
}

void Team::for_each_across(const Position& first, const Position& end, const Visit& visit) const {
  share_range(first, end, shape.across, column, visit);
}

void Team::for_each_down(const Position& first, const Position& end, const Visit& visit) const {
  for_range(first + row, end, shape.down, visit);
}

void Team::in_shared_memory(const TracedMatrix& a,
                            const std::function<void(const TracedMatrix&)>& work) const {
  constexpr auto side = static_cast<i64>(longest_side_of_small_matrix);
  constexpr i64 pitch = side + 1;  // A column's entries lie in different banks.
  const std::vector<detail::Field> fields(a.memory.fields(), {a.memory.dtype(), 0});
  const std::size_t bytes = side * pitch * fields.size() * size_of(a.memory.dtype());
  if (shape.kind != TeamKind::block || bytes > capabilities().shared_memory / 4 * 3 || bytes > 36 << 10)
    return work(a);
  const TracedMatrix staged{
      detail::Region::array(detail::Space::shared, fields, side * pitch), 0, pitch, 1, a.rows, a.columns};
  const auto copy = [&](const TracedMatrix& from, const TracedMatrix& to) {
    for_each_down(0, a.rows, [&](const Position& i) {
      for_each_across(0, a.columns, [&](const Position& j) { to.store(i, j, from(i, j)); });
    });
    sync();
  };
  copy(a, staged);
  work(staged);
  copy(staged, a);
}

void Team::subtract_down(const TracedMatrix& a, const Position& first, const Position& end,
                         const Position& target, const ByPosition& factor, const Entry& scale) const {
  const auto updated = [&](const Position& i) { return a(i, target) - factor(i) * scale; };
  Position rest = first;
  if (shape.down > 1) {
    // No compiler can move a load ahead of an earlier store here, so each row would wait for the memory
    // alone.
    constexpr u32 rows_in_flight = 4;
    const u32 step = rows_in_flight * shape.down;
    rest = first + max(end - first, 0) / step * step;
    for_range(first + row, rest, step, [&](const Position& start) {
      std::vector<Entry> entries;
      for (u32 i = 0; i < step; i += shape.down) entries.push_back(updated(start + i));
      for (u32 i = 0; i < rows_in_flight; ++i) a.store(start + i * shape.down, target, entries[i]);
    });
  }
  for_each_down(rest, end, [&](const Position& i) { a.store(i, target, updated(i)); });
}

}  // namespace anywarp::ops
