#pragma once

#include <cstring>

#include "ops/common/launch.hpp"

// For the ops' native CPU code.

namespace anywarp::ops {

template <class T>
T* host_data(const Call& call, const RawView& view) {
  call.state.use(*view.buffer, !std::is_const_v<T>);
  return reinterpret_cast<T*>(detail::host_address(view));
}

/// Whether there is one view, of contiguous memory.
inline bool is_plain(const Columns& views) {
  return views.size() == 1 && !views[0].counting && views[0].is_contiguous();
}

/// As `visit_dtype`, for the types that the processor computes in. False for a small float.
template <class Visit>
bool visit_native_dtype(DType type, Visit visit) {
  return visit_dtype(type, [&]<class T>(T zero) {
    if constexpr (std::is_arithmetic_v<T>) visit(zero);
    return std::is_arithmetic_v<T>;
  });
}

}  // namespace anywarp::ops
