// Copies, uploads and downloads of views with any strides.

#include "anywarp/transfer.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/views.hpp"
#include "ops/elementwise/transform.hpp"
#include "runtime/overlap.hpp"

namespace anywarp {
namespace ops {
namespace {

/// The widest word, up to 8 bytes, of which every element of a view is a whole and aligned number.
std::size_t word_bytes(const RawView& view) {
  u64 bits = 8 | view.width | runtime::address_of(view);
  for (const i64 stride : view.strides) bits |= static_cast<u64>(stride);
  return std::size_t{1} << std::countr_zero(bits);
}

Columns words_of(const RawView& view, std::size_t bytes) {
  Columns words;
  for (u32 offset = 0; offset < view.width; offset += bytes) {
    words.push_back(view.field({detail::integer_type(bytes, false), offset}));
  }
  return words;
}

RawView dense_like(const Call& call, const RawView& view) {
  return detail::allocate(call.stream, view.shape, view.width, view.dtype);
}

/// Runs `produce` on the destination, or on a contiguous stand-in that is then copied there.
template <class Produce>
void write_through_contiguous(const Call& call, const RawView& destination, Produce produce) {
  if (destination.size() == 0) return;
  if (destination.is_contiguous()) return produce(destination);
  const RawView dense = dense_like(call, destination);
  produce(dense);
  run_copy(call, dense, destination);
}

/// A short copy is not worth compiling a kernel.
void copy_dense(const Call& call, const RawView& source, const RawView& destination) {
  constexpr std::size_t least_for_a_kernel = 1 << 20;
  const std::size_t bytes = source.size() * source.width;
  if (bytes < least_for_a_kernel || !kernels_copy_faster(call)) return call.state.copy(source, destination);
  const std::size_t word =
      (bytes | runtime::address_of(source) | runtime::address_of(destination)) % 4 == 0 ? 4 : 1;
  const auto as_words = [&](const RawView& view) {
    return Columns{dense_view_at(view, bytes / word, word, detail::integer_type(word, false))};
  };
  run_transform(call, as_words(source), as_words(destination), nullptr);
}

bool is_pinned(const RawView& view) {
  return view.buffer && view.buffer->kind == runtime::Buffer::Kind::pinned;
}

void require_count(const Call& call, std::size_t host, const RawView& view) {
  if (host != view.size())
    reject("{}: the view has {} elements, but the host side has {}", call.op, view.size(), host);
}

}  // namespace

void run_copy(const Call& call, const RawView& source, const RawView& destination) {
  if (destination.size() == 0 || runtime::same_elements(source, destination)) return;
  if (source.counting) return run_transform(call, {&source, 1}, {&destination, 1}, nullptr);
  if (source.is_contiguous() && destination.is_contiguous()) return copy_dense(call, source, destination);
  const std::size_t bytes = std::min(word_bytes(source), word_bytes(destination));
  if (copy_by_tiles(call, source, destination, bytes)) return;
  run_transform(call, words_of(source, bytes), words_of(destination, bytes), nullptr);
}

RawView make_contiguous(const Call& call, const RawView& view) {
  if (view.is_contiguous() && !view.counting) return view;
  RawView dense = dense_like(call, view);
  run_copy(call, view, dense);
  return dense;
}

}  // namespace ops

void detail::write(Stream& stream, const void* host, std::size_t count, const RawView& destination) {
  const runtime::Call call(stream, "upload");
  ops::require_outputs(call, "the destination", {destination}, destination.shape, "itself");
  ops::require_count(call, count, destination);
  ops::write_through_contiguous(call, destination,
                                [&](const RawView& dense) { call.state.write(host, dense); });
}

void detail::read(Stream& stream, const RawView& source, void* host, std::size_t count) {
  const runtime::Call call(stream, "download");
  call.require_on_device("the source", source);
  ops::require_count(call, count, source);
  count == 0 ? call.state.sync() : call.state.read(ops::make_contiguous(call, source), host);
}

void detail::copy(Stream& stream, const RawView& source, const RawView& destination) {
  const runtime::Call call(stream, "copy");
  ops::require_outputs(call, "the destination", {destination}, destination.shape, "itself");
  call.require_on_device("the source", source);
  if (ops::is_pinned(source)) {
    ops::require_count(call, source.size(), destination);
    ops::write_through_contiguous(call, destination,
                                  [&](const RawView& dense) { call.state.copy(source, dense); });
  } else if (ops::is_pinned(destination)) {
    ops::require_count(call, destination.size(), source);
    if (source.size() != 0) call.state.copy(ops::make_contiguous(call, source), destination);
  } else {
    const Columns from = ops::broadcast_inputs(call, {source}, destination.shape);
    ops::require_apart(call, "the destination", {destination}, "the source", from, ops::InPlace::same_field);
    call.moves(from, destination);
    ops::run_copy(call, from.front(), destination);
  }
}

}  // namespace anywarp
