#include "tensor/random/draw.hpp"

#include "runtime/stream_state.hpp"

namespace anywarp::tensor {

Draw::Draw(np::Generator& generator, Stream& stream, const char* name,
           std::initializer_list<TensorArg> parameters, const np::DrawOptions& options, Result result)
    : type(options.type.value_or(result == Result::whole ? DType::i64 : DType::f64)),
      real(result == Result::continuous             ? type.part
           : stream.device().capabilities().float64 ? DType::f64
                                                    : DType::f32),
      generator_(generator),
      stream_(stream),
      name_(name),
      scope_(stream) {
  stream.state().refuse_in_graph("draw random numbers");
  if (result == Result::continuous && type != DType::f32 && type != DType::f64)
    refuse(Refusal::type, "{}: expected float32 or float64, but got {}", name, name_of(type));
  if (result == Result::whole && type.is_inexact())
    refuse(Refusal::type, "{}: expected an integer type, but got {}", name, name_of(type));

  for (const TensorArg& given : parameters) {
    if (given.type().type.is_complex)
      refuse(Refusal::type, "{}: expected real parameters, but got a complex one", name);
    if (given.tensor() == nullptr) continue;
    if (given.tensor()->device() != stream.device()) {
      reject("{}: a parameter is on {}, but the stream is on {}", name, given.tensor()->device().info().id,
             stream.device().info().id);
    }
    shape = np::broadcast_shapes(shape, given.tensor()->shape());
  }
  if (!options.size) return;
  if (np::broadcast_shapes(shape, *options.size) != *options.size) {
    reject("{}: parameters of shape {} do not broadcast to the size {}", name, to_string(shape),
           to_string(*options.size));
  }
  shape = *options.size;
}

Tensor Draw::parameter(const TensorArg& given) const {
  if (given.tensor() != nullptr) return as_type(*given.tensor(), real);
  return np::full(stream_, {}, given.number().value.real(), real);
}

void Draw::require(const char* parameter_name, const TensorArg& given, const Domain& domain) const {
  if (given.tensor() == nullptr) {
    const double x = given.number().value.real();
    if ((domain.includes_low ? x >= domain.low : x > domain.low) && x <= domain.high) return;
    reject("{}: expected {} to be {}, but got {}", name_, parameter_name, domain.words, x);
  }
  const Tensor x = parameter(given);
  if (!np::all((domain.includes_low ? x >= domain.low : x > domain.low) & (x <= domain.high)).item<bool>())
    reject("{}: expected every element of {} to be {}", name_, parameter_name, domain.words);
}

void Draw::require_order(const char* first_name, const TensorArg& first, const char* second_name,
                         const TensorArg& second) const {
  const bool holds = first.tensor() == nullptr && second.tensor() == nullptr
                         ? first.number().value.real() <= second.number().value.real()
                         : np::all(parameter(first) <= parameter(second)).item<bool>();
  if (!holds) reject("{}: expected {} to be at most {}", name_, first_name, second_name);
}

Tensor Draw::fill(detail::Distribution distribution, NumberType element, double first, double second) const {
  const u64 sequence = generator_.take_sequence();
  return filled_by(stream_, shape, element, [&](const RawView& output) {
    detail::fill_random(stream_, distribution, output, first, second, generator_.seed(), {sequence});
  });
}

Tensor Draw::open_uniform() const { return np::maximum(uniform(), real == DType::f32 ? 0x1p-25 : 0x1p-54); }

Tensor Draw::sample(Variate variate, std::initializer_list<TensorArg> parameters, NumberType element) const {
  const bool of_integers = variate == Variate::integers || variate == Variate::distinct;
  SamplerParameters passed{of_integers ? DType::u64 : real};
  std::vector<Tensor> tensors;
  if (std::ranges::any_of(parameters, [](const TensorArg& given) { return given.tensor() != nullptr; })) {
    for (const TensorArg& given : parameters) {
      const Tensor converted = of_integers ? as_type(*given.tensor(), DType::u64) : parameter(given);
      tensors.push_back(np::broadcast_to(converted, shape));
    }
    for (const Tensor& each : tensors) passed.views.push_back(each.raw());
  } else {
    for (const TensorArg& given : parameters) {
      const double x = given.number().value.real();
      const u64 float_bits = real == DType::f32 ? detail::to_bits(static_cast<float>(x)) : detail::to_bits(x);
      passed.numbers.push_back(of_integers ? given.number().bits : float_bits);
    }
  }
  const u64 sequence = generator_.take_sequence();
  return filled_by(stream_, shape, element, [&](const RawView& output) {
    run_sampler(stream_, variate, passed, output, generator_.seed(), sequence);
  });
}

bool is_about_one(double total, NumberType type) {
  // These are about the square roots of the types' precisions.
  const double tolerance = type == DType::f64 ? 1.5e-8 : type == DType::f32 ? 3.5e-4 : 3.2e-2;
  return std::abs(total - 1) <= tolerance;
}

}  // namespace anywarp::tensor
