#pragma once

#include "sim/code/decoder.hpp"

// Each family gives the action for the decoder's statement, or none if the opcode is not its own.

namespace anywarp::sim {

Action decode_instruction(Decoder& in);

Action decode_integer(Decoder& in);
Action decode_bitwise(Decoder& in);
Action decode_float(Decoder& in);
Action decode_comparison(Decoder& in);
Action decode_move(Decoder& in);
Action decode_conversion(Decoder& in);
Action decode_memory(Decoder& in);
Action decode_atomic(Decoder& in);
Action decode_control(Decoder& in);
Action decode_collective(Decoder& in);
Action decode_matrix(Decoder& in);
Action decode_cluster(Decoder& in);
Action decode_cp_async(Decoder& in);
Action decode_mbarrier(Decoder& in);
Action decode_tma(Decoder& in);
Action decode_tensor_map(Decoder& in);
Action decode_wgmma(Decoder& in);

/// The rest of `cp.async.mbarrier.arrive`.
Action decode_arrival_after_copies(Decoder& in);
/// Lands the active lanes' `cp.async`, except those of their `newest` groups. A negative number lands the
/// uncommitted too. In a launch that is checked, it gives the agent that stands for them.
std::optional<u32> land_copies(Warp& warp, i64 newest);

/// Sets the instruction's `memory` from all its modifiers, and the operands that hold the address and the
/// elements.
void describe_use(Decoder& in, MemoryUse::Kind kind, std::size_t address, std::size_t values);

/// A call of what the driver provides, such as `vprintf`.
Action decode_system_call(Decoder& in, std::string_view name, const std::vector<Slot>& arguments,
                          const std::vector<Slot>& results);

/// Such as `%tid.x`, or null.
std::function<Lanes<u64>(const Warp&)> find_special_register(std::string_view name);

}  // namespace anywarp::sim
