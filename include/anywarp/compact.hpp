#pragma once

#include "anywarp/array.hpp"
#include "anywarp/operators.hpp"

// Keeping some elements of an input, in row-major order. Each op gives a count, which stays on the device
// until it is read. An output has one axis with room for the whole input, overlaps no input, and is left
// alone past the count.

namespace anywarp {
namespace detail {

/// Chooses elements by flags if there are any, and otherwise by `test`.
struct Choice {
  Columns flags{};
  Function test{};
};

enum class Rest : std::uint8_t { dropped, kept };

Scalar<std::int64_t> compact(Stream& stream, Rest rest, const Columns& input, const Columns& output,
                             const Choice& choice);

/// What is wanted of each run of equal keys besides its first key: nothing, its length, or the total of its
/// values.
struct RunTotals {
  Columns output{};
  Columns values{};
  Monoid monoid{};
};

/// With no program, `equal` is `==` on each field.
Scalar<std::int64_t> find_runs(Stream& stream, const Columns& keys, const Columns& first_keys,
                               const Function& equal, const RunTotals& totals);

template <class X>
concept Flags = Readable<X> && Number<typename X::element_type>;

}  // namespace detail

/// Copies the elements for which the lambda `keep` is true.
template <Readable Input, detail::OutputFor<Input> Output, class Keep>
  requires(!Readable<Keep>)
Scalar<std::int64_t> copy_if(Stream& stream, const Input& input, const Output& output, Keep keep) {
  return detail::compact(stream, detail::Rest::dropped, detail::columns_of(input), detail::columns_of(output),
                         {.test = detail::trace_function<typename Input::element_type>(keep)});
}

/// Copies the elements whose flag is not zero.
template <Readable Input, detail::Flags Flags, detail::OutputFor<Input> Output>
Scalar<std::int64_t> copy_if(Stream& stream, const Input& input, const Flags& flags, const Output& output) {
  return detail::compact(stream, detail::Rest::dropped, detail::columns_of(input), detail::columns_of(output),
                         {.flags = detail::columns_of(flags)});
}

/// As `copy_if`, and the other elements follow in their order.
template <Readable Input, detail::OutputFor<Input> Output, class Keep>
  requires(!Readable<Keep>)
Scalar<std::int64_t> partition(Stream& stream, const Input& input, const Output& output, Keep comes_first) {
  return detail::compact(stream, detail::Rest::kept, detail::columns_of(input), detail::columns_of(output),
                         {.test = detail::trace_function<typename Input::element_type>(comes_first)});
}

template <Readable Input, detail::Flags Flags, detail::OutputFor<Input> Output>
Scalar<std::int64_t> partition(Stream& stream, const Input& input, const Flags& flags, const Output& output) {
  return detail::compact(stream, detail::Rest::kept, detail::columns_of(input), detail::columns_of(output),
                         {.flags = detail::columns_of(flags)});
}

// A run is a stretch of elements, each of which equals the one before it. So each NaN is a run by itself.

/// Copies the first element of each run.
template <Readable Input, detail::OutputFor<Input> Output>
Scalar<std::int64_t> unique(Stream& stream, const Input& input, const Output& output) {
  return detail::find_runs(stream, detail::columns_of(input), detail::columns_of(output), {}, {});
}

/// With the lambda `equal(earlier, later)`.
template <Readable Input, detail::OutputFor<Input> Output, class Equal>
Scalar<std::int64_t> unique(Stream& stream, const Input& input, const Output& output, Equal equal) {
  using T = typename Input::element_type;
  return detail::find_runs(stream, detail::columns_of(input), detail::columns_of(output),
                           detail::trace_function<T, T>(equal), {});
}

/// As `unique`, with each run's length.
template <Readable Input, detail::OutputFor<Input> Output, detail::MutableInteger Length>
Scalar<std::int64_t> run_length_encode(Stream& stream, const Input& input, const Output& output,
                                       const View<Length>& lengths) {
  return detail::find_runs(stream, detail::columns_of(input), detail::columns_of(output), {},
                           {.output = detail::columns_of(lengths)});
}

/// As `unique` of the keys, with the total of each run's values, accumulated in the totals' type.
template <Readable Keys, Readable Values, detail::OutputFor<Keys> UniqueKeys, Writable Totals,
          BuiltinOperator Operator = detail::Plus>
Scalar<std::int64_t> reduce_by_key(Stream& stream, const Keys& keys, const Values& values,
                                   const UniqueKeys& unique_keys, const Totals& totals, Operator op = {}) {
  using detail::columns_of;
  return detail::find_runs(stream, columns_of(keys), columns_of(unique_keys), {},
                           {columns_of(totals), columns_of(values), detail::monoid_for<Totals>(op)});
}

template <Readable Keys, Readable Values, detail::OutputFor<Keys> UniqueKeys, Writable Totals,
          CustomOperator Operator>
Scalar<std::int64_t> reduce_by_key(Stream& stream, const Keys& keys, const Values& values,
                                   const UniqueKeys& unique_keys, const Totals& totals, Operator op,
                                   const typename Totals::element_type& identity) {
  using detail::columns_of;
  return detail::find_runs(stream, columns_of(keys), columns_of(unique_keys), {},
                           {columns_of(totals), columns_of(values), detail::make_monoid(op, identity)});
}

}  // namespace anywarp
