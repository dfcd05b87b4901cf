#pragma once

#include "anywarp/operators.hpp"
#include "anywarp/quantise.hpp"

// Matrix products: C = alpha A B + beta C, for A of shape (M, K), B of (K, N) and C of (M, N).
//
// Views give transposes and leading dimensions: `b.transpose()`, `a.slice_axis(1, 0, k)`. Any axes before the
// last two are a batch, and those of A and B broadcast to C's. A and B hold one type of float, or any two of
// FP8, and may both be `Scaled` in blocks that run along K. C holds any float, and overlaps no input.
// Products are summed in double for doubles, and otherwise in float or better: without `tf32`, an H100 or
// H200 multiplies and sums floats as doubles on its FP64 tensor cores, which is faster and at least as
// accurate. A scale of A times one of B is a float, and must stay in its range.

namespace anywarp {

struct GemmOptions {
  /// If it is 0, A and B are not read.
  double alpha = 1;
  /// If it is 0, C is not read.
  double beta = 0;
  /// Lets floats be rounded to 11 significant bits, where tensor cores then multiply them.
  bool tf32 = false;
};

namespace detail {

template <class X>
struct FactorElement;
template <Float T>
struct FactorElement<View<T>> : std::remove_const<T> {};
template <class T>
struct FactorElement<Array<T>> : FactorElement<View<T>> {};
template <class T>
struct FactorElement<MappedArray<T>> : FactorElement<View<T>> {};
template <class T>
struct FactorElement<Scaled<T>> : std::remove_const<T> {};
template <class X>
using factor_element = typename FactorElement<X>::type;

template <class A, class B>
concept Factors = Readable<A> == Readable<B> && (std::is_same_v<factor_element<A>, factor_element<B>> ||
                                                 (Float8<factor_element<A>> && Float8<factor_element<B>>));

template <class T>
concept ProductElement = Float<T> && !std::is_const_v<T>;

template <class F>
concept Epilogue = CustomOperator<F> && !std::is_same_v<F, GemmOptions>;

struct Product {
  RawMatrices a;
  RawMatrices b;
  RawView c;
  GemmOptions options;
  std::optional<RawView> offsets{};
  std::optional<RawView> bias{};
  Function epilogue{};
};

template <class A, class... Bias, class F>
Product with_epilogue(Product product, F& epilogue, const View<Bias>&... bias) {
  using Sum = std::conditional_t<std::is_same_v<factor_element<A>, double>, double, float>;
  product.epilogue = trace_function<Sum, std::remove_const_t<Bias>...>(epilogue);
  (product.bias.emplace(bias.raw()), ...);
  return product;
}

void gemm(Stream& stream, const Product& product);

}  // namespace detail

template <class A, class B, detail::ProductElement T>
  requires detail::Factors<A, B>
void gemm(Stream& stream, const A& a, const B& b, const View<T>& c, const GemmOptions& options = {}) {
  detail::gemm(stream, {detail::raw_matrices(a), detail::raw_matrices(b), c.raw(), options});
}

/// Stores `epilogue(x)` in place of each element `x` of the result, in the same kernel.
template <class A, class B, detail::ProductElement T, detail::Epilogue Epilogue>
  requires detail::Factors<A, B>
void gemm(Stream& stream, const A& a, const B& b, const View<T>& c, Epilogue epilogue,
          const GemmOptions& options = {}) {
  detail::gemm(stream, detail::with_epilogue<A>(
                           {detail::raw_matrices(a), detail::raw_matrices(b), c.raw(), options}, epilogue));
}

/// Stores `epilogue(x, bias)`. The bias broadcasts to C: (N) has one for each column, and (M, 1) for each
/// row.
template <class A, class B, Number Bias, detail::ProductElement T, detail::Epilogue Epilogue>
  requires detail::Factors<A, B>
void gemm(Stream& stream, const A& a, const B& b, const View<Bias>& bias, const View<T>& c, Epilogue epilogue,
          const GemmOptions& options = {}) {
  detail::gemm(stream,
               detail::with_epilogue<A>({detail::raw_matrices(a), detail::raw_matrices(b), c.raw(), options},
                                        epilogue, bias));
}

/// For a mixture of experts. B has shape (G, K, N), and `b.at(g)` multiplies the rows of A from `offsets[g]`
/// up to `offsets[g + 1]` into the same rows of C. Groups may have any length, and other rows are left alone.
template <class A, class B, std::integral Offset, detail::ProductElement T>
  requires detail::Factors<A, B>
void grouped_gemm(Stream& stream, const A& a, const B& b, const View<Offset>& offsets, const View<T>& c,
                  const GemmOptions& options = {}) {
  detail::gemm(stream, {detail::raw_matrices(a), detail::raw_matrices(b), c.raw(), options, offsets.raw()});
}

template <class A, class B, std::integral Offset, detail::ProductElement T, detail::Epilogue Epilogue>
  requires detail::Factors<A, B>
void grouped_gemm(Stream& stream, const A& a, const B& b, const View<Offset>& offsets, const View<T>& c,
                  Epilogue epilogue, const GemmOptions& options = {}) {
  detail::gemm(stream, detail::with_epilogue<A>({detail::raw_matrices(a), detail::raw_matrices(b), c.raw(),
                                                 options, offsets.raw()},
                                                epilogue));
}

/// The bias broadcasts to (G, M, N), so (G, 1, N) gives each group its own.
template <class A, class B, std::integral Offset, Number Bias, detail::ProductElement T,
          detail::Epilogue Epilogue>
  requires detail::Factors<A, B>
void grouped_gemm(Stream& stream, const A& a, const B& b, const View<Offset>& offsets, const View<Bias>& bias,
                  const View<T>& c, Epilogue epilogue, const GemmOptions& options = {}) {
  detail::gemm(stream, detail::with_epilogue<A>({detail::raw_matrices(a), detail::raw_matrices(b), c.raw(),
                                                 options, offsets.raw()},
                                                epilogue, bias));
}

}  // namespace anywarp
