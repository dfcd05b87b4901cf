#include "support/on_device.hpp"

namespace {

DEVICE_SUITE(Kernels);

TEST_P(Kernels, GridStrideLoopAndBlockReduce) {
  const aw::Kernel peak{{.block = 128}, [](aw::In<float> x, aw::Out<float> peaks) {
                          aw::Var<float> best = -INFINITY;
                          aw::for_range(aw::global_id(), x.size(), aw::grid_size(),
                                        [&](auto i) { best = max(best, x[i]); });
                          best = aw::block_reduce(best, aw::maximum);
                          aw::when(aw::thread_id() == 0, [&] { peaks[aw::block_id()] = best; });
                        }};
  const auto x = random<float>(10'001);
  const aw::Array<float> peaks(stream, 9);
  peak(stream, {.blocks = 9}, put(x), peaks);
  EXPECT_EQ(std::ranges::max(get(peaks)), std::ranges::max(x));
}

TEST_P(Kernels, ThreeDimensionalGrid) {
  using aw::Axis;
  const aw::Kernel label{
      {.block = {4, 3, 5}}, [](aw::Out<u32> out, aw::Value<u32> width, aw::Value<u32> height) {
        const auto x = aw::global_id(Axis::x);
        const auto y = aw::global_id(Axis::y);
        const auto z = aw::global_id(Axis::z);
        aw::when(x >= width || y >= height, aw::stop);
        out[(z * height + y) * width + x] = x + 100 * y + 10'000 * z + 1'000'000 * aw::block_count(Axis::y);
      }};
  const Guarded<u32> out(stream, std::size_t{37} * 29 * 45);
  label(stream, {.threads = {37, 29, 45}}, out.view, 37, 29);
  const auto labels = out.read();
  for (u32 i = 0; i < labels.size(); ++i)
    ASSERT_EQ(labels[i], i % 37 + 100 * (i / 37 % 29) + 10'000 * (i / 37 / 29) + 10'000'000);
}

TEST_P(Kernels, MoreThan65535BlocksOnEachAxis) {
  const aw::Kernel mark{{.block = 1}, [](aw::Out<u32> out) {
                          const auto i = aw::block_id(aw::Axis::x) + aw::block_id(aw::Axis::y) +
                                         aw::block_id(aw::Axis::z);
                          out[i] += i;
                        }};
  const auto out = put(std::vector<u32>(70'000));
  for (const aw::Dim3 blocks : {aw::Dim3{70'000}, aw::Dim3{1, 70'000}, aw::Dim3{1, 1, 70'000}, aw::Dim3{0}})
    mark(stream, {.blocks = blocks}, out);
  const auto marks = get(out);
  for (u32 i = 0; i < marks.size(); ++i) ASSERT_EQ(marks[i], 3 * i);
}

TEST_P(Kernels, DivergentLoopsWithBreakAndContinue) {
  const aw::Kernel walk{
      {.block = 96}, [](aw::Out<i32> out) {
        const aw::Value<i32> id = aw::global_id();
        aw::Var<i32> sum;
        aw::for_range(0, id % 13, [&](auto i) {
          aw::when(i == id % 3, aw::continue_loop);
          aw::for_range(0, 4,
                        [&](auto j) {
                          aw::when((i + j + id) % 5 == 0, aw::break_loop).otherwise([&] { sum += i * j; });
                        },
                        {.unroll = true});
          aw::when(sum > 60, aw::break_loop);
          sum ^= 1;
        });
        out[id] = sum;
      }};
  const aw::Array<i32> out(stream, 192);
  walk(stream, {.blocks = 2}, out);
  std::vector<i32> expected(192);
  for (int id = 0; id < 192; ++id) {
    int& sum = expected[id];
    for (int i = 0; i < id % 13; ++i) {
      if (i == id % 3) continue;
      for (int j = 0; j < 4 && (i + j + id) % 5 != 0; ++j) sum += i * j;
      if (sum > 60) break;
      sum ^= 1;
    }
  }
  EXPECT_TRUE(same(get(out), expected));
}

TEST_P(Kernels, TwoHalvesGoToSharedMemoryAsOneVector) {
  const aw::Kernel swap{{.block = 32}, [](aw::Out<float> data) {
                          const aw::Shared<aw::half> tile{64};
                          const auto t = 2 * aw::thread_id();
                          tile.store_vector(
                              t, std::array{aw::cast<aw::half>(data[t + 1]), aw::cast<aw::half>(data[t])});
                          aw::sync_block();
                          for (u32 i = 0; i < 2; ++i) data[t + i] = tile[62 - t + i];
                        }};
  const auto data = put(counting<float>(64));
  swap(stream, {.blocks = 1}, data);
  EXPECT_TRUE(same(get(data.reverse()), counting<float>(64)));
}

TEST_P(Kernels, ABarrierOrdersStoresBeforeAtomicsAndOtherViewsOfThem) {
  const aw::Kernel pass{{.block = 128}, [](aw::Out<u32> count, aw::Out<u32> to, aw::In<u32> from) {
                          aw::when(aw::thread_id() == 127, [&] { count[0] = 0; });
                          to[aw::thread_id()] = aw::thread_id();
                          aw::sync_block();
                          atomic_add(count[0], from[aw::thread_id() ^ 64]);
                        }};
  const auto count = put<u32>({99});
  const auto both = put(std::vector<u32>(128, 7));
  pass(stream, {.blocks = 1}, count, both, both);
  EXPECT_TRUE(same(get(count), {127 * 64}));
}

// PoCL 7 would load again after the barrier.
TEST_P(Kernels, ALoadedValueOutlivesLaterStoresToItsPlace) {
  const aw::Kernel swap{{.block = 64}, [](aw::Out<u32> from_shared, aw::Out<u32> from_global) {
                          const aw::Shared<u32> tile{64};
                          const auto t = aw::thread_id();
                          tile[t] = t;
                          aw::sync_block();
                          const auto shared = tile[t ^ 1];
                          const auto global = from_global[t ^ 1];
                          aw::sync_block();
                          tile[t] = 1000;
                          from_global[t] = global;
                          aw::sync_block();
                          from_shared[t] = shared + tile[63 - t];
                        }};
  const aw::Array<u32> from_shared(stream, 64);
  const auto from_global = put(counting<u32>(64));
  swap(stream, {.blocks = 1}, from_shared, from_global);
  std::vector<u32> swapped(64);
  for (u32 t = 0; t < 64; ++t) swapped[t] = t ^ 1;
  EXPECT_TRUE(same(get(from_global), swapped));
  for (u32& value : swapped) value += 1000;
  EXPECT_TRUE(same(get(from_shared), swapped));
}

TEST_P(Kernels, SharedLocalAndConstantArrays) {
  const aw::Kernel mix{{.block = 64}, [](aw::Out<float> data) {
                         const aw::Shared<float> tile{64};
                         const aw::Local<i16> own{4};
                         const aw::Constant<float> weights{0.5F, -2.0F, 4.0F};
                         const auto t = aw::thread_id();
                         tile[t] = data[t];
                         for (int i = 0; i < 4; ++i) own[i] = t * i - 70;
                         const auto first = own[0];  // A copy, as in C++.
                         own[0] = own[t % 4];
                         aw::sync_block();
                         const auto four = tile.load_vector<4>(60 - t / 4 * 4);
                         data[t] = tile[63 - t] * weights[t % 3] + own[0] + first + four[1];
                       }};
  const auto data = put(counting<float>(64));
  mix(stream, {.blocks = 1}, data);
  const auto result = get(data);
  for (int t = 0; t < 64; ++t) {
    const int rest = t * (t % 4) - 140 + 61 - t / 4 * 4;
    ASSERT_EQ(result[t], ((63.0 - t) * std::array{0.5, -2.0, 4.0}[t % 3]) + rest);
  }
}

TEST_P(Kernels, VectorAccessesOfEveryWidth) {
  for_types<i8, u16, float, i64>([&]<class T>(T) {
    const aw::Kernel reverse{{.block = 32}, [](aw::In<T> in, aw::Out<T> out) {
                               auto values = in.template load_vector<8>(aw::thread_id() * 8);
                               std::ranges::reverse(values);
                               out.store_vector(248 - aw::thread_id() * 8, values);
                             }};
    auto x = random<T>(256);
    const aw::Array<T> out(stream, 256);
    reverse(stream, {.blocks = 1}, put(x), out);
    std::ranges::reverse(x);
    EXPECT_TRUE(same(get(out), x));
  });
}

// Each kernel reads a place, writes it in another way, and reads it again. The compiler cannot tell that the
// two indices are equal.
TEST_P(Kernels, EveryKindOfAccessSeesTheOthers) {
  const auto expect_seen = [&]<class T>(T, const char* what, auto read, auto write) {
    const aw::Kernel change{{.block = 1},
                            [=](aw::Out<T> x, aw::Out<float> seen, aw::Value<u32> i, aw::Value<u32> j) {
                              const aw::Value<float> before = read(x, i);
                              write(x, j);
                              seen[0] = 10 * before + read(x, i);
                            }};
    const aw::Array<float> seen(stream, 1);
    change(stream, {.blocks = 1}, put(std::vector<T>(8, T(1))), seen, 4U, 4U);
    EXPECT_EQ(get(seen)[0], 12) << what;
  };
  const auto load = [](auto& x, auto i) { return aw::cast<float>(x[i]); };
  const auto store = [](auto& x, auto i) { x[i] = 2; };
  const auto load_two = [](auto& x, auto i) { return aw::cast<float>(x.template load_vector<2>(i)[0]); };
  const auto store_two = [](auto& x, auto i) {
    x.store_vector(i, std::array<aw::Value<u16>, 2>{u16{2}, u16{2}});
  };
  expect_seen(u16{}, "a load of one word", load_two, store);
  expect_seen(u16{}, "a store of one word", load, store_two);
  expect_seen(0.0F, "a load of two words", load_two, store);
  expect_seen(0.0F, "an atomic store", load, [](auto& x, auto i) { aw::atomic_store(x[i], 2.0F); });
  expect_seen(0.0F, "an atomic sum", load, [](auto& x, auto i) { aw::atomic_add(x[i], 1.0F); });
}

TEST_P(Kernels, StructElementsAndAliasedArguments) {
  const aw::Kernel square{
      {.block = 3}, [](aw::In<Affine<u32>> in, aw::Out<Affine<u32>> out, aw::Value<i8> extra) {
        const aw::Shared<Affine<u32>> staged{3};
        staged.store(aw::thread_id(), in[aw::thread_id()]);
        aw::sync_block();
        const auto map = staged.load(2 - aw::thread_id());
        out.store(aw::thread_id(), {compose(map, map).scale, compose(map, map).shift + extra});
      }};
  const auto maps = put<Affine<u32>>({{1, 2}, {3, 4}, {5, 6}});
  square(stream, {.blocks = 1}, maps, maps, -1);
  EXPECT_TRUE(same<Affine<u32>>(get(maps), {{25, 35}, {9, 15}, {1, 3}}));
}

TEST_P(Kernels, IntegerAtomics) {
  for_types<i32, u64>([&]<class T>(T) {
    if (sizeof(T) == 8 && !can().atomics64) return;
    const aw::Kernel tally{
        {.block = 64}, [](aw::Out<T> out) {
          const aw::Value<T> id = aw::global_id();
          const aw::Shared<T> local{1};
          aw::when(aw::thread_id() == 0, [&] { atomic_store(local[0], 0); });
          aw::sync_block();
          atomic_add(local[0], id);
          aw::sync_block();
          aw::when(aw::thread_id() == 0, [&] { atomic_add(out[0], atomic_load(local[0])); });
          atomic_min(out[1], id - 5);
          atomic_max(out[2], id - 5);
          atomic_or(out[3], aw::cast<T>(1) << id % 20);
          atomic_and(out[4], ~(aw::cast<T>(1) << id % 3));
          atomic_xor(out[5], id + 1);
          atomic_add(out[7], atomic_exchange(out[6], 1));
          aw::when(atomic_compare_exchange(out[8], 0, 9) == 0, [&] { atomic_add(out[9], 1); });
        }};
    const auto out = put<T>({0, 50, 0, 0, 255, 0, 0, 0, 0, 0});
    tally(stream, {.blocks = 4}, out);
    constexpr bool is_signed = std::is_signed_v<T>;
    EXPECT_TRUE(same<T>(
        get(out), {32640, is_signed ? T(-5) : 0, is_signed ? 250 : T(-1), 0xFFFFF, 248, 256, 1, 255, 9, 1}));
  });
}

TEST_P(Kernels, FloatAtomics) {
  for_types<float, double>([&]<class T>(T) {
    const aw::Kernel tally{{.block = 32}, [](aw::Out<T> out) {
                             const aw::Shared<T> local{1};
                             aw::when(aw::thread_id() == 0, [&] { local[0] = 0; });
                             aw::sync_block();
                             atomic_add(local[0], 0.25);
                             aw::sync_block();
                             atomic_add(out[0], local[0]);
                             atomic_min(out[1], -aw::cast<T>(aw::global_id()));
                           }};
    const auto out = put<T>({0, 0});
    tally(stream, {.blocks = 3}, out);
    EXPECT_TRUE(same<T>(get(out), {768, -95}));
  });
}

TEST_P(Kernels, TheLastBlockSeesWhatTheOthersReleased) {
  const aw::Kernel finish{
      {.block = 1}, [](aw::Out<u32> parts, aw::Out<u32> done) {
        parts[aw::block_id()] = aw::block_id();
        aw::when(atomic_add(done[0], 1, {.order = aw::MemoryOrder::acquire_release}) == aw::block_count() - 1,
                 [&] { aw::for_range(0U, aw::block_count(), [&](auto i) { done[1] += parts[i]; }); });
      }};
  const auto done = put<u32>({0, 0});
  finish(stream, {.blocks = 1000}, aw::Array<u32>(stream, 1000), done);
  EXPECT_TRUE(same(get(done), {1000U, 499'500U}));
}

TEST_P(Kernels, WarpsMayPassUnequalNumbersOfFencesAndWarpBarriers) {
  const aw::Kernel uneven{{.block = 128}, [](aw::Out<u32> out) {
                            const aw::Shared<u32> rounds{128};
                            const auto t = aw::thread_id();
                            rounds[t] = 0;
                            aw::when(t < 64, [&] {
                              aw::for_range(0U, aw::block_count() + 4, [&](auto /*round*/) {
                                aw::fence();
                                aw::fence(aw::Scope::block);
                                aw::sync_warp();
                                rounds[t] += 1;
                              });
                            });
                            aw::sync_block();
                            out[t] = rounds[127 - t];
                          }};
  const aw::Array<u32> out(stream, 128);
  uneven(stream, {.blocks = 1}, out);
  std::vector<u32> expected(64, 0);
  expected.resize(128, 5);
  EXPECT_TRUE(same(get(out), expected));
}

TEST_P(Kernels, PrintfReachesStandardOutputAtTheNextWait) {
  const aw::Kernel say{{.block = 8}, [](aw::Value<float> x) {
                         const auto t = aw::thread_id();
                         aw::when(t == 5, [&] {
                           aw::printf("%d: %.2f %d {%x}%%\n", t, x, aw::cast<i64>(t) * -3'000'000'000, 255);
                         });
                       }};
  testing::internal::CaptureStdout();
  say(stream, {.blocks = 2}, 1.5F);
  stream.sync();
  stream.sync();
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "5: 1.50 -15000000000 {ff}%\n5: 1.50 -15000000000 {ff}%\n");
}

TEST_P(Kernels, LongLoopsAreRightOrReported) {
  const aw::Kernel spin{{.block = 1}, [](aw::Out<u32> out, aw::Value<u32> rounds) {
                          aw::Var<u32> state;
                          aw::for_range(0U, rounds, [&](auto i) { state = state * 3 + i; });
                          out[0] = state;
                        }};
  const aw::Array<u32> out(stream, 1);
  for (const u32 rounds : {100'000U, 60'000U}) {
    u32 expected = 0;
    for (u32 i = 0; i < rounds; ++i) expected = expected * 3 + i;
    spin(stream, {.blocks = 1}, out, rounds);
    const bool is_reported =
        can().loop_limit != 0 && rounds > can().loop_limit &&
        fails(aw::ErrorCode::kernel_fault, {"65535 loop iterations"}, [&] { stream.sync(); });
    EXPECT_TRUE(is_reported || get(out)[0] == expected);
  }
}

TEST_P(Kernels, BadLaunches) {
  const aw::Kernel greedy{{.block = 32, .name = "greedy"},
                          [](aw::Out<u64> out) { out[0] = aw::Shared<u64>{1 << 20}[0]; }};
  const aw::Array<u64> x(stream, 8);
  EXPECT_TRUE(fails(aw::ErrorCode::unsupported, {"greedy", "8388608 bytes of shared"},
                    [&] { greedy(stream, {.blocks = 1}, x); }));
  EXPECT_TRUE(
      rejects({"greedy", "argument 1", "contiguous"}, [&] { greedy(stream, {.blocks = 1}, x.reverse()); }));
  EXPECT_TRUE(rejects({"either"}, [&] { greedy(stream, {}, x); }));
  EXPECT_TRUE(rejects({"-1"}, [&] { greedy(stream, {.blocks = -1}, x); }));
  EXPECT_TRUE(rejects({"2^62"}, [&] { greedy(stream, {.blocks = {1 << 22, 1 << 21, 1 << 21}}, x); }));
  EXPECT_TRUE(rejects({"1 to 1024"}, [&] { aw::Kernel({.block = {64, 64}}, [] {}); }));
}

}  // namespace
