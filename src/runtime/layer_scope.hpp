#pragma once

#include "anywarp/detail/node.hpp"

namespace anywarp::runtime {

/// While it lives, a profile shows this thread's ops under the name of a model's layer.
class LayerScope {
 public:
  /// As the line of an `Origin`, it tells that the file is the name of a layer.
  static constexpr std::uint32_t no_line = ~std::uint32_t{0};

  /// The name must outlive the work that is pending at the end of the scope. Null stands for no layer.
  explicit LayerScope(const char* name);
  LayerScope(const LayerScope&) = delete;
  LayerScope& operator=(const LayerScope&) = delete;
  ~LayerScope();

  /// Null outside any.
  static const char* current();

 private:
  const char* outer_;
};

}  // namespace anywarp::runtime
