#include "ops/gemm/arguments.hpp"

namespace anywarp::ops {

void FactorArgument::key(Hash& hash) const {
  Stack{factor.values}.key(hash);
  OptionalStack{factor.scales}.key(hash);
  hash.add(factor.lines_per_scale);
}

TracedFactor FactorArgument::declare() const {
  return {Stack{factor.values}.declare(), OptionalStack{factor.scales}.declare(), factor.lines_per_scale};
}

void FactorArgument::bind(Bindings& bindings) const {
  Stack{factor.values}.bind(bindings);
  OptionalStack{factor.scales}.bind(bindings);
}

Any Output::result(const Any& sum, const Place& at) const {
  Pack inputs{beta ? fma(*beta, cast(c.load(at), sum.dtype()), alpha * sum) : alpha * sum};
  if (bias) inputs.push_back(bias->load(at));
  return epilogue(inputs)[0];
}

void OutputArgument::key(Hash& hash) const {
  Stack{to.c}.key(hash);
  hash.add(std::array{static_cast<u32>(to.sum), static_cast<u32>(to.beta != 0)});
  Mapping{to.epilogue}.key(hash);
  OptionalStack{to.bias}.key(hash);
}

Output OutputArgument::declare() const {
  const auto scalar = [&] { return Any(detail::declare_parameter(to.sum)); };
  return {Stack{to.c, true}.declare(), scalar(), to.beta != 0 ? std::optional(scalar()) : std::nullopt,
          Mapping{to.epilogue}.declare(), OptionalStack{to.bias}.declare()};
}

void OutputArgument::bind(Bindings& bindings) const {
  const auto bind_scalar = [&](double value) {
    bindings.push_back({.value = to.sum == DType::f64 ? detail::to_bits(value)
                                                      : detail::to_bits(static_cast<float>(value))});
  };
  Stack{to.c, true}.bind(bindings);
  bind_scalar(to.alpha);
  if (to.beta != 0) bind_scalar(to.beta);
  Mapping{to.epilogue}.bind(bindings);
  OptionalStack{to.bias}.bind(bindings);
}

std::size_t require_blocks(const Call& call, std::size_t blocks) {
  constexpr std::size_t most = 2'000'000'000;
  if (blocks > most)
    fail(ErrorCode::unsupported, "{}: the batch has {} tiles, and one call takes {}", call.op, blocks, most);
  return blocks;
}

}  // namespace anywarp::ops
