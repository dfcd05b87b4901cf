#include "ir/lane_loop.hpp"

#include <bit>

#include "base/fail.hpp"
#include "ir/scalar.hpp"

namespace anywarp::ir {
namespace {

static_assert(std::endian::native == std::endian::little, "a 32-bit value is the start of its 64-bit cell");

/// The loop over a stateless function of one to three `T`.
template <class T, class F>
LaneLoop over(F /*function*/) {
  return [](void* __restrict result, const void* a, const void* b, const void* c, u32 begin, u32 end) {
    const auto lane = [&](std::size_t i) {
      const auto at = [i](const void* operand) { return static_cast<const T*>(operand)[i]; };
      if constexpr (std::is_invocable_v<F, T>) {
        return F{}(at(a));
      } else if constexpr (std::is_invocable_v<F, T, T>) {
        return F{}(at(a), at(b));
      } else {
        return F{}(at(a), at(b), at(c));
      }
    };
    for (std::size_t i = begin; i < end; ++i) static_cast<decltype(lane(0))*>(result)[i] = lane(i);
  };
}

template <class T>
void select_lanes(void* __restrict result, const void* a, const void* b, const void* c, u32 begin, u32 end) {
  for (std::size_t i = begin; i < end; ++i) {
    const T if_true = static_cast<const T*>(b)[i];
    const T if_false = static_cast<const T*>(c)[i];
    static_cast<T*>(result)[i] = static_cast<const u32*>(a)[i] != 0 ? if_true : if_false;
  }
}

template <class F>
LaneLoop for_register_type(DType type, F find) {
  switch (type) {
    case DType::i32: return find(i32{});
    case DType::i64: return find(i64{});
    case DType::u64: return find(u64{});
    case DType::f32: return find(float{});
    case DType::f64: return find(double{});
    default: return find(u32{});
  }
}

template <class T>
LaneLoop conversion_loop(DType result) {
  return for_register_type(result, []<class R>(R) {
    if constexpr (std::is_floating_point_v<T> && std::is_integral_v<R>) {
      return over<T>([](T a) { return scalar::saturate<R>(a); });
    } else {
      return over<T>([](T a) { return static_cast<R>(a); });
    }
  });
}

/// Operations that do not depend on the sign.
template <class T>
LaneLoop bit_loop(Op op) {
  switch (op) {
    case Op::bit_cast: return over<T>([](T a) { return a; });
    case Op::select: return select_lanes<T>;
    case Op::bit_and: return over<T>([](T a, T b) { return a & b; });
    case Op::bit_or: return over<T>([](T a, T b) { return a | b; });
    case Op::bit_xor: return over<T>([](T a, T b) { return a ^ b; });
    case Op::bit_not: return over<T>([](T a) { return ~a; });
    case Op::shift_left: return over<T>([](T a, T b) { return a << (b % (8 * sizeof(T))); });
    case Op::multiply_high: return over<T>([](T a, T b) { return scalar::multiply_high(a, b); });
    case Op::popcount: return over<T>([](T a) { return std::popcount(a); });
    case Op::leading_zeros: return over<T>([](T a) { return std::countl_zero(a); });
    case Op::bit_reverse: return over<T>([](T a) { return scalar::bit_reverse(a); });
    default: return nullptr;
  }
}

template <class T>
LaneLoop integer_loop(Op op) {
  switch (op) {
    case Op::remainder:
    case Op::unchecked_remainder: return over<T>([](T a, T b) { return scalar::remainder(a, b); });
    case Op::shift_right: return over<T>([](T a, T b) { return a >> (b & T{8 * sizeof(T) - 1}); });
    case Op::abs: return over<T>([](T a) { return a > 0 ? a : scalar::negate(a); });
    default: return nullptr;
  }
}

template <class T>
LaneLoop float_loop(Op op) {
  switch (op) {
    case Op::abs: return over<T>([](T a) { return std::abs(a); });
    case Op::fma: return over<T>([](T a, T b, T c) { return std::fma(a, b, c); });
    case Op::floor: return over<T>([](T a) { return std::floor(a); });
    case Op::ceil: return over<T>([](T a) { return std::ceil(a); });
    case Op::trunc: return over<T>([](T a) { return std::trunc(a); });
    case Op::rint: return over<T>([](T a) { return std::rint(a); });
    case Op::sqrt: return over<T>([](T a) { return std::sqrt(a); });
    case Op::fast_rsqrt: return over<T>([](T a) { return 1 / std::sqrt(a); });
    case Op::exp: return over<T>([](T a) { return std::exp(a); });
    case Op::fast_exp2:
    case Op::exp2: return over<T>([](T a) { return std::exp2(a); });
    case Op::log: return over<T>([](T a) { return std::log(a); });
    case Op::fast_log2:
    case Op::log2: return over<T>([](T a) { return std::log2(a); });
    case Op::pow: return over<T>([](T a, T b) { return std::pow(a, b); });
    case Op::fast_sin:
    case Op::sin: return over<T>([](T a) { return std::sin(a); });
    case Op::fast_cos:
    case Op::cos: return over<T>([](T a) { return std::cos(a); });
    case Op::tan: return over<T>([](T a) { return std::tan(a); });
    case Op::asin: return over<T>([](T a) { return std::asin(a); });
    case Op::acos: return over<T>([](T a) { return std::acos(a); });
    case Op::atan2: return over<T>([](T a, T b) { return std::atan2(a, b); });
    case Op::tanh: return over<T>([](T a) { return std::tanh(a); });
    default: return nullptr;
  }
}

template <class T>
LaneLoop number_loop(const Instruction& instruction) {
  switch (instruction.op) {
    case Op::convert:
    case Op::saturate: return conversion_loop<T>(instruction.type);
    case Op::add: return over<T>([](T a, T b) { return scalar::add(a, b); });
    case Op::subtract: return over<T>([](T a, T b) { return scalar::subtract(a, b); });
    case Op::multiply: return over<T>([](T a, T b) { return scalar::multiply(a, b); });
    case Op::divide:
    case Op::fast_divide:
    case Op::unchecked_divide: return over<T>([](T a, T b) { return scalar::divide(a, b); });
    case Op::negate: return over<T>([](T a) { return scalar::negate(a); });
    case Op::minimum: return over<T>([](T a, T b) { return scalar::minimum(a, b); });
    case Op::maximum: return over<T>([](T a, T b) { return scalar::maximum(a, b); });
    case Op::fast_minimum: return over<T>([](T a, T b) { return b < a ? b : a; });
    case Op::fast_maximum: return over<T>([](T a, T b) { return a < b ? b : a; });
    case Op::equal: return over<T>([](T a, T b) -> u32 { return a == b; });
    case Op::not_equal: return over<T>([](T a, T b) -> u32 { return a != b; });
    case Op::less: return over<T>([](T a, T b) -> u32 { return a < b; });
    case Op::less_equal: return over<T>([](T a, T b) -> u32 { return a <= b; });
    default: break;
  }
  if constexpr (std::is_integral_v<T>) {
    return integer_loop<T>(instruction.op);
  } else {
    return float_loop<T>(instruction.op);
  }
}

}  // namespace

LaneLoop find_lane_loop(const Instruction& arithmetic) {
  const Op op = arithmetic.op;
  if (op == Op::from_half) return over<u32>([](u32 a) { return half::format.decode(a); });
  if (op == Op::to_half) return over<float>([](float a) { return half::format.encode(a); });
  if (op == Op::to_bfloat16) return over<float>([](float a) { return bfloat16::format.encode(a); });
  if (op == Op::to_e4m3) return over<float>([](float a) { return e4m3::format.encode(a); });
  if (op == Op::e4m3_to_halves) {
    return over<u32>([](u32 pair) {
      const auto widen = [](u32 bits) -> u32 {
        return half::format.encode(e4m3::format.decode(bits & 0xFF));
      };
      return widen(pair) | widen(pair >> 8) << 16;
    });
  }
  if (op == Op::bit_not && arithmetic.type == DType::boolean) return over<u32>([](u32 a) { return a ^ 1U; });
  const DType type = op == Op::select ? arithmetic.type : arithmetic.source;
  LaneLoop loop = size_of(type) == 8 ? bit_loop<u64>(op) : bit_loop<u32>(op);
  if (loop == nullptr) loop = for_register_type(type, [&]<class T>(T) { return number_loop<T>(arithmetic); });
  if (loop == nullptr) {
    fail(ErrorCode::invalid_kernel, "operation {} is not defined on {}", static_cast<int>(op), name_of(type));
  }
  return loop;
}

u64 evaluate(LaneLoop loop, u64 a, u64 b, u64 c) {
  u64 result = 0;
  loop(&result, &a, &b, &c, 0, 1);
  return result;
}

}  // namespace anywarp::ir
