#include "anywarp/operators.hpp"

#include <limits>

#include "collectives/tile.hpp"

namespace anywarp::detail {
namespace {

using lang::Any;

/// Of two pairs of value and index, the one that NumPy's argmin or argmax would pick.
Pack pick_extreme(Builtin builtin, const Pack& left, const Pack& right) {
  const Any& a = left[0];
  const Any& b = right[0];
  Value<bool> better = builtin == Builtin::argmin ? a < b : a > b;
  Value<bool> tie = a == b;
  if (is_float(a.dtype())) {
    better = better || (isnan(a) && !isnan(b));
    tie = tie || (isnan(a) && isnan(b));
  }
  return choose(better || (tie && left[1] < right[1]), left, right);
}

Any combine_scalars(Builtin builtin, const Any& a, const Any& b) {
  switch (builtin) {
    case Builtin::plus: return a + b;
    case Builtin::multiplies: return a * b;
    case Builtin::minimum: return min(a, b);
    default: return max(a, b);
  }
}

}  // namespace

Pack combine_builtin(Builtin builtin, const Pack& left, const Pack& right) {
  if (builtin == Builtin::argmin || builtin == Builtin::argmax) return pick_extreme(builtin, left, right);
  Pack combined;
  for (std::size_t i = 0; i < left.size(); ++i)
    combined.push_back(combine_scalars(builtin, left[i], right[i]));
  return convert_like(combined, left);
}

u64 builtin_identity(Builtin builtin, DType type) {
  const bool highest = builtin == Builtin::minimum || builtin == Builtin::argmin;
  if (type == DType::boolean) return highest || builtin == Builtin::multiplies ? 1 : 0;
  return visit_dtype(type, [&]<class T>(T zero) {
    using Limits = std::numeric_limits<T>;
    if (builtin == Builtin::plus) return to_bits(zero);
    if (builtin == Builtin::multiplies) return to_bits(T{1});
    if constexpr (Limits::has_infinity)
      return to_bits<T>(highest ? +Limits::infinity() : -Limits::infinity());
    return to_bits(highest ? Limits::max() : Limits::lowest());
  });
}

Pack builtin_identity(Builtin builtin, const Pack& model) {
  Pack identity;
  for (const Any& scalar : model)
    identity.emplace_back(literal(scalar.dtype(), builtin_identity(builtin, scalar.dtype())));
  return convert_like(identity, model);
}

Monoid make_monoid(Builtin builtin, Types types) {
  std::ranges::transform(types, types.begin(), at_least_float32);
  Monoid monoid{.builtin = builtin, .types = std::move(types)};
  for (const DType type : monoid.types) monoid.identity.push_back(builtin_identity(builtin, type));
  if (builtin == Builtin::argmin || builtin == Builtin::argmax)
    monoid.identity.back() = std::numeric_limits<i64>::max();
  return monoid;
}

}  // namespace anywarp::detail
