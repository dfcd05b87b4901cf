// The library's own kernels under the inspector.

#include <anywarp/inspect.hpp>

#include "support/geometry.hpp"

namespace {

using aw::inspect::Counters;
using aw::inspect::Inspection;
using aw::inspect::Report;

class Inspected : public OnDevice {
 protected:
  void SetUp() override {
    if (device.info().api != aw::Api::sim) GTEST_SKIP() << "only the sim device is inspected";
    if (setting("ANYWARP_THREADS", "") != "1")
      GTEST_SKIP() << "unless ANYWARP_THREADS is 1, blocks poll a varying number of times";
  }

  /// The call has no fault. It moves at most `sectors` for each element, and `wavefronts` for each ideal one.
  void expect_within_budget(std::size_t count, double sectors, double wavefronts,
                            const std::function<void()>& call) {
    const Inspection inspection;
    call();
    const Report report = inspection.report();
    Counters all;
    for (const aw::inspect::Launch& launch : report.launches) {
      all += launch.counters;
      EXPECT_TRUE(launch.faults.empty()) << Report{{launch}}.text();
    }
    ASSERT_GT(all.shared_requests, 0U);
    EXPECT_LE(static_cast<double>(all.sectors()) / count, sectors) << report.text();
    EXPECT_LE(static_cast<double>(all.shared_wavefronts) / all.shared_wavefronts_ideal, wavefronts)
        << report.text();
  }

  template <class T>
  void check_product(double sectors, double wavefronts) {
    const aw::View<T> a = put(random<T>(512 * 128)).reshape({512, 128});
    const aw::Array<float> c(stream, {512, 512});
    expect_within_budget(c.size(), sectors, wavefronts, [&] { aw::gemm(stream, a, a.transpose(), c); });
  }
};
INSTANTIATE_TEST_SUITE_P(, Inspected, testing::ValuesIn(targets()));

class Strict : public OnDevice {
 protected:
  void SetUp() override {
    if (device.info().api != aw::Api::sim || setting("ANYWARP_INSPECT", "") != "strict")
      GTEST_SKIP() << "it needs the sim device, with ANYWARP_INSPECT=strict";
  }

  /// Runs 64 threads of a kernel with that body.
  void run(const std::string& body) {
    const std::string source = "extern \"C\" __global__ void run(int* out) {" + body + "}";
    aw::NativeKernel(aw::Api::cuda, source, {.block = 64, .entry = "run"})(stream, {.blocks = 1},
                                                                           aw::Array<i32>(stream, 64));
    stream.sync();
  }
};
INSTANTIATE_TEST_SUITE_P(, Strict, testing::ValuesIn(targets()));

TEST_P(Strict, ARaceThrows) {
  const std::string writes = "__shared__ int slots[64]; slots[threadIdx.x] = threadIdx.x + 1;";
  const std::string reads = "out[threadIdx.x] = slots[63 - threadIdx.x];";
  EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, {"race", "slots"}, [&] { run(writes + reads); }));
  EXPECT_NO_THROW(run(writes + "__syncthreads();" + reads));
}

TEST_P(Strict, OnlyTheCardsOwnInstructionsRun) {
  const auto waits_for_copies = [&] { run(R"(asm volatile("cp.async.wait_all;");)"); };
  if (can().matrices.ptx_architecture >= 80) {
    EXPECT_NO_THROW(waits_for_copies());
  } else {
    EXPECT_TRUE(fails(aw::ErrorCode::invalid_kernel, {"sm_80"}, waits_for_copies));
  }
}

// Reading and writing 4 bytes an element takes 0.25 sectors.

TEST_P(Inspected, Transpose) {
  const aw::View<float> in = put(random<float>(512 * 256)).reshape({512, 256});
  const aw::Array<float> out(stream, {256, 512});
  expect_within_budget(in.size(), 0.25, 1, [&] { aw::matrix_transpose(stream, in, out); });
}

TEST_P(Inspected, Scan) {
  const auto values = put(random<u32>(1 << 18));
  expect_within_budget(values.size(), 0.27, 1, [&] { aw::inclusive_scan(stream, values, values); });
}

// Random digits meet in banks.
TEST_P(Inspected, SortsOfKeysAndOfPairs) {
  const auto keys = put(random<u32>(1 << 19));
  const auto values = put(random<u32>(keys.size()));
  expect_within_budget(keys.size(), 3, 2.1, [&] { aw::sort_pairs(stream, keys, values); });
  expect_within_budget(keys.size(), 1.7, 2.1, [&] { aw::sort(stream, values); });
}

TEST_P(Inspected, TheSortByBuckets) {
  stream = tuned({{"bucket_sort.from", 1}});
  const auto keys = put(random<u32>(1 << 19));
  expect_within_budget(keys.size(), 1, 2.6, [&] { aw::sort(stream, keys); });
}

TEST_P(Inspected, ProductsInThreadsAndOnFragments) {
  check_product<float>(1.25, 1);
  check_product<aw::half>(0.42, 1.13);  // The results leave shared memory with a two-way conflict.
}

TEST_P(Inspected, TheBuildOfATree) {
  const Mesh mesh = random_triangles(5000, bits);
  const auto vertices = put(mesh.vertices);
  const auto triangles = put(mesh.triangles);
  expect_within_budget(triangles.size(), 45, 1.12, [&] { const aw::Bvh bvh(stream, vertices, triangles); });
}

TEST_P(Inspected, AUsersRaceAndOverrunHaveTheirCppLines) {
  const unsigned first_line = __LINE__ + 3;
  const aw::Kernel mirror{{.block = 64, .name = "mirror"}, [](aw::Out<int> values) {
                            const aw::Shared<int> staged{64};
                            staged[aw::thread_id()] = values[aw::thread_id()];
                            values[aw::thread_id()] = staged[63 - aw::thread_id()];
                          }};
  const Inspection inspection;
  mirror(stream, {.blocks = 1}, put(counting<int>(64)));
  const Report report = inspection.report();
  const auto race = std::ranges::find(report.launches.at(0).faults, "race", &aw::inspect::Fault::kind);
  ASSERT_NE(race, report.launches[0].faults.end()) << report.text();
  EXPECT_TRUE(race->where.file.ends_with("inspection_test.cpp"));
  EXPECT_EQ(std::minmax({race->where.line, race->other.value().line}), std::pair(first_line, first_line + 1));
  EXPECT_EQ(Report::from_json(report.json()).json(), report.json());

  aw::Kernel{{.block = 64, .bounds_checks = false}, [](aw::Out<int> values) {
               values[aw::thread_id() + 5000] = 1;
             }}(stream, {.blocks = 1}, put(counting<int>(64)));
  EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, {"inspection_test.cpp", "out-of-bounds", "byte 20000"},
                    [&] { stream.sync(); }));
  EXPECT_EQ(get(put<int>({7})), std::vector{7});
}

TEST_P(Inspected, AFaultComesFromItsOwnStreamsDownload) {
  const Inspection quiet;
  const auto kept = put<int>({7});
  aw::Kernel{{.block = 64, .bounds_checks = false}, [](aw::Out<int> values) {
               values[aw::thread_id() + 5000] = 1;
             }}(stream, {.blocks = 1}, put(counting<int>(64)));
  device.trim();  // It waits for that stream.
  EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, {"out-of-bounds"}, [&] { get(kept); }));
  EXPECT_EQ(get(kept), std::vector{7});
}

}  // namespace
