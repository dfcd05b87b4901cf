#pragma once

#include "anywarp/view.hpp"

// Moving elements by index. An index that is negative or too large touches no memory, and checked mode
// reports it. The output overlaps no input.

namespace anywarp {
namespace detail {

void gather(Stream& stream, const Columns& source, const Columns& indices, const Columns& output);
void scatter(Stream& stream, const Columns& input, const Columns& indices, const Columns& destination);

}  // namespace detail

/// `output[i] = source[indices[i]]`, or zero for a bad index. The source has one axis, and the output the
/// indices' shape.
template <Readable Source, detail::Integers Indices, detail::OutputFor<Source> Output>
void gather(Stream& stream, const Source& source, const Indices& indices, const Output& output) {
  detail::gather(stream, detail::columns_of(source), detail::columns_of(indices), detail::columns_of(output));
}

/// `destination[indices[i]] = input[i]`. The destination has one axis, and the input broadcasts to the
/// indices' shape. Where indices repeat, each scalar comes from any one of their elements.
template <Readable Input, detail::Integers Indices, detail::OutputFor<Input> Destination>
void scatter(Stream& stream, const Input& input, const Indices& indices, const Destination& destination) {
  detail::scatter(stream, detail::columns_of(input), detail::columns_of(indices),
                  detail::columns_of(destination));
}

}  // namespace anywarp
