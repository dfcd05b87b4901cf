#include "backends/opencl/queue.hpp"

#include "backends/opencl/kernel.hpp"
#include "base/fail.hpp"

namespace anywarp::backends::opencl {
namespace {

struct Marker : driver::Marker {
  explicit Marker(cl_event recorded) : event(recorded) {}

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
    const cl_int status =
        api().clGetEventProfilingInfo(event.get(), CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr);
    if (status == CL_PROFILING_INFO_NOT_AVAILABLE) {
      fail(ErrorCode::unsupported, "timing needs an OpenCL queue made with CL_QUEUE_PROFILING_ENABLE");
    }
    check(status, "time events");
    return time;
  }

  Owned<cl_event> event;
};

class Queue : public driver::Queue {
 public:
  explicit Queue(Owned<cl_command_queue> queue) : queue_(std::move(queue)) {}

  void launch(const driver::Kernel& kernel, Dim3 blocks,
              std::span<const driver::Argument> arguments) override {
    static_cast<const Kernel&>(kernel).enqueue(queue_.get(), blocks, arguments);
  }

  void copy(driver::Location source, driver::Location destination, std::size_t bytes) override {
    cl_mem from = buffer_of(*source.memory);
    cl_mem to = buffer_of(*destination.memory);
    cl_int status = CL_SUCCESS;
    if (source.memory->host != nullptr && !source.memory->mapped) {
      status = api().clEnqueueWriteBuffer(queue_.get(), to, CL_FALSE, destination.offset, bytes,
                                          source.memory->host + source.offset, 0, nullptr, nullptr);
    } else if (destination.memory->host != nullptr && !destination.memory->mapped) {
      status = api().clEnqueueReadBuffer(queue_.get(), from, CL_FALSE, source.offset, bytes,
                                         destination.memory->host + destination.offset, 0, nullptr, nullptr);
    } else {
      status = api().clEnqueueCopyBuffer(queue_.get(), from, to, source.offset, destination.offset, bytes, 0,
                                         nullptr, nullptr);
    }
    check(status, "copy");
  }

  void fill(driver::Location destination, std::size_t bytes, u32 word) override {
    check(api().clEnqueueFillBuffer(queue_.get(), buffer_of(*destination.memory), &word, sizeof word,
                                    destination.offset, bytes, 0, nullptr, nullptr),
          "fill memory");
  }

  // A transfer between a buffer and its own pages is the specification's way to bring either up to date.
  void update(driver::Location mapped, std::size_t bytes, driver::Toward side) override {
    const auto transfer = [&](auto function) {
      check(function(queue_.get(), buffer_of(*mapped.memory), CL_FALSE, mapped.offset, bytes,
                     mapped.memory->host + mapped.offset, 0, nullptr, nullptr),
            "update mapped memory");
    };
    side == driver::Toward::device ? transfer(api().clEnqueueWriteBuffer)
                                   : transfer(api().clEnqueueReadBuffer);
  }

  std::shared_ptr<driver::Marker> record(bool /*timed*/) override {
    cl_event event = nullptr;
    check(api().clEnqueueMarkerWithWaitList(queue_.get(), 0, nullptr, &event), "record an event");
    return std::make_shared<Marker>(event);
  }

  void wait_for(const std::shared_ptr<driver::Marker>& marker) override {
    cl_event event = static_cast<const Marker&>(*marker).event.get();
    check(api().clEnqueueBarrierWithWaitList(queue_.get(), 1, &event, nullptr), "wait for an event");
  }

  void flush() override { check(api().clFlush(queue_.get()), "submit work"); }
  void* native() const override { return queue_.get(); }

 private:
  Owned<cl_command_queue> queue_;
};

}  // namespace

std::unique_ptr<driver::Queue> make_queue(Owned<cl_command_queue> queue) {
  return std::make_unique<Queue>(std::move(queue));
}

}  // namespace anywarp::backends::opencl
