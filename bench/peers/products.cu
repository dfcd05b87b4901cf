// cuBLAS is column-major, so it computes the transpose of C, with B as its first factor.

#include <cublasLt.h>

#include <algorithm>

#include "card.cuh"

namespace bench {
namespace {

struct Type {
  cudaDataType factors;
  std::size_t factor_bytes;
  cudaDataType result;
  std::size_t result_bytes;
  cublasComputeType_t compute;
};

const std::map<std::string, Type> types{
    {"f64", {CUDA_R_64F, 8, CUDA_R_64F, 8, CUBLAS_COMPUTE_64F}},
    {"f32", {CUDA_R_32F, 4, CUDA_R_32F, 4, CUBLAS_COMPUTE_32F}},
    {"tf32", {CUDA_R_32F, 4, CUDA_R_32F, 4, CUBLAS_COMPUTE_32F_FAST_TF32}},
    {"f16", {CUDA_R_16F, 2, CUDA_R_16F, 2, CUBLAS_COMPUTE_32F}},
    {"bf16", {CUDA_R_16BF, 2, CUDA_R_16BF, 2, CUBLAS_COMPUTE_32F}},
    {"fp8", {CUDA_R_8F_E4M3, 1, CUDA_R_16BF, 2, CUBLAS_COMPUTE_32F}}};

struct Operands {
  explicit Operands(const PeerProduct& product)
      : type(types.at(product.type)),
        a(PeerInput{product.a, type.factor_bytes * product.batch * product.m * product.k}),
        b(PeerInput{product.b, type.factor_bytes * product.batch * product.n * product.k}),
        c(type.result_bytes * product.batch * product.m * product.n) {}

  Type type;
  OnCard<char> a;
  OnCard<char> b;
  OnCard<char> c;
};

Peer plain(const PeerProduct& p, const Operands& on) {
  return blas_peer([=](cublasHandle_t blas) {
    const double doubles[] = {1, 0};
    const float floats[] = {1, 0};
    const auto constant = [&](int i) -> const void* {
      return p.type == "f64" ? static_cast<const void*>(doubles + i) : floats + i;
    };
    const cublasOperation_t of_b = p.b_along_k ? CUBLAS_OP_T : CUBLAS_OP_N;
    const cublasOperation_t of_a = p.a_along_k ? CUBLAS_OP_N : CUBLAS_OP_T;
    if (p.batch > 1) {
      return cublasGemmStridedBatchedEx(
          blas, of_b, of_a, p.n, p.m, p.k, constant(0), on.b.get(), on.type.factors, p.b_along_k ? p.k : p.n,
          1LL * p.n * p.k, on.a.get(), on.type.factors, p.a_along_k ? p.k : p.m, 1LL * p.m * p.k, constant(1),
          on.c.get(), on.type.result, p.n, 1LL * p.m * p.n, p.batch, on.type.compute, CUBLAS_GEMM_DEFAULT);
    }
    return cublasGemmEx(blas, of_b, of_a, p.n, p.m, p.k, constant(0), on.b.get(), on.type.factors,
                        p.b_along_k ? p.k : p.n, on.a.get(), on.type.factors, p.a_along_k ? p.k : p.m,
                        constant(1), on.c.get(), on.type.result, p.n, on.type.compute, CUBLAS_GEMM_DEFAULT);
  });
}

template <class Object, class... Parameters, class... Arguments>
std::shared_ptr<Object> make(cublasStatus_t (*create)(Object**, Parameters...),
                             cublasStatus_t (*destroy)(Object*), Arguments... arguments) {
  Object* object = nullptr;
  check(create(&object, arguments...));
  return {object, destroy};
}

double median_seconds(const Peer& peer) {
  std::vector<double> seconds(7);
  std::generate(seconds.begin(), seconds.end(), peer.run);
  std::sort(seconds.begin(), seconds.end());
  return seconds[seconds.size() / 2];
}

/// The fastest of the algorithms that cuBLASLt proposes.
Peer block_scaled(const PeerProduct& p, const Operands& on) {
  const std::size_t blocks = p.k / 128;
  const OnCard<float> a_scales(PeerInput{p.a_scales, blocks * p.m});
  const OnCard<float> b_scales(PeerInput{p.b_scales, blocks * ((p.n + 127) / 128)});
  const OnCard<char> scratch(64 << 20);
  const std::size_t room = scratch.count;

  const auto library = make(cublasLtCreate, cublasLtDestroy);
  const auto call = make(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, on.type.compute, CUDA_R_32F);
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    check(cublasLtMatmulDescSetAttribute(call.get(), attribute, &value, sizeof value));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F);
  set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, b_scales.get());
  set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F);
  set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, a_scales.get());
  const auto layout = [](cudaDataType type, int rows, int columns) {
    return make(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, type, rows, columns, rows);
  };
  const auto a = layout(on.type.factors, p.k, p.m);
  const auto b = layout(on.type.factors, p.k, p.n);
  const auto c = layout(on.type.result, p.n, p.m);

  const auto wishes = make(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
  check(cublasLtMatmulPreferenceSetAttribute(wishes.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &room,
                                             sizeof room));
  std::vector<cublasLtMatmulHeuristicResult_t> proposals(8);
  int proposed = 0;
  check(cublasLtMatmulAlgoGetHeuristic(library.get(), call.get(), b.get(), a.get(), c.get(), c.get(),
                                       wishes.get(), static_cast<int>(proposals.size()), proposals.data(),
                                       &proposed));
  proposals.resize(proposed);

  std::map<double, Peer> by_time;
  for (const auto& proposal : proposals) {
    const Peer peer =
        timed("cuBLASLt " + std::to_string(cublasLtGetVersion()),
              [=, one = 1.0F, zero = 0.0F, kept_alive = std::pair(a_scales, b_scales)] {
                check(cublasLtMatmul(library.get(), call.get(), &one, on.b.get(), b.get(), on.a.get(),
                                     a.get(), &zero, on.c.get(), c.get(), on.c.get(), c.get(), &proposal.algo,
                                     scratch.get(), room, nullptr));
              });
    by_time.emplace(median_seconds(peer), peer);
  }
  if (by_time.empty())
    throw std::runtime_error("cuBLASLt has no block-scaled product for this card and shape");
  return by_time.begin()->second;
}

}  // namespace

Peer make_peer(const PeerProduct& product, const std::string& card) {
  if (!select_card(card)) return {};
  const Operands operands(product);
  Peer peer = product.type == "fp8" ? block_scaled(product, operands) : plain(product, operands);
  peer.download = [c = operands.c](void* to) {
    check(cudaMemcpy(to, c.get(), c.count, cudaMemcpyDeviceToHost));
  };
  return peer;
}

}  // namespace bench
