#pragma once

#include "anywarp/tiles.hpp"
#include "ops/gemm/stack.hpp"

// A view of the shape (batch, heads, rows, columns), as a kernel's stack of matrices.

namespace anywarp::ops {

struct Heads {
  detail::RawMatrix of(const Value<u32>& batch, const Value<u32>& head) const {
    return stack.at(batch * batch_step + head * head_step);
  }

  detail::RawMatrix stack;
  Value<u32> batch_step;
  Value<u32> head_step;
};

/// The stack steps by the greatest common divisor of the two strides, and most of its matrices may go unused.
/// So the heads can lie in any order, as those of a joint projection do.
class HeadsArgument {
 public:
  /// It copies an input whose strides allow no such stack.
  HeadsArgument(const Call& call, const RawView& view, bool writable = false);

  void key(Hash& hash) const { hash.add(stack_.dtype); }
  Heads declare() const;
  void bind(Bindings& bindings) const;

 private:
  bool try_to_stack(const RawView& view);

  RawView stack_;
  std::array<u64, 2> steps_{};
  bool writable_;
};

}  // namespace anywarp::ops
