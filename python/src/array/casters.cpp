// Converts between tensors and Python's objects, and finds the stream of a call.

#include "../tensors.hpp"

#include <list>
#include <set>

#include "../memory.hpp"

namespace binding {
namespace {

/// What the package has told us of itself. These live as long as the process.
struct Package {
  nb::handle array;
  nb::handle scalar;
  nb::handle stream;
  /// The context variable that holds the streams of the open `with` blocks.
  nb::handle entered;
  nb::handle numpy_scalar;
  nb::handle queue_name;
  std::list<std::pair<aw::Device, nb::handle>> default_streams;
};
Package& package = *new Package;

/// Of the arguments of this thread's next call.
thread_local const aw::Device* argument_device = nullptr;
thread_local std::exception_ptr argument_error;

nb::tuple entered_streams() {
  PyObject* streams = nullptr;
  if (PyContextVar_Get(package.entered.ptr(), nullptr, &streams) != 0) throw nb::python_error();
  return nb::steal<nb::tuple>(streams);
}

const std::pair<aw::Device, nb::handle>& entry_of(const aw::Device& device) {
  return *std::ranges::find(package.default_streams, device,
                            [](const auto& entry) -> auto& { return entry.first; });
}

nb::object stream_of_arguments() {
  const aw::Device* device = std::exchange(argument_device, nullptr);
  if (argument_error) std::rethrow_exception(std::exchange(argument_error, nullptr));
  return device != nullptr ? current_stream(*device) : nb::object();
}

std::pair<nb::object, Queue*> find_stream(const aw::Device& device) {
  const nb::tuple streams = entered_streams();
  for (std::size_t i = streams.size(); i-- > 0;) {
    if (Queue* queue = queue_in(streams[i]); queue->stream.device() == device) return {streams[i], queue};
  }
  const nb::handle stream = entry_of(device).second;
  return {nb::borrow(stream), queue_in(stream)};
}

/// The innermost line outside this package, if a profiler will show it.
Origin users_line() {
  if (!is_profiling()) return {};
  static auto& files = *new std::set<std::string>;
  auto frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  for (; frame && !frame.is_none(); frame = frame.attr("f_back")) {
    if (nb::cast<std::string>(nb::str(frame.attr("f_globals").attr("get")("__package__"))) == "anywarp")
      continue;
    const auto file = nb::steal<nb::bytes>(
        PyUnicode_EncodeFSDefault(nb::object(frame.attr("f_code").attr("co_filename")).ptr()));
    if (!file) throw nb::python_error();
    return {files.emplace(file.c_str()).first->c_str(), nb::cast<std::uint32_t>(frame.attr("f_lineno"))};
  }
  return {};
}

std::optional<HostNumber> integer_from(PyObject* integer, aw::OperandType type) {
  int overflow = 0;
  const long long narrow = PyLong_AsLongLongAndOverflow(integer, &overflow);
  if (overflow == 0) return HostNumber{type, static_cast<double>(narrow), static_cast<std::uint64_t>(narrow)};
  HostNumber number{type, PyLong_AsDouble(integer)};
  if (PyErr_Occurred() != nullptr) number.value = overflow * std::numeric_limits<double>::infinity();
  PyErr_Clear();
  number.bits = PyLong_AsUnsignedLongLong(integer);
  number.fits_64_bits = PyErr_Occurred() == nullptr;
  PyErr_Clear();
  if (!number.fits_64_bits) number.bits = PyLong_AsUnsignedLongLongMask(integer);
  return number;
}

std::optional<HostNumber> numpy_number(nb::handle object) {
  const std::optional<aw::NumberType> type = number_type_from(object.type());
  if (!type) return std::nullopt;
  if (type->is_inexact()) {
    const Py_complex value = PyComplex_AsCComplex(object.ptr());
    return HostNumber{{*type}, {value.real, value.imag}};
  }
  const nb::object integer = nb::steal(PyNumber_Long(object.ptr()));
  return integer_from(integer.ptr(), {*type});
}

nb::object new_object(nb::handle type, aw::Tensor tensor) {
  nb::object object = nb::inst_alloc(type);
  new (nb::inst_ptr<ArrayObject>(object)) ArrayObject{std::move(tensor)};
  nb::inst_mark_ready(object);
  return object;
}

}  // namespace

const aw::Tensor* tensor_in(nb::handle object) noexcept {
  const bool is_array = object.type().is(package.array) || object.type().is(package.scalar);
  return is_array && nb::inst_ready(object) ? &nb::inst_ptr<ArrayObject>(object)->tensor : nullptr;
}

std::optional<HostNumber> number_in(nb::handle object) noexcept {
  PyObject* given = object.ptr();
  if (PyFloat_CheckExact(given)) return HostNumber{{DType::f64, true}, PyFloat_AS_DOUBLE(given)};
  if (PyBool_Check(given)) return integer_from(given, {DType::boolean});
  if (PyLong_Check(given)) return integer_from(given, {DType::i64, true});
  if (PyObject_TypeCheck(given, reinterpret_cast<PyTypeObject*>(package.numpy_scalar.ptr())))
    return numpy_number(object);
  if (!PyFloat_Check(given) && !PyComplex_Check(given)) return std::nullopt;
  const Py_complex value = PyComplex_AsCComplex(given);
  return HostNumber{{{DType::f64, PyComplex_Check(given) != 0}, true}, {value.real, value.imag}};
}

std::optional<aw::TensorArg> operand_in(nb::handle object) noexcept {
  if (const aw::Tensor* tensor = tensor_in(object)) return aw::TensorArg(*tensor, {});
  const std::optional<HostNumber> number = number_in(object);
  return number ? std::optional(aw::TensorArg(*number)) : std::nullopt;
}

nb::object new_array(aw::Tensor tensor) { return new_object(package.array, std::move(tensor)); }

nb::object new_result(aw::Tensor tensor) {
  const nb::handle type = tensor.rank() == 0 ? package.scalar : package.array;
  return new_object(type, std::move(tensor));
}

Queue* queue_in(nb::handle stream) noexcept {
  if (!PyObject_TypeCheck(stream.ptr(), reinterpret_cast<PyTypeObject*>(package.stream.ptr())))
    return nullptr;
  return nb::inst_ptr<Queue>(nb::steal(PyObject_GetAttr(stream.ptr(), package.queue_name.ptr())));
}

nb::object current_stream(const aw::Device& device) { return find_stream(device).first; }

OnStream::OnStream(const aw::Device& device, Release release) {
  std::tie(stream_, queue_) = find_stream(device);
  enter(release);
}

OnStream::OnStream(nb::object stream)
    : stream_(std::move(stream)), queue_(stream_ ? queue_in(stream_) : nullptr) {
  queue_ != nullptr ? enter(Release::at_once) : release_gil();
}

void OnStream::release_gil() {
  if (!released_) released_.emplace();
}

void OnStream::enter(Release release) {
  const Origin line = users_line();
  queue_->mutex.recover_from_fork();
  lock_ = std::unique_lock(queue_->mutex, std::try_to_lock);
  if (release == Release::at_once || !lock_) release_gil();
  if (!lock_) lock_.lock();
  call_.emplace(queue_->stream, line, [this] { release_gil(); });
}

OnStream::OnStream() : OnStream(stream_of_arguments()) {}

OnStream::~OnStream() noexcept(false) {
  if (call_) call_->finish();
}

std::vector<TensorFunctions::Bind>& TensorFunctions::all() {
  static std::vector<Bind> functions;
  return functions;
}

void note_device(const aw::Device& device) noexcept { argument_device = &entry_of(device).first; }

std::optional<aw::Tensor> tensor_from(nb::handle object) noexcept {
  if (const aw::Tensor* tensor = tensor_in(object)) {
    note_device(tensor->device());
    return *tensor;
  }
  const std::optional<HostNumber> number = number_in(object);
  try {
    const nb::tuple streams = entered_streams();
    if (!number || streams.empty()) return std::nullopt;
    const OnStream call(streams[streams.size() - 1]);
    note_device(call.stream().device());
    const bool is_too_high =
        number->type.weak && number->type.type.is_integer() && number->value.real() >= 0x1p63;
    return aw::np::full(call.stream(), {}, aw::TensorArg(*number),
                        is_too_high ? DType::u64 : number->type.type);
  } catch (...) {
    argument_error = std::current_exception();
    return aw::Tensor();
  }
}

std::optional<std::vector<std::int64_t>> integers_in(nb::handle object) noexcept {
  const aw::Tensor* tensor = tensor_in(object);
  const bool is_one = tensor != nullptr ? tensor->rank() == 0 : PySequence_Size(object.ptr()) < 0;
  PyErr_Clear();
  const nb::object parts = nb::steal(is_one ? PyTuple_Pack(1, object.ptr()) : PySequence_Tuple(object.ptr()));
  std::vector<std::int64_t> integers;
  for (Py_ssize_t i = 0; PyErr_Occurred() == nullptr && i < PyTuple_GET_SIZE(parts.ptr()); ++i) {
    PyObject* part = PyTuple_GET_ITEM(parts.ptr(), i);
    if (PyBool_Check(part)) return std::nullopt;
    integers.push_back(PyNumber_AsSsize_t(part, nullptr));
  }
  if (PyErr_Occurred() == nullptr) return integers;
  PyErr_Clear();
  return std::nullopt;
}

void bind_tensors(nb::module_& module) {
  module.def("set_stream_types", [](nb::object stream, nb::object entered) {
    package.stream = stream.release();
    package.entered = entered.release();
    package.queue_name = PyUnicode_InternFromString("_queue");
  });
  module.def("set_array_types", [](nb::object array, nb::object scalar) {
    package.array = array.release();
    package.scalar = scalar.release();
    package.numpy_scalar = nb::object(nb::module_::import_("numpy").attr("generic")).release();
  });
  module.def("set_default_stream", [](const aw::Device& device, nb::object stream) {
    package.default_streams.emplace_back(device, stream.release());
  });
  module.def("launch_all_pending", launch_all_pending, nb::call_guard<WithoutGil>());
  bind_array(module);
  bind_ufuncs(module);
  Functions functions{module.def_submodule("np")};
  for (const auto bind : TensorFunctions::all()) bind(functions);
}

}  // namespace binding

namespace nanobind::detail {

bool type_caster<anywarp::Shape>::from_python(handle source, std::uint32_t /*flags*/,
                                              cleanup_list* /*cleanup*/) noexcept {
  const auto extents = binding::integers_in(source);
  try {
    if (extents) value = binding::shape_of(extents->data(), extents->size());
  } catch (...) {
    binding::argument_error = std::current_exception();
  }
  return extents.has_value();
}

handle type_caster<anywarp::Shape>::from_cpp(const anywarp::Shape& shape, rv_policy /*policy*/,
                                             cleanup_list* /*cleanup*/) noexcept {
  return binding::tuple_of(shape).release();
}

}  // namespace nanobind::detail
