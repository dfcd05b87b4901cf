#pragma once

#include <optional>

#include "anywarp/operators.hpp"
#include "anywarp/view.hpp"

// Running totals, accumulated in the output's type.
//
// The output has the input's shape, and may be the same view. An operator must be associative, and need
// not commute. The grouping depends only on the shape and the device, so floats give the same bits on
// every run.

namespace anywarp {

struct ScanOptions {
  /// Each line along it is scanned by itself; a negative one counts from the end. With none, all elements are
  /// one line in row-major order.
  std::optional<int> axis{};
};

namespace detail {

enum class ScanKind : std::uint8_t { inclusive, exclusive };

void scan(Stream& stream, ScanKind kind, const Columns& input, const Columns& output, const Monoid& monoid,
          const ScanOptions& options);

}  // namespace detail

/// Output `i` combines inputs 0 to `i`.
template <Readable Input, Writable Output, BuiltinOperator Operator = detail::Plus>
void inclusive_scan(Stream& stream, const Input& input, const Output& output, Operator op = {},
                    const ScanOptions& options = {}) {
  detail::scan(stream, detail::ScanKind::inclusive, detail::columns_of(input), detail::columns_of(output),
               detail::monoid_for<Output>(op), options);
}

template <Readable Input, Writable Output, CustomOperator Operator>
void inclusive_scan(Stream& stream, const Input& input, const Output& output, Operator op,
                    const typename Output::element_type& identity, const ScanOptions& options = {}) {
  detail::scan(stream, detail::ScanKind::inclusive, detail::columns_of(input), detail::columns_of(output),
               detail::make_monoid(op, identity), options);
}

/// Output `i` combines inputs 0 to `i - 1`, so the first is the identity.
template <Readable Input, Writable Output, BuiltinOperator Operator = detail::Plus>
void exclusive_scan(Stream& stream, const Input& input, const Output& output, Operator op = {},
                    const ScanOptions& options = {}) {
  detail::scan(stream, detail::ScanKind::exclusive, detail::columns_of(input), detail::columns_of(output),
               detail::monoid_for<Output>(op), options);
}

template <Readable Input, Writable Output, CustomOperator Operator>
void exclusive_scan(Stream& stream, const Input& input, const Output& output, Operator op,
                    const typename Output::element_type& identity, const ScanOptions& options = {}) {
  detail::scan(stream, detail::ScanKind::exclusive, detail::columns_of(input), detail::columns_of(output),
               detail::make_monoid(op, identity), options);
}

}  // namespace anywarp
