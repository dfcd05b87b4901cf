#pragma once

// `aw::NumberType` as NumPy's dtypes. Every function here needs the GIL.

#include <nanobind/nanobind.h>

#include <anywarp/tensor/type.hpp>
#include <optional>

namespace binding {

/// NumPy's own object for the type, which lives as long as the process.
nanobind::handle dtype_object(anywarp::NumberType type);

/// The type for anything that Python's `as_dtype` takes, and nothing for None or any other object. NumPy's
/// own dtypes and scalar types are known by their addresses, with no call into Python.
std::optional<anywarp::NumberType> number_type_from(nanobind::handle dtype) noexcept;

}  // namespace binding

template <>
struct nanobind::detail::type_caster<anywarp::NumberType> {
  NB_TYPE_CASTER(anywarp::NumberType, io_name("object", "numpy.dtype[typing.Any]"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const std::optional<anywarp::NumberType> found = binding::number_type_from(source);
    if (found) value = *found;
    return found.has_value();
  }

  static handle from_cpp(anywarp::NumberType type, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    try {
      return binding::dtype_object(type).inc_ref();
    } catch (python_error& error) {
      error.restore();
      return {};
    }
  }
};
