// The fast kernels read aligned vectors. Copying any other matrix first takes far less than its product.

#include "ops/elementwise/transform.hpp"
#include "ops/gemm/problem.hpp"

namespace anywarp::ops {
namespace {

/// Lines that straddle those of the cache take twice as long to read.
std::size_t padded_length(std::size_t length, std::size_t width) {
  constexpr std::size_t cache_line = 128;
  return round_up(length, (length * width > 4 * cache_line ? cache_line : 16) / width);
}

/// Each thread gathers one vector of the copy, whose lines have `vectors` each.
void repack_kernel(const Matrices& source, const Out<Dynamic>& copy, const Value<u32>& rows,
                   const Value<u32>& columns, const Value<u32>& vectors) {
  const DType type = copy.region().dtype();
  const auto run = static_cast<u32>(16 / size_of(type));
  when(global_id() * run < copy.size(), [&] {
    const Value<u64> line = global_id() / vectors;
    const Value<u32> matrix = line / rows;
    const Value<u32> row = line - cast<u64>(matrix) * rows;
    const Value<u32> first = (global_id() - line * vectors) * run;
    Pack elements;
    for (u32 i = 0; i < run; ++i)
      elements.push_back(select(first + i < columns, source.load({matrix, row, min(first + i, columns - 1)}),
                                cast(0, type)));
    copy.region().store_vector(global_id() * run, elements);
  });
}

}  // namespace

RawView repack(const Call& call, const RawView& stack) {
  if (inner_axis(stack) == 1) return repack(call, stack.matrix_transpose()).matrix_transpose();
  const RawView source = as_bits(distinct_matrices(stack));
  const auto rows = static_cast<u32>(stack.shape[1]);
  const auto columns = static_cast<u32>(stack.shape[2]);
  const std::size_t run = 16 / stack.width;
  const RawView copy =
      call.scratch(stack.dtype, {source.shape[0], rows, padded_length(columns, stack.width)});
  launch(call, each_element(call, "gemm_repack", copy.size() / run), repack_kernel, Stack{source},
         Writes{as_bits(copy)}, Passed<u32>{rows}, Passed<u32>{columns},
         Passed<u32>{static_cast<u32>(copy.shape[2] / run)});
  return restack(copy, {stack.shape[0], rows, round_up(columns, run)},
                 {stack.strides[0] == 0 ? 0 : copy.strides[0], copy.strides[1], copy.strides[2]});
}

RawView repack_along_k(const Call& call, const RawView& stack, DType type) {
  const RawView source = distinct_matrices(stack);
  const std::size_t k = stack.shape[2];
  const RawView copy =
      call.scratch(type, {source.shape[0], source.shape[1], padded_length(k, size_of(type))}).slice(2, 0, k);
  type == stack.dtype ? run_copy(call, source, copy) : run_transform(call, {&source, 1}, {&copy, 1}, nullptr);
  RawView readable = restack(copy, {stack.shape[0], stack.shape[1], k},
                             {stack.strides[0] == 0 ? 0 : copy.strides[0], copy.strides[1], 0});
  readable.strides[2] = copy.strides[2];
  return readable;
}

}  // namespace anywarp::ops
