#pragma once

#include "cases.cuh"

// TMA's loads and stores of boxes, with tensor maps from the host and from a kernel.

constexpr u32 most_box_bytes = 16 << 10;

/// A tensor whose rows are padded to a multiple of 16 bytes, and a box of it. Axis 0 is the dense one.
struct Tensor {
  CUtensorMapDataType type;
  u32 width;
  std::vector<u64> extents;
  std::vector<u32> box;
  u32 swizzle = 16;
  std::vector<u32> steps = std::vector<u32>(extents.size(), 1);

  /// In bytes. That of the axis after the last is the size of the whole.
  u64 stride(u32 axis) const {
    if (axis <= 1) return axis == 0 ? width : (extents[0] * width + 15) / 16 * 16;
    return stride(axis - 1) * extents[axis - 1];
  }

  CUtensorMap encode(void* data) const {
    const u64 strides[] = {stride(1), extents.size() > 2 ? stride(2) : 0, extents.size() > 3 ? stride(3) : 0,
                           extents.size() > 4 ? stride(4) : 0};
    CUtensorMap map{};
    CHECK(cuTensorMapEncodeTiled(
              &map, type, extents.size(), data, extents.data(), strides, box.data(), steps.data(),
              CU_TENSOR_MAP_INTERLEAVE_NONE, CUtensorMapSwizzle(swizzle == 128 ? 3 : swizzle / 32),
              CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS);
    return map;
  }

  u32 count(u32 axis) const { return (box[axis] + steps[axis] - 1) / steps[axis]; }

  u32 box_bytes() const {
    u32 bytes = width;
    for (u32 axis = 0; axis < box.size(); ++axis) bytes *= count(axis);
    return bytes;
  }

  /// Calls `visit(offset in shared memory, offset in the tensor)` for each byte of the box that lies inside.
  template <class Visit>
  void for_each_byte(const int* corner, Visit visit) const {
    for (u32 byte = 0; byte < box_bytes(); ++byte) {
      u64 offset = byte % width;
      bool inside = true;
      for (u32 axis = 0, rest = byte / width; axis < box.size(); rest /= count(axis++)) {
        const int index = corner[axis] + int(rest % count(axis) * steps[axis]);
        inside &= index >= 0 && index < int(extents[axis]);
        offset += index * stride(axis);
      }
      if (inside) visit(swizzled(byte, swizzle), offset);
    }
  }

  Bytes load(const Bytes& data, const int* corner) const {
    Bytes image(box_bytes());
    for_each_byte(corner, [&](u32 in_box, u64 in_tensor) { image[in_box] = data[in_tensor]; });
    return image;
  }
};

struct Corner {
  int at[5];
};

#define FOR_RANK(rank, COPY)                \
  if (rank == 1) COPY("1d", "%3");          \
  if (rank == 2) COPY("2d", "%3,%4");       \
  if (rank == 3) COPY("3d", "%3,%4,%5");    \
  if (rank == 4) COPY("4d", "%3,%4,%5,%6"); \
  if (rank == 5) COPY("5d", "%3,%4,%5,%6,%7")
#define BOX_OPERANDS                                                                                         \
  "r"(shared_address(image)), "l"(map), "r"(shared_address(&barrier)), "r"(corner.at[0]), "r"(corner.at[1]), \
      "r"(corner.at[2]), "r"(corner.at[3]), "r"(corner.at[4])
#define LOAD(rank, coordinates)                                                                            \
  PTX("{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy; cp.async.bulk.tensor." rank \
      ".shared::cluster.global.tile.mbarrier::complete_tx::bytes.L2::cache_hint [%0], [%1, {" coordinates  \
      "}], [%2], policy; }",                                                                               \
      BOX_OPERANDS)
#define STORE(rank, coordinates)                                                                    \
  PTX("cp.async.bulk.tensor." rank ".global.shared::cta.bulk_group [%1, {" coordinates "}], [%0];", \
      BOX_OPERANDS)

/// Moves a box between the tensor and `bytes`, which are as they lie in shared memory.
DEVICE void move_box(const CUtensorMap* map, int rank, Corner corner, u8* bytes, u32 count, bool loads) {
  __shared__ __align__(1024) u8 image[most_box_bytes];
  __shared__ u64 barrier;
  for (u32 i = threadIdx.x; i < count && !loads; i += blockDim.x) image[i] = bytes[i];
  initialise_for_all(barrier, 1);
  if (threadIdx.x == 0) {
    PTX("prefetch.tensormap [%0];", "l"(map));
    arrive_expecting(barrier, loads ? count : 0);
    if (loads) {
      FOR_RANK(rank, LOAD);
    } else {
      FOR_RANK(rank, STORE);
      PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
    }
  }
  wait(barrier, 0);
  for (u32 i = threadIdx.x; i < count && loads; i += blockDim.x) bytes[i] = image[i];
}

__global__ void move_by_parameter(int rank, const __grid_constant__ CUtensorMap map, Corner corner, u8* bytes,
                                  u32 count, bool loads) {
  move_box(&map, rank, corner, bytes, count, loads);
}

__global__ void load_by_pointer(const CUtensorMap* map, Corner corner, u8* bytes, u32 count) {
  PTX("fence.proxy.tensormap::generic.acquire.sys [%0], 128;", "l"(map));
  move_box(map, 2, corner, bytes, count, true);
}

inline void check_load(const std::string& name, const Tensor& tensor, Corner corner) {
  const Bytes data = random_bytes(tensor.stride(tensor.extents.size()));
  u8* out = managed<u8>(tensor.box_bytes());
  move_by_parameter<<<1, 64>>>(tensor.box.size(), tensor.encode(on_device(data)), corner, out,
                               tensor.box_bytes(), true);
  report("TMA load, " + name, out, tensor.load(data, corner.at));
}

inline void check_store(const std::string& name, const Tensor& tensor, Corner corner) {
  Bytes data = random_bytes(tensor.stride(tensor.extents.size()));
  const Bytes image = random_bytes(tensor.box_bytes());
  u8* out = on_device(data);
  move_by_parameter<<<1, 64>>>(tensor.box.size(), tensor.encode(out), corner, on_device(image), image.size(),
                               false);
  Tensor reached = tensor;  // A store writes all of the 16 bytes in which a row ends.
  reached.extents[0] = tensor.stride(1) / tensor.width;
  reached.for_each_byte(corner.at, [&](u32 in_box, u64 in_tensor) { data[in_tensor] = image[in_box]; });
  report("TMA store, " + name, out, data);
}

/// `low_bits` has the 13 bits that tf32 lacks. A tie goes to the even neighbour.
inline void check_rounding(const std::string& name, u32 (*low_bits)()) {
  std::vector<u32> floats(256);
  std::vector<u32> rounded;
  for (u32& bits : floats) {
    bits = 0x3F000000 | (random_bits() & 0x80FFE000);
    bits |= low_bits();
    rounded.push_back((bits + 0xFFF + (bits >> 13 & 1)) & 0xFFFFE000);
  }
  const Tensor tensor{CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, 4, {256}, {256}};
  u8* out = managed<u8>(1024);
  move_by_parameter<<<1, 64>>>(1, tensor.encode(on_device(floats)), {}, out, 1024, true);
  report("TMA load, " + name, out, rounded);
}

/// Describes 40 x 24 bfloat16s in boxes of 32 x 16, starting from a map of zeros.
#define DESCRIBE(space, map, data)                                     \
  PTX("tensormap.replace.tile.global_address." space                   \
      ".b1024.b64 [%0], %1;"                                           \
      "tensormap.replace.tile.rank." space                             \
      ".b1024.b32 [%0], 1;"                                            \
      "tensormap.replace.tile.global_dim." space                       \
      ".b1024.b32 [%0], 0, 40;"                                        \
      "tensormap.replace.tile.global_dim." space                       \
      ".b1024.b32 [%0], 1, 24;"                                        \
      "tensormap.replace.tile.global_stride." space                    \
      ".b1024.b64 [%0], 0, 80;"                                        \
      "tensormap.replace.tile.box_dim." space                          \
      ".b1024.b32 [%0], 0, 32;"                                        \
      "tensormap.replace.tile.box_dim." space                          \
      ".b1024.b32 [%0], 1, 16;"                                        \
      "tensormap.replace.tile.element_stride." space                   \
      ".b1024.b32 [%0], 0, 1;"                                         \
      "tensormap.replace.tile.element_stride." space                   \
      ".b1024.b32 [%0], 1, 1;"                                         \
      "tensormap.replace.tile.elemtype." space                         \
      ".b1024.b32 [%0], 10;"                                           \
      "tensormap.replace.tile.interleave_layout." space                \
      ".b1024.b32 [%0], 0;"                                            \
      "tensormap.replace.tile.swizzle_mode." space                     \
      ".b1024.b32 [%0], 2;"                                            \
      "tensormap.replace.tile.fill_mode." space ".b1024.b32 [%0], 0;", \
      map, "l"(data))

__global__ void describe_in_shared(CUtensorMap* map, const void* data) {
  __shared__ __align__(128) u32 draft[32];
  draft[threadIdx.x] = 0;
  __syncwarp();
  if (threadIdx.x == 0) DESCRIBE("shared::cta", "r"(shared_address(draft)), data);
  __syncwarp();
  PTX("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], "
      "128;",
      "l"(map), "r"(shared_address(draft)));
}

__global__ void describe_in_global(CUtensorMap* map, const void* data) {
  if (threadIdx.x == 0) DESCRIBE("global", "l"(map), data);
  PTX("fence.proxy.tensormap::generic.release.gpu;");
}

/// The host describes the tensor if `kernel` is null.
inline void check_map_in_memory(const std::string& name, void (*kernel)(CUtensorMap*, const void*)) {
  const Tensor tensor{CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, {40, 24}, {32, 16}, 64};
  const Corner corner{{16, 12}};
  const Bytes data = random_bytes(tensor.stride(2));
  u8* out = managed<u8>(tensor.box_bytes());
  const CUtensorMap encoded = tensor.encode(on_device(data));
  CUtensorMap* map = managed<CUtensorMap>(1);
  if (kernel == nullptr) *map = encoded;
  if (kernel != nullptr) kernel<<<1, 32>>>(map, on_device(data));
  load_by_pointer<<<1, 64>>>(map, corner, out, tensor.box_bytes());
  report("TMA load, " + name, out, tensor.load(data, corner.at));
}

inline void check_tensor_copies() {
  constexpr auto bytes = CU_TENSOR_MAP_DATA_TYPE_UINT8;
  constexpr auto halves = CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
  constexpr auto floats = CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  constexpr auto doubles = CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
  const auto both = [](const std::string& name, const Tensor& tensor, Corner corner) {
    check_load(name, tensor, corner);
    check_store(name, tensor, corner);
  };
  both("1d", {floats, 4, {100}, {64}}, {{48}});
  for (const u32 swizzle : {16, 32, 64, 128})
    both("2d, swizzle " + std::to_string(swizzle), {halves, 2, {72, 30}, {swizzle / 2, 20}, swizzle},
         {{48, 15}});
  both("3d", {bytes, 1, {144, 9, 4}, {128, 8, 2}, 128}, {{32, 3, 3}});
  both("4d", {doubles, 8, {6, 5, 4, 3}, {4, 2, 3, 2}, 32}, {{4, 1, 2, 1}});
  both("5d", {floats, 4, {8, 3, 4, 3, 2}, {4, 2, 2, 3, 2}}, {{4, 2, 1, 1, 0}});
  both("rows that end within 16 bytes", {halves, 2, {21, 8}, {32, 8}, 64}, {});
  check_load("negative coordinates", {halves, 2, {40, 10}, {64, 16}, 128}, {{-8, -3}});
  check_load("wholly outside", {halves, 2, {40, 10}, {64, 16}, 128}, {{64, 0}});
  check_load("every third row", {floats, 4, {16, 30}, {8, 20}, 16, {1, 3}}, {{4, 14}});
  check_rounding("rounding to tf32", [] { return u32(random_bits() % 0x2000 | 1); });
  check_rounding("rounding ties to tf32", [] { return 0x1000U; });
  check_map_in_memory("map in global memory", nullptr);
  check_map_in_memory("map made in shared memory", describe_in_shared);
  check_map_in_memory("map made in global memory", describe_in_global);
}
