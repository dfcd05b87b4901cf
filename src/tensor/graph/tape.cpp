#include "tensor/graph/tape.hpp"

#include <filesystem>

#include "anywarp/tensor/binding.hpp"
#include "base/system.hpp"
#include "runtime/layer_scope.hpp"
#include "tensor/fusion/footprint.hpp"

namespace anywarp::tensor {
namespace {

const void* this_thread() {
  static thread_local const char marker = 0;
  return &marker;
}

/// The library's own functions pass their own lines, which tell a user nothing.
bool is_users(const detail::Origin& line) {
  const std::string_view file = line.file;
  if (line.line == runtime::LayerScope::no_line) return true;
  return line.line != 0 && !file.starts_with("src/tensor/") &&
         file.find("include/anywarp/") == std::string_view::npos;
}

std::string name_with_line(const Step& step, std::span<const detail::Origin> lines) {
  const auto part = std::ranges::find_if(step.parts, [&](u32 id) { return is_users(lines[id]); });
  if (part == step.parts.end()) return step.name;
  const detail::Origin& line = lines[*part];
  if (line.line == runtime::LayerScope::no_line) return fmt::format("{}: {}", line.file, step.name);
  return fmt::format("{} ({}:{})", step.name, std::filesystem::path(line.file).filename().string(),
                     line.line);
}

/// A negative exponent of an integer is reported, whatever becomes of the result.
bool may_fault(const Instruction& instruction) {
  const Operation& operation = instruction.operation;
  return operation.op == Opcode::ufunc && operation.ufunc == Ufunc::power &&
         operation.loop.result.is_integer() && instruction.reads_memory(1);
}

void require_contents(const Storage& storage) {
  if (storage.loss)
    fail(ErrorCode::invalid_argument, "this array has no contents, since work that wrote to it failed: {}",
         *storage.loss);
}

std::shared_ptr<const std::string> reason_for(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    return std::make_shared<const std::string>(error.what());
  } catch (...) {
    return std::make_shared<const std::string>("it was interrupted");
  }
}

}  // namespace

Storage::~Storage() { tape.retire(*this); }

Tape& Tape::of(const Device& device) {
  static const u64 key = Hash().add_text("the tape of tensors").value();
  return device.state().remember<Tape>(key, [] {
    const auto tape = std::make_shared<Tape>();
    runtime::enrol(tape);
    return tape;
  });
}

void Tape::lock() {
  if (mutex_.try_lock()) return;
  detail::TensorCall::announce_blocking();
  mutex_.lock();
}

void Tape::make_way(runtime::StreamState& stream, const Instruction& next) {
  if (is_launching_)
    reject("a signal's handler cannot use tensors while it interrupts their work on the same device");
  if (stream_ != nullptr && (stream_ != &stream || thread_ != this_thread())) launch();
  if (cuts_.comes_before(next, batch_.program.instructions.size(), held_bytes_)) launch_pending();
  stream_ = &stream;
  thread_ = this_thread();
  stream.deferred.store(this, std::memory_order_release);
}

void Tape::use_on(runtime::StreamState& stream, Storage& storage) {
  if (storage.last_used_on == stream.timeline()) return;
  if (storage.last_used_on && !runtime::is_synchronous(stream.device.info().api)) {
    detail::TensorCall::announce_blocking();
    if (const auto marker = storage.last_used_on->record_quietly())
      stream.timeline()->submit([&](driver::Queue& queue) { queue.wait_for(marker); });
  }
  storage.last_used_on = stream.timeline();
}

u32 Tape::slot_of(const std::shared_ptr<Storage>& storage) {
  if (storage->epoch == epoch_) return storage->slot;
  require_contents(*storage);
  use_on(*stream_, *storage);
  if (!storage->buffer && stream_->is_recording() && !storage->is_made_in_graph) settle(*stream_, *storage);
  storage->epoch = epoch_;
  storage->slot = static_cast<u32>(batch_.slots.size());
  storage->is_counted = false;
  if (storage->is_foreign()) touches_foreign_ = true;
  batch_.slots.push_back({storage, storage->has_views || storage->is_foreign()});
  batch_.frame.buffers.push_back(storage->buffer);
  batch_.program.slots.push_back(
      {storage->bytes, storage->buffer ? static_cast<u32>(storage->buffer->address() % 16) : 0});
  return storage->slot;
}

u32 Tape::add_number(std::span<const u64> scalars) {
  std::vector<u64>& numbers = batch_.frame.numbers;
  numbers.insert(numbers.end(), scalars.begin(), scalars.end());
  return static_cast<u32>(numbers.size() - scalars.size());
}

void Tape::append(const Instruction& instruction, Storage& output, detail::Origin line) {
  batch_.program.instructions.push_back(instruction);
  const char* layer = runtime::LayerScope::current();
  batch_.lines.push_back(layer != nullptr ? detail::Origin(layer, runtime::LayerScope::no_line) : line);
  Slot& written = batch_.slots[output.slot];
  const bool is_new = !output.buffer && !std::exchange(output.is_counted, true);
  if (is_new) held_bytes_ += static_cast<i64>(output.bytes);
  written.is_kept |= may_fault(instruction);
  for (const Input& input : instruction.inputs) {
    if (input.source != Input::Source::memory) continue;
    Slot& read = batch_.slots[input.index];
    read.awaits_reader = false;
    read.least_offset = std::min(read.least_offset, input.at.offset);
  }
  written.awaits_reader = runtime::current_collectors() != nullptr;
  written.least_offset = std::min(written.least_offset, instruction.output.at.offset);
  if (!is_new)
    written.is_mostly_written |=
        static_cast<u64>(Footprint::of_output(instruction).bytes()) > output.bytes / 2;
  output.note_write();
  output.has_views |= output.buffer && stream_->is_recording();  // Each replay will write to it unseen.
}

void Tape::move_to(runtime::StreamState& stream, Storage& storage) {
  if (storage.epoch == epoch_) launch();
  use_on(stream, storage);
}

void Tape::settle(runtime::StreamState& stream, Storage& storage) {
  if (storage.epoch == epoch_) launch();
  require_contents(storage);
  if (!storage.buffer) storage.buffer = stream.allocate(storage.bytes, !storage.is_made_in_graph);
  if (!storage.last_used_on) storage.last_used_on = stream.timeline();
}

void Tape::note_allocation(std::size_t bytes) {
  constexpr std::size_t most_bytes = 32 << 20;
  allocated_bytes_ += stream_ != nullptr ? bytes : 0;
  if (allocated_bytes_ > most_bytes) launch();
}

void Tape::launch_if_foreign() {
  if (touches_foreign_) launch();
}

void Tape::without_launching(const std::function<void()>& work) {
  const bool was_launching = std::exchange(is_launching_, true);
  try {
    work();
  } catch (...) {
    is_launching_ = was_launching;
    throw;
  }
  is_launching_ = was_launching;
}

void Tape::launch() {
  const std::lock_guard lock(*this);
  if (is_launching_) return;
  cuts_ = {};
  launch_pending();
}

void Tape::hold_slots() {
  for (std::size_t slot = 0; slot < batch_.slots.size(); ++slot) {
    const auto& storage = batch_.held.emplace_back(batch_.slots[slot].storage.lock());
    const Slot& own = batch_.slots[slot];
    SlotFacts& facts = batch_.program.slots[slot];
    facts.held = storage || own.is_kept || own.awaits_reader ? 1 : 0;
    if (!own.is_mostly_written || own.is_kept || (storage && (storage->has_views || storage->is_foreign())))
      continue;
    // A graph, or an op that is being called, may have the buffer too.
    facts.is_movable = batch_.frame.buffers[slot].use_count() <= (storage ? 2 : 1) ? 1 : 0;
  }
}

/// A loop over the rows of an array has other offsets in each round. Measured from its least, they repeat.
void Tape::shift_offsets() {
  std::vector<u64>& shifts = batch_.frame.shifts;
  shifts.assign(batch_.slots.size(), 0);
  bool shifts_any = false;
  for (std::size_t slot = 0; slot < shifts.size(); ++slot) {
    const Slot& own = batch_.slots[slot];
    if (own.least_offset == 0 || own.is_mostly_written) continue;
    SlotFacts& facts = batch_.program.slots[slot];
    // No address may become negative, whatever the strides are.
    shifts[slot] = static_cast<u64>(own.least_offset) - round_up(facts.bytes, 16);
    facts.misalignment = (facts.misalignment + shifts[slot]) % 16;
    shifts_any = true;
  }
  const auto shift = [&](Input& access) {
    if (access.source == Input::Source::memory) access.at.offset -= static_cast<i64>(shifts[access.index]);
  };
  for (Instruction& instruction :
       std::span(batch_.program.instructions).first(shifts_any ? batch_.lines.size() : 0)) {
    std::ranges::for_each(instruction.inputs, shift);
    shift(instruction.output);
  }
}

void Tape::launch_pending() {
  if (stream_ == nullptr) return;
  detail::TensorCall::announce_blocking();
  is_launching_ = true;
  hold_slots();
  shift_offsets();
  std::exception_ptr failure;
  std::shared_ptr<const Plan> plan;
  try {
    plan = plan_for(batch_.program, stream_->device.state());
    run(*plan);
  } catch (...) {
    failure = std::current_exception();
  }
  if (!plan) {
    for (const Instruction& instruction : batch_.program.instructions)
      lose(instruction.output.index, reason_for(failure));
  }

  // A storage may be the last to hold the stream, whose end comes back here.
  std::vector<std::shared_ptr<Storage>> held = std::move(batch_.held);
  std::exchange(stream_, nullptr)->deferred.store(nullptr, std::memory_order_release);
  batch_.program.instructions.clear();
  batch_.program.slots.clear();
  batch_.frame.buffers.clear();
  batch_.frame.numbers.clear();
  batch_.slots.clear();
  batch_.lines.clear();
  ++epoch_;
  held_bytes_ = 0;
  allocated_bytes_ = 0;
  touches_foreign_ = is_launching_ = false;
  held.clear();
  if (batch_.held.empty()) batch_.held.swap(held);
  if (failure) std::rethrow_exception(failure);
}

std::shared_ptr<const Plan> Tape::plan_for(const Program& program, runtime::DeviceState& device) {
  constexpr std::size_t most_recent = 256;
  const u64 key = Hash().add_all<Instruction>(program.instructions).add_all<SlotFacts>(program.slots).value();
  if (const auto known = plans_.find(key); known != plans_.end()) return known->second;
  const auto older = older_plans_.find(key);
  auto plan =
      older != older_plans_.end() ? older->second : std::make_shared<const Plan>(make_plan(program, device));
  if (plans_.size() == most_recent) older_plans_ = std::exchange(plans_, {});
  return plans_[key] = std::move(plan);
}

void Tape::lose(u32 slot, const std::shared_ptr<const std::string>& reason) {
  if (slot != none && batch_.held[slot]) batch_.held[slot]->loss = reason;
}

/// A step that fails spoils only the steps that need its results, unless it was interrupted.
void Tape::run(const Plan& plan) {
  batch_.frame.buffers.resize(plan.slot_bytes.size());
  batch_.frame.shifts.resize(plan.slot_bytes.size());
  for (std::size_t slot = 0; slot < batch_.held.size(); ++slot) {
    if (batch_.held[slot] && plan.owners[slot] == none) batch_.held[slot]->buffer.reset();  // It moves.
  }
  std::exception_ptr failure;
  std::vector<bool> is_spoilt;
  const auto needs_spoilt = [&](const Step& step) {
    return failure && std::ranges::any_of(step.slots, [&](u32 slot) { return is_spoilt[slot]; });
  };
  const auto note_failure = [&](bool spoils_all) {
    if (!failure || spoils_all) failure = std::current_exception();
    if (is_spoilt.empty() || spoils_all) is_spoilt.assign(plan.slot_bytes.size(), spoils_all);
  };
  for (const Step& step : plan.steps) {
    bool has_run = false;
    try {
      if (!needs_spoilt(step)) run_step(step, plan), has_run = true;
    } catch (const Error&) {
      note_failure(false);
    } catch (...) {
      note_failure(true);
    }
    for (const u32 slot : std::span(step.written).first(has_run ? 0 : step.written.size())) {
      is_spoilt[slot] = true;
      lose(plan.owners[slot], reason_for(failure));
    }
    for (const u32 slot : step.finished) batch_.frame.buffers[slot].reset();
  }
  if (failure) std::rethrow_exception(failure);
}

void Tape::run_step(const Step& step, const Plan& plan) {
  for (const u32 slot : step.slots) {
    auto& buffer = batch_.frame.buffers[slot];
    if (buffer) continue;
    buffer = stream_->allocate(plan.slot_bytes[slot]);
    if (const u32 owner = plan.owners[slot]; owner != none && batch_.held[owner])
      batch_.held[owner]->buffer = buffer;
  }
  // It owns nothing, since the stream may be ending.
  Stream stream(std::shared_ptr<runtime::StreamState>(std::shared_ptr<void>(), stream_));
  const std::string named = runtime::current_collectors() ? name_with_line(step, batch_.lines) : "";
  const runtime::LayerScope no_layer(nullptr);  // A step may be launched from within a later layer.
  const Call call(stream, named.empty() ? step.name : named);
  call.does(step.work);
  for (const Action& action : step.actions) action(call, batch_.frame);
}

void Tape::retire(Storage& storage) noexcept {
  if (storage.is_counted && storage.epoch == epoch_) held_bytes_ -= static_cast<i64>(storage.bytes);
  if (!storage.owner_waits || !storage.last_used_on) return;
  try {
    if (forked()) return void(new std::shared_ptr(storage.owner));  // Its end would call the lender's driver.
    Loan loan{storage.last_used_on->record_quietly(), std::move(storage.owner)};
    if (loan.used_until) {
      const std::lock_guard lock(loans_mutex_);
      loans_.push_back(std::move(loan));
    }
    return_finished_loans();
  } catch (const std::exception& error) {
    warn(error.what());
  }
}

void Tape::return_finished_loans() {
  std::vector<Loan> finished;  // They end after the lock, since a lender may call us.
  const std::lock_guard lock(loans_mutex_);
  for (; !loans_.empty() && loans_.front().used_until->reached(); loans_.pop_front())
    finished.push_back(std::move(loans_.front()));
}

}  // namespace anywarp::tensor
