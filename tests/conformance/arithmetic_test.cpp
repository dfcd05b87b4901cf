// One meaning everywhere: seeded random expressions against a reference that shares no code with the library.

#include "support/on_device.hpp"

namespace {

DEVICE_SUITE(Arithmetic);

using aw::DType;
using Any = aw::Value<aw::Dynamic>;
using Wide = __int128_t;

/// An integer, or a float held as a double.
struct Number {
  DType type;
  Wide whole = 0;
  double real = 0;

  bool is_float() const { return aw::is_float(type); }
  int width() const { return 8 * static_cast<int>(aw::size_of(type)); }
};

Number integer(DType type, Wide value) {
  return {type, aw::visit_dtype(type, [&]<class T>(T) { return static_cast<Wide>(static_cast<T>(value)); })};
}

Number real(DType type, double value) {
  return {type, 0, type == DType::f32 ? static_cast<float>(value) : value};
}

Number convert(const Number& x, DType type) {
  if (x.is_float() && aw::is_float(type)) return real(type, x.real);
  if (aw::is_float(type))
    return real(type, type == DType::f32 ? static_cast<float>(x.whole) : static_cast<double>(x.whole));
  if (!x.is_float()) return integer(type, x.whole);
  return aw::visit_dtype(type, [&]<class T>(T) {
    const long double bounded =
        std::clamp<long double>(x.real, std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max());
    return integer(type, std::isnan(x.real) ? 0 : static_cast<Wide>(bounded));
  });
}

/// Asks the C++ compiler.
DType common(DType a, DType b) {
  return aw::visit_dtype(
      a, [&](auto x) { return aw::visit_dtype(b, [&](auto y) { return aw::dtype_of<decltype(x + y)>; }); });
}

enum Operation : u8 {
  add,
  subtract,
  multiply,
  least,
  greatest,
  less,
  differs,
  absolute,
  change,
  /* integers: */ divide,
  remainder,
  exclusive_or,
  left,
  right,
  ones,
  zeros,
  operations
};

Number expected_float(Operation op, DType type, double x, double y) {
  const bool unordered = std::isnan(x) || std::isnan(y);
  const bool x_first = x < y || (x == y && std::signbit(x));
  switch (op) {
    case add: return real(type, x + y);
    case subtract: return real(type, x - y);
    case multiply: return real(type, x * y);
    case less: return integer(DType::i32, x < y ? 1 : 0);
    case differs: return integer(DType::i32, x != y ? 1 : 0);
    default: return unordered ? real(type, NAN) : real(type, x_first == (op == least) ? x : y);
  }
}

Number expected(Operation op, const Number& a, const Number& b) {
  const Number own = convert(a, common(a.type, a.type));
  const auto own_bits = static_cast<u64>(own.whole) << (64 - own.width());
  const auto count = static_cast<int>(b.whole & (own.width() - 1));
  switch (op) {
    case change: return convert(a, b.type);
    case absolute:
      return own.is_float() ? real(own.type, std::abs(own.real))
                            : integer(own.type, std::max(own.whole, -own.whole));
    case left: return integer(own.type, own.whole << count);
    case right: return integer(own.type, own.whole >> count);
    case ones: return integer(DType::u32, std::popcount(own_bits));
    case zeros: return integer(DType::u32, std::min(std::countl_zero(own_bits), own.width()));
    default: break;
  }
  const DType type = (op == least || op == greatest) && a.type == b.type ? a.type : common(a.type, b.type);
  if (aw::is_float(type)) return expected_float(op, type, convert(a, type).real, convert(b, type).real);
  const Wide x = convert(a, type).whole;
  const Wide y = convert(b, type).whole;
  switch (op) {
    case add: return integer(type, x + y);
    case subtract: return integer(type, x - y);
    case multiply: return integer(type, static_cast<u64>(x) * static_cast<u64>(y));
    case least: return integer(type, std::min(x, y));
    case greatest: return integer(type, std::max(x, y));
    case less: return integer(DType::i32, x < y ? 1 : 0);
    case differs: return integer(DType::i32, x != y ? 1 : 0);
    case divide: return integer(type, y == 0 ? 0 : x / y);
    case remainder: return integer(type, y == 0 ? 0 : x % y);
    default: return integer(type, x ^ y);
  }
}

Any traced(Operation op, const Any& a, const Any& b) {
  switch (op) {
    case add: return a + b;
    case subtract: return a - b;
    case multiply: return a * b;
    case least: return min(a, b);
    case greatest: return max(a, b);
    case less: return aw::cast<i32>(a < b);
    case differs: return aw::cast<i32>(a != b);
    case absolute: return abs(a);
    case change: return cast(a, b.dtype());
    case divide: return a / b;
    case remainder: return a % b;
    case exclusive_or: return a ^ b;
    case left: return a << b;
    case right: return a >> b;
    case ones: return popcount(a);
    default: return countl_zero(a);
  }
}

u64 bits_of(const Number& x) {
  if (!x.is_float()) return static_cast<u64>(x.whole);
  return x.type == DType::f32 ? std::bit_cast<u32>(static_cast<float>(x.real)) : std::bit_cast<u64>(x.real);
}

Any from_bits(const aw::Value<u64>& bits, DType type) {
  if (!aw::is_float(type)) return cast(bits, type);
  return type == DType::f32 ? bit_cast(aw::cast<u32>(bits), type) : bit_cast(bits, type);
}

aw::Value<u64> to_bits(const Any& x) {
  if (!aw::is_float(x.dtype())) return x;
  return bit_cast(x, x.dtype() == DType::f32 ? DType::u32 : DType::u64);
}

Number interesting(DType type, std::mt19937_64& bits) {
  if (aw::is_float(type)) {
    const std::array<double, 12> edges{0.0,       -0.0,   1,       -1.5,   NAN,    INFINITY,
                                       -INFINITY, 0x1p31, -0x1p31, 0x1p32, 0x1p63, 255.9};
    const double any =
        std::ldexp(static_cast<double>(static_cast<i64>(bits())), static_cast<int>(bits() % 80) - 70);
    return real(type, bits() % 3 == 0 ? edges[bits() % edges.size()] : any);
  }
  const Wide top = Wide{1} << (8 * aw::size_of(type) - 1);
  const std::array<Wide, 8> edges{0, 1, -1, top, top - 1, 32, 64, 8};
  return integer(type, bits() % 2 == 0 ? edges[bits() % edges.size()] : bits() >> bits() % 64);
}

struct Step {
  Operation op;
  std::size_t a;
  std::size_t b;
};

TEST_P(Arithmetic, RandomExpressionsMeanTheSameEverywhere) {
  constexpr std::size_t threads = 256;
  constexpr std::size_t leaves = 20;  // An input and a constant of each type.
  constexpr std::size_t total = 200;
  const bool is_lavapipe = device.info().name.starts_with("llvmpipe");
  for (int round = 0; round < (compiles_quickly() ? 20 : 3); ++round) {
    std::vector<std::vector<Number>> values(threads);
    for (std::size_t i = 0; i < leaves; ++i) {
      const auto type = i / 2 == 9 && !can().float64 ? DType::f32 : static_cast<DType>(1 + i / 2);
      const Number constant = interesting(type, bits);
      for (auto& own : values) own.push_back(i % 2 == 0 ? interesting(type, bits) : constant);
    }
    std::vector<Step> steps;
    while (values[0].size() < total) {
      const auto pick = [&] { return bits() % (bits() % 2 == 0 ? leaves : values[0].size()); };
      const Step step{static_cast<Operation>(bits() % operations), pick(), pick()};
      if (step.op >= divide && (values[0][step.a].is_float() || values[0][step.b].is_float())) continue;
      const auto always_zero = [&](std::size_t node) {
        return std::ranges::all_of(
            values, [&](const auto& own) { return own[node].whole == 0 && own[node].real == 0; });
      };
      // lavapipe drops a float operation whose operand it knows to be zero.
      if (is_lavapipe && step.op <= multiply && (always_zero(step.a) || always_zero(step.b))) continue;
      steps.push_back(step);
      for (auto& own : values) own.push_back(expected(step.op, own[step.a], own[step.b]));
    }

    const aw::Kernel evaluate{
        {.block = 64}, [&](aw::Out<u64> cells) {
          const aw::Out<u64> mine = cells.from(aw::global_id() * total);
          std::vector<Any> nodes;
          for (std::size_t i = 0; i < leaves; ++i) {
            nodes.push_back(
                from_bits(i % 2 == 0 ? aw::Value<u64>(mine[i]) : aw::Value<u64>(bits_of(values[0][i])),
                          values[0][i].type));
          }
          for (const Step& step : steps) {
            nodes.push_back(traced(step.op, nodes[step.a], nodes[step.b]));
            EXPECT_EQ(nodes.back().dtype(), values[0][nodes.size() - 1].type);
            mine[nodes.size() - 1] = to_bits(nodes.back());
          }
        }};
    std::vector<u64> cells(threads * total);
    for (std::size_t i = 0; i < cells.size(); ++i)
      cells[i] = i % total < leaves ? bits_of(values[i / total][i % total]) : 0;
    const auto on_device = put(cells);
    evaluate(stream, {.threads = threads}, on_device);
    cells = get(on_device);

    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::vector<Number>& own = values[i / total];
      const Number& wanted = own[i % total];
      const double got = wanted.type == DType::f32 ? std::bit_cast<float>(static_cast<u32>(cells[i]))
                                                   : std::bit_cast<double>(cells[i]);
      if (cells[i] == bits_of(wanted) || (std::isnan(wanted.real) && std::isnan(got))) continue;
      const Step& step = steps[i % total - leaves];
      FAIL() << "operation " << int{step.op} << " on " << name_of(own[step.a].type) << " "
             << bits_of(own[step.a]) << " (node " << step.a << ") and " << name_of(own[step.b].type) << " "
             << bits_of(own[step.b]) << " (node " << step.b << ") gave " << cells[i] << ", not "
             << bits_of(wanted);
    }
  }
}

TEST_P(Arithmetic, WideBitOperations) {
  const auto x = put<u64>({0, 1, 0xFEDCBA9876543210, ~u64{0}});
  const std::array<aw::Array<u64>, 4> out{{{stream, 4}, {stream, 4}, {stream, 4}, {stream, 4}}};
  aw::transform(stream, x, aw::zip(out[0], out[1], out[2], out[3]), [](auto v) {
    return std::tuple{bit_reverse(v), mul_high(v, v), countr_zero(v),
                      mul_high(bit_reverse(aw::cast<u32>(v)), 16U)};
  });
  EXPECT_TRUE(same<u64>(get(out[0]), {0, u64{1} << 63, 0x084C2A6E195D3B7F, ~u64{0}}));
  EXPECT_TRUE(same<u64>(get(out[1]), {0, 0, 0xFDBAC097C8DC5ACC, ~u64{1}}));
  EXPECT_TRUE(same<u64>(get(out[2]), {64, 0, 4, 0}));
  EXPECT_TRUE(same<u64>(get(out[3]), {0, 8, 0, 15}));
}

TEST_P(Arithmetic, AWidenedIntegerKeepsItsSign) {
  const auto describe = [](auto narrow) {
    using std::max;
    using std::min;
    const auto wide = narrow + i64{0};
    return (wide < 0) + 2 * (wide <= -5) + 4 * (wide > 1) + 8 * (wide < i64{1} << 31) +
           16 * min(wide, i64{3}) + 1024 * max(wide, i64{-2});
  };
  const std::vector<i32> values{28, 0, 1, -1, -5, INT32_MAX, INT32_MIN};
  std::vector<i64> expected;
  std::ranges::transform(values, std::back_inserter(expected), describe);
  const aw::Array<i64> found{stream, values.size()};
  aw::transform(stream, put(values), found, describe);
  EXPECT_TRUE(same(get(found), expected));
}

TEST_P(Arithmetic, ProductsAreRoundedBeforeTheyAreAdded) {
  const auto x = put<float>({1 + 0x1p-12F, 1 + 0x1p-12F});
  aw::transform(stream, x, x, [](auto v) { return v * v - 1; });
  EXPECT_EQ(get(x)[0], 0x1p-11F);
}

}  // namespace
