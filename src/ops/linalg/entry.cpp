#include "ops/linalg/entry.hpp"

namespace anywarp::ops {

Entry Entry::like(const Any& number) const {
  Pack scalars(parts.size(), cast(0, real().dtype()));
  scalars[0] = cast(number, real().dtype());
  return Entry(scalars);
}

Any Entry::magnitude() const { return is_complex() ? abs(real()) + abs(imag()) : abs(real()); }

Entry operator+(const Entry& a, const Entry& b) {
  return Entry(detail::combine_builtin(Builtin::plus, a.parts, b.parts));
}

Entry operator-(const Entry& a, const Entry& b) {
  Pack difference;
  for (std::size_t i = 0; i < a.parts.size(); ++i) difference.push_back(a.parts[i] - b.parts[i]);
  return Entry(difference);
}

Entry operator*(const Entry& a, const Entry& b) {
  if (!a.is_complex()) return Entry({a.real() * b.real()});
  return Entry({a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()});
}

Entry operator/(const Entry& a, const Entry& b) {
  if (!a.is_complex()) return a / b.real();
  const Value<bool> real_leads = abs(b.real()) >= abs(b.imag());
  const Any larger = select(real_leads, b.real(), b.imag());
  const Any smaller = select(real_leads, b.imag(), b.real());
  const Any ratio = smaller / larger;
  const Any first = select(real_leads, a.real(), a.imag());
  const Any second = select(real_leads, a.imag(), a.real());
  const Any across = second - first * ratio;
  const Entry quotient =
      Entry({first + second * ratio, select(real_leads, across, -across)}) / (larger + smaller * ratio);
  // Equal rows must cancel exactly, or their matrix would not be found singular.
  return either(a.real() == b.real() && a.imag() == b.imag() && larger != 0, a.like(1), quotient);
}

Entry operator/(const Entry& a, const Any& divisor) {
  Pack quotient;
  for (const Any& part : a.parts) quotient.push_back(part / divisor);
  return Entry(quotient);
}

Entry conjugate(const Entry& a) { return a.is_complex() ? Entry({a.real(), -a.imag()}) : a; }

Entry either(const Value<bool>& condition, const Entry& if_true, const Entry& if_false) {
  return Entry(detail::choose(condition, if_true.parts, if_false.parts));
}

}  // namespace anywarp::ops
