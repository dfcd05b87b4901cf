#pragma once

#include <utility>

#include "anywarp/lang/value.hpp"

// C++'s operators on traced values. They keep C++'s promotions, and define what C++ leaves open:
// integers wrap, dividing an integer by zero gives zero, and a shift takes its count modulo the width.

namespace anywarp {
namespace detail {

template <Op Operation, class A>
auto unary(const A& a) {
  return Value<result_of<Operation, A>>(apply(Operation, a.node()));
}

template <Op Operation, class A, class B>
auto binary(const A& a, const B& b) {
  const Node left = node_of(a);  // Named, so that every compiler traces in the same order.
  return Value<result_of<Operation, A, B>>(apply(Operation, left, node_of(b)));
}

}  // namespace detail

#define ANYWARP_ARITHMETIC(symbol, op)           \
  template <class A, class B>                    \
    requires TracedOperands<A, B>                \
  auto operator symbol(const A& a, const B& b) { \
    return detail::binary<detail::Op::op>(a, b); \
  }                                              \
  template <class A, Operand B>                  \
    requires Traced<std::remove_cvref_t<A>>      \
  void operator symbol##=(A&& a, const B& b) {   \
    const auto result = a symbol b;              \
    std::forward<A>(a) = result;                 \
  }
ANYWARP_ARITHMETIC(+, add)
ANYWARP_ARITHMETIC(-, subtract)
ANYWARP_ARITHMETIC(*, multiply)
ANYWARP_ARITHMETIC(/, divide)
ANYWARP_ARITHMETIC(%, remainder)
ANYWARP_ARITHMETIC(&, bit_and)
ANYWARP_ARITHMETIC(|, bit_or)
ANYWARP_ARITHMETIC(^, bit_xor)
ANYWARP_ARITHMETIC(<<, shift_left)
ANYWARP_ARITHMETIC(>>, shift_right)
#undef ANYWARP_ARITHMETIC

#define ANYWARP_RELATION(symbol, op, left, right)         \
  template <class A, class B>                             \
    requires TracedOperands<A, B>                         \
  Value<bool> operator symbol(const A & a, const B & b) { \
    return detail::binary<detail::Op::op>(left, right);   \
  }
ANYWARP_RELATION(==, equal, a, b)
ANYWARP_RELATION(!=, not_equal, a, b)
ANYWARP_RELATION(<, less, a, b)
ANYWARP_RELATION(<=, less_equal, a, b)
ANYWARP_RELATION(>, less, b, a)
ANYWARP_RELATION(>=, less_equal, b, a)
// The right side's loads are made only where C++ would make them. Its stores and atomics always are.
ANYWARP_RELATION(&&, bit_and, Value<bool>(a), Value<bool>(b))
ANYWARP_RELATION(||, bit_or, Value<bool>(a), Value<bool>(b))
#undef ANYWARP_RELATION

template <Traced A>
Value<bool> operator!(const A& a) {
  return Value<bool>(detail::logical_not(a.node()));
}

template <Traced A>
auto operator-(const A& a) {
  return detail::unary<detail::Op::negate>(a);
}

template <Traced A>
auto operator~(const A& a) {
  return detail::unary<detail::Op::bit_not>(a);
}

template <class T>
Var<T>& operator++(Var<T>& variable) {
  return variable = variable + 1;
}

template <class T>
Var<T>& operator--(Var<T>& variable) {
  return variable = variable - 1;
}

template <class T>
Value<T> operator++(Var<T>& variable, int) {
  const Value<T> before = variable;
  ++variable;
  return before;
}

template <class T>
Value<T> operator--(Var<T>& variable, int) {
  const Value<T> before = variable;
  --variable;
  return before;
}

/// `condition ? if_true : if_false`. Only the chosen side's loads are made, but both sides' stores and
/// atomics.
template <Traced C, class A, class B>
  requires Operand<std::remove_cvref_t<A>> && Operand<std::remove_cvref_t<B>>
auto select(const C& condition, A&& if_true, B&& if_false) {
  using Result = detail::result_of<detail::Op::select, std::remove_cvref_t<A>, std::remove_cvref_t<B>>;
  const detail::Node test = condition.node();
  const detail::Node first = detail::node_of(if_true);
  return Value<Result>(detail::choose(test, first, detail::node_of(if_false), detail::temporaries<A, B>));
}

}  // namespace anywarp
