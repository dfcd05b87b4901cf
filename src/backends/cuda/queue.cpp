#include "backends/cuda/queue.hpp"

#include "base/fail.hpp"
#include "codegen/targets.hpp"

namespace anywarp::backends::cuda {
namespace {

class Marker : public driver::Marker {
 public:
  Marker(Handle context, bool timed) : context_(context) {
    check(api().create_event(&event_, timed ? 0 : event_disable_timing), "create an event");
  }
  Marker(const Marker&) = delete;
  Marker& operator=(const Marker&) = delete;
  ~Marker() override {
    const ContextScope scope(context_);
    api().destroy_event(event_);
  }

  bool reached() const override {
    const ContextScope scope(context_);
    const Result result = api().query_event(event_);
    if (result != not_ready) check(result, "run queued work");
    return result != not_ready;
  }

  void wait() const override {
    const ContextScope scope(context_);
    check(api().wait_event(event_), "run queued work");
  }

  double seconds_since(const driver::Marker& start) const override {
    const ContextScope scope(context_);
    float milliseconds = 0;
    check(api().elapsed_time(&milliseconds, static_cast<const Marker&>(start).event_, event_), "time events");
    return milliseconds * 1e-3;
  }

  Handle event() const { return event_; }

 private:
  Handle context_;
  Handle event_ = nullptr;
};

struct Graph : driver::Graph {
  explicit Graph(Handle owner) : context(owner) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() override {
    const ContextScope scope(context);
    if (instance != nullptr) api().destroy_instance(instance);
    if (captured != nullptr) api().destroy_graph(captured);
  }

  Handle context;
  Handle captured = nullptr;
  Handle instance = nullptr;
};

DevicePointer pointer_to(driver::Location location) { return location.memory->address + location.offset; }

}  // namespace

Kernel::Kernel(Handle context, const driver::KernelSource& source, const std::string& binary)
    : block(source.block) {
  constexpr int first_to_capture_early_starts = 12030;
  starts_early = source.program != nullptr && source.program->starts_early &&
                 driver_version() >= first_to_capture_early_starts;
  const ContextScope scope(context);
  Handle loaded = nullptr;
  check(api().load_module(&loaded, binary.c_str()), "load a kernel");
  module = {loaded, [context](Handle handle) {
              const ContextScope unloading(context);
              api().unload_module(handle);
            }};
  constexpr Result not_found = 500;
  const Result found = api().find_function(&function, loaded, source.entry.c_str());
  if (found == not_found) {
    fail(ErrorCode::invalid_kernel, "the source has no extern \"C\" __global__ function named '{}'",
         source.entry);
  }
  check(found, "load a kernel");
  if (codegen::has_dynamic_shared_memory(source.shared_bytes, source.architecture_specific)) {
    dynamic_shared_bytes = static_cast<unsigned>(source.shared_bytes);
    check(api().set_function_attribute(function, function_max_dynamic_shared,
                                       static_cast<int>(source.shared_bytes)),
          "reserve shared memory");
  }
}

Queue::Queue(Handle context) : context_(context), owned_(true) {
  const ContextScope scope(context_);
  check(api().create_stream(&stream_, stream_non_blocking), "create a stream");
}

Queue::~Queue() {
  const ContextScope scope(context_);
  if (owned_) api().destroy_stream(stream_);
}

void Queue::launch(const driver::Kernel& kernel, Dim3 blocks, std::span<const driver::Argument> arguments) {
  const auto& loaded = static_cast<const Kernel&>(kernel);
  values_.resize(arguments.size());
  pointers_.resize(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    values_[i] = arguments[i].bits + (arguments[i].memory != nullptr ? arguments[i].memory->address : 0);
    pointers_[i] = &values_[i];
    if (!arguments[i].structure.empty()) pointers_[i] = const_cast<std::byte*>(arguments[i].structure.data());
  }
  const ContextScope scope(context_);
  static constexpr LaunchAttribute early{programmatic_stream_serialization, {1}};
  const auto narrow = [](Dim3 sizes) {
    return std::array{static_cast<unsigned>(sizes.x), static_cast<unsigned>(sizes.y),
                      static_cast<unsigned>(sizes.z)};
  };
  const LaunchConfig config{
      narrow(blocks), narrow(loaded.block),         loaded.dynamic_shared_bytes, stream_,
      &early,         loaded.starts_early ? 1U : 0U};
  check(api().launch(&config, loaded.function, pointers_.data(), nullptr), "launch a kernel");
}

void Queue::copy(driver::Location source, driver::Location destination, std::size_t bytes) {
  const ContextScope scope(context_);
  check(api().copy(pointer_to(destination), pointer_to(source), bytes, stream_), "copy");
}

void Queue::fill(driver::Location destination, std::size_t bytes, u32 word) {
  const ContextScope scope(context_);
  check(api().fill(pointer_to(destination), word, bytes / 4, stream_), "fill memory");
}

// On a stream of its own, since the caller's may be the default one, which cannot capture.
std::unique_ptr<driver::Graph> Queue::capture(const std::function<void(driver::Queue&)>& issue) {
  const ContextScope scope(context_);
  Queue capturing(context_);
  auto graph = std::make_unique<Graph>(context_);
  check(api().begin_capture(capturing.stream_, capture_relaxed), "record a graph");
  try {
    issue(capturing);
  } catch (...) {
    api().end_capture(capturing.stream_, &graph->captured);
    throw;
  }
  check(api().end_capture(capturing.stream_, &graph->captured), "record a graph");
  check(api().instantiate_graph(&graph->instance, graph->captured, 0), "prepare a graph");
  return graph;
}

void Queue::replay(const driver::Graph& graph) {
  const ContextScope scope(context_);
  check(api().launch_instance(static_cast<const Graph&>(graph).instance, stream_), "replay a graph");
}

std::shared_ptr<driver::Marker> Queue::record(bool timed) {
  const ContextScope scope(context_);
  auto marker = std::make_shared<Marker>(context_, timed);
  check(api().record_event(marker->event(), stream_), "record an event");
  return marker;
}

void Queue::wait_for(const std::shared_ptr<driver::Marker>& marker) {
  const ContextScope scope(context_);
  check(api().stream_wait(stream_, static_cast<const Marker&>(*marker).event(), 0), "wait for an event");
}

void Queue::finish() noexcept {
  const ContextScope scope(context_);
  api().wait_stream(stream_);
}

}  // namespace anywarp::backends::cuda
