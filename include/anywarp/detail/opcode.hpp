#pragma once

#include <array>
#include <cstdint>

namespace anywarp::detail {

/// The operations of the IR. docs/kernel-language.md defines what they mean.
/// Each has a row in `trait::operations` below.
enum class Op : std::uint8_t {
  // Leaves: no operands, and valid in every scope.
  constant,
  parameter,
  buffer_size,
  buffer_misalignment,
  thread_index,
  block_index,
  block_count,
  dispatch_origin,
  fragment,       ///< Names the local array that holds a fragment.
  array_address,  ///< Of a shared or global array, for inline PTX.
  tensor_map,     ///< The address of a parameter that holds a TMA descriptor.

  // Arithmetic: the result depends on the operands alone.
  convert,
  saturate,  ///< Float to integer.
  bit_cast,
  from_half,  ///< These four convert between a float and the bits of a small one.
  to_half,
  to_bfloat16,
  to_e4m3,
  e4m3_to_halves,  ///< Of the two lowest bytes of a word.
  select,
  add,
  subtract,
  multiply,
  multiply_high,
  divide,
  remainder,
  unchecked_divide,  ///< Integers whose divisor is known to be neither 0 nor -1.
  unchecked_remainder,
  minimum,
  maximum,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  equal,
  not_equal,
  less,
  less_equal,
  negate,
  bit_not,
  abs,
  popcount,
  leading_zeros,
  bit_reverse,
  fma,
  floor,
  ceil,
  trunc,
  rint,
  sqrt,
  exp,
  exp2,
  log,
  log2,
  pow,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan2,
  tanh,
  fast_minimum,
  fast_maximum,
  fast_divide,
  fast_rsqrt,
  fast_exp2,
  fast_log2,
  fast_sin,
  fast_cos,

  // Reads: no effect, but the result depends on where they stand.
  read,
  guard,  ///< An index, a condition for the access that takes it, and two numbers to report: see
          ///< `ir/guard.hpp`.
  load,
  load_words,
  word,
  fragment_length,  ///< The elements of an opaque fragment that this lane has.
  shuffle,
  ballot,
  match_bit,  ///< The lanes that agree with this one in the bit that the second operand has.
  match,

  // Effects.
  variable,
  assign,
  store,
  store_words,
  store_fragment,  ///< Of an opaque fragment: index, pitch / 16 bytes, fragment, whether column-major.
  load_fragment,
  load_rows,  ///< PTX's ldmatrix, of four matrices: this lane's row, and the fragment.
  load_rows_transposed,
  prefetch,
  atomic_load,
  atomic_store,
  atomic_add,
  atomic_min,
  atomic_max,
  atomic_and,
  atomic_or,
  atomic_xor,
  atomic_exchange,
  atomic_compare_exchange,
  block_barrier,
  warp_barrier,
  block_fence,
  device_fence,
  add_product,  ///< Fragments c, a and b. `source` is the factors' type.
  check,

  // Inline PTX: see `ir/inline_ptx.hpp`.
  operand_list,
  inline_ptx,

  // Tiles of a block: see `ir/tiles.hpp`.
  tile,
  accumulator,
  load_tile,
  multiply_tiles,
  pipeline,
  gather_tile,
  store_tile,
  map_elements,
  visit_elements,
  reduce_rows,
  element_position,
  element,
  yield,

  // Structured control flow.
  begin_if,
  begin_else,
  end_if,
  begin_loop,
  end_loop,
  break_loop,
  continue_loop,
  stop,
};

/// What passes may ask about an operation.
namespace trait {
enum : std::uint32_t {
  leaf = 1U << 0,
  launch_value = 1U << 1,  ///< A leaf that the launch gives.
  arithmetic = 1U << 2,
  comparison = 1U << 3,
  logical = 1U << 4,  ///< It takes booleans as they are.
  integers_only = 1U << 5,
  floats_only = 1U << 6,  ///< It converts integers to floats.
  division = 1U << 7,
  elementary = 1U << 8,  ///< A function such as exp or sin.
  moves_bits = 1U << 9,  ///< It does not count as a floating-point operation.
  effect = 1U << 10,     ///< It stays even if nothing uses it.
  no_result = 1U << 11,
  access = 1U << 12,  ///< Of its storage, at the index that is its first operand.
  write = 1U << 13,
  atomic = 1U << 14,
  fragment_move = 1U << 15,
  warp = 1U << 16,  ///< All lanes of a warp take part.
  control = 1U << 17,
  marker = 1U << 18,  ///< It opens or closes a branch or loop.
  tiles = 1U << 19,   ///< All threads of a block take part, and no back end sees it.
  statement = effect | no_result,
};

struct Operation {
  Op op;
  const char* name;
  std::uint32_t traits;
};

inline constexpr auto operations = std::to_array<Operation>({
    {Op::constant, "constant", leaf},
    {Op::parameter, "parameter", leaf | launch_value},
    {Op::buffer_size, "buffer_size", leaf | launch_value},
    {Op::buffer_misalignment, "buffer_misalignment", leaf | launch_value},
    {Op::thread_index, "thread_index", leaf},
    {Op::block_index, "block_index", leaf},
    {Op::block_count, "block_count", leaf | launch_value},
    {Op::dispatch_origin, "dispatch_origin", leaf | launch_value},
    {Op::fragment, "fragment", leaf},
    {Op::array_address, "array_address", leaf},
    {Op::tensor_map, "tensor_map", leaf | launch_value},
    {Op::convert, "convert", arithmetic | moves_bits},
    {Op::saturate, "saturate", arithmetic | moves_bits},
    {Op::bit_cast, "bit_cast", arithmetic | moves_bits},
    {Op::from_half, "from_half", arithmetic | moves_bits},
    {Op::to_half, "to_half", arithmetic | moves_bits},
    {Op::to_bfloat16, "to_bfloat16", arithmetic | moves_bits},
    {Op::to_e4m3, "to_e4m3", arithmetic | moves_bits},
    {Op::e4m3_to_halves, "e4m3_to_halves", arithmetic | moves_bits},
    {Op::select, "select", arithmetic | moves_bits},
    {Op::add, "add", arithmetic},
    {Op::subtract, "subtract", arithmetic},
    {Op::multiply, "multiply", arithmetic},
    {Op::multiply_high, "multiply_high", arithmetic | integers_only},
    {Op::divide, "divide", arithmetic | division},
    {Op::remainder, "remainder", arithmetic | integers_only | division},
    {Op::unchecked_divide, "unchecked_divide", arithmetic | division},
    {Op::unchecked_remainder, "unchecked_remainder", arithmetic | division},
    {Op::minimum, "minimum", arithmetic},
    {Op::maximum, "maximum", arithmetic},
    {Op::bit_and, "bit_and", arithmetic | logical | integers_only},
    {Op::bit_or, "bit_or", arithmetic | logical | integers_only},
    {Op::bit_xor, "bit_xor", arithmetic | logical | integers_only},
    {Op::shift_left, "shift_left", arithmetic | integers_only},
    {Op::shift_right, "shift_right", arithmetic | integers_only},
    {Op::equal, "equal", arithmetic | comparison},
    {Op::not_equal, "not_equal", arithmetic | comparison},
    {Op::less, "less", arithmetic | comparison},
    {Op::less_equal, "less_equal", arithmetic | comparison},
    {Op::negate, "negate", arithmetic | moves_bits},
    {Op::bit_not, "bit_not", arithmetic | integers_only},
    {Op::abs, "abs", arithmetic | moves_bits},
    {Op::popcount, "popcount", arithmetic | integers_only},
    {Op::leading_zeros, "leading_zeros", arithmetic | integers_only},
    {Op::bit_reverse, "bit_reverse", arithmetic | integers_only},
    {Op::fma, "fma", arithmetic},
    {Op::floor, "floor", arithmetic | floats_only},
    {Op::ceil, "ceil", arithmetic | floats_only},
    {Op::trunc, "trunc", arithmetic | floats_only},
    {Op::rint, "rint", arithmetic | floats_only},
    {Op::sqrt, "sqrt", arithmetic | floats_only},
    {Op::exp, "exp", arithmetic | floats_only | elementary},
    {Op::exp2, "exp2", arithmetic | floats_only | elementary},
    {Op::log, "log", arithmetic | floats_only | elementary},
    {Op::log2, "log2", arithmetic | floats_only | elementary},
    {Op::pow, "pow", arithmetic | floats_only | elementary},
    {Op::sin, "sin", arithmetic | floats_only | elementary},
    {Op::cos, "cos", arithmetic | floats_only | elementary},
    {Op::tan, "tan", arithmetic | floats_only | elementary},
    {Op::asin, "asin", arithmetic | floats_only | elementary},
    {Op::acos, "acos", arithmetic | floats_only | elementary},
    {Op::atan2, "atan2", arithmetic | floats_only | elementary},
    {Op::tanh, "tanh", arithmetic | floats_only | elementary},
    {Op::fast_minimum, "fast_minimum", arithmetic | floats_only},
    {Op::fast_maximum, "fast_maximum", arithmetic | floats_only},
    {Op::fast_divide, "fast_divide", arithmetic | floats_only},
    {Op::fast_rsqrt, "fast_rsqrt", arithmetic | floats_only},
    {Op::fast_exp2, "fast_exp2", arithmetic | floats_only | elementary},
    {Op::fast_log2, "fast_log2", arithmetic | floats_only | elementary},
    {Op::fast_sin, "fast_sin", arithmetic | floats_only | elementary},
    {Op::fast_cos, "fast_cos", arithmetic | floats_only | elementary},
    {Op::read, "read", 0},
    {Op::guard, "guard", 0},
    {Op::load, "load", access},
    {Op::load_words, "load_words", access},
    {Op::word, "word", 0},
    {Op::fragment_length, "fragment_length", 0},
    {Op::shuffle, "shuffle", warp},
    {Op::ballot, "ballot", warp},
    {Op::match_bit, "match_bit", warp},
    {Op::match, "match", warp},
    {Op::variable, "variable", effect},
    {Op::assign, "assign", statement},
    {Op::store, "store", statement | access | write},
    {Op::store_words, "store_words", statement | access | write},
    {Op::store_fragment, "store_fragment", statement | access | write | fragment_move | warp},
    {Op::load_fragment, "load_fragment", statement | access | fragment_move | warp},
    {Op::load_rows, "load_rows", statement | access | fragment_move | warp},
    {Op::load_rows_transposed, "load_rows_transposed", statement | access | fragment_move | warp},
    {Op::prefetch, "prefetch", statement | access},
    {Op::atomic_load, "atomic_load", effect | atomic | access},
    {Op::atomic_store, "atomic_store", statement | atomic | access | write},
    {Op::atomic_add, "atomic_add", effect | atomic | access | write},
    {Op::atomic_min, "atomic_min", effect | atomic | access | write},
    {Op::atomic_max, "atomic_max", effect | atomic | access | write},
    {Op::atomic_and, "atomic_and", effect | atomic | access | write},
    {Op::atomic_or, "atomic_or", effect | atomic | access | write},
    {Op::atomic_xor, "atomic_xor", effect | atomic | access | write},
    {Op::atomic_exchange, "atomic_exchange", effect | atomic | access | write},
    {Op::atomic_compare_exchange, "atomic_compare_exchange", effect | atomic | access | write},
    {Op::block_barrier, "block_barrier", statement},
    {Op::warp_barrier, "warp_barrier", statement | warp},
    {Op::block_fence, "block_fence", statement},
    {Op::device_fence, "device_fence", statement},
    {Op::add_product, "add_product", statement | warp},
    {Op::check, "check", statement},
    {Op::operand_list, "operand_list", 0},
    {Op::inline_ptx, "inline_ptx", statement},
    {Op::tile, "tile", tiles},
    {Op::accumulator, "accumulator", effect | tiles},
    {Op::load_tile, "load_tile", statement | tiles},
    {Op::multiply_tiles, "multiply_tiles", statement | tiles},
    {Op::pipeline, "pipeline", effect | tiles},
    {Op::gather_tile, "gather_tile", effect | tiles},
    {Op::store_tile, "store_tile", effect | tiles},
    {Op::map_elements, "map_elements", effect | tiles},
    {Op::visit_elements, "visit_elements", effect | tiles},
    {Op::reduce_rows, "reduce_rows", effect | tiles},
    {Op::element_position, "element_position", tiles},
    {Op::element, "element", tiles},
    {Op::yield, "yield", statement | tiles},
    {Op::begin_if, "begin_if", statement | control | marker},
    {Op::begin_else, "begin_else", statement | control | marker},
    {Op::end_if, "end_if", statement | control | marker},
    {Op::begin_loop, "begin_loop", statement | control | marker},
    {Op::end_loop, "end_loop", statement | control | marker},
    {Op::break_loop, "break_loop", statement | control},
    {Op::continue_loop, "continue_loop", statement | control},
    {Op::stop, "stop", statement | control},
});

constexpr bool rows_are_in_order() {
  for (std::size_t row = 0; row < operations.size(); ++row) {
    if (static_cast<std::size_t>(operations[row].op) != row) return false;
  }
  return operations.back().op == Op::stop;
}
static_assert(rows_are_in_order());
}  // namespace trait

constexpr bool has_trait(Op op, std::uint32_t traits) {
  return (trait::operations[static_cast<std::size_t>(op)].traits & traits) != 0;
}

constexpr const char* op_name(Op op) { return trait::operations[static_cast<std::size_t>(op)].name; }

}  // namespace anywarp::detail
