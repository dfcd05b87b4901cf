#pragma once

#include <string_view>
#include <vector>

#include "anywarp/dtype.hpp"
#include "anywarp/stream.hpp"

namespace anywarp::runtime {
class Call;
}

namespace anywarp::ops {

/// The sizes at which a family of ops takes another path, or needs another tile or launch. They follow from
/// the device's tuning and from the constants of native code, and the tests run each op around each of them.
/// An object is static, stands beside the code that it describes, and enrols itself.
class Thresholds {
 public:
  using Sizes = std::vector<std::size_t>;
  /// Gives the sizes for elements of a type.
  using Find = Sizes (*)(const runtime::Call& call, DType type);

  /// Several objects may have one `family`.
  Thresholds(std::string_view family, Find find);

  /// All sizes of a family on the stream's device. Throws for a family that nothing enrolled.
  static Sizes of(Stream& stream, std::string_view family, DType type);
};

}  // namespace anywarp::ops
