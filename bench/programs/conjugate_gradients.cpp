// Steps of conjugate gradients on a sparse matrix in compressed rows, whose lengths vary.

#include <algorithm>
#include <numeric>
#include <random>

#include "program.hpp"

namespace programs {
namespace {

constexpr int steps = 25;

struct SparseMatrix {
  std::vector<int> starts{0};
  std::vector<int> columns;
  std::vector<double> values;
};

/// The Laplacian of a graph in which each node links to a few that lie near it, with a little more on the
/// diagonal. So it is symmetric and positive definite.
SparseMatrix random_laplacian(int size) {
  std::mt19937 random(1);
  std::vector<std::vector<int>> links(size);
  for (int node = 0; node < size; ++node) {
    for (auto count = 2 + random() % 7; count > 0; --count) {
      const int other = node + 1 + static_cast<int>(random() % 500);
      if (other >= size || std::ranges::count(links[node], other) > 0) continue;
      links[node].push_back(other);
      links[other].push_back(node);
    }
  }
  SparseMatrix matrix;
  for (int row = 0; row < size; ++row) {
    const double diagonal = static_cast<double>(links[row].size()) + 0.01;
    links[row].push_back(row);
    std::ranges::sort(links[row]);
    for (const int column : links[row]) {
      matrix.columns.push_back(column);
      matrix.values.push_back(column == row ? diagonal : -1);
    }
    matrix.starts.push_back(static_cast<int>(matrix.columns.size()));
  }
  return matrix;
}

void multiply(aw::In<int> starts, aw::In<int> columns, aw::In<double> values, aw::In<double> x,
              aw::Out<double> product) {
  const auto row = aw::global_id();
  aw::Var<double> sum = 0;
  aw::for_range(starts[row], starts[row + 1], [&](auto k) { sum += values[k] * x[columns[k]]; });
  product[row] = sum;
}

void multiply_plain(const SparseMatrix& matrix, const std::vector<double>& x, std::vector<double>& product) {
  for (std::size_t row = 0; row < x.size(); ++row) {
    double sum = 0;
    for (int k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k) {
      sum += matrix.values[k] * x[matrix.columns[k]];
    }
    product[row] = sum;
  }
}

double dot_plain(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

std::vector<double> random_loads(int size) {
  std::mt19937 random(2);
  std::vector<double> loads(size);
  for (double& load : loads) load = std::uniform_real_distribution(-1.0, 1.0)(random);
  return loads;
}

class ConjugateGradients final : public Program {
 public:
  ConjugateGradients(aw::Stream& stream, int size)
      : matrix_(random_laplacian(size)),
        plain_loads_(random_loads(size)),
        starts_(aw::upload(stream, matrix_.starts)),
        columns_(aw::upload(stream, matrix_.columns)),
        values_(aw::upload(stream, matrix_.values)),
        loads_(aw::upload(stream, plain_loads_)),
        solution_(stream, size) {}

  void run(aw::Stream& stream) override {
    const aw::Array<double> residual{stream, loads_.size()};
    const aw::Array<double> direction{stream, loads_.size()};
    const aw::Array<double> product{stream, loads_.size()};
    aw::fill(stream, solution_, 0);
    aw::copy(stream, loads_, residual);
    aw::copy(stream, loads_, direction);
    double error = aw::dot(stream, residual, residual).read(stream);
    for (int step = 0; step < steps; ++step) {
      multiply_(stream, {.threads = product.size()}, starts_, columns_, values_, direction, product);
      const double alpha = error / aw::dot(stream, direction, product).read(stream);
      aw::axpy(stream, alpha, direction, solution_);
      aw::axpy(stream, -alpha, product, residual);
      const double before = std::exchange(error, aw::dot(stream, residual, residual).read(stream));
      aw::transform(stream, residual, direction, direction,
                    [&](auto r, auto d) { return r + aw::arg(error / before) * d; });
    }
  }

  void run_plain() override {
    const std::size_t size = plain_loads_.size();
    std::vector<double> residual = plain_loads_;
    std::vector<double> direction = plain_loads_;
    std::vector<double> product(size);
    plain_solution_.assign(size, 0);
    double error = dot_plain(residual, residual);
    for (int step = 0; step < steps; ++step) {
      multiply_plain(matrix_, direction, product);
      const double alpha = error / dot_plain(direction, product);
      for (std::size_t i = 0; i < size; ++i) plain_solution_[i] += alpha * direction[i];
      for (std::size_t i = 0; i < size; ++i) residual[i] -= alpha * product[i];
      const double before = std::exchange(error, dot_plain(residual, residual));
      for (std::size_t i = 0; i < size; ++i) direction[i] = residual[i] + error / before * direction[i];
    }
  }

  bool agrees(aw::Stream& stream) const override {
    const auto far = [](double a, double b) { return !(std::abs(a - b) < 1e-6); };
    return share_that_differ(aw::download(stream, solution_), plain_solution_, far) == 0;
  }

 private:
  SparseMatrix matrix_;
  std::vector<double> plain_loads_, plain_solution_;
  aw::Array<int> starts_, columns_;
  aw::Array<double> values_, loads_, solution_;
  decltype(aw::Kernel{{}, multiply}) multiply_{{.name = "multiply"}, multiply};
};

}  // namespace

std::unique_ptr<Program> make_conjugate_gradients(aw::Stream& stream, double scale) {
  return std::make_unique<ConjugateGradients>(stream, static_cast<int>(std::ceil(100'000 * scale)));
}

}  // namespace programs
