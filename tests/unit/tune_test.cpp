#include <set>

#include "support/on_device.hpp"

namespace {

TEST(Tune, EveryCandidateOfEveryFamilyIsRight) {
  const aw::Device device = aw::Device::open("cpu", {.restrictions = {.native_paths = false},
                                                     .tuning = {{"sort.merge_below", 0},
                                                                {"bucket_sort.from", 1},
                                                                {"scan.large_from", 0},
                                                                {"compact.large_from", 0}}});
  std::set<std::string> finished;
  const auto note = [&](const aw::TuningStep& step) {
    EXPECT_EQ(step.failure, "") << step.change;
    if (step.number == step.steps) finished.insert(step.family);
  };
  const aw::Tuning best = aw::tune(device, {.elements = 20'000, .on_step = note});
  EXPECT_EQ(std::vector(finished.begin(), finished.end()), aw::tuning_families());
  EXPECT_TRUE(best.contains("scan.block"));
}

TEST(Tune, AKnobThatChangesNothingIsNotChosen) {
  const auto note = [](const aw::TuningStep& step) {
    EXPECT_TRUE(step.number == 1 || (step.seconds == 0 && !step.adopted));
  };
  const aw::Tuning best = aw::tune(aw::Device::open("cpu"), {{"bucket_sort"}, 4096, note});
  EXPECT_EQ(best.at("bucket_sort.from"), 1 << 22);
  EXPECT_FALSE(best.contains("bucket_sort.min_blocks"));
}

TEST(Tune, AnOpNamesEveryFamilyThatItUses) {
  EXPECT_EQ(aw::tuning_families("sort"), (std::vector<std::string>{"bucket_sort", "merge", "sort"}));
  EXPECT_EQ(aw::tuning_families("copy-if"), std::vector<std::string>{"compact"});
  EXPECT_EQ(aw::tuning_families("inclusive_scan"), std::vector<std::string>{"scan"});
}

TEST(Tune, BadNamesAndValuesAreRefused) {
  EXPECT_TRUE(rejects({"no family 'shuffle'", "scan"},
                      [] { aw::tune(aw::Device::open("cpu"), {.families = {"shuffle"}}); }));
  EXPECT_TRUE(
      rejects({"no knob 'scna.block'"}, [] { aw::Device::open("cpu", {.tuning = {{"scna.block", 64}}}); }));
  EXPECT_TRUE(rejects({"scan.block", "32 to 1024", "5"},
                      [] { aw::save_tuning(aw::Device::open("cpu"), {{"scan.block", 5}}); }));
}

}  // namespace
