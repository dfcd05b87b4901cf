#pragma once

#include <source_location>

#include "anywarp/lang/arithmetic.hpp"

// Branches and loops that run on the device. A plain C++ `if` or `for` runs while tracing instead,
// which specialises or unrolls.

namespace anywarp {

/// A truth value, with the line that tests it.
struct Condition {
  template <Operand X>
  Condition(const X& x, detail::Origin location = std::source_location::current())
      : value(x), where(location) {}

  Value<bool> value;
  detail::Origin where;
};

struct LoopOptions {
  /// Asks the driver to unroll. A target may ignore it.
  bool unroll = false;
};

namespace detail {
void begin_if(const Condition& condition);
/// Returns a token for `begin_else`.
std::uint32_t end_if();
void begin_else(std::uint32_t branch);
void begin_loop(LoopOptions options, Origin where);
void end_loop();
void require_positive_step(Node step);

/// Traces the body of a branch or loop.
template <class Body, class... Index>
void trace_body(Body& body, const Index&... index) {
  static_assert(std::is_void_v<decltype(body(index...))>,
                "the body of a branch or loop returns nothing, since `return` would leave that body alone: "
                "assign the result to a Var, or use select");
  body(index...);
}
}  // namespace detail

/// What `when` returns, so that `otherwise` can follow at once.
class Branch {
 public:
  explicit Branch(std::uint32_t token) : token_(token) {}

  template <class Body>
  void otherwise(Body&& body) && {
    detail::begin_else(token_);
    detail::trace_body(body);
    detail::end_if();
  }

 private:
  std::uint32_t token_;
};

/// `if (condition) body();`
template <class Body>
Branch when(const Condition& condition, Body&& body) {
  detail::begin_if(condition);
  detail::trace_body(body);
  return Branch(detail::end_if());
}

/// Leaves the innermost loop.
void break_loop();
/// Starts the next round of the innermost loop.
void continue_loop();
/// Ends this thread, as `return` does in CUDA. No barrier or warp operation may come after it.
void stop();

/// Repeats `body` until it calls `break_loop`.
template <class Body>
void loop(Body&& body, LoopOptions options = {},
          std::source_location where = std::source_location::current()) {
  detail::begin_loop(options, where);
  detail::trace_body(body);
  detail::end_loop();
}

/// `while (condition()) body();`
template <class Test, class Body>
void while_loop(Test&& condition, Body&& body, LoopOptions options = {},
                std::source_location where = std::source_location::current()) {
  detail::begin_loop(options, where);
  when({!Value<bool>(condition()), where}, break_loop);
  detail::trace_body(body);
  detail::end_loop();
}

/// `for (auto i = begin; i < end; i += step) body(i);` in the common type of the three, which are
/// evaluated once. `step` must be positive.
template <Operand Begin, Operand End, Operand Step, class Body>
void for_range(const Begin& begin, const End& end, const Step& step, Body&& body, LoopOptions options = {},
               std::source_location where = std::source_location::current()) {
  const auto first = Value(begin);
  const auto limit = Value(end);
  const auto stride = Value(step);
  detail::require_positive_step(stride.node());
  using Counter = decltype(first + limit + stride);
  Var<typename Counter::scalar_type> next = cast(first, (first + limit + stride).dtype());
  detail::begin_loop(options, where);
  const Counter index = next;
  when({!(index < limit), where}, break_loop);
  next = index + stride;  // Before the body, so that `continue_loop` advances too.
  detail::trace_body(body, index);
  detail::end_loop();
}

template <Operand Begin, Operand End, class Body>
  requires(!Operand<std::remove_cvref_t<Body>>)
void for_range(const Begin& begin, const End& end, Body&& body, LoopOptions options = {},
               std::source_location where = std::source_location::current()) {
  for_range(begin, end, 1, body, options, where);
}

}  // namespace anywarp
