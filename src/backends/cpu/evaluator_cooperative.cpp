// Cooperative matrices, as a Vulkan device has them. Whatever Vulkan leaves undefined is a fault here.

#include <cstring>
#include <numeric>

#include "backends/cpu/evaluator.hpp"
#include "base/fail.hpp"

namespace anywarp::backends::cpu {
namespace {

[[noreturn]] void fault_at(const Step& step, std::string_view reason) {
  const std::string origin = step.file != nullptr ? fmt::format("{}:{}: ", step.file, step.line) : "";
  fail(ErrorCode::kernel_fault, "{}{} of a cooperative matrix: {}", origin,
       ir::trait::operations.at(static_cast<std::size_t>(step.op)).name, reason);
}

template <class Sum>
Sum element_of(DType type, const void* bits) {
  return visit_dtype(type, [&]<class T>(T value) {
    if constexpr (sizeof(T) <= 4 && Float<T> == Float<Sum>) {
      std::memcpy(static_cast<void*>(&value), bits, sizeof value);
      return static_cast<Sum>(+value);
    } else {
      return Sum{};
    }
  });
}

/// A component of 16 bits is kept as a float, since kernels read and write it as one. This gives its own
/// bits.
u32 rounded_bits(DType type, u32 component) {
  const auto value = std::bit_cast<float>(component);
  return type == DType::f16 ? std::bit_cast<u16>(half(value)) : std::bit_cast<u16>(bfloat16(value));
}

}  // namespace

template <class Visit>
void Evaluator::for_each_whole_warp(const Step& step, Visit visit) {
  std::vector<u32> running(ceil_div(plan_.threads, plan_.lanes));
  mask_.for_each([&](u32 thread) { ++running[thread / plan_.lanes]; });
  for (u32 warp = 0; warp < running.size(); ++warp) {
    if (running[warp] == 0) continue;
    if (running[warp] != plan_.lanes)
      fault_at(step, fmt::format("only {} of the warp's {} lanes take part", running[warp], plan_.lanes));
    visit(warp * plan_.lanes);
  }
}

// A warp of 32 holds 16 x 16 floats as NVIDIA's does, which a probe can find. Other elements are dealt out in
// an order that no device has, so that a kernel which relies on one fails. The step is a prime above any
// matrix's side, so it reaches each element once.
template <class Visit>
void Evaluator::for_each_element(ir::Id handle, u32 first_thread, Visit visit) {
  constexpr u32 step = 277;
  const u32 storage = plan_.steps[handle].storage;
  const ir::Storage& matrix = plan_.storages[storage];
  const u32 size = matrix.shape.rows * matrix.shape.columns;
  const bool has_mma_order =
      plan_.lanes == 32 && matrix.shape == TileShape{16, 16} && is_float(matrix.element);
  for (u32 slot = 0; slot < size; ++slot) {
    auto* components = reinterpret_cast<u32*>(local_array(storage, first_thread + slot / matrix.count));
    const u32 lane = slot / 8;
    const u32 of_mma = (lane / 4 + (slot & 4) * 2) * 16 + lane % 4 * 2 + (slot & 1) + (slot & 2) * 4;
    visit(has_mma_order ? of_mma : (slot * step + 5) % size, components[slot % matrix.count]);
  }
}

u64 Evaluator::same_in_all_lanes(const Step& step, std::size_t operand, u32 first_thread) {
  const ir::Id id = step.operands.at(operand);
  u64 common = 0;
  with_lane_type(plan_.steps[id].type, [&]<class T>(T) {
    const std::span lanes(static_cast<const T*>(values(id)) + first_thread, plan_.lanes);
    common = lanes[0];
    if (std::ranges::count(lanes, lanes[0]) != std::ssize(lanes))
      fault_at(step, "the lanes of a warp give different addresses or pitches");
  });
  return common;
}

void Evaluator::move_cooperative(const Step& step, u32 first_thread) {
  const ir::Storage& matrix = plan_.storages[plan_.steps[step.operands[2]].storage];
  const ir::Storage& array = plan_.storages[step.storage];
  const bool column_major = plan_.steps[step.operands[3]].immediate != 0;
  const bool stores = step.op == ir::Op::store_fragment;
  const std::size_t width = size_of(matrix.element);
  const u32 columns = matrix.shape.columns;
  const u64 lines = column_major ? columns : matrix.shape.rows;
  const u64 line_bytes = (column_major ? matrix.shape.rows : columns) * width;
  const u64 index = same_in_all_lanes(step, 0, first_thread);
  const u64 pitch = 16 * same_in_all_lanes(step, 1, first_thread);

  const u64 start = (index + step.immediate) * size_of(step.source);
  const u64 reach = (lines - 1) * pitch + line_bytes;
  const u64 available =
      array.space == ir::Space::global ? arguments_[step.slot].bytes : array.count * size_of(array.type);
  if (start > available || reach > available - start)
    fault_at(step, fmt::format("it takes {} bytes from byte {} of an array of {}", reach, start, available));
  std::byte* first = first_address(step) + index * size_of(step.source);
  if (const u64 alignment = std::gcd(line_bytes, 16); reinterpret_cast<u64>(first) % alignment != 0)
    fault_at(step, fmt::format("byte {} of its array is not aligned to {} bytes", start, alignment));
  if (stores && pitch == 0) fault_at(step, "its pitch is zero");

  for_each_element(step.operands[2], first_thread, [&](u32 element, u32& component) {
    const u32 row = element / columns;
    const u32 column = element % columns;
    std::byte* address = first + (column_major ? column * pitch + row * width : row * pitch + column * width);
    u32 bits = width == 2 ? rounded_bits(matrix.element, component) : component;
    if (stores) return void(std::memcpy(address, &bits, width));
    std::memcpy(&bits, address, width);
    component = width == 2 ? std::bit_cast<u32>(element_of<float>(matrix.element, &bits)) : bits;
  });
}

template <class Sum>
std::vector<Sum> Evaluator::elements_of(ir::Id handle, u32 first_thread) {
  const ir::Storage& matrix = plan_.storages[plan_.steps[handle].storage];
  std::vector<Sum> elements(matrix.shape.rows * matrix.shape.columns);
  for_each_element(handle, first_thread, [&](u32 element, const u32& component) {
    const u32 bits = size_of(matrix.element) == 2 ? rounded_bits(matrix.element, component) : component;
    elements[element] = element_of<Sum>(matrix.element, &bits);
  });
  return elements;
}

template <class Sum>
void Evaluator::multiply_cooperative(const Step& step, u32 first_thread) {
  const auto [m, n] = plan_.storages[plan_.steps[step.operands[0]].storage].shape;
  std::vector<Sum> c = elements_of<Sum>(step.operands[0], first_thread);
  const std::vector<Sum> a = elements_of<Sum>(step.operands[1], first_thread);
  const std::vector<Sum> b = elements_of<Sum>(step.operands[2], first_thread);
  const std::size_t depth = a.size() / m;
  for (std::size_t row = 0; row < m; ++row) {
    for (std::size_t k = 0; k < depth; ++k) {
      const Sum factor = a[row * depth + k];
      for (std::size_t column = 0; column < n; ++column) c[row * n + column] += factor * b[k * n + column];
    }
  }
  for_each_element(step.operands[0], first_thread,
                   [&](u32 element, u32& component) { component = std::bit_cast<u32>(c[element]); });
}

void Evaluator::cooperative_operation(const Step& step) {
  for_each_whole_warp(step, [&](u32 first_thread) {
    if (step.op != ir::Op::add_product) return move_cooperative(step, first_thread);
    // Unsigned integers wrap as the accumulator's signed ones do.
    is_float(step.source) ? multiply_cooperative<float>(step, first_thread)
                          : multiply_cooperative<u32>(step, first_thread);
  });
}

void Evaluator::require_component(const Step& access) {
  const ir::Storage& matrix = plan_.storages[access.storage];
  if (matrix.role != detail::FragmentRole::c && size_of(matrix.element) != 2)
    fault_at(access, "only an accumulator and an operand of 16 bits have components");
  const auto* index = static_cast<const u32*>(values(access.operands[0]));
  mask_.for_each([&](u32 thread) {
    if (index[thread] >= matrix.count)
      fault_at(access,
               fmt::format("a lane has {} components, and no number {}", matrix.count, index[thread]));
  });
}

}  // namespace anywarp::backends::cpu
