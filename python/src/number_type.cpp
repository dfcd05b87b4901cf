#include "number_type.hpp"

#include "binding.hpp"

namespace binding {
namespace {

constexpr std::size_t real_number_types = static_cast<std::size_t>(DType::f8_e5m2) + 1;

/// The real types come in the order of `DType`, and then the two complex ones.
constexpr aw::NumberType number_type_at(std::size_t place) {
  if (place < real_number_types) return static_cast<DType>(place);
  return place == real_number_types ? aw::complex64 : aw::complex128;
}

struct NumpyType {
  nb::handle dtype;
  /// Such as `numpy.float32`.
  nb::handle scalar;
};

using NumpyTypes = std::array<NumpyType, real_number_types + 2>;

/// They are found at the first use, so that the module loads without NumPy. An import may release the GIL, so
/// the guard of a static's initialiser could deadlock here.
const NumpyTypes& numpy_types() {
  static constinit bool known = false;
  static NumpyTypes types;
  if (known) return types;
  nb::module_::import_("ml_dtypes");  // It teaches NumPy the names of its floats.
  const nb::object make = nb::module_::import_("numpy").attr("dtype");
  for (std::size_t place = 0; place < types.size(); ++place) {
    nb::object dtype = make(std::string(name_of(number_type_at(place))));
    nb::object scalar = dtype.attr("type");
    types[place] = {dtype.release(), scalar.release()};
  }
  known = true;
  return types;
}

}  // namespace

nb::handle dtype_object(aw::NumberType type) {
  if (!type.is_complex) return numpy_types()[static_cast<std::size_t>(type.part)].dtype;
  return numpy_types()[real_number_types + (type == aw::complex64 ? 0 : 1)].dtype;
}

std::optional<aw::NumberType> number_type_from(nb::handle dtype) noexcept {
  if (dtype.is_none()) return std::nullopt;
  try {
    const NumpyTypes& types = numpy_types();
    for (std::size_t place = 0; place < types.size(); ++place) {
      if (dtype.is(types[place].dtype) || dtype.is(types[place].scalar)) return number_type_at(place);
    }
    const nb::object understood = nb::module_::import_("anywarp._dtypes").attr("as_dtype")(dtype);
    for (std::size_t place = 0; place < types.size(); ++place) {
      if (understood.equal(types[place].dtype)) return number_type_at(place);
    }
    return std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace binding
