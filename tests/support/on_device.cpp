#include "support/on_device.hpp"

#include <cstdlib>

std::string setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

namespace {

std::vector<Target> find_targets() {
  const std::string name = setting("ANYWARP_TEST_TARGET", "cpu");
  for (const unsigned lanes : {1, 4, 8, 16, 32, 64}) {
    const bool compiles = name == "compiled" + std::to_string(lanes);
    if (compiles || name == "evaluator" + std::to_string(lanes))
      return {{"cpu", {.restrictions = {.warp_size = lanes, .native_paths = false, .compiler = compiles}}}};
  }
  using enum aw::DType;
  const std::map<unsigned, std::vector<aw::CooperativeShape>> cooperative{
      {8, {{8, 8, 16, f16, f32}, {8, 8, 32, i8, i32}}},
      {16, {{8, 16, 16, f16, f32}, {8, 16, 16, bf16, f32}, {8, 16, 32, i8, i32}}},
      {32,
       {{16, 16, 16, f16, f32},
        {16, 16, 16, bf16, f32},
        {16, 16, 32, f8_e4m3, f32},
        {16, 16, 32, f8_e5m2, f32},
        {16, 16, 32, i8, i32}}}};
  for (const auto& [lanes, shapes] : cooperative) {
    if (name != "cooperative" + std::to_string(lanes)) continue;
    return {{"cpu",
             {.restrictions = {.warp_size = lanes,
                               .shared_memory = 48 << 10,
                               .native_paths = false,
                               .compiler = false,
                               .cooperative_matrices = shapes}}}};
  }
  if (name == "weak") {
    return {{"cpu",
             {.restrictions = {.warp_size = 4,
                               .max_block_size = 128,
                               .shared_memory = 16 << 10,
                               .max_dispatch = 7,
                               .float64 = false,
                               .atomics64 = false,
                               .forward_progress = false,
                               .native_paths = false,
                               .compiler = false}}}};
  }
  const std::map<std::string, aw::Api> software_apis{
      {"pocl", aw::Api::opencl}, {"lavapipe", aw::Api::vulkan}, {"sim", aw::Api::sim}};
  if (!software_apis.contains(name) && name != "gpus") return {{name}};
  std::vector<Target> found;
  for (const aw::DeviceInfo& info : aw::list_devices().devices) {
    const bool software = info.kind == aw::DeviceKind::software;
    const bool wanted =
        name == "gpus" ? info.kind < aw::DeviceKind::cpu : software && info.api == software_apis.at(name);
    if (wanted) found.push_back({info.id});
  }
  return found;
}

}  // namespace

const std::vector<Target>& targets() {
  static const std::vector<Target> found = find_targets();
  return found;
}

aw::Device OnDevice::reopen(const std::function<void(aw::DeviceOptions&)>& change) {
  aw::DeviceOptions options = GetParam().options;
  change(options);
  return aw::Device::open(GetParam().id, options);
}

aw::Stream OnDevice::tuned(const aw::Tuning& knobs) {
  return aw::Stream(reopen([&](auto& options) { options.tuning = knobs; }));
}

testing::AssertionResult same_bytes(const void* actual, std::size_t actual_count, const void* expected,
                                    std::size_t expected_count, std::size_t width) {
  if (actual_count != expected_count)
    return testing::AssertionFailure() << actual_count << " elements, not " << expected_count;
  for (std::size_t i = 0; i < actual_count; ++i) {
    const char* got = static_cast<const char*>(actual) + i * width;
    const char* wanted = static_cast<const char*>(expected) + i * width;
    if (std::memcmp(got, wanted, width) == 0) continue;
    std::array<u64, 2> start{};
    std::memcpy(start.data(), got, std::min<std::size_t>(width, 8));
    std::memcpy(&start[1], wanted, std::min<std::size_t>(width, 8));
    return testing::AssertionFailure()
           << (std::ostringstream() << "element " << i << " of " << actual_count << " has bits " << std::hex
                                    << start[0] << ", not " << start[1])
                  .str();
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult fails(aw::ErrorCode code, const std::vector<std::string>& parts,
                               const std::function<void()>& call) {
  try {
    call();
  } catch (const aw::Error& error) {
    const std::string message = error.what();
    const bool complete = std::ranges::all_of(
        parts, [&](const std::string& part) { return message.find(part) != std::string::npos; });
    if (error.code() == code && complete) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << "it threw code " << static_cast<int>(error.code()) << ": " << message;
  }
  return testing::AssertionFailure() << "it did not throw";
}

const std::vector<std::size_t>& edge_sizes() {
  static const std::vector<std::size_t> sizes = [] {
    std::vector<std::size_t> all{0, 1, 24, 70'001};
    for (const std::size_t tile :
         {128, 256, 320, 1024, 2048, 2816, 3840, 4096, 4352, 5888, 8192, 11776, 16384})
      all.insert(all.end(), {tile - 1, tile, tile + 1});
    return all;
  }();
  return sizes;
}

std::vector<Affine<u32>> random_affines(std::size_t count, std::mt19937_64& bits) {
  std::vector<Affine<u32>> maps(count);
  for (auto& map : maps)
    map = {static_cast<u32>(bits()) | 1, static_cast<u32>(bits())};  // Odd, so that nothing is forgotten.
  return maps;
}
