#include <fmt/core.h>

#include "files.hpp"
#include "integer_product.hpp"

namespace cli {
namespace {

using Extents = std::vector<std::size_t>;

/// The shapes that `gemm` takes, and that of the file. A vector is one row on the left, and one column on the
/// right.
struct Shapes {
  Extents a;
  Extents b;
  Extents c;
  Extents saved;
};

Shapes find_shapes(const Arguments& arguments, const aw::Shape& a, const aw::Shape& b) {
  const auto require = [&](bool holds, std::string_view expected) {
    if (holds) return;
    throw std::runtime_error(fmt::format("{} has shape {}, and {} has {}: expected {}", arguments.input,
                                         aw::to_string(a), arguments.second_input, aw::to_string(b),
                                         expected));
  };
  require(a.rank() > 0 && b.rank() > 0, "vectors or matrices");
  Shapes shapes{{a.begin(), a.end()}, {b.begin(), b.end()}, {}, {}};
  if (a.rank() == 1) shapes.a.insert(shapes.a.begin(), 1);
  if (b.rank() == 1) shapes.b.push_back(1);
  require(shapes.a.back() == shapes.b.rbegin()[1], "as many columns in the first as rows in the second");

  for (std::size_t from_end = std::max(shapes.a.size(), shapes.b.size()); from_end > 2; --from_end) {
    const auto extent = [&](const Extents& of) {
      return from_end <= of.size() ? of[of.size() - from_end] : 1;
    };
    const std::size_t left = extent(shapes.a);
    const std::size_t right = extent(shapes.b);
    require(left == right || left == 1 || right == 1, "the axes before the last two to broadcast");
    shapes.c.push_back(left == 1 ? right : left);
  }
  shapes.saved = shapes.c;
  shapes.c.insert(shapes.c.end(), {shapes.a.rbegin()[1], shapes.b.back()});
  if (a.rank() > 1) shapes.saved.push_back(shapes.a.rbegin()[1]);
  if (b.rank() > 1) shapes.saved.push_back(shapes.b.back());
  return shapes;
}

/// The narrowest float that holds both, as far as any does.
std::string own_precision(aw::DType a, aw::DType b) {
  const auto bytes = [](aw::DType type) { return aw::size_of(type) * (aw::is_float(type) ? 1 : 2); };
  return fmt::format("f{}", 8 * std::min<std::size_t>(std::max(bytes(a), bytes(b)), 8));
}

template <class T>
aw::View<T> load_as(aw::Stream& stream, aw::io::NpyArray file) {
  aw::View<T> converted;
  with_values(stream, std::move(file), [&]<class Stored>(const aw::View<Stored>& values) {
    if constexpr (std::is_same_v<Stored, T>) {
      converted = values;
    } else {
      converted = aw::Array<T>(stream, values.shape());
      aw::transform(stream, values, converted, [](auto x) { return x; });
    }
  });
  return converted;
}

}  // namespace

void matmul(const Arguments& arguments) {
  aw::Stream stream(aw::Device::open(arguments.device));
  aw::io::NpyArray first = aw::io::read_npy(arguments.input);
  aw::io::NpyArray second = aw::io::read_npy(arguments.second_input);
  const Shapes shapes = find_shapes(arguments, first.shape, second.shape);
  first.shape = aw::Shape(shapes.a);
  second.shape = aw::Shape(shapes.b);
  if (arguments.precision.empty() && !aw::is_float(first.dtype) && !aw::is_float(second.dtype)) {
    const aw::io::NpyArray c =
        multiply_integers(stream, std::move(first), std::move(second), aw::Shape(shapes.c));
    return aw::io::write_npy(arguments.output, c.dtype, aw::Shape(shapes.saved), c.bytes);
  }
  const std::string precision =
      arguments.precision.empty() ? own_precision(first.dtype, second.dtype) : arguments.precision;

  const auto multiply = [&]<class T>(T) {
    const aw::Array<decltype(+T{})> c(stream, aw::Shape(shapes.c));
    const aw::View<T> a = load_as<T>(stream, std::move(first));
    const aw::View<T> b = load_as<T>(stream, std::move(second));
    if (precision == "fp8") {
      const aw::Scaled weights = aw::quantise(stream, b.matrix_transpose(), aw::ScaleBlock::square);
      aw::gemm(stream, aw::quantise(stream, a, aw::ScaleBlock::row), weights.matrix_transpose(), c);
    } else {
      aw::gemm(stream, a, b, c, {.tf32 = precision == "tf32"});
    }
    save(stream, c.reshape(aw::Shape(shapes.saved)), arguments.output);
  };
  if (precision == "f64") return multiply(double{});
  if (precision == "f16") return multiply(aw::half{});
  precision == "bf16" ? multiply(aw::bfloat16{}) : multiply(float{});
}

}  // namespace cli
