// Fragments on NVIDIA's tensor cores. One of 16 x 16 is two of PTX's 16 x 8, side by side.

#include "codegen/ptx.hpp"

namespace anywarp::codegen {
namespace {

using namespace types;

#define ANYWARP_MMA(name, shape_and_types)                                                  \
  "DEVICE void " name                                                                       \
  "(float* c, const uint* a, const uint* b) {\n"                                            \
  "  asm volatile(\"mma.sync.aligned." shape_and_types                                      \
  " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9},\"\n"                                      \
  R"(               " {%0, %1, %2, %3};" : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]))" \
  "\n"                                                                                      \
  R"(               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));)"  \
  "\n}"

#define ANYWARP_LDMATRIX(name, form)                                                           \
  "DEVICE void " name                                                                          \
  "(uint* r, uint row) {\n"                                                                    \
  "  asm volatile(\"ldmatrix.sync.aligned.m8n8." form                                          \
  ".shared.b16 {%0, %1, %2, %3}, [%4];\"\n"                                                    \
  R"(               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(row) : "memory");)" \
  "\n}"

constexpr Spelling turing_loads[] = {
    {Op::load_rows, any, "load_rows($1, SHARED_ADDRESS(&$M))", ANYWARP_LDMATRIX("load_rows", "x4")},
    {Op::load_rows_transposed, any, "load_columns($1, SHARED_ADDRESS(&$M))",
     ANYWARP_LDMATRIX("load_columns", "x4.trans")},
};

constexpr Spelling halves_of_turing{Op::add_product, only(DType::f16), "mma_f16($0, $1, $2)",
                                    R"(DEVICE void mma_f16(float* c, const uint* a, const uint* b) {
#pragma unroll
  for (int step = 0; step < 4; ++step) {
    const int k = step / 2;
    float* sums = c + step % 2 * 4;
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[2 * k]), "r"(a[2 * k + 1]), "r"(b[step % 2 * 2 + k]));
  }
})"};

constexpr Spelling ampere_products[] = {
    {Op::add_product, only(DType::f16), "mma_f16($0, $1, $2); mma_f16($0 + 4, $1, $2 + 2)",
     ANYWARP_MMA("mma_f16", "m16n8k16.row.col.f32.f16.f16.f32")},
    {Op::add_product, only(DType::bf16), "mma_bf16($0, $1, $2); mma_bf16($0 + 4, $1, $2 + 2)",
     ANYWARP_MMA("mma_bf16", "m16n8k16.row.col.f32.bf16.bf16.f32")},
    {Op::add_product, float32,
     "mma_tf32($0, $1, $2); mma_tf32($0 + 4, $1, $2 + 4); mma_tf32($0, $1 + 4, $2 + 2); mma_tf32($0 + 4, $1 "
     "+ 4, $2 + 6)",
     ANYWARP_MMA("mma_tf32", "m16n8k8.row.col.f32.tf32.tf32.f32")},
};

#undef ANYWARP_MMA
#undef ANYWARP_LDMATRIX

constexpr Spelling doubles_of_ampere{Op::add_product, float64, "mma_f64($0, $1, $2)",
                                     R"(DEVICE void mma_f64(double* c, const double* a, const double* b) {
#pragma unroll
  for (int step = 0; step < 16; ++step) {
    const int k = step / 4, down = step % 2, across = step / 2 % 2;
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(c[4 * across + 2 * down]), "+d"(c[4 * across + 2 * down + 1])
                 : "d"(a[2 * k + down]), "d"(b[4 * across + k]));
  }
})"};

constexpr Spelling doubles_of_hopper{Op::add_product, float64,
                                     "mma_f64($0, $1, $2); mma_f64($0 + 4, $1, $2 + 4)",
                                     R"(DEVICE void mma_f64(double* c, const double* a, const double* b) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0, %1, %2, %3},"
               " {%4, %5, %6, %7, %8, %9, %10, %11}, {%12, %13, %14, %15}, {%0, %1, %2, %3};"
               : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
               : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(a[4]), "d"(a[5]), "d"(a[6]), "d"(a[7]),
                 "d"(b[0]), "d"(b[1]), "d"(b[2]), "d"(b[3]));
})"};

}  // namespace

std::vector<Spelling> ptx_matrix_spellings(int architecture) {
  if (architecture < 75) return {};
  std::vector<Spelling> spellings(std::begin(turing_loads), std::end(turing_loads));
  if (architecture < 80) {
    spellings.push_back(halves_of_turing);
    return spellings;
  }
  spellings.insert(spellings.end(), std::begin(ampere_products), std::end(ampere_products));
  spellings.push_back(architecture >= 90 ? doubles_of_hopper : doubles_of_ampere);
  return spellings;
}

MatrixTypes ptx_matrix_types(int architecture) {
  return {.float16 = architecture >= 75,
          .bfloat16 = architecture >= 80,
          .tf32 = architecture >= 80,
          .float64 = architecture >= 80,
          .float8 = architecture == 90,
          .int8 = architecture >= 75,
          .ptx_architecture = static_cast<unsigned>(architecture),
          .warpgroups = architecture == 90,
          // OpenCL keeps a few bytes before a kernel's own, which are aligned to 1024.
          .warpgroup_shared_memory = architecture == 90 ? 226U << 10 : 0};
}

MatrixTypes cuda_matrix_types(int architecture) {
  MatrixTypes types = ptx_matrix_types(architecture);
  types.clusters = types.encodes_tensor_maps = types.warpgroups;
  if (types.warpgroups) types.warpgroup_shared_memory = 227 << 10;
  return types;
}

}  // namespace anywarp::codegen
