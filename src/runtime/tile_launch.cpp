#include "runtime/tile_launch.hpp"

#include "base/fail.hpp"
#include "runtime/unfolded.hpp"
#include "tiles/launch_plan.hpp"

namespace anywarp::runtime {
namespace {

struct alignas(tiles::tensor_map_bytes) TensorMap {
  std::array<std::byte, tiles::tensor_map_bytes> bytes;
};

void encode(const driver::Device& driver, const tiles::TensorMapPlan& plan,
            std::span<const LaunchArgument> arguments, TensorMap& map) {
  const std::span<const LaunchArgument> bound = arguments.subspan(plan.parameter);
  if (plan.windows.rank != 0) {
    driver::ImagesShape images = describe_for_im2col(plan.windows, plan.type, bound).value();
    std::tie(images.tf32, images.box_rows, images.box_row_bytes) =
        std::tuple(plan.rounds_to_tf32, plan.box_lines, plan.box_line_bytes);
    return driver.encode_im2col(images, &map);
  }
  const StackLayout stack(bound, plan.type);
  const std::size_t lines = plan.column_major ? 2 : 1;
  const bool is_one_matrix = stack.strides[0] == 0;
  driver.encode(
      {stack.address,
       plan.type,
       plan.rounds_to_tf32,
       {stack.extents[3 - lines], stack.extents[lines], is_one_matrix ? 1 : stack.extents[0]},
       {static_cast<u64>(stack.strides[lines]), static_cast<u64>(stack.strides[is_one_matrix ? lines : 0])},
       plan.box_lines,
       plan.box_line_bytes},
      &map);
}

}  // namespace

void add_tile_facts(ir::BufferFacts& facts, const Device& device, const ir::Program& kernel, Dim3 blocks,
                    std::span<const LaunchArgument> arguments) {
  constexpr u64 most_blocks = 2'000'000'000;
  if (blocks.volume() > most_blocks) {
    fail(ErrorCode::unsupported, "{}: the grid has {} blocks, and a kernel with tiles takes {}", kernel.name,
         blocks.volume(), most_blocks);
  }
  facts.warpgroups = has_warpgroups(device);
  facts.mma_order = has_mma_order(device);
  facts.even_grid = device.capabilities().matrices.clusters && kernel.tiles.cluster != 1 && blocks.x % 2 == 0;
  auto* next = facts.matrices.data();
  for (const ir::Storage& storage : kernel.storages) {
    if (storage.form != ir::Form::matrix) continue;
    const std::span<const LaunchArgument> bound = arguments.subspan(storage.parameter);
    const StackLayout stack(bound, storage.element);
    const std::size_t inner = inner_axis(stack);
    const bool is_small = (bound[0].extent.end - bound[0].extent.begin) / stack.width <= low_bits(32);
    if (storage.windows.rank == 0) {
      *next++ = {inner == 1, has_aligned_lines(stack, inner), has_whole_vectors(stack, inner), is_small};
      continue;
    }
    // Kernels cannot build maps for the im2col mode themselves.
    const bool suits_im2col = device.capabilities().matrices.encodes_tensor_maps &&
                              describe_for_im2col(storage.windows, storage.element, bound);
    *next++ = {inner == 1, true, true, is_small, suits_im2col};
  }
}

void launch_persistent(StreamState& stream, const std::shared_ptr<const CompiledKernel>& kernel, Dim3 blocks,
                       std::span<const LaunchArgument> arguments) {
  if (blocks.volume() == 0) return;
  const tiles::LaunchPlan& plan = *kernel->plan;
  const u64 resident = std::min<u64>(blocks.volume(), plan.resident_blocks);
  const auto words = std::bit_cast<std::array<u32, sizeof(tiles::Schedule<u32>) / 4>>(plan.schedule(blocks));
  std::vector<LaunchArgument> all;
  all.reserve(arguments.size() + words.size() + plan.tensor_maps.size());
  all.assign(arguments.begin(), arguments.end());
  for (const u32 word : words) all.push_back({.value = word});

  std::vector<TensorMap> maps(plan.takes_encoded_maps ? plan.tensor_maps.size() : 0);
  for (std::size_t i = 0; i < maps.size(); ++i) {
    encode(stream.device.state().driver(), plan.tensor_maps[i], arguments, maps[i]);
    all.push_back({.structure = maps[i].bytes});
  }
  std::shared_ptr<Buffer> room;
  if (!plan.takes_encoded_maps) {
    const std::size_t bytes =
        (resident * plan.tensor_maps.size() + 1) * tiles::tensor_map_bytes;  // One to align them.
    room = stream.allocate(bytes);
    all.push_back({room.get(), {0, bytes}, true, bytes / 4});
  }
  stream.launch(kernel, resident, all);
}

}  // namespace anywarp::runtime
