#pragma once

#include "model/runner.hpp"

namespace anywarp::model {

/// Makes an imported program ready to run: it folds constants, fuses layers, and packs their weights. Then it
/// throws if anything is unsupported.
Narrowing load(Program& program, Stream& stream, Precision precision);

/// Runs an operator's `load`. False, with the reason among the program's unsupported, if it has none or
/// refuses. `taken` gets the inputs that the runs will not read.
bool load_operation(Program& program, Runner& runner, Operation& operation, std::vector<std::size_t>& taken);

/// Computes what depends on constants alone, and computes equal operations only once.
void fold(Program& program, Stream& stream);

}  // namespace anywarp::model
