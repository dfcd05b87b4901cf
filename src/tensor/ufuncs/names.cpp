#include "anywarp/tensor/ufunc.hpp"

namespace anywarp {

std::string_view name_of(NumberType type) {
  if (!type.is_complex) return name_of(type.part);
  return type == complex64 ? "complex64" : "complex128";
}

std::string_view name_of(Ufunc ufunc) {
#define ANYWARP_NAME(name) #name,
  static constexpr std::string_view names[] = {
      ANYWARP_UNARY_UFUNCS(ANYWARP_NAME) ANYWARP_BINARY_UFUNCS(ANYWARP_NAME) "make_complex", "where"};
#undef ANYWARP_NAME
  return names[static_cast<std::size_t>(ufunc)];
}

std::size_t arity_of(Ufunc ufunc) { return ufunc < Ufunc::add ? 1 : ufunc == Ufunc::where ? 3 : 2; }

}  // namespace anywarp
