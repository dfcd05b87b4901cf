#pragma once

#include "anywarp/lang/memory.hpp"
#include "anywarp/lang/thread.hpp"

// Atomic operations on 32- and 64-bit elements of global or shared memory, as in
// `atomic_add(counts[digit], 1)`. Those that change a value return the one before.

namespace anywarp {

enum class MemoryOrder : std::uint8_t { relaxed, acquire, release, acquire_release };

struct AtomicOptions {
  MemoryOrder order = MemoryOrder::relaxed;
  Scope scope = Scope::device;
};

namespace detail {
Node atomic(Op op, const Place& place, std::initializer_list<Node> operands, AtomicOptions options);
}

template <class T>
Value<T> atomic_load(Ref<T>&& element, AtomicOptions options = {}) {
  return Value<T>(detail::atomic(detail::Op::atomic_load, element.place(), {}, options));
}

template <class T, Operand X>
void atomic_store(Ref<T>&& element, const X& value, AtomicOptions options = {}) {
  detail::atomic(detail::Op::atomic_store, element.place(), {detail::node_of(value)}, options);
}

#define ANYWARP_ATOMIC(name)                                                                               \
  template <class T, Operand X>                                                                            \
  Value<T> name(Ref<T>&& element, const X& value, AtomicOptions options = {}) {                            \
    return Value<T>(detail::atomic(detail::Op::name, element.place(), {detail::node_of(value)}, options)); \
  }
ANYWARP_ATOMIC(atomic_add)
ANYWARP_ATOMIC(atomic_min)
ANYWARP_ATOMIC(atomic_max)
ANYWARP_ATOMIC(atomic_and)
ANYWARP_ATOMIC(atomic_or)
ANYWARP_ATOMIC(atomic_xor)
ANYWARP_ATOMIC(atomic_exchange)
#undef ANYWARP_ATOMIC

/// Stores `desired` if the element has the bits of `expected`.
template <class T, Operand X, Operand Y>
Value<T> atomic_compare_exchange(Ref<T>&& element, const X& expected, const Y& desired,
                                 AtomicOptions options = {}) {
  return Value<T>(detail::atomic(detail::Op::atomic_compare_exchange, element.place(),
                                 {detail::node_of(expected), detail::node_of(desired)}, options));
}

}  // namespace anywarp
