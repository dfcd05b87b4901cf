// The type rules of the language, and how they reach the IR's seven types.

#include "base/fail.hpp"
#include "lang/small_float.hpp"

namespace anywarp::detail {
namespace {

using lang::Any;
using lang::raw;
using lang::Trace;

bool is_narrow(DType type) { return type != DType::boolean && size_of(type) < 4; }

Node retyped(Node node, DType type) { return {.id = node.id, .trace = node.trace, .type = type}; }

Node convert_register(Node value, DType type) {
  if (widen(value.type) == type) return retyped(value, type);
  return raw(is_float(value.type) && !is_float(type) ? Op::saturate : Op::convert, type, {value}).node();
}

/// A narrow integer is held as the 32-bit integer of the same value.
Node convert_to_narrow(Node value, DType type) {
  const int bits = static_cast<int>(8 * size_of(type));
  const int mask = (1 << bits) - 1;
  const int lowest = is_signed_integer(type) ? -(1 << (bits - 1)) : 0;
  const Value<i32> wide(convert_register(value, DType::i32));
  if (is_float(value.type)) return retyped(clamp(wide, lowest, lowest + mask).node(), type);
  return retyped((lowest == 0 ? wide & mask : wide << (32 - bits) >> (32 - bits)).node(), type);
}

void require_integer(Op op, DType type) {
  if (has_trait(op, ir::trait::integers_only) && is_float(type)) {
    fail(ErrorCode::invalid_kernel, "% and the bit operations take integers, but got {}", name_of(type));
  }
}

Op exact_form(Op op) {
  switch (op) {
    case Op::fast_minimum: return Op::minimum;
    case Op::fast_maximum: return Op::maximum;
    case Op::fast_divide: return Op::divide;
    case Op::fast_exp2: return Op::exp2;
    case Op::fast_log2: return Op::log2;
    case Op::fast_sin: return Op::sin;
    case Op::fast_cos: return Op::cos;
    default: return op;
  }
}

}  // namespace

Node literal(DType type, u64 bits) {
  Trace& trace = Trace::current();
  Node node = trace.node(trace.builder().constant(lang::register_type(type), bits), type);
  node.plain = true;
  return node;
}

Node convert(Node value, DType type) {
  if (value.type == type) return retyped(value, type);
  if (is_small_float(value.type)) return convert(lang::widen_small_float(Any(value)).node(), type);
  if (is_small_float(type)) return lang::to_small_float(Any(value), type).node();
  if (type == DType::boolean) return apply(Op::not_equal, value, node_of(0));
  if (value.type == DType::boolean)
    return choose(value, convert(node_of(1), type), convert(node_of(0), type));
  return is_narrow(type) ? convert_to_narrow(value, type) : convert_register(value, type);
}

Node reinterpret(Node value, DType type) {
  if (size_of(value.type) != size_of(type) || value.type == DType::boolean || type == DType::boolean) {
    fail(ErrorCode::invalid_kernel, "bit_cast needs numbers of one width, but got {} and {}",
         name_of(value.type), name_of(type));
  }
  if (is_small_float(value.type)) return reinterpret(retyped(value, bits_type(type)), type);
  if (is_small_float(type)) return retyped(convert(value, bits_type(type)), type);
  if (is_float(value.type) == is_float(type)) return convert(value, type);
  if (is_float(type)) return raw(Op::bit_cast, type, {convert(value, bits_type(type))}).node();
  return convert(raw(Op::bit_cast, bits_type(type), {value}).node(), type);
}

Node apply(Op op, Node a) {
  const DType type = operand_type(op, a, a);
  require_integer(op, type);
  if (op == Op::abs && type == bits_type(type)) return convert(a, type);
  if (op == Op::popcount || op == Op::leading_zeros) {
    return raw(op, DType::u32, {convert(a, bits_type(type))}).node();
  }
  if (op == Op::bit_reverse)
    return convert(raw(op, bits_type(type), {convert(a, bits_type(type))}).node(), type);
  if (type == DType::f64 && op == Op::fast_rsqrt) return rsqrt(Any(a)).node();
  return raw(type == DType::f64 ? exact_form(op) : op, type, {convert(a, type)}).node();
}

Node apply(Op op, Node a, Node b) {
  const DType type = operand_type(op, a, b);
  require_integer(op, promote(a, b));
  if (is_small_float(type))
    return convert(apply(op, convert(a, DType::f32), b), type);  // A minimum or maximum.
  if (op == Op::multiply_high && is_signed_integer(type)) {
    fail(ErrorCode::invalid_kernel, "mul_high takes unsigned integers, but got {}", name_of(type));
  }
  const Node left = convert(a, type);
  Node right = convert(b, type);
  if (op == Op::shift_left || op == Op::shift_right) {
    right = apply(Op::bit_and, right, node_of(static_cast<int>(8 * size_of(type)) - 1));
  }
  if (type == DType::boolean && op == Op::minimum) op = Op::bit_and;
  if (type == DType::boolean && op == Op::maximum) op = Op::bit_or;
  if (type == DType::f64) op = exact_form(op);
  return raw(op, result_type(op, a, b), {left, right}).node();
}

Node logical_not(Node a) { return raw(Op::bit_not, DType::boolean, {convert(a, DType::boolean)}).node(); }

Node choose(Node condition, Node if_true, Node if_false) { return choose(condition, if_true, if_false, 0); }

Node choose(Node condition, Node if_true, Node if_false, unsigned temporary_values) {
  const DType type = operand_type(Op::select, if_true, if_false);
  return Trace::current().emit(
      {.op = Op::select, .immediate = temporary_values}, type,
      {convert(condition, DType::boolean), convert(if_true, type), convert(if_false, type)});
}

Node multiply_add(Node a, Node b, Node c) {
  const DType type = promote({.type = promote(a, b), .plain = a.plain && b.plain}, c);
  const std::initializer_list<Node> terms{convert(a, type), convert(b, type), convert(c, type)};
  if (is_float(type)) return raw(Op::fma, type, terms).node();
  return apply(Op::add, apply(Op::multiply, terms.begin()[0], terms.begin()[1]), terms.begin()[2]);
}

Pack convert_like(const Pack& scalars, const Pack& model) {
  if (scalars.size() != model.size()) {
    fail(ErrorCode::invalid_kernel, "expected an element of {} scalars, but got one of {}", model.size(),
         scalars.size());
  }
  Pack converted;
  for (std::size_t i = 0; i < model.size(); ++i) converted.push_back(cast(scalars[i], model[i].dtype()));
  return converted;
}

Pack choose(const Value<bool>& condition, const Pack& if_true, const Pack& if_false,
            unsigned temporary_values) {
  Pack chosen = convert_like(if_false, if_true);
  for (std::size_t i = 0; i < chosen.size(); ++i)
    chosen[i] = Any(choose(condition.node(), if_true[i].node(), chosen[i].node(), temporary_values));
  return chosen;
}

}  // namespace anywarp::detail
