#include <anywarp/tensor/type.hpp>

#include "binding.hpp"

namespace binding {
namespace {

nb::object exception_for(aw::TensorError::Kind kind) {
  using enum aw::TensorError::Kind;
  if (kind == axis) return nb::module_::import_("numpy.exceptions").attr("AxisError");
  if (kind == linear_algebra) return nb::module_::import_("numpy.linalg").attr("LinAlgError");
  if (kind == index) return nb::borrow(PyExc_IndexError);
  return nb::borrow(kind == overflow ? PyExc_OverflowError : PyExc_TypeError);
}

void translate(const std::exception_ptr& thrown, void* file_error) {
  try {
    std::rethrow_exception(thrown);
  } catch (const aw::TensorError& error) {
    PyErr_SetString(exception_for(error.kind()).ptr(), error.what());
  } catch (const aw::Error& error) {
    using enum aw::ErrorCode;
    PyObject* type = PyExc_ValueError;
    if (error.code() == invalid_kernel) type = PyExc_TypeError;
    if (error.code() == out_of_memory) type = PyExc_MemoryError;
    if (error.code() == driver) type = PyExc_RuntimeError;
    if (error.code() == io) type = static_cast<PyObject*>(file_error);
    const nb::object raised =
        nb::handle(type)(nb::steal(PyUnicode_DecodeFSDefault(error.what())));  // It may hold a path.
    raised.attr("code") = name_of(error.code());
    PyErr_SetObject(type, raised.ptr());
  }
}

}  // namespace

}  // namespace binding

NB_MODULE(_core, module) {  // NOLINT(readability-identifier-naming)
  using namespace binding;
  nb::set_leak_warnings(false);  // The package keeps its devices until the process ends.
  watch_process();
  const nb::tuple bases = nb::make_tuple(nb::handle(PyExc_OSError), nb::handle(PyExc_ValueError));
  const std::string error_name = nb::cast<std::string>(module.attr("__name__")) + ".FileError";
  PyObject* file_error = PyErr_NewExceptionWithDoc(
      error_name.c_str(), "A file is missing, unreadable or damaged.", bases.ptr(), nullptr);
  module.attr("FileError") = nb::handle(file_error);
  module.attr("version") = ANYWARP_VERSION;
  nb::register_exception_translator(translate, file_error);
  for (const auto bind : {bind_runtime, bind_memory, bind_dlpack, bind_language, bind_tiles, bind_ops,
                          bind_geometry, bind_tools, bind_tensors})
    bind(module);
}
