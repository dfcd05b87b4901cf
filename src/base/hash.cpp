#include "base/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace anywarp {

Hash& Hash::add_bytes(const void* data, std::size_t size) {
  value_ = XXH64(data, size, value_);
  return *this;
}

}  // namespace anywarp
