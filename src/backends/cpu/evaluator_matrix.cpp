// PTX's ldmatrix and mma, for warps of 32 lanes. In the terms of its manual, a lane is thread `lane % 4` of
// group `lane / 4`.

#include <cstring>

#include "backends/cpu/evaluator.hpp"

namespace anywarp::backends::cpu {
namespace {

constexpr u32 lanes = 32;

template <class Sum>
using Matrix = std::array<std::array<Sum, fragment_size>, fragment_size>;

/// Element `i` of a lane's share of a factor.
template <class Sum>
Sum factor(const std::byte* share, DType type, std::size_t i) {
  return visit_dtype(type, [&]<class T>(T value) {
    std::memcpy(&value, share + i * sizeof value, sizeof value);
    return static_cast<Sum>(value);
  });
}

}  // namespace

template <class T>
T* Evaluator::fragment(ir::Id name, u32 thread) const {
  return reinterpret_cast<T*>(local_array(plan_.steps[name].storage, thread));
}

void Evaluator::load_rows(const Step& step) {
  const auto* memory = reinterpret_cast<const u16*>(first_address(step));
  const auto* rows = static_cast<const u32*>(values(step.operands[0]));
  const bool transposed = step.op == ir::Op::load_rows_transposed;
  mask_.for_each([&](u32 thread) {
    std::array<u16, 8> received{};
    for (u32 i = 0; i < received.size(); ++i) {
      const u32* matrix = rows + thread / lanes * lanes + i / 2 * 8;
      const u32 group = thread % lanes / 4;
      const u32 along = thread % 4 * 2 + i % 2;
      received[i] = transposed ? memory[matrix[along] + group] : memory[matrix[group] + along];
    }
    std::memcpy(fragment<u32>(step.operands[1], thread), received.data(), sizeof received);
  });
}

template <class Sum>
void Evaluator::add_product(const Step& step) {
  const bool paired = size_of(step.source) == 2;
  for (u32 warp = mask_.begin() / lanes * lanes; warp < mask_.end(); warp += lanes) {
    Matrix<Sum> a;
    Matrix<Sum> b;
    for (u32 lane = 0; lane < lanes; ++lane) {
      const u32 group = lane / 4;
      const u32 thread = lane % 4;
      for (u32 i = 0; i < 8; ++i) {
        const bool lower = paired ? (i & 2) != 0 : (i & 1) != 0;
        const u32 column_of_a = paired ? thread * 2 + (i & 1) + (i >= 4 ? 8 : 0) : (i & 6) * 2 + thread;
        const u32 row_of_b = paired ? thread * 2 + (i & 1) + (i & 2) * 4 : (i & 3) * 4 + thread;
        a[group + (lower ? 8 : 0)][column_of_a] =
            factor<Sum>(fragment<std::byte>(step.operands[1], warp + lane), step.source, i);
        b[row_of_b][group + (i >= 4 ? 8 : 0)] =
            factor<Sum>(fragment<std::byte>(step.operands[2], warp + lane), step.source, i);
      }
    }
    Matrix<Sum> product{};
    for (u32 row = 0; row < fragment_size; ++row) {
      for (u32 k = 0; k < fragment_size; ++k) {
        for (u32 column = 0; column < fragment_size; ++column)
          product[row][column] += a[row][k] * b[k][column];
      }
    }
    mask_.for_each([&](u32 thread) {
      if (thread - warp >= lanes) return;
      Sum* sums = fragment<Sum>(step.operands[0], thread);
      for (u32 i = 0; i < 8; ++i)
        sums[i] += product[(thread - warp) / 4 + (i & 2) * 4][thread % 4 * 2 + (i & 1) + (i & 4) * 2];
    });
  }
}

void Evaluator::matrix_operation(const Step& step) {
  if (step.op != ir::Op::add_product) return load_rows(step);
  step.source == DType::f64 ? add_product<double>(step) : add_product<float>(step);
}

}  // namespace anywarp::backends::cpu
