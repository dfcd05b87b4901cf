// Two fast ways to multiply tiles rest on what no document promises. NVIDIA's OpenCL runs wgmma and TMA only
// from PTX that was edited after its compiler, and Vulkan hides which lane holds which element of a matrix.
// So one small kernel tries each of them first, and tiles take a slower way if that fails.

#include "anywarp/tiles.hpp"
#include "runtime/tile_launch.hpp"

namespace anywarp::runtime {
namespace {

thread_local bool is_probing = false;

/// While the trial runs, the answer is yes.
bool passes(const Device& device, std::string_view name, bool (*trial)(Stream&)) {
  if (is_probing) return true;
  return device.state().remember<bool>(Hash().add_text(name).value(), [&] {
    const std::unique_ptr<bool, void (*)(bool*)> probing(&(is_probing = true),
                                                         [](bool* flag) { *flag = false; });
    try {
      Stream stream(device);
      return std::make_shared<bool>(trial(stream));
    } catch (const Error& error) {
      if (error.code() == ErrorCode::out_of_memory) throw;
      return std::make_shared<bool>(false);
    }
  });
}

/// Small whole numbers, so that all sums are exact.
int probe_element(std::size_t row, std::size_t column) {
  return static_cast<int>((row * 5 + column * 3 + row * column / 4) % 7) - 3;
}

template <class T>
View<const T> probe_operand(Stream& stream, std::size_t rows, std::size_t columns) {
  std::vector<T> elements;
  for (std::size_t i = 0; i < rows * columns; ++i)
    elements.emplace_back(static_cast<float>(probe_element(i / columns, i % columns)));
  const RawView operand = detail::allocate(stream, {rows, columns}, sizeof(T), dtype_of<T>);
  stream.state().write(elements.data(), operand);
  return View<const T>(operand);
}

/// Runs a kernel of one block that stores a square of floats, and checks one in every `step` of them.
template <class... Operands>
bool gives(Stream& stream, const auto& kernel, std::size_t side, std::size_t step, const auto& expected,
           const Operands&... operands) {
  const RawView c = detail::allocate(stream, {side, side}, sizeof(float), DType::f32);
  kernel(stream, {.blocks = 1}, operands..., View<float>(c));
  std::vector<float> sums(c.size());
  stream.state().read(c, sums.data());
  for (std::size_t i = 0; i < sums.size(); i += step) {
    if (sums[i] != static_cast<float>(expected(i / side, i % side))) return false;
  }
  return true;
}

/// It passes through all stages of a full shared memory, and moves registers between the warps.
bool try_warpgroups(Stream& stream) {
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
  const auto expected = [](std::size_t row, std::size_t column) {
    int sum = 0;
    for (std::size_t k = 0; k + 64 < depth; ++k) sum += probe_element(row, k) * probe_element(column, k + 64);
    return sum;
  };
  return gives(stream, product, side, 13, expected, probe_operand<half>(stream, side, depth));
}

/// Lanes fill left operands by their positions, which must round to the nearest, and store the sums by
/// theirs. `Other` is a second type of operand.
template <class Other>
bool try_mma_order(Stream& stream) {
  constexpr unsigned side = 16;
  const Kernel product(
      {.block = 32, .name = "probe_mma_order"}, [](InMatrix<half> a, InMatrix<Other> b, OutMatrix<float> c) {
        Accumulator<float> left(side, side);
        left.update(
            [](auto /*zero*/, Position at) { return cast<float>(at.row * 16 + at.column) + (1 - 0x1p-14F); });
        Accumulator<float> sum(side, side);
        sum.add_product(left, a.tile(0, 0, {side, side}));
        sum.add_product(left, b.tile(0, 0, {side, side}).transpose());
        c.store(0, 0, sum);
      });
  const auto expected = [](std::size_t row, std::size_t column) {
    int sum = 0;
    for (std::size_t k = 0; k < side; ++k)
      sum += static_cast<int>(row * 16 + k + 1) * (probe_element(k, column) + probe_element(column, k));
    return sum;
  };
  return gives(stream, product, side, 1, expected, probe_operand<half>(stream, side, side),
               probe_operand<Other>(stream, side, side));
}

}  // namespace

bool has_warpgroups(const Device& device) {
  const MatrixTypes& claimed = device.capabilities().matrices;
  return claimed.warpgroups && (claimed.encodes_tensor_maps || passes(device, "warpgroups", try_warpgroups));
}

bool has_mma_order(const Device& device) {
  const auto lists = [&](DType type) {
    return std::ranges::count(device.capabilities().matrices.cooperative_shapes(),
                              CooperativeShape{16, 16, 16, type}) != 0;
  };
  return device.capabilities().warp_size == 32 && lists(DType::f16) &&
         passes(device, "mma order", lists(DType::bf16) ? try_mma_order<bfloat16> : try_mma_order<half>);
}

}  // namespace anywarp::runtime
