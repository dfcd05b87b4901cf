// The commands that turn an .npy file into another, or into one number.

#include <fmt/core.h>

#include <cmath>

#include "files.hpp"

namespace cli {
namespace {

/// A single value counts as a line of one.
template <class T>
aw::View<T> with_an_axis(const aw::View<T>& values) {
  return values.rank() == 0 ? values.reshape(1) : values;
}

template <class T>
void print_value(T value) {
  std::isnan(+value) ? fmt::print("nan\n") : fmt::print("{}\n", +value);  // Never "-nan".
}

/// As in NumPy, sums of booleans and integers have 64 bits.
aw::DType sum_dtype(aw::DType dtype) {
  if (aw::is_float(dtype)) return dtype;
  return dtype == aw::DType::boolean || aw::is_signed_integer(dtype) ? aw::DType::i64 : aw::DType::u64;
}

}  // namespace

void sort(const Arguments& arguments) {
  const aw::SortOptions options{arguments.descending ? aw::Order::descending : aw::Order::ascending,
                                arguments.axis.value_or(-1)};
  with_input(arguments, [&](aw::Stream& stream, const auto& values, aw::DType dtype) {
    if (!arguments.indices) {
      aw::sort(stream, with_an_axis(values), options);
      return save(stream, values, arguments.output, dtype);
    }
    const aw::Array<std::int64_t> positions(stream, values.shape());
    aw::argsort(stream, with_an_axis(values), with_an_axis(positions), options);
    save(stream, positions, arguments.output);
  });
}

void top_k(const Arguments& arguments) {
  const aw::TopKOptions options{arguments.smallest ? aw::Order::ascending : aw::Order::descending,
                                arguments.axis.value_or(-1)};
  with_input(arguments, [&]<class T>(aw::Stream& stream, const aw::View<T>& values, aw::DType dtype) {
    const aw::View<T> keys = with_an_axis(values);
    std::vector<std::size_t> extents(keys.shape().begin(), keys.shape().end());
    const std::size_t axis = options.axis < 0 ? options.axis + keys.rank() : options.axis;
    if (axis < keys.rank()) {  // Otherwise the op names the fault.
      if (std::cmp_greater(arguments.k, extents[axis])) {
        throw std::runtime_error(fmt::format("{}: -k is {}, but the axis has only {} elements",
                                             arguments.input, arguments.k, extents[axis]));
      }
      extents[axis] = arguments.k;
    }
    const aw::Array<T> best(stream, aw::Shape(extents));
    const aw::Array<std::int64_t> positions(stream, arguments.indices ? best.shape() : aw::Shape(0));
    arguments.indices ? aw::top_k(stream, keys, best, positions, options)
                      : aw::top_k(stream, keys, best, options);
    arguments.indices ? save(stream, positions, arguments.output)
                      : save(stream, best, arguments.output, dtype);
  });
}

void scan(const Arguments& arguments) {
  with_input(arguments, [&]<class T>(aw::Stream& stream, const aw::View<T>& file, aw::DType dtype) {
    const aw::View<T> values = arguments.axis ? with_an_axis(file) : file.reshape(file.size());
    visit_file_dtype(arguments.dtype.value_or(sum_dtype(dtype)), [&]<class Sum>(Sum) {
      aw::View<Sum> sums;
      if constexpr (std::is_same_v<Sum, T>) {
        sums = values;
      } else {
        sums = aw::Array<Sum>(stream, values.shape());
      }
      arguments.exclusive ? aw::exclusive_scan(stream, values, sums, aw::plus, {arguments.axis})
                          : aw::inclusive_scan(stream, values, sums, aw::plus, {arguments.axis});
      save(stream, sums, arguments.output);
    });
  });
}

// In chunks, so that the file may be larger than the device's memory.
void reduce(const Arguments& arguments) {
  aw::Pipeline pipeline(aw::Device::open(arguments.device));
  with_elements(aw::io::read_npy(arguments.input), [&]<class T>(std::span<const T> values) {
    if (arguments.op == "sum") return print_value(pipeline.reduce<Widened<T>>(values, aw::plus));
    if (values.empty())
      throw std::runtime_error(
          fmt::format("{}: the array is empty, so it has no {}", arguments.input, arguments.op));
    print_value(arguments.op == "min" ? pipeline.reduce(values, aw::minimum)
                                      : pipeline.reduce(values, aw::maximum));
  });
}

void transpose(const Arguments& arguments) {
  with_input(arguments, [&]<class T>(aw::Stream& stream, const aw::View<T>& values, aw::DType dtype) {
    if (values.rank() < 2) return save(stream, values, arguments.output, dtype);
    std::vector<std::size_t> extents(values.shape().begin(), values.shape().end());
    std::swap(extents.back(), extents[extents.size() - 2]);
    const aw::Array<T> transposed(stream, aw::Shape(extents));
    aw::matrix_transpose(stream, values, transposed);
    save(stream, transposed, arguments.output, dtype);
  });
}

void sat(const Arguments& arguments) {
  with_input(arguments, [&](aw::Stream& stream, const auto& values, aw::DType dtype) {
    const aw::DType wide = dtype == aw::DType::f16 ? aw::DType::f32 : sum_dtype(dtype);
    visit_file_dtype(arguments.dtype.value_or(wide), [&]<class Sum>(Sum) {
      const aw::Array<Sum> table(stream, values.shape());
      aw::summed_area_table(stream, values, table);
      save(stream, table, arguments.output);
    });
  });
}

}  // namespace cli
