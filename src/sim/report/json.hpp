#pragma once

#include "anywarp/inspect.hpp"

// Each on one line, to pass between the command and the program that it runs.

namespace anywarp::inspect {

std::string to_json_line(const Launch& launch);
Launch launch_from_json(const std::string& line);

std::string to_json_line(const Options& options);
Options options_from_json(const std::string& line);

}  // namespace anywarp::inspect
