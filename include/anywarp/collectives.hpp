#pragma once

#include "anywarp/detail/tile.hpp"
#include "anywarp/detail/total.hpp"
#include "anywarp/lang.hpp"

// Work that the threads of a warp or a block do together, inside a kernel. Every one of them must make
// the call. Operators must be associative and need not commute. Collectives bring their own shared
// memory and barriers. With `plus` and `multiplies`, integers of up to 16 bits give 64-bit results.

namespace anywarp {

/// `items()` elements in each thread of a block, which together are a consecutive piece of a sequence.
template <class T>
class Tile {
 public:
  unsigned items() const { return raw_.layout.items; }
  /// Elements in the whole block.
  unsigned size() const { return raw_.layout.size(); }
  Element<T> operator[](unsigned item) const { return detail::unpack<Element<T>>(raw_.items.at(item)); }
  /// Where this thread's `item` stands in the piece.
  Value<std::uint32_t> position(unsigned item) const {
    return raw_.layout.first() + raw_.layout.offset(item);
  }

  /// The tile of `function` of each element.
  template <class F>
  auto map(F function) const {
    detail::RawTile mapped{raw_.layout, {}};
    for (unsigned i = 0; i < items(); ++i) mapped.items.push_back(detail::pack(function((*this)[i])));
    return Tile<typename detail::Plain<Element<decltype(function((*this)[0]))>>::type>(std::move(mapped));
  }

  explicit Tile(detail::RawTile raw) : raw_(std::move(raw)) {}
  /// Internal, like the constructor above.
  const detail::RawTile& raw() const { return raw_; }

 private:
  detail::RawTile raw_;
};

namespace detail {

template <class T, class Operator>
Combine erase(Operator& op) {
  return [&op](const Pack& left, const Pack& right) {
    return convert_like(pack(op(unpack<Element<T>>(left), unpack<Element<T>>(right))), left);
  };
}

template <class T>
struct IsTile : std::false_type {};
template <class T>
struct IsTile<Tile<T>> : std::true_type {};
template <class T>
concept Single = !IsTile<T>::value;

/// The type in which a collective folds elements `T`.
template <class Operator, Single T, class Host = typename Plain<Element<T>>::type>
using folded =
    std::conditional_t<std::is_same_v<total_of<Operator, Host>, Host>, T, total_of<Operator, Host>>;

/// The scalars of a `T`, as those of a `Total`.
template <class Total>
Pack pack_as(const Pack& scalars) {
  return pack(unpack<Element<Total>>(scalars));
}

template <class Total>
RawTile tile_as(RawTile tile) {
  for (Pack& item : tile.items) item = pack_as<Total>(item);
  return tile;
}

}  // namespace detail

/// Every lane gets the total.
template <class T, class Operator, class Total = detail::folded<Operator, T>>
Element<Total> warp_reduce(const T& x, Operator op) {
  const detail::Pack item = detail::pack_as<Total>(detail::pack(x));
  return detail::unpack<Element<Total>>(detail::warp_reduce(item, detail::erase<Total>(op)));
}

template <class T, class Operator, class Total = detail::folded<Operator, T>>
Element<Total> warp_inclusive_scan(const T& x, Operator op) {
  const detail::Pack item = detail::pack_as<Total>(detail::pack(x));
  return detail::unpack<Element<Total>>(detail::warp_inclusive_scan(item, detail::erase<Total>(op)));
}

template <class T, class Operator, class Total = detail::folded<Operator, T>>
Element<Total> warp_exclusive_scan(const T& x, Operator op, const Element<Total>& identity) {
  const detail::Pack item = detail::pack_as<Total>(detail::pack(x));
  return detail::unpack<Element<Total>>(
      detail::warp_exclusive_scan(item, detail::erase<Total>(op), detail::pack(identity)));
}

template <class T, BuiltinOperator Operator, class Total = detail::folded<Operator, T>>
Element<Total> warp_exclusive_scan(const T& x, Operator op) {
  const detail::Pack identity =
      detail::builtin_identity(Operator::builtin, detail::pack_as<Total>(detail::pack(x)));
  return anywarp::warp_exclusive_scan(x, op, detail::unpack<Element<Total>>(identity));
}

/// The tile of `items` elements a thread that starts at `source[first]`, with `fill` past the end.
template <class T>
auto block_load(const Span<T>& source, const detail::Subscript& first, unsigned items,
                const Element<T>& fill) {
  return Tile<std::remove_const_t<T>>(detail::block_load(source.region(), first, items, detail::pack(fill)));
}

/// Stores the part of the tile that fits, from `destination[first]` on.
template <class T, class U>
  requires(!std::is_const_v<T>)
void block_store(const Span<T>& destination, const detail::Subscript& first, const Tile<U>& tile) {
  detail::block_store(destination.region(), first, tile.raw());
}

/// Every thread gets the total.
template <class T, class Operator, class Total = detail::folded<Operator, T>>
Element<Total> block_reduce(const Tile<T>& tile, Operator op) {
  return detail::unpack<Element<Total>>(
      detail::block_reduce(detail::tile_as<Total>(tile.raw()), detail::erase<Total>(op)));
}

template <class T, class Operator, class Total = detail::folded<Operator, T>>
Tile<Total> block_inclusive_scan(const Tile<T>& tile, Operator op) {
  return Tile<Total>(
      detail::block_scan(detail::tile_as<Total>(tile.raw()), detail::erase<Total>(op), std::nullopt));
}

template <class T, class Operator, class Total = detail::folded<Operator, T>>
Tile<Total> block_exclusive_scan(const Tile<T>& tile, Operator op, const Element<Total>& identity) {
  return Tile<Total>(detail::block_scan(detail::tile_as<Total>(tile.raw()), detail::erase<Total>(op),
                                        detail::pack(identity)));
}

template <class T, BuiltinOperator Operator, class Total = detail::folded<Operator, T>>
Tile<Total> block_exclusive_scan(const Tile<T>& tile, Operator op) {
  const detail::RawTile items = detail::tile_as<Total>(tile.raw());
  return Tile<Total>(detail::block_scan(items, detail::erase<Total>(op),
                                        detail::builtin_identity(Operator::builtin, items.items.front())));
}

/// Where each element would go if the tile were sorted, stably, by its lowest `bits`: 1 to 8.
template <class T>
  requires Traced<Element<T>>
Tile<std::uint32_t> block_rank(const Tile<T>& digits, unsigned bits) {
  return Tile<std::uint32_t>(detail::block_rank(digits.raw(), bits));
}

// The same on one element for each thread, in the order of `thread_rank`.

template <detail::Single T, class Operator>
auto block_reduce(const T& x, Operator op) {
  return anywarp::block_reduce(Tile<T>(detail::single_item(detail::pack(x))), op);
}

template <detail::Single T, class Operator>
auto block_inclusive_scan(const T& x, Operator op) {
  return anywarp::block_inclusive_scan(Tile<T>(detail::single_item(detail::pack(x))), op)[0];
}

template <detail::Single T, class Operator>
auto block_exclusive_scan(const T& x, Operator op, const Element<detail::folded<Operator, T>>& identity) {
  return anywarp::block_exclusive_scan(Tile<T>(detail::single_item(detail::pack(x))), op, identity)[0];
}

template <detail::Single T, BuiltinOperator Operator>
auto block_exclusive_scan(const T& x, Operator op) {
  return anywarp::block_exclusive_scan(Tile<T>(detail::single_item(detail::pack(x))), op)[0];
}

template <Traced T>
Value<std::uint32_t> block_rank(const T& digit, unsigned bits) {
  return anywarp::block_rank(Tile<T>(detail::single_item(detail::pack(digit))), bits)[0];
}

}  // namespace anywarp
