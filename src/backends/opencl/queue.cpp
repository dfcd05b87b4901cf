#include "backends/opencl/queue.hpp"

#include <optional>

#include "backends/opencl/kernel.hpp"
#include "base/fail.hpp"

namespace anywarp::backends::opencl {
namespace {

struct Marker : driver::Marker {
  explicit Marker(cl_event recorded) : event(Owned<cl_event>(recorded)) {}

  bool reached() const override {
    const auto status = query<cl_int>(api().clGetEventInfo, event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (status < 0) check(status, "run queued work");
    return status == CL_COMPLETE;
  }

  void wait() const override {
    cl_event awaited = event.get();
    check(api().clWaitForEvents(1, &awaited), "run queued work");
  }

  double seconds_since(const driver::Marker& start) const override {
    return static_cast<double>(nanoseconds() - static_cast<const Marker&>(start).nanoseconds()) * 1e-9;
  }

  i64 nanoseconds() const {
    i64 time = 0;
    const cl_int status = api().clGetEventProfilingInfo(event.get(), moment, sizeof time, &time, nullptr);
    if (status == CL_PROFILING_INFO_NOT_AVAILABLE) {
      fail(ErrorCode::unsupported, "timing needs an OpenCL queue made with CL_QUEUE_PROFILING_ENABLE");
    }
    check(status, "time events");
    return time;
  }

  std::shared_ptr<std::remove_pointer_t<cl_event>> event;
  cl_profiling_info moment = CL_PROFILING_COMMAND_END;
};

class Queue : public driver::Queue {
 public:
  Queue(Owned<cl_command_queue> queue, bool is_adopted) : queue_(std::move(queue)), is_shared_(is_adopted) {}

  void launch(const driver::Kernel& kernel, Dim3 blocks,
              std::span<const driver::Argument> arguments) override {
    enqueue("launch a kernel", [&](cl_event* event) {
      return static_cast<const Kernel&>(kernel).enqueue(queue_.get(), blocks, arguments, event);
    });
  }

  void copy(driver::Location source, driver::Location destination, std::size_t bytes) override {
    cl_mem from = buffer_of(*source.memory);
    cl_mem to = buffer_of(*destination.memory);
    enqueue("copy", [&](cl_event* event) {
      if (source.memory->host != nullptr && !source.memory->mapped) {
        return api().clEnqueueWriteBuffer(queue_.get(), to, CL_FALSE, destination.offset, bytes,
                                          source.memory->host + source.offset, 0, nullptr, event);
      }
      if (destination.memory->host != nullptr && !destination.memory->mapped) {
        return api().clEnqueueReadBuffer(queue_.get(), from, CL_FALSE, source.offset, bytes,
                                         destination.memory->host + destination.offset, 0, nullptr, event);
      }
      return api().clEnqueueCopyBuffer(queue_.get(), from, to, source.offset, destination.offset, bytes, 0,
                                       nullptr, event);
    });
  }

  void fill(driver::Location destination, std::size_t bytes, u32 word) override {
    enqueue("fill memory", [&](cl_event* event) {
      return api().clEnqueueFillBuffer(queue_.get(), buffer_of(*destination.memory), &word, sizeof word,
                                       destination.offset, bytes, 0, nullptr, event);
    });
  }

  // A transfer between a buffer and its own pages is the specification's way to bring either up to date.
  void update(driver::Location mapped, std::size_t bytes, driver::Toward side) override {
    const auto transfer = [&](auto function) {
      enqueue("update mapped memory", [&](cl_event* event) {
        return function(queue_.get(), buffer_of(*mapped.memory), CL_FALSE, mapped.offset, bytes,
                        mapped.memory->host + mapped.offset, 0, nullptr, event);
      });
    };
    side == driver::Toward::device ? transfer(api().clEnqueueWriteBuffer)
                                   : transfer(api().clEnqueueReadBuffer);
  }

  std::shared_ptr<driver::Marker> record(bool timed) override {
    if (!timed && latest_ && !is_shared_) return latest_;
    cl_event event = nullptr;
    check(api().clEnqueueMarkerWithWaitList(queue_.get(), 0, nullptr, &event), "record an event");
    return std::make_shared<Marker>(event);
  }

  void wait_for(const std::shared_ptr<driver::Marker>& marker) override {
    latest_ = nullptr;
    cl_event event = static_cast<const Marker&>(*marker).event.get();
    check(api().clEnqueueBarrierWithWaitList(queue_.get(), 1, &event, nullptr), "wait for an event");
  }

  bool begin_timing() override {
    timed_.emplace();
    return true;
  }

  driver::Interval end_timing() override {
    driver::Interval interval = std::exchange(timed_, std::nullopt).value_or(driver::Interval{});
    if (!interval.end) interval.start = interval.end = record(true);
    return interval;
  }

  void flush() override { check(api().clFlush(queue_.get()), "submit work"); }
  void finish() noexcept override { api().clFinish(queue_.get()); }
  void* native() const override {
    is_shared_ = true;
    return queue_.get();
  }

 private:
  /// `command` takes the place for its event, which is null unless it is timed.
  template <class Command>
  void enqueue(std::string_view action, Command command) {
    latest_ = nullptr;
    cl_event event = nullptr;
    check(command(timed_ ? &event : nullptr), action);
    if (!timed_) return;
    Marker marker(event);
    latest_ = timed_->end = std::make_shared<Marker>(marker);
    marker.moment = CL_PROFILING_COMMAND_START;
    if (!timed_->start) timed_->start = std::make_shared<Marker>(marker);
  }

  Owned<cl_command_queue> queue_;
  std::optional<driver::Interval> timed_;
  /// The last command's event, if it has one. It serves as a marker, unless others add to the queue too.
  std::shared_ptr<driver::Marker> latest_;
  mutable bool is_shared_;
};

}  // namespace

std::unique_ptr<driver::Queue> make_queue(Owned<cl_command_queue> queue, bool is_adopted) {
  return std::make_unique<Queue>(std::move(queue), is_adopted);
}

}  // namespace anywarp::backends::opencl
