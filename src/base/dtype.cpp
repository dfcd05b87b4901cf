#include "anywarp/dtype.hpp"

#include <array>

namespace anywarp {

std::string_view name_of(DType type) {
  constexpr std::array<std::string_view, 15> names{
      "bool",   "int8",    "uint8",   "int16",   "uint16",   "int32",         "uint32",     "int64",
      "uint64", "float32", "float64", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"};
  return names.at(static_cast<std::size_t>(type));
}

}  // namespace anywarp
