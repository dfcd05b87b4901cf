#include "ops/common/key_order.hpp"

#include <cmath>

#include "ops/common/arguments.hpp"

namespace anywarp::ops {

u64 infinity_bits(DType type) {
  return visit_dtype(type, []<class T>(T) -> u64 {
    return Float<T> ? detail::to_bits(static_cast<std::conditional_t<Float<T>, T, float>>(HUGE_VALF)) : 0;
  });
}

KeyOrder::KeyOrder(DType keys, Order order)
    : type(keys), bytes(static_cast<unsigned>(size_of(type))), infinity(infinity_bits(type)) {
  const u64 ones = low_bits(8 * size_of(type));
  const u64 sign = ones ^ ones >> 1;
  const bool descending = order == Order::descending;
  flip = (is_signed_integer(type) ? sign : 0) ^ (descending ? ones : 0);
  const u64 last_float = descending ? sign | infinity : ones;
  last_key = is_float(type) ? last_float : ones ^ flip;
}

// A float becomes its signed distance from zero, moved up so that -infinity is 0. Both zeros then agree.
Any ordered_bits(const Any& key, u64 infinity) {
  if (infinity == 0) return key;
  const Any highest = cast(infinity, key.dtype());
  const Any magnitude = key & cast(low_bits(8 * size_of(key.dtype()) - 1), key.dtype());
  return select(magnitude > highest, cast(-1, key.dtype()),
                highest + select(magnitude == key, magnitude, -magnitude));
}

Comparison Comparison::checked(const Call& call, const detail::Ordering& ordering, const Columns& keys) {
  if (ordering.less.program)
    require_scalars(call, "the lambda's result", ordering.less.results.size(), "a truth value", 1);
  return {ordering, keys};
}

void Comparison::key(Hash& hash) const {
  hash.add(std::array{ordering.less.hash, static_cast<u64>(ordering.order), keys.size()});
  for (const RawView& field : keys) hash.add(field.dtype);
}

Less Comparison::declare() const {
  detail::Types types;
  for (const RawView& field : keys) types.push_back(field.dtype);
  if (ordering.less.program) {
    return [types, less = Mapping{&ordering.less}.declare()](const Pack& a, const Pack& b) {
      Pack both;
      for (const Pack* element : {&a, &b}) {
        for (std::size_t i = 0; i < types.size(); ++i) both.push_back(bit_cast((*element)[i], types[i]));
      }
      return Value<bool>(less(both)[0]);
    };
  }
  return [types, descending = ordering.order == Order::descending](const Pack& a, const Pack& b) {
    Value<bool> before = false;
    for (std::size_t i = types.size(); i-- > 0;) {
      const auto comparable = [&](const Any& bits) {
        return is_float(types[i]) ? ordered_bits(bits, infinity_bits(types[i])) : cast(bits, types[i]);
      };
      const Any first = comparable((descending ? b : a)[i]);
      const Any second = comparable((descending ? a : b)[i]);
      before = first < second || (first == second && before);
    }
    return before;
  };
}

}  // namespace anywarp::ops
