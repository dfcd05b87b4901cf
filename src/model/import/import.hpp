#pragma once

#include "model/graph.hpp"

// From ONNX's messages to a program, with its functions inlined. Damage throws `ErrorCode::io`, and what is
// valid but not implemented is listed in the program.

namespace anywarp::model {

/// Protocol buffers allow no more. Larger models keep their weights in other files.
inline constexpr std::size_t most_file_bytes = (std::size_t{1} << 31) - 1;
/// Of nodes, constants and other values each, after functions are inlined.
inline constexpr std::size_t most_nodes = 1 << 20;
/// Of subgraphs and functions within each other.
inline constexpr std::size_t most_nesting = 24;
/// That sparse tensors, and the copies of functions' attributes, may grow to in all.
inline constexpr std::size_t most_expanded_bytes = 1 << 30;

Program import_file(const std::filesystem::path& path);
Program import_bytes(std::string_view bytes);

}  // namespace anywarp::model
