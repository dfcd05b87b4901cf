// Each test runs a job again and again, and fails a later call of the driver each time.

#include "driver_failures/failing_driver.hpp"
#include "support/on_device.hpp"

namespace {

using Job = std::function<void(aw::Stream&)>;

/// False if it threw what a failing driver may cause.
bool succeeds(const std::function<void()>& call) {
  try {
    call();
    return true;
  } catch (const aw::Error& error) {
    using enum aw::ErrorCode;
    EXPECT_TRUE(error.code() == out_of_memory || error.code() == driver || error.code() == no_device)
        << aw::name_of(error.code()) << " after " << FailingDriver::failed_call() << ": " << error.what();
    return false;
  }
}

void for_each_failure(const std::function<void(Failure, int good_calls)>& attempt) {
  for (const Failure failure : {Failure::no_memory, Failure::lost_device}) {
    int good_calls = 0;
    do {
      SCOPED_TRACE(testing::Message() << "call " << good_calls << " finds "
                                      << (failure == Failure::no_memory ? "no memory" : "the device lost"));
      attempt(failure, good_calls++);
    } while (!FailingDriver::failed_call().empty() && !testing::Test::HasFailure());
    ASSERT_GT(good_calls, 2) << "no call was failed";
  }
}

class Recovery : public OnDevice {
 protected:
  /// The job checks what it gets. It may throw while the driver fails, twice on one stream, and must then
  /// work on a new one, with no memory lost.
  static void survives(const aw::Device& on, const Job& job) {
    const auto run_anew = [&] {
      aw::Stream fresh(on);
      job(fresh);
    };
    run_anew();
    const std::size_t in_use = on.statistics().bytes_in_use;
    for_each_failure([&](Failure failure, int good_calls) {
      on.trim();
      {
        const FailingDriver driver(failure, good_calls);
        succeeds([&] {
          aw::Stream own(on);
          if (!succeeds([&] { job(own); })) job(own);
        });
      }
      run_anew();
      EXPECT_EQ(on.statistics().bytes_in_use, in_use);
    });
  }

  /// Other numbers each time, so that what a run left in memory is no right result of the next.
  std::vector<u32> numbers(std::size_t count = 20'000) { return random<u32>(count); }
};
INSTANTIATE_TEST_SUITE_P(, Recovery, testing::ValuesIn(targets()));

std::vector<u32> sums_of(std::vector<u32> values) {
  std::inclusive_scan(values.begin(), values.end(), values.begin());
  return values;
}

TEST_P(Recovery, OpsInARow) {
  const Job job = [&](aw::Stream& on) {
    std::vector<u32> values = numbers();
    const aw::Array<u32> x = aw::upload(on, values);
    aw::sort(on, x);
    aw::inclusive_scan(on, x, x);
    std::ranges::sort(values);
    EXPECT_TRUE(same(aw::download(on, x), sums_of(values)));
  };
  survives(device, job);
}

TEST_P(Recovery, CheckedMode) {
  survives(reopen([](auto& options) { options.checked = true; }), [&](aw::Stream& on) {
    const std::vector<u32> values = numbers(100);
    const aw::Array<u32> x = aw::upload(on, values);
    aw::copy(on, aw::upload(on, values), x);
    EXPECT_EQ(aw::reduce(on, x, aw::plus).read(on), sums_of(values).back());
  });
}

TEST_P(Recovery, StreamsThatShareMemory) {
  survives(device, [&](aw::Stream& on) {
    aw::Stream other(device);
    for (int round = 0; round < 2; ++round) {
      const std::vector<u32> values = numbers();
      const aw::Array<u32> x = aw::upload(other, values);
      const aw::Event uploaded = other.record();
      on.wait(uploaded);
      aw::inclusive_scan(on, x, x);
      const double between = on.record().seconds_since(uploaded);
      EXPECT_GE(between, 0);
      EXPECT_LT(between, 600);
      EXPECT_TRUE(same(aw::download(on, x), sums_of(values)));
    }
  });
}

TEST_P(Recovery, AStreamsFailureStaysItsOwn) {
  for_each_failure([&](Failure failure, int good_calls) {
    aw::Stream unlucky(device);
    {
      const aw::Array<u32> shared(stream, 20'000);
      const FailingDriver driver(failure, good_calls);
      succeeds([&] {
        aw::iota(unlucky, shared);
        aw::sort(unlucky, shared);
      });
    }
    const std::vector<u32> values = numbers();
    EXPECT_TRUE(same(aw::download(stream, aw::upload(stream, values)), values));
    device.trim();
  });
}

TEST_P(Recovery, MemoryThatGoesWithWorkUnderWay) {
  survives(device, [&](aw::Stream& on) {
    aw::Stream other(device);
    {
      const aw::HostArray<u32> pinned(device, 1 << 18);
      const aw::MappedArray<u32> mapped(device, 1 << 18);
      const aw::Array<u32> x(on, 1 << 18);
      aw::copy(other, pinned, x.slice(0, 1 << 18));
      on.wait(other.record());
      aw::copy(on, x, mapped);
      aw::copy(on, x, pinned);
    }
    device.trim();
  });
}

TEST_P(Recovery, Graphs) {
  survives(device, [&](aw::Stream& on) {
    const std::vector<u32> values = numbers();
    const aw::Array<u32> x = aw::upload(on, values);
    const aw::Graph graph(on, [&] { aw::inclusive_scan(on, x, x); });
    graph.replay(on);
    EXPECT_TRUE(same(aw::download(on, x), sums_of(values)));
    graph.replay(on);
  });
}

TEST_P(Recovery, Pipelines) {
  survives(device, [&](aw::Stream& /*on*/) {
    const std::vector<u32> values = numbers(3000);
    std::vector<u32> doubled(values.size());
    aw::Pipeline pipeline(device, {.chunk_bytes = 4096, .streams = 2});
    const auto run = [&] { pipeline.transform(values, doubled, [](auto x) { return x * 2; }); };
    if (!succeeds(run)) run();
    EXPECT_TRUE(std::ranges::equal(values, doubled, {}, [](u32 x) { return x * 2; }));
  });
}

TEST_P(Recovery, Profiles) {
  survives(device, [&](aw::Stream& on) {
    const aw::Profiler profiler;
    const std::vector<u32> values = numbers();
    EXPECT_EQ(aw::reduce(on, aw::upload(on, values), aw::plus).read(on), sums_of(values).back());
    EXPECT_FALSE(profiler.report().ops.empty());
  });
}

TEST_P(Recovery, LostWorkFailsOneProfileAtMost) {
  const aw::Array<u32> x(stream, 64);
  for_each_failure([&](Failure failure, int good_calls) {
    const aw::Profiler profiler;
    aw::Stream unlucky(device);
    {
      const FailingDriver driver(failure, good_calls);
      succeeds([&] {
        for (int i = 0; i < 4; ++i) aw::copy(unlucky, x.slice(0, 32), x.slice(32, 64));
        unlucky.sync();
      });
    }
    succeeds([&] { profiler.report(); });
    aw::iota(stream, aw::Array<u32>(stream, 5));
    EXPECT_EQ(profiler.report().ops.back().name, "iota");
  });
}

TEST_P(Recovery, AKernelsFaultOutlastsAFailedWait) {
  const aw::Kernel faulty{{.block = 1}, [](aw::Out<u32> x) { aw::check(x.size() == 0, "too many"); }};
  const aw::Device checked = reopen([](auto& options) { options.checked = true; });
  for_each_failure([&](Failure failure, int good_calls) {
    aw::Stream own(checked);
    faulty(own, {.blocks = 1}, aw::Array<u32>(own, 1));
    const auto finds_fault = [&] {
      return fails(aw::ErrorCode::kernel_fault, {"too many"}, [&] { own.sync(); });
    };
    if (const FailingDriver driver(failure, good_calls); finds_fault()) return;
    EXPECT_TRUE(finds_fault() || finds_fault() || !succeeds([&] { own.sync(); }));
  });
}

TEST_P(Recovery, OpeningADeviceAndCompiling) {
  for_each_failure([&](Failure failure, int good_calls) {
    const FailingDriver driver(failure, good_calls);
    succeeds([&] {
      aw::Stream own(reopen([](auto& options) { options.restrictions.max_dispatch = 1000; }));
      const aw::Array<u32> x(own, 5);
      if (!succeeds([&] { aw::iota(own, x); })) aw::iota(own, x);
      EXPECT_EQ(aw::download(own, x), counting<u32>(5));
    });
  });
}

}  // namespace
