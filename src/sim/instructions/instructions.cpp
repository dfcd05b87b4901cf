#include "sim/instructions/instructions.hpp"

namespace anywarp::sim {

Action decode_instruction(Decoder& in) {
  for (const auto decode : {decode_move, decode_memory, decode_integer, decode_float, decode_bitwise,
                            decode_comparison, decode_control, decode_conversion, decode_collective,
                            decode_matrix, decode_atomic, decode_asynchronous}) {
    if (Action action = decode(in)) return action;
  }
  return nullptr;
}

}  // namespace anywarp::sim
