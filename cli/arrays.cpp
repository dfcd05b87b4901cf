// The commands that work on an .npy file.

#include <fmt/core.h>

#include <anywarp/anywarp.hpp>
#include <anywarp/io/npy.hpp>
#include <cmath>

#include "commands.hpp"

namespace cli {
namespace {

namespace aw = anywarp;

/// Calls `work(stream, values, shape)` with the file's elements as one axis on the device.
template <class Work>
void with_input(const Arguments& arguments, Work work) {
  aw::Stream stream(aw::Device::open(arguments.device));
  aw::io::NpyArray file = aw::io::read_npy(arguments.input);
  aw::visit_dtype(file.dtype, [&]<class T>(T) {
    const aw::Array<T> values =
        aw::upload(stream, std::span(reinterpret_cast<const T*>(file.bytes.data()), file.shape.size()));
    file.bytes = std::vector<std::byte>();
    work(stream, values, file.shape);
  });
}

template <class T>
void save(aw::Stream& stream, const aw::View<T>& values, const aw::Shape& shape, const std::string& path) {
  const std::vector<T> host = aw::download(stream, values);
  aw::io::write_npy(path, aw::dtype_of<T>, shape, std::as_bytes(std::span(host)));
}

/// Sorts all elements at once, and then stably by their row, which leaves each row sorted.
template <class T>
void sort_rows(aw::Stream& stream, const aw::Array<T>& values, const aw::Shape& shape,
               const Arguments& arguments) {
  const aw::SortOptions options{.order = arguments.descending ? aw::Order::descending : aw::Order::ascending};
  const auto length = static_cast<std::int64_t>(shape.rank() == 0 ? 1 : shape[shape.rank() - 1]);
  const bool one_row = values.empty() || std::cmp_equal(values.size(), length);
  const auto row_of = [&](auto position) { return position / aw::arg(length); };
  const aw::Array<std::int64_t> rows(stream, one_row ? 0 : values.size());

  if (arguments.indices) {
    const aw::Array<std::int64_t> positions(stream, values.size());
    aw::argsort(stream, values, positions, options);
    if (!one_row) {
      aw::transform(stream, positions, aw::zip(rows, positions),
                    [&](auto i) { return std::tuple{row_of(i), i % aw::arg(length)}; });
      aw::sort_pairs(stream, rows, positions);
    }
    return save(stream, positions, shape, arguments.output);
  }
  if (one_row) {
    aw::sort(stream, values, options);
  } else {
    aw::transform(stream, aw::indices(values.size()), rows, row_of);
    aw::sort_pairs(stream, values, rows, options);
    aw::sort_pairs(stream, rows, values);
  }
  save(stream, values, shape, arguments.output);
}

template <class T>
void print_value(T value) {
  std::isnan(value) ? fmt::print("nan\n") : fmt::print("{}\n", +value);  // Never "-nan".
}

}  // namespace

void sort(const Arguments& arguments) {
  with_input(arguments, [&](aw::Stream& stream, const auto& values, const aw::Shape& shape) {
    sort_rows(stream, values, shape, arguments);
  });
}

void scan(const Arguments& arguments) {
  with_input(arguments, [&](aw::Stream& stream, const auto& values, const aw::Shape& /*shape*/) {
    arguments.exclusive ? aw::exclusive_scan(stream, values, values)
                        : aw::inclusive_scan(stream, values, values);
    save(stream, values, values.shape(), arguments.output);
  });
}

void reduce(const Arguments& arguments) {
  with_input(arguments,
             [&]<class T>(aw::Stream& stream, const aw::Array<T>& values, const aw::Shape& /*shape*/) {
               using WideInteger = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
               using Sum = std::conditional_t<std::is_integral_v<T>, WideInteger, T>;
               if (arguments.op == "sum")
                 return print_value(aw::reduce<Sum>(stream, values, aw::plus).read(stream));
               if (values.empty())
                 throw std::runtime_error(
                     fmt::format("{}: the array is empty, so it has no {}", arguments.input, arguments.op));
               print_value((arguments.op == "min" ? aw::reduce(stream, values, aw::minimum)
                                                  : aw::reduce(stream, values, aw::maximum))
                               .read(stream));
             });
}

}  // namespace cli
