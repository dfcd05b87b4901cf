#pragma once

#include "ir/program.hpp"

namespace anywarp::ir {

/// A trace holds both sides of `&&`, `||` and `select`. This makes a guarded load run only where the side
/// that it feeds is taken, as in C++, and likewise a branch or loop that only computes a value for that side.
/// It also drops dead code.
Program short_circuit(const Program& program);

}  // namespace anywarp::ir
