#include "tensor/core/ranges.hpp"

#include "tensor/graph/record.hpp"

namespace anywarp::tensor {
namespace {

/// Two such numbers can be multiplied.
constexpr i64 widest_bound = (i64{1} << 31) - 1;

bool is_tracked(const Storage& storage) { return !storage.has_views && !storage.is_foreign(); }

bool is_same_view(const Storage::ViewRange& known, const Tensor& x) {
  const TensorLayout& layout = x.layout();
  return known.type == x.type() && known.layout.offset == layout.offset &&
         known.layout.shape == layout.shape && known.layout.strides == layout.strides;
}

std::optional<Range> range_of_binary(Ufunc ufunc, const Range& x, const Range& y) {
  const auto hull = [](std::initializer_list<i64> corners) {
    return Range{std::min(corners), std::max(corners)};
  };
  switch (ufunc) {
    case Ufunc::add: return Range{x.low + y.low, x.high + y.high};
    case Ufunc::subtract: return Range{x.low - y.high, x.high - y.low};
    case Ufunc::multiply: return hull({x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high});
    case Ufunc::minimum: return Range{std::min(x.low, y.low), std::min(x.high, y.high)};
    case Ufunc::maximum: return Range{std::max(x.low, y.low), std::max(x.high, y.high)};
    case Ufunc::where: return hull({x.low, x.high, y.low, y.high});
    case Ufunc::floor_divide:
      return x.low >= 0 && y.low > 0 ? std::optional(Range{x.low / y.high, x.high / y.low}) : std::nullopt;
    default: return std::nullopt;
  }
}

}  // namespace

Tensor with_range(const Tensor& indices, i64 low, i64 high) {
  Storage& storage = *indices.storage();
  const std::lock_guard lock(storage.tape);
  if (indices.size() * indices.type().bytes() == storage.bytes && indices.is_writable()) {
    storage.whole_range = {indices.type(), {low, high}};
    return indices;
  }
  constexpr std::size_t most_views = 8;
  if (storage.view_ranges.size() == most_views) storage.view_ranges.erase(storage.view_ranges.begin());
  storage.view_ranges.push_back({indices.layout(), indices.type(), {low, high}});
  return indices;
}

std::optional<Range> known_range(const TensorArg& integers) {
  const NumberType type = integers.type().type;
  if (type.is_inexact()) return std::nullopt;
  if (integers.tensor() == nullptr) {
    const auto value = static_cast<i64>(integers.number().bits);
    return fits(integers.number(), DType::i64) ? std::optional(Range{value, value}) : std::nullopt;
  }
  if (type.is_boolean()) return Range{0, 1};
  const Tensor& x = *integers.tensor();
  Storage& storage = *x.storage();
  const std::lock_guard lock(storage.tape);
  if (!is_tracked(storage)) return std::nullopt;
  const auto view =
      std::ranges::find_if(storage.view_ranges, [&](const auto& known) { return is_same_view(known, x); });
  if (view != storage.view_ranges.end()) return view->range;
  return storage.whole_range && storage.whole_range->first == type
             ? std::optional(storage.whole_range->second)
             : std::nullopt;
}

Range exact_range(const Tensor& indices) {
  Stream stream = indices.stream();
  const Tensor both = np::empty(stream, 2, DType::i64);
  const auto highest = static_cast<u64>(std::numeric_limits<i64>::max());
  for (const int side : {0, 1}) {
    const Tensor extreme = side == 0 ? np::min(indices) : np::max(indices);
    both(side).assign(indices.type() == DType::u64 ? np::minimum(extreme, highest) : extreme);
  }
  const std::vector<i64> found = both.to_vector<i64>();
  with_range(indices, found[0], found[1]);
  return {found[0], found[1]};
}

std::pair<i64, i64> range_of(const Tensor& indices) {
  const std::optional<Range> known = known_range(indices);
  const Range range = known ? *known : indices.size() == 0 ? Range{0, 0} : exact_range(indices);
  return {range.low, range.high};
}

void carry_range(Ufunc ufunc, std::span<const TensorArg> operands, const Tensor& result) {
  if (result.type().bytes() < 4) return;
  const auto narrow_range = [](const TensorArg& operand) {
    const std::optional<Range> range = known_range(operand);
    return range && range->low >= -widest_bound && range->high <= widest_bound ? range : std::nullopt;
  };
  const std::optional<Range> y = narrow_range(operands.back());
  if (!y) return;
  std::optional<Range> range;
  if (ufunc == Ufunc::positive) {
    range = y;
  } else if (ufunc == Ufunc::absolute) {
    range = Range{0, std::max(-y->low, y->high)};
  } else if ((ufunc == Ufunc::remainder && y->low > 0) || (ufunc == Ufunc::bitwise_and && y->low >= 0)) {
    range = Range{0, ufunc == Ufunc::remainder ? y->high - 1 : y->high};
  } else if (const std::optional<Range> x =
                 operands.size() > 1 ? narrow_range(operands[operands.size() - 2]) : std::nullopt) {
    range = range_of_binary(ufunc, *x, *y);
  }
  const DType type = result.type().part;
  if (range && fits(TensorArg(range->low).number(), type) && fits(TensorArg(range->high).number(), type))
    with_range(result, range->low, range->high);
}

}  // namespace anywarp::tensor
