#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "anywarp/detail/native_handles.hpp"
#include "anywarp/device.hpp"
#include "ir/usage.hpp"

// What a back end implements. It knows no op, pools nothing and checks no arguments.
// A device outlives what it made. Memory and kernels outlive the queued work that uses them.

namespace anywarp::driver {

using detail::NativeDevice;
using detail::NativeMemory;

/// Kernels may take `mapped_host` memory, and only copies take `pinned_host`.
enum class MemoryKind : u8 { device, pinned_host, mapped_host };

/// An allocation, aligned to at least 16 bytes unless it is borrowed.
struct Memory {
  virtual ~Memory() = default;

  NativeMemory native;
  /// Where it lies, for telling overlap and alignment. Addresses compare within one `address_space`.
  u64 address_space = 0;
  u64 address = 0;
  /// Set for the host's memory, and for all memory of the cpu device.
  std::byte* host = nullptr;
  /// Set by the runtime for `mapped_host`.
  bool mapped = false;
};

struct Location {
  Memory* memory;
  std::size_t offset;
};

/// The value of one slot: a buffer with a byte offset, or a scalar's bits.
struct Argument {
  Memory* memory = nullptr;
  u64 bits = 0;
  /// A tensor map, which the kernel takes by value.
  std::span<const std::byte> structure{};
  /// That a pointer's view spans.
  std::size_t bytes = 0;
  /// Whether the kernel may write to that view.
  bool writable = false;
};

/// A stack of row-major matrices, and the box in which TMA moves them. A row of the box has 32, 64 or 128
/// bytes, and the swizzle in shared memory is as wide.
struct TensorShape {
  u64 address;
  /// `f32` is rounded to tf32 on the way if `tf32` is set.
  DType type;
  bool tf32;
  /// Columns, rows and matrices.
  std::array<u64, 3> extents;
  /// Bytes between rows and between matrices.
  std::array<u64, 2> strides;
  u32 box_rows;
  u32 box_row_bytes;
};

/// Channels-last images, and the windows that TMA's im2col mode walks over them. The box is as above, with a
/// window's pixel for each row.
struct ImagesShape {
  u64 address;
  DType type;
  bool tf32;
  /// The spatial axes, from 1 to 3.
  u32 rank;
  /// Channels, then the spatial axes from the innermost, then images.
  std::array<u64, 5> extents;
  /// Bytes along each of those but the channels.
  std::array<u64, 4> strides;
  /// For each spatial axis from the innermost: where the first window starts, how far the last one that may
  /// start lies from the last pixel, and the distance between windows.
  std::array<i32, 3> lower_corner;
  std::array<i32, 3> upper_corner;
  std::array<u32, 3> steps;
  u32 box_rows;
  u32 box_row_bytes;
};

struct KernelSource {
  std::string entry;
  std::string text;
  /// Null for a user's native source.
  const ir::Program* program = nullptr;
  std::vector<ir::Slot> slots{};
  Dim3 block = 1;
  std::size_t shared_bytes = 0;
  bool warp_operations = false;
  /// It uses instructions that only this very architecture has.
  bool architecture_specific = false;

  bool fuses_multiply_add() const { return program == nullptr || program->fuse_multiply_add; }
};

struct Kernel {
  virtual ~Kernel() = default;
};

/// A point in a queue. Any thread may use it.
class Marker {
 public:
  virtual ~Marker() = default;
  virtual bool reached() const = 0;
  virtual void wait() const = 0;
  /// As `Queue::report_fault`, for the commands before it.
  virtual void report_fault() const {}
  /// Both markers are timed, and have been reached.
  virtual double seconds_since(const Marker& start) const = 0;
};

/// Commands that a queue can run again. It outlives its replays.
struct Graph {
  virtual ~Graph() = default;
};

struct Interval {
  std::shared_ptr<Marker> start, end;
};

enum class Toward : u8 { device, host };

/// Runs its commands in order. One thread at a time calls it.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual void launch(const Kernel& kernel, Dim3 blocks, std::span<const Argument> arguments) = 0;
  /// At most one side is pinned host memory, and the two do not overlap.
  virtual void copy(Location source, Location destination, std::size_t bytes) = 0;
  /// The offset and the size are multiples of 4.
  virtual void fill(Location destination, std::size_t bytes, u32 word) = 0;
  /// Stands before each use of mapped memory, and after each write, for drivers that keep a copy of it.
  virtual void update(Location /*mapped*/, std::size_t /*bytes*/, Toward /*side*/) {}

  /// Keeps the commands above that `issue` gives to its argument, without running them. Null if the API has
  /// nothing faster than issuing them again.
  virtual std::unique_ptr<Graph> capture(const std::function<void(Queue&)>& /*issue*/) { return nullptr; }
  /// Of a graph from this queue.
  virtual void replay(const Graph& /*graph*/) {}

  /// The marker may be used once the queue has been flushed.
  virtual std::shared_ptr<Marker> record(bool timed) = 0;
  virtual void wait_for(const std::shared_ptr<Marker>& marker) = 0;
  /// True if the commands from here on time themselves, which costs less than timed markers around them.
  /// `end_timing` then gives the start of the first and the end of the last.
  virtual bool begin_timing() { return false; }
  virtual Interval end_timing() { return {}; }
  /// Hands the commands so far to the device, without waiting.
  virtual void flush() {}
  /// The last resort after a failed wait: waits for all that reached the device. If the driver refuses this
  /// too, the work is taken to have ended.
  virtual void finish() noexcept {}
  /// Whether a flush costs so much that calls in quick succession should share one.
  virtual bool flush_is_costly() const { return false; }
  /// After a wait, throws a fault that the device survived, once. The wait does not, since the pool waits
  /// for other streams too.
  virtual void report_fault() const {}
  virtual void* native() const = 0;
};

class RayTracer;

class Device {
 public:
  virtual ~Device() = default;

  /// Null if the device is out of memory.
  virtual std::unique_ptr<Memory> allocate(std::size_t bytes, MemoryKind kind) = 0;
  /// The caller's own memory, which is not freed.
  virtual std::unique_ptr<Memory> borrow(u64 handle, std::size_t bytes) = 0;
  virtual std::unique_ptr<Queue> create_queue() = 0;
  virtual std::unique_ptr<Queue> adopt_queue(void* native) = 0;

  virtual bool has(const ir::Instruction& instruction, ir::Space space) const = 0;
  virtual std::string print(const ir::Program& program) const = 0;
  /// Loads `binary` if that is not empty. Else compiles, and leaves there what a later run can load.
  virtual std::unique_ptr<Kernel> build(const KernelSource& source, std::string& binary) = 0;

  /// Whether it prints other code where `BufferFacts::large` is false.
  virtual bool gains_from_small_buffers() const { return false; }

  /// Writes the 128 bytes of a TMA descriptor, at a multiple of 64. See `MatrixTypes::encodes_tensor_maps`.
  virtual void encode(const TensorShape& /*tensor*/, void* /*map*/) const {}
  virtual void encode_im2col(const ImagesShape& /*images*/, void* /*map*/) const {}

  /// Null unless it was opened for ray tracing.
  virtual const RayTracer* ray_tracer() const { return nullptr; }

  /// The runtime fills in the id, and applies restrictions, before it uses the device.
  DeviceInfo info;
  NativeDevice native;
  /// Names the source files of ANYWARP_DUMP.
  std::string_view source_extension;
};

/// Thrown by `Backend::list` where an API has nothing to offer.
struct Absence {
  std::string reason;
  std::string remedy;
};

class Backend {
 public:
  virtual ~Backend() = default;

  /// The usable devices, at least one, in an order that `open` shares.
  virtual std::vector<DeviceInfo> list() = 0;
  virtual std::unique_ptr<Device> open(std::size_t index) = 0;
  /// For a device that has that capability. It makes opening slower.
  virtual std::unique_ptr<Device> open_for_ray_tracing(std::size_t index) { return open(index); }
  /// The cpu device with no compiler. Other devices have no such form.
  virtual std::unique_ptr<Device> open_evaluator(std::size_t index) { return open(index); }
  virtual std::unique_ptr<Device> adopt(const NativeDevice& native) = 0;
};

/// Loads the API's driver on first use. Throws `Absence` if there is none.
Backend& backend(Api api);

/// The short name for a PCI vendor id.
std::string vendor_name(u32 vendor_id);

}  // namespace anywarp::driver
