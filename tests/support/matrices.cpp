#include "support/matrices.hpp"

Matrix random_matrix(std::size_t count, std::size_t rows, std::size_t columns, aw::DType type,
                     std::mt19937_64& bits) {
  Matrix matrix(count, rows, columns);
  std::normal_distribution<double> normal;
  aw::visit_dtype(type, [&]<class T>(T) {
    for (double& value : matrix.values) value = static_cast<double>(static_cast<T>(normal(bits)));
  });
  return matrix;
}

Matrix serial_product(const Matrix& a, const Matrix& b) {
  Matrix c(std::max(a.count, b.count), a.rows, b.columns);
  for (std::size_t matrix = 0; matrix < c.count; ++matrix) {
    for (std::size_t row = 0; row < c.rows; ++row) {
      for (std::size_t k = 0; k < a.columns; ++k) {
        for (std::size_t column = 0; column < c.columns; ++column)
          c.at(matrix, row, column) += a.at(matrix, row, k) * b.at(matrix, k, column);
      }
    }
  }
  return c;
}

// Short rows are taken together, since one small sum may have a large relative error.
testing::AssertionResult close(const std::vector<double>& actual, const Matrix& expected, double most) {
  if (actual.size() != expected.values.size()) return testing::AssertionFailure() << "the sizes differ";
  const std::size_t step = std::max<std::size_t>(expected.columns, 32);
  for (std::size_t first = 0; first < actual.size(); first += step) {
    double error = 0;
    double norm = 0;
    const std::size_t end = std::min(first + step, actual.size());
    for (std::size_t i = end - std::min(step, end); i < end; ++i) {
      error += std::pow(actual[i] - expected.values[i], 2);
      norm += std::pow(expected.values[i], 2);
    }
    if (!(error <= most * most * norm)) {
      return testing::AssertionFailure() << "row " << first / expected.columns << " has a relative error of "
                                         << std::sqrt(error / norm) << ", above " << most;
    }
  }
  return testing::AssertionSuccess();
}

void OnEachKernel::for_each_kernel(aw::DType type, const std::function<void()>& test, bool tf32) {
  if (type == aw::DType::f64 && !can().float64) return;
  std::vector<aw::Tuning> kernels{{}};
  const bool native = device.info().api == aw::Api::cpu && GetParam().options.restrictions.native_paths;
  if (!native && (type != aw::DType::f32 || tf32)) {
    if (has_warpgroups()) kernels.push_back({{"hopper_gemm.use", 0}});
    const bool has_tensor_cores = can().matrices.has(aw::size_of(type) == 1 ? aw::DType::f16 : type);
    if (has_tensor_cores) kernels.push_back({{"hopper_gemm.use", 0}, {"fragment_gemm.use", 0}});
  }
  for (const aw::Tuning& knobs : kernels) {
    SCOPED_TRACE(std::string(aw::name_of(type)) + " with " + testing::PrintToString(knobs));
    stream = tuned(knobs);
    test();
  }
}

void OnEachKernel::for_each_hopper_tile(const std::function<void(int, int, int)>& test) {
  for (const int columns : {16, 32, 64, 128, 192, 256}) {
    for (const auto& [rows, cluster] : {std::pair(64, 1), {128, 1}, {128, 2}}) {
      const aw::Tuning knobs{{"hopper_gemm.rows", rows},
                             {"hopper_gemm.columns", columns},
                             {"hopper_gemm.cluster", cluster},
                             {"hopper_gemm.pieces", 1},
                             {"hopper_gemm.stages", 3}};
      SCOPED_TRACE(testing::PrintToString(knobs));
      stream = tuned(knobs);
      test(rows, columns, cluster);
    }
  }
}

double OnEachKernel::tolerance(aw::DType factors, aw::DType result, bool tf32) const {
  const double rounding = aw::visit_dtype(
      result, []<class T>(T) { return static_cast<double>(std::numeric_limits<T>::epsilon()) / 2; });
  if (factors == aw::DType::f64) return 1e-14 + rounding;
  // Tensor cores cut their sums short, and those for FP8 keep about 14 bits.
  if (tf32 || (aw::size_of(factors) == 1 && has_warpgroups())) return 1e-3 + rounding;
  return (factors != aw::DType::f32 && device.info().kind < aw::DeviceKind::cpu ? 3e-5 : 3e-6) + rounding;
}
