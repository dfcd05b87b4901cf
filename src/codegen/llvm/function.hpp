#pragma once

#include <fmt/core.h>

#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/integer.hpp"

// Writes LLVM IR as text. It knows nothing of kernels.

namespace anywarp::codegen::llvm_ir {

struct Type {
  enum class Kind : u8 { nothing, integer, floating, pointer };

  /// How the IR holds one of the kernel language's types.
  static Type of(DType type);
  static constexpr Type integer(unsigned bits) { return {Kind::integer, bits}; }

  /// A vector of `count` such scalars, or one scalar for zero.
  constexpr Type times(unsigned count) const { return {kind, bits, count}; }
  constexpr Type scalar() const { return times(0); }
  /// Another scalar, in as many lanes.
  constexpr Type holding(Type other) const { return other.times(lanes); }
  constexpr unsigned scalar_bytes() const { return bits / 8; }
  std::string name() const;
  /// As it stands in the name of an intrinsic, such as `v16f32`.
  std::string suffix() const;
  friend bool operator==(const Type&, const Type&) = default;

  Kind kind = Kind::nothing;
  unsigned bits = 0;
  unsigned lanes = 0;
};

inline constexpr Type bit = Type::integer(1);
inline constexpr Type int32 = Type::integer(32);
inline constexpr Type int64 = Type::integer(64);
inline constexpr Type pointer{Type::Kind::pointer, 64};

/// A register or a constant. It is formatted with its type, as in `i32 %v4`.
struct Operand {
  explicit operator bool() const { return !text.empty(); }

  Type type{};
  std::string text{};
};

/// The same bits in each lane.
Operand constant(Type type, u64 bits);
/// A vector with `element(lane)` in each lane.
Operand constants(Type type, const std::function<i64(unsigned)>& element);

/// Memory that holds one value.
struct Cell {
  explicit operator bool() const { return static_cast<bool>(address); }

  Type type{};
  Operand address{};
};

using Label = std::string;
enum class Expect : u8 { either, taken, not_taken };

/// The body of one function.
class Function {
 public:
  template <class... T>
  void statement(fmt::format_string<T...> format, const T&... values) {
    append(format, fmt::make_format_args(values...));
  }
  /// An instruction with a result.
  template <class... T>
  Operand emit(Type type, fmt::format_string<T...> format, const T&... values) {
    return define(type, format, fmt::make_format_args(values...));
  }

  Operand binary(std::string_view op, const Operand& a, const Operand& b);
  Operand binary(std::string_view op, const Operand& a, i64 b) { return binary(op, a, constant(a.type, b)); }
  Operand invert(const Operand& a) { return binary("xor", a, -1); }
  /// Whether both truths hold. One that is absent counts as true.
  Operand both(const Operand& a, const Operand& b);
  Operand compare(std::string_view predicate, const Operand& a, const Operand& b);
  Operand select(const Operand& condition, const Operand& if_true, const Operand& if_false);
  Operand cast(std::string_view op, const Operand& a, Type to);
  /// Extends or truncates integers.
  Operand resize(const Operand& a, unsigned bits, bool is_signed);
  Operand splat(const Operand& scalar, unsigned lanes);
  Operand extract(const Operand& vector, const Operand& lane);
  /// Lane `i` of the result is element `source(i)` of the two vectors in a row, or anything if that is -1.
  Operand shuffle(const Operand& a, const Operand& b, unsigned lanes, const std::function<int(int)>& source);
  /// Declares the intrinsic too.
  Operand call(Type result, std::string_view intrinsic, std::initializer_list<Operand> arguments);

  /// Offsets count in `unit`s. With a vector of them, the result is a vector of pointers.
  Operand offset(const Operand& base, Type unit, const Operand& offsets);
  Operand offset(const Operand& base, Type unit, i64 count);
  /// The address need not be aligned.
  Operand load(Type type, const Operand& address);
  void store(const Operand& value, const Operand& address);
  /// Room on the stack.
  Operand allocate(std::size_t bytes);
  Cell cell(Type type);
  Operand get(const Cell& cell) { return load(cell.type, cell.address); }
  void set(const Cell& cell, const Operand& value) { store(value, cell.address); }

  Label label();
  /// Begins a block. The one before falls through to it.
  void start(const Label& block);
  void jump(const Label& target);
  void branch(const Operand& condition, const Label& taken, const Label& otherwise,
              Expect expect = Expect::either);
  /// Goes on only if the condition holds.
  void leave_unless(const Operand& condition, const Label& exit, Expect expect = Expect::either);
  /// Ends the block with any other instruction.
  void terminate(std::string_view instruction);
  /// The results of `usual` where the condition holds, and otherwise of `rare`.
  using Path = std::function<std::vector<Operand>()>;
  std::vector<Operand> choose(const Operand& condition, const Path& usual, const Path& rare);

  std::string body() const { return stack_ + code_; }
  std::string declarations() const;

 private:
  void append(fmt::string_view format, fmt::format_args values);
  Operand define(Type type, fmt::string_view format, fmt::format_args values);

  std::string stack_;
  std::string code_;
  std::set<std::string> declarations_;
  unsigned names_ = 0;
  /// Whether the current block has no terminator yet.
  bool open_ = true;
};

}  // namespace anywarp::codegen::llvm_ir

template <>
struct fmt::formatter<anywarp::codegen::llvm_ir::Type> : formatter<string_view> {
  auto format(const anywarp::codegen::llvm_ir::Type& type, format_context& context) const {
    return fmt::format_to(context.out(), "{}", type.name());
  }
};

template <>
struct fmt::formatter<anywarp::codegen::llvm_ir::Operand> : formatter<string_view> {
  auto format(const anywarp::codegen::llvm_ir::Operand& operand, format_context& context) const {
    return fmt::format_to(context.out(), "{} {}", operand.type.name(), operand.text);
  }
};
