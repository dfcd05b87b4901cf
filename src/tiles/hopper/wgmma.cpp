#include "tiles/hopper/wgmma.hpp"

#include <fmt/format.h>

#include "ir/inline_ptx.hpp"
#include "tiles/hopper/sm90.hpp"

namespace anywarp::tiles {
namespace {

constexpr u8 on_accumulators =
    ir::ptx_flag::reads_its_variables | ir::ptx_flag::touches_memory | ir::ptx_flag::needs_sm_90a;

/// The variables of `columns` columns of a warp's 16 rows, in wgmma's order.
std::vector<Node> variables_of(const Registers& sums, u32 down, u32 first_column, u32 columns) {
  std::vector<Node> variables;
  for (u32 column = first_column; column < first_column + columns; column += 8) {
    for (const Node& variable : sums.fragment(down, column / 8)) variables.push_back(variable);
  }
  return variables;
}

// These two name the accumulators, which keeps the compiler from moving its own use of them across.
void wgmma_fence(std::span<const Node> sums) {
  ptx::emit("wgmma.fence.sync.aligned;", on_accumulators, sums, {});
}

void wgmma_wait(u32 pending, std::span<const Node> sums) {
  ptx::emit(fmt::format("wgmma.wait_group.sync.aligned {};", pending), on_accumulators, sums, {});
}

void wgmma_commit() { ptx::emit_sm90("wgmma.commit_group.sync.aligned;"); }

/// The accumulators of one instruction must fit among the registers with which a thread starts.
u32 most_columns(const Plan& plan) {
  constexpr u32 other_registers = 32;
  return std::min((plan.registers_at_launch() - other_registers) / 32 * 64, 256U);
}

/// The widest that divides `columns`. An operand whose lines run along them must be cut between its panels.
u32 instruction_columns(u32 columns, u32 most, const SharedLayout& right) {
  const u32 unit = right.column_major ? right.pitch : 16;
  u32 width = std::min(columns, most) / unit * unit;
  while (columns % width != 0) width -= unit;
  return width;
}

/// Tells wgmma of an operand in shared memory. Its units are 16 bytes.
struct Descriptor {
  /// Of the rows from `first_row + later_rows` on. Where the lines run along them, those begin a panel.
  Descriptor(const StagedTile& operand, const Value<u32>& first_row, u32 later_rows, u32 k) {
    const SharedLayout& layout = operand.layout;
    const u32 vector = 16 / layout.width();
    const u32 of_a_row = layout.column_major ? layout.lines : layout.pitch;
    const u32 of_k =
        layout.column_major ? k * layout.pitch : k / layout.pitch * layout.panel_size() + k % layout.pitch;
    const u32 between_panels = layout.column_major ? layout.panel_size() / vector : 1;
    const Value<u32> first =
        ((operand.memory.address() & 0x3FFFFU) / 16 | between_panels << 16) + first_row * of_a_row / vector;
    low = first + operand.first / vector + (later_rows * of_a_row + of_k) / vector;
    const u32 swizzle = 4 - std::countr_zero(layout.pitch / vector);
    high = 8 * layout.pitch / vector | swizzle << 30;
  }

  Value<u32> low;
  u32 high;
};

}  // namespace

void WgmmaEngine::issue(std::span<const Node> sums, const TileProduct& product, Part part, Start start,
                        const std::vector<Pack>& left_words) const {
  const SharedLayout& right = product.right.layout;
  const DType left_type = product.left ? product.left->layout.type : right.type;
  const u32 step = 32 / right.width();
  const std::size_t next = sums.size();
  // Floats take a sign for each operand, and 16-bit ones tell whether they are transposed.
  std::string options = right.type == DType::i8 ? "" : ", 1, 1";
  if (right.width() == 2 && product.left) options += fmt::format(", {:d}", product.left->layout.column_major);
  if (right.width() == 2) options += fmt::format(", {:d}", right.column_major);
  for (u32 k = 0; k < product.depth(); k += step) {
    const Descriptor b(product.right, 0, part.first_column, k);
    Pack inputs{b.low};
    std::string setup = fmt::format("mov.b64 b, {{%{}, {:#x}}};", next, b.high);
    if (product.left) {
      const Descriptor a(*product.left, warp / 4 * 64, part.down * arrangement.rows.least_extent(), k);
      inputs.emplace_back(a.low);
      setup += fmt::format(" mov.b64 a, {{%{}, {:#x}}};", next + 1, a.high);
    } else {
      for (const Any& word : left_words[k / step]) inputs.push_back(word);
    }
    ptx::emit(
        fmt::format(
            "{{ .reg .b64 a, b; {} wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{}.{} {}, {}, b, {:d}{}; }}",
            setup, 2 * sums.size(), step, right.type == DType::i8 ? "s32" : "f32", ptx::type_name(left_type),
            ptx::type_name(right.type), ptx::registers(0, sums.size()),
            product.left ? "a" : ptx::registers(next + 1, 4), start == Start::adds || k > 0, options),
        start == Start::defines && k == 0 ? on_accumulators & ~ir::ptx_flag::reads_its_variables
                                          : on_accumulators,
        sums, inputs);
  }
}

void WgmmaEngine::accumulate(const TileProduct& product) {
  const TileShape shape = product.sum.shape;
  const u32 downs = arrangement.rows.fragments(shape.rows);
  const u32 width = instruction_columns(shape.columns, most_columns(plan), product.right.layout);
  std::vector<std::vector<Pack>> left_words(downs);
  std::vector<Node> written;
  for (u32 down = 0; down < downs; ++down) {
    for (u32 k = 0; !product.left && k < product.depth(); k += 16)
      left_words[down].push_back(operand_words(*product.left_registers, down, k, product.right.layout.type));
    for (const Node& variable : variables_of(product.sum, down, 0, shape.columns))
      written.push_back(variable);
  }
  wgmma_fence(product.is_first ? std::span<const Node>() : written);
  for (u32 down = 0; down < downs; ++down) {
    for (u32 column = 0; column < shape.columns; column += width)
      issue(variables_of(product.sum, down, column, width), product, {down, column},
            product.is_first ? Start::defines : Start::adds, left_words[down]);
  }
  wgmma_commit();
  ++commits_;
  busy_.push_back({written, {&product.sum, product.left_registers}});
}

void WgmmaEngine::settle_first(std::size_t count) {
  if (count == 0) return;
  std::vector<Node> done;
  for (const Commit& commit : std::span(busy_).first(count)) {
    if (std::ranges::find(done, commit.variables.front().id, &Node::id) == done.end())
      done.insert(done.end(), commit.variables.begin(), commit.variables.end());
  }
  busy_.erase(busy_.begin(), busy_.begin() + static_cast<std::ptrdiff_t>(count));
  wgmma_wait(static_cast<u32>(busy_.size()), done);
}

void WgmmaEngine::settle() {
  settle_first(busy_.size());
  commits_ = 0;
}

void WgmmaEngine::settle_for(const Registers& accumulator) {
  std::size_t count = busy_.size();
  while (count > 0 && std::ranges::count(busy_[count - 1].accumulators, &accumulator) == 0) --count;
  // A later product may add to the same sums as one of these, and so keep them busy.
  for (std::size_t later = count; later < busy_.size(); ++later) {
    const auto shares_sums = [&](const Commit& commit) {
      return commit.accumulators[0] == busy_[later].accumulators[0];
    };
    if (std::ranges::any_of(std::span(busy_).first(count), shares_sums)) count = later + 1;
  }
  settle_first(count);
}

void WgmmaEngine::settle_earlier() { wgmma_wait(std::exchange(commits_, 0), {}); }

void WgmmaEngine::multiply(const TileProduct& product) {
  if (!promotes(product)) return accumulate(product);
  settle();
  const Registers sums = new_part(product);
  const Pack scales = read_scales(product);
  for (const Part part : parts(product)) {
    start_part(sums, product, part);
    await_part(sums, 0);
    add_part(sums, product, part, scales);
  }
}

namespace {

u32 columns_of_a_part(const Plan& plan, const TileProduct& product) {
  const u32 columns = product.sum.shape.columns;
  return instruction_columns(columns, std::min(columns > 192 ? 128U : 192U, most_columns(plan)),
                             product.right.layout);
}

/// The columns that share a scale.
u32 columns_of_a_scale(const TileProduct& product) {
  return product.sum.shape.columns / (product.column_scales ? product.column_scales->shape().rows : 1);
}

}  // namespace

std::vector<WgmmaEngine::Part> WgmmaEngine::parts(const TileProduct& product) const {
  std::vector<Part> all;
  for (u32 down = 0; down < arrangement.rows.fragments(product.sum.shape.rows); ++down) {
    for (u32 column = 0; column < product.sum.shape.columns; column += columns_of_a_part(plan, product))
      all.push_back({down, column});
  }
  return all;
}

Registers WgmmaEngine::new_part(const TileProduct& product) const {
  return {arrangement,
          {arrangement.rows.least_extent(), columns_of_a_part(plan, product)},
          cast(0, product.sum.type)};
}

void WgmmaEngine::start_part(const Registers& sums, const TileProduct& product, Part part) const {
  std::vector<Pack> left_words;
  for (u32 k = 0; !product.left && k < product.depth(); k += 16)
    left_words.push_back(operand_words(*product.left_registers, part.down, k, product.right.layout.type));
  const std::vector<Node> variables = variables_of(sums, 0, 0, sums.shape.columns);
  wgmma_fence(variables);
  issue(variables, product, part, Start::replaces, left_words);
  wgmma_commit();
}

void WgmmaEngine::await_part(const Registers& sums, u32 pending) {
  wgmma_wait(pending, variables_of(sums, 0, 0, sums.shape.columns));
}

bool WgmmaEngine::has_many_scales(const TileProduct& product) {
  return columns_of_a_scale(product) % 16 != 0;
}

Pack WgmmaEngine::read_scales(const TileProduct& product) const {
  if (!product.row_scales || !product.column_scales) return {};
  const u32 rows_of_a_scale = product.sum.shape.rows / product.row_scales->shape().rows;
  Pack scales;
  for (const Value<u32>& row : lines(product.sum.shape).rows)
    scales.push_back(product.row_scales->load(row / rows_of_a_scale, 0));
  for (u32 i = 0; i < product.column_scales->shape().rows && !has_many_scales(product); ++i)
    scales.push_back(product.column_scales->load(i, 0));
  return scales;
}

void WgmmaEngine::add_part(const Registers& sums, const TileProduct& product, Part part,
                           const Pack& scales) const {
  const OwnLines own = lines(product.sum.shape);
  for (u32 column = 0; column < sums.shape.columns / 4; ++column) {
    const u32 own_column = part.first_column / 4 + column;
    std::optional<Any> of_column;
    if (product.column_scales) {
      of_column.emplace(
          has_many_scales(product)
              ? product.column_scales->load(own.columns[own_column] / columns_of_a_scale(product), 0)
              : scales[own.rows.size() + own_column / 2 * 8 / columns_of_a_scale(product)]);
    }
    for (const u32 row : {0U, 1U}) {
      const Slot slot{2 * part.down + row, own_column};
      const Any sum = sums.get({row, column});
      product.sum.set(slot, of_column ? fma(sum, scales[slot.row] * *of_column, product.sum.get(slot))
                                      : sum + product.sum.get(slot));
    }
  }
}

}  // namespace anywarp::tiles
