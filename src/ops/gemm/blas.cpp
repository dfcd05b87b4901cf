// The CBLAS is loaded at the first product, since OpenBLAS starts a thread for each core as it loads, which a
// program that never needs it should not pay for.

#include "ops/gemm/blas.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/fail.hpp"
#include "base/fork.hpp"
#include "base/integer.hpp"
#include "base/parallel.hpp"
#include "base/system.hpp"

namespace anywarp::ops {
namespace {

/// Holds off a fork while it lives. OpenBLAS ends its threads before a fork, and hangs if they have work.
class BlasInUse {
 public:
  BlasInUse() {
    const std::lock_guard lock(entrance);
    ++users;
  }
  BlasInUse(const BlasInUse&) = delete;
  BlasInUse& operator=(const BlasInUse&) = delete;
  ~BlasInUse() { --users; }

  static void close() {
    entrance.lock();
    while (users != 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  static void open() { entrance.unlock(); }

 private:
  static inline constinit std::mutex entrance;
  static inline constinit std::atomic<unsigned> users = 0;
};

template <class T>
using CblasGemm = void(int, int, int, int, int, int, T, const T*, int, const T*, int, T, T*, int);

struct Cblas {
  Cblas() {
    // The first is the wheel's way to its own OpenBLAS.
    for (const char* name : {"libanywarp-blas.so", "libopenblas.so.0", "libcblas.so.3", "libblas.so.3"}) {
      library = SharedLibrary::open(name);
      if (library) {
        library->load(std::get<CblasGemm<float>*>(gemm), "cblas_sgemm");
        library->load(std::get<CblasGemm<double>*>(gemm), "cblas_dgemm");
        around_fork(BlasInUse::close, BlasInUse::open);
        return;
      }
    }
    fail(ErrorCode::unsupported, "gemm: the cpu device needs a CBLAS, and none was found: install OpenBLAS");
  }

  std::optional<SharedLibrary> library;
  std::tuple<CblasGemm<float>*, CblasGemm<double>*> gemm;
};

/// A fork cannot wait for the library to load, since OpenBLAS registers a fork handler of its own meanwhile.
const Cblas& cblas() {
  constexpr u64 none = ~u64{0};
  static constinit std::atomic<const Cblas*> loaded = nullptr;
  static constinit std::atomic<u64> loading_in = none;
  if (const Cblas* known = loaded) return *known;
  if (u64 first = none;
      !loading_in.compare_exchange_strong(first, fork_generation()) && first != fork_generation()) {
    fail(
        ErrorCode::unsupported,
        "gemm: this process was forked before its parent had finished loading a CBLAS: fork before the first "
        "product starts, or after it ends");
  }
  try {
    static const Cblas library;
    loaded = &library;
    return library;
  } catch (...) {
    loading_in = none;
    throw;
  }
}

/// Short sides count as longer, since such products wait for memory.
double cost_of_tile(std::size_t m, std::size_t n, std::size_t k) {
  const auto side = [](std::size_t length) { return static_cast<double>(std::max<std::size_t>(length, 64)); };
  return side(m) * side(n) * side(k);
}

/// The largest tile that takes well under a second, and how many matrices of that size do.
BlasShape blas_tile_for(BlasShape whole, std::size_t element_bytes) {
  // BLAS goes along K in shorter steps anyway, so cutting it costs nothing. The cut changes the rounding, so
  // it does not depend on the number of cores.
  constexpr std::size_t least_depth = 1536;
  const double products_of_a_core = 0x1p35 / static_cast<double>(element_bytes);
  const auto halve = [](std::size_t& length) { length = round_up(ceil_div(length, 2), 64); };
  BlasShape tile = whole;
  const auto cost = [&] { return cost_of_tile(tile.m, tile.n, tile.k); };
  while (cost() > products_of_a_core && tile.k > least_depth) halve(tile.k);
  const double products = products_of_a_core * std::clamp(worker_count() / 4, 1U, 4U);
  while (cost() > products) halve(tile.m > tile.n ? tile.m : tile.n);
  tile.matrices = static_cast<std::size_t>(products / cost());
  return tile;
}

template <class T>
T* blas_element(const BlasMatrix<T>& of, std::size_t matrix, std::size_t row, std::size_t column) {
  const std::size_t within =
      of.is_row_major ? row * of.leading_dimension + column : column * of.leading_dimension + row;
  return of.first + static_cast<std::ptrdiff_t>(matrix) * of.matrix_stride + within;
}

}  // namespace

const SharedLibrary& blas_library() { return cblas().library.value(); }

void using_blas(const std::function<void()>& calls) {
  const BlasInUse in_use;
  calls();
}

template <class T>
void multiply_by_blas(BlasShape shape, BlasMatrix<const T> a, BlasMatrix<const T> b, BlasMatrix<T> c, T alpha,
                      T beta) {
  constexpr int cblas_row_major = 101;
  constexpr int cblas_no_transpose = 111;
  constexpr int cblas_transpose = 112;
  CblasGemm<T>* const gemm = std::get<CblasGemm<T>*>(cblas().gemm);
  const BlasShape tile = blas_tile_for(shape, sizeof(T));
  const auto multiply_tile = [&](std::size_t first, std::size_t i, std::size_t j, std::size_t k) {
    const auto extent = [](std::size_t value) { return static_cast<int>(value); };
    interruption_point();
    const BlasInUse in_use;
    for (std::size_t matrix = first; matrix < std::min(first + tile.matrices, shape.matrices); ++matrix) {
      gemm(cblas_row_major, a.is_row_major ? cblas_no_transpose : cblas_transpose,
           b.is_row_major ? cblas_no_transpose : cblas_transpose, extent(std::min(tile.m, shape.m - i)),
           extent(std::min(tile.n, shape.n - j)), extent(std::min(tile.k, shape.k - k)), alpha,
           blas_element(a, matrix, i, k), extent(a.leading_dimension), blas_element(b, matrix, k, j),
           extent(b.leading_dimension), k == 0 ? beta : T{1}, blas_element(c, matrix, i, j),
           extent(c.leading_dimension));
    }
  };
  for (std::size_t first = 0; first < shape.matrices; first += tile.matrices) {
    for (std::size_t i = 0; i < shape.m; i += tile.m) {
      for (std::size_t j = 0; j < shape.n; j += tile.n) {
        multiply_tile(first, i, j, 0);  // It applies beta even if K is zero.
        for (std::size_t k = tile.k; k < shape.k; k += tile.k) multiply_tile(first, i, j, k);
      }
    }
  }
}

template void multiply_by_blas(BlasShape, BlasMatrix<const float>, BlasMatrix<const float>, BlasMatrix<float>,
                               float, float);
template void multiply_by_blas(BlasShape, BlasMatrix<const double>, BlasMatrix<const double>,
                               BlasMatrix<double>, double, double);

}  // namespace anywarp::ops
