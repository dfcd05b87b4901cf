// A transform along one axis: by passes where its length has only small primes, and else by Bluestein's
// method.

#include "anywarp/transfer.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/fft/pass.hpp"

namespace anywarp::ops::fourier {
namespace {

constexpr Limits limits_on_host{2048, 1024};

/// The lengths of a transform.
Thresholds::Sizes find_thresholds(const Call& call, DType type) {
  const Limits limits = takes_host_side(call) ? limits_on_host : limits_on_device(call, size_of(type));
  return {largest_radix, limits.strided, limits.alone};
}
const Thresholds thresholds{"fft", find_thresholds};

/// The largest first. Nothing if one is above `largest_prime`.
std::optional<std::vector<u32>> small_primes_of(u32 number) {
  std::vector<u32> primes;
  for (const u32 prime : {largest_prime, 11U, 7U, 5U, 3U, 2U}) {
    for (; number % prime == 0; number /= prime) primes.push_back(prime);
  }
  return number == 1 ? std::optional(primes) : std::nullopt;
}

/// Few and even factors of at most `most`, the largest first.
std::vector<u32> factors_of(u32 number, u32 most) {
  const std::vector<u32> primes = small_primes_of(number).value();
  for (std::size_t count = 1;; ++count) {
    std::vector<u32> factors(count, 1);
    for (const u32 prime : primes) *std::ranges::min_element(factors) *= prime;
    std::ranges::sort(factors, std::greater());
    if (factors[0] <= most) return factors;
  }
}

/// The host caches a table. It is uploaded for each call, so that it belongs to no stream.
template <class T, class Make>
View<const Complex<T>> table_of(const Call& call, std::string_view name, const Hash& key, Make make) {
  using Table = std::vector<Complex<T>>;
  const auto compute = [&] {
    auto table = std::make_shared<Table>();
    make([&](u64 step, u64 steps) {
      const Complex<double> root = root_of_unity(step, steps);
      table->push_back({static_cast<T>(root.real), static_cast<T>(root.imag)});
    });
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
  const bool is_native = takes_host_side(call);
  const Limits limits = is_native ? limits_on_host : limits_on_device(call, sizeof(T));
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
    is_native ? pass_on_host(call, pass) : pass_on_device(call, pass);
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
struct Chirp {
  template <class Side, class U = Val<Side, u32>, class F = Val<Side, T>>
  static void run(const U& i, Memory<Side, const Complex<T>> input, const U& old_length, const U& new_length,
                  const U& inner, Memory<Side, const Complex<T>> roots, const U& low_bits,
                  const F& sign_before, const F& real_scale, const F& imag_scale,
                  Memory<Side, Complex<T>> output) {
    const U n = i / inner % new_length;
    const U length = min(old_length, new_length);
    when(n < length, [&] {
      const Complex<F> number = input[(i / inner / new_length * old_length + n) * inner + i % inner];
      const Complex<F> product =
          times(Complex<F>{number.real, number.imag * sign_before}, chirp_at(roots, low_bits, n, length));
      output.store(i, {product.real * real_scale, product.imag * imag_scale});
    }).otherwise([&] { output.store(i, {T(0), T(0)}); });
  }
};

/// The chirp's conjugate from both ends of a line.
template <class T>
struct MakeFilter {
  template <class Side, class U = Val<Side, u32>, class F = Val<Side, T>>
  static void run(const U& i, const U& length, Memory<Side, const Complex<T>> roots, const U& low_bits,
                  Memory<Side, Complex<T>> filter) {
    const U n = min(i, cast<u32>(filter.size()) - i);
    filter.store(i, select(n < length, conj(chirp_at(roots, low_bits, n, length)), Complex<F>{T(0), T(0)}));
  }
};

template <class T>
struct ApplyFilter {
  template <class Side, class U = Val<Side, u32>>
  static void run(const U& i, const U& inner, Memory<Side, const Complex<T>> filter,
                  Memory<Side, Complex<T>> numbers) {
    numbers.store(i, times(numbers.load(i), filter[i / inner % cast<u32>(filter.size())]));
  }
};

/// Since 2jk = j^2 + k^2 - (k - j)^2, a transform is a convolution with a chirp. That takes a power of two.
template <class T>
void by_convolution(const Call& call, const View<const Complex<T>>& input, const View<Complex<T>>& output,
                    const Layout& layout, const Finish& finish) {
  const Layout padded{layout.outer, std::bit_ceil(2 * layout.length - 1), layout.inner};
  const Roots<T> roots(call, 2 * layout.length);
  const View<Complex<T>> filter = scratch<Complex<T>>(call, padded.length);
  for_each_item<MakeFilter<T>>(call, {"fft_filter", filter.size()}, layout.length, roots.table,
                               roots.low_bits, filter);
  by_passes<T>(call, filter, filter, {1, padded.length, 1}, {.scale = 1.0 / padded.length});

  const View<Complex<T>> numbers = scratch<Complex<T>>(call, padded.size());
  for_each_item<Chirp<T>>(call, {"fft_chirp", numbers.size()}, input, layout.length, padded.length,
                          layout.inner, roots.table, roots.low_bits, static_cast<T>(finish.sign), T(1), T(1),
                          numbers);
  by_passes<T>(call, numbers, numbers, padded, {});
  for_each_item<ApplyFilter<T>>(call, {"fft_convolve", numbers.size()}, layout.inner, read_only(filter),
                                numbers);
  by_passes<T>(call, numbers, numbers, padded, {.sign = -1});
  for_each_item<Chirp<T>>(call, {"fft_chirp", output.size()}, read_only(numbers), padded.length,
                          layout.length, layout.inner, roots.table, roots.low_bits, T(1),
                          static_cast<T>(finish.scale), static_cast<T>(finish.scale * finish.sign), output);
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
  if (small_primes_of(layout.length)) return by_passes<T>(call, input, output, layout, finish);
  by_convolution<T>(call, input, output, layout, finish);
}

template struct Roots<float>;
template struct Roots<double>;
template void transform_axis(const Call&, const View<const Complex<float>>&, const View<Complex<float>>&,
                             const Layout&, const Finish&);
template void transform_axis(const Call&, const View<const Complex<double>>&, const View<Complex<double>>&,
                             const Layout&, const Finish&);

}  // namespace anywarp::ops::fourier
