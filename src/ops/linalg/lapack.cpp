#include "ops/linalg/lapack.hpp"

#include "base/parallel.hpp"
#include "ops/gemm/blas.hpp"

namespace anywarp::ops {
namespace {

using HostComplex = std::complex<double>;

template <class T>
constexpr bool is_real_number = std::is_same_v<T, double>;

/// A routine of the BLAS's own library, as OpenBLAS has them, or else of a LAPACK beside it.
void* lapack_routine(const char* name) {
  void* routine = nullptr;
  try {
    blas_library().load(routine, name);
  } catch (const Error&) {
    const auto lapack = SharedLibrary::open("liblapack.so.3");
    if (!lapack)
      fail(ErrorCode::unsupported, "eigenvalues and SVD need LAPACK, and none was found: install OpenBLAS");
    lapack->load(routine, name);
  }
  return routine;
}

/// Fortran takes everything by address, then a status, and then the length of each string. No routine here
/// has more than two strings, and a length too many does no harm.
template <class... Arguments>
bool call_fortran(void* routine, Arguments*... arguments) {
  int status = 0;
  interruption_point();
  using_blas([&] {
    reinterpret_cast<void (*)(Arguments*..., int*, std::size_t, std::size_t)>(routine)(arguments..., &status,
                                                                                       1, 1);
  });
  return status == 0;
}

int lapack_count(double count) {
  if (count > std::numeric_limits<int>::max())
    fail(ErrorCode::unsupported, "the matrix is too large for a LAPACK that counts in 32 bits");
  return static_cast<int>(count);
}

/// A routine that is given a length of -1 only writes, in the first element, the length that it wants.
template <class T>
struct Workspace {
  void grow() {
    length = std::max(lapack_count(std::real(memory[0])), 1);
    memory.resize(length);
  }

  std::vector<T> memory = std::vector<T>(1);
  int length = -1;
};

template <class Run, class... T>
bool with_workspaces(const Run& run, Workspace<T>&... workspaces) {
  if (!run()) return false;
  (workspaces.grow(), ...);
  return run();
}

/// For a real matrix, two conjugate eigenvalues share two columns, which hold a real and an imaginary part.
void unpack_conjugate_pairs(std::span<const double> packed, std::span<const HostComplex> values,
                            std::span<HostComplex> vectors) {
  const std::size_t n = values.size();
  for (std::size_t j = 0; j < n; ++j) {
    const double sign = values[j].imag();
    for (std::size_t at = j * n; at < (j + 1) * n; ++at) {
      if (sign > 0) {
        vectors[at] = {packed[at], packed[at + n]};
      } else {
        vectors[at] = sign < 0 ? std::conj(vectors[at - n]) : HostComplex(packed[at]);
      }
    }
  }
}

}  // namespace

template <class T>
bool hermitian_eigenvalues(std::span<T> a, bool upper, std::span<double> values, bool vectors) {
  void* const routine = lapack_routine(is_real_number<T> ? "dsyevd_" : "zheevd_");
  const char* const job = vectors ? "V" : "N";
  const char* const triangle = upper ? "U" : "L";
  const int n = lapack_count(values.size());
  if (vectors) lapack_count(2.0 * n * (n + 3) + 1);  // LAPACK would let the length of its workspace overflow.
  Workspace<T> work;
  Workspace<double> reals;
  Workspace<int> integers;
  const auto run = [&] {
    const auto call = [&](auto*... for_complex) {
      return call_fortran(routine, job, triangle, &n, a.data(), &n, values.data(), work.memory.data(),
                          &work.length, for_complex..., integers.memory.data(), &integers.length);
    };
    return is_real_number<T> ? call() : call(reals.memory.data(), &reals.length);
  };
  return with_workspaces(run, work, reals, integers);
}

template <class T>
bool general_eigenvalues(std::span<T> a, std::span<HostComplex> values, std::span<HostComplex> vectors) {
  void* const routine = lapack_routine(is_real_number<T> ? "dgeev_" : "zgeev_");
  const char* const job = vectors.empty() ? "N" : "V";
  const int n = lapack_count(values.size());
  T* const no_left_vectors = nullptr;
  std::vector<double> reals(2 * values.size());
  Workspace<T> work;
  if constexpr (is_real_number<T>) {
    std::vector<double> packed(vectors.size());
    const auto run = [&] {
      return call_fortran(routine, "N", job, &n, a.data(), &n, reals.data(), reals.data() + n,
                          no_left_vectors, &n, packed.data(), &n, work.memory.data(), &work.length);
    };
    if (!with_workspaces(run, work)) return false;
    for (std::size_t j = 0; j < values.size(); ++j) values[j] = {reals[j], reals[values.size() + j]};
    if (!vectors.empty()) unpack_conjugate_pairs(packed, values, vectors);
    return true;
  } else {
    const auto run = [&] {
      return call_fortran(routine, "N", job, &n, a.data(), &n, values.data(), no_left_vectors, &n,
                          vectors.data(), &n, work.memory.data(), &work.length, reals.data());
    };
    return with_workspaces(run, work);
  }
}

template <class T>
bool singular_values(std::span<T> a, std::size_t rows, std::span<double> values, std::span<T> u,
                     std::span<T> vh) {
  void* const routine = lapack_routine(is_real_number<T> ? "dgesdd_" : "zgesdd_");
  const std::size_t columns = a.size() / rows;
  const bool square = u.size() == rows * rows && vh.size() == columns * columns;
  const char* const job = u.empty() ? "N" : square ? "A" : "S";
  const int m = lapack_count(rows);
  const int n = lapack_count(columns);
  const int vh_rows = square ? n : std::min(m, n);
  // These lengths are the ones that the routines' documentation asks for.
  const double least = std::min(m, n);
  const double most = std::max(m, n);
  const double real_length = least * (u.empty() ? 7 : std::max(5 * least + 7, 2 * (most + least) + 1));
  if (!u.empty()) lapack_count(least * (4 * least + 7) + most);
  std::vector<double> reals(is_real_number<T> ? 0 : lapack_count(real_length));
  std::vector<int> integers(8 * values.size());
  Workspace<T> work;
  const auto run = [&] {
    const auto call = [&](auto*... for_complex) {
      return call_fortran(routine, job, &m, &n, a.data(), &m, values.data(), u.data(), &m, vh.data(),
                          &vh_rows, work.memory.data(), &work.length, for_complex..., integers.data());
    };
    return is_real_number<T> ? call() : call(reals.data());
  };
  return with_workspaces(run, work);
}

#define ANYWARP_INSTANTIATE(T)                                                                     \
  template bool hermitian_eigenvalues(std::span<T>, bool, std::span<double>, bool);                \
  template bool general_eigenvalues(std::span<T>, std::span<HostComplex>, std::span<HostComplex>); \
  template bool singular_values(std::span<T>, std::size_t, std::span<double>, std::span<T>, std::span<T>);
ANYWARP_INSTANTIATE(double)
ANYWARP_INSTANTIATE(HostComplex)
#undef ANYWARP_INSTANTIATE

}  // namespace anywarp::ops
