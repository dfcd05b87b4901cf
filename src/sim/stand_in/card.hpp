#pragma once

#include <cstddef>
#include <cstdint>

// The simulated card behind the stand-in for the CUDA runtime. The .cu files beside this are compiled with
// each program, by the user's own toolkit, since the runtime's structs change between versions. So this has
// plain types only.

namespace anywarp::sim::card {

struct Limits {
  const char* name;
  int architecture;
  int multiprocessors;
  int warps;
  int blocks;
  std::size_t shared_bytes;
  std::size_t reserved_shared_bytes;
  std::size_t memory;
};

const Limits& limits();

enum class Memory : unsigned char { none, device, managed, pinned, registered };

/// Null if there is no room.
void* allocate(std::size_t bytes, Memory kind);
void expose(void* start, std::size_t bytes);
/// False unless it is the start of memory of that kind.
bool release(void* start, Memory kind);
Memory memory_at(const void* address);
/// Whether kernels can reach all these bytes.
bool reaches(const void* start, std::size_t bytes);

/// Records a wrong call of the runtime, with where the program made it.
void report_fault(const char* kind, const char* message);
/// Says why `call` could not release that pointer.
void report_bad_free(const char* call, const void* start);

enum class Side : unsigned char { either, host, device };

/// Whether a copy or a memset can use these bytes, which it says are on that side. What is wrong with them is
/// reported as a fault of that kind, in which `role` names them.
bool check_range(const char* kind, const char* role, const void* start, std::size_t bytes, Side side);

/// The arguments of `cuTensorMapEncodeTiled`, with the driver's numbers for its enums.
struct Tiling {
  unsigned element;
  unsigned rank;
  const void* address;
  const std::uint64_t* extents;
  const std::uint64_t* strides;
  const std::uint32_t* box;
  const std::uint32_t* steps;
  unsigned interleave;
  unsigned swizzle;
  unsigned fill;
};

/// False, after reporting a fault, if the driver would refuse it.
bool encode_tensor_map(void* map, const Tiling& tiling);

/// Kernels and variables are known by the address of their counterpart on the host.
void* add_module(const void* fat_binary);
void add_symbol(void* module, const void* host, const char* name);

struct Variable {
  /// Null if there is no such variable.
  char* start;
  std::size_t bytes;
};

Variable find_variable(const void* host);

struct KernelFacts {
  bool exists;
  int registers;
  int most_threads;
  int ptx_architecture;
  std::size_t shared_bytes;
  std::size_t local_bytes;
};

KernelFacts describe(const void* kernel);
int resident_blocks(const void* kernel, int threads, std::size_t dynamic_shared_bytes);

struct Launch {
  const void* kernel;
  unsigned grid[3];
  unsigned block[3];
  /// Zeros unless the launch gives a size.
  unsigned cluster[3];
  std::size_t dynamic_shared_bytes;
  void** arguments;
  bool cooperative;
  /// If it is not null, the launch is only recorded, as refused for this reason.
  const char* refusal;
};

enum class Ending : unsigned char { finished, refused, assertion, timeout, failure };

Ending launch(const Launch& call);
/// Writes what kernels have printed, as a card does when the host waits for it.
void flush_printed();
/// Ends the program, and tells the inspector what the simulator lacks.
[[noreturn]] void give_up(const char* message);

}  // namespace anywarp::sim::card
