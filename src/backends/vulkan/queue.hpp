#pragma once

#include <deque>
#include <mutex>

#include "backends/vulkan/hazards.hpp"
#include "backends/vulkan/marker.hpp"
#include "backends/vulkan/memory.hpp"

namespace anywarp::backends::vulkan {

/// Streams may outnumber a device's queues, and submissions to one must not overlap.
struct HardwareQueue {
  VkQueue handle = VK_NULL_HANDLE;
  std::mutex mutex{};
  /// Whether the caller has the handle too, and may submit work of any kind between our batches.
  std::atomic<bool> is_shared = false;
};

/// Records commands into a batch, and submits it on `flush`. A signal costs the device microseconds, so the
/// timeline semaphore advances only at markers, and now and then so that batches can be recycled.
class Queue : public driver::Queue {
 public:
  Queue(const Context& context, Allocator& allocator, HardwareQueue& hardware);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() override;

  void launch(const driver::Kernel& kernel, Dim3 blocks,
              std::span<const driver::Argument> arguments) override;
  void copy(driver::Location source, driver::Location destination, std::size_t bytes) override;
  void fill(driver::Location destination, std::size_t bytes, u32 word) override;
  void update(driver::Location mapped, std::size_t bytes, driver::Toward side) override;
  std::unique_ptr<driver::Graph> capture(const std::function<void(driver::Queue&)>& issue) override;
  void replay(const driver::Graph& graph) override;
  std::shared_ptr<driver::Marker> record(bool timed) override;
  void wait_for(const std::shared_ptr<driver::Marker>& marker) override;
  void flush() override;
  void finish() noexcept override;
  bool flush_is_costly() const override { return true; }
  void* native() const override {
    hardware_.is_shared = true;
    return hardware_.handle;
  }

  /// The open command buffer, for a command of any kind that may touch any memory.
  VkCommandBuffer next_command();
  /// A few whole words, which the command itself holds.
  void write(driver::Location destination, std::span<const std::byte> bytes);
  /// Until the commands so far have run.
  void keep(std::shared_ptr<const void> object) { open_batch().kept.push_back(std::move(object)); }

 private:
  using ArgumentBlocks = std::multimap<std::size_t, std::unique_ptr<driver::Memory>>;  // By size.

  /// A command buffer with what it uses, recycled once the timeline reaches `value`.
  struct Batch {
    VkCommandBuffer commands = VK_NULL_HANDLE;
    u64 value = 0;
    std::vector<std::shared_ptr<driver::Marker>> awaited{};
    ArgumentBlocks argument_blocks{};
    std::vector<std::shared_ptr<const void>> kept{};
    bool signals = false;
    /// Whether it has a barrier against the caller's own work before it on the queue.
    bool is_ordered = false;
  };

  struct Graph;

  Owned<VkCommandPool> create_pool() const;
  VkCommandBuffer allocate_commands(VkCommandPool pool, VkCommandBufferLevel level) const;
  Batch& open_batch();
  void recycle_finished();
  VkPipelineStageFlags flags_of(Stages stages) const;
  void barrier(VkPipelineStageFlags before, VkAccessFlags writes, VkPipelineStageFlags after,
               VkAccessFlags access);
  /// Adds to `accesses_`.
  void touch(driver::Location first, std::size_t bytes, bool writes);
  /// The open command buffer, after any barrier that a command with `accesses_` needs.
  VkCommandBuffer command_for(Stages stages);
  void show_to_host(Stages writers);
  driver::Memory& argument_block(std::size_t bytes);
  Timestamp write_timestamp();

  const Context& context_;
  const Instance& api_;
  Allocator& allocator_;
  HardwareQueue& hardware_;
  Owned<VkCommandPool> pool_;
  Owned<VkSemaphore> timeline_;
  u64 signalled_ = 0;
  std::shared_ptr<Loss> loss_ = std::make_shared<Loss>();
  unsigned unsignalled_batches_ = 0;
  /// Oldest first. The last is still being recorded if `recording_`.
  std::deque<Batch> batches_;
  bool recording_ = false;
  /// During `capture`, it takes the commands instead.
  Graph* captured_ = nullptr;
  Hazards hazards_;
  /// Of the command that is about to be recorded.
  std::vector<Access> accesses_;
  bool touches_borrowed_ = false;
  std::vector<VkCommandBuffer> spare_commands_;
  ArgumentBlocks spare_blocks_;
  std::vector<Owned<VkQueryPool>> timestamp_pools_;
  Timestamp next_timestamp_;
  std::vector<std::byte> push_constants_;
};

}  // namespace anywarp::backends::vulkan
