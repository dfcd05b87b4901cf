// NVIDIA's OpenCL runs wgmma and TMA only from PTX that was edited after its compiler, which nothing promises
// to work. So one small product is tried first. If that fails, tiles take mma.sync.

#include "anywarp/tiles.hpp"
#include "runtime/tile_launch.hpp"

namespace anywarp::runtime {
namespace {

thread_local bool is_probing = false;

/// It passes through all stages of a full shared memory, and moves registers between the warps.
bool multiplies_rightly(const Device& device) {
  constexpr unsigned side = 128;
  constexpr unsigned depth = 512;
  const Kernel product({.block = 256, .name = "probe_warpgroups"}, [](InMatrix<half> a, OutMatrix<float> c) {
    Accumulator<float> sum(side, side);
    pipeline(
        0, a.columns(), 64,
        [&](auto k) { return std::tuple{a.tile(0, k, {side, 64}), a.tile(0, k + 64, {side, 64})}; },
        [&](auto left, auto right) { sum.add_product(left, right.transpose()); });
    c.store(0, 0, sum);
  });
  const auto element = [](unsigned row, unsigned k) {
    return k < depth ? static_cast<int>((row * 5 + k * 3) % 7) - 3 : 0;
  };
  std::vector<half> operand;
  for (unsigned i = 0; i < side * depth; ++i)
    operand.emplace_back(static_cast<float>(element(i / depth, i % depth)));

  Stream stream(device);
  const RawView a = detail::allocate(stream, {side, depth}, sizeof(half), DType::f16);
  const RawView c = detail::allocate(stream, {side, side}, sizeof(float), DType::f32);
  stream.state().write(operand.data(), a);
  product(stream, {.blocks = 1}, View<const half>(a), View<float>(c));
  std::vector<float> sums(c.size());
  stream.state().read(c, sums.data());
  for (unsigned i = 0; i < side * side; i += 13) {
    int expected = 0;
    for (unsigned k = 0; k < depth; ++k) expected += element(i / side, k) * element(i % side, k + 64);
    if (sums[i] != static_cast<float>(expected)) return false;
  }
  return true;
}

}  // namespace

bool has_warpgroups(const Device& device) {
  const MatrixTypes& claimed = device.capabilities().matrices;
  if (!claimed.warpgroups || claimed.encodes_tensor_maps || is_probing) return claimed.warpgroups;
  return device.state().remember<bool>(Hash().add_text("warpgroups").value(), [&] {
    const std::unique_ptr<bool, void (*)(bool*)> probing(&(is_probing = true),
                                                         [](bool* flag) { *flag = false; });
    try {
      return std::make_shared<bool>(multiplies_rightly(device));
    } catch (const Error& error) {
      if (error.code() == ErrorCode::out_of_memory) throw;
      return std::make_shared<bool>(false);
    }
  });
}

}  // namespace anywarp::runtime
