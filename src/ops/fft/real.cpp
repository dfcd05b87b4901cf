// An even number of real neighbours is transformed as half as many complex ones, and then untangled. Any
// other line is transformed whole, with zeros for imaginary parts.

#include "ops/fft/real.hpp"

namespace anywarp::ops::fourier {
namespace {

/// Between `half` numbers of the packed transform and `half + 1` of the true one, either way.
template <class T, bool Unpacks>
struct Untangle {
  template <class Side, class U = Val<Side, u32>, class F = Val<Side, T>>
  static void run(const U& i, const U& half, Memory<Side, const Complex<T>> input,
                  Memory<Side, const Complex<T>> roots, const U& low_bits, Memory<Side, Complex<T>> output) {
    const U k = i % (half + u32{Unpacks});
    const U first = i / (half + u32{Unpacks}) * (half + u32{!Unpacks});
    const auto at = [&](const U& place) {
      if constexpr (Unpacks) return Complex<F>(input[first + select(place == half, U(0U), place)]);
      const Complex<F> number = input[first + place];
      return Complex<F>{number.real, select(k == 0, F(T(0)), number.imag)};
    };
    const Complex<F> own = at(k);
    const Complex<F> mirrored = conj(at(half - k));
    const Complex<F> root = root_at(roots, low_bits, k);
    const Complex<F> odd = times(own - mirrored, Complex<F>{root.imag, Unpacks ? -root.real : root.real});
    output.store(i, (own + mirrored + odd) * F(T(Unpacks ? 0.5 : 1)));
  }
};

/// Copies lines to another length. Past the old one's end it mirrors them, with the conjugate.
template <class T>
struct Resize {
  template <class Side, class U = Val<Side, u32>>
  static void run(const U& i, const U& old_length, const U& new_length, const U& inner,
                  Memory<Side, const Complex<T>> input, Memory<Side, Complex<T>> output) {
    const U k = i / inner % new_length;
    const auto number =
        input[(i / inner / new_length * old_length + select(k < old_length, k, new_length - k)) * inner +
              i % inner];
    output.store(i, select(k < old_length, number, conj(number)));
  }
};

template <class T>
struct Widen {
  template <class Side>
  static void run(const Val<Side, u32>& i, Memory<Side, const T> input, Memory<Side, Complex<T>> output) {
    output.store(i, {input[i], T(0)});
  }
};

bool packs(const Layout& layout) { return layout.inner == 1 && layout.length % 2 == 0; }

}  // namespace

template <class T>
void real_to_half(const Call& call, const View<const T>& input, const View<Complex<T>>& output,
                  const Layout& layout, double scale) {
  const u32 half = layout.length / 2;
  if (packs(layout)) {
    const View<Complex<T>> packed = scratch<Complex<T>>(call, layout.size() / 2);
    transform_axis<T>(call, retyped<const Complex<T>>(input, dtype_of<T>), packed, {layout.outer, half, 1},
                      {1, scale});
    const Roots<T> roots(call, layout.length);
    return for_each_item<Untangle<T, true>>(call, {"fft_unpack", output.size()}, half, read_only(packed),
                                            roots.table, roots.low_bits, output);
  }
  const View<Complex<T>> whole = scratch<Complex<T>>(call, layout.size());
  for_each_item<Widen<T>>(call, {"fft_widen", whole.size()}, input, whole);
  transform_axis<T>(call, whole, whole, layout, {1, scale});
  for_each_item<Resize<T>>(call, {"fft_resize", output.size()}, layout.length, half + 1, layout.inner,
                           read_only(whole), output);
}

template <class T>
void half_to_real(const Call& call, const View<const Complex<T>>& input, const View<T>& output,
                  const Layout& layout, double scale) {
  const u32 half = layout.length / 2;
  if (packs(layout)) {
    const View<Complex<T>> packed = retyped<Complex<T>>(output, dtype_of<T>);
    const Roots<T> roots(call, layout.length);
    for_each_item<Untangle<T, false>>(call, {"fft_pack", packed.size()}, half, input, roots.table,
                                      roots.low_bits, packed);
    return transform_axis<T>(call, packed, packed, {layout.outer, half, 1}, {-1, scale});
  }
  const View<Complex<T>> whole = scratch<Complex<T>>(call, layout.size());
  for_each_item<Resize<T>>(call, {"fft_resize", whole.size()}, half + 1, layout.length, layout.inner, input,
                           whole);
  transform_axis<T>(call, whole, whole, layout, {-1, scale});
  run_copy(call, whole.field(&Complex<T>::real).raw(), output.raw());
}

template void real_to_half(const Call&, const View<const float>&, const View<Complex<float>>&, const Layout&,
                           double);
template void real_to_half(const Call&, const View<const double>&, const View<Complex<double>>&,
                           const Layout&, double);
template void half_to_real(const Call&, const View<const Complex<float>>&, const View<float>&, const Layout&,
                           double);
template void half_to_real(const Call&, const View<const Complex<double>>&, const View<double>&,
                           const Layout&, double);

}  // namespace anywarp::ops::fourier
