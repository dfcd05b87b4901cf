// Arithmetic, against the host's: the toolkit gives most of these functions to both.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <mma.h>

#include <cfenv>
#include <cmath>
#include <cstring>
#include <random>

#include "check.cuh"

using u64 = unsigned long long;
constexpr int count = 2048;

template <class To, class From>
__host__ __device__ To bits_as(From from) {
  To to{};
  memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

template <class T, class Result, class Function>
__global__ void apply(const T* in, Result* out, Function function) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = function(in[i], in[(i + 1) % count], in[(i + 7) % count]);
}

/// Floats agree within `tolerance`, relative to the host's, and any two NaNs do.
template <class T, class OnDevice, class OnHost>
bool agree(const T* in, OnDevice on_device, OnHost on_host, double tolerance = 0) {
  using Result = decltype(on_host(*in, *in, *in));
  static Result* const out = managed<Result>(count);
  apply<<<count / 128, 128>>>(in, out, on_device);
  return ran() && for_all(count, [&](int i) {
           const Result expected = on_host(in[i], in[(i + 1) % count], in[(i + 7) % count]);
           return out[i] == expected || (out[i] != out[i] && expected != expected) ||
                  (tolerance > 0 &&
                   std::abs(double(out[i]) - double(expected)) <= tolerance * std::abs(double(expected)));
         });
}

#define FUNCTION(T, ...) \
  (T a, T b, T c) { return __VA_ARGS__; }
#define AS_ON_HOST(T, in, device, host, ...) \
  CHECK(agree(in, [] __device__ FUNCTION(T, device), [] FUNCTION(T, host), ##__VA_ARGS__))
#define SAME(T, in, both, ...) AS_ON_HOST(T, in, both, both, ##__VA_ARGS__)

template <class Compute>
auto rounded(int mode, Compute compute) {
  std::fesetround(mode);
  volatile auto result = compute();
  std::fesetround(FE_TONEAREST);
  return result;
}
#define ROUNDED(mode, T, expression)                                                        \
  rounded(mode, [a = &a, b = &b, c = &c] {                                                  \
    return [](volatile T a, volatile T b, volatile T c) { return expression; }(*a, *b, *c); \
  })

void check_integers(const u64* in) {
  SAME(u64, in, a * b + (c >> b % 64) - (a << c % 64) + a / (b | 1) + c % (a >> 40 | 1));
  SAME(u64, in, u64((long long)a / ((long long)b >> 20 | 3) + ((long long)c >> a % 64)));
  SAME(u64, in, u64(int(a) % (int(b) >> 12 | 3)) + u64(int(a)) * int(c) + u64(unsigned(a)) * unsigned(b));
  SAME(u64, in,
       u64(short(a) * (signed char)b + (unsigned short)c / ((unsigned char)a | 1)) + (short(a) < short(b)));
  SAME(u64, in, u64(((unsigned __int128)a * b + ((unsigned __int128)c << 64 | a) - b) >> 50));
  AS_ON_HOST(u64, in, __mul64hi(a, b) + u64(__mulhi(a, c)),
             u64(__int128((long long)a) * (long long)b >> 64) + u64((long long)int(a) * int(c) >> 32));
  AS_ON_HOST(u64, in, __popcll(a) + 100 * __clzll(b | 1) + 10000 * __ffs(c),
             __builtin_popcountll(a) + 100 * __builtin_clzll(b | 1) + 10000 * __builtin_ffs(c));
  AS_ON_HOST(u64, in, __brev(a) >> b % 32 & 1, unsigned(a) >> (31 - b % 32) & 1);
  AS_ON_HOST(u64, in, __funnelshift_l(a, b, c), unsigned((b << 32 | unsigned(a)) << c % 32 >> 32));
  AS_ON_HOST(u64, in, __byte_perm(a, b, c % 8) & 255, unsigned((b << 32 | unsigned(a)) >> c % 8 * 8 & 255));
  AS_ON_HOST(u64, in, __sad(a, b, c), unsigned(std::abs((long long)int(a) - int(b)) + c));
  AS_ON_HOST(u64, in, __vadd2(a, b), unsigned((a + b & 0xFFFF) | (a >> 16) + (b >> 16) << 16));
  AS_ON_HOST(u64, in, __vsadu4(a & 0xFF00, b & 0xFF00),
             unsigned(std::abs(int(a >> 8 & 255) - int(b >> 8 & 255))));
  SAME(u64, in, __vimax_s16x2_relu(a, b));
  AS_ON_HOST(u64, in, __mul24(a, b), int((long long)(int(a << 8) >> 8) * (int(b << 8) >> 8)));
  AS_ON_HOST(u64, in, __dp4a(int(a & 0xFFFF), int(b), 5),
             (signed char)a * (signed char)b + (signed char)(a >> 8) * (signed char)(b >> 8) + 5);
}

void check_floats(const float* in, const double* wide, const u64* integers) {
  SAME(float, in, fmaf(a, b, c) / sqrtf(fabsf(b)) - fmaxf(floorf(a), rintf(c)));
  SAME(float, in, (a < b) + 2 * !(a >= c) + 4 * (a != b) + 8 * isnan(a) + 16 * isinf(c));
  SAME(float, in, sinf(a), 3e-7);
  SAME(float, in, logf(b), 3e-7);
  SAME(float, in, powf(fabsf(a), 0.7f), 5e-7);
  SAME(float, in, fmodf(a, b));
  SAME(double, wide, cos(a), 5e-16);
  SAME(double, wide, atan2(a, b), 5e-16);
  SAME(double, wide, cbrt(a), 1e-15);
  SAME(u64, integers, float(a) + double((long long)b));
  AS_ON_HOST(float, in, __fadd_rz(a, b), ROUNDED(FE_TOWARDZERO, float, a + b));
  AS_ON_HOST(float, in, __fmaf_ru(a, b, c), ROUNDED(FE_UPWARD, float, fmaf(a, b, c)));
  AS_ON_HOST(double, wide, __ddiv_rd(a, b), ROUNDED(FE_DOWNWARD, double, a / b));
  AS_ON_HOST(double, wide, __double2float_ru(a), ROUNDED(FE_UPWARD, double, float(a)));
  AS_ON_HOST(u64, integers, __ll2float_rd(a), ROUNDED(FE_DOWNWARD, u64, float((long long)a)));
  AS_ON_HOST(float, in, __float2int_rd(a),
             a != a ? 0 : int(std::min(std::max(std::floor(double(a)), -0x1p31), 0x1p31 - 1)));
  AS_ON_HOST(float, in, __saturatef(a), a > 0 ? std::min(a, 1.0f) : 0.0f);
}

void check_small_floats(const float* in) {
  SAME(float, in, float(half(a) * half(b)) + float(__hmax(half(a), half(c))));
  SAME(float, in, float(__float2half_rz(a)) + float(__float2half_ru(b)));
  SAME(float, in, float(nv_bfloat16(a) + nv_bfloat16(b)) + float(__float2bfloat16_rd(c)));
  SAME(float, in, __high2float(__hadd2(__floats2half2_rn(a, b), __floats2half2_rn(c, a))));
  SAME(float, in, __low2float(__hlt2(__floats2half2_rn(a, b), __floats2half2_rn(c, a))));
  SAME(float, in, float(__nv_fp8_e4m3(a)) + float(__nv_fp8_e5m2(b)));
}

struct Totals {
  float sum;
  double wide_sum;
  half2 pair;
  int least;
  unsigned wrapped;
  u64 bits;
};

__global__ void update(Totals* totals) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&totals->sum, 0.5f);
  atomicAdd(&totals->wide_sum, double(i));
  atomicAdd(&totals->pair, __floats2half2_rn(1, -2));
  atomicMin(&totals->least, -i);
  atomicInc(&totals->wrapped, 99);
  atomicXor(&totals->bits, u64(i == 77) << 40);
}

namespace wmma = nvcuda::wmma;

template <int M, int N, int K, class Factor, class LayoutA, class LayoutB, class T, class Sum>
__global__ void multiply(const T* a, const T* b, Sum* c) {
  wmma::fragment<wmma::matrix_a, M, N, K, Factor, LayoutA> left;
  wmma::fragment<wmma::matrix_b, M, N, K, Factor, LayoutB> right;
  wmma::fragment<wmma::accumulator, M, N, K, Sum> sum;
  load_matrix_sync(left, a, 32);
  load_matrix_sync(right, b, 32);
  load_matrix_sync(sum, c, 32, wmma::mem_col_major);
  mma_sync(sum, left, right, sum);
  for (Sum& element : sum.x) element = element + element;
  store_matrix_sync(c + 1024, sum, 32, wmma::mem_row_major);
}

template <int M, int N, int K, class T, class Sum, class LayoutA, class LayoutB, class Factor = T>
bool multiplies() {
  T *a = managed<T>(2048), *b = a + 1024;
  Sum* c = managed<Sum>(2048);
  for (int i = 0; i < 2048; ++i) a[i] = T(float(std::rand() % 7 - 3)), c[i] = Sum(float(i % 11));
  multiply<M, N, K, Factor, LayoutA, LayoutB><<<1, 32>>>(a, b, c);
  const auto at = [](const T* matrix, bool by_rows, int row, int column) {
    return float(matrix[by_rows ? 32 * row + column : 32 * column + row]);
  };
  return ran() && for_all(M * N, [&](int i) {
           float sum = c[i % N * 32 + i / N];
           for (int k = 0; k < K; ++k)
             sum += at(a, std::is_same_v<LayoutA, wmma::row_major>, i / N, k) *
                    at(b, std::is_same_v<LayoutB, wmma::row_major>, k, i % N);
           return float(c[1024 + i / N * 32 + i % N]) == 2 * sum;
         });
}

int main() {
  std::mt19937_64 bits(1);
  u64* integers = managed<u64>(count);
  float* floats = managed<float>(count);
  double* doubles = managed<double>(count);
  const double special[] = {0, -0.0, 1, INFINITY, -INFINITY, NAN, 65520, 3e9, 1e-7};
  for (int i = 0; i < count; ++i) {
    integers[i] = bits() >> (i % 3 == 0 ? bits() % 64 : 0);
    floats[i] = doubles[i] =
        i % 16 == 0 ? special[bits() % 9] : std::ldexp(double((long long)bits()), int(bits() % 32) - 75);
  }
  check_integers(integers);
  check_floats(floats, doubles, integers);
  check_small_floats(floats);

  Totals* totals = managed<Totals>(1);
  update<<<8, 128>>>(totals);
  CHECK(ran() && totals->sum == 512 && totals->wide_sum == 1023 * 512 && __high2float(totals->pair) == -2048);
  CHECK(totals->least == -1023 && totals->wrapped == 24 && totals->bits == 1ull << 40);

  using wmma::col_major, wmma::row_major;
  CHECK(multiplies<16, 16, 16, half, float, row_major, col_major>());
  CHECK(multiplies<32, 8, 16, half, half, col_major, row_major>());
  CHECK(multiplies<8, 32, 16, nv_bfloat16, float, col_major, col_major>());
  CHECK(multiplies<16, 16, 8, float, float, row_major, row_major, wmma::precision::tf32>());
  CHECK(multiplies<8, 8, 4, double, double, col_major, row_major>());
  CHECK(multiplies<16, 16, 16, signed char, int, col_major, row_major>());
  return failures;
}
