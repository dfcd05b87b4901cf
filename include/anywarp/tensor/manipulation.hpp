#pragma once

#include "anywarp/tensor/core.hpp"

// Joining, splitting and rearranging tensors. Each function does what NumPy's of its name does, unless its
// comment says otherwise. A negative axis counts from the end. Where the axis may be `std::nullopt`, that
// means the elements in row-major order.

namespace anywarp::np {

// Views.

Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination);
Tensor swapaxes(const Tensor& x, int first, int second);
Tensor flip(const Tensor& x, const Axes& axes = {});
Tensor fliplr(const Tensor& x);
Tensor flipud(const Tensor& x);
Tensor rot90(const Tensor& x, int turns = 1, int from_axis = 0, int to_axis = 1);
/// It cannot be written to.
Tensor diagonal(const Tensor& x, std::int64_t offset = 0, int first_axis = 0, int second_axis = 1);
/// It cannot be written to.
Tensor sliding_window_view(const Tensor& x, const Shape& window, const Axes& axes = {});
Tensor atleast_1d(const Tensor& x);
Tensor atleast_2d(const Tensor& x);
Tensor atleast_3d(const Tensor& x);
std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors);

/// Into parts of equal length.
std::vector<Tensor> split(const Tensor& x, std::size_t parts, int axis = 0);
/// Into parts whose lengths differ by one at most.
std::vector<Tensor> array_split(const Tensor& x, std::size_t parts, int axis = 0);
/// NumPy's `split` with a list of positions.
std::vector<Tensor> split_at(const Tensor& x, const Extents& positions, int axis = 0);
std::vector<Tensor> unstack(const Tensor& x, int axis = 0);

// Joining.

struct JoinOptions {
  /// By default the tensors' common type.
  std::optional<NumberType> type{};
  Casting casting = Casting::same_kind;
};

Tensor concatenate(const std::vector<Tensor>& tensors, std::optional<int> axis = 0,
                   const JoinOptions& options = {});
Tensor stack(const std::vector<Tensor>& tensors, int axis = 0, const JoinOptions& options = {});
Tensor hstack(const std::vector<Tensor>& tensors, const JoinOptions& options = {});
Tensor vstack(const std::vector<Tensor>& tensors, const JoinOptions& options = {});
Tensor dstack(const std::vector<Tensor>& tensors);
Tensor column_stack(const std::vector<Tensor>& tensors);
Tensor append(const Tensor& x, const Tensor& values, std::optional<int> axis = {});

/// The Array API's `cumulative_sum` and `cumulative_prod`, for `Ufunc::add` and `Ufunc::multiply`. Only a
/// vector needs no axis. With `include_initial`, the running totals are joined to a first 0 or 1.
Tensor cumulative(Ufunc ufunc, const Tensor& x, std::optional<int> axis = {},
                  std::optional<NumberType> type = {}, bool include_initial = false);

// Copies in another order. Their positions are computed, so they fuse with what reads them.

/// The shifts and the axes are paired, and a single one of either goes with all of the other.
Tensor roll(const Tensor& x, const Extents& shifts, const Axes& axes = {});
Tensor tile(const Tensor& x, const Shape& repeats);
Tensor repeat(const Tensor& x, std::size_t count, std::optional<int> axis = {});
/// With a count for each position along the axis. It waits for their sum.
Tensor repeat(const Tensor& x, const Tensor& counts, std::optional<int> axis = {});
/// The elements in row-major order, which start again when they run out.
Tensor resize(const Tensor& x, const Shape& shape);

enum class PadMode : std::uint8_t {
  constant,
  edge,
  wrap,
  reflect,
  symmetric,
  linear_ramp,
  maximum,
  minimum,
  mean,
  median,
};

/// What `pad` adds before and after one axis.
struct Padding {
  std::size_t before = 0;
  std::size_t after = 0;
};

/// There is one width for all axes, or one for each. `values` are NumPy's `constant_values` or `end_values`:
/// none for zeros, one for all sides, two for before and after, or two for each axis in turn.
Tensor pad(const Tensor& x, const std::vector<Padding>& widths, PadMode mode = PadMode::constant,
           const std::vector<TensorArg>& values = {});

// By index or by condition.

/// NumPy's `delete`, by a position, or with a wait by a slice or a tensor of positions or of booleans.
Tensor erase(const Tensor& x, const Index& which, std::optional<int> axis = {});
/// Before a position, or before each of those in a slice or a tensor.
Tensor insert(const Tensor& x, const Index& where, const Tensor& values, std::optional<int> axis = {});
Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::optional<int> axis = -1);
void put_along_axis(const Tensor& x, const Tensor& indices, const TensorArg& values, std::optional<int> axis);
/// Too few values are repeated.
void fill_diagonal(const Tensor& x, const TensorArg& values, bool wrap = false);
/// Where the mask holds, an element takes the value at its own position. Too few values are repeated.
void putmask(const Tensor& x, const Tensor& mask, const TensorArg& values);
/// Likewise, but the elements where it holds take the values one after another.
void place(const Tensor& x, const Tensor& mask, const TensorArg& values);
/// For each element, the choice whose number `which` has there.
Tensor choose(const Tensor& which, const std::vector<Tensor>& choices, IndexMode mode = IndexMode::raise);
/// The choice that goes with the first condition that holds.
Tensor select(const std::vector<Tensor>& conditions, const std::vector<TensorArg>& choices,
              const TensorArg& otherwise = 0);
/// These three wait, since the length of their results depends on the elements.
Tensor compress(const Tensor& condition, const Tensor& x, std::optional<int> axis = {});
Tensor argwhere(const Tensor& x);
Tensor trim_zeros(const Tensor& x, bool front = true, bool back = true);

/// Both take row-major order. To refuse a position outside the shape, they wait for any whose range is not
/// known yet.
Tensor ravel_multi_index(const std::vector<Tensor>& coordinates, const Shape& shape,
                         IndexMode mode = IndexMode::raise);
std::vector<Tensor> unravel_index(const Tensor& positions, const Shape& shape);

}  // namespace anywarp::np
