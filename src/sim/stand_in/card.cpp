#include "sim/stand_in/card.hpp"

#include <fmt/format.h>

#include <cstring>
#include <fstream>
#include <list>
#include <set>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/system.hpp"
#include "sim/async/tensor_map.hpp"
#include "sim/code/module.hpp"
#include "sim/recorder.hpp"
#include "sim/report/summary.hpp"

namespace anywarp::sim::card {
namespace {

/// The PTX in what nvcc embeds: a header, and then an entry with its own header for each form of the code.
std::string find_ptx(const void* wrapper) {
  struct Entry {
    u16 kind;
    u16 version;
    u32 header_bytes;
    u64 bytes;
  };
  constexpr u16 ptx_kind = 1;
  const auto read = []<class T>(const char* from, T value) {
    return std::memcpy(static_cast<void*>(&value), from, sizeof value), value;
  };
  const char* start = read(static_cast<const char*>(wrapper) + 8, static_cast<const char*>(nullptr));
  const char* at = start + read(start + 6, u16{});
  for (const char* end = at + read(start + 8, u64{}); at < end;) {
    const Entry entry = read(at, Entry{});
    at += entry.header_bytes;
    if (entry.kind == ptx_kind) return {at, strnlen(at, entry.bytes)};
    at += entry.bytes;
  }
  fail(ErrorCode::unsupported,
       "the program has device code with no PTX, as separate compilation (-rdc) or a prebuilt library gives");
}

/// It is read at its first use, since libraries embed much that never runs.
struct LazyModule {
  const void* fat_binary;
  std::unique_ptr<Module> module{};

  Module& get() {
    if (!module) module = std::make_unique<Module>(find_ptx(fat_binary), "the program's PTX");
    return *module;
  }
};

struct Card {
  static Card& instance() {
    static Card& card = *new Card;
    return card;
  }

  const Kernel* find_kernel(const void* host) {
    const auto found = symbols.find(host);
    return found != symbols.end() ? &found->second.first->get().kernel(found->second.second) : nullptr;
  }

  const Exchange exchange{environment("ANYWARP_INSPECT")};
  const std::string name = read_file(exchange.gpu());
  const inspect::Gpu& gpu = inspect::find_gpu(name);
  const PtxasLog log = read_ptxas_log(read_file(exchange.build_log()));
  std::mutex mutex;
  std::list<LazyModule> modules;
  std::map<const void*, std::pair<LazyModule*, std::string>> symbols;
  std::map<u64, std::pair<Allocation, Memory>> memory;
  /// Where allocations began that were freed.
  std::set<u64> freed;
  std::string printed;
};

/// No exception may reach the program, which takes these for C functions.
template <class Work>
auto on_card(Work work) try {
  Card& card = Card::instance();
  const std::lock_guard lock(card.mutex);
  return work(card);
} catch (const std::exception& error) {
  give_up(error.what());
}

/// Which call gave the allocation that begins there. It is none for a variable of the device.
Memory origin_of(u64 begin) {
  return on_card([&](const Card& card) {
    const auto found = card.memory.find(begin);
    return found != card.memory.end() ? found->second.second : Memory::none;
  });
}

bool was_freed(u64 address) {
  return on_card([&](const Card& card) { return card.freed.contains(address); });
}

}  // namespace

const Limits& limits() {
  static const Limits known = on_card([](const Card& card) {
    const inspect::Gpu& gpu = card.gpu;
    const auto number = [](unsigned value) { return static_cast<int>(value); };
    return Limits{card.name.c_str(),           number(gpu.architecture), number(gpu.multiprocessors),
                  number(gpu.warps),           number(gpu.blocks),       gpu.shared_bytes,
                  gpu.reserved_shared_bytes(), physical_memory()};
  });
  return known;
}

void* allocate(std::size_t bytes, Memory kind) {
  return on_card([&](Card& card) -> void* {
    const Allocation memory = GlobalMemory::instance().allocate(bytes);
    if (memory) card.memory[reinterpret_cast<u64>(memory.get())] = {memory, kind};
    return memory.get();
  });
}

void expose(void* start, std::size_t bytes) {
  on_card([&](Card& card) {
    card.memory.try_emplace(reinterpret_cast<u64>(start), GlobalMemory::instance().expose(start, bytes),
                            Memory::registered);
  });
}

bool release(void* start, Memory kind) {
  return on_card([&](Card& card) {
    const auto found = card.memory.find(reinterpret_cast<u64>(start));
    if (found == card.memory.end() || found->second.second != kind) return false;
    card.freed.insert(found->first);
    card.memory.erase(found);
    return true;
  });
}

Memory memory_at(const void* address) {
  const std::optional<Region> region = GlobalMemory::instance().find(reinterpret_cast<u64>(address));
  if (!region || !region->holds(reinterpret_cast<u64>(address), 1)) return Memory::none;
  return on_card([&](Card& card) {
    return card.memory.contains(region->begin) ? card.memory[region->begin].second : Memory::device;
  });
}

bool reaches(const void* start, std::size_t bytes) {
  const std::optional<Region> region = GlobalMemory::instance().find(reinterpret_cast<u64>(start));
  return region && region->holds(reinterpret_cast<u64>(start), bytes);
}

void report_fault(const char* kind, const char* message) {
  const std::string line = fmt::format("{}\t{:#x}\t{}\n", kind, fmt::join(calls_in_program(), " "), message);
  on_card([&](const Card& card) {
    if (!(std::ofstream(card.exchange.host_faults(), std::ios::app) << line << std::flush))
      fail(ErrorCode::io, "cannot write {}", card.exchange.host_faults().string());
  });
}

void report_bad_free(const char* call, const void* start) {
  constexpr std::array origins{"a variable of the device", "memory of cudaMalloc, which cudaFree frees",
                               "memory of cudaMallocManaged, which cudaFree frees",
                               "memory of cudaMallocHost, which cudaFreeHost frees",
                               "registered memory, which cudaHostUnregister releases"};
  const auto address = reinterpret_cast<u64>(start);
  const std::optional<Region> region = GlobalMemory::instance().find(address);
  std::string what =
      was_freed(address) ? "memory that was already freed" : "a pointer that CUDA did not give";
  if (region && region->begin != address) {
    what = fmt::format("a pointer to byte {} of an allocation, not to its start", address - region->begin);
  } else if (region) {
    what = origins.at(static_cast<std::size_t>(origin_of(address)));
  }
  report_fault("bad-free", fmt::format("{} of {}", call, what).c_str());
}

bool check_range(const char* kind, const char* role, const void* start, std::size_t bytes, Side side) {
  const auto refuse = [&](std::string_view reason) {
    report_fault(kind, fmt::format("the {} {}", role, reason).c_str());
    return false;
  };
  const auto address = reinterpret_cast<u64>(start);
  if (start == nullptr) return refuse("is a null pointer");
  const std::optional<Region> region = GlobalMemory::instance().find(address);
  if (region && (side == Side::device || region->holds(address, 1))) {
    if (!region->holds(address, bytes)) {
      return refuse(fmt::format("takes {} bytes from byte {} of an allocation, which has {}", bytes,
                                address - region->begin, region->bytes));
    }
    // CUDA leaves this undefined, and a card mostly makes the copy.
    if (side == Side::host && origin_of(region->begin) == Memory::device)
      refuse("is device memory, but the direction says that it is the host's");
    return true;
  }
  if (side != Side::device && is_mapped(start, bytes)) return true;
  if (was_freed(address)) return refuse("was already freed");
  return refuse(side == Side::device ? "is not in an allocation of the device"
                                     : "is not in the program's memory");
}

bool encode_tensor_map(void* map, const Tiling& tiling) {
  using Element = TensorMap::Element;
  // The driver numbers three of the types in another order than the instruction does.
  constexpr std::array moved{Element::f64, Element::bf16, Element::f32_ftz};
  const unsigned among_moved = tiling.element - static_cast<unsigned>(Element::f32_ftz);
  const std::string fault = TensorMap::encode(
      {among_moved < moved.size() ? moved[among_moved] : static_cast<Element>(tiling.element), tiling.rank,
       reinterpret_cast<u64>(tiling.address), tiling.extents, tiling.strides, tiling.box, tiling.steps,
       tiling.interleave, tiling.swizzle, tiling.fill},
      map);
  if (!fault.empty()) report_fault("bad-tma", ("cuTensorMapEncodeTiled: " + fault).c_str());
  return fault.empty();
}

void* add_module(const void* fat_binary) {
  return on_card([&](Card& card) { return &card.modules.emplace_back(LazyModule{fat_binary}); });
}

void add_symbol(void* module, const void* host, const char* name) {
  on_card([&](Card& card) { card.symbols[host] = {static_cast<LazyModule*>(module), name}; });
}

Variable find_variable(const void* host) {
  return on_card([&](Card& card) {
    const auto found = card.symbols.find(host);
    const auto region = found != card.symbols.end()
                            ? found->second.first->get().variable(found->second.second)
                            : std::nullopt;
    return region ? Variable{std::bit_cast<char*>(region->begin), region->bytes} : Variable{};
  });
}

KernelFacts describe(const void* kernel) {
  return on_card([&](Card& card) {
    const Kernel* found = card.find_kernel(kernel);
    if (found == nullptr) return KernelFacts{};
    const unsigned registers = card.log.resources_of(found->symbol).value_or(inspect::Resources{}).registers;
    unsigned threads = std::clamp<u64>(found->most_threads, 1, 1024);
    while (threads > warp_size && inspect::occupancy(card.gpu, {threads, registers}).blocks == 0)
      threads -= warp_size;
    return KernelFacts{true,
                       static_cast<int>(registers),
                       static_cast<int>(threads),
                       card.symbols[kernel].first->get().syntax().architecture,
                       found->static_shared_bytes,
                       found->entry().stack_bytes};
  });
}

int resident_blocks(const void* kernel, int threads, std::size_t dynamic_shared_bytes) {
  const KernelFacts facts = describe(kernel);
  if (threads < 1 || threads > facts.most_threads) return 0;
  const inspect::BlockNeeds needs{static_cast<unsigned>(threads), static_cast<unsigned>(facts.registers),
                                  facts.shared_bytes + dynamic_shared_bytes};
  return static_cast<int>(inspect::occupancy(Card::instance().gpu, needs).blocks);
}

Ending launch(const Launch& call) {
  flush_printed();
  return on_card([&](Card& card) {
    const LaunchPlan plan{*card.find_kernel(call.kernel),
                          card.gpu,
                          {call.grid[0], call.grid[1], call.grid[2]},
                          {call.block[0], call.block[1], call.block[2]},
                          call.dynamic_shared_bytes,
                          call.arguments,
                          call.cooperative,
                          nullptr,
                          call.cluster[0] != 0
                              ? std::optional(Dim3{call.cluster[0], call.cluster[1], call.cluster[2]})
                              : std::nullopt};
    if (const std::string fault = call.refusal != nullptr ? call.refusal : find_bad_configuration(plan);
        !fault.empty()) {
      Recorder::current()->refuse(plan, fault);
      return Ending::refused;
    }
    const Recorder::Result result =
        Recorder::current()->run(plan, [&] { return card.log.resources_of(plan.kernel.symbol); });
    card.printed += result.printed;
    if (result.finished) return Ending::finished;
    const std::string& kind = result.faults.back().kind;
    return kind == "assert"                             ? Ending::assertion
           : kind == "deadlock" || kind == "step-limit" ? Ending::timeout
                                                        : Ending::failure;
  });
}

void flush_printed() {
  const std::string text = on_card([](Card& card) { return std::exchange(card.printed, {}); });
  show_printed(text);
}

void give_up(const char* message) {
  report_unsupported(message);
  std::fflush(nullptr);
  std::_Exit(1);
}

}  // namespace anywarp::sim::card
