// A warp's registers, as whole rows.

#include "sim/machine/patterns.hpp"
#include "sim/machine/warp.hpp"

namespace anywarp::sim {
namespace {

constexpr Lanes<u32> lane_bits = [] {
  Lanes<u32> bits{};
  for (u32 lane = 0; lane < warp_size; ++lane) bits[lane] = 1U << lane;
  return bits;
}();

template <class Cell>
void blend_cells(Cell* __restrict cells, const Cell* __restrict values, Mask lanes) {
  for (u32 lane = 0; lane < warp_size; ++lane) {
    const Cell taken = (lanes & lane_bits[lane]) != 0 ? ~Cell{0} : 0;
    cells[lane] = (values[lane] & taken) | (cells[lane] & ~taken);
  }
}

}  // namespace

ANYWARP_VECTORISED void Warp::blend(Row* to, const Lanes<u32>& values, Mask lanes) {
  blend_cells(reinterpret_cast<u32*>(to), values.data(), lanes);
}

ANYWARP_VECTORISED void Warp::blend(Row* to, const Lanes<u64>& values, Mask lanes) {
  blend_cells(reinterpret_cast<u64*>(to), values.data(), lanes);
}

Lanes<u64> Warp::read_any(const Operand& operand) const {
  Lanes<u64> values;
  operand.wide ? std::copy_n(read<u64>(operand), warp_size, values.begin())
               : std::copy_n(read<u32>(operand), warp_size, values.begin());
  return values;
}

void Warp::write_any(const Operand& operand, const Lanes<u64>& values) {
  if (operand.wide) return write(operand, values);
  Lanes<u32> narrow;
  std::ranges::copy(values, narrow.begin());
  write(operand, narrow);
}

bool Warp::find_pattern(const Operand& operand, const Pattern& pattern) {
  const bool fits = pattern.fits(read<u32>(operand), operand.wide, active);
  if (fits && active == live) patterns_[operand.row] = &pattern;
  return fits;
}

Mask Warp::test(const Operand& predicate) const {
  const u32* values = read<u32>(predicate);
  Mask lanes = 0;
  for (u32 lane = 0; lane < warp_size; ++lane) lanes |= values[lane] & lane_bits[lane];
  return lanes;
}

Lanes<u64> Warp::gather(std::size_t number) const {
  if (meeting_.empty()) return read_any(instruction().reads[number]);
  Lanes<u64> values{};
  for (const Path& path : meeting_) {
    const Operand operand = code_[path.pc].reads[number];
    const Row* row = (operand.is_constant ? constants_ : path.frame->registers.data()) + operand.row;
    for_each_lane(path.lanes, [&](u32 lane) {
      values[lane] =
          operand.wide ? reinterpret_cast<const u64*>(row)[lane] : reinterpret_cast<const u32*>(row)[lane];
    });
  }
  return values;
}

void Warp::scatter(std::size_t number, const Lanes<u64>& values) {
  if (meeting_.empty()) return write_any(instruction().writes[number], values);
  const Mask all = active;
  for (const Path& path : meeting_) {
    use(path);
    write_any(instruction().writes[number], values);
  }
  active = all;
}

}  // namespace anywarp::sim
