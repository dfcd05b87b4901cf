#pragma once

#include "anywarp/operators.hpp"

// The type that a reduction accumulates in, where the caller names none.

namespace anywarp::detail {

template <class T>
using members_of = decltype(members(std::declval<T&>()));

/// Whether `T`, or a field of it at any depth, is an integer of at most `Bytes`.
template <std::size_t Bytes, class T>
constexpr bool has_integer_within() {
  if constexpr (Operand<T> || std::is_same_v<T, Dynamic>) {
    return std::is_integral_v<T> && sizeof(T) <= Bytes;  // NOLINT(bugprone-sizeof-expression): Bytes may be 0
  } else {
    return []<class... Member>(std::type_identity<std::tuple<Member&...>>) {
      return (has_integer_within<Bytes, std::remove_const_t<Member>>() || ...);
    }(std::type_identity<members_of<T>>());
  }
}

template <std::size_t Bytes, class T>
struct Widened : std::type_identity<T> {};

/// `T` with each integer of at most `Bytes` replaced by the 64-bit one of its sign. A struct whose members do
/// not take their types from its parameters becomes a tuple, as it does in `Element`.
template <std::size_t Bytes, class T>
using widened = typename Widened<Bytes, std::remove_cvref_t<T>>::type;

template <std::size_t Bytes, class T>
struct WidenedParameters : std::type_identity<T> {};
template <std::size_t Bytes, template <class...> class Struct, class... T>
struct WidenedParameters<Bytes, Struct<T...>> : std::type_identity<Struct<widened<Bytes, T>...>> {};
template <std::size_t Bytes, class T, std::size_t N>
struct WidenedParameters<Bytes, std::array<T, N>> : std::type_identity<std::array<widened<Bytes, T>, N>> {};

template <std::size_t Bytes, class T>
  requires(Operand<T> && has_integer_within<Bytes, T>())
struct Widened<Bytes, T> : std::conditional<Number<T> && std::is_unsigned_v<T>, std::uint64_t, std::int64_t> {
};

template <std::size_t Bytes, class T>
  requires(!Operand<T> && has_integer_within<Bytes, T>())
struct Widened<Bytes, T> {
  using Struct = typename WidenedParameters<Bytes, T>::type;
  using type = std::conditional_t<has_integer_within<Bytes, Struct>(),
                                  typename WidenedParameters<Bytes, members_of<T>>::type, Struct>;
};

template <class Operator>
concept SumOrProduct = Operator::builtin == Builtin::plus || Operator::builtin == Builtin::multiplies;

/// The total of elements `T`. Sums and products of 8- and 16-bit integers have 64 bits, as in NumPy.
template <class Operator, class T>
using total_of = widened<SumOrProduct<Operator> ? 2 : 0, T>;

/// The total of what `Map` returns for elements `T...`. Arithmetic on 8- and 16-bit integers gives an `int`,
/// so where an input has those, 32-bit results widen too.
template <class Operator, class Map, class... T>
using mapped_total_of =
    widened<SumOrProduct<Operator> ? (has_integer_within<2, std::tuple<T...>>() ? 4 : 2) : 0,
            typename Mapped<Map, T...>::type>;

}  // namespace anywarp::detail
