#pragma once

#include <tuple>

#include "anywarp/kernel.hpp"
#include "anywarp/operators.hpp"
#include "base/hash.hpp"
#include "collectives/tile.hpp"
#include "runtime/call.hpp"

// How ops launch their kernels. A kernel is a plain function, and each host argument knows three things:
//
//   key       what about it is compiled in, which may depend on the device's capabilities
//   declare   the parameters that it needs, and what the function sees
//   bind      the values of those parameters in this launch
//
// The cache key follows from the arguments, so a kernel is never reused where it would be wrong.

namespace anywarp::ops {

using collectives::Combine;
using collectives::for_each_in_block;
using collectives::for_each_striped;
using collectives::PackVar;
using collectives::PackVars;
using collectives::RawTile;
using collectives::SharedPacks;
using collectives::TileLayout;
using collectives::TileRange;
using detail::Builtin;
using detail::Columns;
using detail::Pack;
using detail::RawView;
using lang::Any;
using runtime::Call;
using Bindings = std::vector<runtime::LaunchArgument>;

/// A value that is compiled in. It has no padding.
template <class T>
struct Fixed {
  T value;

  void key(Hash& hash) const { hash.add(value); }
  T declare() const { return value; }
  void bind(Bindings& /*bindings*/) const {}
};

/// A number that is passed at launch.
template <Number T>
struct Passed {
  T value;

  void key(Hash& /*hash*/) const {}
  Value<T> declare() const { return Value<T>(detail::declare_parameter(dtype_of<T>)); }
  void bind(Bindings& bindings) const { bindings.push_back({.value = detail::to_bits(value)}); }
};

/// Numbers of one type that are passed at launch, given by their bits.
struct PassedScalars {
  DType type;
  std::vector<u64> bits;

  void key(Hash& hash) const { hash.add(type).add(bits.size()); }
  Pack declare() const;
  void bind(Bindings& bindings) const {
    for (const u64 each : bits) bindings.push_back({.value = each});
  }
};

/// One number as a double, or else as a float.
inline PassedScalars real_argument(DType type, double number) {
  return {type, {type == DType::f64 ? detail::to_bits(number) : detail::to_bits(static_cast<float>(number))}};
}

/// Text that is compiled in, for a fault's message.
struct Text {
  std::string_view text;

  void key(Hash& hash) const { hash.add_text(text); }
  std::string declare() const { return std::string(text); }
  void bind(Bindings& /*bindings*/) const {}
};

inline detail::Region declare_buffer(DType type, bool writable) {
  return detail::Region::parameter(std::array{detail::Field{type, 0}}, size_of(type), writable);
}

/// A contiguous view, seen as `In<Dynamic>` or `Out<Dynamic>`.
template <class T>
struct Contiguous {
  const RawView& view;

  void key(Hash& hash) const { hash.add(view.dtype); }
  Span<T> declare() const { return Span<T>(declare_buffer(view.dtype, !std::is_const_v<T>)); }
  void bind(Bindings& bindings) const {
    bindings.push_back(runtime::LaunchArgument::of(view, !std::is_const_v<T>));
  }
};
using Reads = Contiguous<const Dynamic>;
using Writes = Contiguous<Dynamic>;

/// A contiguous view of a type that is known beforehand, seen as `In<T>` or `Out<T>`.
template <class T>
struct Typed {
  const RawView& view;

  void key(Hash& /*hash*/) const {}
  Span<T> declare() const { return detail::Parameter<Span<T>>::declare(); }
  void bind(Bindings& bindings) const {
    bindings.push_back(runtime::LaunchArgument::of(view, !std::is_const_v<T>));
  }
};

using Map = std::function<Pack(const Pack&)>;

/// A user's lambda, or the identity for null.
struct Mapping {
  const detail::Function* function;

  void key(Hash& hash) const { hash.add(function != nullptr ? function->hash : 0); }
  Map declare() const;
  void bind(Bindings& bindings) const;
};

struct Launch {
  const char* name;
  unsigned block;
  Dim3 blocks;
  unsigned min_blocks = 0;
  /// Saves compiling it twice, if only some of one op's launches have buffers that overlap.
  bool one_form = false;
};

template <class Kernel, class... Arguments>
void launch(const Call& call, const Launch& shape, Kernel* kernel, const Arguments&... arguments) {
  Hash key;
  key.add(std::array{reinterpret_cast<u64>(kernel), u64{shape.block}, u64{shape.min_blocks}});
  runtime::DeviceState& device = call.device();
  const auto add_key = [&](const auto& argument) {
    if constexpr (requires { argument.key(key, device.capabilities()); }) {
      argument.key(key, device.capabilities());
    } else {
      argument.key(key);
    }
  };
  (add_key(arguments), ...);
  const auto traced = runtime::find_kernel(device, key.value(), [&] {
    const KernelOptions options{.block = shape.block, .name = shape.name, .min_blocks = shape.min_blocks};
    const auto body = [&] {
      std::apply(kernel, std::tuple<decltype(arguments.declare())...>{arguments.declare()...});
    };
    return std::make_shared<runtime::TracedKernel>(device, runtime::trace_kernel(device, options, body));
  });
  Bindings bindings;
  bindings.reserve(16);
  (arguments.bind(bindings), ...);
  call.state.launch(traced, shape.blocks, bindings, shape.one_form);
}

/// The tuned block size, cut down to what the device allows and to whole warps.
unsigned fit_block(const Call& call, int wanted);

/// A thread for each of `count` elements.
inline Launch each_element(const Call& call, const char* name, std::size_t count, int wanted_block = 256) {
  const unsigned block = fit_block(call, wanted_block);
  return {name, block, ceil_div(count, block)};
}

/// A guess, where the driver does not say.
std::size_t compute_units(const Call& call);

/// Blocks for a kernel that strides over up to `most_jobs`, of which there may well be none. They just fill
/// the device, so that an idle launch ends soon.
std::size_t resident_blocks(const Call& call, unsigned block, std::size_t most_jobs);

/// The narrowest type that counts to `count`.
inline DType index_type(std::size_t count) { return count <= low_bits(32) ? DType::u32 : DType::u64; }

}  // namespace anywarp::ops
