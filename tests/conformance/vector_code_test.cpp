// Cases for which the cpu device's compiler has paths of their own. Every device must agree.

#include "support/on_device.hpp"

namespace {

DEVICE_SUITE(VectorCode);

template <class T>
void check_quotients(aw::Stream& stream, std::mt19937_64& bits) {
  using Limits = std::numeric_limits<T>;
  const auto of_any_size = [&] { return static_cast<T>(static_cast<T>(bits()) >> bits() % (8 * sizeof(T))); };
  std::vector<T> dividends{Limits::max(), Limits::min(), Limits::max(), Limits::min(), Limits::min()};
  std::vector<T> divisors{1, 1, Limits::max(), std::is_signed_v<T> ? Limits::min() : T{2}, 3};
  while (dividends.size() < 30'000) {
    const T divisor = of_any_size();
    if (divisor == 0 || divisor == T(-1)) continue;
    // A rounded estimate goes wrong next to a multiple, if anywhere.
    const auto multiple = static_cast<u64>(of_any_size() / divisor * divisor);
    for (const u64 offset : {~u64{0}, u64{0}, u64{1}}) {
      dividends.push_back(static_cast<T>(multiple + offset));
      divisors.push_back(divisor);
    }
  }
  std::vector<T> expected(dividends.size());
  std::ranges::transform(dividends, divisors, expected.begin(), std::divides());
  const aw::Array<T> quotients(stream, dividends.size());
  aw::transform(stream, aw::upload(stream, dividends), aw::upload(stream, divisors), quotients,
                [](auto a, auto b) { return a / b; });
  EXPECT_TRUE(same(aw::download(stream, quotients), expected));
}

TEST_P(VectorCode, QuotientsAreExactBesideEveryMultiple) {
  check_quotients<u32>(stream, bits);
  check_quotients<i32>(stream, bits);
  check_quotients<u64>(stream, bits);
  check_quotients<i64>(stream, bits);
}

template <class Byte, class Short, class Float>
struct Record {
  Byte a, b;
  Short c;
  Float d, e, f, g, h;
};
using HostRecord = Record<i8, i16, float>;

TEST_P(VectorCode, StructsOfMixedFieldsMoveWhole) {
  static constexpr u32 count = 101;
  std::vector<HostRecord> records(count);
  for (HostRecord& record : records) {
    const std::vector<float> floats = random<float>(5);
    record = {static_cast<i8>(bits()),
              static_cast<i8>(bits()),
              static_cast<i16>(bits()),
              floats[0],
              floats[1],
              floats[2],
              floats[3],
              floats[4]};
  }
  const aw::Kernel move{
      {}, [](aw::In<HostRecord> in, aw::Out<HostRecord> in_order, aw::Out<HostRecord> scattered) {
        const auto i = aw::global_id();
        auto record = in[i * i % count];
        record.c = aw::cast<i16>(record.a + record.b);
        in_order.store(i, record);
        scattered.store(i * 13 % count, in[i]);
      }};
  std::vector<HostRecord> in_order(count);
  std::vector<HostRecord> scattered(count);
  for (u32 i = 0; i < count; ++i) {
    in_order[i] = records[i * i % count];
    in_order[i].c = static_cast<i16>(in_order[i].a + in_order[i].b);
    scattered[i * 13 % count] = records[i];
  }
  const aw::Array<HostRecord> first(stream, count);
  const aw::Array<HostRecord> second(stream, count);
  move(stream, {.threads = count}, put(records), first, second);
  EXPECT_TRUE(same(get(first), in_order));
  EXPECT_TRUE(same(get(second), scattered));
}

TEST_P(VectorCode, AdditionsReachAnArrayThatIsOnlyAddedTo) {
  const aw::Kernel deposit{{}, [](aw::Out<float> mass, aw::Out<i32> counts) {
                             const auto cell = aw::global_id() % 7;
                             atomic_add(mass[cell], 0.5F);
                             atomic_add(counts[cell], -1);
                           }};
  // Few threads add to the arrays themselves, and many to copies.
  for (const int rounds : {1, 20'000}) {
    const auto mass = put<float>({1, 1, 1, 1, 1, 1, 1, -0.0F, 5});
    const auto counts = put(std::vector<i32>(9, 3));
    deposit(stream, {.threads = 7 * rounds}, mass.slice(0, 8), counts.slice(1, 9));
    std::vector<float> expected_mass(7, 1 + 0.5F * static_cast<float>(rounds));
    expected_mass.insert(expected_mass.end(), {-0.0F, 5});
    std::vector<i32> expected_counts(9, 3 - rounds);
    expected_counts.front() = expected_counts.back() = 3;
    EXPECT_TRUE(same(get(mass), expected_mass));
    EXPECT_TRUE(same(get(counts), expected_counts));
  }
}

}  // namespace
