#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "../check.cuh"
#include "ptx.cuh"

// What the cases share: their data, and the line that each prints.

using Bytes = std::vector<u8>;

inline std::mt19937 random_bits;

template <class T>
T* on_device(const std::vector<T>& values) {
  return static_cast<T*>(std::memcpy(managed<T>(values.size()), values.data(), values.size() * sizeof(T)));
}

inline Bytes random_bytes(std::size_t count) {
  Bytes bytes(count);
  for (u8& byte : bytes) byte = random_bits();
  return bytes;
}

/// Waits for the kernel, compares its output with the bits that are expected, and prints their checksum.
template <class T>
void report(const std::string& name, const void* output, const std::vector<T>& expected) {
  const bool has_run = ran();
  const std::size_t size = has_run ? expected.size() * sizeof(T) : 0;
  const u8* actual = static_cast<const u8*>(output);
  u32 checksum = 2166136261;
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < size; ++i) {
    checksum = (checksum ^ actual[i]) * 16777619;
    wrong += actual[i] != reinterpret_cast<const u8*>(expected.data())[i];
  }
  const std::string verdict = !has_run     ? "FAILED to run"
                              : wrong != 0 ? "WRONG in " + std::to_string(wrong) + " bytes"
                                           : "ok";
  std::printf("%-60s %08x %s\n", name.c_str(), checksum, verdict.c_str());
  failures += verdict != "ok";
}

/// A type that tensor cores take. Its values here are small integers, so that every sum is exact.
struct Number {
  int bytes;
  int least;
  int most;
  void (*put)(int value, void* place);

  int random() const { return least + int(random_bits() % (most - least + 1)); }
};

template <class T, class Through = float>
constexpr Number number(int least = -4, int most = 4) {
  return {sizeof(T), least, most, [](int value, void* place) {
            const T converted(static_cast<Through>(value));
            std::memcpy(place, &converted, sizeof converted);
          }};
}

constexpr Number f16 = number<__half>();
constexpr Number bf16 = number<__nv_bfloat16>();
constexpr Number e4m3 = number<__nv_fp8_e4m3>();
constexpr Number e5m2 = number<__nv_fp8_e5m2>();
constexpr Number f32 = number<float>();
constexpr Number f64 = number<double>();
constexpr Number int8 = number<std::int8_t, int>(-128, 127);
constexpr Number uint8 = number<u8, int>(0, 255);
constexpr Number int32 = number<int, int>();
/// A float with the 13 low bits set, which tensor cores ignore.
constexpr Number tf32{4, -4, 4, [](int value, void* place) {
                        f32.put(value, place);
                        if (value != 0) *static_cast<u32*>(place) |= 0x1FFF;
                      }};

/// B is stored as its transpose, so the rows of both operands run along K.
struct Matrix {
  Matrix(Number element, int row_count, int column_count)
      : type(element), rows(row_count), columns(column_count), values(rows * columns) {
    for (int& value : values) value = type.random();
  }

  int& at(int row, int column) { return values[row * columns + column]; }
  int at(int row, int column) const { return values[row * columns + column]; }

  void add_product(const Matrix& a, const Matrix& b, int sign = 1) {
    for (int i = 0; i < rows * columns; ++i) {
      for (int k = 0; k < a.columns; ++k) values[i] += sign * a.at(i / columns, k) * b.at(i % columns, k);
    }
  }

  Bytes dense() const {
    Bytes bytes(values.size() * type.bytes);
    for (std::size_t i = 0; i < values.size(); ++i) type.put(values[i], &bytes[i * type.bytes]);
    return bytes;
  }

  /// Each thread's registers, one thread after the other. A warp has up to 16 rows. Four lanes share a row,
  /// and each has `run` neighbours of it; then come those 8 rows below, and then the next columns.
  Bytes in_registers(int run) const {
    const int halves = rows >= 16 ? 2 : 1;
    Bytes bytes(values.size() * type.bytes);
    u8* next = bytes.data();
    for (int thread = 0; thread < rows / halves * 4; ++thread) {
      for (int i = 0; i < columns * halves / 4; ++i, next += type.bytes) {
        const int row = thread / 32 * 16 + thread % 32 / 4 + i / run % halves * 8;
        type.put(at(row, i / run / halves * 4 * run + thread % 4 * run + i % run), next);
      }
    }
    return bytes;
  }

  Bytes as_operand() const { return in_registers(type.bytes < 4 ? 4 / type.bytes : 1); }
  Bytes as_accumulator() const { return in_registers(2); }

  Number type;
  int rows;
  int columns;
  std::vector<int> values;
};

/// Where a swizzle over that many bytes puts a byte. One over 16 bytes moves nothing.
constexpr __host__ DEVICE u32 swizzled(u32 offset, u32 swizzle) {
  return offset ^ offset / 128 % (swizzle / 16) * 16;
}
