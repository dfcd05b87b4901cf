#pragma once

#include <functional>
#include <memory>
#include <tuple>
#include <vector>

#include "anywarp/lang/element.hpp"

namespace anywarp::ir {
struct Program;
}

namespace anywarp::detail {

using Types = std::vector<DType>;

/// A user's lambda, traced so that a compiled op can inline it into its kernel.
struct Function {
  std::shared_ptr<const ir::Program> program;
  std::uint64_t hash = 0;
  /// The values in this call of its `arg`s, and then of the captured numbers that keep changing.
  std::vector<std::uint64_t> arguments;
  Types results;
};

Function trace_function(const Types& inputs, const std::function<Pack(const Pack&)>& body);

template <class... T>
Types types_of() {
  Types types;
  for (const auto* fields : std::array<const std::vector<Field>*, sizeof...(T)>{&fields_of<T>()...}) {
    for (const Field& field : *fields) types.push_back(field.type);
  }
  return types;
}

/// Traces `function` with one element of each type.
template <class... T, class F>
Function trace_function(F& function) {
  return trace_function(types_of<T...>(), [&](const Pack& scalars) {
    [[maybe_unused]] auto next = scalars.begin();
    const std::tuple<element_of<T>...> elements{unpack_next<element_of<T>>(next)...};
    return pack(std::apply(function, elements));
  });
}

}  // namespace anywarp::detail
