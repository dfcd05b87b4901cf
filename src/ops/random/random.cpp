#include "anywarp/random.hpp"

#include <cmath>

#include "ops/common/arguments.hpp"
#include "ops/common/elements.hpp"

namespace anywarp {
namespace ops {
namespace {

using detail::Distribution;

constexpr std::size_t block_bytes = 16;

Pack integers_of(const RandomBlock& bits, DType type) {
  const std::vector<Value<u32>> words(bits.begin(), bits.end());
  auto next = words.cbegin();
  Pack integers;
  for (std::size_t byte = 0; byte < block_bytes; byte += size_of(type)) {
    integers.push_back(size_of(type) < 4 ? cast(words[byte / 4] >> (byte % 4 * 8), type)
                                         : lang::take_words(type, next));
  }
  return integers;
}

/// A thread turns one block into elements. With `skips`, the first block has `skipped` before the output.
void random_kernel(Distribution distribution, bool skips, const Elements& output, const Value<u64>& count,
                   const Value<u64>& seed, const Value<u64>& sequence, const Value<u64>& first_block,
                   const Value<u32>& skipped, const Pack& stretch) {
  const DType type = output.zeros()[0].dtype();
  const RandomBlock bits = Random(seed, sequence, first_block + global_id()).bits();
  Pack numbers;
  if (distribution == Distribution::bits) {
    numbers = integers_of(bits, type);
  } else {
    numbers = (distribution == Distribution::uniform ? detail::uniform_numbers : detail::normal_numbers)(
        bits, type);
    for (Any& number : numbers) number = min(stretch[0] + stretch[1] * number, stretch[2]);
  }

  std::vector<Pack> run;
  for (const Any& number : numbers) run.push_back({number});
  const Value<u64> first = global_id() * run.size() - skipped;
  const auto store_each = [&] {
    for (std::size_t i = 0; i < run.size(); ++i)
      when(first + i < count, [&] { output.store(first + i, run[i]); });
  };
  if (skips) return store_each();
  when(first + run.size() <= count, [&] { output.store_run(first, run); }).otherwise(store_each);
}

/// The offset, the scale and the upper limit of a float.
template <class T>
PassedScalars stretch_of(const Call& call, Distribution distribution, T first, T second) {
  const bool uniform = distribution == Distribution::uniform;
  const T scale = uniform ? second - first : second;
  if (uniform && !(std::isfinite(scale) && scale > 0)) {
    reject("{}: expected low below high, and a finite distance between them, but got {} and {}", call.op,
           first, second);
  }
  if (!std::isfinite(first) || !std::isfinite(scale) || scale < 0) {
    reject("{}: expected a finite mean and a finite deviation that is not negative, but got {} and {}",
           call.op, first, second);
  }
  const T most = uniform ? std::nextafter(second, first) : std::numeric_limits<T>::infinity();
  return {dtype_of<T>, {detail::to_bits(first), detail::to_bits(scale), detail::to_bits(most)}};
}

}  // namespace
}  // namespace ops

void detail::fill_random(Stream& stream, Distribution distribution, const RawView& output, double first,
                         double second, u64 seed, const RandomOptions& options) {
  using namespace ops;
  constexpr std::array names{"fill_bits", "fill_uniform", "fill_normal"};
  const Call call(stream, names.at(static_cast<std::size_t>(distribution)));
  call.moves(output);
  const Columns to{output};
  require_outputs(call, "the output", to, output.shape, "itself");
  PassedScalars stretch{output.dtype, {}};
  if (output.dtype == DType::f32)
    stretch = stretch_of(call, distribution, static_cast<float>(first), static_cast<float>(second));
  if (output.dtype == DType::f64) stretch = stretch_of(call, distribution, first, second);
  if (output.size() == 0) return;

  const std::size_t per_block = block_bytes / output.width;
  const auto skipped = static_cast<u32>(options.skip % per_block);
  const unsigned block = fit_block(call, 256);
  launch(call, {"random", block, ceil_div(skipped + output.size(), per_block * block)}, random_kernel,
         Fixed<Distribution>{distribution}, Fixed<bool>{skipped != 0}, outputs(to),
         Passed<u64>{output.size()}, Passed<u64>{seed}, Passed<u64>{options.sequence},
         Passed<u64>{options.skip / per_block}, Passed<u32>{skipped}, stretch);
}

}  // namespace anywarp
