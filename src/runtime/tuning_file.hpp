#pragma once

#include <filesystem>

#include "anywarp/device.hpp"

// What the tuner found for a device. docs/tuning.md gives the format.

namespace anywarp::runtime {

/// A device's file in the folder that `variable` names, or else in `subfolder` of the user's settings. Empty
/// if the variable is "off", or there is no such place.
std::filesystem::path device_file(const char* variable, std::string_view subfolder, Api api,
                                  std::string_view device_name);

/// Empty if tuning files are turned off, or have no folder.
std::filesystem::path tuning_path(const DeviceInfo& device);

/// No knobs if there is no file. One that is stale or damaged gives a warning, once, and no knobs.
Tuning load_tuning(const DeviceInfo& device);

/// Adds the knobs to those that the file has, and replaces it as a whole.
void save_tuning(const DeviceInfo& device, Tuning knobs);

}  // namespace anywarp::runtime
