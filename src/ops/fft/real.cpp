// An even number of real neighbours is transformed as half as many complex ones, and then untangled. Any
// other line is transformed whole, with zeros for imaginary parts.

#include "ops/fft/real.hpp"

#include "ops/elementwise/transform.hpp"
#include "ops/fft/cpu.hpp"

namespace anywarp::ops::fourier {
namespace {

/// Between `half` numbers of the packed transform and `half + 1` of the true one, either way.
template <class T, bool Unpacks>
void untangle(Value<u32> i, Value<u32> half, In<Complex<T>> input, In<Complex<T>> roots, Value<u32> low_bits,
              Out<Complex<T>> output) {
  const Value<u32> k = i % (half + u32{Unpacks});
  const Value<u32> first = i / (half + u32{Unpacks}) * (half + u32{!Unpacks});
  const auto at = [&](const Value<u32>& place) {
    if constexpr (Unpacks)
      return Complex<Value<T>>(input[first + select(place == half, Value<u32>(0U), place)]);
    const Complex<Value<T>> number = input[first + place];
    return Complex<Value<T>>{number.real, select(k == 0, Value<T>(T(0)), number.imag)};
  };
  const Complex<Value<T>> own = at(k);
  const Complex<Value<T>> mirrored = at(half - k);
  output.store(
      i, untangled<Unpacks>(own, mirrored, root_at(roots, low_bits, k)) * Value<T>(T(Unpacks ? 0.5 : 1)));
}

/// Copies lines to another length. Past the old one's end it mirrors them, with the conjugate.
template <class T>
void resize(Value<u32> i, Value<u32> old_length, Value<u32> new_length, Value<u32> inner,
            In<Complex<T>> input, Out<Complex<T>> output) {
  const Value<u32> k = i / inner % new_length;
  const auto number =
      input[(i / inner / new_length * old_length + select(k < old_length, k, new_length - k)) * inner +
            i % inner];
  output.store(i, select(k < old_length, number, conj(number)));
}

template <class T>
void widen(Value<u32> i, In<T> input, Out<Complex<T>> output) {
  output.store(i, {input[i], T(0)});
}

}  // namespace

template <class T>
void real_to_half(const Call& call, const View<const T>& input, const View<Complex<T>>& output,
                  const Layout& layout, double scale) {
  if (runs_on_host(call) &&
      transform_on_host<T>(call, {input.raw(), Form::real}, {output.raw(), Form::half}, layout, {1, scale}))
    return;
  const u32 half = layout.length / 2;
  if (packs(layout)) {
    const View<Complex<T>> packed = scratch<Complex<T>>(call, layout.size() / 2);
    transform_axis<T>(call, retyped<const Complex<T>>(input, dtype_of<T>), packed, {layout.outer, half, 1},
                      {1, scale});
    const Roots<T> roots(call, layout.length);
    return for_each_item(call, {"fft_unpack", output.size()}, untangle<T, true>, half, packed, roots.table,
                         roots.low_bits, output);
  }
  const View<Complex<T>> whole = scratch<Complex<T>>(call, layout.size());
  for_each_item(call, {"fft_widen", whole.size()}, widen<T>, input, whole);
  transform_axis<T>(call, whole, whole, layout, {1, scale});
  for_each_item(call, {"fft_resize", output.size()}, resize<T>, layout.length, half + 1, layout.inner, whole,
                output);
}

template <class T>
void half_to_real(const Call& call, const View<const Complex<T>>& input, const View<T>& output,
                  const Layout& layout, double scale) {
  if (runs_on_host(call) &&
      transform_on_host<T>(call, {input.raw(), Form::half}, {output.raw(), Form::real}, layout, {-1, scale}))
    return;
  const u32 half = layout.length / 2;
  if (packs(layout)) {
    const View<Complex<T>> packed = retyped<Complex<T>>(output, dtype_of<T>);
    const Roots<T> roots(call, layout.length);
    for_each_item(call, {"fft_pack", packed.size()}, untangle<T, false>, half, input, roots.table,
                  roots.low_bits, packed);
    return transform_axis<T>(call, packed, packed, {layout.outer, half, 1}, {-1, scale});
  }
  const View<Complex<T>> whole = scratch<Complex<T>>(call, layout.size());
  for_each_item(call, {"fft_resize", whole.size()}, resize<T>, half + 1, layout.length, layout.inner, input,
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
