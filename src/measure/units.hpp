#pragma once

#include <string>
#include <vector>

// Numbers and tables for people to read.

namespace anywarp::measure {

/// Three digits and a prefix, as in "3.02 TB/s" or "404 ns".
std::string with_unit(double value, std::string_view unit);
/// As in "32 KiB".
std::string binary_size(double bytes);

/// The first row has the headings. A row with fewer cells than that runs on in its last.
struct Table {
  std::vector<std::vector<std::string>> rows;

  /// With control characters made harmless.
  std::string text() const;
  std::string html() const;
};

}  // namespace anywarp::measure
