#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <vector>

#include "anywarp/lang.hpp"
#include "ir/builder.hpp"

namespace anywarp::lang {

using detail::Node;
using detail::Op;
using detail::Pack;
using Any = Value<Dynamic>;

/// The type in which the IR holds a value of the language.
constexpr DType register_type(DType type) { return type == DType::boolean ? type : detail::widen(type); }

/// Which arrays get guards on their accesses.
enum class Guards : u8 { none, untrusted, all };

/// While a `Trace` lives, the kernel language records into it on this thread.
class Trace {
 public:
  /// An operator is traced without a device.
  explicit Trace(const Capabilities* device);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  /// Throws outside a kernel or an operator.
  static Trace& current();
  /// The current trace, which must be a kernel's because it uses `feature`.
  static Trace& of_kernel(std::string_view feature);

  bool owns(Node node) const { return node.trace == serial_; }
  ir::Id id_of(Node node) const;
  Node node(ir::Id id, DType type) const { return {.id = id, .trace = serial_, .type = type}; }
  Any value(ir::Id id) { return Any(node(id, program().code[id].type)); }

  ir::Id emit(const ir::Instruction& instruction);
  /// Records an instruction whose result has the language's type `type`.
  Node emit(ir::Instruction instruction, DType type, std::initializer_list<Node> operands);

  /// The parameter by which a user's kernel learns its grid's size. The three follow the user's own.
  Node grid_size(Axis axis);

  const Capabilities* device() const { return device_; }
  ir::Builder& builder() { return builder_; }
  ir::Program& program() { return builder_.program(); }

  /// If set, it may record other instructions in place of one, and give their result.
  std::function<std::optional<ir::Id>(const ir::Instruction&)> expand;
  /// The values of an operator's `arg`s.
  std::vector<u64> arguments;
  Guards guards = Guards::none;
  /// Whether threads work together, on this device or on one with other warps.
  bool needs_whole_blocks = false;

 private:
  ir::Builder builder_;
  const Capabilities* device_;
  Trace* outer_;
  u32 serial_;
  std::vector<Node> grid_size_;
};

/// Notes that every thread of a warp or a block must come here.
inline void require_whole_blocks() {
  Trace::of_kernel("warp operations or collectives").needs_whole_blocks = true;
}

/// Records `op` exactly as given, with no promotion.
Any raw(Op op, DType type, std::initializer_list<Node> operands = {});

/// What a value of `type` is in a storage of `space`.
DType stored_type(ir::Space space, DType type);

/// An instruction that carries a source line.
ir::Instruction located(Op op, const detail::Origin& where);

Value<u32> low_word(const Any& wide);
Value<u32> high_word(const Any& wide);
Value<u64> join_words(const Value<u32>& low, const Value<u32>& high);

/// Converts, except that between a float and an integer it is the float's bits that the integer holds.
Any recode(const Any& value, DType type);

/// A scalar of any type as one or two 32-bit words, and back.
void append_words(const Any& scalar, std::vector<Value<u32>>& words);
Any take_words(DType type, std::vector<Value<u32>>::const_iterator& next);

/// Scalars as the words that hold them side by side in memory, after converting them to `type`; and back.
Pack pack_words(std::span<const Any> scalars, DType type);
Pack split_words(const Pack& words, DType type);

}  // namespace anywarp::lang
