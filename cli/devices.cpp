#include <fmt/format.h>

#include <anywarp/device.hpp>
#include <nlohmann/json.hpp>

#include "commands.hpp"

namespace cli {
namespace {

namespace aw = anywarp;
using Json = nlohmann::ordered_json;

std::vector<std::string> matrix_types(const aw::Capabilities& can) {
  std::vector<std::string> names;
  for (const aw::DType type : {aw::DType::f16, aw::DType::bf16, aw::DType::f32, aw::DType::f64}) {
    if (can.matrices.has(type)) names.emplace_back(type == aw::DType::f32 ? "tf32" : name_of(type));
  }
  return names;
}

Json to_json(const aw::DeviceInfo& device) {
  const aw::Capabilities& can = device.capabilities;
  return {{"id", device.id},
          {"api", name_of(device.api)},
          {"kind", name_of(device.kind)},
          {"name", device.name},
          {"vendor", device.vendor},
          {"architecture", device.architecture},
          {"driver", device.driver},
          {"warp_size", can.warp_size},
          {"max_block_size", can.max_block_size},
          {"compute_units", can.compute_units},
          {"shared_memory", can.shared_memory},
          {"memory", can.memory},
          {"max_allocation", can.max_allocation},
          {"max_dispatch", {can.max_dispatch.x, can.max_dispatch.y, can.max_dispatch.z}},
          {"loop_limit", can.loop_limit},
          {"float64", can.float64},
          {"atomics64", can.atomics64},
          {"narrow_integers", can.narrow_integers},
          {"forward_progress", can.forward_progress},
          {"ray_tracing", can.ray_tracing},
          {"matrices", matrix_types(can)}};
}

void print_json(const aw::DeviceList& list) {
  Json report{{"format", 1}, {"devices", Json::array()}, {"absent", Json::array()}};
  for (const aw::DeviceInfo& device : list.devices) report["devices"].push_back(to_json(device));
  for (const aw::AbsentApi& absent : list.absent) {
    report["absent"].push_back(
        {{"api", name_of(absent.api)}, {"reason", absent.reason}, {"remedy", absent.remedy}});
  }
  fmt::print("{}\n", report.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_text(const aw::DeviceInfo& device) {
  const aw::Capabilities& can = device.capabilities;
  const auto gib = [](std::size_t bytes) { return static_cast<double>(bytes) / (1 << 30); };
  const auto yes = [](bool present) { return present ? "yes" : "no"; };
  const auto line = [](const std::string& text) { fmt::print("{:10}{}\n", "", text); };
  fmt::print("{:10}{} ({})\n", device.id, device.name, name_of(device.kind));
  line(device.driver);
  line(fmt::format("{:.1f} GiB of memory, {:.1f} GiB in one array, {} KiB shared", gib(can.memory),
                   gib(can.max_allocation), can.shared_memory >> 10));
  line(fmt::format("{} threads a block, {} a warp{}{}", can.max_block_size, can.warp_size,
                   can.compute_units != 0 ? fmt::format(", {} compute units", can.compute_units) : "",
                   can.loop_limit != 0 ? fmt::format(", {} loop iterations a thread", can.loop_limit) : ""));
  line(fmt::format("float64 {}, 64-bit atomics {}, 8- and 16-bit arrays {}, forward progress {}",
                   yes(can.float64), yes(can.atomics64), yes(can.narrow_integers),
                   yes(can.forward_progress)));
  if (const auto types = matrix_types(can); !types.empty() && device.kind < aw::DeviceKind::cpu)
    line(fmt::format("tensor cores for {}", fmt::join(types, ", ")));
}

}  // namespace

void devices(const Arguments& arguments, bool only_chosen) {
  const aw::DeviceList list =
      only_chosen ? aw::DeviceList{{aw::Device::open(arguments.device).info()}, {}} : aw::list_devices();
  if (arguments.json) return print_json(list);
  for (const aw::DeviceInfo& device : list.devices) print_text(device);
  for (const aw::AbsentApi& absent : list.absent) {
    fmt::print("{:10}absent: {}\n{:10}remedy: {}\n", name_of(absent.api), absent.reason, "", absent.remedy);
  }
}

}  // namespace cli
