#pragma once

#include "anywarp/order.hpp"
#include "ops/common/launch.hpp"

// Checks that ops make before they queue anything. Each throws with the op's and the argument's names.

namespace anywarp::ops {

/// The views are on the stream's device, and have `shape`, which is that of the argument `model`.
void require_inputs(const Call& call, std::string_view name, const Columns& views, const Shape& shape,
                    std::string_view model);

/// As `require_inputs`, and no two of their elements share memory.
void require_outputs(const Call& call, std::string_view name, const Columns& views, const Shape& shape,
                     std::string_view model);

/// The views are on the stream's device, and have one axis and one length, which it gives.
std::size_t require_sequence(const Call& call, std::string_view name, const Columns& views);

/// As `require_outputs`, for views of one axis with at least `count` elements, which is the size of `model`.
void require_room(const Call& call, std::string_view name, const Columns& views, std::size_t count,
                  std::string_view model);

/// The input is on the stream's device, and has two axes or more.
void require_matrices(const Call& call, const RawView& input);

/// An integer type holds `count`.
void require_countable(const Call& call, std::string_view name, DType type, std::size_t count);

/// The axis from 0, where a negative one counts from the end.
std::size_t require_axis(const Call& call, int axis, const Shape& shape);

/// An element, and the result of a user's operator, have as many scalars as the total.
void require_foldable(const Call& call, std::size_t element_scalars, const detail::Monoid& monoid);

/// Inputs and outputs of one shape, in which an output may be its own input and overlaps nothing else.
void require_sortable(const Call& call, const detail::Pairs& input, const detail::Pairs& sorted);

enum class InPlace : u8 { never, same_field, any_field };

/// No output overlaps an input, apart from being the very same view where `allowed` says so.
void require_apart(const Call& call, std::string_view output_name, const Columns& outputs,
                   std::string_view input_name, const Columns& inputs, InPlace allowed);

/// The views, on the stream's device, broadcast to `shape`.
Columns broadcast_inputs(const Call& call, const Columns& views, const Shape& shape);

/// The shape to which all the views broadcast, if there is one.
Shape common_shape(const Columns& views);

void require_scalars(const Call& call, std::string_view given, std::size_t count, std::string_view wanted,
                     std::size_t expected);

}  // namespace anywarp::ops
