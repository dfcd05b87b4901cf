#include "runtime/device_state.hpp"

#include <bit>
#include <fstream>

#include "base/fail.hpp"
#include "base/hash.hpp"
#include "base/system.hpp"
#include "driver/cooperative.hpp"
#include "runtime/tuning.hpp"
#include "runtime/tuning_file.hpp"

namespace anywarp {
namespace runtime {
namespace {

void apply_restrictions(const Restrictions& limits, DeviceInfo& info) {
  constexpr unsigned least_block = 64;
  constexpr std::size_t least_shared_memory = 16 << 10;
  Capabilities& can = info.capabilities;
  const unsigned lanes = limits.warp_size.value_or(can.warp_size);
  const bool any_width = info.api == Api::cpu && std::has_single_bit(lanes) && lanes <= 64;
  if (lanes != 1 && lanes != can.warp_size && !any_width) {
    reject("restrictions.warp_size: {} cannot run warps of {} lanes", info.id, lanes);
  }
  if (limits.max_block_size.value_or(least_block) < least_block || limits.max_dispatch == 0U ||
      limits.shared_memory.value_or(least_shared_memory) < least_shared_memory) {
    reject(
        "restrictions: expected at least {} threads a block, {} bytes of shared memory and 1 block a "
        "dispatch",
        least_block, least_shared_memory);
  }
  if (lanes != can.warp_size || !limits.tensor_cores) can.matrices = {};
  can.matrices.float64 &= limits.float64;
  // Other cards of this architecture, such as the H800 and the H20, are slow with doubles.
  const auto is_named = [&](const char* card) { return info.name.find(card) != std::string::npos; };
  can.matrices.widens_floats =
      can.matrices.warpgroups && can.matrices.float64 && (is_named("H100") || is_named("H200"));
  can.matrices.clusters &= limits.clusters;
  can.matrices.encodes_tensor_maps &= limits.clusters;
  // Such kernels are persistent, in one dispatch, and need much shared memory.
  can.matrices.warpgroups &= !limits.shared_memory && !limits.max_dispatch && !limits.max_block_size;
  can.warp_size = lanes;
  can.max_block_size = std::min(can.max_block_size, limits.max_block_size.value_or(can.max_block_size));
  can.shared_memory = std::min(can.shared_memory, limits.shared_memory.value_or(can.shared_memory));
  for (u64* blocks : {&can.max_dispatch.x, &can.max_dispatch.y, &can.max_dispatch.z}) {
    *blocks = std::min(*blocks, limits.max_dispatch.value_or(*blocks));
  }
  can.float64 &= limits.float64;
  can.atomics64 &= limits.atomics64;
  can.forward_progress &= limits.forward_progress;
}

void give_cooperative_matrices(const Restrictions& limits, driver::Device& evaluator) {
  Capabilities& can = evaluator.info.capabilities;
  if (evaluator.info.api != Api::cpu || limits.compiler)
    reject("restrictions.cooperative_matrices: only the cpu device takes them, with compiler set to false");
  const MatrixTypes listed = driver::with_cooperative(limits.cooperative_matrices, can.warp_size);
  if (listed.cooperative_count != limits.cooperative_matrices.size()) {
    reject(
        "restrictions.cooperative_matrices: expected at most {} different products of small floats into "
        "float32 "
        "or of int8 into int32, whose sides are multiples of 4 and whose m * n is a multiple of a warp of 2 "
        "or "
        "more lanes",
        listed.cooperative.size());
  }
  if (!limits.tensor_cores) return;
  can.matrices = listed;
  evaluator.source_extension = "spvasm";
}

Tuning with_saved_tuning(Tuning chosen, const DeviceInfo& info) {
  for (const auto& [name, value] : chosen) TuningFamily::require_valid(name, value);
  chosen.merge(load_tuning(info));
  return chosen;
}

std::atomic<u64> devices_opened = 0;

}  // namespace

DeviceOptions resolve(DeviceOptions options) {
  if (options.checked) return options;
  const std::string setting = environment("ANYWARP_CHECK");
  if (!setting.empty() && setting != "0" && setting != "1")
    reject("ANYWARP_CHECK is '{}'; expected 0 or 1", setting);
  options.checked = setting == "1";
  return options;
}

DeviceState::DeviceState(std::unique_ptr<driver::Device> device, std::string id, const DeviceOptions& chosen)
    : driver_(std::move(device)),
      options(resolve(chosen)),
      checked(options.checked == true),
      tuning(with_saved_tuning(options.tuning, driver_->info)),
      serial(++devices_opened),
      pool(*driver_) {
  driver_->info.id = std::move(id);
  apply_restrictions(options.restrictions, driver_->info);
  if (!options.restrictions.cooperative_matrices.empty())
    give_cooperative_matrices(options.restrictions, *driver_);
}

void* DeviceState::recall(u64 key) {
  const std::shared_lock lock(mutex_);
  const auto found = remembered_.find(key);
  return found != remembered_.end() ? found->second.get() : nullptr;
}

void* DeviceState::keep(u64 key, const std::shared_ptr<void>& object) {
  const std::unique_lock lock(mutex_);
  return remembered_.try_emplace(key, object).first->second.get();
}

void DeviceState::dump(const driver::KernelSource& source) const {
  const std::filesystem::path folder = environment("ANYWARP_DUMP");
  if (folder.empty() || source.program == nullptr) return;
  std::error_code ignored;  // The write below fails too.
  std::filesystem::create_directories(folder, ignored);
  const auto path = folder / fmt::format("{}-{:016x}.{}", source.entry, Hash().add_text(source.text).value(),
                                         driver_->source_extension);
  if (!(std::ofstream(path) << source.text << std::flush))
    warn("ANYWARP_DUMP: cannot write " + path.string());
}

std::unique_ptr<driver::Kernel> DeviceState::build(const driver::KernelSource& source) {
  dump(source);
  // What reaches a compiler beside the text.
  const std::string settings =
      source.program != nullptr
          ? fmt::format("{} {}", source.program->fuse_multiply_add, source.program->min_blocks)
          : "native";
  const std::string key =
      fmt::format("{}\n{}\n{}\n{}\n{} {}\n{}", name_of(info().api), info().name, info().architecture,
                  info().driver, source.entry, settings, source.text);
  if (std::string binary = disk_cache_.load(key); !binary.empty()) {
    try {
      auto kernel = driver_->build(source, binary);
      ++from_disk_;
      return kernel;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a driver may refuse its own old binary
    }
  }
  std::string binary;
  std::unique_ptr<driver::Kernel> kernel;
  try {
    kernel = driver_->build(source, binary);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    pool.trim();
    kernel = driver_->build(source, binary);
  }
  ++compiled_;
  if (!binary.empty()) disk_cache_.store(key, binary);
  return kernel;
}

DeviceStatistics DeviceState::statistics() const {
  DeviceStatistics statistics{
      .kernels_compiled = compiled_, .kernels_from_disk = from_disk_, .launches = launches_};
  pool.add_statistics(statistics);
  return statistics;
}

}  // namespace runtime

runtime::DeviceState& Device::state() const {
  if (!state_) reject("the device handle was moved from");
  if (forked() && state_->info().api != Api::cpu) require_not_forked();
  return *state_;
}

const DeviceInfo& Device::info() const { return state().info(); }

bool Device::checked() const { return state().checked; }

DeviceStatistics Device::statistics() const { return state().statistics(); }

void Device::trim() const { state().pool.trim(); }

}  // namespace anywarp
