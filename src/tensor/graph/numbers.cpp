// Converts the host's numbers as kernels would, since the device may lack doubles.

#include "tensor/graph/record.hpp"

namespace anywarp::tensor {
namespace {

using detail::HostNumber;

template <class T>
T saturated(double value) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(Limits::min())) return Limits::min();
  return value >= static_cast<double>(Limits::max()) ? Limits::max() : static_cast<T>(value);
}

template <class T>
T converted(const HostNumber& number, double value) {
  const bool is_whole = !number.type.type.is_inexact() && number.fits_64_bits;
  if constexpr (std::is_integral_v<T>) {
    return is_whole ? static_cast<T>(number.bits) : saturated<T>(value);
  } else if constexpr (std::is_same_v<T, float>) {
    if (!is_whole || value == 0 || number.type.weak) return static_cast<float>(value);
    return value < 0 ? static_cast<float>(static_cast<i64>(number.bits)) : static_cast<float>(number.bits);
  } else {
    return static_cast<T>(value);
  }
}

}  // namespace

bool fits(const HostNumber& integer, DType type) {
  const std::size_t bits = 8 * size_of(type) - (is_signed_integer(type) ? 1 : 0);
  if (!integer.fits_64_bits) return false;
  return integer.value.real() < 0 ? is_signed_integer(type) && ~integer.bits <= low_bits(bits)
                                  : integer.bits <= low_bits(bits);
}

std::array<u64, 2> number_bits(const HostNumber& number, NumberType type) {
  if (type.is_boolean()) return {number.value != 0.0 ? 1U : 0U};
  if (number.type.weak && number.type.type.is_integer() && type.is_integer() && !fits(number, type.part))
    refuse(Refusal::overflow, "the integer {:.0f} is out of bounds for {}", number.value.real(),
           name_of(type));
  return visit_dtype(type.part, [&]<class T>(T /*zero*/) {
    return std::array{detail::to_bits(converted<T>(number, number.value.real())),
                      type.is_complex ? detail::to_bits(converted<T>(number, number.value.imag())) : 0};
  });
}

}  // namespace anywarp::tensor
