#include "ops/common/launch.hpp"

#include "lang/replay.hpp"

namespace anywarp::ops {

Map Mapping::declare() const {
  if (function == nullptr) return [](const Pack& element) { return element; };
  const auto& types = function->program->parameters;
  Pack arguments;
  for (const DType type : std::span(types).last(function->arguments.size())) {
    arguments.emplace_back(detail::declare_parameter(type));
  }
  return [body = function, arguments](Pack inputs) {
    inputs.insert(inputs.end(), arguments.begin(), arguments.end());
    return lang::call(*body, inputs);
  };
}

void Mapping::bind(Bindings& bindings) const {
  if (function == nullptr) return;
  for (const u64 bits : function->arguments) bindings.push_back({.value = bits});
}

void Folding::key(Hash& hash) const {
  hash.add(std::array{static_cast<u64>(monoid.builtin), monoid.function.hash});
  hash.add_all<DType>(monoid.types).add_all<u64>(monoid.identity);
}

Operator Folding::declare() const {
  Pack identity;
  for (std::size_t i = 0; i < monoid.types.size(); ++i) {
    identity.push_back(cast(Any(detail::literal(monoid.types[i], monoid.identity[i])), monoid.types[i]));
  }
  const Builtin builtin = monoid.builtin;
  if (builtin != Builtin::none) {
    const auto combine = [builtin](const Pack& a, const Pack& b) {
      return detail::combine_builtin(builtin, a, b);
    };
    return {combine, identity, true, std::ranges::none_of(monoid.types, is_float)};
  }
  const auto combine = [map = Mapping{&monoid.function}.declare()](const Pack& a, const Pack& b) {
    Pack both = a;
    both.insert(both.end(), b.begin(), b.end());
    return detail::convert_like(map(both), a);
  };
  return {combine, identity, false, false};
}

unsigned fit_block(const Call& call, int wanted) {
  const Capabilities& device = call.capabilities();
  const unsigned unit = std::max(device.warp_size, 32U);
  return std::max(unit, std::min(static_cast<unsigned>(wanted), device.max_block_size) / unit * unit);
}

}  // namespace anywarp::ops
