#include "support/fourier.hpp"

#include <map>
#include <numbers>

namespace {

const Exact& roots_of(std::size_t count) {
  static std::map<std::size_t, Exact> known;
  Exact& roots = known[count];
  while (roots.size() < count)
    roots.push_back(std::polar(
        1.0, -2 * std::numbers::pi * static_cast<double>(roots.size()) / static_cast<double>(count)));
  return roots;
}

Exact transform_line(const Exact& line) {
  const std::size_t count = line.size();
  if (count == 1) return line;
  std::size_t prime = 2;
  while (count % prime != 0) ++prime;
  std::vector<Exact> parts(prime);
  for (std::size_t j = 0; j < count; ++j) parts[j % prime].push_back(line[j]);
  for (Exact& part : parts) part = transform_line(part);
  const Exact& roots = roots_of(count);
  Exact sums(count, NAN);
  for (std::size_t k = 0; k < count; k += prime > 5000 ? 997 : 1) {
    sums[k] = 0;
    for (std::size_t j = 0; j < prime; ++j) sums[k] += parts[j][k % (count / prime)] * roots[j * k % count];
  }
  return sums;
}

}  // namespace

Exact plain_transform(Exact numbers, const aw::Shape& shape, const std::vector<int>& axes) {
  for (const int given : axes) {
    const std::size_t axis = (given + shape.rank()) % shape.rank();
    std::size_t stride = 1;
    for (std::size_t later = axis + 1; later < shape.rank(); ++later) stride *= shape[later];
    for (std::size_t first = 0; first < numbers.size(); ++first) {
      if (first / stride % shape[axis] != 0) continue;
      Exact line(shape[axis]);
      for (std::size_t j = 0; j < line.size(); ++j) line[j] = numbers[first + j * stride];
      line = transform_line(line);
      for (std::size_t j = 0; j < line.size(); ++j) numbers[first + j * stride] = line[j];
    }
  }
  return numbers;
}

double relative_error(const Exact& actual, const Exact& expected) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (std::isnan(expected[i].real())) continue;
    error += std::norm(actual.at(i) - expected[i]);
    size += std::norm(expected[i]);
  }
  return std::sqrt(error / size);
}
