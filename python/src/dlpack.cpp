// Other libraries' tensors: by DLPack's capsules, and by its table of C functions where a library has one.

#include <nanobind/ndarray.h>
#include <nanobind/stl/tuple.h>

#include "memory.hpp"
#include "tensors.hpp"

namespace binding {
namespace {

using Description = nb::dlpack::dltensor;

/// Code, bits and lanes.
std::tuple<int, int, int> fields_of(nb::dlpack::dtype type) { return {type.code, type.bits, type.lanes}; }

nb::dlpack::device location_of(const aw::Device& device) {
  const aw::DeviceInfo& info = device.info();
  if (info.api == aw::Api::cuda) return {nb::device::cuda::value, info.cuda_ordinal};
  return {nb::device::cpu::value, 0};
}

void* address_of(const RawView& view) {
  const NativeMemory memory = native_memory(device_of(view).info().api, view);
  return std::bit_cast<void*>(memory.handle + memory.offset);
}

using Axes = std::array<std::int64_t, aw::max_rank>;

Axes strides_in_elements(const RawView& view) {
  Axes strides{};
  for (std::size_t axis = 0; axis < view.shape.rank(); ++axis)
    strides.at(axis) = view.strides[axis] / static_cast<std::int64_t>(view.width);
  return strides;
}

RawView view_of(const Description& tensor, const aw::Device& device, DType type) {
  const aw::Shape shape = shape_of(tensor.shape, tensor.ndim);
  const std::int64_t width = tensor.dtype.bits / 8;
  Axes strides{};
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) strides.at(axis) = tensor.strides[axis] * width;
  return borrow_strided(device, static_cast<const std::byte*>(tensor.data) + tensor.byte_offset, shape,
                        strides, width, type);
}

/// Another library's memory, which lives as long as this.
struct Borrowed {
  explicit Borrowed(nb::handle capsule) {
    nb::ndarray<> changeable;
    writable = nb::try_cast(capsule, changeable, false);
    if (writable)
      array = nb::ndarray<nb::ro>(changeable);
    else if (!nb::try_cast(capsule, array, false))
      throw nb::buffer_error("expected a DLPack capsule that has not been used");
  }

  RawView view(const aw::Device& device, DType type) const {
    return view_of({const_cast<void*>(array.data()),
                    {},
                    static_cast<std::int32_t>(array.ndim()),
                    array.dtype(),
                    const_cast<std::int64_t*>(array.shape_ptr()),
                    const_cast<std::int64_t*>(array.stride_ptr())},
                   device, type);
  }

  nb::ndarray<nb::ro> array;
  bool writable;
};

template <class... ReadOnly>
nb::object describe(const RawView& view, nb::handle owner, std::uint8_t code) {
  const nb::dlpack::device location = location_of(device_of(view));
  return nb::ndarray<nb::array_api, ReadOnly...>(
             address_of(view), view.shape.rank(), view.shape.begin(), owner, strides_in_elements(view).data(),
             {code, static_cast<std::uint8_t>(8 * view.width), 1}, location.device_type, location.device_id)
      .cast(nb::rv_policy::reference);
}

/// DLManagedTensorVersioned.
struct Managed {
  std::uint32_t major = 1, minor = 3;
  void* context = nullptr;
  void (*release)(Managed*) = nullptr;
  std::uint64_t flags = 0;
  Description tensor{};
};

/// DLPackExchangeAPI, of DLPack 1.3.
struct ExchangeTable {
  std::uint32_t major, minor;
  const void* older;
  const void* allocate;
  const void* to_managed;
  int (*from_managed)(Managed* taken, PyObject** tensor);
  /// May be null.
  int (*describe)(PyObject* tensor, Description* description);
};

/// Neither way waits for a stream.
class Exchange {
 public:
  /// Code, bits and lanes, and the type that NumPy and the library know them as.
  using Type = std::tuple<std::tuple<int, int, int>, nb::object, DType>;

  Exchange(const nb::capsule& table, std::vector<Type> types)
      : table_(static_cast<const ExchangeTable*>(table.data("dlpack_exchange_api"))),
        types_(std::move(types)) {}

  bool is_usable() const { return table_->major == 1 && table_->describe != nullptr; }

  /// A view that keeps nothing alive, and its type. None for another device or an unknown type.
  nb::object borrow(nb::handle tensor, const aw::Device& device) const {
    Description given;
    if (table_->describe(tensor.ptr(), &given) != 0) throw nb::python_error();
    const nb::dlpack::device here = location_of(device);
    const auto type =
        std::ranges::find(types_, fields_of(given.dtype), [](const Type& one) { return std::get<0>(one); });
    if (type == types_.end() || given.device.device_type != here.device_type ||
        given.device.device_id != here.device_id)
      return nb::none();
    return nb::make_tuple(view_of(given, device, std::get<DType>(*type)), std::get<nb::object>(*type));
  }

  /// Of memory that the library allocated. None for negative strides.
  nb::object give(const RawView& view, std::uint8_t code) const {
    struct Gift {
      RawView view;
      Axes shape, strides;
      Managed managed;
    };
    auto gift = std::make_unique<Gift>(Gift{view, {}, strides_in_elements(view), {}});
    if (std::ranges::min(gift->strides) < 0) return nb::none();
    std::ranges::copy(view.shape, gift->shape.begin());
    gift->managed = {.context = gift.get(),
                     .release = [](Managed* managed) { delete static_cast<Gift*>(managed->context); },
                     .tensor = {address_of(view),
                                location_of(device_of(view)),
                                static_cast<std::int32_t>(view.shape.rank()),
                                {code, static_cast<std::uint8_t>(8 * view.width), 1},
                                gift->shape.data(),
                                gift->strides.data()}};
    PyObject* tensor = nullptr;
    if (table_->from_managed(&gift.release()->managed, &tensor) != 0) throw nb::python_error();
    return nb::steal(tensor);
  }

 private:
  const ExchangeTable* table_;
  std::vector<Type> types_;
};

}  // namespace

void bind_dlpack(nb::module_& module) {
  nb::class_<Borrowed>(module, "Borrowed")
      .def(nb::init<nb::handle>())
      .def_ro("writable", &Borrowed::writable)
      .def_prop_ro("type", [](const Borrowed& tensor) { return fields_of(tensor.array.dtype()); })
      .def("view", &Borrowed::view);
  module.def(
      "lend",
      [](const aw::Tensor& tensor, std::uint8_t code) {
        using Loan = std::shared_ptr<void>;
        auto [loan, view] = [&] {
          const OnStream call(tensor.device());
          return std::pair(lend(tensor), settled(tensor));
        }();
        const nb::capsule owner(new Loan(std::move(loan)),
                                [](void* held) noexcept { delete static_cast<Loan*>(held); });
        return tensor.is_writable() ? describe<>(view, owner, code) : describe<nb::ro>(view, owner, code);
      },
      nb::sig("def lend(array: Tensor, code: int, /) -> typing.Any"));
  nb::class_<Exchange>(module, "Exchange")
      .def(nb::init<const nb::capsule&, std::vector<Exchange::Type>>(),
           nb::sig("def __init__(self, table: object, types: list[typing.Any], /) -> None"))
      .def_prop_ro("is_usable", &Exchange::is_usable)
      .def("borrow", &Exchange::borrow,
           nb::sig("def borrow(self, tensor: object, device: Device, /) -> typing.Any"))
      .def("give", &Exchange::give, nb::sig("def give(self, view: View, code: int, /) -> typing.Any"));
}

}  // namespace binding
