// Fourier transforms of about 2^27 points in batches, beside cuFFT.

#include <anywarp/fft.hpp>
#include <complex>

#include "data.hpp"

namespace bench {
namespace {

/// A few numbers of lines all through the batch, against their sums.
bool is_right(const std::vector<float>& input, const std::vector<aw::Complex<float>>& output,
              std::size_t length) {
  return holds_for_each(64, [&](std::size_t sample) {
    const std::size_t at = sample == 0 ? output.size() - 1 : random_bits(sample) % output.size();
    const std::size_t k = at % length;
    std::complex<double> sum;
    for (std::size_t j = 0; j < length; ++j) {
      const double turns = static_cast<double>(j * k % length) / static_cast<double>(length);
      sum += std::complex<double>(input[2 * (at - k + j)], input[2 * (at - k + j) + 1]) *
             std::polar(1.0, -2 * std::numbers::pi * turns);
    }
    return std::abs(sum - std::complex<double>(output[at].real, output[at].imag)) < 3e-6 * std::sqrt(length);
  });
}

Workload transform(std::size_t length) {
  const std::size_t lines = (std::size_t{1} << 27) / length;
  const auto host = random_values<float>(2 * lines * length, 1);
  const auto trial = [=](aw::Stream& stream) {
    const auto input = aw::upload(stream, *host).reshape({lines, length, 2}).rows_as<aw::Complex<float>>();
    const aw::View<aw::Complex<float>> output = aw::Array<aw::Complex<float>>(stream, input.shape());
    return Trial{[=, &stream] { aw::fft(stream, input, output); },
                 [=, &stream] { return is_right(*host, aw::download(stream, output), length); }};
  };
  return {trial, [=](const aw::Device& device) {
            return make_peer("fft/c64", device.info().name,
                             {{host->data(), lines * length}, {nullptr, length}});
          }};
}

}  // namespace

void add_fft_cases(std::vector<Case>& cases) {
  for (const std::size_t length : {64, 1000, 1009, 1024, 4096})
    cases.push_back({"fft/c64/" + std::to_string(length), false, [=] { return transform(length); }});
  add_cases(cases, "fft/c64", {1 << 16, 1 << 20, 1 << 24}, transform);
}

}  // namespace bench
