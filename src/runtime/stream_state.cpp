#include "runtime/stream_state.hpp"

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "base/system.hpp"
#include "runtime/layer_scope.hpp"
#include "runtime/tile_launch.hpp"

namespace anywarp::runtime {
namespace {

bool overlaps(const LaunchArgument& a, const LaunchArgument& b) {
  return a.buffer->address_space() == b.buffer->address_space() &&
         a.buffer->address() + a.extent.begin < b.buffer->address() + b.extent.end &&
         b.buffer->address() + b.extent.begin < a.buffer->address() + a.extent.end;
}

bool are_distinct(std::span<const LaunchArgument> arguments, bool outputs_too) {
  for (const LaunchArgument& output : arguments) {
    if (output.buffer == nullptr || !output.writable) continue;
    for (const LaunchArgument& other : arguments) {
      const bool counts = !other.writable || (outputs_too && &other != &output);
      if (other.buffer != nullptr && counts && overlaps(other, output)) return false;
    }
  }
  return true;
}

bool is_large(const LaunchArgument& argument) {
  return argument.buffer != nullptr && argument.extent.end - argument.extent.begin > low_bits(31);
}

}  // namespace

driver::Argument LaunchArgument::for_slot(const ir::Slot& slot) const {
  if (buffer == nullptr || slot.kind == ir::Op::buffer_size) return {nullptr, value, structure};
  if (!slot.is_pointer()) return {nullptr, (buffer->address() + extent.begin) % 16};
  const driver::Location start = buffer->at(extent.begin);
  return {
      .memory = start.memory, .bits = start.offset, .bytes = extent.end - extent.begin, .writable = writable};
}

StreamState::StreamState(Device owner, std::unique_ptr<driver::Queue> queue)
    : device(std::move(owner)),
      state_(device.state()),
      timeline_(std::make_shared<Timeline>(std::move(queue))),
      staging_(state_.pool, *timeline_) {
  if (!is_synchronous(state_.info().api)) wait_at_exit(timeline_);
}

StreamState::~StreamState() {
  try {
    sync();
  } catch (const std::exception& error) {
    warn(error.what());
    timeline_->wait_quietly();  // The report may have queued more.
  }
  if (clock_) clock_->close();
  timeline_->close();
}

std::shared_ptr<Buffer> StreamState::allocate(std::size_t bytes, bool is_apart) {
  if (auto free = recording_ && !is_apart ? reuse_in_graph(bytes) : nullptr) return free;
  const std::size_t guard = state_.checked ? guard_bytes : 0;
  auto buffer = std::make_shared<Buffer>(device, Buffer::Kind::pooled,
                                         state_.pool.acquire(bytes, 2 * guard, *timeline_), bytes, guard);
  buffer->block().use_on(timeline_);
  if (recording_ && !is_apart) recording_->allocated.emplace(bytes, Recording::Allocation{buffer});
  if (state_.checked) {
    fill({buffer->block().memory.get(), 0}, round_up(bytes + 2 * guard, 4), poison);
    timeline_->wait();  // Another stream may be the first to use it.
  }
  return buffer;
}

void StreamState::use(Buffer& buffer, bool writes) {
  buffer.block().use_on(timeline_);
  if (recording_) return void(recording_->buffers[buffer.shared_from_this()] |= writes);
  if (writes && buffer.guarded) written_.insert(buffer.shared_from_this());
}

void StreamState::launch(const std::shared_ptr<TracedKernel>& kernel, Dim3 blocks,
                         std::span<const LaunchArgument> arguments, bool one_form) {
  if (launch_digest != nullptr) launch_digest->add(kernel->hash()).add(blocks);
  ir::BufferFacts buffers{
      .distinct = !one_form && are_distinct(arguments, kernel->is_users()),
      .large = !state_.driver().gains_from_small_buffers() || std::ranges::any_of(arguments, is_large)};
  if (kernel->has_tiles()) add_tile_facts(buffers, device, kernel->program(), blocks, arguments);
  if (wanted_kernels_) return void(wanted_kernels_->emplace(kernel, buffers));
  const std::shared_ptr<const CompiledKernel> compiled(kernel, &kernel->compiled(buffers));
  if (compiled->plan) return launch_persistent(*this, compiled, blocks, arguments);
  launch(compiled, blocks, arguments);
}

void StreamState::compile_for(const std::function<void()>& queue_work) {
  const auto& wanted = wanted_kernels_.emplace();
  try {
    queue_work();
  } catch (...) {
    wanted_kernels_.reset();
    throw;
  }
  const std::vector kernels(wanted.begin(), wanted.end());
  wanted_kernels_.reset();
  parallel_for(kernels.size(), [&](std::size_t i) { kernels[i].first->compiled(kernels[i].second); });
}

void StreamState::keep_while_queued(const std::shared_ptr<const CompiledKernel>& kernel) {
  if (queued_kernels_.size() == Cache::most_entries) timeline_->wait_quietly();
  if (timeline_->passed(last_launch_)) queued_kernels_.clear();
  queued_kernels_.insert(kernel);
}

void StreamState::dispatch(const std::shared_ptr<const CompiledKernel>& kernel, Dim3 blocks) {
  state_.count_launch();
  if (!recording_) {
    keep_while_queued(kernel);
    timeline_->submit([&](driver::Queue& queue) { queue.launch(*kernel->code, blocks, slot_values_); });
    last_launch_ = timeline_->now();
    return;
  }
  std::vector<driver::Argument> values = slot_values_;
  const auto kept = std::make_shared<std::deque<std::vector<std::byte>>>();
  for (driver::Argument& value : values) {
    if (!value.structure.empty())
      value.structure = kept->emplace_back(value.structure.begin(), value.structure.end());
  }
  issue(
      [kernel, blocks, values, kept](driver::Queue& queue) { queue.launch(*kernel->code, blocks, values); });
}

void StreamState::update(const Buffer& buffer, Extent extent, driver::Toward side) {
  if (buffer.kind != Buffer::Kind::mapped || extent.begin == extent.end) return;
  issue([first = buffer.at(extent.begin), bytes = extent.end - extent.begin, side](driver::Queue& queue) {
    queue.update(first, bytes, side);
  });
}

void StreamState::launch(const std::shared_ptr<const CompiledKernel>& kernel, Dim3 blocks,
                         std::span<const LaunchArgument> arguments) {
  Traffic mapped;
  for (const LaunchArgument& argument : arguments) {
    if (argument.buffer == nullptr) continue;
    use(*argument.buffer, argument.writable);
    if (argument.buffer->kind == Buffer::Kind::mapped)
      (argument.writable ? mapped.downloaded : mapped.uploaded) +=
          argument.extent.end - argument.extent.begin;
  }
  const auto update_all = [&](driver::Toward side) {
    for (const LaunchArgument& argument :
         arguments.first(mapped.uploaded + mapped.downloaded != 0 ? arguments.size() : 0)) {
      if (argument.buffer != nullptr && (argument.writable || side == driver::Toward::device))
        update(*argument.buffer, argument.extent, side);
    }
  };
  const driver::Argument log = kernel->uses_log ? log_argument() : driver::Argument{};
  const auto dispatch_part = [&](Dim3 origin, Dim3 count) {
    slot_values_.clear();
    for (std::size_t i = 0; i < kernel->slots.size(); ++i) {
      const ir::Slot& slot = kernel->slots[i];
      if (kernel->parameters[i] != ir::none) {
        slot_values_.push_back(arguments[kernel->parameters[i]].for_slot(slot));
      } else if (slot.is_pointer()) {
        slot_values_.push_back(log);
      } else {
        slot_values_.push_back(
            {nullptr, (slot.kind == ir::Op::block_count ? blocks : origin)[static_cast<Axis>(slot.index)]});
      }
    }
    dispatch(kernel, count);
  };
  const Dim3 most = state_.capabilities().max_dispatch;
  timed({Kind::launch, kernel->name, mapped, true}, [&] {
    update_all(driver::Toward::device);
    for (u64 z = 0; z < blocks.z; z += most.z) {
      for (u64 y = 0; y < blocks.y; y += most.y) {
        for (u64 x = 0; x < blocks.x; x += most.x) {
          dispatch_part({x, y, z}, {std::min(most.x, blocks.x - x), std::min(most.y, blocks.y - y),
                                    std::min(most.z, blocks.z - z)});
        }
      }
    }
    update_all(driver::Toward::host);
  });
}

void StreamState::run_in_driver(std::string_view name, std::initializer_list<const RawView*> inputs,
                                std::initializer_list<const RawView*> outputs, Recording::Command command) {
  for (const RawView* view : inputs) use(*view->buffer, false);
  for (const RawView* view : outputs) use(*view->buffer, true);
  timed({Kind::launch, name}, [&] {
    for (const RawView* view : inputs) update(*view->buffer, extent_of(*view), driver::Toward::device);
    issue(std::move(command));
    for (const RawView* view : outputs) update(*view->buffer, extent_of(*view), driver::Toward::host);
  });
}

void StreamState::run_on_host(Stream& stream, const Recording::HostWork& work) {
  if (recording_) return record_host_work(work);
  timed({Kind::host, "native code"}, [&] { work(stream); });
}

void StreamState::fill(driver::Location destination, std::size_t bytes, u32 word) {
  interrupted_ = true;
  timeline_->submit([&](driver::Queue& queue) { queue.fill(destination, bytes, word); });
}

void StreamState::sync() {
  refuse_in_graph("wait");
  launch_deferred();
  mirror_log_for_report();
  timeline_->wait();
  report();
}

std::shared_ptr<EventState> StreamState::record() {
  refuse_in_graph("record an event");
  launch_deferred();
  auto marker = timeline_->submit([](driver::Queue& queue) { return queue.record(true); });
  auto event = make_fork_safe<EventState>(device, timeline_, std::move(marker), mirror_log());
  state_.flusher.end_call(timeline_);
  return event;
}

void StreamState::wait_for(const EventState& event) {
  refuse_in_graph("wait for an event");
  launch_deferred();
  interrupted_ = true;
  const auto& marker = event.flushed();
  read_awaited_logs();
  timeline_->submit([&](driver::Queue& queue) {
    queue.wait_for(marker);
    if (event.log.header) {  // Its copy follows the marker, or is an earlier event's.
      queue.wait_for(event.log.copied);
      awaited_logs_.push_back(event.log);
    }
    queue.flush();
  });
}

void* StreamState::native_queue() {
  refuse_in_graph("hand out its queue");
  launch_deferred();
  return timeline_->submit([](driver::Queue& queue) { return queue.native(); });
}

void StreamState::begin_call(std::string_view op) {
  launch_deferred();
  if (Collectors collectors = call_depth_ == 0 && !recording_ ? current_collectors() : nullptr) {
    if (!clock_) clock_ = OpClock::make(state_, timeline_);
    const char* layer = LayerScope::current();
    clock_->begin_op(layer != nullptr ? fmt::format("{}: {}", layer, op) : std::string(op),
                     std::move(collectors));
    profiled_ = true;
    work_ = {};
  }
  ++call_depth_;
}

void StreamState::end_call() noexcept {
  constexpr std::size_t most_unchecked = 64;  // They are kept from the pool until their guards are checked.
  if (--call_depth_ != 0 || recording_) return;
  const bool profiled = std::exchange(profiled_, false);
  interrupted_ |= !profiled;
  try {
    if (std::exchange(in_command_, false)) clock_->end_command();  // It threw.
    state_.flusher.end_call(timeline_);
    if (profiled) clock_->end_op(work_);
    if (written_.size() > most_unchecked) check_guards();
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
  }
}

}  // namespace anywarp::runtime
