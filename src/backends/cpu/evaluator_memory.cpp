// The evaluator's loads, stores and atomics.

#include <atomic>
#include <cstring>
#include <thread>

#include "backends/cpu/evaluator.hpp"
#include "ir/scalar.hpp"

namespace anywarp::backends::cpu {

using ir::Op;

namespace {

/// What an atomic operation leaves in memory.
template <class T>
T updated(Op op, T before, T operand, T desired) {
  if (op == Op::atomic_add) return ir::scalar::add(before, operand);
  if constexpr (std::is_integral_v<T>) {
    switch (op) {
      case Op::atomic_min: return std::min(before, operand);
      case Op::atomic_max: return std::max(before, operand);
      case Op::atomic_and: return before & operand;
      case Op::atomic_or: return before | operand;
      case Op::atomic_xor: return before ^ operand;
      case Op::atomic_compare_exchange: return before == operand ? desired : before;
      case Op::atomic_load: return before;
      default: break;
    }
  }
  return operand;
}

template <class T>
T update_global(Op op, T& element, T operand, T desired) {
  const std::atomic_ref<T> atom(element);
  T before = atom.load(std::memory_order_acquire);
  if (op == Op::atomic_load) return before;
  while (
      !atom.compare_exchange_weak(before, updated(op, before, operand, desired), std::memory_order_acq_rel)) {
  }
  return before;
}

}  // namespace

std::byte* Evaluator::first_address(const Step& access) const {
  const std::size_t displacement = access.immediate * size_of(access.source);
  if (plan_.storages[access.storage].space != ir::Space::global) {
    return storage_.get() + plan_.storage_offsets[access.storage] + displacement;
  }
  const driver::Argument& buffer = arguments_[access.slot];
  return buffer.memory->host + buffer.bits + displacement;
}

std::byte* Evaluator::consecutive_addresses(const Step& access) {
  const Register& index = register_of(access.operands[0]);
  const ir::Space space = plan_.storages[access.storage].space;
  if (index.form != Form::linear || !mask_.dense() || access.words != 0 || space == ir::Space::local)
    return nullptr;
  // An index may be negative in the threads that do not run.
  const i64 first = space == ir::Space::global ? static_cast<i64>(index.base) : static_cast<i32>(index.base);
  return first_address(access) + first * static_cast<i64>(size_of(access.source));
}

template <class Visit>
void Evaluator::for_each_address(const Step& access, Visit visit) {
  const ir::Storage& storage = plan_.storages[access.storage];
  std::byte* first = first_address(access);
  const auto unit = static_cast<i64>(size_of(access.source));
  if (storage.space == ir::Space::global) {
    const auto* index = static_cast<const i64*>(values(access.operands[0]));
    mask_.for_each([&](u32 thread) { visit(thread, first + index[thread] * unit); });
  } else {
    const auto* index = static_cast<const u32*>(values(access.operands[0]));
    const std::size_t own = storage.space == ir::Space::local ? ir::padded_bytes(storage) : 0;
    mask_.for_each([&](u32 thread) { visit(thread, first + thread * own + index[thread] * unit); });
  }
}

template <class Stored, class Held>
void Evaluator::load(const Step& result, const Step& access, std::size_t byte) {
  const auto read = [byte](const std::byte* address) {
    Stored stored = 0;
    std::memcpy(&stored, address + byte, sizeof stored);
    return stored;
  };
  const Register index = register_of(access.operands[0]);
  if (index.form == Form::uniform && plan_.storages[access.storage].space != ir::Space::local) {
    const auto offset = static_cast<i64>(index.base * size_of(access.source));
    return set(result, Form::uniform, read(first_address(access) + offset));
  }
  auto* lanes = static_cast<Held*>(this->result(result));
  if (const auto* run = reinterpret_cast<const Stored*>(consecutive_addresses(access))) {
    std::copy(run + mask_.begin(), run + mask_.end(), lanes + mask_.begin());
  } else {
    for_each_address(access, [&](u32 thread, const std::byte* address) { lanes[thread] = read(address); });
  }
}

template <class Stored, class Held>
void Evaluator::store(const Step& access, ir::Id value, std::size_t byte) {
  const auto* lanes = static_cast<const Held*>(values(value));
  if (auto* run = reinterpret_cast<Stored*>(consecutive_addresses(access))) {
    std::copy(lanes + mask_.begin(), lanes + mask_.end(), run + mask_.begin());
  } else {
    for_each_address(access, [&](u32 thread, std::byte* address) {
      std::memcpy(address + byte, &lanes[thread], sizeof(Stored));
    });
  }
}

template <class T>
void Evaluator::atomic(const Step& step) {
  const bool global = plan_.storages[step.storage].space == ir::Space::global;
  const auto* operand = static_cast<const T*>(values(step.operands[1]));
  const auto* desired = static_cast<const T*>(values(step.operands[2]));
  T* lanes = step.op == Op::atomic_store ? nullptr : static_cast<T*>(result(step));
  for_each_address(step, [&](u32 thread, std::byte* address) {
    T& element = *reinterpret_cast<T*>(address);
    const T a = operand != nullptr ? operand[thread] : T{};
    const T b = desired != nullptr ? desired[thread] : T{};
    const T before = global ? update_global(step.op, element, a, b)
                            : std::exchange(element, updated(step.op, element, a, b));
    if (lanes != nullptr) lanes[thread] = before;
  });
  // The block may be spinning on another, whose thread needs this core.
  constexpr unsigned patience = 256;
  if (global && step.op == Op::atomic_load && ++polls_ % patience == 0) std::this_thread::yield();
}

void Evaluator::access(const Step& step) {
  const auto by_width = [&](auto move) {
    switch (size_of(step.source)) {
      case 1: return move(u8{}, u32{});
      case 2: return move(u16{}, u32{});
      case 4: return move(u32{}, u32{});
      default: return move(u64{}, u64{});
    }
  };
  switch (step.op) {
    case Op::load: return by_width([&]<class S, class H>(S, H) { load<S, H>(step, step, 0); });
    case Op::store: return by_width([&]<class S, class H>(S, H) { store<S, H>(step, step.operands[1], 0); });
    case Op::load_words: return;
    case Op::word: return load<u32, u32>(step, plan_.steps[step.operands[0]], 4 * step.immediate);
    case Op::store_words:
      for (std::size_t word = 0; word < step.words; ++word)
        store<u32, u32>(step, step.operands.at(1 + word), 4 * word);
      return;
    default:
      visit_dtype(step.type, [&]<class T>(T) {
        if constexpr (sizeof(T) >= 4) atomic<T>(step);
      });
  }
}

}  // namespace anywarp::backends::cpu
