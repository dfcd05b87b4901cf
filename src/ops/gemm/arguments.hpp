#pragma once

#include "ops/gemm/problem.hpp"

// The parts of a `Problem`, as kernels' arguments.

namespace anywarp::ops {

/// A `Factor` inside a kernel.
struct TracedFactor {
  /// Of the block that holds an element.
  Value<float> scale(const Place& at) const {
    return scales.value().load({at.matrix, at.row / lines_per_scale, at.column / u32{scale_block_size}});
  }

  Matrices values;
  std::optional<Matrices> scales;
  u32 lines_per_scale;
};

struct FactorArgument {
  const Factor& factor;

  void key(Hash& hash) const;
  TracedFactor declare() const;
  void bind(Bindings& bindings) const;
};

/// A `Destination` inside a kernel.
struct Output {
  /// What a sum becomes, before it is rounded to C's type. It takes an element of each of `operands`.
  Any result(const Any& sum, const Place& at, const Pack& elements) const;
  /// Of neighbours in a row. If there are several, they lie in whole vectors of C.
  void store(const Pack& sums, const Place& first) const;

  Matrices c;
  Any alpha;
  std::optional<Any> beta;
  Map epilogue;
  /// As `Destination::operands` gives them.
  std::vector<Matrices> operands;
  std::size_t addends;
};

struct OutputArgument {
  const Destination& to;

  void key(Hash& hash) const;
  Output declare() const;
  void bind(Bindings& bindings) const;
};

template <class T>
struct ExtentsOf {
  T matrices;
  T m;
  T n;
  T k;
  /// Of one piece of K.
  T length;
  T is_backwards;
};
using Extents = ExtentsOf<Value<u32>>;

struct ExtentsArgument {
  const Problem& problem;
  std::size_t piece_length;

  void key(Hash& /*hash*/) const {}
  Extents declare() const { return detail::unpack<Extents>(values().declare()); }
  void bind(Bindings& bindings) const { values().bind(bindings); }
  PassedScalars values() const {
    return {DType::u32,
            {problem.matrices(), problem.m(), problem.n(), problem.k(), piece_length, problem.is_backwards}};
  }
};

/// Throws unless kernels can number so many blocks.
std::size_t require_blocks(const Call& call, std::size_t blocks);

}  // namespace anywarp::ops
