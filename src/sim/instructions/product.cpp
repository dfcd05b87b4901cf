#include "sim/instructions/product.hpp"

#include <cstdio>
#include <cstring>

#include "base/vectorised.hpp"

namespace anywarp::sim {
namespace {

/// The value of each pattern of a narrow float's bits.
template <Type Narrow, class Bits>
const float* value_table() {
  static const std::vector<float> table = [] {
    std::vector<float> values(std::size_t{1} << 8 * sizeof(Bits));
    for (std::size_t bits = 0; bits < values.size(); ++bits) values[bits] = value_of(bits, Narrow);
    return values;
  }();
  return table.data();
}

}  // namespace

Shape take_shape(Decoder& in) {
  Shape shape;
  const std::string text(in.take_starting("m"));
  const int found = std::sscanf(text.c_str(), "m%2un%3uk%2u", &shape.m, &shape.n, &shape.k);
  if (found != 3 || shape.m - 1 >= 64 || shape.n - 1 >= 256 || shape.k - 1 >= 64) in.refuse();
  return shape;
}

void widen(Type type, const void* from, u32 rows, u32 columns, double* to, Strides strides) {
  const auto each = [&]<class Bits>(Bits bits, auto value) {
    const auto* next = static_cast<const std::byte*>(from);
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = 0; column < columns; ++column, next += sizeof bits) {
        std::memcpy(&bits, next, sizeof bits);
        to[row * strides.row + column * strides.column] = value(bits);
      }
    }
  };
  const auto look_up = [&](auto bits, const float* table) { each(bits, [=](auto at) { return table[at]; }); };
  const auto exactly = [=](auto bits) { return value_of(bits, type); };
  switch (type) {
    case Type::f16: return look_up(u16{}, value_table<Type::f16, u16>());
    case Type::e4m3: return look_up(u8{}, value_table<Type::e4m3, u8>());
    case Type::e5m2: return look_up(u8{}, value_table<Type::e5m2, u8>());
    case Type::s8: return look_up(u8{}, value_table<Type::s8, u8>());
    case Type::bf16: return each(u16{}, [](u32 bits) { return std::bit_cast<float>(bits << 16); });
    case Type::tf32: return each(u32{}, [](u32 bits) { return std::bit_cast<float>(bits >> 13 << 13); });
    case Type::f32: return each(float{}, std::identity());
    case Type::f64: return each(double{}, std::identity());
    default: break;
  }
  if (size_of(type) == 1) return each(u8{}, exactly);
  if (size_of(type) == 2) return each(u16{}, exactly);
  return size_of(type) == 4 ? each(u32{}, exactly) : each(u64{}, exactly);
}

// Eight rows of four sums stay in the processor's registers.
ANYWARP_VECTORISED void add_product(Shape shape, const double* a, const double* b, double* sums) {
  constexpr std::size_t rows = 8;
  using Four [[gnu::vector_size(32), gnu::aligned(8), gnu::may_alias]] = double;
  for (std::size_t column = 0; column < shape.n; column += 4) {
    for (std::size_t row = 0; row < shape.m; row += rows) {
      Four totals[rows];
      double* const corner = sums + row * shape.n + column;
      for (std::size_t i = 0; i < rows; ++i) totals[i] = *reinterpret_cast<const Four*>(corner + i * shape.n);
      for (std::size_t k = 0; k < shape.k; ++k) {
        const Four right = *reinterpret_cast<const Four*>(b + k * shape.n + column);
        for (std::size_t i = 0; i < rows; ++i) totals[i] += a[(row + i) * shape.k + k] * right;
      }
      for (std::size_t i = 0; i < rows; ++i) *reinterpret_cast<Four*>(corner + i * shape.n) = totals[i];
    }
  }
}

}  // namespace anywarp::sim
