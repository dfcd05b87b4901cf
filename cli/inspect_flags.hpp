#pragma once

#include <CLI/CLI.hpp>

#include "inspect.hpp"

namespace cli {

/// `inspect` and `occupancy`. Running the first sets `status`.
void add_inspect_commands(CLI::App& app, InspectArguments& arguments, int& status);

}  // namespace cli
