#include "support/absent.hpp"
#include "support/on_device.hpp"

int main(int argc, char** argv) try {
  const std::string name = setting("ANYWARP_TEST_TARGET", "cpu");
  if (targets().empty()) {
    const int status = absent(("no device for the target '" + name + "'").c_str());
    return name == "gpus" ? skipped : status;
  }
  std::vector<aw::Device> kept_open;  // So that the tests share compiled kernels.
  for (const Target& target : targets()) {
    const aw::DeviceInfo& info = kept_open.emplace_back(aw::Device::open(target.id, target.options)).info();
    const std::string lanes = std::to_string(info.capabilities.warp_size);
    std::printf("%s: %s, %s lanes\n", info.id.c_str(), info.name.c_str(), lanes.c_str());
    if (lanes != setting("ANYWARP_TEST_LANES", lanes.c_str())) return 1;
    if (setting("ANYWARP_TEST_RAY_TRACING", "") == "1" && !info.capabilities.ray_tracing) return 1;
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
} catch (const aw::Error& error) {
  if (error.code() != aw::ErrorCode::no_device) throw;
  return absent(error.what());
}
