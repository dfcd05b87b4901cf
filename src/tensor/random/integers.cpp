// Uniform integers.

#include "tensor/random/draw.hpp"

namespace anywarp::np {
namespace {

using namespace tensor;

/// An integer of any size, as far as comparing it with those of 64 bits goes: `words * 2^64 + bits`.
struct WideInteger {
  int words;
  u64 bits;

  static WideInteger of(const detail::HostNumber& number) {
    const double x = number.value.real();
    if (number.fits_64_bits) return {x < 0 ? -1 : 0, number.bits};
    return {x < 0 ? -2 : x == 0x1p64 ? 1 : 2, number.bits};
  }
  WideInteger previous() const { return {bits == 0 ? words - 1 : words, bits - 1}; }

  friend auto operator<=>(const WideInteger&, const WideInteger&) = default;
};

WideInteger least_integer(NumberType type) {
  return is_signed_integer(type.part) ? WideInteger{-1, ~low_bits(8 * type.bytes() - 1)} : WideInteger{0, 0};
}

WideInteger greatest_integer(NumberType type) {
  return {0, type.is_boolean() ? 1 : low_bits(8 * type.bytes() - (is_signed_integer(type.part) ? 1 : 0))};
}

Tensor integers_between_numbers(const Draw& draw, WideInteger first, WideInteger last) {
  if (first > last && draw.shape.size() != 0) reject("integers: expected low to be below high");
  if (first < least_integer(draw.type) || last > greatest_integer(draw.type))
    reject("integers: low and high are out of bounds for {}", name_of(draw.type));
  Tensor result = draw.sample(Variate::integers, {first.bits, last.bits}, draw.type);
  if (draw.type.is_integer() && last <= greatest_integer(DType::i64))
    with_range(result, static_cast<i64>(first.bits), static_cast<i64>(last.bits));
  return result;
}

Tensor integers_between_tensors(const Draw& draw, const Tensor& low, const Tensor& high, bool endpoint) {
  const Tensor last = endpoint ? high : high - 1;
  const Tensor ordered = endpoint ? low <= high : low < high;
  const Tensor fits =
      (low >= static_cast<i64>(least_integer(draw.type).bits)) & (last <= greatest_integer(draw.type).bits);
  if (!all(ordered & fits).item<bool>())
    reject("integers: expected every low to be below its high, and both to fit {}", name_of(draw.type));
  return draw.sample(Variate::integers, {low, last}, draw.type);
}

}  // namespace

Tensor Generator::bits(Stream& stream, const Shape& size, NumberType type) {
  if (!type.is_integer()) refuse(Refusal::type, "bits: expected an integer type, but got {}", name_of(type));
  const Draw draw(*this, stream, "bits", {}, {size, type}, Draw::Result::whole);
  return draw.fill(detail::Distribution::bits, type, 0, 0);
}

Tensor Generator::integers(Stream& stream, Parameter low, Parameter high, const DrawOptions& options,
                           bool endpoint) {
  const Draw draw(*this, stream, "integers", {low, high}, options, Draw::Result::whole);
  if (low.type().type.is_inexact() || high.type().type.is_inexact())
    refuse(Refusal::type, "integers: expected integers as low and high, but got a float");
  if (low.tensor() == nullptr && high.tensor() == nullptr) {
    const WideInteger end = WideInteger::of(high.number());
    return integers_between_numbers(draw, WideInteger::of(low.number()), endpoint ? end : end.previous());
  }
  const auto widened = [&](const TensorArg& bound) {
    const Tensor* given = bound.tensor();
    const bool is_large =
        given != nullptr ? given->type() == DType::u64 : bound.number().value.real() >= 0x1p63;
    const DType wide = is_large ? DType::u64 : DType::i64;
    return given != nullptr ? as_type(*given, wide) : full(stream, {}, bound, wide);
  };
  return integers_between_tensors(draw, widened(low), widened(high), endpoint);
}

}  // namespace anywarp::np
