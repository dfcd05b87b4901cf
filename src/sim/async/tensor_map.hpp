#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/integer.hpp"

namespace anywarp::sim {

/// The 128 bytes by which TMA knows a tensor, in the simulator's own format. Counts are stored less one, so a
/// map of zeros has ones for them. Axis 0 is the dense one.
struct TensorMap {
  static constexpr u32 most_axes = 5;
  static constexpr u32 alignment = 64;

  /// They are numbered as `tensormap.replace` takes them, which is not as the driver does.
  // NOLINTNEXTLINE(performance-enum-size): the instruction writes 32 bits
  enum class Element : u32 { u8, u16, u32, s32, u64, s64, f16, f32, f32_ftz, f64, bf16, tf32, tf32_ftz };

  /// For the im2col mode, along each spatial axis: where the first window starts, and how far the last one
  /// that may start lies from the last pixel.
  struct Corners {
    std::array<i32, 3> lower;
    std::array<i32, 3> upper;
  };

  /// The arguments of `cuTensorMapEncodeTiled`, whose arrays have an entry for each axis.
  struct Tiling {
    Element element;
    u32 rank;
    u64 address;
    const u64* extents;
    /// In bytes, from axis 1 on.
    const u64* strides;
    const u32* box;
    const u32* steps;
    u32 interleave;
    u32 swizzle;
    u32 fill;
    /// With these, the map is for the im2col mode. Its box has channels along axis 0, and pixels along
    /// axis 1.
    std::optional<Corners> corners{};
  };

  /// Writes a map to `destination`, or else tells why the driver would refuse to.
  static std::string encode(const Tiling& tiling, void* destination);
  /// Why the driver would have refused this map, or nothing.
  std::string find_fault() const;

  u32 rank() const { return last_axis + 1; }
  u32 element_bytes() const;
  /// The bytes within which a row's pieces of 16 are swizzled. It is 16 for no swizzle.
  u32 swizzle_bytes() const { return 16U << swizzle; }
  /// The bits that each spatial axis has for a corner, and for an offset in the im2col mode.
  u32 corner_bits() const { return 16 / (rank() - 2); }
  /// Of spatial axis 1, 2 or 3, from the bits of `lower_corners` or `upper_corners`.
  i64 corner(u16 corners, u32 axis) const;

  u64 address;
  std::array<u64, most_axes - 1> strides;
  std::array<u32, most_axes> last_in_tensor;
  std::array<u32, most_axes> last_in_box;
  /// The elements that TMA passes over after each that it takes.
  std::array<u32, most_axes> skipped;
  u32 last_axis;
  Element element;
  u32 interleave;
  u32 swizzle;
  /// 1 if a load gives NaN outside the tensor, and 0 if it gives zeros.
  u32 fill;
  /// 1 if the host wrote it, and 0 if a kernel made or copied it. TMA sees the latter only after a fence.
  u16 is_hosts;
  u16 is_im2col;
  u16 lower_corners;
  u16 upper_corners;
};

static_assert(sizeof(TensorMap) == 128);

/// Where a swizzle over `span` bytes puts the byte of that shared address. The pattern repeats every eight
/// lines of 128 bytes, and starts at line `first_line`.
constexpr u32 swizzled(u32 address, u32 span, u32 first_line = 0) {
  return address ^ ((address / 128 - first_line) * 16 & (span - 1));
}

}  // namespace anywarp::sim
