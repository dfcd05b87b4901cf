#include "runtime/pool.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/fail.hpp"

namespace anywarp::runtime {

namespace {

constexpr std::size_t cached_host_bytes = 256 << 20;
constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

bool uses_host_memory(const DeviceInfo& device) {
  return device.kind == DeviceKind::cpu || device.kind == DeviceKind::software;
}

/// Whether a block is large enough for a request, and not too wasteful.
bool serves(std::size_t capacity, std::size_t bytes) {
  return capacity >= bytes && capacity <= bytes + bytes / 4;
}

}  // namespace

void Block::use_on(const std::shared_ptr<Timeline>& timeline) {
  if (is_synchronous(api)) return;
  const std::lock_guard lock(mutex_);
  if (std::ranges::find(current_, timeline, &Use::timeline) != current_.end()) return;
  for (const Use& use : earlier_) {
    if (use.timeline == timeline || use.finished()) continue;
    if (const auto marker = use.timeline->record_quietly())
      timeline->submit([&](auto& queue) { queue.wait_for(marker); });
  }
  std::erase_if(current_, [](const Use& use) { return use.timeline->closed(); });
  current_.push_back({timeline});
}

void Block::disown() {
  if (current_.empty()) return;
  for (Use& use : current_) use.until = use.timeline->now();
  earlier_.swap(current_);
  current_.clear();
}

bool Block::suits(const Timeline& timeline) const {
  return std::ranges::any_of(earlier_, [&](const Use& use) { return use.timeline.get() == &timeline; }) ||
         std::ranges::all_of(earlier_, &Use::finished);
}

void Block::wait_until_idle() const noexcept {
  for (const Use& use : earlier_) {
    if (!use.finished()) use.timeline->wait_quietly();
  }
}

Pool::Pool(driver::Device& device)
    : device_(device),
      usual_limit_(uses_host_memory(device.info) ? cached_host_bytes : unlimited),
      limit_(usual_limit_) {}

std::unique_ptr<Block> Pool::acquire(std::size_t bytes, std::size_t padding, const Timeline& timeline) {
  const Capabilities& limits = device_.info.capabilities;
  if (round_up(bytes + padding, 4) > limits.max_allocation) {
    fail(ErrorCode::out_of_memory, "cannot allocate {} bytes on {}: its limit for one allocation is {} bytes",
         bytes, device_.info.id, limits.max_allocation);
  }
  // Sizes that differ by a few percent share blocks.
  const std::size_t step = std::max<std::size_t>(256, std::bit_floor(bytes) / 64);
  const std::size_t capacity =
      std::min(round_up(std::max<std::size_t>(bytes + padding, 1), step), limits.max_allocation);
  if (auto block = reuse(capacity, timeline)) return block;

  shrink_to(adapt_limit(capacity));
  auto memory = allocate_apart(capacity);
  const std::lock_guard lock(mutex_);
  if (!memory) {
    fail(ErrorCode::out_of_memory,
         "cannot allocate {} bytes on {}: it has {} bytes, and this program's arrays hold {}", bytes,
         device_.info.id, limits.memory, counts_.bytes_in_use);
  }
  ++counts_.driver_allocations;
  count_in_use(capacity);
  return std::make_unique<Block>(device_.info.api, std::move(memory), capacity);
}

std::size_t Pool::adapt_limit(std::size_t bytes) {
  constexpr std::ptrdiff_t repeats_of_a_loop = 4;
  const std::size_t most = device_.info.capabilities.memory / 4;
  if (usual_limit_ == unlimited) return most;
  const std::lock_guard lock(mutex_);
  const auto missed = [&](std::size_t capacity) { return serves(capacity, bytes); };
  if (std::ranges::count_if(given_back_, missed) >= repeats_of_a_loop) {
    limit_ = std::max(std::min(limit_ + bytes, most), usual_limit_);
  } else {
    limit_ -= std::min(bytes, limit_ - usual_limit_);
  }
  return std::min(limit_, most);
}

void Pool::sweep(const std::stop_token& closing) {
  constexpr std::chrono::milliseconds period{500};
  std::unique_lock<std::mutex> lock(mutex_);
  while (above_usual_limit_.wait(lock, closing, [&] { return counts_.bytes_cached > usual_limit_; })) {
    low_water_ = counts_.bytes_cached;
    above_usual_limit_.wait_for(lock, closing, period, [] { return false; });
    if (low_water_ <= usual_limit_) continue;
    const std::size_t kept = limit_ = std::max(counts_.bytes_cached - low_water_, usual_limit_);
    lock.unlock();
    shrink_to(kept);
    lock.lock();
  }
}

std::unique_ptr<driver::Memory> Pool::allocate_apart(std::size_t bytes) {
  if (auto memory = device_.allocate(bytes, driver::MemoryKind::device)) return memory;
  shrink_to(0);
  return device_.allocate(bytes, driver::MemoryKind::device);
}

std::unique_ptr<Block> Pool::reuse(std::size_t bytes, const Timeline& timeline) {
  const std::lock_guard lock(mutex_);
  for (auto entry = free_.lower_bound(bytes); entry != free_.end() && serves(entry->first, bytes); ++entry) {
    if (!entry->second->suits(timeline)) continue;
    counts_.bytes_cached -= entry->first;
    low_water_ = std::min(low_water_, counts_.bytes_cached);
    count_in_use(entry->first);
    return std::move(free_.extract(entry).mapped());
  }
  return nullptr;
}

void Pool::count_in_use(std::size_t bytes) {
  counts_.bytes_in_use += bytes;
  counts_.peak_bytes_in_use = std::max(counts_.peak_bytes_in_use, counts_.bytes_in_use);
}

void Pool::release(std::unique_ptr<Block> block) {
  block->disown();
  const std::size_t capacity = block->capacity;
  std::unique_lock lock(mutex_);
  counts_.bytes_in_use -= capacity;
  counts_.bytes_cached += capacity;
  free_.emplace(capacity, std::move(block));
  if (counts_.bytes_cached <= usual_limit_) return;
  // A thread of the pool's must not call a driver, which the program may be using or shutting down.
  if (limit_ > usual_limit_ && is_synchronous(device_.info.api)) {
    if (!sweeper_.joinable())
      sweeper_ = std::jthread([this](const std::stop_token& closing) { sweep(closing); });
    above_usual_limit_.notify_one();
  }
  const std::size_t limit = limit_;
  lock.unlock();
  shrink_to(limit);
}

void Pool::shrink_to(std::size_t cached_bytes) {
  constexpr std::size_t sizes_remembered = 64;
  std::unique_lock lock(mutex_);
  while (counts_.bytes_cached > cached_bytes) {
    auto largest = free_.extract(std::prev(free_.end()));
    counts_.bytes_cached -= largest.key();
    low_water_ = std::min(low_water_, counts_.bytes_cached);
    given_back_.push_back(largest.key());
    if (given_back_.size() > sizes_remembered) given_back_.pop_front();
    lock.unlock();
    largest.mapped()->wait_until_idle();
    largest = {};
    lock.lock();
  }
}

std::unique_ptr<driver::Memory> Pool::take_chunk() {
  if (const std::lock_guard lock(mutex_); !chunks_.empty()) {
    auto chunk = std::move(chunks_.back());
    chunks_.pop_back();
    return chunk;
  }
  auto chunk = device_.allocate(chunk_bytes, driver::MemoryKind::pinned_host);
  if (!chunk)
    fail(ErrorCode::out_of_memory, "cannot pin {} bytes of host memory for a transfer", chunk_bytes);
  return chunk;
}

void Pool::keep_chunk(std::unique_ptr<driver::Memory> chunk) {
  const std::lock_guard lock(mutex_);
  if (chunks_.size() < most_chunks) chunks_.push_back(std::move(chunk));
}

void Pool::trim() {
  shrink_to(0);
  const std::lock_guard lock(mutex_);
  chunks_.clear();
  given_back_.clear();
  limit_ = usual_limit_;
  counts_.peak_bytes_in_use = counts_.bytes_in_use;
}

void Pool::add_statistics(DeviceStatistics& statistics) const {
  const std::lock_guard lock(mutex_);
  statistics.driver_allocations = counts_.driver_allocations;
  statistics.bytes_in_use = counts_.bytes_in_use;
  statistics.peak_bytes_in_use = counts_.peak_bytes_in_use;
  statistics.bytes_cached = counts_.bytes_cached;
}

}  // namespace anywarp::runtime
