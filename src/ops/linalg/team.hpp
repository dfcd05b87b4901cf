#pragma once

#include "ops/linalg/batch.hpp"

// A team is the thread, the warp or the block that works on one matrix. Its members form a grid, in which
// neighbours take neighbouring columns.

namespace anywarp::ops {

struct TeamShape {
  // NOLINTNEXTLINE(performance-enum-size): the struct is hashed, so it must have no padding
  enum class Kind : u32 { thread, warp, block };

  u32 size() const { return across * down; }

  Kind kind;
  u32 across;
  /// More than one only in a block.
  u32 down;
};

/// Whether one team factors a matrix of this shape, as a panel. A larger one is split by its columns.
bool is_panel(std::size_t rows, std::size_t columns);
/// Where to split a side that is longer than `unit`: near its middle, after a multiple of `unit`.
std::size_t split_point(std::size_t length, std::size_t unit);
inline constexpr std::size_t panel_columns = 16;

/// For members that work together on a panel. It does not depend on the number of matrices, so that a matrix
/// gives the same bits in any batch.
TeamShape team_for_panel(const Call& call, std::size_t rows, std::size_t columns);
/// For members that each take a column by themselves.
TeamShape team_for_columns(const Call& call, std::size_t columns);

class Team {
 public:
  using Visit = std::function<void(const Position&)>;
  using ByPosition = std::function<Entry(const Position&)>;

  explicit Team(TeamShape shape);

  /// Waits for the members, and makes their writes visible to each other.
  void sync() const;
  /// Combines an element of each member, and gives the result to all.
  Pack reduce(const Pack& own, Builtin builtin) const;
  /// Adds up an entry of each member in this one's column of the grid.
  Entry sum_down(const Entry& own) const;

  /// Shares out a range among all members.
  void for_each(const Position& first, const Position& end, const Visit& visit) const;
  /// Shares out a range among the members in this one's row of the grid.
  void for_each_across(const Position& first, const Position& end, const Visit& visit) const;
  /// Shares out a range among the members in this one's column of the grid.
  void for_each_down(const Position& first, const Position& end, const Visit& visit) const;
  /// Subtracts `factor(row) * scale` from some rows of the column `target`, which are shared out likewise.
  void subtract_down(const TracedMatrix& a, const Position& first, const Position& end,
                     const Position& target, const ByPosition& factor, const Entry& scale) const;

  /// Runs `work` on a small matrix, or on a copy of it in shared memory if the team is a block with room for
  /// that.
  void in_shared_memory(const TracedMatrix& a, const std::function<void(const TracedMatrix&)>& work) const;

  const TeamShape shape;
  /// Among the teams of the launch.
  const Position index;
  const Position member;
  /// The member's place in the grid.
  const Position row;
  const Position column;
};

namespace linalg_detail {

Launch launch_of(const Call& call, const char* name, TeamShape shape, std::size_t teams);

template <class... Parameters>
using TeamWork = void (*)(const Team&, const Parameters&...);
template <class... Parameters>
using ColumnWork = void (*)(const Position& matrix, const Position& column, const Parameters&...);

template <class... Parameters>
void team_kernel(TeamWork<Parameters...> work, TeamShape shape, const Position& teams,
                 const Parameters&... parameters) {
  const Team team(shape);
  if (shape.size() == block_threads()) return work(team, parameters...);
  when(team.index < teams, [&] { work(team, parameters...); });
}

template <class... Parameters>
void column_kernel(ColumnWork<Parameters...> work, TeamShape shape, const Position& matrices,
                   const Position& columns, const Parameters&... parameters) {
  const Team team(shape);
  const Position teams_of_matrix = (columns + (shape.across - 1)) / shape.across;
  const Position matrix = team.index / teams_of_matrix;
  const Position column = (team.index - matrix * teams_of_matrix) * shape.across + team.column;
  when(matrix < matrices && column < columns, [&] { work(matrix, column, parameters...); });
}

template <class... Parameters>
using EntryWork = void (*)(const Position& matrix, const Position& row, const Position& column,
                           const Parameters&...);

template <class... Parameters>
void entry_work(const Position& line, const Position& column, const EntryWork<Parameters...>& work,
                const Position& rows, const Parameters&... parameters) {
  const Position matrix = line / rows;
  work(matrix, line - matrix * rows, column, parameters...);
}

}  // namespace linalg_detail

/// Runs `work(team, arguments...)` in each of `teams`.
template <class... Parameters, class... Arguments>
void for_each_team(const Call& call, const char* name, TeamShape shape, std::size_t teams,
                   linalg_detail::TeamWork<Parameters...> work, const Arguments&... arguments) {
  using namespace linalg_detail;
  launch(call, launch_of(call, name, shape, teams), team_kernel<Parameters...>, Fixed<decltype(work)>{work},
         Fixed<TeamShape>{shape}, passed_count(teams), arguments...);
}

/// Runs `work(matrix, column, arguments...)` in a thread for each column of each matrix.
template <class... Parameters, class... Arguments>
void for_each_column(const Call& call, const char* name, std::size_t matrices, std::size_t columns,
                     linalg_detail::ColumnWork<Parameters...> work, const Arguments&... arguments) {
  using namespace linalg_detail;
  if (matrices * columns == 0) return;
  const TeamShape shape = team_for_columns(call, columns);
  launch(call, launch_of(call, name, shape, matrices * ceil_div(columns, shape.across)),
         column_kernel<Parameters...>, Fixed<decltype(work)>{work}, Fixed<TeamShape>{shape},
         passed_count(matrices), passed_count(columns), arguments...);
}

/// Runs `work(matrix, row, column, arguments...)` in a thread for each entry of a batch.
template <class... Parameters, class... Arguments>
void for_each_entry(const Call& call, const char* name, const RawView& batch,
                    linalg_detail::EntryWork<Parameters...> work, const Arguments&... arguments) {
  for_each_column(call, name, matrices_in(batch) * rows_in(batch), columns_in(batch),
                  linalg_detail::entry_work<Parameters...>, Fixed<decltype(work)>{work},
                  passed_count(rows_in(batch)), arguments...);
}

}  // namespace anywarp::ops
