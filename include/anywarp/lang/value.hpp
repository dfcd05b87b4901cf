#pragma once

#include <concepts>
#include <tuple>
#include <type_traits>

#include "anywarp/detail/node.hpp"

namespace anywarp {

/// Stands for a scalar type that is chosen while tracing, so that one function serves every dtype.
struct Dynamic {};

/// Anything that stands for a value inside a kernel: a `Value`, a `Var`, an element, an `arg`.
template <class X>
concept Traced = requires(const X& x) {
  typename X::scalar_type;
  { x.node() } -> std::same_as<detail::Node>;
};

/// A traced value or a plain C++ number.
template <class X>
concept Operand = Traced<X> || std::is_arithmetic_v<X> || Number<X>;

/// Operands of which at least one is traced.
template <class... X>
concept TracedOperands = (Operand<X> && ...) && (Traced<X> || ...);

namespace detail {

template <class X>
struct ScalarOf : std::type_identity<X> {};
template <Traced X>
struct ScalarOf<X> : std::type_identity<typename X::scalar_type> {};
template <class X>
using scalar_of = typename ScalarOf<X>::type;

template <class X>
concept DynamicOperand = std::is_same_v<scalar_of<X>, Dynamic>;

template <DType Type>
using scalar_named = std::tuple_element_t<
    static_cast<std::size_t>(Type),
    std::tuple<bool, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
               std::int64_t, std::uint64_t, float, double, half, bfloat16, e4m3, e5m2>>;

template <Operand X>
Node node_of(const X& x) {
  if constexpr (Traced<X>) {
    return x.node();
  } else {
    return literal(dtype_of<X>, to_bits(x));
  }
}

template <class T>
Node convert_to(Node node) {
  if constexpr (std::is_same_v<T, Dynamic>) {
    return convert(node, node.type);
  } else {
    return convert(node, dtype_of<T>);
  }
}

// C++ types follow from the same rules as the types in the trace.
template <Op Operation, class A, class B>
constexpr auto result_tag() {
  if constexpr (is_comparison(Operation)) {
    return bool{};
  } else if constexpr (DynamicOperand<A> || DynamicOperand<B>) {
    return Dynamic{};
  } else {
    constexpr Node a{.type = dtype_of<scalar_of<A>>, .plain = !Traced<A>};
    constexpr Node b{.type = dtype_of<scalar_of<B>>, .plain = !Traced<B>};
    return scalar_named<result_type(Operation, a, b)>{};
  }
}
template <Op Operation, class A, class B = A>
using result_of = decltype(result_tag<Operation, A, B>());

}  // namespace detail

/// A value that a kernel computes. It never changes: assigning to it makes the C++ name stand for
/// another value. That throws in a branch or loop which the name is declared outside of: use a `Var` there.
template <class T>
class Value {
 public:
  using scalar_type = T;

  Value() = default;
  Value(const Value& other) : node_(other.node_) {}
  template <Operand X>
  Value(const X& x) : node_(detail::convert_to<T>(detail::node_of(x))) {}
  explicit Value(detail::Node node) : node_(node) {}
  Value& operator=(const Value& other) & {  // NOLINT(bugprone-unhandled-self-assignment): it is harmless
    detail::require_rebindable(node_, scopes_before_);
    node_ = other.node_;
    return *this;
  }
  ~Value() = default;

  DType dtype() const { return node_.type; }
  detail::Node node() const { return node_; }

  /// A kernel's conditions are not known while it is traced: use `when`, `select` or `while_loop`.
  explicit operator bool() const = delete;

 private:
  detail::Node node_;
  std::uint32_t scopes_before_ = detail::scopes_begun();
};

/// A variable of each thread. It keeps its type, and converts what is assigned to it.
template <class T>
class Var {
 public:
  using scalar_type = T;

  Var()
    requires(!std::is_same_v<T, Dynamic>)
      : Var(T{}) {}
  template <Operand X>
  Var(const X& initial) : variable_(detail::declare_variable(Value<T>(initial).node())) {}
  Var(const Var& other) : Var(Value<T>(other)) {}

  ~Var() = default;

  template <Operand X>
  Var& operator=(const X& x) & {
    detail::assign_variable(variable_, detail::node_of(x));
    return *this;
  }
  Var& operator=(const Var& other) & {  // NOLINT(bugprone-unhandled-self-assignment): it is traced too
    *this = Value<T>(other);
    return *this;
  }

  DType dtype() const { return variable_.type; }
  detail::Node node() const { return detail::read_variable(variable_); }
  explicit operator bool() const = delete;

 private:
  detail::Node variable_;
};

template <Operand X>
Value(X) -> Value<detail::scalar_of<X>>;
template <Operand X>
Var(X) -> Var<detail::scalar_of<X>>;

/// A number that reaches an operator as a launch argument. See `arg`.
template <Number T>
struct Arg {
  using scalar_type = T;
  T value;

  detail::Node node() const { return detail::bind_argument(dtype_of<T>, detail::to_bits(value)); }
};

/// A plain number in an operator is compiled in. `arg(number)` is passed at launch, so that
/// changing it compiles nothing.
template <Number T>
Arg<T> arg(T value) {
  return {value};
}

/// Converts as C++ does, except that a float outside an integer's range saturates and NaN gives 0.
template <class T, Operand X>
Value<T> cast(const X& x) {
  return Value<T>(x);
}

template <Operand X>
Value<Dynamic> cast(const X& x, DType type) {
  return Value<Dynamic>(detail::convert(detail::node_of(x), type));
}

/// The same bits as another type of the same width.
template <Number T, Traced X>
Value<T> bit_cast(const X& x) {
  return Value<T>(detail::reinterpret(x.node(), dtype_of<T>));
}

template <Traced X>
Value<Dynamic> bit_cast(const X& x, DType type) {
  return Value<Dynamic>(detail::reinterpret(x.node(), type));
}

}  // namespace anywarp
