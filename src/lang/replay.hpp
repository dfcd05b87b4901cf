#pragma once

#include <functional>

#include "anywarp/detail/function.hpp"
#include "lang/trace.hpp"

namespace anywarp::lang {

/// Records an instruction whose operands already belong to the current trace, and gives its result.
using Emitter = std::function<ir::Id(const ir::Instruction&)>;

/// Traces the live part of a kernel again into the current trace, which must be empty.
void replay_kernel(const ir::Program& kernel, const Emitter& emit);

/// Inlines an operator. `inputs` are its elements' scalars followed by its `arg`s.
Pack call(const detail::Function& function, const Pack& inputs);

}  // namespace anywarp::lang
