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
    const T multiple = of_any_size() / divisor * divisor;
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
      {.block = 64}, [](aw::In<HostRecord> in, aw::Out<HostRecord> in_order, aw::Out<HostRecord> scattered) {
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
  const aw::Kernel deposit{{.block = 64}, [](aw::In<u32> divisor, aw::Out<float> mass, aw::Out<i32> counts) {
                             const auto cell = aw::global_id() % divisor[0];  // Which needs a bounds check.
                             atomic_add(mass[cell], 0.5F);
                             atomic_add(counts[cell], -1);
                           }};
  // Few threads add to the arrays themselves, and many to copies.
  for (const int rounds : {1, 20'000}) {
    const auto mass = put<float>({1, 1, 1, 1, 1, 1, 1, -0.0F, 5});
    const auto counts = put(std::vector<i32>(9, 3));
    deposit(stream, {.threads = 7 * rounds}, put<u32>({7}), mass.slice(0, 8), counts.slice(1, 9));
    std::vector<float> expected_mass(7, 1 + 0.5F * static_cast<float>(rounds));
    expected_mass.insert(expected_mass.end(), {-0.0F, 5});
    std::vector<i32> expected_counts(9, 3 - rounds);
    expected_counts.front() = expected_counts.back() = 3;
    EXPECT_TRUE(same(get(mass), expected_mass));
    EXPECT_TRUE(same(get(counts), expected_counts));
  }
}

TEST_P(VectorCode, LanesThatShareACounterEachGetTheirOwnPlaces) {
  const aw::Kernel append{{.block = 64}, [](aw::Out<u32> end, aw::Out<u32> queue) {
                            const aw::Value<u32> length = aw::global_id() % 3;
                            aw::when(length > 0, [&] {
                              const auto first = atomic_add(end[0], length);
                              aw::for_range(first, first + length, [&](auto i) { queue[i] += 1; });
                            });
                          }};
  const auto end = put<u32>({0});
  const auto queue = put(std::vector<u32>(3000));
  append(stream, {.threads = 3000}, end, queue);
  EXPECT_TRUE(same<u32>(get(end), {3000}));
  EXPECT_TRUE(same(get(queue), std::vector<u32>(3000, 1)));
}

TEST_P(VectorCode, ACounterThatSomeLanesSkipDiffersBetweenThem) {
  const aw::Kernel kernel{{.block = 64}, [](aw::Out<u32> out) {
                            aw::Var<u32> rounds = 0;
                            aw::for_range(0U, 4U, [&](auto i) {
                              aw::when(i < aw::thread_id() % 4, aw::continue_loop);
                              rounds += 1;
                            });
                            out[aw::thread_id()] = rounds;
                          }};
  const aw::Array<u32> out(stream, 64);
  kernel(stream, {.blocks = 1}, out);
  std::vector<u32> expected(64);
  for (u32 i = 0; i < 64; ++i) expected[i] = 4 - i % 4;
  EXPECT_TRUE(same(get(out), expected));
}

TEST_P(VectorCode, ALocalArrayIsIndexedBetweenBarriers) {
  const aw::Kernel kernel{{.block = {32, 2}}, [](aw::Out<i32> out) {
                            const aw::Local<i16> own{4};
                            const aw::Shared<i16> exchange{64};
                            const aw::Value<i16> id = aw::block_id() * 64 + aw::thread_rank();
                            for (int i = 0; i < 4; ++i) own[i] = i;
                            own[(aw::cast<i16>(aw::block_id()) + id) & 3] =
                                own[(id | aw::cast<i16>(aw::thread_id(aw::Axis::y))) & 3];
                            exchange[aw::thread_rank()] = own[1];
                            aw::sync_block();
                            out[id] = exchange[63 - aw::thread_rank()];
                          }};
  const aw::Array<i32> out(stream, 5 * 64);
  kernel(stream, {.blocks = 5}, out);
  std::vector<i32> expected(out.size());
  for (int id = 0; id < 5 * 64; ++id)
    expected[id ^ 63] = (id / 64 + id) % 4 == 1 ? (id | id / 32 % 2) % 4 : 1;
  EXPECT_TRUE(same(get(out), expected));
}

}  // namespace
