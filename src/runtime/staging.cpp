#include "runtime/staging.hpp"

#include "base/parallel.hpp"

namespace anywarp::runtime {
namespace {

std::byte* host_at(driver::Location location) { return location.memory->host + location.offset; }

/// Whether it belongs to a device that runs on the host, and so has no work under way.
bool is_hosts_own(driver::Location location) {
  return location.memory->host != nullptr && !location.memory->mapped;
}

}  // namespace

Staging::~Staging() {
  rewind_if_idle();
  for (auto& spare : spares_) pool_.keep_chunk(std::move(spare));
}

void Staging::rewind_if_idle() {
  if (!timeline_.passed(last_use_)) return;
  for (; !chunks_.empty(); chunks_.pop_back()) spares_.push_back(std::move(chunks_.back().memory));
}

driver::Location Staging::reserve(std::size_t bytes, std::size_t whole_transfer) {
  if (chunks_.empty() || chunks_.back().used + bytes > chunk_bytes) {
    if (!chunks_.empty()) chunks_.back().drained = timeline_.record();
    // A read empties one chunk while the next is filled, so the ring has at least two.
    // A long transfer goes round all of it: the device is half as fast on memory that a core has just cached.
    const std::size_t least_chunks = whole_transfer > chunk_bytes ? most_chunks : 2;
    if (chunks_.size() == most_chunks ||
        (chunks_.size() >= least_chunks && chunks_.front().drained->reached())) {
      chunks_.front().drained->wait();
      chunks_.push_back({std::move(chunks_.front().memory)});
      chunks_.pop_front();
    } else if (!spares_.empty()) {
      chunks_.push_back({std::move(spares_.back())});
      spares_.pop_back();
    } else {
      chunks_.push_back({pool_.take_chunk()});
    }
  }
  Chunk& chunk = chunks_.back();
  return {chunk.memory.get(), std::exchange(chunk.used, round_up(chunk.used + bytes, 64))};
}

void Staging::write(const std::byte* host, driver::Location destination, std::size_t bytes) {
  if (is_hosts_own(destination)) return copy_on_host(host, host_at(destination), bytes);
  rewind_if_idle();
  for (std::size_t done = 0; done < bytes; done += chunk_bytes) {
    const std::size_t size = std::min(chunk_bytes, bytes - done);
    const driver::Location pinned = reserve(size, bytes);
    copy_on_host(host + done, host_at(pinned), size);
    timeline_.submit(
        [&](auto& queue) { queue.copy(pinned, {destination.memory, destination.offset + done}, size); });
    last_use_ = timeline_.now();
  }
}

void Staging::read(driver::Location source, std::byte* host, std::size_t bytes) {
  if (is_hosts_own(source)) {
    timeline_.wait();
    return copy_on_host(host_at(source), host, bytes);
  }
  rewind_if_idle();
  const auto fetch = [&](std::size_t done) {
    const std::size_t size = std::min(chunk_bytes, bytes - done);
    const driver::Location pinned = reserve(size, bytes);
    timeline_.submit([&](auto& queue) { queue.copy({source.memory, source.offset + done}, pinned, size); });
    last_use_ = timeline_.now();
    return host_at(pinned);
  };
  const std::byte* arriving = fetch(0);
  for (std::size_t done = 0; done < bytes; done += chunk_bytes) {
    timeline_.wait();
    const std::byte* arrived =
        std::exchange(arriving, done + chunk_bytes < bytes ? fetch(done + chunk_bytes) : nullptr);
    timeline_.submit([](auto& queue) { queue.flush(); });
    copy_on_host(arrived, host + done, std::min(chunk_bytes, bytes - done));
  }
}

}  // namespace anywarp::runtime
