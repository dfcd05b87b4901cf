#include "sim/instructions/instructions.hpp"

namespace anywarp::sim {

Action decode_instruction(Decoder& in) {
  for (const auto decode :
       {decode_move, decode_memory, decode_integer, decode_float, decode_bitwise, decode_comparison,
        decode_cluster, decode_control, decode_conversion, decode_collective, decode_matrix, decode_atomic,
        decode_mbarrier, decode_tma, decode_cp_async, decode_tensor_map, decode_wgmma}) {
    if (Action action = decode(in)) return action;
  }
  return nullptr;
}

}  // namespace anywarp::sim
