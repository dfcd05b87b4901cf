#pragma once

#include <algorithm>
#include <span>

#include "anywarp/capabilities.hpp"

// Which cooperative matrices the library can use. Vulkan devices and the evaluator list them by these rules.

namespace anywarp::driver {

/// Every row and column is a whole number of words, and the lanes of a warp share the accumulator evenly.
constexpr bool is_usable(const CooperativeShape& shape, unsigned warp_size) {
  const bool floats = detail::is_small_float(shape.operand) && shape.accumulator == DType::f32;
  const bool integers = shape.operand == DType::i8 && shape.accumulator == DType::i32;
  const auto fills_words = [](unsigned length) { return length != 0 && length % 4 == 0; };
  return (floats || integers) && fills_words(shape.m) && fills_words(shape.n) && fills_words(shape.k) &&
         warp_size > 1 && shape.m * shape.n % warp_size == 0;
}

/// Keeps the usable ones of `shapes`, each once, and as many as there is room for.
inline MatrixTypes with_cooperative(std::span<const CooperativeShape> shapes, unsigned warp_size) {
  MatrixTypes types;
  for (const CooperativeShape& shape : shapes) {
    const bool is_new = std::ranges::count(types.cooperative_shapes(), shape) == 0;
    if (!is_new || !is_usable(shape, warp_size) || types.cooperative_count == types.cooperative.size())
      continue;
    types.cooperative.at(types.cooperative_count++) = shape;
    types.float16 |= shape.operand == DType::f16;
    types.bfloat16 |= shape.operand == DType::bf16;
    types.float8 |= shape.operand == DType::f8_e4m3 || shape.operand == DType::f8_e5m2;
    types.int8 |= shape.operand == DType::i8;
  }
  return types;
}

}  // namespace anywarp::driver
