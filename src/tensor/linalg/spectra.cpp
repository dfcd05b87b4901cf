// Eigenvalues and singular values, which LAPACK finds on the host. As in NumPy, it works in double precision.

#include "ops/linalg/lapack.hpp"
#include "tensor/linalg/matrices.hpp"

namespace anywarp::tensor {
namespace {

template <class T>
using SingleOf = std::conditional_t<std::is_same_v<T, double>, float, std::complex<float>>;

template <class From, class To>
void transpose_each(std::span<const From> from, std::span<To> to, std::size_t lines, std::size_t length) {
  constexpr std::size_t lines_at_once = 16;
  for (std::size_t start = 0; start < from.size(); start += lines * length) {
    for (std::size_t first = 0; first < lines; first += lines_at_once) {
      for (std::size_t j = 0; j < length; ++j) {
        for (std::size_t i = first; i < std::min(first + lines_at_once, lines); ++i)
          to[start + j * lines + i] = static_cast<To>(from[start + i * length + j]);
      }
    }
  }
}

/// A batch of column-major matrices on the host. It converts there, since a device may have no doubles.
template <class T>
class HostMatrices {
 public:
  HostMatrices(const Shape& batch, std::size_t rows, std::size_t columns)
      : batch_(batch), rows_(rows), columns_(columns), elements_(in_batch(batch, {rows, columns}).size()) {}

  explicit HostMatrices(const Tensor& x) : HostMatrices(batch_shape(x), row_count(x), column_count(x)) {
    if (x.type().part == DType::f32) {
      transpose_each<SingleOf<T>, T>(x.to_vector<SingleOf<T>>(), elements_, rows_, columns_);
    } else {
      transpose_each<T, T>(x.to_vector<T>(), elements_, rows_, columns_);
    }
  }

  /// The number of matrices, or zero if they are empty.
  std::size_t count() const { return elements_.empty() ? 0 : batch_.size(); }
  std::span<T> operator[](std::size_t matrix) {
    return std::span(elements_).subspan(matrix * rows_ * columns_, rows_ * columns_);
  }

  /// On the device of `model`, in the precision in which that is factored.
  Tensor uploaded_like(const Tensor& model) const {
    return model.type().part == DType::f32 ? upload_as<SingleOf<T>>(model) : upload_as<T>(model);
  }
  /// Likewise, for matrices of one row.
  Tensor vectors_like(const Tensor& model) const { return np::squeeze(uploaded_like(model), -2); }

 private:
  template <class Stored>
  Tensor upload_as(const Tensor& model) const {
    std::vector<Stored> row_major(elements_.size());
    transpose_each<T, Stored>(elements_, row_major, columns_, rows_);
    Stream stream = model.stream();
    return np::upload_raw(stream, row_major.data(), in_batch(batch_, {rows_, columns_}),
                          number_type_of<Stored>);
  }

  Shape batch_;
  std::size_t rows_;
  std::size_t columns_;
  std::vector<T> elements_;
};

template <class T>
bool is_finite_number(const T& x) {
  return std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
}

template <class T>
bool has_finite_triangle(std::span<T> a, std::size_t side, bool upper) {
  for (std::size_t j = 0; j < side; ++j) {
    const std::span<T> column = a.subspan(j * side, side);
    if (!std::ranges::all_of(upper ? column.first(j + 1) : column.subspan(j), is_finite_number<T>))
      return false;
  }
  return true;
}

void require_converged(std::string_view function, bool converged) {
  if (!converged) refuse(Refusal::linear_algebra, "{}: the iteration did not converge", function);
}

/// LAPACK may never return from a matrix that is not finite.
void require_finite(std::string_view function, bool finite) {
  if (!finite) refuse(Refusal::linear_algebra, "{}: a matrix holds an infinity or NaN", function);
}

template <class T>
np::linalg::EigResult decompose_hermitian(std::string_view function, const Tensor& a, bool upper,
                                          bool vectors) {
  HostMatrices<T> matrices(a);
  HostMatrices<double> values(batch_shape(a), 1, row_count(a));
  for (std::size_t i = 0; i < matrices.count(); ++i) {
    require_finite(function, has_finite_triangle(matrices[i], row_count(a), upper));
    require_converged(function, ops::hermitian_eigenvalues(matrices[i], upper, values[i], vectors));
  }
  return {values.vectors_like(a), vectors ? matrices.uploaded_like(a) : Tensor()};
}

template <class T>
np::linalg::EigResult decompose_general(std::string_view function, const Tensor& a, bool vectors) {
  HostMatrices<T> matrices(a);
  HostMatrices<std::complex<double>> values(batch_shape(a), 1, row_count(a));
  HostMatrices<std::complex<double>> right(batch_shape(a), row_count(a), vectors ? row_count(a) : 0);
  for (std::size_t i = 0; i < matrices.count(); ++i) {
    require_finite(function, std::ranges::all_of(matrices[i], is_finite_number<T>));
    require_converged(function, ops::general_eigenvalues(matrices[i], values[i], right[i]));
  }
  return {values.vectors_like(a), vectors ? right.uploaded_like(a) : Tensor()};
}

enum class SingularVectors : u8 { none, reduced, full };

template <class T>
np::linalg::SvdResult decompose_singular(std::string_view function, const Tensor& a, SingularVectors wanted) {
  const std::size_t rows = row_count(a);
  const std::size_t columns = column_count(a);
  const std::size_t count = std::min(rows, columns);
  const auto vectors_for = [&](std::size_t side) -> std::size_t {
    if (wanted == SingularVectors::none) return 0;
    return wanted == SingularVectors::full ? side : count;
  };
  HostMatrices<T> matrices(a);
  HostMatrices<double> values(batch_shape(a), 1, count);
  HostMatrices<T> u(batch_shape(a), rows, vectors_for(rows));
  HostMatrices<T> vh(batch_shape(a), vectors_for(columns), columns);
  for (std::size_t i = 0; i < matrices.count(); ++i) {
    require_finite(function, std::ranges::all_of(matrices[i], is_finite_number<T>));
    require_converged(function, ops::singular_values(matrices[i], rows, values[i], u[i], vh[i]));
  }
  if (wanted == SingularVectors::none) return {{}, values.vectors_like(a), {}};
  np::linalg::SvdResult result{u.uploaded_like(a), values.vectors_like(a), vh.uploaded_like(a)};
  if (count == 0) {  // Any basis will do for a matrix with no elements.
    result.u = identity_like(result.u, result.u.type());
    result.vh = identity_like(result.vh, result.vh.type());
  }
  return result;
}

np::linalg::EigResult hermitian_spectrum(std::string_view function, const Tensor& a, bool upper,
                                         bool vectors) {
  require_square(function, a);
  return factored_type(function, a).is_complex
             ? decompose_hermitian<std::complex<double>>(function, a, upper, vectors)
             : decompose_hermitian<double>(function, a, upper, vectors);
}

np::linalg::EigResult general_spectrum(std::string_view function, const Tensor& a, bool vectors) {
  require_square(function, a);
  return factored_type(function, a).is_complex ? decompose_general<std::complex<double>>(function, a, vectors)
                                               : decompose_general<double>(function, a, vectors);
}

np::linalg::SvdResult singular_spectrum(std::string_view function, const Tensor& a, SingularVectors wanted) {
  require_matrices(function, a);
  return factored_type(function, a).is_complex ? decompose_singular<std::complex<double>>(function, a, wanted)
                                               : decompose_singular<double>(function, a, wanted);
}

}  // namespace
}  // namespace anywarp::tensor

namespace anywarp::np::linalg {

using namespace tensor;

EigResult eig(const Tensor& a) { return general_spectrum("eig", a, true); }

Tensor eigvals(const Tensor& a) { return general_spectrum("eigvals", a, false).eigenvalues; }

EigResult eigh(const Tensor& a, bool upper) { return hermitian_spectrum("eigh", a, upper, true); }

Tensor eigvalsh(const Tensor& a, bool upper) {
  return hermitian_spectrum("eigvalsh", a, upper, false).eigenvalues;
}

SvdResult svd(const Tensor& a, bool full_matrices) {
  return singular_spectrum("svd", a, full_matrices ? SingularVectors::full : SingularVectors::reduced);
}

Tensor svdvals(const Tensor& a) { return singular_spectrum("svdvals", a, SingularVectors::none).s; }

}  // namespace anywarp::np::linalg
