#pragma once

#include "anywarp/detail/function.hpp"
#include "anywarp/view.hpp"

// How ops compare keys. Floats order as in NumPy: -0 equals +0, and NaNs equal each other and come after
// infinity. Tuples and structs order by their first field, then by their second, and so on.
//
// Some ops take a lambda `less(a, b)` instead. It must be a strict weak order, or the result is unspecified,
// though no memory outside the arguments is touched. It may also be called on elements that are all zeros.

namespace anywarp {

enum class Order : std::uint8_t { ascending, descending };

struct OrderOptions {
  /// Equal keys keep their order in both directions.
  Order order = Order::ascending;
};

namespace detail {

/// There are no values for keys alone.
struct Pairs {
  Columns keys;
  Columns values{};
};

/// `less` if it has a program, and otherwise the order of the keys' types.
struct Ordering {
  Order order = Order::ascending;
  Function less{};
};

/// `OrderOptions` or a lambda, in a place where a view may stand too.
template <class How>
concept OrderOrLess = !Readable<How>;

template <class T, class How>
Ordering ordering_of(How& how) {
  if constexpr (std::is_same_v<How, OrderOptions>) {
    return {how.order};
  } else if constexpr (std::is_same_v<How, Order>) {
    return {how};
  } else {
    static_assert(std::is_invocable_v<How&, const Element<T>&, const Element<T>&>,
                  "expected OrderOptions, an Order, or a generic lambda less(a, b)");
    return {.less = trace_function<T, T>(how)};
  }
}

}  // namespace detail
}  // namespace anywarp
