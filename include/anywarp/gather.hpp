#pragma once

#include "anywarp/view.hpp"

// Moving elements by index. The output overlaps no input.

namespace anywarp {

/// What to do about an index that is negative or too large. It touches no memory either way: `gather` gives
/// zero, and `scatter` drops the element.
enum class BadIndex : std::uint8_t {
  error,  ///< The stream's next wait throws, and names the index.
  skip,
};

struct IndexOptions {
  BadIndex bad_index = BadIndex::error;
};

namespace detail {

void gather(Stream& stream, const Columns& source, const Columns& indices, const Columns& output,
            IndexOptions options);
void scatter(Stream& stream, const Columns& input, const Columns& indices, const Columns& destination,
             IndexOptions options);

}  // namespace detail

/// `output[i] = source[indices[i]]`. The source has one axis, and the output the
/// indices' shape.
template <Readable Source, detail::Integers Indices, detail::OutputFor<Source> Output>
void gather(Stream& stream, const Source& source, const Indices& indices, const Output& output,
            IndexOptions options = {}) {
  detail::gather(stream, detail::columns_of(source), detail::columns_of(indices), detail::columns_of(output),
                 options);
}

/// `destination[indices[i]] = input[i]`. The destination has one axis, and the input broadcasts to the
/// indices' shape. Where indices repeat, each scalar comes from any one of their elements.
template <Readable Input, detail::Integers Indices, detail::OutputFor<Input> Destination>
void scatter(Stream& stream, const Input& input, const Indices& indices, const Destination& destination,
             IndexOptions options = {}) {
  detail::scatter(stream, detail::columns_of(input), detail::columns_of(indices),
                  detail::columns_of(destination), options);
}

}  // namespace anywarp
