// `wgmma` and `setmaxnreg`. Each warp computes its 16 rows as the instruction runs. `AsyncRaces` and
// wgmma_registers.cpp hold the product to be under way until a wait has covered it.

#include "base/fail.hpp"
#include "sim/async/tensor_map.hpp"
#include "sim/instructions/fragment.hpp"
#include "sim/instructions/instructions.hpp"
#include "sim/instructions/product.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

constexpr u32 warpgroup_warps = 4;
constexpr u32 warp_rows = 16;
constexpr u32 most_columns = 256;
/// Of each row of A and each column of B.
constexpr u32 depth_bytes = 32;
constexpr u32 unit_bytes = 16;

/// An operand in shared memory. Its lines are the rows of A or the columns of B.
struct SharedOperand {
  Operand descriptor;
  Type type;
  /// Whether neighbours in memory lie along M or N, rather than along K.
  bool is_transposed;
};

/// The 64 bits that describe such an operand. It is made of core matrices, which have eight units of 16
/// bytes.
class MatrixDescriptor {
 public:
  explicit MatrixDescriptor(u64 bits)
      : start_(field(bits, 0)),
        leading_(field(bits, 16)),
        stride_(field(bits, 32)),
        base_offset_(bits >> 49 & 7),
        span_(bits >> 62 == 0 ? unit_bytes : 256 >> (bits >> 62)) {}

  /// The address of a line's first or second unit, where lines run along K.
  u32 along_k(u32 line, u32 unit) const {
    return place(line / 8 * stride_ + line % 8 * span_ +
                 unit * (span_ == unit_bytes ? leading_ : unit_bytes));
  }

  /// The address of the unit that has eight lines' elements at `k`, for a transposed operand.
  u32 across_k(u32 unit, u32 k) const {
    if (span_ == unit_bytes) return place(unit * stride_ + k / 8 * leading_ + k % 8 * span_);
    const u32 byte = unit * unit_bytes;
    return place(byte / span_ * leading_ + byte % span_ + k / 8 * stride_ + k % 8 * span_);
  }

 private:
  static u32 field(u64 bits, u32 shift) { return (bits >> shift & 0x3FFF) * unit_bytes; }
  u32 place(u32 offset) const { return swizzled(start_ + offset, span_, base_offset_); }

  u32 start_;
  u32 leading_;
  u32 stride_;
  u32 base_offset_;
  u32 span_;
};

u32 wgmma_agent(const Block& block, u32 warp) {
  return block.ordering->agent(Ordering::Queue::wgmma, block.rank, warp);
}

/// Reads `count` lines from `first` on into `to`, as a matrix with the given strides.
void read_lines(Warp& warp, const SharedOperand& operand, u32 first, u32 count, double* to, Strides strides) {
  Block& block = warp.block;
  const u64* bits = warp.read<u64>(operand.descriptor);
  if (std::count(bits, bits + warp_size, bits[0]) != warp_size) {
    block.report(FaultKind::divergent_barrier, warp, 0, std::nullopt,
                 [] { return "the threads of a warp give wgmma different descriptors"; });
  }
  const MatrixDescriptor descriptor(bits[0]);
  std::optional<AsyncRaces::Use> use;
  if (block.async_races)
    use.emplace(warp, 0, AsyncRaces::Actor::wgmma, wgmma_agent(block, warp.index), false);

  std::array<std::byte, most_columns * depth_bytes> dense;
  std::byte* next = dense.data();
  const Region* region = &block.grid.shared.back();
  const auto take = [&](u32 address) {
    if (!region->holds(address, unit_bytes)) region = &nearest_region(block.grid.shared, address);
    if (region->holds(address, unit_bytes) ||
        find_shared(warp, 0, Space::shared, address, {unit_bytes, 1, "a wgmma's read"})) {
      std::copy_n(&block.shared[address], unit_bytes, next);
      if (use) block.async_races->check(warp, *use, address, unit_bytes);
    } else {
      std::fill_n(next, unit_bytes, std::byte{0});
    }
    next += unit_bytes;
  };
  const u32 depth = depth_bytes / size_of(operand.type);
  if (operand.is_transposed) {
    for (u32 k = 0; k < depth; ++k) {
      for (u32 line = first; line < first + count; line += 8) take(descriptor.across_k(line / 8, k));
    }
    return widen(operand.type, dense.data(), depth, count, to, {strides.column, strides.row});
  }
  for (u32 line = first; line < first + count; ++line) {
    for (const u32 unit : {0, 1}) take(descriptor.along_k(line, unit));
  }
  widen(operand.type, dense.data(), count, depth, to, strides);
}

/// Whether the warp's lanes have all come. It ends the launch unless the warp is part of a whole warpgroup.
bool meet_for_warpgroup(Warp& warp) {
  if (!warp.meet_all()) return false;
  if (warp.active != all_lanes || (warp.index | (warpgroup_warps - 1)) >= warp.block.warps.size()) {
    warp.block.halt(FaultKind::trap, warp, std::countr_zero(warp.active),
                    "this instruction needs all 128 threads of a warpgroup");
  }
  return true;
}

Action start_product(Decoder& in) {
  const Shape shape = take_shape(in);
  const bool saturates = in.take("satfinite");
  const Type sum_type = in.take_type();
  const Type a_type = in.take_type();
  const Type b_type = in.take_type();
  if (shape.m != warpgroup_warps * warp_rows || shape.n > most_columns ||
      size_of(a_type) != size_of(b_type) || shape.k * size_of(a_type) != depth_bytes || size_of(a_type) > 4)
    in.refuse();
  const Fragment before(in, 0, false, Fragment::Role::c, sum_type, warp_rows, shape.n);
  const Fragment after(in, 0, true, Fragment::Role::c, sum_type, warp_rows, shape.n);
  std::optional<Fragment> a_registers;
  if (in.operand(1).kind == ptx::Operand::Kind::list)
    a_registers.emplace(in, 1, false, Fragment::Role::a, a_type, warp_rows, shape.k);
  in.instruction().wgmma_operands = in.instruction().reads.size();

  // Floats have a sign for each operand, and those of 16 bits a flag for each transpose.
  std::size_t next = 4;
  bool negates = false;
  for (; is_float(a_type) && next < 6; ++next) negates ^= in.integer(next) != 1;
  const auto take_shared = [&](std::size_t index, Type type) {
    return SharedOperand{in.source(index, Type::b64), type, size_of(type) == 2 && in.integer(next++) != 0};
  };
  const SharedOperand a = a_registers ? SharedOperand{} : take_shared(1, a_type);
  const SharedOperand b = take_shared(2, b_type);
  const Operand accumulates = in.source(3, Type::pred);
  in.instruction().flops = is_float(sum_type) ? 2 * warp_rows * shape.n * shape.k / warp_size : 0;

  return [=](Warp& warp) {
    if (!meet_for_warpgroup(warp)) return;
    if (warp.block.grid.plan.checked && !warp.block.async_work[warp.index].has_wgmma_fence) {
      warp.block.report(FaultKind::missing_fence, warp, 0, std::nullopt,
                        [] { return "no wgmma.fence comes before this wgmma"; });
    }
    std::array<double, warp_rows * depth_bytes> rows;
    std::array<double, depth_bytes * most_columns> columns;
    std::array<double, warp_rows * most_columns> sums;
    if (a_registers) {
      a_registers->read_values(warp, rows.data(), {shape.k, 1});
    } else {
      read_lines(warp, a, warp.index % warpgroup_warps * warp_rows, warp_rows, rows.data(), {shape.k, 1});
    }
    for (u32 i = 0; negates && i < warp_rows * shape.k; ++i) rows[i] = -rows[i];
    read_lines(warp, b, 0, shape.n, columns.data(), {1, shape.n});
    if (warp.test(accumulates) != 0) {
      before.read_values(warp, sums.data(), {shape.n, 1});
    } else {
      std::fill_n(sums.begin(), warp_rows * shape.n, 0);
    }
    add_product({warp_rows, shape.n, shape.k}, rows.data(), columns.data(), sums.data());
    after.write_values(warp, sums.data(), saturates);
  };
}

void commit_products(Warp& warp) {
  if (!meet_for_warpgroup(warp)) return;
  Block& block = warp.block;
  block.async_work[warp.index].wgmma_commits.push_back(block.ordering != nullptr ? block.ordering->tick()
                                                                                 : 0);
  warp.note_change();
}

// A product belongs to the whole warpgroup, so it ends only when all four warps have done their part.
void wait_for_products(Warp& warp, u64 newest) {
  if (!meet_for_warpgroup(warp)) return;
  Block& block = warp.block;
  AsyncWork& work = block.async_work[warp.index];
  if (work.wgmma_commits.size() <= newest) return;
  const u32 groups = work.wgmma_commits.size() - newest;
  const u32 first = warp.index - warp.index % warpgroup_warps;
  for (u32 other = first; other < first + warpgroup_warps; ++other) {
    if (block.async_work[other].wgmma_commits.size() < groups)
      return warp.retry([] { return "a wgmma that another warp of its warpgroup has not committed"; });
  }
  work.wgmma_groups_ended = std::max(work.wgmma_groups_ended, groups);
  for (u32 other = first; block.ordering != nullptr && other < first + warpgroup_warps; ++other) {
    block.ordering->known_to(warp.agent)
        .advance(wgmma_agent(block, other), block.async_work[other].wgmma_commits[groups - 1]);
  }
}

// Each thread is taken to start with the most registers that the block's size allows.
void set_registers(Warp& warp, u64 count, bool grows) {
  if (!meet_for_warpgroup(warp)) return;
  Block& block = warp.block;
  const auto at_first =
      static_cast<i32>(std::min<std::size_t>(65536 / warp_size / block.warps.size() / 8 * 8, 256));
  const i32 extra = static_cast<i32>(count) - at_first;
  i32 lacking = extra;
  for (const Warp& other : block.warps) {
    if (&other != &warp)
      lacking += other.live != 0 ? block.async_work[other.index].extra_registers : -at_first;
  }
  if (grows && lacking > 0) return warp.retry([] { return "registers that no other warp gives up"; });
  block.async_work[warp.index].extra_registers = extra;
  warp.note_change();
}

}  // namespace

Action decode_wgmma(Decoder& in) {
  if (in.name() != "wgmma" && in.name() != "setmaxnreg") return nullptr;
  in.take("sync");
  in.take("aligned");
  if (in.name() == "setmaxnreg") {
    const bool grows = in.take_any({"inc", "dec"}) == "inc";
    if (in.take_type() != Type::u32 || in.integer(0) > 256) in.refuse();
    return [grows, count = in.integer(0)](Warp& warp) { set_registers(warp, count, grows); };
  }
  if (in.take("mma_async")) return start_product(in);
  if (in.take("commit_group")) return commit_products;
  if (in.take("wait_group")) return [newest = in.integer(0)](Warp& warp) { wait_for_products(warp, newest); };
  if (!in.take("fence")) in.refuse();
  return [](Warp& warp) {
    if (meet_for_warpgroup(warp)) warp.block.async_work[warp.index].has_wgmma_fence = true;
  };
}

}  // namespace anywarp::sim
