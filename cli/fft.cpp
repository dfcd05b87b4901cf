#include <anywarp/fft.hpp>

#include "files.hpp"

namespace cli {
namespace {

template <class Real>
void transform_file(aw::Stream& stream, const aw::io::NpyArray& file, const Arguments& arguments) {
  using Number = aw::Complex<Real>;
  const aw::Array<Number> numbers(stream, file.shape);
  if (file.is_complex) {
    aw::upload(stream, std::span(reinterpret_cast<const Number*>(file.bytes.data()), numbers.size()),
               numbers.reshape(numbers.size()));
  } else {
    std::vector<Number> widened(numbers.size());
    with_elements(file, [&](auto elements) {
      for (std::size_t i = 0; i < elements.size(); ++i) widened[i].real = static_cast<Real>(elements[i]);
    });
    aw::upload(stream, widened, numbers.reshape(numbers.size()));
  }
  const aw::FftOptions options{{arguments.axis.value_or(-1)}};
  arguments.inverse ? aw::ifft(stream, numbers, numbers, options)
                    : aw::fft(stream, numbers, numbers, options);
  const std::vector<Number> result = aw::download(stream, numbers);
  aw::io::write_npy(arguments.output, aw::dtype_of<Real>, file.shape, std::as_bytes(std::span(result)),
                    {.complex = true});
}

}  // namespace

void fft(const Arguments& arguments) {
  aw::Stream stream(aw::Device::open(arguments.device));
  const aw::io::NpyArray file = aw::io::read_npy(arguments.input, {.complex = true});
  const bool is_single = file.dtype == aw::DType::f32 || file.dtype == aw::DType::f16;
  (is_single ? transform_file<float> : transform_file<double>)(stream, file, arguments);
}

}  // namespace cli
