#include "tensor/random/samplers.hpp"

#include <numbers>

#include "anywarp/lang/random.hpp"
#include "anywarp/tensor/ufunc.hpp"
#include "ops/common/elements.hpp"

namespace anywarp::tensor {
namespace {

using detail::Pack;
using lang::Any;

/// An element may take 2^16 blocks of the sequence.
constexpr unsigned stretch_bits = 16;
/// Below this mean, counts are found by inversion.
constexpr double least_mean_for_rejection = 10;

Value<u64> first_half(const RandomBlock& bits) { return cast<u64>(bits[1]) << 32 | cast<u64>(bits[0]); }

/// Two uniform numbers that are neither 0 nor 1.
std::pair<Any, Any> open_uniforms(Random& random, DType type) {
  const Pack numbers = detail::uniform_numbers(random.bits(), type);
  const double half_step = type == DType::f32 ? 0x1p-25 : 0x1p-54;
  return {max(numbers[0], half_step), max(numbers[1], half_step)};
}

Any log_of_one_plus(const Any& x) {
  const NumberType type = x.dtype();
  return detail::compute(Ufunc::log1p, {{type}, type}, std::array{Pack{x}})[0];
}

// Lemire's method: the high word of a product, unless the low word shows that it would be too likely.
Any sample_integer(Random& random, const Value<u64>& least, const Value<u64>& greatest) {
  const Value<u64> count = greatest - least + 1;  // Zero stands for 2^64.
  Var<u64> word;
  loop([&] {
    word = first_half(random.bits());
    const Value<u64> low = word * count;
    when(low >= count, break_loop);
    when(low >= (0 - count) % count, break_loop);
  });
  return least + select(count == 0, word, mul_high(word, count));
}

// A Feistel network permutes the numbers of an even number of bits. Applying it until the result is below the
// count permutes those numbers alone.
Any sample_distinct(const Value<u64>& seed, const Value<u64>& sequence, const Value<u64>& position,
                    const Value<u64>& count) {
  constexpr u64 rounds = 6;
  const Value<u64> half = (65 - cast<u64>(countl_zero(count - 1))) / 2;
  const Value<u64> mask = (u64{1} << half) - 1;
  Var<u64> number = position;
  loop([&] {
    for_range(u64{0}, rounds, [&](const Value<u64>& round) {
      const Value<u64> right = number & mask;
      const Value<u64> noise = first_half(Random(seed, sequence, round << 32 | right).bits());
      number = right << half | (((number >> half) ^ noise) & mask);
    });
    when(number < count, break_loop);
  });
  return number;
}

// Marsaglia and Tsang's method. A shape below 1 is raised by 1, and a power of a uniform number makes up for
// that.
Any sample_gamma(Random& random, const Any& shape, bool logarithm) {
  const DType type = shape.dtype();
  const Any d = select(shape < 1, shape + 1, shape) - 1.0 / 3;
  const Any c = rsqrt(9 * d);
  Var<Dynamic> number = d;
  Var<Dynamic> spare = d;
  loop([&] {
    const Any x = detail::normal_numbers(random.bits(), type)[0];
    const std::pair<Any, Any> uniforms = open_uniforms(random, type);
    const Any t = c * x;
    const Any cube_less_one = t * (3 + t * (3 + t));
    number = d * ((1 + t) * (1 + t) * (1 + t));
    spare = uniforms.second;
    // The test is for rejection, so that a NaN from an infinite shape ends the loop.
    const Any bound = 0.5 * x * x + d * (3 * log_of_one_plus(t) - cube_less_one);
    when(!(t <= -1 || log(uniforms.first) >= bound), break_loop);
  });
  const Any log_factor = select(shape < 1, log(spare) / abs(shape), 0);
  return logarithm ? log(number) + log_factor : number * exp(log_factor);
}

/// The logarithm of the Poisson probability of `k`, by Stirling's series, in a form with no large terms that
/// cancel.
Any log_poisson(const Any& k, const Any& mean) {
  const Any z = k + 1;
  const Any w = 1 / (z * z);
  const Any series = (1.0 / 12 - w * (1.0 / 360 - w * (1.0 / 1260 - w * (1.0 / 1680)))) / z;
  const Any stirling = k * log_of_one_plus((mean - z) / z) - (mean - z) - 0.5 * log(2 * std::numbers::pi * z);
  return select(k == 0, -mean, stirling - series);
}

/// The constants of Hörmann's transformed rejection, under the names that he gives them.
struct Hat {
  Any a;
  Any b;
  Any c;
  Any v_r;
  Any alpha;
};

Any count_by_rejection(Random& random, const Hat& hat, const Any& most,
                       const std::function<Any(const Any&)>& log_height) {
  Var<Dynamic> count = most;
  loop([&] {
    const std::pair<Any, Any> uniforms = open_uniforms(random, most.dtype());
    const Any u = uniforms.first - 0.5;
    const Any v = uniforms.second;
    const Any margin = 0.5 - abs(u);
    const Any k = floor((2 * hat.a / margin + hat.b) * u + hat.c);
    count = k;
    when(margin >= 0.07 && v <= hat.v_r, break_loop);
    when(k >= 0 && k <= most, [&] {
      when(log(v * hat.alpha / (hat.a / (margin * margin) + hat.b)) <= log_height(k), break_loop);
    });
  });
  return count;
}

/// `first` is the probability of 0, and `ratio(k)` that of `k` over that of `k - 1`.
Any count_by_inversion(Random& random, const Any& first, const Any& most,
                       const std::function<Any(const Any&)>& ratio) {
  Var<Dynamic> count = most;
  loop([&] {
    Var<Dynamic> rest = detail::uniform_numbers(random.bits(), first.dtype())[0];
    Var<Dynamic> probability = first;
    count = 0;
    while_loop([&] { return rest >= probability && count <= most; },
               [&] {
                 rest -= probability;
                 count += 1;
                 probability *= ratio(count);
               });
    // Rounding may leave the probabilities' sum short of the uniform number, and then another is drawn.
    when(count <= most, break_loop);
  });
  return count;
}

/// With a mean below 10, larger counts are less likely than 2^-100.
constexpr double most_by_inversion = 70;

Any sample_poisson(Random& random, const Any& mean) {
  const DType type = mean.dtype();
  Var<Dynamic> count = mean;
  when(mean >= least_mean_for_rejection, [&] {
    const Any b = 0.931 + 2.53 * sqrt(mean);
    const Hat hat{0.02483 * b - 0.059, b, mean + 0.43, 0.9277 - 3.6224 / (b - 2),
                  1.1239 + 1.1328 / (b - 3.4)};
    count = count_by_rejection(random, hat, cast(0x1p64, type),
                               [&](const Any& k) { return log_poisson(k, mean); });
  }).otherwise([&] {
    count = count_by_inversion(random, exp(-mean), cast(most_by_inversion, type),
                               [&](const Any& k) { return mean / k; });
  });
  return count;
}

// It counts the rarer of the two outcomes.
Any sample_binomial(Random& random, const Any& n, const Any& probability) {
  const Any p = min(probability, 1 - probability);
  const Any q = 1 - p;
  Var<Dynamic> count = n;
  when(n * p >= least_mean_for_rejection, [&] {
    const Any deviation = sqrt(n * p * q);
    const Any b = 1.15 + 2.53 * deviation;
    const Hat hat{0.0248 * b + 0.01 * p - 0.0873, b, n * p + 0.5, 0.92 - 4.2 / b,
                  (2.83 + 5.1 / b) * deviation};
    // But for a constant factor, the probability is that of two Poisson counts.
    const auto log_weight = [&](const Any& k) {
      const Any successes = log_poisson(k, n * p);
      return successes + log_poisson(n - k, n * q);
    };
    const Any at_mode = log_weight(floor((n + 1) * p));
    count = count_by_rejection(random, hat, n, [&](const Any& k) { return log_weight(k) - at_mode; });
  }).otherwise([&] {
    count = count_by_inversion(random, exp(n * log_of_one_plus(-p)), min(n, most_by_inversion),
                               [&](const Any& k) { return (n - k + 1) * p / (k * q); });
  });
  return select(probability > 0.5, n - count, count);
}

void sampler_kernel(Variate variate, const ops::Elements& views, const Pack& numbers,
                    const ops::Elements& output, const Value<u64>& count, const Value<u64>& seed,
                    const Value<u64>& sequence) {
  const Value<u64> position = global_id();
  when(position < count, [&] {
    const Pack given = views.empty() ? numbers : views.load(position);
    Random random(seed, sequence, position << stretch_bits);
    const auto sample = [&]() -> Any {
      switch (variate) {
        case Variate::integers: return sample_integer(random, given[0], given[1]);
        case Variate::distinct: return sample_distinct(seed, sequence, position, given[0]);
        case Variate::poisson: return sample_poisson(random, given[0]);
        case Variate::binomial: return sample_binomial(random, given[0], given[1]);
        default: return sample_gamma(random, given[0], variate == Variate::log_gamma);
      }
    };
    const Any number = sample();
    output.store(position, {cast(number, output.zeros()[0].dtype())});
  });
}

}  // namespace

void run_sampler(Stream& stream, Variate variate, const SamplerParameters& parameters,
                 const detail::RawView& output, u64 seed, u64 sequence) {
  constexpr std::array names{"random_integers", "random_distinct", "random_gamma",
                             "random_gamma",    "random_poisson",  "random_binomial"};
  const char* name = names.at(static_cast<std::size_t>(variate));
  const ops::Call call(stream, name);
  call.moves(output);
  if (output.size() == 0) return;
  ops::launch(call, ops::each_element(call, name, output.size()), sampler_kernel,
              ops::Fixed<Variate>{variate}, ops::scalar_inputs(parameters.views),
              ops::PassedScalars{parameters.type, parameters.numbers}, ops::scalar_outputs({&output, 1}),
              ops::Passed<u64>{output.size()}, ops::Passed<u64>{seed}, ops::Passed<u64>{sequence});
}

}  // namespace anywarp::tensor
