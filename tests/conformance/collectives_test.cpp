#include "support/on_device.hpp"

namespace {

DEVICE_SUITE(Collectives);

using Map = Affine<u32>;

TEST_P(Collectives, ShufflesVotesAndMatches) {
  constexpr u32 threads = 128;
  const aw::Kernel exchange{{.block = threads}, [](aw::In<u64> in, aw::Out<u64> out) {
                              const auto x = in[aw::thread_id()];
                              const aw::Out<u64> mine = out.from(aw::thread_id() * 8);
                              mine[0] = aw::shuffle(x, 1);
                              mine[1] = aw::shuffle_up(x, 2);
                              mine[2] = aw::shuffle_down(x, 3);
                              mine[3] = aw::shuffle_xor(x, 1);
                              mine[4] = aw::ballot(x % 3 == 0);
                              mine[5] = aw::warp_match(x, 2);
                              mine[6] = aw::warp_match((x & 1) << 40 | (x & 2) << 20);
                              mine[7] = aw::warp_any(x % 16 == 0) + 2 * aw::warp_all(x % 16 != 1);
                            }};
  const auto x = random<u64>(threads);
  const aw::Array<u64> out(stream, threads * 8);
  exchange(stream, {.blocks = 1}, put(x), out);

  const u32 lanes = can().warp_size;
  std::vector<u64> expected;
  for (u32 t = 0; t < threads; ++t) {
    const u32 lane = t % lanes;
    const u64* warp = &x[t - lane];
    const auto mask = [&](auto test) {
      u64 found = 0;
      for (u32 i = 0; i < lanes; ++i) found |= u64{test(warp[i])} << i;
      return found;
    };
    const u64 peers = mask([&](u64 v) { return v % 4 == x[t] % 4; });
    const u64 votes = (mask([](u64 v) { return v % 16 == 0; }) != 0 ? 1 : 0) +
                      (mask([](u64 v) { return v % 16 == 1; }) == 0 ? 2 : 0);
    expected.insert(expected.end(), {warp[1 % lanes], lane >= 2 ? warp[lane - 2] : x[t],
                                     lane + 3 < lanes ? warp[lane + 3] : x[t], warp[(lane ^ 1) % lanes],
                                     mask([](u64 v) { return v % 3 == 0; }), peers, peers, votes});
  }
  EXPECT_TRUE(same(get(out), expected));
}

// 50 threads are no whole number of warps on any device that has them.
TEST_P(Collectives, WarpAndBlockFoldsKeepOrder) {
  for (const u32 threads : {50U, std::min(can().max_block_size, 320U)}) {
    const aw::Kernel fold{{.block = threads}, [](aw::In<Map> in, aw::Out<Map> out) {
                            const auto x = in[aw::thread_id()];
                            const aw::Out<Map> mine = out.from(aw::thread_id() * 6);
                            mine.store(0, aw::warp_reduce(x, compose));
                            mine.store(1, aw::warp_inclusive_scan(x, compose));
                            mine.store(2, aw::warp_exclusive_scan(x, compose, {1, 0}));
                            mine.store(3, aw::block_reduce(x, compose));
                            mine.store(4, aw::block_inclusive_scan(x, compose));
                            mine.store(5, aw::block_exclusive_scan(x, compose, {1, 0}));
                          }};
    const auto x = random_affines(threads, bits);
    const aw::Array<Map> out(stream, threads * 6);
    fold(stream, {.blocks = 1}, put(x), out);

    const u32 lanes = threads % can().warp_size == 0 ? can().warp_size : 1;
    const auto total = [&](u32 begin, u32 end) {
      return std::accumulate(x.begin() + begin, x.begin() + end, Map{1, 0}, compose);
    };
    std::vector<Map> expected;
    for (u32 t = 0; t < threads; ++t) {
      const u32 warp = t / lanes * lanes;
      expected.insert(expected.end(), {total(warp, warp + lanes), total(warp, t + 1), total(warp, t),
                                       total(0, threads), total(0, t + 1), total(0, t)});
    }
    EXPECT_TRUE(same(get(out), expected)) << threads;
  }
}

TEST_P(Collectives, SumsOfBytesDoNotWrap) {
  const aw::Kernel sums{{.block = 64}, [](aw::In<u8> in, aw::Out<u32> out) {
                          const auto tile = aw::block_load(in, 0, 2, 0);
                          const auto byte = in[aw::thread_id()];
                          const std::array<aw::Value<u32>, 5> totals{
                              aw::block_reduce(tile, aw::plus), aw::block_reduce(byte > 0, aw::plus),
                              aw::block_exclusive_scan(byte, aw::plus), aw::block_reduce(byte, aw::maximum),
                              aw::warp_reduce(byte, aw::plus) / aw::warp_size()};
                          aw::when(aw::thread_id() == 63, [&] {
                            for (std::size_t i = 0; i < totals.size(); ++i) out[i] = totals[i];
                          });
                        }};
  const aw::Array<u32> out(stream, 5);
  sums(stream, {.blocks = 1}, put(std::vector<u8>(128, 200)), out);
  EXPECT_TRUE(same(get(out), {128 * 200, 64, 63 * 200, 200, 200}));
}

TEST_P(Collectives, TilesInALoop) {
  const aw::Kernel offsets{
      {.block = 64}, [](aw::In<u16> in, aw::Out<u32> out) {
        aw::Var<u32> carry;
        aw::for_range(0U, in.size(), 64U * 8, [&](auto first) {
          const auto tile = aw::block_load(in, first, 8, 0).map([](auto x) { return aw::cast<u32>(x); });
          aw::block_store(out, first,
                          aw::block_exclusive_scan(tile, aw::plus).map([&](auto x) { return x + carry; }));
          carry += aw::block_reduce(tile, aw::plus);
        });
      }};
  const auto x = random<u16>(2001);
  for (const int skip : {0, 1}) {
    const Guarded<u32> out(stream, 2001 - skip, 16 + skip);
    offsets(stream, {.blocks = 1}, put(x).slice(skip, 2001), out.view);
    std::vector<u32> expected(2001 - skip);
    std::exclusive_scan(x.begin() + skip, x.end(), expected.begin(), u32{0});
    EXPECT_TRUE(same(out.read(), expected));
  }
}

TEST_P(Collectives, RankSortsATileStably) {
  const aw::Kernel sort_tile{{.block = 128}, [](aw::In<u32> in, aw::Out<u32> out) {
                               const auto keys = aw::block_load(in, 0, 2, 0);
                               const auto ranks = aw::block_rank(keys, 5);
                               for (unsigned i = 0; i < keys.items(); ++i) out[ranks[i]] = keys[i];
                             }};
  auto x = random<u32>(256);
  const aw::Array<u32> out(stream, 256);
  sort_tile(stream, {.blocks = 1}, put(x), out);
  std::ranges::stable_sort(x, {}, [](u32 key) { return key % 32; });
  EXPECT_TRUE(same(get(out), x));
}

}  // namespace
