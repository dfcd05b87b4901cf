#include "ops/common/launch.hpp"

#include "lang/replay.hpp"

namespace anywarp::ops {

Pack PassedScalars::declare() const {
  Pack scalars;
  while (scalars.size() < bits.size()) scalars.emplace_back(detail::declare_parameter(type));
  return scalars;
}

Map Mapping::declare() const {
  if (function == nullptr) return [](const Pack& element) { return element; };
  const auto& types = function->program->parameters;
  Pack arguments;
  for (const DType type : std::span(types).last(function->arguments.size())) {
    arguments.emplace_back(detail::declare_parameter(type));
  }
  return [body = *function, arguments](Pack inputs) {
    inputs.insert(inputs.end(), arguments.begin(), arguments.end());
    return lang::call(body, inputs);
  };
}

void Mapping::bind(Bindings& bindings) const {
  if (function == nullptr) return;
  for (const u64 bits : function->arguments) bindings.push_back({.value = bits});
}

unsigned fit_block(const Call& call, int wanted) {
  const Capabilities& device = call.capabilities();
  const unsigned unit = std::max(device.warp_size, 32U);
  return std::max(unit, std::min(static_cast<unsigned>(wanted), device.max_block_size) / unit * unit);
}

std::size_t compute_units(const Call& call) {
  constexpr std::size_t units_if_unknown = 128;
  const unsigned units = call.capabilities().compute_units;
  return units != 0 ? units : units_if_unknown;
}

std::size_t resident_blocks(const Call& call, unsigned block, std::size_t most_jobs) {
  constexpr std::size_t threads_per_unit = 2048;
  const Capabilities& device = call.capabilities();
  const std::size_t blocks = device.loop_limit != 0
                                 ? most_jobs
                                 : std::min(most_jobs, compute_units(call) * threads_per_unit / block);
  return std::max<std::size_t>(blocks, 1);
}

}  // namespace anywarp::ops
