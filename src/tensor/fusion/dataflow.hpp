#pragma once

#include "tensor/fusion/footprint.hpp"

// Finds which instruction computed what each input reads, and estimates what computing it again would take.

namespace anywarp::tensor {

/// An input that lies wholly in what one earlier instruction wrote.
struct Link {
  u32 producer = none;
  /// For each point of the consumer's box, the row-major position among the producer's results.
  Affine index{};
  /// `load`, or the part that the input takes of a complex result.
  Opcode part = Opcode::load;
  /// Each point takes the result at the same point.
  bool is_pointwise = false;
};

/// An instruction's cone is itself and the element-wise producers that would be inlined with it.
struct Flow {
  std::array<Link, 3> links{};
  u32 consumers = 0;
  /// Its results are certainly stored, since they are held or are read with no link.
  bool is_stored = false;
  /// Of the cone, for one element, in the units of `cost_of`.
  i64 cost = 0;
  /// The bytes that the cone reads in all.
  i64 bytes_read = 0;
  /// A bit for each slot that it reads, modulo 64.
  u64 slots_read = 0;
  /// It is much larger than what it is made of, as the differences of all pairs of points are.
  bool expands = false;
  /// It is a total, or is computed from one element by element.
  bool follows_total = false;
};

std::vector<Flow> find_dataflow(const Program& program);

i64 cost_of(const Operation& operation);

}  // namespace anywarp::tensor
