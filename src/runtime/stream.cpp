#include "anywarp/stream.hpp"

#include "base/fail.hpp"
#include "base/fork.hpp"
#include "runtime/stream_state.hpp"

namespace anywarp {

const runtime::EventState& Event::state() const {
  if (!state_) reject("the event was moved from");
  if (forked()) state_->device.state();  // It throws unless the device is the cpu.
  return *state_;
}

bool Event::reached() const { return state().flushed()->reached(); }

void Event::sync() const {
  state().flushed()->wait();
  state().flushed()->report_fault();
  if (!state().log.header) return;
  state().log.copied->wait();
  if (const auto fault = state().log.fault()) throw Error(ErrorCode::kernel_fault, *fault);
}

double Event::seconds_since(const Event& start) const {
  if (start.state().device != state().device) {
    reject("seconds_since: the events are on different devices, {} and {}", start.state().device.info().id,
           state().device.info().id);
  }
  start.sync();
  sync();
  return state().flushed()->seconds_since(*start.state().flushed());
}

Stream::Stream(const Device& device)
    : state_(make_fork_safe<runtime::StreamState>(device, device.state().driver().create_queue())) {}

runtime::StreamState& Stream::state() const {
  if (!state_) reject("the stream was moved from");
  if (forked()) state_->device.state();  // It throws unless the device is the cpu.
  return *state_;
}

const Device& Stream::device() const { return state().device; }

void Stream::sync() { state().sync(); }

Event Stream::record() { return Event(state().record()); }

void Stream::wait(const Event& event) {
  if (event.state().device != device()) {
    reject("wait: the event is on another device ({}) than the stream ({}): use Event::sync",
           event.state().device.info().id, device().info().id);
  }
  state().wait_for(event.state());
}

}  // namespace anywarp
