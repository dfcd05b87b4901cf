#pragma once

#include <string>

#include "tiles/memory.hpp"

// The PTX instructions that tiles are lowered to, one function each. Addresses in shared memory have 32 bits.

namespace anywarp::tiles::ptx {

using Address = Value<u32>;

/// An `asm volatile` statement. Its text numbers the variables first, and then the inputs.
void emit(std::string text, u8 flags, std::span<const Node> variables, const Pack& inputs);
/// Gives what such a statement writes into `count` new variables.
Pack compute(std::string text, u8 flags, DType type, u32 count, const Pack& inputs);
/// "{%2, %3, %4}"
std::string registers(std::size_t first, std::size_t count);
/// As an operand's type in `mma` and `wgmma`, where floats are tf32.
std::string_view type_name(DType type);

/// Two values as one word of halves or bfloat16s.
Value<u32> pack_pair(const Any& low, const Any& high, DType type);
Value<u32> round_to_tf32(const Value<float>& value);

/// Each eight lanes name the lines of one of 2 or 4 matrices of 8 x 8 16-bit numbers.
Pack ldmatrix(const Address& line, u32 matrices, bool transposes);
void stmatrix(const Address& line, const Pack& four_words);

/// Copies `bytes`, of which all but the first `read` become zeros.
void cp_async(const Address& to, const Value<u64>& from, u32 bytes, const Value<u32>& read);
void cp_async_commit();
/// Until all but this thread's latest commits have arrived.
void cp_async_wait(u32 pending);

}  // namespace anywarp::tiles::ptx
