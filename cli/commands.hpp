#pragma once

#include <string>

namespace cli {

/// What the commands' flags set. Each command reads those that it has.
struct Arguments {
  std::string device = "auto";
  std::string input;
  std::string output;
  std::string op;
  bool json = false;
  bool descending = false;
  bool indices = false;
  bool exclusive = false;
};

/// With `only_chosen`, it describes the device that `arguments.device` opens, and no other.
void devices(const Arguments& arguments, bool only_chosen);
void sort(const Arguments& arguments);
void scan(const Arguments& arguments);
void reduce(const Arguments& arguments);

}  // namespace cli
