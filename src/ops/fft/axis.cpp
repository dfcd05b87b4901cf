// A transform along one axis: by passes where its length has only small primes, and else by Bluestein's
// method.

#include "anywarp/transfer.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/fft/cpu.hpp"
#include "ops/fft/factors.hpp"

namespace anywarp::ops::fourier {
namespace {

/// The lengths of a transform.
Thresholds::Sizes find_thresholds(const Call& call, DType type) {
  if (runs_on_host(call)) return {largest_radix, shortest_cut_line, longest_host_line};
  const Limits limits = limits_on_device(call, size_of(type));
  return {largest_radix, limits.strided, limits.alone};
}
const Thresholds thresholds{"fft", find_thresholds};

/// The host caches a table. It is uploaded for each call, so that it belongs to no stream.
template <class T, class Make>
View<const Complex<T>> table_of(const Call& call, std::string_view name, const Hash& key, Make make) {
  using Table = std::vector<Complex<T>>;
  const auto compute = [&] {
    auto table = std::make_shared<Table>();
    make([&](u64 step, u64 steps) { table->push_back(root_of_unity<T>(step, steps)); });
    return table;
  };
  const auto bytes = [](const Table& table) { return table.size() * sizeof(Complex<T>); };
  const u64 whole_key = Hash(key).add_text(name).add(sizeof(T)).value();
  return upload(call.stream, *call.device().cache.find_or_make<Table>(whole_key, compute, bytes));
}

template <class T>
View<const Complex<T>> twiddles_for(const Call& call, const Stages& stages) {
  return table_of<T>(call, "fft twiddles", Hash().add(stages), [&](auto add) {
    for (u32 stage = 1, done = stages[0]; stages[stage] != 0; done *= stages[stage++]) {
      for (u32 i = done; i < done * stages[stage]; ++i) add(i % done * (i / done), done * stages[stage]);
    }
  });
}

template <class T>
void by_passes(const Call& call, View<const Complex<T>> input, const View<Complex<T>>& output,
               const Layout& layout, const Finish& finish) {
  const Limits limits = limits_on_device(call, sizeof(T));
  const std::vector<u32> radices = factors_of(
      layout.length, layout.inner == 1 && layout.length <= limits.alone ? limits.alone : limits.strided);
  const Roots<T> roots(call, radices.size() > 1 ? layout.length : 0);
  View<const Complex<T>> twiddles;
  Stages stages{};
  u32 done = 1;
  for (const u32 radix : radices) {
    Stages wanted{};
    std::ranges::copy(factors_of(radix, largest_radix), wanted.begin());
    if (std::exchange(stages, wanted) != wanted) twiddles = twiddles_for<T>(call, stages);
    // Only the last pass writes where it reads, so only that one can work in place.
    const bool is_last = done * radix == layout.length;
    const bool reads_output =
        input.raw().buffer == output.raw().buffer && input.raw().offset == output.raw().offset;
    const View<Complex<T>> to = reads_output && !is_last ? scratch<Complex<T>>(call, layout.size()) : output;
    const Finish last = is_last ? finish : Finish{};
    const Pass<T> pass{input,
                       to,
                       layout,
                       radix,
                       done,
                       stages,
                       twiddles,
                       roots,
                       static_cast<T>(done == 1 ? finish.sign : 1),
                       static_cast<T>(last.scale),
                       static_cast<T>(last.scale * last.sign)};
    pass_on_device(call, pass);
    input = to;
    done *= radix;
  }
}

/// exp(-pi i n^2 / length), from the roots of twice the length.
template <class Table, class U>
auto chirp_at(const Table& roots, const U& low_bits, const U& n, const U& length) {
  return root_at(roots, low_bits, U(cast<u32>(cast<u64>(n) * n % (2 * length))));
}

/// Copies lines to another length, times the chirp and with zeros after them.
template <class T>
void chirp(Value<u32> i, In<Complex<T>> input, Value<u32> old_length, Value<u32> new_length, Value<u32> inner,
           In<Complex<T>> roots, Value<u32> low_bits, Value<T> sign_before, Value<T> real_scale,
           Value<T> imag_scale, Out<Complex<T>> output) {
  const Value<u32> n = i / inner % new_length;
  const Value<u32> length = min(old_length, new_length);
  when(n < length, [&] {
    const Complex<Value<T>> number = input[(i / inner / new_length * old_length + n) * inner + i % inner];
    const Complex<Value<T>> product = times(Complex<Value<T>>{number.real, number.imag * sign_before},
                                            chirp_at(roots, low_bits, n, length));
    output.store(i, {product.real * real_scale, product.imag * imag_scale});
  }).otherwise([&] { output.store(i, {T(0), T(0)}); });
}

/// The chirp's conjugate from both ends of a line.
template <class T>
void make_filter(Value<u32> i, Value<u32> length, In<Complex<T>> roots, Value<u32> low_bits,
                 Out<Complex<T>> filter) {
  const Value<u32> n = min(i, cast<u32>(filter.size()) - i);
  filter.store(i,
               select(n < length, conj(chirp_at(roots, low_bits, n, length)), Complex<Value<T>>{T(0), T(0)}));
}

template <class T>
void apply_filter(Value<u32> i, Value<u32> inner, In<Complex<T>> filter, Out<Complex<T>> numbers) {
  numbers.store(i, times(numbers.load(i), filter[i / inner % cast<u32>(filter.size())]));
}

/// Since 2jk = j^2 + k^2 - (k - j)^2, a transform is a convolution with a chirp. That takes any longer line.
template <class T>
void by_convolution(const Call& call, const View<const Complex<T>>& input, const View<Complex<T>>& output,
                    const Layout& layout, const Finish& finish) {
  const u32 least = 2 * layout.length - 1;
  const Layout padded{layout.outer, runs_on_host(call) ? fast_length(least) : std::bit_ceil(least),
                      layout.inner};
  const Roots<T> roots(call, 2 * layout.length);
  const View<Complex<T>> filter = scratch<Complex<T>>(call, padded.length);
  for_each_item(call, {"fft_filter", filter.size()}, make_filter<T>, layout.length, roots.table,
                roots.low_bits, filter);
  transform_axis<T>(call, filter, filter, {1, padded.length, 1}, {.scale = 1.0 / padded.length});

  const View<Complex<T>> numbers = scratch<Complex<T>>(call, padded.size());
  for_each_item(call, {"fft_chirp", numbers.size()}, chirp<T>, input, layout.length, padded.length,
                layout.inner, roots.table, roots.low_bits, static_cast<T>(finish.sign), T(1), T(1), numbers);
  transform_axis<T>(call, numbers, numbers, padded, {});
  for_each_item(call, {"fft_convolve", numbers.size()}, apply_filter<T>, layout.inner, filter, numbers);
  transform_axis<T>(call, numbers, numbers, padded, {.sign = -1});
  for_each_item(call, {"fft_chirp", output.size()}, chirp<T>, numbers, padded.length, layout.length,
                layout.inner, roots.table, roots.low_bits, T(1), static_cast<T>(finish.scale),
                static_cast<T>(finish.scale * finish.sign), output);
}

}  // namespace

template <class T>
Roots<T>::Roots(const Call& call, u32 count) : low_bits(std::bit_width(count) / 2) {
  table = table_of<T>(call, "fft roots", Hash().add(count), [&](auto add) {
    for (u32 power = 0; power < 1U << low_bits && count != 0; ++power) add(power, count);
    for (u32 power = 0; power < count; power += 1U << low_bits) add(power, count);
  });
}

template <class T>
void transform_axis(const Call& call, const View<const Complex<T>>& input, const View<Complex<T>>& output,
                    const Layout& layout, const Finish& finish) {
  if (runs_on_host(call) &&
      transform_on_host<T>(call, {input.raw(), Form::complex}, {output.raw(), Form::complex}, layout, finish))
    return;
  if (primes_of(layout.length)[0] <= largest_prime) return by_passes<T>(call, input, output, layout, finish);
  by_convolution<T>(call, input, output, layout, finish);
}

template struct Roots<float>;
template struct Roots<double>;
template void transform_axis(const Call&, const View<const Complex<float>>&, const View<Complex<float>>&,
                             const Layout&, const Finish&);
template void transform_axis(const Call&, const View<const Complex<double>>&, const View<Complex<double>>&,
                             const Layout&, const Finish&);

}  // namespace anywarp::ops::fourier
