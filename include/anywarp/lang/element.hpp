#pragma once

#include <array>
#include <vector>

#include "anywarp/detail/fields.hpp"
#include "anywarp/lang/arithmetic.hpp"

// An element is a scalar, or a tuple or small struct of them.

namespace anywarp {
namespace detail {

template <class T>
struct ElementOf;
template <class T>
using element_of = typename ElementOf<std::remove_cvref_t<T>>::type;

template <class T>
struct ElementOf : ElementOf<decltype(members(std::declval<T&>()))> {};
template <Operand T>
struct ElementOf<T> : std::type_identity<Value<scalar_of<T>>> {};
template <>
struct ElementOf<Dynamic> : std::type_identity<Value<Dynamic>> {};
template <template <class...> class Struct, class... T>
  requires(!Operand<Struct<T...>>)
struct ElementOf<Struct<T...>> : std::type_identity<Struct<element_of<T>...>> {};
template <class T, std::size_t N>
struct ElementOf<std::array<T, N>> : std::type_identity<std::array<element_of<T>, N>> {};

}  // namespace detail

/// How an element of type `T` looks inside a kernel or an operator:
///
///     float                  Value<float>
///     std::tuple<int, float> std::tuple<Value<int>, Value<float>>
///     Box<float>             Box<Value<float>>, for a struct template whose parameters type its members
///     any other struct       a std::tuple of its members
template <class T>
using Element = detail::element_of<T>;

namespace detail {

/// The scalars of one element, with their types erased.
using Pack = std::vector<Value<Dynamic>>;

template <class T>
Pack pack(const T& element) {
  Pack scalars;
  for_each_scalar(element, [&](const auto& scalar) { scalars.emplace_back(scalar); });
  return scalars;
}

/// Fills an element from the scalars at `next`, and moves `next` past them.
template <class E>
E unpack_next(Pack::const_iterator& next) {
  E element{};
  for_each_scalar(element, [&]<class S>(S& scalar) {
    static_assert(Traced<S>, "each member of a struct template must take its type from a parameter");
    scalar = *next++;
  });
  return element;
}

template <class E>
E unpack(const Pack& scalars) {
  auto next = scalars.begin();
  return unpack_next<E>(next);
}

/// Converts scalar by scalar. Throws unless the two have the same number of scalars.
Pack convert_like(const Pack& scalars, const Pack& model);

Pack choose(const Value<bool>& condition, const Pack& if_true, const Pack& if_false,
            unsigned temporary_values = 0);

}  // namespace detail

/// `select` for tuples and structs.
template <class T>
  requires(!Operand<T>)
Element<T> select(const Value<bool>& condition, const T& if_true, const T& if_false) {
  const detail::Pack first = detail::pack(if_true);
  return detail::unpack<Element<T>>(detail::choose(condition, first, detail::pack(if_false)));
}

/// The same where either is a temporary, whose loads are made only if it is chosen.
template <Traced C, class A, class B = std::remove_cvref_t<A>, class T = std::remove_cvref_t<A>>
  requires(!Operand<T> && std::is_same_v<T, std::remove_cvref_t<B>> && detail::temporaries<A, B> != 0)
Element<T> select(const C& condition, A&& if_true, B&& if_false) {
  const detail::Pack first = detail::pack(if_true);
  return detail::unpack<Element<T>>(
      detail::choose(condition, first, detail::pack(if_false), detail::temporaries<A, B>));
}

}  // namespace anywarp
