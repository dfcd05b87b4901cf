#pragma once

#include "ops/bvh/search.hpp"
#include "ops/common/arguments.hpp"

// What the ops on a tree have in common.

namespace anywarp::ops::bvh {

inline constexpr std::size_t most_queries = std::numeric_limits<i32>::max();

/// Blocks are small, since a search takes many registers and its threads end at different times.
inline Items searches(const char* name, std::size_t count) { return {name, count, 128}; }

inline void require_queries(const Call& call, const Bvh& bvh, std::string_view name, const RawView& inputs) {
  call.require_on_device("the tree", bvh.raw().nodes.raw());
  call.require_on_device(name, inputs);
  if (inputs.size() > most_queries)
    reject("{}: expected {} to be at most {}, but they are {}", call.op, name, most_queries, inputs.size());
}

/// Checks a query with a result for each input, and calls `run(inputs, outputs)` with contiguous views.
template <class Input, class Output, class Run>
void answer_each(const Call& call, const Bvh& bvh, std::string_view name, const View<const Input>& inputs,
                 const View<Output>& outputs, Run run) {
  require_queries(call, bvh, name, inputs.raw());
  require_outputs(call, "the output", {outputs.raw()}, inputs.shape(), name);
  require_apart(call, "the output", {outputs.raw()}, name, {inputs.raw()}, InPlace::never);
  if (inputs.empty()) return;
  const View<Output> dense = outputs.is_contiguous() ? outputs : scratch<Output>(call, outputs.shape());
  run(contiguous(call, inputs), dense);
  if (!outputs.is_contiguous()) run_copy(call, dense.raw(), outputs.raw());
}

}  // namespace anywarp::ops::bvh
