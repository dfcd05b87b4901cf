#pragma once

#include <functional>
#include <string>
#include <vector>

#include "anywarp/lang/element.hpp"
#include "anywarp/tensor/ufunc.hpp"
#include "tensor/graph/affine.hpp"

// Pending operations on tensors. They hold no address and no number, so equal programs have equal bytes.

namespace anywarp::tensor {

inline constexpr u32 none = ~u32{0};

enum class Opcode : u8 {
  // Each element by itself. The first three are leaves, and only a fused group has them as terms of their
  // own.
  load,
  number,
  position,
  convert,
  real_part,
  imaginary_part,
  ufunc,
  formula,
  /// Of an index, an axis's length and perhaps its stride: the distance to that position, in scalars. A
  /// negative index counts from the end, and one outside the axis is taken as its last.
  locate,
  /// The same, and an index outside the axis is a fault.
  locate_checked,
  /// Its first input is memory, which it reads at the distance that the second gives.
  gather,

  /// These write their first input to the output, at the distance that the second gives.
  scatter,
  scatter_combined,
  reduce,
  /// Reduces an element with its position, which is the second input, and gives the position.
  find,
  scan,
  /// Over the axes (batch..., M, N, K).
  product,
};

constexpr bool is_elementwise(Opcode op) { return op <= Opcode::gather; }
constexpr bool is_scatter(Opcode op) { return op == Opcode::scatter || op == Opcode::scatter_combined; }
constexpr bool is_total(Opcode op) { return op == Opcode::reduce || op == Opcode::find; }

/// Arithmetic on real floats that is no ufunc, such as an activation. It lives as long as the process.
struct Formula {
  std::string name;
  /// About how many additions take as long.
  unsigned cost;
  /// Traces it. The operands are all floats or all doubles.
  std::function<Value<Dynamic>(const detail::Pack& operands)> trace;
};

/// What is done to the operands, whatever they are.
struct Operation {
  Opcode op = Opcode::convert;
  /// For `ufunc`, and for all that combine.
  Ufunc ufunc = Ufunc::add;
  /// Inputs are converted to its types first.
  detail::Loop loop{};
  /// The result is converted to this last.
  NumberType type{};
  /// The struct is hashed, so it must have no padding.
  u32 unused = 0;
  const Formula* formula = nullptr;
};

/// The bytes by which a gather or a scatter may leave the address that its layout gives.
struct Reach {
  i64 below = 0;
  i64 above = 0;

  friend bool operator==(const Reach&, const Reach&) = default;
};

/// An element for each point of an instruction's box.
struct Input {
  // NOLINTNEXTLINE(performance-enum-size): the struct is hashed, so it must have no padding
  enum class Source : u16 { absent, memory, number, position };

  Source source = Source::absent;
  NumberType type{};
  /// The slot of the memory, or the place of the number's first scalar.
  u32 index = 0;
  /// The byte in that slot, or the value of a position.
  Affine at{};
};

struct Instruction {
  bool reads_memory(std::size_t input) const { return inputs[input].source == Input::Source::memory; }
  /// The elements that it gives.
  Box result_box() const { return op() == Opcode::scan ? box : box.only(~folded); }
  Opcode op() const { return operation.op; }

  Operation operation{};
  /// The axes that a total, a scan or a product runs along.
  AxisSet folded = 0;
  u32 unused = 0;
  /// Only a product's has axes of length one.
  Box box{};
  std::array<Input, 3> inputs{};
  Input output{};
  Reach reach{};
};

/// What a plan depends on, of the memory behind a tensor.
struct SlotFacts {
  u64 bytes = 0;
  /// The address modulo 16.
  u32 misalignment = 0;
  /// Not zero if anything could read it after the program.
  u16 held = 0;
  /// Not zero if nothing but its tensors knows where it lies.
  u16 is_movable = 0;
};

struct Program {
  std::vector<Instruction> instructions;
  std::vector<SlotFacts> slots;
};

}  // namespace anywarp::tensor
