#pragma once

#include "tensor/fusion/arguments.hpp"
#include "tensor/fusion/group.hpp"

// The arithmetic of terms, for fused kernels and for the functions that existing ops take.

namespace anywarp::tensor {

/// Traces a term that touches no memory, and is neither a leaf nor a total.
Pack compute_term(const Operation& operation, std::span<const Pack> operands);

/// What a total or a scan folds with. Its elements are the scalars of the loop's first type, and then the
/// position for `find`.
detail::Monoid monoid_of(const Operation& operation);

/// Combines a value with the element at `index`, which counts scalars, by atomic operations.
void combine_atomically(const Operation& operation, const detail::Region& memory, const Any& index,
                        const Pack& value);

}  // namespace anywarp::tensor
