#pragma once

#include "anywarp/detail/block_matrix.hpp"
#include "anywarp/kernel.hpp"

// Matrices that the threads of a block hold and multiply together. The library chooses for each device how
// they are copied, laid out and multiplied. Every thread of the block must make each call, with the same
// arguments. docs/tiles.md is the guide.

namespace anywarp {

template <class T>
class SharedTile;
template <class T>
class Accumulator;

namespace detail {

template <class X>
concept TileOrAccumulator = requires(const X& x) {
  typename X::element_type;
  { x.raw() } -> std::same_as<const BlockMatrix&>;
};

/// An argument, with the line of the call that takes it.
template <class T>
struct Located {
  Located(const T& given, Origin location = std::source_location::current())
      : value(given), where(location) {}

  const T& value;
  Origin where;
};

/// An operand of a product.
struct ProductOperand {
  template <TileOrAccumulator X>
  ProductOperand(const X& x, Origin location = std::source_location::current())
      : matrix(x.raw()), where(location) {}

  BlockMatrix matrix;
  Origin where;
};

/// Calls `function` with an element of each of `T...`, and with their position if it takes one more argument.
template <class... T, class Function>
auto call_with_elements(Function& function, const Pack& elements, const Position& at) {
  const auto call = [&](const Value<T>&... each) {
    if constexpr (std::invocable<Function&, const Value<T>&...>) {
      return function(each...);
    } else {
      return function(each..., at);
    }
  };
  return std::apply(call, unpack<std::tuple<Value<T>...>>(elements));
}

template <class... T, class Function>
ElementFunction erase_types(Function& function) {
  return [&function](const Pack& elements, const Position& at) {
    return Value<Dynamic>(call_with_elements<T...>(function, elements, at));
  };
}

/// What `InMatrix` and `OutMatrix` have in common.
template <class T>
class MatrixParameter {
 public:
  explicit MatrixParameter(const RawMatrix& raw) : raw_(raw) {}

  /// The matrices of a stack, or 1.
  Value<std::uint32_t> count() const { return raw_.extent(0); }
  Value<std::uint32_t> rows() const { return raw_.extent(1); }
  Value<std::uint32_t> columns() const { return raw_.extent(2); }
  /// One element, or zero outside the matrix. Each thread may ask for another.
  Value<T> operator()(const MatrixIndex& row, const MatrixIndex& column) const {
    return raw_.load(row, column);
  }

  /// Internal.
  const RawMatrix& raw() const { return raw_; }

 private:
  RawMatrix raw_;
};

}  // namespace detail

/// A part of a matrix that lies in shared memory. It lasts until the end of the branch, loop or round of a
/// pipeline that loaded it.
template <class T>
class SharedTile {
 public:
  using element_type = detail::factor_in_memory<T>;

  explicit SharedTile(const detail::BlockMatrix& raw) : raw_(raw) {}

  TileShape shape() const { return raw_.shape(); }
  /// The same memory, with rows and columns exchanged.
  SharedTile transpose() const { return SharedTile(raw_.transpose()); }

  /// Internal.
  const detail::BlockMatrix& raw() const { return raw_; }

 private:
  detail::BlockMatrix raw_;
};

/// A matrix in the registers of a block's threads. Like a `Var`, it may change in a branch or loop, and a
/// copy is a matrix of its own.
///
/// The functions below get an element of this accumulator, then one of each of `others`, and last its
/// `Position` if they take one. The others are tiles or accumulators of the same shape, or of one row or one
/// column, which is then repeated.
template <class T>
class Accumulator {
 public:
  using element_type = T;

  /// All zeros.
  Accumulator(unsigned rows, unsigned columns, detail::Origin where = std::source_location::current())
    requires(!std::is_same_v<T, Dynamic>)
      : Accumulator({rows, columns}, T{}, where) {}
  explicit Accumulator(detail::Located<TileShape> shape)
    requires(!std::is_same_v<T, Dynamic>)
      : Accumulator(shape.value, T{}, shape.where) {}
  Accumulator(TileShape shape, const Value<T>& initial,
              detail::Origin where = std::source_location::current())
      : raw_(detail::BlockMatrix::accumulator(shape, initial, where)), where_(where) {}
  // There is no move, which would leave two names for one matrix.
  Accumulator(const Accumulator& other)
      : raw_(other.map([](const Value<T>& x) { return x; }).raw()), where_(other.where_) {}
  ~Accumulator() = default;

  Accumulator& operator=(const Accumulator& other) & {  // NOLINT(bugprone-unhandled-self-assignment): traced
    update([](const Value<T>& /*old*/, const Value<T>& x) { return x; }, other);
    return *this;
  }

  TileShape shape() const { return raw_.shape(); }

  /// `*this += left * right`. `left` is a tile, or an accumulator, which is cast to the type of `right`.
  /// Doubles are summed in double, `int8_t` in `int32_t`, and other floats in float.
  template <class U>
  void add_product(const detail::ProductOperand& left, const SharedTile<U>& right) {
    raw_.add_product(left.matrix, right.raw(), {}, left.where);
  }

  /// Adds the product times a scale of its row and one of its column. `row_scales` is one column, and
  /// `column_scales` one row. Where they are shorter than this accumulator, each serves several neighbours.
  template <class U, class Scale>
  void add_scaled_product(const detail::ProductOperand& left, const SharedTile<U>& right,
                          const SharedTile<Scale>& row_scales, const SharedTile<Scale>& column_scales) {
    raw_.add_product(left.matrix, right.raw(), {row_scales.raw(), column_scales.raw()}, left.where);
  }

  /// A new accumulator of what `function` returns. It must have no effects: several threads may compute one
  /// element.
  template <class Function, detail::TileOrAccumulator... Others>
  auto map(Function function, const Others&... others) const {
    using Result =
        decltype(detail::call_with_elements<T, typename Others::element_type...>(function, {}, {}));
    return Accumulator<detail::scalar_of<Result>>(
        raw_.map({others.raw()...}, detail::erase_types<T, typename Others::element_type...>(function),
                 where_),
        where_);
  }

  /// As `map`, into this accumulator.
  template <class Function, detail::TileOrAccumulator... Others>
  void update(Function function, const Others&... others) {
    raw_.update({others.raw()...}, detail::erase_types<T, typename Others::element_type...>(function),
                where_);
  }

  /// Calls `visit` for each element, in one thread. It may store, and use atomics.
  template <class Visit, detail::TileOrAccumulator... Others>
  void for_each(Visit visit, const Others&... others) const {
    const auto erased = [&](const detail::Pack& elements, const Position& at) {
      detail::call_with_elements<T, typename Others::element_type...>(visit, elements, at);
    };
    raw_.for_each({others.raw()...}, erased, where_);
  }

  /// One column, with the elements of each row combined in any order, by `plus` or `maximum`, say. Truth
  /// values are counted as integers.
  template <class Combine>
  auto reduce_rows(Combine combine, detail::Origin where = std::source_location::current()) const {
    using Total = std::conditional_t<std::is_same_v<T, bool>, std::int32_t, T>;
    const auto erased = [&](const detail::Pack& pair) {
      return Value<Dynamic>(combine(Value<Total>(pair[0]), Value<Total>(pair[1])));
    };
    return Accumulator<Total>(raw_.reduce_rows(erased, where), where);
  }

  /// Internal.
  Accumulator(const detail::BlockMatrix& raw, const detail::Origin& where) : raw_(raw), where_(where) {}
  const detail::BlockMatrix& raw() const { return raw_; }

 private:
  detail::BlockMatrix raw_;
  detail::Origin where_;
};

/// A kernel parameter that takes a view of two axes with any strides, or a stack of such matrices with three,
/// and only reads it. `InMatrix<tf32>` takes floats, and lets products round them.
template <class T>
class InMatrix : public detail::MatrixParameter<detail::factor_in_memory<T>> {
 public:
  using detail::MatrixParameter<detail::factor_in_memory<T>>::MatrixParameter;

  /// One matrix of a stack. Without this, the first is meant.
  InMatrix at(const detail::MatrixIndex& matrix) const { return InMatrix(this->raw().at(matrix)); }

  /// Loads the tile whose first element is at `row` and `column`. What lies outside the matrix is zero.
  SharedTile<T> tile(const detail::MatrixIndex& row, const detail::MatrixIndex& column,
                     TileShape shape) const {
    return SharedTile<T>(this->raw().tile(row, column, shape));
  }

  /// The same, where row `i` of the tile is row `row_of(i)` of the matrix.
  template <std::invocable<Value<std::int32_t>> RowOf>
  SharedTile<T> gather(RowOf row_of, const detail::MatrixIndex& column, TileShape shape) const {
    const auto erased = [&](const Value<std::int32_t>& i) {
      return detail::MatrixIndex(row_of(i), column.where);
    };
    return SharedTile<T>(this->raw().gather(erased, column, shape));
  }
};

/// As `InMatrix`, for a view that the kernel writes.
template <class T>
class OutMatrix : public detail::MatrixParameter<T> {
 public:
  using detail::MatrixParameter<T>::MatrixParameter;

  OutMatrix at(const detail::MatrixIndex& matrix) const { return OutMatrix(this->raw().at(matrix)); }
  /// The same matrix, ending after at most `count` rows.
  OutMatrix first_rows(const detail::MatrixIndex& count) const {
    return OutMatrix(this->raw().first_rows(count));
  }

  /// Stores an accumulator from `row` and `column` on, apart from what lies outside the matrix.
  template <class U>
  void store(const detail::MatrixIndex& row, const detail::MatrixIndex& column,
             const Accumulator<U>& values) const {
    store(row, column, values, [](const Value<U>& x) { return x; });
  }

  /// Stores what `Accumulator::map` would give. Here a `Position` counts from the corner of the matrix, and
  /// always lies inside it.
  template <class U, class Epilogue, detail::TileOrAccumulator... Others>
  void store(const detail::MatrixIndex& row, const detail::MatrixIndex& column, const Accumulator<U>& values,
             Epilogue epilogue, const Others&... others) const {
    this->raw().store(row, column, {values.raw(), others.raw()...},
                      detail::erase_types<U, typename Others::element_type...>(epilogue));
  }

  /// Stores one element, unless it lies outside the matrix. Each thread may store another.
  template <Operand X>
  void store(const detail::MatrixIndex& row, const detail::MatrixIndex& column, const X& value) const {
    this->raw().store(row, column, Value<Dynamic>(value));
  }
};

struct StageOptions {
  /// The most rounds whose tiles are in shared memory at once. Zero leaves it to the library.
  unsigned stages = 0;
};

/// For `k` from `begin` up to `end`, calls `body` with the tiles that `load(k)` returns, alone or as a tuple,
/// and then with `k` if it takes that too. Loads run some rounds ahead of the body, so they must not depend
/// on it.
template <class Load, class Body>
void pipeline(const detail::MatrixIndex& begin, const detail::MatrixIndex& end,
              const detail::MatrixIndex& step, Load load, Body body, StageOptions options = {}) {
  detail::PipelineTrace trace(begin, end, step, options.stages);
  const auto use = [&]<class... Tiles>(const Tiles&... loaded) {
    const detail::BlockMatrix::Several staged = trace.end_loads({loaded.raw()...});
    auto next = staged.begin();
    const std::tuple<Tiles...> tiles{Tiles(*next++)...};
    if constexpr (std::invocable<Body&, const Tiles&...>) {
      std::apply(body, tiles);
    } else {
      std::apply(body, std::tuple_cat(tiles, std::tuple(trace.index())));
    }
  };
  if constexpr (detail::TileOrAccumulator<decltype(load(trace.index()))>) {
    use(load(trace.index()));
  } else {
    std::apply(use, load(trace.index()));
  }
  trace.end();
}

/// The sizes with which a device multiplies large matrices fastest.
struct ProductTile {
  /// Of the accumulator.
  unsigned rows;
  unsigned columns;
  /// The step of the pipeline.
  unsigned depth;
  /// Of a block.
  unsigned threads;
};

/// For operands of `type`. The tuning of `gemm` applies.
ProductTile preferred_tile(const Device& device, DType type, bool tf32 = false);

template <class T>
ProductTile preferred_tile(const Device& device) {
  return preferred_tile(device, dtype_of<detail::factor_in_memory<T>>, std::is_same_v<T, tf32>);
}

namespace detail {

template <class T>
struct Parameter<InMatrix<T>> {
  using Host = View<const factor_in_memory<T>>;
  static InMatrix<T> declare() {
    return InMatrix<T>(RawMatrix::parameter(dtype_of<factor_in_memory<T>>, false, std::is_same_v<T, tf32>));
  }
  static KernelArgument bind(const Host& view) { return {.view = &view.raw(), .is_matrix = true}; }
};

template <Number T>
struct Parameter<OutMatrix<T>> {
  using Host = View<T>;
  static OutMatrix<T> declare() { return OutMatrix<T>(RawMatrix::parameter(dtype_of<T>, true)); }
  static KernelArgument bind(const Host& view) {
    return {.view = &view.raw(), .writable = true, .is_matrix = true};
  }
};

}  // namespace detail
}  // namespace anywarp
