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

Any Output::result(const Any& sum, const Place& at, const Pack& elements) const {
  Pack terms(elements.begin(), elements.begin() + static_cast<std::ptrdiff_t>(addends));
  for (Any& term : terms) term = cast(term, sum.dtype());
  Any total = beta            ? fma(*beta, cast(c.load(at), sum.dtype()), alpha * sum)
              : terms.empty() ? alpha * sum
                              : fma(alpha, sum, terms.front());
  for (std::size_t i = beta ? 0 : 1; i < terms.size(); ++i) total = total + terms[i];
  return epilogue(elements.size() > addends ? Pack{total, elements.back()} : Pack{total})[0];
}

void Output::store(const Pack& sums, const Place& first) const {
  Pack results;
  for (const Any& sum : sums) {
    const Place at{first.matrix, first.row, first.column + static_cast<u32>(results.size())};
    Pack elements;
    for (const Matrices& operand : operands) elements.push_back(operand.load(at));
    results.push_back(result(sum, at, elements));
  }
  c.memory.store_vector(c.index(first), results);
}

void OutputArgument::key(Hash& hash) const {
  Stack{to.c}.key(hash);
  hash.add(std::array{static_cast<u32>(to.sum), static_cast<u32>(to.beta != 0)});
  Mapping{to.epilogue}.key(hash);
  hash.add(std::array{to.addends.size(), std::size_t{to.bias.has_value()}});
  for (const RawView& operand : to.operands()) BroadcastStack{operand}.key(hash);
}

Output OutputArgument::declare() const {
  const auto scalar = [&] { return Any(detail::declare_parameter(to.sum)); };
  Output output{
      Stack{to.c, true}.declare(),    scalar(), to.beta != 0 ? std::optional(scalar()) : std::nullopt,
      Mapping{to.epilogue}.declare(), {},       to.addends.size()};
  for (const RawView& operand : to.operands()) output.operands.push_back(BroadcastStack{operand}.declare());
  return output;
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
  for (const RawView& operand : to.operands()) BroadcastStack{operand}.bind(bindings);
}

std::size_t require_blocks(const Call& call, std::size_t blocks) {
  constexpr std::size_t most = 2'000'000'000;
  if (blocks > most)
    fail(ErrorCode::unsupported, "{}: the batch has {} tiles, and one call takes {}", call.op, blocks, most);
  return blocks;
}

}  // namespace anywarp::ops
