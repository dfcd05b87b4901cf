#include "tensor/graph/record.hpp"

#include "anywarp/tensor/binding.hpp"
#include "runtime/overlap.hpp"
#include "tensor/fusion/footprint.hpp"

namespace anywarp {
namespace tensor {
namespace {

thread_local const StreamScope* innermost_scope = nullptr;
thread_local const detail::TensorCall* current_call = nullptr;

/// The axes that the instruction keeps, outermost first. Where their order is free, it is that of the output.
std::size_t choose_axes(const Recipe& recipe, const Affine& output, std::array<std::size_t, max_axes>& axes) {
  const Opcode op = recipe.operation.op;
  const std::size_t rank = recipe.shape.rank();
  std::size_t count = 0;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (recipe.shape[axis] == 1 && (op != Opcode::product || axis + 3 < rank)) continue;
    std::size_t place = count++;
    for (; place > 0 && is_elementwise(op) &&
           std::abs(output.strides[axes[place - 1]]) < std::abs(output.strides[axis]);
         --place)
      axes[place] = axes[place - 1];
    axes[place] = axis;
  }
  return count;
}

void require_doubles(const Device& device, const Operation& operation) {
  const auto is_double = [](NumberType type) { return type.part == DType::f64; };
  const std::size_t inputs = operation.op == Opcode::ufunc ? arity_of(operation.ufunc) : 0;
  if (is_double(operation.type) ||
      std::ranges::any_of(std::span(operation.loop.inputs).first(inputs), is_double))
    fail(ErrorCode::unsupported, "{} has no double precision", device.info().id);
}

/// Whether writing the target could change an element of a source before it is read.
bool clashes(const Recipe& recipe, std::size_t input, const Source& target) {
  const Source& source = recipe.sources[input];
  if (source.memory == nullptr) return false;
  const Storage& from = *source.memory->storage();
  const Storage& to = *target.memory->storage();
  if (&from != &to && !(from.is_foreign() && to.is_foreign())) return false;
  const Box box = box_of(recipe.shape);
  Footprint read{box, source.input.at, source.input.type};
  const Footprint written{box, target.input.at, target.input.type, is_scatter(recipe.operation.op),
                          recipe.reach};
  if (&from != &to) {
    if (from.buffer->address_space() != to.buffer->address_space()) return false;
    read.at.offset += static_cast<i64>(from.buffer->address() - to.buffer->address());
    return read.begin() < written.end() && written.begin() < read.end() && !read.coincides(written);
  }
  return !read.coincides(written) && read.may_overlap(written);
}

/// As in NumPy, a result's axes lie in the order that its whole operands agree on, so nothing is transposed.
std::optional<AxisOrder> order_of_result(const Recipe& recipe) {
  const Opcode op = recipe.operation.op;
  if (recipe.shape.rank() < 2 || (op != Opcode::convert && op != Opcode::ufunc && op != Opcode::formula))
    return std::nullopt;
  std::array<const Tensor*, 3> whole{};
  std::size_t count = 0;
  for (const Source& source : recipe.sources) {
    if (source.memory != nullptr && source.memory->shape() == recipe.shape && !repeats(*source.memory))
      whole[count++] = source.memory;
  }
  return common_order(std::span(whole).first(count));
}

}  // namespace

Box box_of(const Shape& shape) {
  Box box;
  for (const std::size_t extent : shape) box.append(static_cast<i64>(extent));
  return box;
}

Source::Source(const Tensor& tensor, const Shape& shape)
    : input{Input::Source::memory, tensor.type(), 0, {.offset = tensor.layout().offset}}, memory(&tensor) {
  const std::size_t added = shape.rank() - tensor.rank();
  for (std::size_t axis = 0; axis < tensor.rank(); ++axis)
    input.at.strides[added + axis] = tensor.shape().begin()[axis] != 1 ? tensor.layout().strides[axis] : 0;
}

Source::Source(const detail::HostNumber& number, NumberType type)
    : input{Input::Source::number, type}, bits(number_bits(number, type)) {}

Source::Source(const TensorArg& operand, const Shape& shape, NumberType number_type)
    : Source(operand.tensor() != nullptr ? Source(*operand.tensor(), shape)
                                         : Source(operand.number(), number_type)) {}

Source Source::integer(i64 value, DType type) { return {TensorArg(value).number(), type}; }

Source Source::position(const Shape& shape, AxisSet axes, DType type) {
  Source source;
  source.input = {Input::Source::position, type, 0, Affine::dense(box_of(shape), 1, axes)};
  return source;
}

runtime::StreamState& stream_for(const Tensor& tensor) {
  runtime::StreamState& home = *tensor.storage()->home;
  runtime::StreamState* scoped = StreamScope::innermost_on(home.device);
  return scoped != nullptr ? *scoped : home;
}

void require_writable(const Tensor& tensor) {
  if (!tensor.is_writable()) reject("the destination is read-only");
}

Tensor new_tensor(runtime::StreamState& stream, const Shape& shape, NumberType type,
                  const std::optional<AxisOrder>& order) {
  if (shape.size() > (std::size_t{1} << 60) / type.bytes())
    fail(ErrorCode::out_of_memory, "cannot allocate {} elements of {}", shape.size(), name_of(type));
  const TensorLayout layout =
      order ? ordered_layout(shape, type.bytes(), *order) : dense_layout(shape, type.bytes());
  // Finding the tape takes a lock, and a thread seldom changes its device.
  thread_local std::pair<u64, Tape*> last{0, nullptr};
  if (const u64 serial = stream.device.state().serial; last.second == nullptr || last.first != serial)
    last = {serial, &Tape::of(stream.device)};
  return {std::make_shared<Storage>(*last.second, stream.shared_from_this(), shape.size() * type.bytes()),
          layout, type};
}

void record(runtime::StreamState& stream, const Recipe& recipe, const Source& target) {
  Storage& output = *target.memory->storage();
  Tape& tape = output.tape;
  for (const Source& source : recipe.sources) {
    if (source.memory == nullptr || &source.memory->storage()->tape == &tape) continue;
    const std::string& own = target.memory->device().info().id;
    const std::string& other = source.memory->device().info().id;
    reject("the operands are on {} and {}{}: asarray makes a copy on another device", own, other,
           own == other ? " opened with other options" : "");
  }
  if (!stream.device.state().capabilities().float64) require_doubles(stream.device, recipe.operation);
  if (recipe.shape.size() == 0) return;

  std::array<std::size_t, max_axes> axes{};
  const std::size_t rank = choose_axes(recipe, target.input.at, axes);
  Instruction instruction{.operation = recipe.operation, .reach = recipe.reach};
  const auto squeeze = [&](const Input& given, Input& input) {
    input.source = given.source;
    input.type = given.type;
    input.at.offset = given.at.offset;
    for (std::size_t axis = 0; axis < rank; ++axis) input.at.strides[axis] = given.at.strides[axes[axis]];
  };
  for (std::size_t axis = 0; axis < rank; ++axis) {
    instruction.box.append(static_cast<i64>(recipe.shape.begin()[axes[axis]]));
    instruction.folded |= contains(recipe.folded, axes[axis]) ? 1U << axis : 0;
  }
  for (std::size_t i = 0; i < recipe.sources.size(); ++i) {
    if (recipe.sources[i].input.source != Input::Source::absent)
      squeeze(recipe.sources[i].input, instruction.inputs[i]);
  }
  squeeze(target.input, instruction.output);

  const std::lock_guard lock(tape);
  // Two foreign storages may be the same memory, which the planner cannot know.
  const bool writes_foreign = output.is_foreign();
  if (writes_foreign) tape.launch_if_foreign();
  tape.make_way(stream, instruction);
  for (std::size_t i = 0; i < recipe.sources.size(); ++i) {
    const Source& source = recipe.sources[i];
    if (source.memory != nullptr) instruction.inputs[i].index = tape.slot_of(source.memory->storage());
    if (source.input.source == Input::Source::number)
      instruction.inputs[i].index = tape.add_number(std::span(source.bits).first(source.input.type.parts()));
  }
  if (output.loss && target.memory->size() * target.input.type.bytes() == output.bytes &&
      is_elementwise(recipe.operation.op))
    output.loss.reset();
  instruction.output.index = tape.slot_of(target.memory->storage());
  tape.append(instruction, output, current_call != nullptr ? current_call->line() : recipe.line);
  if (writes_foreign || current_call == nullptr) tape.launch_if_foreign();
}

Tensor record(runtime::StreamState& stream, const Recipe& recipe) {
  const NumberType type = recipe.operation.type;
  if (recipe.folded == 0 || recipe.operation.op == Opcode::scan) {
    Tensor result = new_tensor(stream, recipe.shape, type, order_of_result(recipe));
    record(stream, recipe, Source(result, recipe.shape));
    return result;
  }
  const Box box = box_of(recipe.shape);
  Tensor result = new_tensor(stream, box.only(~recipe.folded).shape(), type);
  Source target(result, result.shape());
  target.input.at = Affine::dense(box, static_cast<i64>(type.bytes()), ~recipe.folded);
  for (std::size_t axis = 0; axis < box.rank; ++axis)
    target.input.at.strides[axis] *= box.extents[axis] != 1 ? 1 : 0;
  record(stream, recipe, target);
  return result;
}

void record_in_place(runtime::StreamState& stream, Recipe recipe, const Source& target) {
  const Tensor& written = *target.memory;
  require_writable(written);
  if (recipe.shape.size() == 0) return;
  if (written.storage()->is_foreign() &&
      runtime::may_overlap_itself(
          Footprint{box_of(written.shape()), Source(written, written.shape()).input.at, written.type()}
              .view()))
    reject("elements of the destination overlap each other");
  std::array<Tensor, 3> copies;
  for (std::size_t i = 0; i < copies.size(); ++i) {
    if (!clashes(recipe, i, target)) continue;
    // The copy leaves out the axes along which the source repeats.
    Source& source = recipe.sources[i];
    const AxisSet varies = source.input.at.axes();
    Box box = box_of(recipe.shape);
    for (std::size_t axis = 0; axis < box.rank; ++axis)
      box.extents[axis] = contains(varies, axis) ? box.extents[axis] : 1;
    copies[i] = record(
        stream,
        {.operation{.type = source.input.type}, .shape = box.shape(), .sources{source}, .line = recipe.line});
    source = Source(copies[i], recipe.shape);
  }
  record(stream, recipe, target);
}

}  // namespace tensor

StreamScope::StreamScope(Stream& stream)
    : stream_(stream.state()), outer_(std::exchange(tensor::innermost_scope, this)) {}

StreamScope::~StreamScope() { tensor::innermost_scope = outer_; }

runtime::StreamState* StreamScope::innermost_on(const Device& device) {
  const StreamScope* scope = tensor::innermost_scope;
  while (scope != nullptr && !(scope->stream_.device == device)) scope = scope->outer_;
  return scope != nullptr ? &scope->stream_ : nullptr;
}

detail::TensorCall::TensorCall(Stream& stream, Origin line, std::function<void()> before_blocking)
    : stream_(stream),
      scope_(stream),
      line_(line),
      before_blocking_(std::move(before_blocking)),
      outer_(std::exchange(tensor::current_call, this)) {}

void detail::TensorCall::announce_blocking() {
  if (tensor::current_call != nullptr) tensor::current_call->before_blocking_();
}

detail::TensorCall::~TensorCall() { tensor::current_call = outer_; }

void detail::TensorCall::finish() {
  auto* tape = static_cast<tensor::Tape*>(stream_.state().deferred.load(std::memory_order_acquire));
  try {
    if (tape != nullptr) tape->launch_if_foreign();
  } catch (...) {
    if (std::uncaught_exceptions() == 0) throw;
  }
}

}  // namespace anywarp
