#pragma once

#include <span>
#include <string_view>
#include <type_traits>

#include "base/integer.hpp"

namespace anywarp {

/// A running 64-bit hash. Where one value ends and the next begins is part of it.
class Hash {
 public:
  template <class T>
    requires std::has_unique_object_representations_v<T>
  Hash& add(const T& value) {
    return add_bytes(&value, sizeof(T));  // NOLINT(bugprone-sizeof-expression): pointers hash as addresses
  }
  template <class T>
    requires std::has_unique_object_representations_v<T>
  Hash& add_all(std::span<const T> values) {
    return add_bytes(values.data(), values.size_bytes());
  }
  Hash& add_text(std::string_view text) { return add_bytes(text.data(), text.size()); }

  u64 value() const { return value_; }

 private:
  Hash& add_bytes(const void* data, std::size_t size);

  u64 value_ = 0;
};

}  // namespace anywarp
