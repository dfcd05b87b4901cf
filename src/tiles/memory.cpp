#include "tiles/memory.hpp"

#include "lang/memory.hpp"
#include "tiles/windows.hpp"

namespace anywarp::tiles {
namespace {

ir::Storage& current_storage(u32 number) { return Trace::current().program().storages[number]; }

/// The language packs only small floats in shared memory, so those stand in for integers of their width.
DType packed_type(DType type) {
  if (is_float(type) || size_of(type) >= 4) return type;
  return size_of(type) == 1 ? DType::f8_e4m3 : DType::f16;
}

Any same_bits(const Any& value, DType type) { return value.dtype() == type ? value : bit_cast(value, type); }

}  // namespace

Memory Memory::shared(DType type, u32 count, const Origin& where, u32 alignment) {
  const u32 storage =
      Trace::current().builder().add_storage({.space = ir::Space::shared,
                                              .type = lang::stored_type(ir::Space::shared, packed_type(type)),
                                              .count = count,
                                              .alignment = std::max(alignment, 16U)});
  return {storage, type, where};
}

void Memory::reserve(u32 count) const {
  current_storage(storage_).count = std::max(current_storage(storage_).count, count);
}

bool Memory::is_shared() const { return current_storage(storage_).space == ir::Space::shared; }

detail::Place Memory::place(const Any& index) const {
  if (is_shared()) return {storage_, packed_type(type_), cast<u32>(index).node(), where_};
  return {storage_, type_, cast<u64>(index).node(), where_};
}

Any Memory::load(const Any& index) const { return same_bits(Any(detail::load(place(index))), type_); }

void Memory::store(const Any& index, const Any& value) const {
  const detail::Place to = place(index);
  detail::store(to, same_bits(cast(value, type_), to.type).node());
}

Pack Memory::load_words(const Any& index, u32 words) const {
  return lang::load_words_at(place(index), words);
}

void Memory::store_words(const Any& index, std::span<const Any> words) const {
  lang::store_words_at(place(index), words);
}

Pack Memory::load_vector(const Any& index, u32 count) const {
  const u32 run = count * width() < 4 ? 1 : std::min(count, 16 / width());
  Pack values;
  for (u32 i = 0; i < count; i += run) {
    const Pack next =
        run == 1 ? Pack{load(index + i)} : lang::split_words(load_words(index + i, run * width() / 4), type_);
    values.insert(values.end(), next.begin(), next.end());
  }
  return values;
}

void Memory::store_vector(const Any& index, std::span<const Any> values) const {
  const auto count = static_cast<u32>(values.size());
  const u32 run = count * width() < 4 ? 1 : std::min(count, 16 / width());
  for (u32 i = 0; i < count; i += run) {
    if (run == 1) {
      store(index + i, values[i]);
    } else {
      store_words(index + i, lang::pack_words(values.subspan(i, run), type_));
    }
  }
}

Any Memory::address(const Any& index) const {
  const DType type = is_shared() ? DType::u32 : DType::u64;
  const Any first(Trace::current().emit({.op = Op::array_address, .storage = storage_}, type, {}));
  return first + cast(index, type) * width();
}

ir::MatrixFacts facts_of(const ir::Program& program, u32 storage) {
  const auto earlier = std::span(program.storages).first(storage);
  return program.buffers.matrices.at(std::ranges::count(earlier, ir::Form::matrix, &ir::Storage::form));
}

GlobalMatrix::GlobalMatrix(u32 storage, const Value<u32>& matrix, const Origin& where)
    : memory(storage, current_storage(storage).element, where),
      facts(facts_of(Trace::current().program(), storage)),
      number(matrix) {}

Any GlobalMatrix::parameter(u32 distance, DType type) const {
  const u32 first = current_storage(memory.storage()).parameter;
  return Any(Trace::current().emit({.op = Op::parameter, .immediate = first + distance}, type, {}));
}

Value<u32> GlobalMatrix::extent(u32 axis) const {
  return parameter(ir::MatrixParameters::extents + axis, DType::u32);
}

Value<u64> GlobalMatrix::stride(u32 axis) const {
  if (facts.aligned && axis == (facts.column_major ? 1 : 2)) return 1;
  return parameter(ir::MatrixParameters::strides + axis, DType::u64);
}

Value<u64> GlobalMatrix::origin() const { return parameter(ir::MatrixParameters::origin, DType::u64); }

Value<bool> GlobalMatrix::contains(const Value<u32>& row, const Value<u32>& column) const {
  if (has_windows()) return WindowPlace(*this, row, column).is_in_image();
  // A matrix that the stack lacks has no rows. That leaves two comparisons in a loop.
  const Value<u32> rows = select(number < extent(0), extent(1), 0U);
  return row < rows && column < extent(2);
}

Value<u64> GlobalMatrix::index(const Value<u32>& row, const Value<u32>& column) const {
  if (has_windows()) return WindowPlace(*this, row, column).index();
  const auto narrow = [&](u32 axis) { return cast<u32>(stride(axis)); };
  if (facts.is_small) return cast<u32>(origin()) + number * narrow(0) + row * narrow(1) + column * narrow(2);
  return origin() + number * stride(0) + row * stride(1) + column * stride(2);
}

std::optional<Value<u32>> GlobalMatrix::rest_of_line(const Value<u32>& row, const Value<u32>& column) const {
  if (has_windows() && windows().channels * memory.width() % 16 != 0)
    return WindowPlace(*this, row, column).channels_left();
  if (facts.whole_vectors) return std::nullopt;
  return facts.column_major ? extent(1) - row : extent(2) - column;
}

const ir::Windows& GlobalMatrix::windows() const { return current_storage(memory.storage()).windows; }

}  // namespace anywarp::tiles
