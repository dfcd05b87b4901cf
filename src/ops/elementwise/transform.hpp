#pragma once

#include "ops/common/launch.hpp"

// For other ops, whose arguments are checked already: the views have one shape.

namespace anywarp::ops {

/// A null `function` copies, converting to the outputs' types.
void run_transform(const Call& call, std::span<const RawView> from, std::span<const RawView> to,
                   const detail::Function* function);

/// Copies elements of any width, bit for bit.
void run_copy(const Call& call, const RawView& source, const RawView& destination);

/// The view if it is contiguous memory, else a contiguous copy.
RawView make_contiguous(const Call& call, const RawView& view);

/// `destination[i] = source[positions[i]]`, for positions that are in range.
void run_gather(const Call& call, const RawView& source, const RawView& positions,
                const RawView& destination);

/// The same memory as unsigned integers, so that kernels which only move it depend on its width alone.
inline RawView as_bits(RawView view) {
  view.dtype = detail::bits_type(view.dtype);
  return view;
}

}  // namespace anywarp::ops
