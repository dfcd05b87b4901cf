#pragma once

#include "anywarp/tensor/type.hpp"
#include "base/fail.hpp"

namespace anywarp::tensor {

using Refusal = TensorError::Kind;

/// Throws a `TensorError`. What NumPy answers with ValueError takes `reject` instead.
template <class... T>
[[noreturn]] void refuse(Refusal kind, fmt::format_string<T...> format, const T&... values) {
  throw TensorError(kind, fmt::vformat(format, fmt::make_format_args(values...)));
}

}  // namespace anywarp::tensor
