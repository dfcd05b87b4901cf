#pragma once

// Tensors as Python's Arrays, and the way to bind functions of them:
//
//   const TensorFunctions statistics([](Functions& module) { module.def("median", &aw::np::median); });
//
// Such a function runs without the GIL, on the current stream of its arguments' device.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include <anywarp/tensor/binding.hpp>
#include <anywarp/tensor/core.hpp>

#include "binding.hpp"
#include "number_type.hpp"

namespace binding {

/// The base of Python's `Array`.
struct ArrayObject {
  aw::Tensor tensor;
};

/// Null for any other object.
const aw::Tensor* tensor_in(nb::handle object) noexcept;
/// For Python's numbers, which are weak, and for NumPy's.
std::optional<HostNumber> number_in(nb::handle object) noexcept;
/// Either of those.
std::optional<aw::TensorArg> operand_in(nb::handle object) noexcept;
nb::object new_array(aw::Tensor tensor);
/// The same, and a `Scalar` if it has no axes. Nothing else may write to it.
nb::object new_result(aw::Tensor tensor);

/// The stream of the innermost `with` on a device, or else its default one.
nb::object current_stream(const aw::Device& device);
/// Null for any other object than a `Stream`.
Queue* queue_in(nb::handle stream) noexcept;

/// When a call lets other Python threads run.
enum class Release : std::uint8_t {
  at_once,
  /// For element-wise operations, most of which only add to the pending work.
  if_it_blocks,
};

/// While it lives, this thread has a stream to itself and uses it for tensors. It must not touch Python.
class OnStream {
 public:
  explicit OnStream(const aw::Device& device, Release release = Release::at_once);
  explicit OnStream(nb::object stream);
  /// On the device of the arguments that were converted last, if any had one.
  OnStream();
  OnStream(const OnStream&) = delete;
  OnStream& operator=(const OnStream&) = delete;
  /// It launches the work that must not stay pending, which may fail.
  ~OnStream() noexcept(false);

  aw::Stream& stream() const { return queue_->stream; }

 private:
  void enter(Release release);
  void release_gil();

  nb::object stream_;
  Queue* queue_ = nullptr;
  std::optional<WithoutGil> released_;
  std::unique_lock<StreamMutex> lock_;
  std::optional<TensorCall> call_;
};

/// For a method, or any other function that `Functions::def` does not bind.
using on_stream = nb::call_guard<OnStream>;  // NOLINT(readability-identifier-naming)

/// A module whose functions take no Python objects, and run within an `OnStream`.
struct Functions : nb::module_ {
  template <class Function, class... Extra>
  Functions& def(const char* name, Function&& function, const Extra&... extra) {
    nb::module_::def(name, std::forward<Function>(function), extra..., on_stream());
    return *this;
  }

  Functions submodule(const char* name) { return {def_submodule(name)}; }
};

/// Adds to the module `_core.np` as that loads.
struct TensorFunctions {
  using Bind = void (*)(Functions&);

  explicit TensorFunctions(Bind bind) { all().push_back(bind); }
  static std::vector<Bind>& all();
};

void bind_array(nb::module_& module);
void bind_indexing(nb::module_& module);
void bind_ufuncs(nb::module_& module);

// What the casters call.
void note_device(const aw::Device& device) noexcept;
std::optional<aw::Tensor> tensor_from(nb::handle object) noexcept;
std::optional<std::vector<std::int64_t>> integers_in(nb::handle object) noexcept;

}  // namespace binding

namespace nanobind::detail {

/// A number becomes a tensor with no axes, on the stream of the innermost `with`.
template <>
struct type_caster<anywarp::Tensor> {
  NB_TYPE_CASTER(anywarp::Tensor, const_name("typing.Any"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    std::optional<anywarp::Tensor> found = binding::tensor_from(source);
    if (found) value = std::move(*found);
    return found.has_value();
  }

  static handle from_cpp(anywarp::Tensor tensor, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return binding::new_array(std::move(tensor)).release();
  }
};

template <>
struct type_caster<anywarp::TensorArg> {
  using Value = anywarp::TensorArg;
  static constexpr auto Name = const_name("typing.Any");  // NOLINT(readability-identifier-naming)
  template <class T>
  using Cast = Value&;
  template <class T>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const std::optional<Value> found = binding::operand_in(source);
    if (found) value = *found;
    if (value.tensor() != nullptr) binding::note_device(value.tensor()->device());
    return found.has_value();
  }
  explicit operator Value&() { return value; }

  Value value = 0;
};

template <>
struct type_caster<anywarp::Stream> {
  using Value = anywarp::Stream;
  static constexpr auto Name = const_name("object");  // NOLINT(readability-identifier-naming)
  template <class T>
  using Cast = Value&;

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    queue = binding::queue_in(source);
    if (queue != nullptr) binding::note_device(queue->stream.device());
    return queue != nullptr;
  }
  explicit operator Value&() const { return queue->stream; }

  binding::Queue* queue = nullptr;
};

template <>
struct type_caster<anywarp::np::Axes> {
  NB_TYPE_CASTER(anywarp::np::Axes, const_name("int | collections.abc.Sequence[int] | None"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (source.is_none()) return true;
    const auto axes = binding::integers_in(source);
    if (!axes) return false;
    value.chosen.emplace();
    for (const std::int64_t axis : *axes)
      value.chosen->push_back(static_cast<int>(std::clamp<std::int64_t>(axis, INT_MIN, INT_MAX)));
    return true;
  }
};

template <>
struct type_caster<anywarp::Shape> {
  NB_TYPE_CASTER(anywarp::Shape, io_name("int | collections.abc.Sequence[int]", "tuple[int, ...]"))

  /// The error of a bad shape is raised by the `OnStream` of the call.
  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept;
  static handle from_cpp(const anywarp::Shape& shape, rv_policy policy, cleanup_list* cleanup) noexcept;
};

}  // namespace nanobind::detail
