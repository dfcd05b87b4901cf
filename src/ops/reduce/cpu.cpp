#include "base/parallel.hpp"
#include "ops/common/host.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/reduce/reduce.hpp"

namespace anywarp::ops {
namespace {

/// Fixed, so that the grouping of floats depends neither on the number of cores nor on the strides.
constexpr std::size_t piece = 1 << 16;

const Thresholds native_thresholds{"reduce", [](const Call& call, DType /*type*/) {
                                     return call.runs_natively() ? Thresholds::Sizes{piece}
                                                                 : Thresholds::Sizes{};
                                   }};

/// Copies `count` elements of a view that has axes, from the row-major position `first` on.
template <class Word>
void copy_elements(const RawView& view, std::size_t first, std::size_t count, std::byte* to) {
  const std::size_t last = view.shape.rank() - 1;
  std::array<std::size_t, max_rank> index{};
  const std::byte* from = detail::host_address(view);
  for (std::size_t axis = last + 1; axis-- > 0; first /= view.shape[axis]) {
    index[axis] = first % view.shape[axis];
    from += static_cast<i64>(index[axis]) * view.strides[axis];
  }
  const i64 step = view.strides[last];
  while (true) {
    const std::size_t length = std::min(view.shape[last] - index[last], count);
    for (i64 i = 0; i < static_cast<i64>(length); ++i, to += sizeof(Word))
      std::memcpy(to, from + i * step, sizeof(Word));
    count -= length;
    if (count == 0) return;
    std::size_t axis = last;
    do {
      from -= static_cast<i64>(std::exchange(index[axis], 0)) * view.strides[axis];
      --axis;
    } while (index[axis] + 1 == view.shape[axis]);
    ++index[axis];
    from += view.strides[axis];
  }
}

/// One piece of a view's elements in contiguous memory. That is a copy if the view has gaps or another order.
template <class T>
class Piece {
 public:
  Piece(const RawView& view, std::size_t index) : count(std::min(piece, view.size() - index * piece)) {
    if (view.is_contiguous()) {
      items = reinterpret_cast<const T*>(detail::host_address(view)) + index * piece;
      return;
    }
    copy_ = std::make_unique_for_overwrite<T[]>(count);
    copy_elements<std::array<std::byte, sizeof(T)>>(view, index * piece, count,
                                                    reinterpret_cast<std::byte*>(copy_.get()));
    items = copy_.get();
  }

  const T* items = nullptr;
  std::size_t count;

 private:
  std::unique_ptr<T[]> copy_;
};

template <class Total>
using FoldPiece = std::function<Total(std::size_t)>;

template <class Total>
std::vector<Total> totals_of_pieces(std::size_t count, const FoldPiece<Total>& fold) {
  std::vector<Total> totals(ceil_div(count, piece));
  parallel_for(totals.size(), [&](std::size_t i) { totals[i] = fold(i); });
  return totals;
}

/// Gives what folds one piece of the input, which holds elements `T`, in the type `Partial`.
template <class T, class Partial, class Op>
auto piece_folder(const RawView& input, Partial identity, Op op) {
  return [&input, identity, op](std::size_t index) {
    const Piece<T> part(input, index);
    return fold_on_host(part.items, part.count, identity, op);
  };
}

template <class T, class Total, class Partial, class Op>
Total reduce_pieces(const RawView& input, Partial identity, Op op) {
  const auto fold = piece_folder<T>(input, identity, op);
  if (input.size() <= piece) return fold(0);
  const std::vector<Total> totals = totals_of_pieces<Total>(input.size(), fold);
  return fold_on_host(totals.data(), totals.size(), static_cast<Total>(identity), op);
}

/// Finds each piece's extreme with vectors, and then searches only the first piece that has the overall one.
template <class T, class Op>
i64 find_extreme(const RawView& input, T identity, Op op) {
  const std::vector<T> extremes = totals_of_pieces<T>(input.size(), piece_folder<T>(input, identity, op));
  const T extreme = fold_on_host(extremes.data(), extremes.size(), identity, op);
  const auto matches = [&](T item) { return item == extreme || std::isnan(item); };
  const std::size_t index = std::ranges::find_if(extremes, matches) - extremes.begin();
  const Piece<T> part(input, index);
  return index * piece + (std::find_if(part.items, part.items + part.count, matches) - part.items);
}

bool finds_a_position(Builtin builtin) { return builtin == Builtin::argmin || builtin == Builtin::argmax; }

/// A sum or a product in 64 bits.
template <class T>
void reduce_widely(const Call& call, const RawView& input, Builtin builtin, const RawView& result) {
  using Wide = std::conditional_t<std::is_integral_v<T>, u64, double>;
  // The sum of a piece of 8- or 16-bit integers fits 32 bits, of which a vector holds twice as many.
  static_assert(piece <= 1 << 16);
  using Sum = std::conditional_t<(sizeof(T) < 4), std::conditional_t<std::is_signed_v<T>, i32, u32>, Wide>;
  *host_data<Wide>(call, result) = builtin == Builtin::plus
                                       ? reduce_pieces<T, Wide>(input, Sum{0}, std::plus())
                                       : reduce_pieces<T, Wide>(input, Wide{1}, std::multiplies());
}

template <class T>
void reduce_natively(const Call& call, const RawView& input, const detail::Monoid& monoid,
                     const Columns& result) {
  call.state.use(*input.buffer, false);
  if (monoid.types.front() != input.dtype) return reduce_widely<T>(call, input, monoid.builtin, result[0]);
  const bool finds = finds_a_position(monoid.builtin);
  const Builtin extreme = monoid.builtin == Builtin::argmin ? Builtin::minimum : Builtin::maximum;
  visit_builtin(finds ? extreme : monoid.builtin, [&](auto op) {
    if (finds) {
      *host_data<i64>(call, result[1]) = find_extreme(input, identity_of<T>(monoid), op);
    } else {
      *host_data<T>(call, result[0]) = reduce_pieces<T, T>(input, identity_of<T>(monoid), op);
    }
  });
}

}  // namespace

bool reduce_on_cpu(const Call& call, const Columns& elements, const detail::Monoid& monoid,
                   const Columns& result) {
  const RawView& input = elements.front();
  const Builtin builtin = monoid.builtin;
  if (builtin == Builtin::none || input.counting) return false;
  // Native code counts positions itself, so it cannot take those that an earlier launch left in memory.
  if (finds_a_position(builtin) ? !elements[1].counting : elements.size() != 1) return false;
  const DType total = monoid.types.front();
  const bool widens = (builtin == Builtin::plus || builtin == Builtin::multiplies) && size_of(total) == 8 &&
                      is_float(total) == is_float(input.dtype);
  if ((total != input.dtype && !widens) || total != result[0].dtype) return false;

  return visit_native_dtype(input.dtype, [&]<class T>(T) {
    call.on_host([=](const Call& running) { reduce_natively<T>(running, input, monoid, result); });
  });
}

}  // namespace anywarp::ops
