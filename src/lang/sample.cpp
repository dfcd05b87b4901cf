#include "anywarp/lang/sample.hpp"

#include "lang/trace.hpp"

namespace anywarp {
namespace {

using lang::Any;

/// At an element it is that element, whatever the next one is.
Any blend(const Any& here, const Any& next, const Any& fraction) {
  return select(fraction == 0 || here == next, here, (1 - fraction) * here + fraction * next);
}

}  // namespace

Coordinate<Dynamic> detail::split_coordinate(const Any& x, const Value<u64>& extent) {
  const Any whole = floor(x);
  const Value<u64> index = whole;  // It saturates.
  return {index, select(x > 0 && index < extent - 1, x - whole, 0)};
}

Any detail::sample(const Region& elements, const Value<u64>& width, const Value<u64>& height,
                   const Coordinate<Dynamic>& x, const std::optional<Coordinate<Dynamic>>& y) {
  const DType real = elements.dtype() == DType::f64 ? DType::f64 : x.fraction.dtype();
  const Value<u64> left = min(x.index, width - 1);
  const Value<u64> right = min(left + 1, width - 1);
  const auto along_row = [&](const Value<u64>& row) {
    const Any here = cast(elements.load(row * width + left)[0], real);
    return blend(here, cast(elements.load(row * width + right)[0], real), x.fraction);
  };
  if (!y) return along_row(0);
  const Value<u64> top = min(y->index, height - 1);
  const Any upper = along_row(top);
  return blend(upper, along_row(min(top + 1, height - 1)), y->fraction);
}

}  // namespace anywarp
