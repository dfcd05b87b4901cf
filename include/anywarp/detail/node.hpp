#pragma once

#include <cstdint>
#include <source_location>
#include <type_traits>

#include "anywarp/detail/opcode.hpp"
#include "anywarp/dtype.hpp"

namespace anywarp::detail {

/// A handle to a value in the trace that this thread is recording.
struct Node {
  std::uint32_t id = 0;
  std::uint32_t trace = 0;  ///< Zero for a handle that was never given a value.
  DType type = DType::boolean;
  bool plain = false;  ///< Written as a C++ number.
};

/// A line of a kernel's source, in C++ or another language. The file's name lives as long as the process.
struct Origin {
  Origin(const std::source_location& location = {}) : file(location.file_name()), line(location.line()) {}
  Origin(const char* file_name, std::uint32_t number) : file(file_name), line(number) {}

  const char* file;
  std::uint32_t line;
};

/// C++'s integer promotion. A kernel holds a small float's bits in that type too.
constexpr DType widen(DType type) { return size_of(type) < 4 ? DType::i32 : type; }

/// The type in which numbers of this type are computed with, and accumulated.
constexpr DType at_least_float32(DType type) { return is_small_float(type) ? DType::f32 : type; }

/// The type of `a + b`: as in C++, but a plain float takes the type of a traced float beside it.
constexpr DType promote(Node a, Node b) {
  a.type = at_least_float32(a.type);
  b.type = at_least_float32(b.type);
  if (is_float(a.type) && is_float(b.type) && a.plain != b.plain) return a.plain ? b.type : a.type;
  if (a.type == DType::f64 || b.type == DType::f64) return DType::f64;
  if (a.type == DType::f32 || b.type == DType::f32) return DType::f32;
  const DType x = widen(a.type);
  const DType y = widen(b.type);
  if (size_of(x) != size_of(y)) return size_of(x) > size_of(y) ? x : y;
  return is_signed_integer(x) ? y : x;
}

/// The type to which `op` converts its operands.
constexpr DType operand_type(Op op, Node a, Node b) {
  const bool same = a.type == b.type;
  if (op == Op::shift_left || op == Op::shift_right) return widen(a.type);
  if (same && (op == Op::select || op == Op::minimum || op == Op::maximum)) return a.type;
  if (same && a.type == DType::boolean && has_trait(op, trait::logical)) return a.type;
  const DType type = promote(a, b);
  return has_trait(op, trait::floats_only) && !is_float(type) ? DType::f32 : type;
}

constexpr bool is_comparison(Op op) { return has_trait(op, trait::comparison); }

constexpr DType result_type(Op op, Node a, Node b) {
  if (op == Op::popcount || op == Op::leading_zeros) return DType::u32;
  return is_comparison(op) ? DType::boolean : operand_type(op, a, b);
}

Node literal(DType type, std::uint64_t bits);
Node convert(Node value, DType type);
Node reinterpret(Node value, DType type);
Node apply(Op op, Node a);
Node apply(Op op, Node a, Node b);
Node logical_not(Node a);
Node choose(Node condition, Node if_true, Node if_false);

/// Which of `select`'s two values are temporaries, and so were computed for it alone.
template <class A, class B>
inline constexpr unsigned temporaries =
    (std::is_lvalue_reference_v<A> ? 0U : 1U) | (std::is_lvalue_reference_v<B> ? 0U : 2U);
Node choose(Node condition, Node if_true, Node if_false, unsigned temporary_values);
Node multiply_add(Node a, Node b, Node c);

/// The branches and loops that this thread's trace has begun so far.
std::uint32_t scopes_begun() noexcept;
/// Throws if `held` is a value of the current trace, and one of the later branches or loops is still open.
void require_rebindable(Node held, std::uint32_t scopes_before);

Node declare_variable(Node initial);
Node read_variable(Node variable);
void assign_variable(Node variable, Node value);

/// The next scalar parameter of the kernel.
Node declare_parameter(DType type);
/// A value that the operator being traced gets at each launch.
Node bind_argument(DType type, std::uint64_t bits);

}  // namespace anywarp::detail
