#pragma once

#include "sim/recorder.hpp"

namespace anywarp::inspect {

/// The faults that the stand-in runtime recorded for `program`, each with the source line of its call.
std::vector<Fault> read_host_faults(const sim::Exchange& exchange, const std::filesystem::path& program);

}  // namespace anywarp::inspect
