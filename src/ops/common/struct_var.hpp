#pragma once

#include "ops/common/launch.hpp"

namespace anywarp::ops {

/// A struct that may change in a branch or loop, as a `Var` is a number that may.
template <class T>
class StructVar {
 public:
  explicit StructVar(const Element<T>& initial) : scalars_(detail::pack(initial)) {}

  Element<T> get() const { return detail::unpack<Element<T>>(scalars_.get()); }
  void set(const Element<T>& value) { scalars_.set(detail::pack(value)); }

 private:
  PackVar scalars_;
};

}  // namespace anywarp::ops
