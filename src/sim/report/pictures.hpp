#pragma once

#include "anywarp/inspect_report.hpp"

// A request as inline SVG: the 32 lanes above, each joined to what it touches below.

namespace anywarp::inspect {

/// Each sector is filled as far as its bytes are used.
std::string draw_sectors(const Request& request);
/// The different words that are asked of a bank pile up under it.
std::string draw_banks(const Request& request);

}  // namespace anywarp::inspect
