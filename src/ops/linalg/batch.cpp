#include "ops/linalg/batch.hpp"

namespace anywarp::ops {

RawView batch_like(const Call& call, const RawView& model, std::size_t rows, std::size_t columns) {
  return detail::allocate(call.stream, {matrices_in(model), rows, columns}, model.width, model.dtype);
}

void require_batch(const Call& call, std::string_view name, const RawView& batch, const RawView& model) {
  if (batch.size() != 0) call.require_on_device(name, batch);
  if (batch.shape.rank() != 3 || matrices_in(batch) != matrices_in(model))
    reject("{}: {} has shape {}: expected {} matrices", call.op, name, to_string(batch.shape),
           model.shape[0]);
  if (batch.dtype != model.dtype || batch.width != model.width)
    reject("{}: {} has another type than the other matrices", call.op, name);
  if (batch.dtype == DType::f64 && !call.capabilities().float64)
    fail(ErrorCode::unsupported, "{}: {} has no double precision", call.op, call.device().info().id);
}

void state_operations(const Call& call, const RawView& batch, double operations) {
  const double flops = operations * static_cast<double>(matrices_in(batch) * (holds_complex(batch) ? 4 : 1));
  call.does({.flops = static_cast<u64>(flops), .type = batch.dtype});
  call.moves(batch, batch);
}

Entry TracedMatrix::entry(const Any& number) const {
  return Entry(Pack(memory.fields(), cast(0, memory.dtype()))).like(number);
}

TracedMatrix TracedBatch::operator[](const Position& index) const {
  TracedMatrix matrix = first;
  matrix.origin = first.origin + index * stride;
  return matrix;
}

void BatchArgument::key(Hash& hash) const {
  hash.add(std::array{static_cast<u8>(view.dtype), static_cast<u8>(view.width), static_cast<u8>(access)});
}

TracedBatch BatchArgument::declare() const {
  std::vector<detail::Field> fields{{view.dtype, 0}};
  if (holds_complex(view)) fields.push_back({view.dtype, static_cast<u32>(size_of(view.dtype))});
  const auto next = [] { return Passed<i64>{}.declare(); };
  const bool updates = access == Access::update;
  return {{.memory = detail::Region::parameter(fields, view.width, updates),
           .origin = next(),
           .row_stride = next(),
           .column_stride = updates ? Position(1) : next(),
           .rows = next(),
           .columns = next()},
          next()};
}

void BatchArgument::bind(Bindings& bindings) const {
  const auto pass = [&](u64 value) { bindings.push_back({.value = value}); };
  const auto pass_stride = [&](std::size_t axis) {
    pass(static_cast<u64>(view.strides[axis] / static_cast<i64>(view.width)));
  };
  bindings.push_back(runtime::LaunchArgument::of(view, access == Access::update));
  pass((view.offset - bindings.back().extent.begin) / view.width);
  pass_stride(1);
  if (access == Access::read) pass_stride(2);
  pass(rows_in(view));
  pass(columns_in(view));
  pass_stride(0);
}

}  // namespace anywarp::ops
