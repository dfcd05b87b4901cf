#pragma once

#include <array>
#include <string>
#include <vector>

#include "anywarp/detail/region.hpp"
#include "anywarp/dim3.hpp"
#include "anywarp/lang/fragment.hpp"
#include "base/integer.hpp"

// The IR: a flat list of instructions in which markers open and close branches and loops.
// Values have one of seven types: boolean and the 32- and 64-bit numbers. Narrower numbers exist in
// memory only.

namespace anywarp::ir {

using detail::Op;
using detail::Space;
namespace trait = detail::trait;

/// An instruction's place in its program, which also names its result.
using Id = u32;
inline constexpr Id none = ~Id{0};

struct Instruction {
  Op op = Op::constant;
  /// The result's type; for a store, the value's.
  DType type = DType::boolean;
  /// For arithmetic the first operand's type; for a memory access the type in memory.
  DType source = DType::boolean;
  /// 32-bit words that `load_words` or `store_words` moves: 1, 2 or 4.
  u8 words = 0;
  u32 storage = 0;
  /// A memory access has its index first, in units of `source`: 64 bits wide for global memory, else 32.
  std::array<Id, 5> operands{none, none, none, none, none};
  u32 line = 0;
  const char* file = nullptr;
  /// A constant's bits, a parameter's number, an axis, a word's place, a message, an unroll hint, a branch's
  /// odds, a guard's or a fence's kind, which of a select's values are temporaries, or what a memory access
  /// adds to its index.
  u64 immediate = 0;
};

/// The immediate of a fence that only gives an atomic its acquire or release order.
inline constexpr u64 acquire_release_fence = 1;

/// The immediates of a `begin_loop` that has a hint.
inline constexpr u64 always_unroll = 1;
inline constexpr u64 never_unroll = 2;

/// That a branch's condition holds.
enum class Odds : u8 { unknown, likely, unlikely };
constexpr Odds odds_of(const Instruction& begin_if) { return static_cast<Odds>(begin_if.immediate); }

/// What a storage is. Back ends see arrays alone, since the tile layer lowers the rest.
enum class Form : u8 {
  array,
  matrix,       ///< A stack of matrices in global memory. Its parameter is followed by a `MatrixLayout`.
  tile,         ///< A matrix in shared memory.
  accumulator,  ///< A matrix that a block's threads hold in their registers.
};

/// How a convolution's window moves along one axis of an image.
struct WindowAxis {
  u32 size = 1;
  u32 stride = 1;
  u32 dilation = 1;
  /// Before the image's first pixel.
  u32 padding = 0;

  friend bool operator==(const WindowAxis&, const WindowAxis&) = default;
};

/// Makes a stack of matrices out of images, as im2col would, though it is never stored. It has a matrix for
/// each group of channels, and in that a line for each window, which holds the channels of each tap in turn.
struct Windows {
  /// The images' spatial axes, which are the first of `axes`. Zero for a stack that lies in memory as it is.
  u32 rank = 0;
  std::array<WindowAxis, 3> axes{};
  /// Of one group. They fill whole words, and whole vectors of 16 bytes if there are several groups.
  u32 channels = 0;
  /// The elements that a tap takes of a line. Zeros follow its channels.
  u32 tap_pitch = 0;

  friend bool operator==(const Windows&, const Windows&) = default;
};

/// An array that instructions index.
struct Storage {
  Space space = Space::global;
  DType type = DType::u32;
  bool writable = true;
  /// Global memory: the kernel parameter that gives it, and the unit in which its size is given.
  u32 parameter = none;
  u32 element_bytes = 0;
  /// Other memory: the length, and a constant's contents.
  u32 count = 0;
  std::vector<u64> contents{};
  /// Set for a local array that is an opaque fragment.
  detail::FragmentRole role = detail::FragmentRole::none;
  Form form = Form::array;
  /// Of a tile, an accumulator or an opaque fragment.
  TileShape shape{};
  /// What those and a matrix hold. `type` is only how single elements are read and written.
  DType element = DType::u32;
  /// Whether products round its floats to tf32.
  bool tf32 = false;
  /// Of a shared array, in bytes.
  u32 alignment = 16;
  /// Of a matrix.
  Windows windows{};

  friend bool operator==(const Storage&, const Storage&) = default;
};

/// Every program has the stream's log as its first storage. No parameter gives it.
inline constexpr u32 log_storage = 0;

inline constexpr std::size_t most_matrices = 16;

/// How a matrix lies in memory.
struct MatrixFacts {
  /// Whether the elements of a column lie closer together than those of a row. Its lines are then columns.
  bool column_major = false;
  /// Each line is dense, and starts at a multiple of 16 bytes.
  bool aligned = false;
  /// It is aligned, and each line is a whole number of 16 bytes long.
  bool whole_vectors = false;
  /// Its indices fit in 32 bits.
  bool is_small = false;
  /// For windows, whether TMA can walk them.
  bool suits_im2col = false;

  friend auto operator<=>(const MatrixFacts&, const MatrixFacts&) = default;
};

/// What a launch tells of its buffers. A kernel has a form for each case that occurs.
struct BufferFacts {
  /// No buffer that it writes overlaps one that it only reads, or in a user's kernel any other.
  bool distinct = false;
  /// An index may need more than 31 bits.
  bool large = true;
  /// The rest is for kernels with tiles: whether the device's warpgroups work, whether lanes hold its
  /// cooperative matrices as they hold mma.sync's, whether the grid has an even number of blocks along x, and
  /// how the matrices lie.
  bool warpgroups = false;
  bool mma_order = false;
  bool even_grid = false;
  std::array<MatrixFacts, most_matrices> matrices{};

  friend auto operator<=>(const BufferFacts&, const BufferFacts&) = default;
};

/// The ways to multiply tiles, from the fastest.
enum class Engine : u8 { wgmma, mma, cooperative, threads };

/// What the library's own kernels tell the lowering of their tiles. A zero leaves it the choice.
struct TileHints {
  u32 most_stages = 0;
  /// Blocks along x that share their loads.
  u32 cluster = 0;
  /// Blocks along x that are taken side by side, so that they share the cache.
  u32 band = 0;
  /// Threads, or warps, that share a column of an accumulator.
  u16 down = 0;
  /// No faster engine is taken.
  Engine fastest = Engine::wgmma;
  /// If set, sums of FP8 without scales stay in the tensor cores, which keep fewer bits.
  bool skips_promotion = false;
  /// Where producers load ahead, the stages of a tile that is loaded outside a pipeline.
  u32 lone_stages = 0;
};

struct Program {
  std::string name;
  Dim3 block = 1;
  /// Blocks that should fit on a compute unit together, or zero.
  unsigned min_blocks = 0;
  bool fuse_multiply_add = false;
  /// Its barriers must order every access to a buffer. The library's kernels ask less of theirs: only that a
  /// buffer which they both load and store shows a block's writes.
  bool is_users = false;
  BufferFacts buffers;
  TileHints tiles;
  /// Blocks of a cluster, along x.
  u32 cluster = 1;
  /// Whether its inline PTX needs sm_90a.
  bool architecture_specific = false;
  /// Whether it may start while the kernel before it still runs, since it waits for that by itself.
  bool starts_early = false;
  /// The texts that `inline_ptx` instructions name.
  std::vector<std::string> assembly;
  /// The scalar type of each parameter, or a buffer's element type.
  std::vector<DType> parameters;
  std::vector<Storage> storages;
  std::vector<Instruction> code;
  /// What an operator returns. Empty for a kernel.
  std::vector<Id> results;
};

constexpr bool is_leaf(Op op) { return has_trait(op, trait::leaf); }
constexpr bool is_launch_value(Op op) { return has_trait(op, trait::launch_value); }
constexpr bool is_arithmetic(Op op) { return has_trait(op, trait::arithmetic); }
constexpr bool has_effect(Op op) { return has_trait(op, trait::effect); }
constexpr bool is_control(Op op) { return has_trait(op, trait::control); }
constexpr bool is_marker(Op op) { return has_trait(op, trait::marker); }
constexpr bool is_atomic(Op op) { return has_trait(op, trait::atomic); }
constexpr bool moves_fragment(Op op) { return has_trait(op, trait::fragment_move); }
constexpr bool is_warp_operation(Op op) { return has_trait(op, trait::warp); }
constexpr bool is_access(Op op) { return has_trait(op, trait::access); }
constexpr bool is_write(Op op) { return has_trait(op, trait::write); }
constexpr bool is_tile_operation(Op op) { return has_trait(op, trait::tiles); }
constexpr bool has_result(Op op) { return !has_trait(op, trait::no_result); }

/// Bytes that a memory access touches.
constexpr std::size_t access_bytes(const Instruction& access) {
  return access.words != 0 ? std::size_t{4} * access.words : size_of(access.source);
}

/// The kernel's function name: its own name, made a safe identifier.
std::string entry_name(const Program& program);

/// Equal for equal programs within one process.
u64 hash(const Program& program);

/// Which instructions have an effect or feed one, or feed a result.
std::vector<bool> live_instructions(const Program& program);

}  // namespace anywarp::ir
