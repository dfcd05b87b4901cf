// Devices, streams and events.

#include <nanobind/stl/map.h>
#include <nanobind/stl/string_view.h>

#include <anywarp/interop/cuda.hpp>
#include <chrono>
#include <thread>

#include "binding.hpp"

namespace binding {
namespace {

/// A driver's own wait cannot be interrupted. This one is late by a 32nd of its time at most.
void wait_for(const aw::Event& event) {
  using namespace std::chrono;
  const WithoutGil released;
  aw::InterruptCheck interrupts(check_signals);
  for (const auto start = steady_clock::now(); !event.reached(); interrupts.poll()) {
    const nanoseconds waited = steady_clock::now() - start;
    waited < 2ms ? std::this_thread::yield()
                 : std::this_thread::sleep_for(std::min<nanoseconds>(waited / 64, 10ms));
  }
}

void bind_devices(nb::module_& module) {
  using Info = aw::DeviceInfo;
  using Can = aw::Capabilities;
  nb::class_<Can>(module, "Capabilities", "What a device can do. Sizes are in bytes.")
      .def_ro("warp_size", &Can::warp_size)
      .def_ro("max_block_size", &Can::max_block_size)
      .def_ro("compute_units", &Can::compute_units)
      .def_ro("shared_memory", &Can::shared_memory)
      .def_ro("memory", &Can::memory)
      .def_ro("max_allocation", &Can::max_allocation)
      .def_ro("float64", &Can::float64)
      .def_ro("atomics64", &Can::atomics64)
      .def_ro("ray_tracing", &Can::ray_tracing);
  nb::class_<Info>(module, "DeviceInfo", "A device, which need not be open.")
      .def_ro("id", &Info::id)
      .def_prop_ro("api", [](const Info& info) { return name_of(info.api); })
      .def_prop_ro("kind", [](const Info& info) { return name_of(info.kind); })
      .def_ro("name", &Info::name)
      .def_ro("driver", &Info::driver)
      .def_ro("capabilities", &Info::capabilities)
      .def_ro("cuda_ordinal", &Info::cuda_ordinal)
      .def("__repr__", [](const Info& info) { return "<" + info.id + ": " + info.name + ">"; });
  const nb::call_guard<WithoutGil> unlocked;
  module.def("list_devices", [] { return aw::list_devices().devices; }, unlocked);
  module.def(
      "open_device",
      [](const std::string& id, std::optional<bool> checked, const aw::Tuning& tuning, bool ray_tracing) {
        return aw::Device::open(id, {.checked = checked, .tuning = tuning, .ray_tracing = ray_tracing});
      },
      "id"_a, "checked"_a.none(), "tuning"_a, "ray_tracing"_a, unlocked);
  nb::class_<aw::Device>(module, "Device")
      .def_prop_ro("info", [](const aw::Device& device) { return device.info(); })
      .def_prop_ro("identity",
                   [](const aw::Device& device) { return reinterpret_cast<std::uintptr_t>(&device.info()); })
      .def_prop_ro("bytes_in_use", [](const aw::Device& device) { return device.statistics().bytes_in_use; })
      .def_prop_ro("bytes_reserved",
                   [](const aw::Device& device) {
                     return device.statistics().bytes_in_use + device.statistics().bytes_cached;
                   })
      .def_prop_ro("kernels_loaded",
                   [](const aw::Device& device) {
                     return device.statistics().kernels_compiled + device.statistics().kernels_from_disk;
                   })
      .def("trim", &aw::Device::trim, unlocked);
}

}  // namespace

void bind_runtime(nb::module_& module) {
  bind_devices(module);
  nb::class_<aw::Event>(module, "Event", "A point in a stream.")
      .def("reached", &aw::Event::reached, "Whether all work before it has run.")
      .def(
          "synchronize", [](const aw::Event& event) { wait_for(event), event.sync(); }, "Waits for that.")
      .def(
          "seconds_since",
          [](const aw::Event& end, const aw::Event& start) {
            wait_for(start), wait_for(end);
            return end.seconds_since(start);
          },
          "start"_a, "Device time since another event. It waits for both.");
  module.def("make_wait", [](std::uintptr_t stream, const aw::Event& event) {
    aw::cuda::make_wait(std::bit_cast<CUstream_st*>(stream), event);
  });

  const auto record = [](Queue& queue) {
    return run(queue, [](aw::Stream& stream) { return stream.record(); });
  };
  nb::class_<aw::Graph>(module, "Graph")
      .def("__init__",
           [](aw::Graph* graph, Queue& queue, const nb::callable& work) {
             run(queue, [&](aw::Stream& stream) {
               new (graph) aw::Graph(stream, [&] {
                 const WithGil held;
                 call_python(work);
               });
             });
           })
      .def("replay", [](const aw::Graph& graph, Queue& queue) {
        run(queue, [&](aw::Stream& stream) { graph.replay(stream); });
      });
  nb::class_<Queue>(module, "Queue")
      .def("__init__", [](Queue* queue, const aw::Device& device) { new (queue) Queue(aw::Stream(device)); })
      .def(
          "__init__",
          [](Queue* queue, const aw::Device& device, std::uintptr_t handle, nb::handle /*owner*/) {
            new (queue) Queue(aw::cuda::adopt_stream(device, std::bit_cast<CUstream_st*>(handle)));
          },
          "device"_a, "handle"_a, "owner"_a.none(), nb::keep_alive<1, 4>())
      .def_prop_ro("cuda_handle",
                   [](Queue& queue) {
                     return run(queue, [](aw::Stream& stream) {
                       return std::bit_cast<std::uintptr_t>(aw::cuda::native(stream));
                     });
                   })
      .def("record", record)
      .def("wait", queued(+[](aw::Stream& stream, const aw::Event& event) { stream.wait(event); }))
      .def("drain", [=](Queue& queue) { wait_for(record(queue)); })
      .def("sync", queued(+[](aw::Stream& stream) {
             stream.sync();
             std::fflush(stdout);  // What kernels printed.
           }));
}

}  // namespace binding
