#include "lang/trace.hpp"

#include <atomic>

#include "base/fail.hpp"

namespace anywarp::lang {
namespace {

thread_local Trace* current_trace = nullptr;

u32 next_serial() {
  static std::atomic<u32> count = 0;
  return 2 * count.fetch_add(1, std::memory_order_relaxed) + 1;  // Odd, so never the empty handle's 0.
}

}  // namespace

Trace::Trace(const Capabilities* device) : device_(device), outer_(current_trace), serial_(next_serial()) {
  current_trace = this;
}

Trace::~Trace() { current_trace = outer_; }

Trace& Trace::current() {
  if (current_trace == nullptr) {
    fail(ErrorCode::invalid_kernel, "the kernel language was used outside a kernel or an operator");
  }
  return *current_trace;
}

Trace& Trace::of_kernel(std::string_view feature) {
  Trace& trace = current();
  if (trace.device_ == nullptr) {
    fail(ErrorCode::invalid_kernel, "an operator sees its elements only, and cannot use {}: write a Kernel",
         feature);
  }
  return trace;
}

ir::Id Trace::id_of(Node node) const {
  if (node.trace == 0) fail(ErrorCode::invalid_kernel, "a Value was used before anything was assigned to it");
  if (!owns(node)) {
    fail(ErrorCode::invalid_kernel, "a Value was kept from the trace of another kernel or operator");
  }
  return node.id;
}

ir::Id Trace::emit(const ir::Instruction& instruction) {
  if (expand) {
    if (const auto replacement = expand(instruction)) return *replacement;
  }
  return builder_.emit(instruction);
}

Node Trace::emit(ir::Instruction instruction, DType type, std::initializer_list<Node> operands) {
  instruction.type = register_type(type);
  std::ranges::transform(operands, instruction.operands.begin(), [&](Node node) { return id_of(node); });
  if (ir::is_arithmetic(instruction.op)) instruction.source = register_type(operands.begin()->type);
  return node(emit(instruction), type);
}

Node Trace::grid_size(Axis axis) {
  while (grid_size_.size() < 3) grid_size_.push_back(detail::declare_parameter(DType::u64));
  return grid_size_[static_cast<std::size_t>(axis)];
}

Any raw(Op op, DType type, std::initializer_list<Node> operands) {
  return Any(Trace::current().emit({.op = op}, type, operands));
}

// Arrays that a kernel declares hold 32- or 64-bit integers: Vulkan cannot always reinterpret them, and its
// atomics want integers. Only small floats in shared memory are packed, as tensor cores read them.
DType stored_type(ir::Space space, DType type) {
  if (space == ir::Space::global) return size_of(type) < 4 ? detail::bits_type(type) : type;
  if (space == ir::Space::shared && detail::is_small_float(type)) return detail::bits_type(type);
  return detail::widen(is_float(type) ? detail::bits_type(type) : type);
}

ir::Instruction located(Op op, const detail::Origin& where) {
  return {.op = op, .line = where.line, .file = where.file};
}

Value<u32> low_word(const Any& wide) { return bit_cast<u64>(wide); }

Value<u32> high_word(const Any& wide) { return bit_cast<u64>(wide) >> 32; }

Value<u64> join_words(const Value<u32>& low, const Value<u32>& high) { return cast<u64>(high) << 32 | low; }

Any recode(const Any& value, DType type) {
  if (is_float(value.dtype()) == is_float(type)) return cast(value, type);
  if (is_float(type)) return bit_cast(cast(value, detail::bits_type(type)), type);
  return cast(bit_cast(value, detail::bits_type(value.dtype())), type);
}

void append_words(const Any& scalar, std::vector<Value<u32>>& words) {
  if (size_of(scalar.dtype()) == 8) {
    words.insert(words.end(), {low_word(scalar), high_word(scalar)});
  } else {
    words.emplace_back(recode(scalar, DType::u32));
  }
}

Any take_words(DType type, std::vector<Value<u32>>::const_iterator& next) {
  const Value<u32> first = *next++;
  if (size_of(type) == 8) return bit_cast(join_words(first, *next++), type);
  return recode(first, type);
}

Pack pack_words(std::span<const Any> scalars, DType type) {
  const std::size_t width = size_of(type);
  std::vector<Value<u32>> words;
  for (std::size_t i = 0; i < scalars.size(); ++i) {
    const Any scalar = cast(scalars[i], type);
    if (width >= 4) {
      append_words(scalar, words);
      continue;
    }
    const std::size_t shift = i * width % 4 * 8;
    if (shift == 0) words.emplace_back(0);
    words.back() |= cast<u32>(bit_cast(scalar, detail::bits_type(type))) << shift;
  }
  return {words.begin(), words.end()};
}

Pack split_words(const Pack& words, DType type) {
  const std::size_t width = size_of(type);
  const std::vector<Value<u32>> typed(words.begin(), words.end());
  auto next = typed.cbegin();
  Pack scalars;
  for (std::size_t byte = 0; byte < 4 * words.size(); byte += width) {
    scalars.push_back(width < 4 ? recode(typed[byte / 4] >> (byte % 4 * 8), type) : take_words(type, next));
  }
  return scalars;
}

}  // namespace anywarp::lang

namespace anywarp {

u32 detail::scopes_begun() noexcept {
  return lang::current_trace != nullptr ? lang::current_trace->builder().scopes_begun() : 0;
}

void detail::require_rebindable(Node held, u32 scopes_before) {
  lang::Trace* trace = lang::current_trace;
  if (trace == nullptr || !trace->owns(held) || trace->builder().innermost_scope() <= scopes_before) return;
  fail(ErrorCode::invalid_kernel,
       "a Value from outside a branch or loop is assigned inside it, which would hold in every case and "
       "round: declare a Var instead");
}

}  // namespace anywarp
