// Floats add and multiply small integers exactly. So each integer is cut into digits that are small enough,
// `gemm` multiplies the matrices of digits, and the host adds up the products by their place value. Most
// files need one digit, and so one product.

#include "integer_product.hpp"

#include <fmt/core.h>

#include <bit>

#include "files.hpp"

namespace cli {
namespace {

using aw::io::NpyArray;
using Int128 = __int128_t;

/// Elements `first` up to `end` along an axis, cut down to the `width` bits of their magnitude from bit
/// `shift` on. Each digit keeps the sign of its integer.
struct DigitsWanted {
  int axis;
  std::size_t first;
  std::size_t end;
  int shift;
  int width;
};

template <class Real, class T>
aw::View<Real> cut_digits(aw::Stream& stream, const aw::View<T>& integers, const DigitsWanted& wanted) {
  const aw::View<T> part = integers.slice_axis(wanted.axis, wanted.first, wanted.end);
  const aw::View<Real> digits = aw::Array<Real>(stream, part.shape());
  const std::uint64_t mask = (std::uint64_t{1} << wanted.width) - 1;
  aw::transform(stream, part, digits, [&](auto x) {
    const auto bits = aw::cast<std::uint64_t>(x);
    const auto digit = aw::cast<Real>(select(x < 0, -bits, bits) >> aw::arg(wanted.shift) & aw::arg(mask));
    return select(x < 0, -digit, digit);
  });
  return digits;
}

template <class Real>
using CutDigits = std::function<aw::View<Real>(const DigitsWanted&)>;

/// A file's integers on the device, with their type erased.
struct IntegerFactor {
  /// Of the largest magnitude, and at least one.
  int bits = 1;
  std::tuple<CutDigits<float>, CutDigits<double>> cutters;
};

IntegerFactor upload_factor(aw::Stream& stream, NpyArray file) {
  IntegerFactor factor;
  with_values(stream, std::move(file), [&]<class T>(const aw::View<T>& integers) {
    if constexpr (std::is_integral_v<T>) {
      const Int128 least = aw::reduce(stream, integers, aw::minimum).read(stream);
      const Int128 most = aw::reduce(stream, integers, aw::maximum).read(stream);
      factor.bits = std::bit_width(static_cast<std::uint64_t>(std::max({-least, most, Int128{1}})));
      factor.cutters = {
          [=, &stream](const DigitsWanted& wanted) { return cut_digits<float>(stream, integers, wanted); },
          [=, &stream](const DigitsWanted& wanted) { return cut_digits<double>(stream, integers, wanted); }};
    }
  });
  return factor;
}

/// The bits that a sum of so many terms may have more than each of them.
int growth_of_a_sum(std::size_t terms) { return std::bit_width(std::max<std::size_t>(terms, 1) - 1); }

/// Each element is a sum of `k` terms, of which one `gemm` takes up to `stretch`. An element that is too
/// large for 64 bits comes out too large, but not exact.
template <class Real>
std::vector<Int128> multiply_by_digits(aw::Stream& stream, const IntegerFactor& a, const IntegerFactor& b,
                                       const aw::Shape& shape, std::size_t k, std::size_t stretch) {
  // Two digits share these bits. A narrow factor stays whole, and leaves the rest to the other.
  const int room = std::numeric_limits<Real>::digits - growth_of_a_sum(std::min(k, stretch));
  const int narrower = std::min(a.bits, b.bits);
  const int width = narrower <= room / 2 ? room - narrower : room / 2;
  const int top_of_a = (a.bits - 1) / width;
  const int top_of_b = (b.bits - 1) / width;

  const aw::Array<Real> product(stream, shape);
  std::vector<Real> host(shape.size());
  std::vector<Int128> totals(shape.size());
  const auto add_product = [&](int place_in_a, int place_in_b) {
    for (std::size_t first = 0; first < k; first += stretch) {
      const std::size_t end = std::min(first + stretch, k);
      const aw::View<Real> rows =
          std::get<CutDigits<Real>>(a.cutters)({-1, first, end, place_in_a * width, width});
      const aw::View<Real> columns =
          std::get<CutDigits<Real>>(b.cutters)({-2, first, end, place_in_b * width, width});
      aw::gemm(stream, rows, columns, product);
      aw::download(stream, product, host);
      const Real* term = host.data();
      for (Int128& total : totals) total += static_cast<std::int64_t>(*term++);
    }
  };
  // This is Horner's rule, from the highest place down. The sum of one place stays far below `beyond`, so
  // lower places cannot bring a total back from there.
  constexpr Int128 beyond = Int128{1} << 72;
  for (int place = top_of_a + top_of_b; place >= 0; --place) {
    for (int in_a = std::max(place - top_of_b, 0); in_a <= std::min(place, top_of_a); ++in_a)
      add_product(in_a, place - in_a);
    if (place == 0) break;
    for (Int128& total : totals) total = std::clamp(total, -beyond, beyond) * (Int128{1} << width);
  }
  return totals;
}

std::vector<Int128> exact_product(aw::Stream& stream, const IntegerFactor& a, const IntegerFactor& b,
                                  const aw::Shape& shape, std::size_t k) {
  if (a.bits + b.bits + growth_of_a_sum(k) <= std::numeric_limits<float>::digits)
    return multiply_by_digits<float>(stream, a, b, shape, k, k);
  // These stretches leave room for two digits of 16 bits in a double, and of 8 bits in a float.
  if (stream.device().capabilities().float64)
    return multiply_by_digits<double>(stream, a, b, shape, k, 1 << 21);
  return multiply_by_digits<float>(stream, a, b, shape, k, 1 << 8);
}

template <class T>
NpyArray narrow_totals(const std::vector<Int128>& totals, const aw::Shape& shape) {
  NpyArray file{aw::dtype_of<T>, shape, std::vector<std::byte>(totals.size() * sizeof(T))};
  T* element = reinterpret_cast<T*>(file.bytes.data());
  for (const Int128 total : totals) {
    *element = static_cast<T>(total);
    if (*element++ == total || std::is_same_v<T, bool>) continue;
    throw std::runtime_error(
        fmt::format("an element of the product does not fit {}: give --precision f64 for a rounded product",
                    aw::name_of(file.dtype)));
  }
  return file;
}

}  // namespace

NpyArray multiply_integers(aw::Stream& stream, NpyArray a, NpyArray b, const aw::Shape& shape) {
  const bool is_boolean = a.dtype == aw::DType::boolean && b.dtype == aw::DType::boolean;
  const bool is_signed = aw::is_signed_integer(a.dtype) || aw::is_signed_integer(b.dtype);
  const std::size_t k = a.shape[a.shape.rank() - 1];
  const std::vector<Int128> totals = exact_product(stream, upload_factor(stream, std::move(a)),
                                                   upload_factor(stream, std::move(b)), shape, k);
  if (is_boolean) return narrow_totals<bool>(totals, shape);
  return is_signed ? narrow_totals<std::int64_t>(totals, shape) : narrow_totals<std::uint64_t>(totals, shape);
}

}  // namespace cli
