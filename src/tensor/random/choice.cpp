// Choosing and shuffling.

#include "anywarp/tensor/manipulation.hpp"
#include "anywarp/tensor/ordering.hpp"
#include "tensor/random/draw.hpp"

namespace anywarp::np {

using namespace tensor;

namespace {

Tensor as_positions_below(std::size_t count, const Tensor& positions) {
  return with_range(positions, 0, static_cast<i64>(count) - 1);
}

Tensor weighted_choice(Draw& draw, std::size_t count, const Tensor& probabilities, bool replace) {
  if (probabilities.shape() != Shape{count}) {
    reject("choice: expected a probability for each of {} candidates, but got shape {}", count,
           to_string(probabilities.shape()));
  }
  if (probabilities.type().is_complex) refuse(Refusal::type, "choice: expected real probabilities");
  draw.require("p", probabilities, not_negative);
  const Tensor weights = draw.parameter(probabilities);
  if (const double total = sum(weights).item(); !is_about_one(total, probabilities.type()))
    reject("choice: expected the probabilities to sum to 1, but got {}", total);

  const Shape size = draw.shape;
  if (replace) {
    // A parallel sum may round differently on the two sides of a weight of zero, which must never be chosen.
    const Tensor ends = accumulate(Ufunc::maximum, where(weights > 0, cumsum(weights), 0));
    const Tensor found = searchsorted(ends, draw.uniform() * ends(-1), SearchSide::right);
    return as_positions_below(count, np::minimum(found, count - 1));
  }
  if (count_nonzero(weights).item<u64>() < size.size())
    reject("choice: fewer candidates have a probability above 0 than the {} that are wanted", size.size());
  // Candidates arrive at exponential times, with their weights as the rates, and the earliest are chosen.
  draw.shape = count;
  const Tensor order = argsort(log(draw.exponential()) - log(weights));
  return reshape(first_of(order, size.size()), extents_of(size));
}

}  // namespace

Tensor Generator::choice(Stream& stream, std::size_t count, const ChoiceOptions& options) {
  Draw draw(*this, stream, "choice", {}, {options.size}, Draw::Result::whole);
  const std::size_t wanted = options.size.size();
  if (count == 0 && wanted != 0) reject("choice: there are no candidates");
  if (!options.replace && wanted > count)
    reject("choice: cannot choose {} of {} candidates without replacement", wanted, count);
  if (options.probabilities) return weighted_choice(draw, count, *options.probabilities, options.replace);
  if (options.replace) return integers(stream, 0, count, {options.size});
  // Few of many are found without ordering all candidates.
  if (count >= 1 << 16 && wanted <= count / 4)
    return as_positions_below(count, draw.sample(Variate::distinct, {count}, DType::i64));
  return reshape(first_of(permutation(stream, count), wanted), extents_of(options.size));
}

Tensor Generator::choice(const Tensor& x, const ChoiceOptions& options, int axis) {
  Stream stream = x.stream();
  return take(x, choice(stream, x.shape()[axis_in(axis, x.rank())], options), axis, IndexMode::clip);
}

Tensor Generator::permutation(Stream& stream, std::size_t count) {
  const StreamScope scope(stream);
  return argsort(bits(stream, count, DType::u64));
}

Tensor Generator::permutation(const Tensor& x, int axis) {
  Stream stream = x.stream();
  return take(x, permutation(stream, x.shape()[axis_in(axis, x.rank())]), axis, IndexMode::clip);
}

Tensor Generator::permuted(const Tensor& x, std::optional<int> axis) {
  if (!axis) return reshape(permutation(reshape(x, {-1})), extents_of(x.shape()));
  Stream stream = x.stream();
  return take_along_axis(x, argsort(bits(stream, x.shape(), DType::u64), axis), axis);
}

}  // namespace anywarp::np
