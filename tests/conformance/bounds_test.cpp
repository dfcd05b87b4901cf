// Users' kernels touch no memory outside their arrays, and run the threads that they were asked to.

#include "support/on_device.hpp"

namespace {

DEVICE_SUITE(Bounds);

testing::AssertionResult faults(aw::Stream& stream, const std::vector<std::string>& parts) {
  return fails(aw::ErrorCode::kernel_fault, parts, [&] { stream.sync(); });
}

TEST_P(Bounds, ABadAccessIsNotMadeAndTheNextWaitNamesItsLine) {
  const std::string line = "bounds_test.cpp:" + std::to_string(__LINE__ + 2);
  const aw::Kernel shift{{.block = 32}, [](aw::In<u32> in, aw::Out<u32> out, aw::Value<int> by) {
                           out[aw::global_id() + by] = in[aw::global_id()];
                         }};
  const auto in = put(counting<u32>(10));
  const Guarded<u32> out(stream, 10);
  shift(stream, {.threads = 10}, in, out.view, 0);
  EXPECT_TRUE(same(out.read(), counting<u32>(10)));

  shift(stream, {.threads = 10}, in, out.view, 1);
  EXPECT_TRUE(faults(stream, {line, "write at index 10 of an array of 10", "thread 9"}));
  shift(stream, {.threads = 10}, in, out.view, -1);
  EXPECT_TRUE(faults(stream, {"write at index -1 of"}));
  shift(stream, {.threads = 10}, in.slice(0, 9), out.view, 0);
  EXPECT_TRUE(faults(stream, {line, "read at index 9 of an array of 9"}));
  EXPECT_TRUE(same(out.read(), {0, 1, 2, 3, 4, 5, 6, 7, 8, 0}));
}

TEST_P(Bounds, EveryKindOfArrayAndAccessIsChecked) {
  const aw::Kernel probe{
      {.block = 1}, [](aw::Out<u32> out, aw::In<Affine<u32>> pairs, aw::Value<int> kind, aw::Value<i64> at) {
        const aw::Shared<u32> shared{8};
        const aw::Local<u32> local{8};
        const aw::Constant<u32> table{0, 1, 2, 3, 4, 5, 6, 7};
        aw::when(kind == 0, [&] { shared[at] = 1; });
        aw::when(kind == 1, [&] { local[at] = 1; });
        aw::when(kind == 2, [&] { out[0] = table[at]; });
        aw::when(kind == 3, [&] { atomic_add(out[at], 1); });
        aw::when(kind == 4, [&] { out[0] = pairs[at].shift; });
        aw::when(kind == 5, [&] { out[0] = out.load_vector<4>(at)[3]; });
        aw::when(kind == 6, [&] { out.store_vector(at, std::array{1U, 2U, 3U, 4U}); });
      }};
  const Guarded<u32> out(stream, 8);
  const auto pairs = put(std::vector<Affine<u32>>(8));
  for (int kind = 0; kind <= 6; ++kind) {
    probe(stream, {.blocks = 1}, out.view, pairs, kind, 4);
    stream.sync();
    for (const i64 at : {i64{8}, i64{-4}, i64{1} << 32, std::numeric_limits<i64>::min()}) {
      probe(stream, {.blocks = 1}, out.view, pairs, kind, at);
      EXPECT_TRUE(faults(stream, {"at index " + std::to_string(at) + " of an array of 8"})) << kind;
    }
  }
  probe(stream, {.blocks = 1}, out.view, pairs, 5, 1);
  EXPECT_TRUE(faults(stream, {"not aligned to 16 bytes"}));
  probe(stream, {.blocks = 1}, out.view.slice(0, 7), pairs, 6, 4);
  EXPECT_TRUE(faults(stream, {"at index 4 of an array of 7"}));
  EXPECT_TRUE(same(out.read(), {0, 99, 99, 99, 1, 2, 3, 4}));
}

TEST_P(Bounds, ChecksMayStandAmongBarriersInALoop) {
  const aw::Kernel offsets{
      {.block = 64}, [](aw::In<u32> in, aw::In<u32> table, aw::Out<u32> out) {
        aw::Var<u32> carry;
        aw::for_range(0U, in.size(), 64U * 8, [&](auto first) {
          const auto tile = aw::block_load(in.from(in[0]), first, 8, 0).map([&](auto i) { return table[i]; });
          const auto before = aw::block_exclusive_scan(tile, aw::plus);
          aw::block_store(out.from(in[1]), first, before.map([&](auto x) { return x + carry; }));
          carry += aw::block_reduce(tile, aw::plus);
        });
      }};
  const aw::Array<u32> out(stream, 600);
  offsets(stream, {.blocks = 1}, put(std::vector<u32>(600)), put<u32>({1}), out);
  EXPECT_TRUE(same(get(out), counting<u32>(600)));
}

TEST_P(Bounds, AnOperatorsTableIsChecked) {
  const auto x = put<i32>({0, 2, 3});
  aw::transform(stream, x, x, [](auto i) { return select(i < 3, aw::Constant<i32>{5, 1, 7}[i], 1); });
  EXPECT_TRUE(same(get(x), {5, 7, 1}));
  aw::transform(stream, x.slice(1, 3), x.slice(1, 3), [](auto i) { return aw::Constant<i32>{5, 6, 7}[i]; });
  EXPECT_TRUE(faults(stream, {"read at index 7 of an array of 3"}));
}

TEST_P(Bounds, AKernelMayOptOut) {
  const aw::Kernel beyond{{.block = 1, .bounds_checks = false}, [](aw::Out<u32> out) { out[1] = 7; }};
  const auto whole = put<u32>({0, 0});
  beyond(stream, {.blocks = 1}, whole.slice(0, 1));
  if (device.checked()) {
    EXPECT_TRUE(faults(stream, {"write at index 1 of an array of 1"}));
  } else {
    EXPECT_TRUE(same(get(whole), {0, 7}));
  }
}

// Kernels that trace alike share their code, so one that was proved right compiles nothing new.
TEST_P(Bounds, ProvedAccessesGetNoChecks) {
  if (!compiles_quickly() || device.checked()) GTEST_SKIP() << "the proof does not depend on the device";
  using Body = std::function<void(aw::In<float>, aw::Out<float>, aw::Value<int>)>;
  const std::vector<Body> bodies{
      [](auto in, auto out, auto /*n*/) { out[aw::global_id()] = in[aw::global_id()]; },
      [](auto in, auto out, auto /*n*/) {
        aw::for_range(aw::global_id(), in.size(), aw::grid_size(), [&](auto i) { out[i] += in[i]; });
      },
      [](auto in, auto out, auto n) {
        const aw::Value<int> i = aw::global_id();
        aw::for_range(-2, 3,
                      [&](auto step) { out[i] += in[clamp(i + step, 0, n - 1)] + in[(i + step + n) % n]; });
      },
      [](auto in, auto out, auto n) {
        const aw::Value<int> i = aw::global_id();
        out[i] = select(i > 0, in[i - 1], 0.0F) + select(i + 1 < n && in[i + 1] > 0, 1.0F, 0.0F);
      },
      [](auto in, auto out, auto n) {
        const aw::Shared<float> tile{32};
        const aw::Value<int> i = aw::global_id();
        tile[aw::thread_id()] = select(i < n, in[i], 0.0F);
        aw::sync_block();
        aw::when(i < n / 4,
                 [&] { out[i] = tile[31 - aw::thread_id()] + in.template load_vector<4>(4 * i)[1]; });
      },
      [](auto in, auto out, auto n) {
        aw::Var<int> j = aw::global_id();
        aw::while_loop([&] { return j < n && in[j] != 0; }, [&] { ++j; });
        out[aw::global_id()] = j;
      }};
  const auto in = put(random<float>(100));
  const auto out = put(random<float>(100));
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    aw::Kernel{{.block = 32, .bounds_checks = false}, bodies[i]}(stream, {.threads = 100}, in, out, 100);
    const u64 compiled = device.statistics().kernels_compiled;
    aw::Kernel{{.block = 32}, bodies[i]}(stream, {.threads = 100}, in, out, 100);
    EXPECT_EQ(device.statistics().kernels_compiled, compiled) << "kernel " << i;
  }
}

/// Traces a random integer expression, and random branches and loops around its use.
class RandomIndex {
 public:
  using Int = aw::Value<aw::Dynamic>;

  RandomIndex(u64 seed, const aw::Value<int>& number)
      : bits_(seed), values_{aw::global_id(), aw::thread_id(), number} {}

  void trace(const std::function<void(const aw::Value<i64>&)>& use, int depth = 3) {
    for (int i = 0; i < 2; ++i) values_.push_back(combined());
    if (depth == 0) return use(values_.back());
    const auto inner = [&] { trace(use, depth - 1); };
    const aw::Value<bool> test = condition();
    switch (bits_() % 6) {
      case 0: aw::when(test, inner); break;
      case 1: aw::when(test, [] {}).otherwise(inner); break;
      case 2: aw::when(test, aw::stop); return inner();
      case 3: {
        const aw::Value<int> first = pick() % 4;
        return aw::for_range(first, first + 4, 1 + static_cast<int>(bits_() % 2), [&](auto i) {
          values_.emplace_back(i);
          aw::when(condition(), bits_() % 2 == 0 ? aw::break_loop : aw::continue_loop);
          inner();
        });
      }
      case 4: {
        aw::Var<aw::Dynamic> changed = pick();
        return aw::for_range(0, 3, [&](auto /*round*/) {
          values_.emplace_back(changed);
          aw::when(condition(), [&] { changed = combined(); });
          values_.emplace_back(changed);
          inner();
        });
      }
      default: values_.push_back(select(test, pick(), combined())); return inner();
    }
  }

 private:
  Int pick() {
    if (bits_() % 4 == 0) return static_cast<int>(bits_() % 24) - 4;
    return values_[values_.size() - 1 - bits_() % std::min<std::size_t>(values_.size(), 5)];
  }

  Int combined() {
    constexpr std::array types{aw::DType::i32, aw::DType::u32, aw::DType::i64, aw::DType::u64, aw::DType::u8};
    const Int a = pick();
    const Int b = pick();
    const std::array<Int, 14> choices{
        a + b,     a - b,     a * b,  a / b,  a % b, a & b,  a | b,
        min(a, b), max(a, b), a << 2, a >> 1, ~a,    abs(a), aw::cast(a, types[bits_() % 5])};
    return choices[bits_() % choices.size()];
  }

  aw::Value<bool> condition() {
    const Int a = pick();
    const Int b = pick();
    const Int c = pick();
    const std::array<aw::Value<bool>, 7> choices{a < b,    a <= b,          a == b,        a != b,
                                                 !(a < b), a < b && b <= c, a < b || c < a};
    return choices[bits_() % choices.size()];
  }

  std::mt19937_64 bits_;
  std::vector<Int> values_;
};

TEST_P(Bounds, NoProofHidesABadAccess) {
  if (!compiles_quickly()) GTEST_SKIP() << "the proof does not depend on the device";
  constexpr i64 room = 1 << 12;
  const auto memory = put(std::vector<u32>(3 * room));
  const u64 seeds = std::stoull(setting("ANYWARP_TEST_SEEDS", "400"));
  u64 tried = 0;
  for (u64 seed = 0; seed < seeds; ++seed) {
    const aw::Grid grid{.threads = 5 + seed % 20};
    const int number = static_cast<int>(seed % 13) - 2;
    const auto extremes = put<i32>({room, -room});
    aw::Kernel{{.block = 8}, [&](aw::Out<i32> found, aw::Value<int> n) {
                 RandomIndex(seed, n).trace([&](const aw::Value<i64>& index) {
                   const aw::Value<i32> near = clamp(index, -room, room);
                   atomic_min(found[0], near);
                   atomic_max(found[1], near);
                 });
               }}(stream, grid, extremes, number);
    const std::vector<i32> ends = get(extremes);
    if (ends[0] > ends[1] || ends[0] == -room || ends[1] == room) continue;
    ++tried;
    const auto run = [&](i32 shift, std::size_t length) {
      aw::Kernel{
          {.block = 8}, [&](aw::Out<u32> out, aw::Value<int> n, aw::Value<int> by) {
            RandomIndex(seed, n).trace([&](const aw::Value<i64>& index) { atomic_add(out[index - by], 1); });
          }}(stream, grid, memory.slice(1, 1 + length), number, shift);
    };
    run(ends[0], ends[1] - ends[0] + 1);
    ASSERT_NO_THROW(stream.sync()) << seed;
    run(ends[0], ends[1] - ends[0]);
    ASSERT_TRUE(faults(stream, {"write"})) << seed;
    run(ends[0] + 1, 2 * room);
    ASSERT_TRUE(faults(stream, {"write at index -1"})) << seed;
  }
  EXPECT_GT(tried, seeds / 4);
}

TEST_P(Bounds, ConditionsLoadOnlyWhatCppWould) {
  const aw::Kernel kernel{
      {.block = 8}, [](aw::In<i32> x, aw::In<u8> wanted, aw::In<Affine<i32>> pairs, aw::Out<i32> out) {
        const aw::Value<int> j = aw::global_id();
        const auto inside = [&] { return j < x.size(); };
        const auto halved = [](const aw::Value<i32>& number) {
          aw::Var<i32> rest = number;
          aw::while_loop([&] { return rest % 2 == 0; }, [&] { rest /= 2; });  // It never ends for a zero.
          return aw::Value<i32>(rest);
        };
        aw::Var<bool> held = inside();
        aw::Var<i32> end = j;
        aw::while_loop([&] { return end < x.size() && x[end] != 1; }, [&] { ++end; });
        const std::array<aw::Value<i32>, 10> results{
            inside() && x[j] > 1,
            !inside() || x[j] + 1 == 3,
            held && (x[j] == 2 || x[x[j] - 1] == 2),
            select(inside(), x[j], -1),
            select(wanted[j] == 0, -1, 10 * x[j]),
            select(wanted[j], select(j > 0, x[j - 1], x[j]), -1),
            select(held, halved(x[j]), -1),
            select(inside(), pairs[x[j] - 1], Affine<aw::Value<i32>>{-1, -1}).shift,
            select(j == 0, x.load_vector<2>(2 * j)[1], -1),
            end};
        for (std::size_t i = 0; i < results.size(); ++i) out[4 * i + j] = results[i];
      }};
  const aw::Array<i32> out(stream, 40);
  kernel(stream, {.threads = 4}, put<i32>({2, 1}), put<u8>({1, 1, 0, 0}), put<Affine<i32>>({{0, 7}, {0, 8}}),
         out);
  EXPECT_TRUE(same(get(out), {1, 0, 0,  0,  1, 0, 1,  1,  1, 1, 0,  0,  2, 1,  -1, -1, 20, 10, -1, -1,
                              2, 2, -1, -1, 1, 1, -1, -1, 8, 7, -1, -1, 1, -1, -1, -1, 1,  1,  2,  3}));
}

TEST_P(Bounds, ALoadKeepsItsPlaceAmongStores) {
  const aw::Kernel kernel{{.block = 1}, [](aw::Out<i32> x) {
                            const aw::Value<i32> before = x[0];
                            x[0] = 5;
                            x[1] = select(x[0] == 5, before + 1, 0);
                          }};
  const auto x = put<i32>({1, 0});
  kernel(stream, {.blocks = 1}, x);
  EXPECT_TRUE(same(get(x), {5, 2}));
}

TEST_P(Bounds, ExactlyTheThreadsRunThatWereAskedFor) {
  const auto count = [](aw::Out<u32> out) {
    atomic_add(out[0], 1);
    for (const auto axis : {aw::Axis::x, aw::Axis::y, aw::Axis::z})
      atomic_max(out[1 + static_cast<int>(axis)], aw::grid_size(axis));
  };
  const auto run = [&](const aw::Kernel<void(aw::Out<u32>)>& kernel, const aw::Grid& grid) {
    const auto out = put<u32>({0, 0, 0, 0});
    kernel(stream, grid, out);
    return get(out);
  };
  const aw::Kernel plain{{.block = {8, 4, 2}}, count};
  EXPECT_TRUE(same(run(plain, {.threads = {11, 5, 3}}), {165, 11, 5, 3}));
  EXPECT_TRUE(same(run(plain, {.threads = 1}), {1, 1, 1, 1}));
  EXPECT_TRUE(same(run(plain, {.blocks = 2}), {128, 16, 4, 2}));

  // These are the same on a device whose warps have one lane.
  const std::vector<std::function<void()>> collectives{
      aw::sync_block, aw::sync_warp, [] { aw::warp_reduce(aw::lane_id(), aw::plus); },
      [] { aw::warp_inclusive_scan(aw::lane_id(), aw::plus); }, [] { aw::ballot(true); }};
  for (const auto& collective : collectives) {
    const aw::Kernel together{{.block = 64}, [&](aw::Out<u32> out) {
                                collective();
                                count(out);
                              }};
    EXPECT_TRUE(same(run(together, {.threads = 65}), {128, 128, 1, 1}));
  }
}

}  // namespace
