#pragma once

#include "anywarp/array.hpp"
#include "anywarp/detail/total.hpp"

// All elements of an input, in row-major order, folded into one that stays on the device; or each line along
// an axis.
//
// An operator must be associative, and need not commute. The grouping depends only on the size and
// the device, so floats give the same bits on every run. An empty input gives the identity.
// A template argument sets the type that is accumulated, as in `reduce<double>(stream, floats, plus)`.
// Without one it is the elements' own, except that `plus` and `multiplies` take 8- and 16-bit integers to the
// 64-bit integer of their sign, as NumPy does. They do so field by field, and also for the `int` that a map
// computes from such integers.

namespace anywarp {

struct ReduceOptions {
  /// Each line along it is reduced by itself. A negative one counts from the end.
  int axis = -1;
};

namespace detail {

/// `map` may be null.
void reduce(Stream& stream, const char* op, const Columns& inputs, const Function* map, const Monoid& monoid,
            const Columns& result);
/// It folds so many adjacent `axes` at once, from `options.axis` on.
void reduce_axis(Stream& stream, const Columns& input, const Columns& totals, const Monoid& monoid,
                 const ReduceOptions& options, std::size_t axes = 1);
Scalar<std::int64_t> find_extreme(Stream& stream, const RawView& input, Builtin which);
void find_extremes(Stream& stream, const RawView& input, const RawView& positions, Builtin which,
                   const ReduceOptions& options);

template <class T>
Scalar<T> reduce_to(Stream& stream, const char* op, const Columns& inputs, const Function* map,
                    const Monoid& monoid) {
  Scalar<T> result(stream);
  detail::reduce(stream, op, inputs, map, monoid, columns_of(result));
  return result;
}

template <class T, class Map, class... Inputs>
Scalar<T> map_and_reduce(Stream& stream, const char* op, Map&& map, const Monoid& monoid,
                         const Inputs&... inputs) {
  const Function function = trace_function<typename Inputs::element_type...>(map);
  return reduce_to<T>(stream, op, columns_of(inputs...), &function, monoid);
}

template <class Chosen, class Map, class... Inputs>
  requires(!Readable<Map>)
using mapped = or_default<Chosen, typename Mapped<Map, typename Inputs::element_type...>::type>;

}  // namespace detail

template <class Total = void, Readable Input, BuiltinOperator Operator>
auto reduce(Stream& stream, const Input& input, Operator /*op*/) {
  using T = detail::or_default<Total, detail::total_of<Operator, typename Input::element_type>>;
  return detail::reduce_to<T>(stream, "reduce", detail::columns_of(input), nullptr,
                              detail::builtin_monoid<T, Operator::builtin>());
}

template <class Total = void, Readable Input, CustomOperator Operator>
auto reduce(Stream& stream, const Input& input, Operator op,
            const detail::or_default<Total, typename Input::element_type>& identity) {
  using T = std::remove_cvref_t<decltype(identity)>;
  return detail::reduce_to<T>(stream, "reduce", detail::columns_of(input), nullptr,
                              detail::make_monoid(op, identity));
}

/// Along an axis, which the totals' shape lacks. They are accumulated in their own type.
template <Readable Input, Writable Totals, BuiltinOperator Operator>
void reduce(Stream& stream, const Input& input, const Totals& totals, Operator op,
            const ReduceOptions& options = {}) {
  detail::reduce_axis(stream, detail::columns_of(input), detail::columns_of(totals),
                      detail::monoid_for<Totals>(op), options);
}

template <Readable Input, Writable Totals, CustomOperator Operator>
void reduce(Stream& stream, const Input& input, const Totals& totals, Operator op,
            const typename Totals::element_type& identity, const ReduceOptions& options = {}) {
  detail::reduce_axis(stream, detail::columns_of(input), detail::columns_of(totals),
                      detail::make_monoid(op, identity), options);
}

/// Reduces `map` of each element, without storing those. For more than two inputs, `zip` them.
template <class Total = void, Readable Input, class Map, BuiltinOperator Operator>
  requires(!Readable<Map>)
auto transform_reduce(Stream& stream, const Input& input, Map map, Operator /*op*/) {
  using T = detail::or_default<Total, detail::mapped_total_of<Operator, Map, typename Input::element_type>>;
  return detail::map_and_reduce<T>(stream, "transform_reduce", map,
                                   detail::builtin_monoid<T, Operator::builtin>(), input);
}

template <class Total = void, Readable Input, class Map, CustomOperator Operator>
  requires(!Readable<Map>)
auto transform_reduce(Stream& stream, const Input& input, Map map, Operator op,
                      const detail::mapped<Total, Map, Input>& identity) {
  using T = std::remove_cvref_t<decltype(identity)>;
  return detail::map_and_reduce<T>(stream, "transform_reduce", map, detail::make_monoid(op, identity), input);
}

/// The two inputs broadcast against each other.
template <class Total = void, Readable A, Readable B, class Map, BuiltinOperator Operator>
auto transform_reduce(Stream& stream, const A& a, const B& b, Map map, Operator /*op*/) {
  using T = detail::or_default<
      Total, detail::mapped_total_of<Operator, Map, typename A::element_type, typename B::element_type>>;
  return detail::map_and_reduce<T>(stream, "transform_reduce", map,
                                   detail::builtin_monoid<T, Operator::builtin>(), a, b);
}

template <class Total = void, Readable A, Readable B, class Map, CustomOperator Operator>
auto transform_reduce(Stream& stream, const A& a, const B& b, Map map, Operator op,
                      const detail::mapped<Total, Map, A, B>& identity) {
  using T = std::remove_cvref_t<decltype(identity)>;
  return detail::map_and_reduce<T>(stream, "transform_reduce", map, detail::make_monoid(op, identity), a, b);
}

/// The sum of the products of two views of one shape.
template <class Total = void, Number Element>
auto dot(Stream& stream, const View<Element>& a, const std::type_identity_t<View<const Element>>& b) {
  using T = detail::or_default<Total, detail::total_of<detail::Plus, Element>>;
  detail::require_same_shape("dot", "a", a.raw(), "b", b.raw());
  return detail::map_and_reduce<T>(
      stream, "dot", [](auto x, auto y) { return cast<T>(x) * cast<T>(y); },
      detail::make_monoid(detail::Builtin::plus, detail::types_of<T>()), a, b);
}

/// The row-major position of the first least element, or of the first NaN, as in NumPy.
/// Throws for an empty input.
template <Number T>
Scalar<std::int64_t> argmin(Stream& stream, const View<T>& input) {
  return detail::find_extreme(stream, input.raw(), detail::Builtin::argmin);
}

template <Number T>
Scalar<std::int64_t> argmax(Stream& stream, const View<T>& input) {
  return detail::find_extreme(stream, input.raw(), detail::Builtin::argmax);
}

/// The positions along an axis, which their shape lacks.
template <Number T>
void argmin(Stream& stream, const View<T>& input, const View<std::int64_t>& positions,
            const ReduceOptions& options = {}) {
  detail::find_extremes(stream, input.raw(), positions.raw(), detail::Builtin::argmin, options);
}

template <Number T>
void argmax(Stream& stream, const View<T>& input, const View<std::int64_t>& positions,
            const ReduceOptions& options = {}) {
  detail::find_extremes(stream, input.raw(), positions.raw(), detail::Builtin::argmax, options);
}

}  // namespace anywarp
