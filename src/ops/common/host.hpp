#pragma once

#include <cstring>

#include "ir/scalar.hpp"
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

/// Calls `visit` with a function object for `plus`, `multiplies`, `minimum` or `maximum`.
template <class Visit>
void visit_builtin(Builtin builtin, Visit visit) {
  switch (builtin) {
    case Builtin::plus: return visit([](auto a, auto b) { return ir::scalar::add(a, b); });
    case Builtin::multiplies: return visit([](auto a, auto b) { return ir::scalar::multiply(a, b); });
    case Builtin::minimum: return visit([](auto a, auto b) { return ir::scalar::minimum(a, b); });
    default: return visit([](auto a, auto b) { return ir::scalar::maximum(a, b); });
  }
}

template <class T>
T identity_of(const detail::Monoid& monoid) {
  T identity{};
  std::memcpy(&identity, monoid.identity.data(), sizeof identity);
  return identity;
}

/// Folds with a commutative operator, in enough independent chains to fill the vector units.
template <class Total, class T, class Op>
Total fold_on_host(const T* items, std::size_t count, Total identity, Op op) {
  constexpr std::size_t chains = 128 / sizeof(Total);
  constexpr std::size_t longest_chain = 32;  // Rounding errors grow with it.
  if (std::is_floating_point_v<Total> && count > chains * longest_chain) {
    const std::size_t half = round_up(count / 2, chains);
    return op(fold_on_host(items, half, identity, op),
              fold_on_host(items + half, count - half, identity, op));
  }
  std::array<Total, chains> totals{};
  totals.fill(identity);
  std::size_t i = 0;
  for (; i + chains <= count; i += chains) {
#pragma GCC unroll 1  // Left as a loop, it is vectorised.
    for (std::size_t k = 0; k < chains; ++k) totals[k] = op(totals[k], static_cast<Total>(items[i + k]));
  }
  Total total = identity;
  for (; i < count; ++i) total = op(total, static_cast<Total>(items[i]));
  for (std::size_t half = chains / 2; half > 0; half /= 2) {
    for (std::size_t k = 0; k < half; ++k) totals[k] = op(totals[k], totals[k + half]);
  }
  return op(totals[0], total);
}

}  // namespace anywarp::ops
