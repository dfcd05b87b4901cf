#pragma once

#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <tuple>

#include "anywarp/lang.hpp"
#include "anywarp/view.hpp"
#include "anywarp/work.hpp"

namespace anywarp {

struct KernelOptions {
  /// Threads in a block.
  Dim3 block = 256;
  /// For messages and for ANYWARP_DUMP.
  std::string name = "kernel";
  /// Lets the compiler turn `a * b + c` into one instruction. That is faster, but the last bit of a result
  /// may then differ between devices.
  bool fuse_multiply_add = false;
  /// A hint to limit registers, so that this many blocks fit on a compute unit. CUDA and NVIDIA's OpenCL take
  /// it.
  unsigned min_blocks = 0;
  /// An access outside its array is not made, and the stream's next wait throws. That costs nothing where the
  /// launch's sizes prove the index right. Without the checks, such an access may damage any memory.
  bool bounds_checks = true;
};

/// The size of a launch. Give `blocks` or `threads`.
struct Grid {
  Dim3 blocks{};
  /// Exactly these run, unless the kernel has barriers, warp operations or collectives. Those need whole
  /// blocks, so each axis is then rounded up.
  Dim3 threads{};
  /// For the profiler alone.
  Work work{};
};

namespace detail {

/// A view, or a scalar's bits.
struct KernelArgument {
  const RawView* view = nullptr;
  bool writable = false;
  DType type = DType::u64;
  std::uint64_t bits = 0;
  /// Whether the view is for an `InMatrix` or an `OutMatrix`, and so may have any strides.
  bool is_matrix = false;
};

class KernelState;
std::shared_ptr<KernelState> make_kernel(KernelOptions options, std::function<void()> body);
void launch(KernelState* kernel, Stream& stream, const Grid& grid, std::span<const KernelArgument> arguments);

/// Of arguments, and of arrays of them.
template <class... Parts>
auto join_arguments(const Parts&... parts) {
  std::array<KernelArgument, (sizeof(Parts) + ... + 0) / sizeof(KernelArgument)> all{};
  [[maybe_unused]] auto* next = reinterpret_cast<std::byte*>(all.data());
  ((std::memcpy(next, &parts, sizeof parts), next += sizeof parts), ...);
  return all;
}

/// What the host passes for a kernel's parameter.
template <class P>
struct Parameter {
  static_assert(sizeof(P) == 0,
                "a kernel's parameters are In<T>, Out<T>, Value<T>, InMatrix<T>, OutMatrix<T> or InBvh");
};

template <class T>
struct Parameter<Span<T>> {
  using Host = View<T>;
  static Span<T> declare() {
    return Span<T>(Region::parameter(fields_of<std::remove_const_t<T>>(), sizeof(T), Host::writable));
  }
  static KernelArgument bind(const Host& view) { return {.view = &view.raw(), .writable = Host::writable}; }
};

template <Number T>
struct Parameter<Value<T>> {
  using Host = T;
  static Value<T> declare() { return Value<T>(declare_parameter(dtype_of<T>)); }
  static KernelArgument bind(T value) { return {.type = dtype_of<T>, .bits = to_bits(value)}; }
};

template <class Function>
struct KernelSignature;
template <class... P>
struct KernelSignature<std::function<void(P...)>> : std::type_identity<void(std::remove_cvref_t<P>...)> {};

}  // namespace detail

template <class Signature>
class Kernel;

/// A function that runs in every thread of a grid, on any device. Its body is traced once for each
/// device, at the first launch there, and what it captures is compiled in at that moment.
/// Copies share their compiled code, and any thread may launch them.
template <class... P>
class Kernel<void(P...)> {
 public:
  template <std::invocable<P...> Body>
  Kernel(KernelOptions options, Body body)
      : state_(detail::make_kernel(std::move(options), [body = std::move(body)] {
          std::apply(body, std::tuple<P...>{detail::Parameter<P>::declare()...});
        })) {}

  /// Queues a launch. Views must be contiguous, and may overlap.
  void operator()(Stream& stream, const Grid& grid,
                  const typename detail::Parameter<P>::Host&... arguments) const {
    detail::launch(state_.get(), stream, grid,
                   detail::join_arguments(detail::Parameter<P>::bind(arguments)...));
  }

 private:
  std::shared_ptr<detail::KernelState> state_;
};

template <class Body>
Kernel(KernelOptions, Body body)
    -> Kernel<typename detail::KernelSignature<decltype(std::function{body})>::type>;

}  // namespace anywarp
