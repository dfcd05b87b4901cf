// A pass on the host, with a line in each lane of a vector. Of the packaged libraries, FFTW is under the GPL,
// and KISS FFT has no vectors and takes quadratic time for a prime.

#include "base/vectorised.hpp"
#include "ops/fft/pass.hpp"

#pragma GCC diagnostic ignored "-Wpsabi"  // No vector crosses a call.

namespace anywarp::ops::fourier {
namespace {

/// It needs no more alignment than `new` gives, whichever instructions its function is compiled for.
template <class T>
struct Vector {
  using Lanes [[gnu::vector_size(32), gnu::aligned(16)]] = T;
  static constexpr u32 width = sizeof(Lanes) / sizeof(T);

  friend Vector operator+(const Vector& a, const Vector& b) { return {a.v + b.v}; }
  friend Vector operator-(const Vector& a, const Vector& b) { return {a.v - b.v}; }
  friend Vector operator*(const Vector& a, const Vector& b) { return {a.v * b.v}; }
  friend Vector operator*(const Vector& a, T b) { return {a.v * b}; }
  Vector operator-() const { return {-v}; }

  Lanes v{};
};

template <class T, u32 Radix>
ANYWARP_VECTORISED [[gnu::flatten]] void run_stage(const Complex<Vector<T>>* from, Complex<Vector<T>>* to,
                                                   u32 length, u32 done, const Complex<T>* twiddles) {
  const u32 apart = length / Radix;
  for (u32 first = 0; first < apart; first += done) {
    for (u32 k = 0; k < done; ++k) {
      std::array<Complex<Vector<T>>, Radix> x;
      for (u32 r = 0; r < Radix; ++r) x[r] = from[first + k + r * apart];
      for (u32 r = 1; r < Radix && done > 1; ++r) x[r] = times(x[r], twiddles[(r - 1) * done + k]);
      butterfly<T, Radix>(x);
      for (u32 r = 0; r < Radix; ++r) to[first * Radix + k + r * done] = x[r];
    }
  }
}

template <class T>
class HostPass {
  using Numbers = Complex<Vector<T>>;
  static constexpr u32 width = Vector<T>::width;

 public:
  HostPass(const Call& call, const Pass<T>& pass)
      : pass_(pass),
        input_(for_host(call, pass.input)),
        output_(for_host(call, pass.output)),
        twiddles_(for_host(call, pass.twiddles)),
        roots_(for_host(call, pass.roots.table)) {}

  void run(u32 begin, u32 end) const {
    std::vector<Numbers> held(pass_.radix);
    std::vector<Numbers> spare(pass_.radix);
    std::vector<Line<u32>> lines;
    for (u32 first = begin; first < end; first += width) {
      lines.clear();
      for (u32 line = first; line < first + width; ++line)
        lines.emplace_back(std::min(line, end - 1), pass_.radix, pass_.input_stride(), pass_.output_stride(),
                           pass_.layout.inner);
      read(lines.data(), held.data());
      const Complex<T>* twiddles = twiddles_.data;
      for (u32 stage = 0, done = 1; pass_.stages[stage] != 0; done *= pass_.stages[stage++]) {
        visit_radix(pass_.stages[stage], [&]<class Radix>(Radix) {
          run_stage<T, Radix::value>(held.data(), spare.data(), pass_.radix, done, twiddles);
        });
        twiddles += stage > 0 ? done * (pass_.stages[stage] - 1) : 0;
        held.swap(spare);
      }
      write(lines.data(), held.data());
    }
  }

 private:
  template <class Each>
  [[gnu::always_inline]] static Numbers gathered(Each each) {
    Numbers numbers;
    for (u32 lane = 0; lane < width; ++lane) {
      const Complex<T> number = each(lane);
      numbers.real.v[lane] = number.real;
      numbers.imag.v[lane] = number.imag;
    }
    return numbers;
  }

  ANYWARP_VECTORISED [[gnu::flatten]] void read(const Line<u32>* lines, Numbers* held) const {
    const u32 stride = pass_.input_stride();
    for (u32 r = 0; r < pass_.radix; ++r) {
      held[r] = gathered([&](u32 lane) { return input_[lines[lane].input + r * stride]; });
      held[r].imag = held[r].imag * pass_.sign_before;
    }
    if (pass_.done == 1) return;
    // One lookup for each of a run's places, and one for each run.
    constexpr u32 run = 32;
    const auto root = [&](u32 r) {
      return gathered([&](u32 lane) { return root_at(roots_, pass_.roots.low_bits, lines[lane].power * r); });
    };
    std::array<Numbers, run> in_run;
    for (u32 r = 0; r < std::min(run, pass_.radix); ++r) in_run[r] = root(r);
    for (u32 first = 0; first < pass_.radix; first += run) {
      const Numbers leap = root(first);
      for (u32 r = first; r < std::min(first + run, pass_.radix); ++r)
        held[r] = held[r] * (leap * in_run[r - first]);
    }
  }

  ANYWARP_VECTORISED [[gnu::flatten]] void write(const Line<u32>* lines, const Numbers* held) const {
    const u32 stride = pass_.output_stride();
    for (u32 r = 0; r < pass_.radix; ++r) {
      const Numbers scaled{held[r].real * pass_.real_scale, held[r].imag * pass_.imag_scale};
      for (u32 lane = 0; lane < width; ++lane)
        output_[lines[lane].output + r * stride] = {scaled.real.v[lane], scaled.imag.v[lane]};
    }
  }

  const Pass<T>& pass_;
  HostSpan<const Complex<T>> input_;
  HostSpan<Complex<T>> output_;
  HostSpan<const Complex<T>> twiddles_;
  HostSpan<const Complex<T>> roots_;
};

}  // namespace

template <class T>
void pass_on_host(const Call& call, const Pass<T>& pass) {
  call.on_host([pass](const Call& running) {
    const HostPass<T> host(running, pass);
    const u32 piece = round_up(ceil_div(1U << 16, pass.radix), 16U);
    parallel_for(ceil_div(pass.lines(), piece),
                 [&](u32 i) { host.run(i * piece, std::min(pass.lines(), (i + 1) * piece)); });
  });
}

template void pass_on_host(const Call&, const Pass<float>&);
template void pass_on_host(const Call&, const Pass<double>&);

}  // namespace anywarp::ops::fourier
