#pragma once

#include <cstdint>

namespace anywarp::detail {

/// The operations of the IR. docs/kernel-language.md defines what they mean.
/// The order matters: `ir/program.hpp` classifies operations by range.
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
  fragment,  ///< Names the local array that holds a fragment.

  // Arithmetic: the result depends on the operands alone.
  convert,
  saturate,  ///< Float to integer.
  bit_cast,
  from_half,  ///< These four convert between a float and the bits of a small one.
  to_half,
  to_bfloat16,
  to_e4m3,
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

}  // namespace anywarp::detail
