#include "backends/opencl/turns.hpp"

#include <map>

#include "backends/opencl/describe.hpp"
#include "base/hash.hpp"

namespace anywarp::backends::opencl {
namespace {

bool is_pending(cl_event event) {
  return query<cl_int>(api().clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE;
}

bool share_context(cl_event event, cl_command_queue queue) {
  return query<cl_context>(api().clGetEventInfo, event, CL_EVENT_CONTEXT) ==
         query<cl_context>(api().clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
}

}  // namespace

std::shared_ptr<Turns> Turns::of(cl_device_id device, std::string_view source) {
  if (const auto version = pocl_version(device); !version || *version >= 6) return nullptr;
  // Never destroyed: the destructors of other static objects may build kernels.
  static auto& mutex = *new std::mutex;
  static auto& by_source = *new std::map<u64, std::weak_ptr<Turns>>;
  const std::lock_guard lock(mutex);
  std::erase_if(by_source, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Turns>& known = by_source[Hash().add_text(source).value()];
  std::shared_ptr<Turns> turns = known.lock();
  if (!turns) known = turns = std::make_shared<Turns>();
  return turns;
}

cl_int Turns::take(cl_command_queue queue, cl_event* event, const Launch& launch) {
  const std::lock_guard lock(mutex_);
  cl_event after = last_ && is_pending(last_.get()) ? last_.get() : nullptr;
  if (after != nullptr && !share_context(after, queue)) {
    check(api().clWaitForEvents(1, &after), "wait for a kernel");  // No queue can wait for another context.
    after = nullptr;
  }
  cl_event own = nullptr;
  if (const cl_int status = launch(after, &own); status != CL_SUCCESS) return status;
  last_.reset(own);
  if (event == nullptr) return CL_SUCCESS;
  *event = own;
  return api().clRetainEvent(own);
}

}  // namespace anywarp::backends::opencl
