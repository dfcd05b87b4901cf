#include "base/parallel.hpp"
#include "ops/common/host.hpp"
#include "ops/reduce/reduce.hpp"

namespace anywarp::ops {
namespace {

/// Fixed, so that the grouping of floats does not depend on the number of cores.
constexpr std::size_t piece = 1 << 16;

template <class Total, class T, class Op>
Total reduce_pieces(const T* items, std::size_t count, Total identity, Op op) {
  if (count <= piece) return fold_on_host(items, count, identity, op);
  std::vector<Total> totals(ceil_div(count, piece));
  parallel_for(totals.size(), [&](std::size_t i) {
    totals[i] = fold_on_host(items + i * piece, std::min(piece, count - i * piece), identity, op);
  });
  return reduce_pieces(totals.data(), totals.size(), identity, op);
}

/// Finds each piece's extreme with vectors, and then searches only the first piece that has the overall one.
template <class T, class Op>
i64 find_extreme(const T* items, std::size_t count, T identity, Op op) {
  std::vector<T> extremes(ceil_div(count, piece));
  parallel_for(extremes.size(), [&](std::size_t i) {
    extremes[i] = fold_on_host(items + i * piece, std::min(piece, count - i * piece), identity, op);
  });
  const T extreme = fold_on_host(extremes.data(), extremes.size(), identity, op);
  const auto matches = [&](T item) { return item == extreme || std::isnan(item); };
  const std::size_t first = (std::ranges::find_if(extremes, matches) - extremes.begin()) * piece;
  return std::find_if(items + first, items + count, matches) - items;
}

bool finds_a_position(Builtin builtin) { return builtin == Builtin::argmin || builtin == Builtin::argmax; }

template <class T>
void reduce_natively(const Call& call, const RawView& input, const detail::Monoid& monoid,
                     const Columns& result) {
  const T* items = host_data<const T>(call, input);
  if (monoid.types.front() != input.dtype) {
    using Wide = std::conditional_t<std::is_integral_v<T>, u64, double>;
    *host_data<Wide>(call, result[0]) = reduce_pieces(items, input.size(), Wide{}, std::plus());
    return;
  }
  const bool finds = finds_a_position(monoid.builtin);
  const Builtin extreme = monoid.builtin == Builtin::argmin ? Builtin::minimum : Builtin::maximum;
  visit_builtin(finds ? extreme : monoid.builtin, [&](auto op) {
    if (finds) {
      *host_data<i64>(call, result[1]) = find_extreme(items, input.size(), identity_of<T>(monoid), op);
    } else {
      *host_data<T>(call, result[0]) = reduce_pieces(items, input.size(), identity_of<T>(monoid), op);
    }
  });
}

}  // namespace

bool reduce_on_cpu(const Call& call, const Columns& elements, const detail::Monoid& monoid,
                   const Columns& result) {
  const RawView& input = elements.front();
  const Builtin builtin = monoid.builtin;
  if (builtin == Builtin::none || !(finds_a_position(builtin) ? input.is_contiguous() : is_plain(elements)))
    return false;
  const DType total = monoid.types.front();
  const bool widens =
      builtin == Builtin::plus && size_of(total) == 8 && is_float(total) == is_float(input.dtype);
  if ((total != input.dtype && !widens) || total != result[0].dtype) return false;

  return visit_native_dtype(input.dtype, [&]<class T>(T) {
    call.on_host([=](const Call& running) { reduce_natively<T>(running, input, monoid, result); });
  });
}

}  // namespace anywarp::ops
