#include <fmt/ranges.h>

#include <ostream>

#include "tensor/support.hpp"

namespace anywarp {
namespace {

template <class T>
std::vector<std::string> texts_of(const Tensor& line) {
  std::vector<std::string> texts;
  for (const T& element : line.to_vector<T>()) texts.push_back(fmt::format("{}", element));
  return texts;
}

std::vector<std::string> element_texts(const Tensor& line) {
  const NumberType type = line.type();
  if (!type.is_complex && type.is_inexact())
    return type == DType::f64 ? texts_of<double>(line) : texts_of<float>(line);
  if (type == DType::u64) return texts_of<u64>(line);
  std::vector<std::string> texts = type.is_complex ? element_texts(np::real(line)) : texts_of<i64>(line);
  const std::vector<std::string> imaginary =
      type.is_complex ? element_texts(np::imag(line)) : std::vector<std::string>{};
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (type.is_boolean()) texts[i] = texts[i] == "0" ? "false" : "true";
    if (type.is_complex)
      texts[i] += fmt::format("{}{}i", imaginary[i].starts_with('-') ? "" : "+", imaginary[i]);
  }
  return texts;
}

std::vector<std::string> row_texts(const Tensor& rows) {
  if (rows.rank() == 1) return element_texts(rows);
  std::vector<std::string> texts;
  for (std::size_t row = 0; row < rows.shape()[0]; ++row) texts.push_back(to_string(rows(row)));
  return texts;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) { return out << to_string(tensor); }

std::string to_string(const Tensor& tensor) {
  constexpr i64 shown_at_each_end = 3;
  constexpr std::size_t longest_whole = 10;
  if (tensor.rank() == 0) return element_texts(tensor)[0];
  if (tensor.shape()[0] <= longest_whole) return fmt::format("[{}]", fmt::join(row_texts(tensor), ", "));
  return fmt::format("[{}, ..., {}]", fmt::join(row_texts(tensor(Slice{0, shown_at_each_end})), ", "),
                     fmt::join(row_texts(tensor(Slice{-shown_at_each_end})), ", "));
}

}  // namespace anywarp
