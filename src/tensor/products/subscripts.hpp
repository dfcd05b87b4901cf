#pragma once

#include "tensor/support.hpp"

namespace anywarp::tensor {

/// The subscripts of `einsum`, as a label for each axis. A letter's label is its code. The axes of an
/// ellipsis count backwards from -1, so that they broadcast.
struct Subscripts {
  /// Throws unless the text is well formed and suits the operands' ranks.
  Subscripts(std::string_view text, const std::vector<Tensor>& operands);

  std::vector<std::vector<int>> inputs;
  std::vector<int> output;
};

/// For messages.
std::string describe_label(int label);

}  // namespace anywarp::tensor
