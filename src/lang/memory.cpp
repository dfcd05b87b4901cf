// Loads, stores and atomics.

#include <bit>

#include "base/fail.hpp"
#include "ir/guard.hpp"
#include "lang/memory.hpp"

namespace anywarp::detail {
namespace {

using lang::Any;
using lang::load_words_at;
using lang::store_words_at;
using lang::stored_type;
using lang::Trace;

Space space_of(const Place& place) { return Trace::current().program().storages[place.storage].space; }

ir::Instruction access(Op op, const Place& place, DType stored) {
  ir::Instruction instruction = lang::located(op, place.where);
  instruction.storage = place.storage;
  instruction.source = stored;
  return instruction;
}

Node recode(Node value, DType type) { return lang::recode(Any(value), type).node(); }

u32 add_storage(ir::Storage storage) { return Trace::current().builder().add_storage(std::move(storage)); }

/// Lets an access at `place` happen only where `holds`. Elsewhere, the fault names the two numbers.
void guard(Place& place, ir::Guard kind, const Value<bool>& holds, const Any& first, const Any& second) {
  place.index =
      Trace::current().emit({.op = Op::guard, .immediate = static_cast<u64>(kind)}, place.index.type,
                            {place.index, holds.node(), first.node(), second.node()});
}

bool is_zero(Node value) {
  Trace& trace = Trace::current();
  return trace.builder().constant_bits(trace.id_of(value)) == 0;
}

/// One unsigned comparison finds a negative index too.
Value<bool> is_below(const Any& index, const Any& length) {
  const DType type = bits_type(index.dtype());
  return cast(index, type) < cast(length, type);
}

/// The scalars that one vector access moves, or 1 where only scalar accesses exist.
std::size_t vector_length(Space space, DType type, std::size_t count) {
  if (!std::has_single_bit(count)) {
    fail(ErrorCode::invalid_kernel, "a vector access takes a power of two of scalars, but got {}", count);
  }
  const bool exists =
      space == Space::global || (space == Space::shared && (size_of(type) == 4 || is_small_float(type)));
  return exists && count * size_of(type) >= 4 ? std::min(count, 16 / size_of(type)) : 1;
}

void order_accesses(Scope scope) {
  const Op op = scope == Scope::block ? Op::block_fence : Op::device_fence;
  Trace::of_kernel("fences").emit({.op = op, .immediate = ir::acquire_release_fence});
}

Node relaxed_atomic(Op op, const Place& place, const std::vector<Node>& operands) {
  Trace& trace = Trace::current();
  const bool arithmetic = op == Op::atomic_add || op == Op::atomic_min || op == Op::atomic_max;
  const DType type = is_float(place.type) && !arithmetic ? bits_type(place.type) : place.type;
  ir::Instruction instruction = access(op, place, type);
  instruction.type = type;
  instruction.operands[0] = trace.id_of(place.index);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    instruction.operands.at(i + 1) = trace.id_of(recode(convert(operands[i], place.type), type));
  }
  const Node before = trace.node(trace.emit(instruction), type);
  return op == Op::atomic_store ? Node{} : recode(before, place.type);
}

}  // namespace

Field aligned_field(DType type, std::ptrdiff_t offset, std::size_t element_bytes) {
  if (offset % size_of(type) != 0 || element_bytes % size_of(type) != 0) {
    reject("a packed struct cannot be an element: its {} at byte {} of {} is not aligned", name_of(type),
           offset, element_bytes);
  }
  return {type, static_cast<u32>(offset)};
}

Node load(const Place& place) {
  const DType stored = stored_type(space_of(place), place.type);
  return recode(Trace::current().emit(access(Op::load, place, stored), stored, {place.index}), place.type);
}

void store(const Place& place, Node value) {
  const DType stored = stored_type(space_of(place), place.type);
  Trace::current().emit(access(Op::store, place, stored), stored,
                        {place.index, recode(convert(value, place.type), stored)});
}

Node atomic(Op op, const Place& place, std::initializer_list<Node> operands, AtomicOptions options) {
  if (size_of(place.type) < 4 || space_of(place) == Space::local) {
    fail(ErrorCode::invalid_kernel, "{}:{}: atomics take 32- or 64-bit elements of global or shared memory",
         place.where.file, place.where.line);
  }
  if (is_float(place.type) && (op == Op::atomic_and || op == Op::atomic_or || op == Op::atomic_xor)) {
    fail(ErrorCode::invalid_kernel, "{}:{}: atomic bit operations take integers", place.where.file,
         place.where.line);
  }
  const bool both = options.order == MemoryOrder::acquire_release;
  if (both || options.order == MemoryOrder::release) order_accesses(options.scope);
  const Node before = relaxed_atomic(op, place, operands);
  if (both || options.order == MemoryOrder::acquire) order_accesses(options.scope);
  return before;
}

Region::Region(Space space, std::vector<Column> columns, Node size)
    : space_(space),
      columns_(std::move(columns)),
      first_(node_of(u64{0})),
      end_(size),
      is_guarded_(size.trace != 0 && Trace::current().guards != lang::Guards::none) {}

Region Region::parameter(std::span<const Field> fields, std::size_t element_bytes, bool writable) {
  Trace& trace = Trace::current();
  auto& parameters = trace.program().parameters;
  parameters.push_back(fields.front().type);
  const u32 storage = add_storage({.type = stored_type(Space::global, fields.front().type),
                                   .writable = writable,
                                   .parameter = static_cast<u32>(parameters.size() - 1),
                                   .element_bytes = static_cast<u32>(element_bytes)});
  std::vector<Column> columns;
  for (const Field& field : fields) {
    const auto width = static_cast<u32>(size_of(field.type));
    columns.push_back({storage, field.type, static_cast<u32>(element_bytes / width), field.offset / width});
  }
  return {Space::global, columns, trace.emit({.op = Op::buffer_size, .storage = storage}, DType::u64, {})};
}

Region Region::array(Space space, std::span<const Field> fields, std::size_t count) {
  constexpr std::size_t most = 1 << 20;
  if (space == Space::shared) Trace::of_kernel("shared memory");
  if (count == 0 || count > most) {
    fail(ErrorCode::invalid_kernel, "an array in a kernel holds 1 to {} elements, but got {}", most, count);
  }
  std::vector<Column> columns;
  for (const Field& field : fields) {
    const u32 storage = add_storage(
        {.space = space, .type = stored_type(space, field.type), .count = static_cast<u32>(count)});
    columns.push_back({storage, field.type, 1, 0});
  }
  return {space, columns, node_of(u64{count})};
}

Region Region::constant(DType type, std::vector<u64> bits) {
  constexpr std::size_t most_bytes = 32 << 10;
  const DType stored = stored_type(Space::constant, type);
  const std::size_t count = bits.size();
  if (count == 0 || count * size_of(stored) > most_bytes) {
    fail(ErrorCode::invalid_kernel,
         "a Constant holds 1 to {} of {}, but got {}: pass a larger table as an In",
         most_bytes / size_of(stored), name_of(type), count);
  }
  const u32 storage = add_storage({.space = Space::constant,
                                   .type = stored,
                                   .writable = false,
                                   .count = static_cast<u32>(count),
                                   .contents = std::move(bits)});
  return {Space::constant, {{storage, type, 1, 0}}, node_of(u64{count})};
}

Region Region::log() { return {Space::global, {{ir::log_storage, DType::u32, 1, 0}}, Node{}}; }

Node Region::size() const { return (Value<u64>(end_) - Value<u64>(first_)).node(); }

Any Region::element_index(const Subscript& at) const {
  if (is_float(at.index.type)) {
    fail(ErrorCode::invalid_kernel, "{}:{}: an index must be an integer, but is {}", at.where.file,
         at.where.line, name_of(at.index.type));
  }
  const DType type = space_ == Space::global ? DType::u64 : DType::u32;
  const Any first = cast(Any(first_), type);
  return first + cast(Any(at.index), type);
}

Region Region::from(const Subscript& first) const {
  Region rest = *this;
  rest.first_ = cast<u64>(element_index(first)).node();
  return rest;
}

Region Region::trusted() const {
  Region same = *this;
  if (is_zero(first_) && Trace::current().guards != lang::Guards::all) same.is_guarded_ = false;
  return same;
}

Node Region::is_aligned(const Subscript& at, std::size_t bytes) const {
  Value<u32> address = cast<u32>(element_index(at)) * static_cast<u32>(element_bytes());
  if (space_ == Space::global) {
    address += Value<u32>(Trace::current().emit(
        {.op = Op::buffer_misalignment, .storage = columns_[0].storage}, DType::u32, {}));
  }
  return (address % static_cast<u32>(bytes) == 0).node();
}

Place Region::unguarded_place(const Subscript& at, std::size_t field) const {
  const Column& column = columns_[field];
  return {column.storage, column.type, (element_index(at) * column.stride + column.offset).node(), at.where};
}

Any Region::index_to_test(const Subscript& at) const {
  const Any first = cast(Any(first_), space_ == Space::global ? DType::i64 : DType::i32);
  return first + cast(Any(at.index), size_of(at.index.type) == 8 ? DType::i64 : first.dtype());
}

Place Region::place(const Subscript& at, std::size_t field) const {
  Place place = unguarded_place(at, field);
  if (!is_guarded_) return place;
  if (at.axes.empty()) {
    const bool is_position = space_ == Space::global && is_dense() && is_zero(first_);
    const Any index = is_position ? Any(place.index) : index_to_test(at);
    guard(place, ir::Guard::outside, is_below(index, Any(end_)), index, Any(end_));
  }
  for (std::size_t axis = at.axes.size(); axis-- > 0;) {
    const Any index(at.axes[axis].index);
    const Any length(at.axes[axis].length);
    const auto of_axis = static_cast<ir::Guard>(static_cast<std::size_t>(ir::Guard::first_axis) + axis);
    guard(place, at.axes.size() == 1 ? ir::Guard::outside : of_axis, is_below(index, length), index, length);
  }
  return place;
}

Place Region::place_of_run(const Subscript& at, const Value<u64>& count, std::size_t alignment) const {
  Place place = unguarded_place(at, 0);
  if (!is_guarded_) return place;
  const Value<i64> index = index_to_test(at);
  const Value<u64> length(end_);
  guard(place, ir::Guard::misaligned, Value<bool>(is_aligned(at, alignment)), index, alignment);
  guard(place, ir::Guard::outside, is_below(index, length) && count <= length - index, index, length);
  return place;
}

// A processor's vectors take a struct's fields from one access much faster than by a gather for each.
bool Region::moves_as_words() const {
  const Capabilities* device = Trace::current().device();
  if (space_ != Space::global || fields() == 1 || device == nullptr || !device->serial_warps) return false;
  std::size_t bytes = 0;
  for (const Column& column : columns_) {
    if (size_of(column.type) > 4) return false;
    bytes += size_of(column.type);
  }
  return bytes == element_bytes() && bytes % 4 == 0;
}

void Region::for_each_run_of_words(
    const Subscript& at, const std::function<void(const Place&, std::size_t, std::size_t)>& move) const {
  for (std::size_t byte = 0; byte < element_bytes();) {
    const std::size_t words = std::bit_floor(std::min<std::size_t>((element_bytes() - byte) / 4, 4));
    const auto first = std::ranges::find(columns_, byte, &Column::first_byte);
    move(place(at, first - columns_.begin()), words, byte);
    byte += 4 * words;
  }
}

Pack Region::load_as_words(const Subscript& at) const {
  Pack words;
  for_each_run_of_words(at, [&](const Place& first, std::size_t count, std::size_t /*byte*/) {
    std::ranges::copy(load_words_at(first, count), std::back_inserter(words));
  });
  Pack element;
  for (const Column& column : columns_) {
    const Any bits = words[column.first_byte() / 4] >> static_cast<u32>(column.first_byte() % 4 * 8);
    element.push_back(lang::recode(cast(bits, bits_type(column.type)), column.type));
  }
  return element;
}

void Region::store_as_words(const Subscript& at, const Pack& element) const {
  Pack words(element_bytes() / 4, Value<u32>(0));
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Column& column = columns_[i];
    const Value<u32> bits = lang::recode(cast(element.at(i), column.type), bits_type(column.type));
    words[column.first_byte() / 4] |= bits << static_cast<u32>(column.first_byte() % 4 * 8);
  }
  for_each_run_of_words(at, [&](const Place& first, std::size_t count, std::size_t byte) {
    store_words_at(first, std::span(words).subspan(byte / 4, count));
  });
}

Pack Region::load(const Subscript& at) const {
  if (moves_as_words()) return load_as_words(at);
  Pack element;
  for (std::size_t i = 0; i < columns_.size(); ++i) element.emplace_back(detail::load(place(at, i)));
  return element;
}

void Region::store(const Subscript& at, const Pack& element) const {
  if (moves_as_words()) return store_as_words(at, element);
  for (std::size_t i = 0; i < columns_.size(); ++i) detail::store(place(at, i), element.at(i).node());
}

void Region::prefetch(const Subscript& at) const {
  const Place first = unguarded_place(at, 0);
  if (space_ == Space::global)
    Trace::current().emit(access(Op::prefetch, first, stored_type(space_, first.type)), DType::u32,
                          {first.index});
}

Pack Region::load_words(const Subscript& at, std::size_t words) const {
  return load_words_at(place_of_run(at, ceil_div(4 * words, element_bytes()), 4 * words), words);
}

void Region::store_words(const Subscript& at, const Pack& words) const {
  store_words_at(place_of_run(at, ceil_div(4 * words.size(), element_bytes()), 4 * words.size()), words);
}

Pack Region::load_vector(const Subscript& at, std::size_t count) const {
  const Region rest = from(at);
  const std::size_t step = vector_length(space_, dtype(), count);
  Pack scalars;
  for (std::size_t i = 0; i < count; i += step) {
    if (step == 1) {
      scalars.emplace_back(detail::load(rest.place({i, at.where})));
    } else {
      const Pack run =
          lang::split_words(rest.load_words({i, at.where}, step * size_of(dtype()) / 4), dtype());
      scalars.insert(scalars.end(), run.begin(), run.end());
    }
  }
  return scalars;
}

void Region::store_vector(const Subscript& at, const Pack& scalars) const {
  const Region rest = from(at);
  const std::size_t step = vector_length(space_, dtype(), scalars.size());
  for (std::size_t i = 0; i < scalars.size(); i += step) {
    if (step == 1) {
      detail::store(rest.place({i, at.where}), scalars[i].node());
    } else {
      rest.store_words({i, at.where}, lang::pack_words(std::span(scalars).subspan(i, step), dtype()));
    }
  }
}

}  // namespace anywarp::detail

namespace anywarp::lang {

using detail::Place;

Pack load_words_at(const Place& first, std::size_t words) {
  Trace& trace = Trace::current();
  ir::Instruction instruction =
      detail::access(Op::load_words, first, stored_type(detail::space_of(first), first.type));
  instruction.words = static_cast<u8>(words);
  const Node vector = trace.emit(instruction, DType::u32, {first.index});
  Pack loaded;
  for (u64 i = 0; i < words; ++i)
    loaded.emplace_back(trace.emit({.op = Op::word, .immediate = i}, DType::u32, {vector}));
  return loaded;
}

void store_words_at(const Place& first, std::span<const Any> words) {
  Trace& trace = Trace::current();
  ir::Instruction instruction =
      detail::access(Op::store_words, first, stored_type(detail::space_of(first), first.type));
  instruction.type = DType::u32;
  instruction.words = static_cast<u8>(words.size());
  instruction.operands[0] = trace.id_of(first.index);
  for (std::size_t i = 0; i < words.size(); ++i)
    instruction.operands.at(i + 1) = trace.id_of(words[i].node());
  trace.emit(instruction);
}

}  // namespace anywarp::lang
