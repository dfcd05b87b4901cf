#pragma once

#include "runtime/buffer.hpp"

namespace anywarp::runtime {

/// Whether two views may share a byte. It tells interleaved views apart, such as two fields of a struct
/// or two blocks of a matrix, and says yes where it cannot tell.
bool may_overlap(const RawView& a, const RawView& b);

/// The same for views of one buffer, which they need not have yet.
bool may_overlap_in_one_buffer(const RawView& a, const RawView& b);

/// Whether two elements of one view may be the same memory.
bool may_overlap_itself(const RawView& view);

/// Whether element `i` of one is the memory of element `i` of the other, for every `i`.
bool same_elements(const RawView& a, const RawView& b);

}  // namespace anywarp::runtime
