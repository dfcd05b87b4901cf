#pragma once

#include <optional>

#include "anywarp/quantise.hpp"
#include "anywarp/tiles.hpp"
#include "ops/common/launch.hpp"
#include "runtime/stack_layout.hpp"

// A stack is a view of shape (matrices, rows, columns), in which an axis of one element has stride 0.

namespace anywarp::ops {

using ir::longest_side;
using runtime::has_aligned_lines;
using runtime::has_whole_vectors;
using runtime::inner_axis;

/// The same memory with other extents, and stride 0 where one is 1.
RawView restack(RawView view, std::array<std::size_t, 3> extents, std::array<i64, 3> strides);
/// Its first matrix alone, if all are the same memory.
RawView distinct_matrices(const RawView& stack);

/// Takes views whose axes before the last two are alike. It makes them stacks, in as few rounds as their
/// strides allow, and calls `visit` for each round.
void for_each_stack(const std::vector<RawView*>& views, const std::function<void()>& visit);

/// The rows and the columns that share a scale. Throws unless the shapes agree.
std::array<u32, 2> require_scale_block(const Call& call, std::string_view name,
                                       const detail::RawMatrices& scaled);

struct Place {
  Value<u32> matrix;
  Value<u32> row;
  Value<u32> column;
};

/// `Stack` inside a kernel.
struct Matrices {
  Value<u64> index(const Place& at) const {
    return origin + at.matrix * strides[0] + at.row * strides[1] + at.column * strides[2];
  }
  Any load(const Place& at) const { return memory.load(index(at))[0]; }

  detail::Region memory;
  Value<u64> origin;
  std::array<Value<u64>, 3> strides;
  /// 1 or 2, as `inner_axis` gives.
  std::size_t inner;
};

/// A stack, as a kernel's argument. Only its type and which axis is dense are compiled in.
struct Stack {
  const RawView& view;
  bool writable = false;

  void key(Hash& hash) const;
  Matrices declare() const;
  void bind(Bindings& bindings) const;
};

/// A stack that is only read. Whether its rows or its columns repeat is compiled in too, so that a thread
/// loads an element once for all that share it.
struct BroadcastStack {
  const RawView& view;

  void key(Hash& hash) const;
  Matrices declare() const;
  void bind(Bindings& bindings) const { Stack{view}.bind(bindings); }
};

/// A stack, seen as `InMatrix<Dynamic>` or `OutMatrix<Dynamic>`.
template <bool writable>
struct MatrixArgument {
  using Traced = std::conditional_t<writable, OutMatrix<Dynamic>, InMatrix<Dynamic>>;

  const RawView& view;

  void key(Hash& hash) const { hash.add(view.dtype); }
  Traced declare() const { return Traced(detail::RawMatrix::parameter(view.dtype, writable)); }
  void bind(Bindings& bindings) const { runtime::bind_matrix(view, writable, bindings); }
};
using InMatrixArgument = MatrixArgument<false>;
using OutMatrixArgument = MatrixArgument<true>;

/// A stack that is only read, and may be absent.
struct OptionalStack {
  const std::optional<RawView>& view;

  void key(Hash& hash) const { view ? Stack{*view}.key(hash) : void(hash.add(false)); }
  std::optional<Matrices> declare() const {
    return view ? std::optional(Stack{*view}.declare()) : std::nullopt;
  }
  void bind(Bindings& bindings) const {
    if (view) Stack{*view}.bind(bindings);
  }
};

}  // namespace anywarp::ops
