#include "ops/attention/heads.hpp"

#include "ops/elementwise/transform.hpp"

namespace anywarp::ops {

HeadsArgument::HeadsArgument(const Call& call, const RawView& view, bool writable) : writable_(writable) {
  if (try_to_stack(view)) return;
  if (writable || !try_to_stack(make_contiguous(call, view)))
    fail(ErrorCode::unsupported, "{}: the shape {} has too many heads for one call", call.op,
         to_string(view.shape));
}

bool HeadsArgument::try_to_stack(const RawView& view) {
  const auto stride = [&](std::size_t axis) { return view.shape[axis] == 1 ? 0 : view.strides[axis]; };
  if (stride(0) < 0 || stride(1) < 0) return false;
  const i64 unit = std::gcd(stride(0), stride(1));
  for (const std::size_t axis : {0, 1}) steps_.at(axis) = unit == 0 ? 0 : stride(axis) / unit;
  const u64 count = (view.shape[0] - 1) * steps_[0] + (view.shape[1] - 1) * steps_[1] + 1;
  if (count > longest_side) return false;
  stack_ = restack(view, {count, view.shape[2], view.shape[3]}, {unit, view.strides[2], view.strides[3]});
  return true;
}

Heads HeadsArgument::declare() const {
  return {detail::RawMatrix::parameter(stack_.dtype, writable_), Passed<u32>{}.declare(),
          Passed<u32>{}.declare()};
}

void HeadsArgument::bind(Bindings& bindings) const {
  runtime::bind_matrix(stack_, writable_, bindings);
  for (const u64 step : steps_) bindings.push_back({.value = step});
}

}  // namespace anywarp::ops
