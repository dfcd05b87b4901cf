#pragma once

#include <limits>

#include "tensor/graph/instruction.hpp"

namespace anywarp::tensor {

/// Chooses where a long run of operations is cut and launched. A loop is always cut at the same place of its
/// body, so that its pieces share one plan, and at a place where few results are held, since those must be
/// stored.
class Cuts {
 public:
  /// No tape is longer than eight times this.
  static constexpr std::size_t usual_length = 96;

  /// Whether to launch the `pending` operations before this one.
  bool comes_before(const Instruction& next, std::size_t pending, i64 held_bytes) {
    // A place is known by the last 16 operations.
    const u64 kind = static_cast<u64>(next.op()) << 16 | static_cast<u64>(next.operation.ufunc) << 8 |
                     static_cast<u64>(next.inputs[1].source) << 4 | next.box.rank;
    place_ = (place_ << 4) + (kind + 1) * 0x9E3779B97F4A7C15;
    if (pending < usual_length) {
      if (pending >= usual_length / 2) best_ = std::min(best_, {held_bytes, place_});
      return false;
    }
    const bool may_move = !last_cut_ || pending >= 4 * usual_length;
    const bool is_known = place_ == last_cut_ || (may_move && place_ == best_.second);
    if (!is_known && pending < 8 * usual_length) return false;
    last_cut_ = is_known ? std::optional(place_) : std::nullopt;
    best_ = Cuts().best_;
    return true;
  }

 private:
  u64 place_ = 0;
  std::optional<u64> last_cut_;
  std::pair<i64, u64> best_{std::numeric_limits<i64>::max(), 0};
};

}  // namespace anywarp::tensor
