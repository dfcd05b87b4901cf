#pragma once

#include "ops/gemm/stack.hpp"
#include "runtime/unfolded.hpp"

// A product whose arguments are checked, in the form that every kernel takes.

namespace anywarp::ops {

/// A or B, with K as its last axis: so B is transposed, and the two play the same part.
struct Factor {
  RawView values;
  /// One for every 128 of K, and for every `lines_per_scale` rows.
  std::optional<RawView> scales{};
  u32 lines_per_scale = 1;
  /// If set, the factor is these windows, and `values` gives only its shape. Only tiles take such a factor.
  std::optional<runtime::Unfolded> unfolded{};

  std::size_t distinct_elements() const {
    return unfolded ? unfolded->images.size() : distinct_matrices(values).size();
  }
};

/// What becomes of the sums: `c = epilogue(alpha * sum + beta * c + addends..., bias)`.
struct Destination {
  /// The addends, and then the bias.
  std::vector<RawView> operands() const {
    std::vector<RawView> all = addends;
    if (bias) all.push_back(*bias);
    return all;
  }

  RawView c;
  DType sum;
  double alpha = 1;
  double beta = 0;
  const detail::Function* epilogue = nullptr;
  std::optional<RawView> bias{};
  /// The cpu's own products take none.
  std::vector<RawView> addends{};
};

/// All views are stacks of equally many matrices, and nothing is empty.
struct Problem {
  Factor a;
  Factor b;
  Destination to;
  /// For a grouped product, whose matrices of A and C are then all the same memory.
  std::optional<RawView> offsets{};
  bool tf32 = false;
  /// Whether tiles take the rows from the last to the first. The results are the same.
  bool is_backwards = false;

  std::size_t matrices() const { return to.c.shape[0]; }
  std::size_t m() const { return to.c.shape[1]; }
  std::size_t n() const { return to.c.shape[2]; }
  std::size_t k() const { return a.values.shape[2]; }
  DType type() const { return a.values.dtype; }
  /// Of tiles of `rows`. For groups it is the most that there can be in all of them together.
  std::size_t row_tiles(std::size_t rows) const {
    return offsets ? std::min(m(), m() / rows + matrices()) : ceil_div(m(), rows);
  }
  std::size_t tiles(std::size_t rows, std::size_t columns) const {
    return row_tiles(rows) * ceil_div(n(), columns) * (offsets ? 1 : matrices());
  }
};

/// K, cut into pieces that different blocks take.
struct Split {
  /// At most `wanted`, in whole scale blocks.
  static Split of(std::size_t k, std::size_t wanted) {
    const std::size_t length = round_up(ceil_div(k, wanted), scale_block_size);
    return {ceil_div(k, length), length};
  }

  std::size_t pieces;
  std::size_t length;
};

/// Enough pieces for `blocks` blocks to fill the device, as far as each keeps `least_length` of K; and enough
/// to keep a loop with steps of `step` within the device's limit.
Split choose_split(const Call& call, const Problem& problem, std::size_t blocks, std::size_t least_length,
                   std::size_t step);

/// Calls `multiply` with where its sums go, and finishes what it leaves. Piece `p` of matrix `i` is matrix
/// `p * matrices + i` there.
void multiply_in_pieces(const Call& call, const Problem& problem, const Split& split,
                        const std::function<void(const Destination&)>& multiply);

/// Adds up the pieces of `sums`, which is a stack as above, and stores the results.
void finish_sums(const Call& call, const RawView& sums, const Destination& to);

/// A copy whose lines are whole and aligned vectors along its inner axis, which is padded with zeros.
RawView repack(const Call& call, const RawView& stack);
/// A copy in `type` whose lines run along its last axis, and start at multiples of 16 bytes.
RawView repack_along_k(const Call& call, const RawView& stack, DType type);

/// Words for each tile of `rows` of a grouped product: its first row, the end of its rows, its group, and a
/// spare. Tiles that are not needed have no rows.
RawView find_group_tiles(const Call& call, const Problem& problem, std::size_t rows);

// The ways to multiply.
void gemm_on_cpu(const Call& call, const Problem& problem);
void gemm_by_tiles(const Call& call, const Problem& problem);
/// For an N of 1.
void gemm_by_vector(const Call& call, const Problem& problem);

}  // namespace anywarp::ops
