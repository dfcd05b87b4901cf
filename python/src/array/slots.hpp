#pragma once

#include "../tensors.hpp"

namespace binding {

/// Runs the work of a type's slot, which must raise what it throws. Slots cost less than methods do.
template <class Work>
PyObject* in_slot(Work work) noexcept {
  try {
    return work().release().ptr();
  } catch (...) {
    // Only nanobind's own functions translate exceptions.
    const nb::object raise =
        nb::cpp_function([thrown = std::current_exception()] { std::rethrow_exception(thrown); });
    return PyObject_CallNoArgs(raise.ptr());
  }
}

PyObject* get_item_slot(PyObject* self, PyObject* key);
int set_item_slot(PyObject* self, PyObject* key, PyObject* value);

const PyType_Slot* array_slots();

}  // namespace binding
