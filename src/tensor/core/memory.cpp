// The ways between tensors and memory that exists.

#include "anywarp/array.hpp"
#include "anywarp/tensor/binding.hpp"
#include "anywarp/transfer.hpp"
#include "tensor/graph/record.hpp"

namespace anywarp {
namespace tensor {
namespace {

TensorLayout layout_of(const RawView& view) {
  return {view.shape, view.strides, static_cast<i64>(view.offset)};
}

RawView view_of(const Tensor& x) {
  RawView view = detail::dense_view(x.storage()->buffer, x.shape(), x.type().bytes(), x.type().stored());
  if (x.size() == 0) return view;
  view.offset = static_cast<std::size_t>(x.layout().offset);
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis] != 1) view.strides[axis] = x.layout().strides[axis];
  }
  return view;
}

std::shared_ptr<Storage> storage_over(Stream& stream, const RawView& view) {
  auto storage = std::make_shared<Storage>(Tape::of(stream.device()), stream.state().shared_from_this(),
                                           view.buffer->bytes);
  storage->buffer = view.buffer;
  storage->last_used_on = stream.state().timeline();
  return storage;
}

/// Two tensors over one buffer must have one storage, or neither would see the other's pending writes.
std::shared_ptr<Storage> shared_storage(Stream& stream, const RawView& view) {
  if (!view.buffer) reject("a tensor needs a view with memory");
  if (!(view.buffer->device == stream.device()))
    reject("the view is on {}, but the stream is on {}", view.buffer->device.info().id,
           stream.device().info().id);
  Tape& tape = Tape::of(stream.device());
  const std::lock_guard lock(tape);
  if (const auto known = view.buffer->tensor_storage.lock()) return std::static_pointer_cast<Storage>(known);
  // An earlier tensor over it may have left work pending. Work on borrowed memory never waits.
  if (view.buffer->is_shared_with_tensors) tape.launch();
  view.buffer->is_shared_with_tensors = view.buffer->kind == runtime::Buffer::Kind::pooled;
  auto storage = storage_over(stream, view);
  storage->has_views = true;
  view.buffer->tensor_storage = storage;
  return storage;
}

}  // namespace

Tensor adopt(Stream& stream, const RawView& view, NumberType type) {
  return {storage_over(stream, view), layout_of(view), type};
}

Tensor filled_by(Stream& stream, const Shape& shape, NumberType type,
                 const std::function<void(const RawView&)>& fill) {
  Tensor result = new_tensor(stream.state(), shape, type);
  Tape& tape = result.storage()->tape;
  const std::lock_guard lock(tape);
  tape.note_allocation(result.storage()->bytes);
  const RawView memory = result.raw(true);
  if (shape.size() != 0) tape.without_launching([&] { fill(memory); });
  return result;
}

}  // namespace tensor

using tensor::Storage;

Tensor::Tensor(Stream& stream, const detail::RawView& view, NumberType type, bool writable,
               std::shared_ptr<void> owner)
    : Tensor(tensor::shared_storage(stream, view), tensor::layout_of(view), type, writable) {
  if (owner) storage_->owner = std::move(owner);
}

const std::shared_ptr<Storage>& Tensor::storage() const {
  if (!storage_) reject("the tensor is empty or was moved from");
  return storage_;
}

const Device& Tensor::device() const { return storage()->home->device; }

Stream Tensor::stream() const { return Stream(tensor::stream_for(*this).shared_from_this()); }

bool Tensor::is_contiguous() const {
  auto stride = static_cast<i64>(type_.bytes());
  for (std::size_t axis = rank(); axis-- > 0; stride *= static_cast<i64>(shape()[axis])) {
    if (shape()[axis] != 1 && layout_.strides[axis] != stride) return size() == 0;
  }
  return true;
}

OperandType TensorArg::type() const {
  return tensor_ != nullptr ? OperandType{tensor_->type()} : number_.type;
}

detail::RawView Tensor::raw(bool will_write) const {
  Storage& memory = *storage();
  if (will_write) tensor::require_writable(*this);
  const std::lock_guard lock(memory.tape);
  runtime::StreamState& own = tensor::stream_for(*this);
  memory.tape.move_to(own, memory);
  memory.tape.settle(own, memory);
  if (will_write) memory.note_write();
  return tensor::view_of(*this);
}

detail::Columns Tensor::columns(bool will_write) const {
  const detail::RawView view = raw(will_write);
  if (!type_.is_complex) return {view};
  return {view.field({type_.part, 0}), view.field({type_.part, static_cast<u32>(size_of(type_.part))})};
}

detail::RawView Tensor::share(NumberType type, bool will_write) const {
  if (type != type_ && !(type_.is_boolean() && type == DType::u8))
    tensor::refuse(tensor::Refusal::type, "the tensor holds {}, and not {}", name_of(type_), name_of(type));
  const std::lock_guard lock(storage()->tape);
  detail::RawView view = raw(will_write);
  storage_->has_views = true;
  view.buffer->tensor_storage = storage_;
  view.buffer->is_shared_with_tensors = true;
  return view;
}

void Tensor::download(NumberType type, void* host) const {
  const Tensor converted = np::contiguous(tensor::as_type(*this, type));
  Stream own = stream();
  detail::read(own, converted.raw(), host, size());
  storage_->tape.return_finished_loans();
}

const Tensor& Tensor::only_element() const {
  if (size() != 1) reject("expected a tensor of one element, but it has {}", size());
  return *this;
}

Tensor np::upload_raw(Stream& stream, const void* host, const Shape& shape, NumberType type) {
  Tensor result = tensor::filled_by(stream, shape, type, [&](const detail::RawView& memory) {
    detail::write(stream, host, shape.size(), memory);
  });
  // Short arrays of integers are often indices, which then need no wait.
  constexpr std::size_t most_surveyed = 1 << 12;
  if (type == DType::i64 && shape.size() > 0 && shape.size() <= most_surveyed) {
    const auto [low, high] = std::ranges::minmax(std::span(static_cast<const i64*>(host), shape.size()));
    tensor::with_range(result, low, high);
  }
  return result;
}

namespace detail {

bool is_profiling() { return runtime::current_collectors() != nullptr; }

void launch_all_pending() { runtime::launch_all_deferred(); }

Tensor adopt_result(Stream& stream, const RawView& view, NumberType type) {
  return tensor::adopt(stream, view, type);
}

Tensor first_elements(const Tensor& x, std::size_t count) { return tensor::first_of(x, count); }

void order_on(Stream& stream, const Tensor& tensor) {
  Storage& storage = *tensor.storage();
  const std::lock_guard lock(storage.tape);
  if (storage.last_used_on != stream.state().timeline()) storage.tape.move_to(stream.state(), storage);
}

RawView settled(const Tensor& tensor) {
  Storage& storage = *tensor.storage();
  const std::lock_guard lock(storage.tape);
  storage.tape.settle(*storage.home, storage);
  storage.note_write();
  return tensor::view_of(tensor);
}

u64 version_of(const Tensor& tensor) { return tensor.storage()->version; }

std::shared_ptr<void> lend(const Tensor& tensor) {
  const std::lock_guard lock(tensor.storage()->tape);
  settled(tensor);
  ++tensor.storage()->borrowers;
  return {nullptr, [storage = tensor.storage()](void* /*nothing*/) { --storage->borrowers; }};
}

void keep_owner_until_idle(const Tensor& tensor) { tensor.storage()->owner_waits = true; }

void return_finished_loans(const Device& device) { tensor::Tape::of(device).return_finished_loans(); }

void* owner_of(const Tensor& tensor) { return tensor.storage()->owner.get(); }

}  // namespace detail
}  // namespace anywarp
