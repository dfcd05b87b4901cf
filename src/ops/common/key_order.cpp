#include "ops/common/key_order.hpp"

#include "ops/common/arguments.hpp"

namespace anywarp::ops {

KeyOrder::KeyOrder(DType type, Order order)
    : bytes(static_cast<unsigned>(size_of(type))), is_float(anywarp::is_float(type)) {
  const u64 ones = low_bits(8 * size_of(type));
  const u64 sign = ones ^ ones >> 1;
  const bool descending = order == Order::descending;
  flip = (is_signed_integer(type) ? sign : 0) ^ (descending ? ones : 0);
  const u64 last_float = descending ? sign | infinity_bits(size_of(type)) : ones;
  last_key = is_float ? last_float : ones ^ flip;
}

// A float becomes its signed distance from zero, moved up so that -infinity is 0. Both zeros then agree.
Any ordered_bits(const Any& key, bool is_float) {
  if (!is_float) return key;
  const std::size_t bytes = size_of(key.dtype());
  const Any infinity = cast(infinity_bits(bytes), key.dtype());
  const Any magnitude = key & cast(low_bits(8 * bytes - 1), key.dtype());
  return select(magnitude > infinity, cast(-1, key.dtype()),
                infinity + select(magnitude == key, magnitude, -magnitude));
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
        return is_float(types[i]) ? ordered_bits(bits, true) : cast(bits, types[i]);
      };
      const Any first = comparable((descending ? b : a)[i]);
      const Any second = comparable((descending ? a : b)[i]);
      before = first < second || (first == second && before);
    }
    return before;
  };
}

}  // namespace anywarp::ops
