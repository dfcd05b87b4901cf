#pragma once

#include <tuple>
#include <utility>

#include "anywarp/operators.hpp"
#include "anywarp/view.hpp"

// Element by element. Inputs broadcast to the output's shape by NumPy's rules. An output may be the
// very same view as an input, and must not overlap one in any other way.

namespace anywarp {
namespace detail {

void transform(Stream& stream, const char* op, const Columns& inputs, const Columns& outputs,
               const Function& function);

template <class Function, Writable Output, Readable... Inputs>
void transform_as(Stream& stream, const char* op, Function&& function, const Output& output,
                  const Inputs&... inputs) {
  detail::transform(stream, op, columns_of(inputs...), columns_of(output),
                    trace_function<typename Inputs::element_type...>(function));
}

}  // namespace detail

/// `transform(stream, inputs..., output, function)` sets each element of `output` to `function` of the
/// inputs' elements. The function is a generic lambda in the kernel language. For several outputs, `zip`
/// them and return a tuple.
template <class... Arguments>
  requires(sizeof...(Arguments) >= 2)
void transform(Stream& stream, Arguments&&... arguments) {
  constexpr std::size_t inputs = sizeof...(Arguments) - 2;
  const auto all = std::tie(arguments...);
  [&]<std::size_t... Input>(std::index_sequence<Input...>) {
    detail::transform_as(stream, "transform", std::get<inputs + 1>(all), std::get<inputs>(all),
                         std::get<Input>(all)...);
  }(std::make_index_sequence<inputs>());
}

template <Writable Output>
void fill(Stream& stream, const Output& output, const typename Output::element_type& value) {
  const auto scalars = [&] {
    detail::Pack arguments;
    detail::for_each_scalar(value, [&](auto scalar) { arguments.emplace_back(arg(scalar)); });
    return detail::unpack<Element<typename Output::element_type>>(arguments);
  };
  detail::transform_as(stream, "fill", scalars, output);
}

/// Element `i`, in row-major order, becomes `start + i * step`.
template <Number T>
void iota(Stream& stream, const View<T>& output, std::type_identity_t<T> start = 0,
          std::type_identity_t<T> step = 1) {
  const auto term = [&](auto i) { return arg(start) + cast<T>(i) * arg(step); };
  detail::transform_as(stream, "iota", term, output, indices(output.shape()));
}

/// `y = a * x + y`.
template <Number T>
void axpy(Stream& stream, std::type_identity_t<T> a, const std::type_identity_t<View<const T>>& x,
          const View<T>& y) {
  detail::transform_as(stream, "axpy", [&](auto u, auto v) { return arg(a) * u + v; }, y, x, y);
}

}  // namespace anywarp
