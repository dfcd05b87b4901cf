#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "anywarp/lang/value.hpp"

// Walks the scalars of a tuple or a small struct, plain or traced.

namespace anywarp::detail {

template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };

struct AnyMember {
  template <class T>
  operator T() const;
};

template <class T, class... Members>
constexpr std::size_t count_members() {
  if constexpr (requires { T{Members{}..., AnyMember{}}; }) {
    return count_members<T, Members..., AnyMember>();
  } else {
    return sizeof...(Members);
  }
}

/// References to the direct members of a tuple or an aggregate.
template <class T>
auto members(T& object) {
  using Plain = std::remove_const_t<T>;
  if constexpr (TupleLike<Plain>) {
    return std::apply([](auto&... member) { return std::tie(member...); }, object);
  } else {
    static_assert(std::is_aggregate_v<Plain>, "an element is a number, a tuple or an aggregate struct");
    constexpr std::size_t count = count_members<Plain>();
    static_assert(count >= 1 && count <= 8, "a struct element has 1 to 8 members; nest structs for more");
#define ANYWARP_MEMBERS(n, ...)   \
  if constexpr (count == (n)) {   \
    auto& [__VA_ARGS__] = object; \
    return std::tie(__VA_ARGS__); \
  }
    ANYWARP_MEMBERS(1, a)
    ANYWARP_MEMBERS(2, a, b)
    ANYWARP_MEMBERS(3, a, b, c)
    ANYWARP_MEMBERS(4, a, b, c, d)
    ANYWARP_MEMBERS(5, a, b, c, d, e)
    ANYWARP_MEMBERS(6, a, b, c, d, e, f)
    ANYWARP_MEMBERS(7, a, b, c, d, e, f, g)
    ANYWARP_MEMBERS(8, a, b, c, d, e, f, g, h)
#undef ANYWARP_MEMBERS
  }
}

/// Calls `visit` on each scalar, depth first.
template <class T, class Visit>
void for_each_scalar(T& object, Visit&& visit) {
  if constexpr (Operand<std::remove_const_t<T>>) {
    visit(object);
  } else {
    std::apply([&](auto&... member) { (for_each_scalar(member, visit), ...); }, members(object));
  }
}

/// One scalar of an element in memory.
struct Field {
  DType type;
  std::uint32_t offset;
};

/// Throws for a field that a GPU cannot load.
Field aligned_field(DType type, std::ptrdiff_t offset, std::size_t element_bytes);

/// Whether a member, at any depth, may lie off its own alignment. An `alignas` on the struct hides that.
template <class T>
constexpr bool is_packed() {
  if constexpr (Operand<T>) {
    return false;
  } else {
    return []<class... Member>(std::type_identity<std::tuple<Member&...>>) {
      return (... || (alignof(Member) > alignof(T) || is_packed<std::remove_const_t<Member>>()));
    }(std::type_identity<decltype(members(std::declval<T&>()))>());
  }
}

template <class T>
const std::vector<Field>& fields_of() {
  static_assert(!is_packed<std::remove_const_t<T>>(),
                "a packed struct cannot be an element, since a GPU loads only aligned numbers");
  static const std::vector<Field> fields = [] {
    std::vector<Field> found;
    const T object{};
    for_each_scalar(object, [&]<class S>(const S& scalar) {
      static_assert(Number<S>, "elements in memory hold numbers; store a bool as std::uint8_t");
      const auto offset = reinterpret_cast<const char*>(&scalar) - reinterpret_cast<const char*>(&object);
      found.push_back(aligned_field(dtype_of<S>, offset, sizeof(T)));
    });
    return found;
  }();
  return fields;
}

}  // namespace anywarp::detail
