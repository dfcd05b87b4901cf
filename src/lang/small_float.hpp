#pragma once

#include "lang/trace.hpp"

// Small floats inside a kernel, which holds their bits and converts to compute.

namespace anywarp::lang {

Value<float> widen_small_float(const Any& small);
/// Rounds a number of any other type to nearest, with ties to even.
Any to_small_float(const Any& number, DType type);

namespace portable {
/// `FloatFormat::decode` and `encode`, with no branch.
Value<float> decode_half(const Value<u32>& bits);
Value<i32> encode(const detail::FloatFormat& format, const Value<float>& value);
}  // namespace portable

}  // namespace anywarp::lang
