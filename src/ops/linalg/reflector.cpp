#include "ops/linalg/reflector.hpp"

namespace anywarp::ops {

Any euclidean_norm(const Team& team, const Position& first, const Position& end, DType type,
                   const Team::ByPosition& entry) {
  Var<Dynamic> largest = cast(0, type);
  team.for_each(first, end, [&](const Position& i) {
    for (const Any& part : entry(i).parts) largest = max(largest, abs(part));
  });
  const Any scale = team.reduce({largest}, Builtin::maximum)[0];
  const Any divisor = select(scale == 0, 1, scale);
  Var<Dynamic> squares = cast(0, type);
  team.for_each(first, end, [&](const Position& i) {
    for (const Any& part : (entry(i) / divisor).parts) squares += part * part;
  });
  return scale * sqrt(team.reduce({squares}, Builtin::plus)[0]);
}

Reflector Reflector::of(const Entry& head, const Any& tail_norm) {
  const Any rest = head.is_complex() ? hypot(head.imag(), tail_norm) : tail_norm;
  const Entry image = head.like(-copysign(hypot(head.real(), rest), head.real()));
  const Value<bool> is_identity = rest == 0;
  return {either(is_identity, head.like(0), (image - head) / image.real()), either(is_identity, head, image),
          either(is_identity, head.like(1), head - image)};
}

void reflect_columns(const Team& team, const TracedMatrix& reflectors, const Position& j, const Entry& tau,
                     const TracedMatrix& a, const Position& first) {
  const auto v = [&](const Position& i) { return reflectors(i, j); };
  for_range(first, a.columns, team.shape.across, [&](const Position& start) {
    const Position column = start + team.column;
    PackVar own(a.entry(0).parts);
    when(column < a.columns, [&] {
      when(team.row == 0, [&] { own.set(a(j, column).parts); });
      team.for_each_down(j + 1, a.rows, [&](const Position& i) {
        own.set((Entry(own.get()) + conjugate(v(i)) * a(i, column)).parts);
      });
    });
    const Entry scale = tau * team.sum_down(Entry(own.get()));
    when(column < a.columns, [&] {
      when(team.row == 0, [&] { a.store(j, column, a(j, column) - scale); });
      team.subtract_down(a, j + 1, a.rows, column, v, scale);
    });
  });
  team.sync();
}

}  // namespace anywarp::ops
