#include "ops/common/elements.hpp"

#include <bit>

namespace anywarp::ops {

using Access = Operands::Access;

Operands::Operands(std::span<const RawView> views, bool writable, bool vectors)
    : views_(views), writable_(writable), vectors_(vectors) {
  if (std::ranges::any_of(views_, [&](const RawView& view) { return access_of(view) == Access::strided; }))
    merge_axes();
}

Access Operands::access_of(const RawView& view) const {
  if (view.is_contiguous()) {
    return vectors_ && (view.counting || runtime::address_of(view) % 16 == 0) ? Access::aligned
                                                                              : Access::contiguous;
  }
  const runtime::Extent extent = runtime::extent_of(view);
  return extent.end - extent.begin == view.width ? Access::uniform : Access::strided;
}

void Operands::merge_axes() {
  const Shape& shape = views_.front().shape;
  for (std::size_t axis = shape.rank(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    const auto continues = [&](const RawView& view) {
      const auto [inner, extent] = axis_and_extent_.back();
      return view.strides[axis] == view.strides[inner] * static_cast<i64>(extent);
    };
    if (!axis_and_extent_.empty() && std::ranges::all_of(views_, continues)) {
      axis_and_extent_.back().second *= shape[axis];
    } else {
      axis_and_extent_.emplace_back(axis, shape[axis]);
    }
  }
}

bool Operands::vectorise() const {
  return std::ranges::all_of(views_, [&](const RawView& view) {
    return access_of(view) == Access::aligned || access_of(view) == Access::uniform;
  });
}

std::size_t Operands::widest() const {
  std::size_t bytes = 1;
  for (const RawView& view : views_) bytes = std::max(bytes, view.counting ? 1 : view.width);
  return bytes;
}

bool Operands::has_long_runs(const Capabilities& device) const {
  return device.serial_warps && !axis_and_extent_.empty() &&
         axis_and_extent_.front().second >= 3 * device.warp_size;
}

std::optional<i64> Operands::inner_stride(const RawView& view, const Capabilities& device) const {
  if (!has_long_runs(device) || access_of(view) != Access::strided) return std::nullopt;
  const i64 stride = view.strides[axis_and_extent_.front().first] / static_cast<i64>(view.width);
  return stride >= -1 && stride <= 4 ? std::optional(stride) : std::nullopt;
}

void Operands::key(Hash& hash, const Capabilities& device) const {
  if (has_long_runs(device)) {
    for (const RawView& view : views_) hash.add(inner_stride(view, device).value_or(-2));
  }
  hash.add(
      std::array{views_.size(), axis_and_extent_.size(), std::size_t{!axis_and_extent_.empty() && small()}});
  for (const RawView& view : views_) {
    hash.add(std::array{static_cast<u8>(access_of(view)), static_cast<u8>(view.dtype),
                        static_cast<u8>(view.counting)});
  }
}

Elements Operands::declare() const {
  Elements elements;
  for (std::size_t axis = 0; axis + 1 < axis_and_extent_.size(); ++axis) {
    const Any extent(detail::declare_parameter(small() ? DType::u32 : DType::u64));
    Elements::Divisor& divisor =
        elements.divisors_.emplace_back(Elements::Divisor{extent, small() && !has_long_runs(capabilities())});
    if (!small()) continue;
    divisor.multiplier = Passed<u32>{}.declare();
    divisor.shift = Passed<u32>{}.declare();
  }
  for (const RawView& view : views_) {
    Elements::Column& column = elements.columns_.emplace_back(Elements::Column{access_of(view), view.dtype});
    if (!view.counting) column.memory = declare_buffer(view.dtype, writable_);
    if (column.access != Access::strided) continue;
    column.origin = Passed<i64>{}.declare();
    for (std::size_t axis = 0; axis < axis_and_extent_.size(); ++axis)
      column.strides.push_back(Passed<i64>{}.declare());
    if (const auto stride = inner_stride(view, capabilities())) column.strides.front() = *stride;
  }
  return elements;
}

void Operands::bind(Bindings& bindings) const {
  for (std::size_t axis = 0; axis + 1 < axis_and_extent_.size(); ++axis) {
    const u64 extent = axis_and_extent_[axis].second;
    bindings.push_back({.value = extent});
    if (!small()) continue;
    const Reciprocal reciprocal(extent);
    bindings.push_back({.value = reciprocal.multiplier});
    bindings.push_back({.value = reciprocal.shift});
  }
  for (const RawView& view : views_) {
    if (!view.counting) bindings.push_back(runtime::LaunchArgument::of(view, writable_));
    if (access_of(view) != Access::strided) continue;
    bindings.push_back({.value = (view.offset - runtime::extent_of(view).begin) / view.width});
    for (const auto& [axis, extent] : axis_and_extent_) {
      bindings.push_back({.value = static_cast<u64>(view.strides[axis] / static_cast<i64>(view.width))});
    }
  }
}

Pack Elements::zeros() const {
  Pack scalars;
  for (const Column& column : columns_) scalars.push_back(cast(0, column.type));
  return scalars;
}

Elements Elements::mapped(Map map) const {
  Elements elements = *this;
  elements.map_ = std::move(map);
  return elements;
}

std::vector<Any> Elements::coordinates(const Value<u64>& index) const {
  std::vector<Any> at;
  Any rest = divisors_.empty() ? Any(index) : cast(index, divisors_.front().extent.dtype());
  for (const Divisor& divisor : divisors_) {
    const Any outer = divisor.multiplies ? (mul_high(rest, divisor.multiplier) + rest) >> divisor.shift
                                         : rest / divisor.extent;
    // A processor's compiler must see a remainder, to know that it counts up with the lanes.
    const bool as_remainder = !divisor.multiplies && capabilities().serial_warps;
    at.push_back(as_remainder ? rest % divisor.extent : rest - outer * divisor.extent);
    rest = outer;
  }
  at.push_back(rest);
  return at;
}

Value<u64> Elements::offset(const Column& column, const Value<u64>& index, const std::vector<Any>& at) {
  if (column.access != Access::strided) return column.access == Access::uniform ? 0 : index;
  Value<u64> sum = column.origin;
  for (std::size_t axis = 0; axis < at.size(); ++axis) sum += cast<u64>(at[axis]) * column.strides[axis];
  return sum;
}

Any Elements::load_scalar(const Column& column, const Value<u64>& index, const std::vector<Any>& at) {
  const Value<u64> position = offset(column, index, at);
  return column.memory ? column.memory->load(position).front() : cast(position, column.type);
}

void Elements::prefetch(const Value<u64>& first, std::size_t count, const Value<u64>& end) const {
  constexpr std::size_t line_bytes = 128;
  const Value<u32> here = min(max(end, first) - first, count);
  for (const Column& column : columns_) {
    if (!column.memory || column.access > Access::contiguous) continue;
    const auto step = static_cast<u32>(line_bytes / size_of(column.type));
    for (u32 start = 0; start < count; start += step * block_threads()) {
      const Value<u32> place = start + thread_rank() * step;
      when(place < here, [&] { column.memory->prefetch(first + place); });
    }
  }
}

Pack Elements::load(const Value<u64>& index) const {
  const std::vector<Any> at = coordinates(index);
  Pack element;
  for (const Column& column : columns_) element.push_back(load_scalar(column, index, at));
  return map_(element);
}

void Elements::store(const Value<u64>& index, const Pack& element) const {
  const std::vector<Any> at = coordinates(index);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Column& column = columns_[i];
    if (column.memory) column.memory->store(offset(column, index, at), {element[i]});
  }
}

std::vector<Pack> Elements::load_run(const Value<u64>& index, unsigned count) const {
  std::vector<Pack> vectors;
  for (const Column& column : columns_) {
    const bool whole = column.access == Access::aligned && column.memory;
    vectors.push_back(whole ? column.memory->load_vector(index, count) : Pack{});
  }
  std::vector<Pack> elements(count);
  for (unsigned k = 0; k < count; ++k) {
    const std::vector<Any> at = coordinates(index + k);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      elements[k].push_back(vectors[i].empty() ? load_scalar(columns_[i], index + k, at) : vectors[i][k]);
    }
    elements[k] = map_(elements[k]);
  }
  return elements;
}

void Elements::store_run(const Value<u64>& index, std::span<const Pack> elements) const {
  if (std::ranges::any_of(columns_, [](const Column& column) { return column.access != Access::aligned; })) {
    for (std::size_t k = 0; k < elements.size(); ++k) store(index + k, elements[k]);
    return;
  }
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    Pack scalars;
    for (const Pack& element : elements) scalars.push_back(element[i]);
    if (const auto& memory = columns_[i].memory) memory->store_vector(index, scalars);
  }
}

std::size_t staged_bytes(std::span<const RawView> views) {
  std::size_t bytes = 0;
  for (const RawView& view : views) bytes += size_of(detail::widen(view.dtype));
  return bytes;
}

u32 elements_in(int kibibytes, std::span<const RawView> views) {
  std::size_t bytes = 0;
  for (const RawView& view : views) bytes += view.width;
  return static_cast<u32>(kibibytes / bytes * 1024);
}

Columns joined(Columns first, const Columns& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace anywarp::ops
