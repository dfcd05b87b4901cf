#include "backends/vulkan/queue.hpp"

#include <typeinfo>

#include "backends/vulkan/kernel.hpp"
#include "base/fail.hpp"

namespace anywarp::backends::vulkan {
namespace {

constexpr VkAccessFlags any_access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
constexpr VkAccessFlags any_write =
    VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;

/// Naming no more than these matters: on an H100, a barrier for all of memory costs 5.6 µs, and one for
/// shaders alone 2.3.
VkAccessFlags access_of(Stages stages) {
  if ((stages & ray_stages) != 0) return any_access;
  return ((stages & compute_stage) != 0 ? VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT : 0) |
         ((stages & transfer_stage) != 0 ? VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT : 0);
}

}  // namespace

/// A secondary command buffer, in a pool of its own so that it may outlive the queue.
struct Queue::Graph : driver::Graph {
  Owned<VkCommandPool> pool;
  Batch batch;
  Hazards hazards;
  /// Of all its commands.
  Stages stages = 0;
  /// Whether it touches memory that the caller's own work may have written.
  bool may_follow_caller = false;
};

Queue::Queue(const Context& context, Allocator& allocator, HardwareQueue& hardware)
    : context_(context), api_(context.api), allocator_(allocator), hardware_(hardware), pool_(create_pool()) {
  const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE, 0};
  const VkSemaphoreCreateInfo semaphore{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type, 0};
  timeline_ = context.create("create a stream", api_.vkCreateSemaphore, api_.vkDestroySemaphore, semaphore);
}

// Its owner has waited, unless that failed. Waiting for the hardware's queue would wait for other streams
// too.
Queue::~Queue() {
  if (batches_.empty()) return;
  u64 reached = 0;
  const VkResult result = api_.vkGetSemaphoreCounterValue(context_.handle(), timeline_.get(), &reached);
  if (result != VK_SUCCESS || reached < batches_.back().value) Queue::finish();
}

void Queue::finish() noexcept {
  const std::lock_guard lock(hardware_.mutex);
  api_.vkQueueWaitIdle(hardware_.handle);
}

Owned<VkCommandPool> Queue::create_pool() const {
  const VkCommandPoolCreateInfo info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                     VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, context_.queue_family};
  return context_.create("record commands", api_.vkCreateCommandPool, api_.vkDestroyCommandPool, info);
}

VkCommandBuffer Queue::allocate_commands(VkCommandPool pool, VkCommandBufferLevel level) const {
  const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool, level,
                                         1};
  VkCommandBuffer commands = VK_NULL_HANDLE;
  check(api_.vkAllocateCommandBuffers(context_.handle(), &info, &commands), "record commands");
  return commands;
}

void Queue::recycle_finished() {
  // As with the other APIs, a host that runs very far ahead is held back.
  constexpr std::size_t most_in_flight = 1024;
  if (batches_.empty()) return;
  if (batches_.size() >= most_in_flight) wait_until(context_, timeline_.get(), batches_.front().value);
  const u64 finished = timeline_value(context_, timeline_.get());
  for (; !batches_.empty() && batches_.front().value <= finished; batches_.pop_front()) {
    spare_commands_.push_back(batches_.front().commands);
    spare_blocks_.merge(batches_.front().argument_blocks);
  }
}

Queue::Batch& Queue::open_batch() {
  if (captured_ != nullptr) return captured_->batch;
  if (recording_) return batches_.back();
  loss_->require_reachable(signalled_ + 1);
  if (spare_commands_.empty()) recycle_finished();
  VkCommandBuffer commands = VK_NULL_HANDLE;
  if (spare_commands_.empty()) {
    commands = allocate_commands(pool_.get(), VK_COMMAND_BUFFER_LEVEL_PRIMARY);
  } else {
    commands = spare_commands_.back();
    spare_commands_.pop_back();
  }
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                       VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, nullptr};
  check(api_.vkBeginCommandBuffer(commands, &begin), "record commands");
  batches_.push_back({.commands = commands, .value = signalled_ + 1});
  recording_ = true;
  return batches_.back();
}

void Queue::barrier(VkPipelineStageFlags before, VkAccessFlags writes, VkPipelineStageFlags after,
                    VkAccessFlags access) {
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, writes & any_write, access};
  api_.vkCmdPipelineBarrier(open_batch().commands, before, after, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

VkPipelineStageFlags Queue::flags_of(Stages stages) const {
  constexpr VkPipelineStageFlags of_rays =
      VK_PIPELINE_STAGE_ACCELERATION_STRUCTURE_BUILD_BIT_KHR | VK_PIPELINE_STAGE_RAY_TRACING_SHADER_BIT_KHR;
  return ((stages & compute_stage) != 0 ? VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT : 0) |
         ((stages & transfer_stage) != 0 ? VK_PIPELINE_STAGE_TRANSFER_BIT : 0) |
         ((stages & ray_stages) != 0 && context_.ray_tracing ? of_rays : 0);
}

void Queue::touch(driver::Location first, std::size_t bytes, bool writes) {
  const u64 begin = first.memory->address + first.offset;
  const bool is_borrowed = typeid(*first.memory) == typeid(Borrowed);
  accesses_.push_back(is_borrowed ? Access{.writes = writes} : Access{begin, begin + bytes, writes});
  touches_borrowed_ |= is_borrowed;
}

VkCommandBuffer Queue::command_for(Stages stages) {
  Batch& batch = open_batch();
  const bool may_follow_caller = std::exchange(touches_borrowed_, false) || hardware_.is_shared;
  if (captured_ != nullptr) {
    captured_->stages |= stages;
    captured_->may_follow_caller |= may_follow_caller;
  } else if (may_follow_caller && !std::exchange(batch.is_ordered, true)) {
    barrier(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, any_access, flags_of(all_stages), any_access);
    hazards_ = {};
  }
  const Stages awaited = (captured_ != nullptr ? captured_->hazards : hazards_).admit(stages, accesses_);
  accesses_.clear();
  if (awaited != 0) barrier(flags_of(awaited), access_of(awaited), flags_of(stages), access_of(stages));
  return batch.commands;
}

VkCommandBuffer Queue::next_command() {
  accesses_.emplace_back();
  touches_borrowed_ = true;
  return command_for(all_stages);
}

void Queue::show_to_host(Stages writers) {
  barrier(flags_of(writers), access_of(writers), VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
}

void Queue::update(driver::Location /*mapped*/, std::size_t /*bytes*/, driver::Toward side) {
  if (side == driver::Toward::host) show_to_host(all_stages);
}

driver::Memory& Queue::argument_block(std::size_t bytes) {
  ArgumentBlocks& used = open_batch().argument_blocks;
  if (const auto spare = spare_blocks_.lower_bound(bytes); spare != spare_blocks_.end()) {
    return *used.insert(spare_blocks_.extract(spare))->second;
  }
  auto block = allocator_.allocate(bytes, driver::MemoryKind::pinned_host);
  if (!block) fail(ErrorCode::out_of_memory, "Vulkan has no host memory left for a kernel's arguments");
  return *used.emplace(bytes, std::move(block))->second;
}

void Queue::launch(const driver::Kernel& kernel, Dim3 blocks, std::span<const driver::Argument> arguments) {
  const auto& built = static_cast<const Kernel&>(kernel);
  for (const driver::Argument& argument : arguments) {
    if (argument.memory != nullptr)
      touch({argument.memory, argument.bits}, argument.bytes, argument.writable);
  }
  if (built.is_native) accesses_.emplace_back();
  VkCommandBuffer commands = command_for(compute_stage);
  const auto push = [&](const void* data, std::size_t bytes) {
    api_.vkCmdPushConstants(commands, built.layout.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0, bytes, data);
  };
  api_.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, built.pipeline.get());
  if (built.indirect_arguments) {
    const driver::Memory& block = argument_block(built.argument_bytes);
    built.pack(arguments, block.host);
    push(&block.address, sizeof block.address);
  } else if (built.argument_bytes != 0) {
    push_constants_.resize(built.argument_bytes);
    built.pack(arguments, push_constants_.data());
    push(push_constants_.data(), push_constants_.size());
  }
  api_.vkCmdDispatch(commands, blocks.x, blocks.y, blocks.z);
}

void Queue::copy(driver::Location source, driver::Location destination, std::size_t bytes) {
  const VkBufferCopy region{source.memory->native.offset + source.offset,
                            destination.memory->native.offset + destination.offset, bytes};
  touch(source, bytes, false);
  touch(destination, bytes, true);
  api_.vkCmdCopyBuffer(command_for(transfer_stage), buffer_of(*source.memory), buffer_of(*destination.memory),
                       1, &region);
  if (destination.memory->host != nullptr) show_to_host(transfer_stage);
}

void Queue::write(driver::Location destination, std::span<const std::byte> bytes) {
  touch(destination, bytes.size(), true);
  api_.vkCmdUpdateBuffer(command_for(transfer_stage), buffer_of(*destination.memory),
                         destination.memory->native.offset + destination.offset, bytes.size(), bytes.data());
}

void Queue::fill(driver::Location destination, std::size_t bytes, u32 word) {
  touch(destination, bytes, true);
  api_.vkCmdFillBuffer(command_for(transfer_stage), buffer_of(*destination.memory),
                       destination.memory->native.offset + destination.offset, bytes, word);
}

std::unique_ptr<driver::Graph> Queue::capture(const std::function<void(driver::Queue&)>& issue) {
  auto graph = std::make_unique<Graph>();
  graph->pool = create_pool();
  graph->batch.commands = allocate_commands(graph->pool.get(), VK_COMMAND_BUFFER_LEVEL_SECONDARY);
  const auto nothing =
      structure<VkCommandBufferInheritanceInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO);
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                       VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, &nothing};
  check(api_.vkBeginCommandBuffer(graph->batch.commands, &begin), "record a graph");
  captured_ = graph.get();
  try {
    issue(*this);
  } catch (...) {
    captured_ = nullptr;
    throw;
  }
  captured_ = nullptr;
  check(api_.vkEndCommandBuffer(graph->batch.commands), "record a graph");
  return graph;
}

void Queue::replay(const driver::Graph& graph) {
  const auto& recorded = static_cast<const Graph&>(graph);
  accesses_.emplace_back();
  touches_borrowed_ = recorded.may_follow_caller;
  api_.vkCmdExecuteCommands(command_for(recorded.stages), 1, &recorded.batch.commands);
}

// Queries are reset a pool at a time, so that a reset seldom falls between two events.
Timestamp Queue::write_timestamp() {
  constexpr u32 pool_size = 64;
  VkCommandBuffer commands = open_batch().commands;
  if (!next_timestamp_.pool || next_timestamp_.index == pool_size) {
    auto idle =
        std::ranges::find_if(timestamp_pools_, [](const auto& pool) { return pool.use_count() == 1; });
    if (idle == timestamp_pools_.end()) {
      const VkQueryPoolCreateInfo info{
          VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0, VK_QUERY_TYPE_TIMESTAMP, pool_size, 0};
      idle = timestamp_pools_.insert(
          idle, context_.create("record an event", api_.vkCreateQueryPool, api_.vkDestroyQueryPool, info));
    }
    next_timestamp_ = {*idle};
    api_.vkCmdResetQueryPool(commands, idle->get(), 0, pool_size);
  }
  api_.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, next_timestamp_.pool.get(),
                           next_timestamp_.index);
  keep(next_timestamp_.pool);
  hazards_.order_all();  // Work that overlapped the timestamp would count on the wrong side of it.
  return {next_timestamp_.pool, next_timestamp_.index++};
}

std::shared_ptr<driver::Marker> Queue::record(bool timed) {
  // Even an empty batch is submitted, so that the marker follows the caller's own work on the queue.
  Batch& batch = open_batch();
  batch.signals = true;
  const bool stamped = timed && context_.physical.families[context_.queue_family].timestampValidBits != 0;
  return std::make_shared<Marker>(context_, timeline_, batch.value, stamped ? write_timestamp() : Timestamp{},
                                  loss_);
}

void Queue::wait_for(const std::shared_ptr<driver::Marker>& marker) {
  const auto& awaited = static_cast<const Marker&>(*marker);
  awaited.loss->require_reachable(awaited.value);
  flush();
  open_batch().awaited.push_back(marker);
}

void Queue::flush() {
  constexpr unsigned most_unsignalled = 32;
  if (!recording_) return;
  const Batch& batch = batches_.back();
  const bool signal = batch.signals || unsignalled_batches_ == most_unsignalled;
  std::vector<VkSemaphore> semaphores;
  std::vector<u64> values;
  for (const auto& marker : batch.awaited) {
    semaphores.push_back(static_cast<const Marker&>(*marker).timeline.get());
    values.push_back(static_cast<const Marker&>(*marker).value);
  }
  const auto waits = static_cast<u32>(semaphores.size());
  const std::vector<VkPipelineStageFlags> stages(waits, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
  const u32 signals = signal ? 1 : 0;
  VkSemaphore timeline = timeline_.get();
  const VkTimelineSemaphoreSubmitInfo points{
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, waits, values.data(), signals, &batch.value};
  const VkSubmitInfo info{VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          &points,
                          waits,
                          semaphores.data(),
                          stages.data(),
                          1,
                          &batch.commands,
                          signals,
                          &timeline};

  recording_ = false;
  VkResult result = api_.vkEndCommandBuffer(batch.commands);
  if (result == VK_SUCCESS) {
    const std::lock_guard lock(hardware_.mutex);
    result = api_.vkQueueSubmit(hardware_.handle, 1, &info, VK_NULL_HANDLE);
  }
  if (result != VK_SUCCESS) {
    // The pool takes memory that this queue is done with to be done with by those that it awaited, too.
    for (u32 i = 0; i < waits; ++i) try_wait_until(context_, semaphores[i], values[i]);
    loss_->begin(batch.value, result);
    batches_.pop_back();
  }
  loss_->require_reachable(signalled_ + 1);
  signalled_ += signals;
  unsignalled_batches_ = signal ? 0 : unsignalled_batches_ + 1;
}

}  // namespace anywarp::backends::vulkan
