#pragma once

#include <algorithm>

#include "anywarp/tensor/creation.hpp"
#include "anywarp/tensor/manipulation.hpp"
#include "model/operators/families.hpp"
#include "tensor/arrays/axes.hpp"
#include "tensor/nn/operands.hpp"

// What the operators have in common.

namespace anywarp::model {

using tensor::as_type;
using tensor::at_position;
using tensor::axes_from;
using tensor::extents_of;
using tensor::flattened;
using tensor::shape_from;
using tensor::slice_along;
using tensor::widened;

// Attributes.

bool flag(const Node& node, std::string_view name, bool otherwise = false);

/// The limit of sizes and counts, so that sums and products of two cannot overflow.
inline constexpr i64 most_size = std::numeric_limits<i32>::max();

i64 checked_size(i64 size, std::string_view name, i64 least = 1);
i64 size_attribute(const Node& node, std::string_view name, std::optional<i64> otherwise = {}, i64 least = 1);

/// The meaning of a word in an attribute, where the first word is the default. It refuses any other word.
template <class T>
T choice(const Node& node, std::string_view name,
         std::initializer_list<std::pair<std::string_view, T>> meanings) {
  const auto word = node.attribute<std::string>(name, std::string(meanings.begin()->first));
  const auto found = std::ranges::find(meanings, word, &std::pair<std::string_view, T>::first);
  if (found == meanings.end()) node.refuse(fmt::format("{} '{}'", name, word));
  return found->second;
}

/// Integers that are an input in later opsets, and were an attribute in earlier ones.
std::optional<Integers> input_or_attribute(const Node& node, std::size_t index, std::string_view name);

// Axes, of which a negative one counts from the end.

int checked_axis(i64 axis, std::size_t rank);
/// The attribute "axis", as an axis of the first input.
int axis_attribute(const Node& node, i64 otherwise);
/// With none given, they are all the axes.
std::vector<int> checked_axes(const std::optional<Integers>& axes, std::size_t rank);
/// The attribute "axes", as axes of the first input.
std::vector<int> axes_attribute(const Node& node);

// Checks, whose errors name what is checked.

void require_rank(const Tensor& x, std::string_view name, std::size_t least, std::size_t most = max_rank);
void require_shape(const Tensor& x, std::string_view name, const Integers& extents);
void require_count(std::size_t count, std::string_view name, std::size_t expected);

// Tensors.

i64 extent(const Tensor& x, int axis);
/// A matrix whose rows are the axes before `axis`, and whose columns are the rest.
Tensor as_matrix(const Tensor& x, std::size_t axis);
/// A view of a vector that broadcasts along one axis of a tensor of this rank.
Tensor along_axis(const Tensor& vector, int axis, std::size_t rank);
/// The integers from 0 up to `count`, along one axis of a tensor of this rank.
Tensor positions(Stream& stream, i64 count, int axis, std::size_t rank);
/// An input of integers. Booleans would index as a mask.
Tensor indices_input(const Node& node, std::size_t index);

/// As `widened`, in which an operator of several steps computes, but integers become `float` too.
Tensor as_floats(const Tensor& x);
/// The least and the greatest number of a type. For floats these are the finite ones.
std::pair<TensorArg, TensorArg> limits_of(NumberType type);

inline constexpr double infinity = std::numeric_limits<double>::infinity();

}  // namespace anywarp::model
