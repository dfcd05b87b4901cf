#include "ops/common/folding.hpp"

namespace anywarp::ops {

void Folding::key(Hash& hash) const {
  hash.add(std::array{static_cast<u64>(monoid.builtin), monoid.function.hash, u64{monoid.restarts}});
  hash.add_all<DType>(monoid.types).add_all<u64>(monoid.identity);
}

Operator Operator::restarting(DType counter) const {
  const auto restart = [inner = combine](const Pack& a, const Pack& b) {
    const Pack right(b.begin(), b.end() - 1);
    Pack combined = detail::choose(b.back() != 0, right, inner({a.begin(), a.end() - 1}, right));
    combined.push_back(a.back() + b.back());
    return combined;
  };
  Pack unflagged = identity;
  unflagged.push_back(cast(0, counter));
  return {restart, unflagged, false, exact};
}

detail::Monoid restarting(detail::Monoid monoid, DType counter) {
  monoid.types.push_back(counter);
  monoid.restarts = true;
  return monoid;
}

Operator Folding::declare() const {
  if (monoid.restarts) {
    detail::Monoid inner = monoid;
    inner.restarts = false;
    inner.types.pop_back();
    return Folding{inner}.declare().restarting(monoid.types.back());
  }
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

Work arithmetic_of(const detail::Function& function, std::size_t applications) {
  using detail::Op;
  Work work;
  for (const ir::Instruction& instruction : function.program->code) {
    const Op op = instruction.op;
    if (!is_float(instruction.type) || !ir::is_arithmetic(op) || has_trait(op, ir::trait::moves_bits))
      continue;
    work.flops += (op == Op::fma ? 2 : 1) * applications;
    if (instruction.type == DType::f64) work.type = DType::f64;
  }
  return work;
}

Work arithmetic_of(const detail::Monoid& monoid, std::size_t applications) {
  if (monoid.builtin == Builtin::none) return arithmetic_of(monoid.function, applications);
  return {.flops = std::ranges::count_if(monoid.types, is_float) * applications,
          .type = std::ranges::count(monoid.types, DType::f64) != 0 ? DType::f64 : DType::f32};
}

}  // namespace anywarp::ops
