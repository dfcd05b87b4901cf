#pragma once

#include "anywarp/operators.hpp"
#include "anywarp/view.hpp"

// Running totals over all elements in row-major order, accumulated in the output's type.
//
// The output has the input's shape, and may be the same view. An operator must be associative, and need
// not commute. The grouping depends only on the size and the device, so floats give the same bits on
// every run.

namespace anywarp {
namespace detail {

enum class ScanKind : std::uint8_t { inclusive, exclusive };

void scan(Stream& stream, ScanKind kind, const Columns& input, const Columns& output, const Monoid& monoid);

}  // namespace detail

/// Output `i` combines inputs 0 to `i`.
template <Readable Input, Writable Output, BuiltinOperator Operator = std::remove_const_t<decltype(plus)>>
void inclusive_scan(Stream& stream, const Input& input, const Output& output, Operator /*op*/ = {}) {
  detail::scan(stream, detail::ScanKind::inclusive, detail::columns_of(input), detail::columns_of(output),
               detail::make_monoid(Operator::builtin, detail::types_of<typename Output::element_type>()));
}

template <Readable Input, Writable Output, class Operator>
void inclusive_scan(Stream& stream, const Input& input, const Output& output, Operator op,
                    const typename Output::element_type& identity) {
  detail::scan(stream, detail::ScanKind::inclusive, detail::columns_of(input), detail::columns_of(output),
               detail::make_monoid(op, identity));
}

/// Output `i` combines inputs 0 to `i - 1`, so the first is the identity.
template <Readable Input, Writable Output, BuiltinOperator Operator = std::remove_const_t<decltype(plus)>>
void exclusive_scan(Stream& stream, const Input& input, const Output& output, Operator /*op*/ = {}) {
  detail::scan(stream, detail::ScanKind::exclusive, detail::columns_of(input), detail::columns_of(output),
               detail::make_monoid(Operator::builtin, detail::types_of<typename Output::element_type>()));
}

template <Readable Input, Writable Output, class Operator>
void exclusive_scan(Stream& stream, const Input& input, const Output& output, Operator op,
                    const typename Output::element_type& identity) {
  detail::scan(stream, detail::ScanKind::exclusive, detail::columns_of(input), detail::columns_of(output),
               detail::make_monoid(op, identity));
}

}  // namespace anywarp
