#include "tensor/nn/operands.hpp"

namespace anywarp::tensor {

bool broadcasts_to(const Shape& shape, const Shape& target) {
  return shape.rank() <= target.rank() &&
         std::equal(shape.begin(), shape.end(), target.end() - shape.rank(),
                    [](std::size_t own, std::size_t wanted) { return own == wanted || own == 1; });
}

void require_floats(std::string_view op, std::string_view name, const Tensor& x) {
  if (!x.type().is_inexact() || x.type().is_complex)
    refuse(Refusal::type, "{}: expected {} to hold floats, but got {}", op, name, name_of(x.type()));
}

void require_shape(std::string_view op, std::string_view name, const Tensor& x, const Shape& shape) {
  if (x.shape() != shape)
    reject("{}: expected {} to have the shape {}, but got {}", op, name, to_string(shape),
           to_string(x.shape()));
}

void require_broadcast(std::string_view op, std::string_view name, const Tensor& x, const Shape& shape) {
  if (!broadcasts_to(x.shape(), shape))
    reject("{}: expected {} to broadcast to the shape {}, but got {}", op, name, to_string(shape),
           to_string(x.shape()));
}

void require_gradient(std::string_view op, const Tensor& grad, const Shape& shape) {
  require_floats(op, "the gradient", grad);
  require_shape(op, "the gradient", grad, shape);
}

std::size_t spatial_rank(std::string_view op, const Shape& shape) {
  if (shape.rank() < 3) reject("{}: expected the shape (N, C, spatial...), but got {}", op, to_string(shape));
  return shape.rank() - 2;
}

std::vector<int> axes_from(std::size_t first, std::size_t rank) {
  std::vector<int> axes;
  for (std::size_t axis = first; axis < rank; ++axis) axes.push_back(static_cast<int>(axis));
  return axes;
}

std::vector<i64> for_each_axis(std::string_view op, std::string_view name, const nn::PerAxis& given,
                               std::size_t rank, i64 least, std::optional<i64> usual) {
  constexpr i64 most = std::numeric_limits<i32>::max();
  if (given.empty() && usual) return std::vector(rank, *usual);
  if (given.size() != 1 && given.size() != rank)
    reject("{}: expected {} to be one number, or one for each of {} axes, but got {}", op, name, rank,
           given.size());
  for (const i64 number : given) {
    if (number < least || number > most)
      reject("{}: expected {} to be from {} to {}, but got {}", op, name, least, most, number);
  }
  return given.size() == rank ? given : std::vector(rank, given[0]);
}

}  // namespace anywarp::tensor
