#pragma once

#include "support/on_device.hpp"

// Matrices on the host in double, for the references of products.

/// A batch, row-major.
struct Matrix {
  Matrix(std::size_t batch, std::size_t row_count, std::size_t column_count, double value = 0)
      : count(batch),
        rows(row_count),
        columns(column_count),
        values(batch * row_count * column_count, value) {}

  /// A batch of one repeats.
  double& at(std::size_t matrix, std::size_t row, std::size_t column) {
    return values[(matrix % count * rows + row) * columns + column];
  }
  double at(std::size_t matrix, std::size_t row, std::size_t column) const {
    return values[(matrix % count * rows + row) * columns + column];
  }

  std::size_t count;
  std::size_t rows;
  std::size_t columns;
  std::vector<double> values;
};

/// Normal numbers, rounded to `type`.
Matrix random_matrix(std::size_t count, std::size_t rows, std::size_t columns, aw::DType type,
                     std::mt19937_64& bits);
Matrix serial_product(const Matrix& a, const Matrix& b);

/// Whether the relative error in the Frobenius norm is at most `most`, in each row.
testing::AssertionResult close(const std::vector<double>& actual, const Matrix& expected, double most);

/// How a batch lies in its allocation.
struct Placement {
  bool transposed = false;
  /// Elements after each line, and before the first.
  std::size_t gap = 0;
  std::size_t offset = 0;
};

/// A batch on the device, with NaNs all around its elements.
template <class T>
class Placed {
 public:
  Placed(aw::Stream& stream, const Matrix& host, const Placement& how = {}) : stream_(stream) {
    const std::size_t lines = how.transposed ? host.columns : host.rows;
    const std::size_t length = how.transposed ? host.rows : host.columns;
    const std::size_t pitch = length + how.gap;
    std::vector<T> all(how.offset + host.count * lines * pitch + 32, std::numeric_limits<T>::quiet_NaN());
    for (std::size_t i = 0; i < host.values.size(); ++i) {
      const std::size_t row = i / host.columns % host.rows;
      const std::size_t column = i % host.columns;
      places_.push_back(how.offset + i / (lines * length) * lines * pitch +
                        (how.transposed ? column * pitch + row : row * pitch + column));
      all[places_.back()] = static_cast<T>(host.values[i]);
    }
    whole_ = aw::upload(stream, all);
    view = whole_.strided({host.count, lines, length},
                          {static_cast<i64>(lines * pitch), static_cast<i64>(pitch), 1}, how.offset);
    if (how.transposed) view = view.matrix_transpose();
  }

  /// Fails the test if anything around the elements changed.
  std::vector<double> read() const {
    std::vector<T> all = aw::download(stream_, whole_);
    std::vector<double> values;
    for (const std::size_t place : places_)
      values.push_back(std::exchange(all[place], std::numeric_limits<T>::quiet_NaN()));
    EXPECT_TRUE(std::ranges::all_of(all, [](T value) {
      return std::is_integral_v<T> ? value == T{} : std::isnan(+value);
    })) << "something wrote outside the output";
    return values;
  }

  aw::View<T> view;

 private:
  aw::Stream& stream_;
  aw::View<T> whole_;
  std::vector<std::size_t> places_;
};

/// A test of products.
class OnEachKernel : public OnDevice {
 protected:
  /// Calls `test` with `stream` set to take each of the device's kernels for that type in turn.
  void for_each_kernel(aw::DType type, const std::function<void()>& test, bool tf32 = false);
  /// Likewise `test(rows, columns, cluster)`, for each tile of the Hopper kernel.
  void for_each_hopper_tile(const std::function<void(int, int, int)>& test);
  bool has_warpgroups() const { return can().matrices.warpgroups; }
  /// For factors and a result of those types.
  double tolerance(aw::DType factors, aw::DType result, bool tf32 = false) const;
};
