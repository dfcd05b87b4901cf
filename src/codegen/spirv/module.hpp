#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>

#include "base/integer.hpp"

namespace anywarp::codegen::spirv {

/// An id as the assembly writes it, such as `%12` or `%u32`.
using Name = std::string;
using Operands = std::initializer_list<std::string_view>;

/// A scalar or a vector. Integers have no sign, since SPIR-V's instructions say how they read them.
struct Type {
  // NOLINTNEXTLINE(misc-explicit-constructor): a scalar's type stands for itself
  constexpr Type(DType of, unsigned length = 1)
      : scalar(is_signed_integer(of) ? detail::bits_type(of) : of), count(length) {}

  constexpr std::size_t bytes() const { return count * size_of(scalar); }
  friend bool operator==(const Type&, const Type&) = default;

  DType scalar;
  unsigned count;
};

struct Member {
  Name type;
  std::size_t offset;
};

/// The assembly of a module with one function. Whatever it declares, it declares once.
class Module {
 public:
  void require(std::string_view capability, std::string_view extension = {});
  void require_extension(std::string_view extension);
  void set_mode(std::string_view mode);
  void decorate(const Name& target, std::string_view decoration);

  /// Declares a type or a constant, and gives its name back.
  Name declare(Name name, std::string_view definition);
  Name type(Type of);
  Name pointer_type(std::string_view storage_class, const Name& pointee);
  /// An array for memory whose layout the driver chooses.
  Name array_type(Type element, u32 count);
  /// An array for a block. With a `count` of zero, it has no fixed length.
  Name strided_array_type(Type element, u32 count);
  /// A struct with the decoration `Block`. Each of its members gets `decorations`.
  Name block_type(Name name, std::span<const Member> members, Operands decorations = {});
  Name constant(DType of, u64 bits);
  Name number(u32 value) { return constant(DType::u32, value); }
  Name variable(Name name, std::string_view storage_class, const Name& pointee, const Name& initial = {});

  /// Appends an instruction to the function. Its result's name starts with `hint`.
  Name emit(std::string_view opcode, const Name& result_type, Operands operands, std::string_view hint = {});
  Name emit(std::string_view opcode, Type result, Operands operands, std::string_view hint = {}) {
    return emit(opcode, type(result), operands, hint);
  }
  /// The same for an instruction of GLSL.std.450, which every Vulkan driver has.
  Name emit_extended(std::string_view instruction, Type result, std::span<const Name> operands);
  /// The same for an instruction with no result.
  void statement(std::string_view opcode, Operands operands = {});
  void label(const Name& name);
  void comment(std::string_view text);

  Name load_built_in(std::string_view built_in, Type of);
  Name extract(const Name& composite, Type part, unsigned index);
  Name construct(Type vector, std::span<const Name> parts);
  /// A pointer to one member of what `block` points to.
  Name member(std::string_view storage_class, const Name& block, Type of, u32 index);

  /// The function's last block must have been ended.
  std::string text(std::string_view execution_model, std::string_view memory_model) const;

 private:
  bool is_new(std::string_view name) { return declared_.emplace(name).second; }
  Name scalar_type(DType scalar);

  std::unordered_set<std::string> declared_;
  // The sections, in the order that SPIR-V demands.
  std::string capabilities_;
  std::string extensions_;
  std::string interface_;
  std::string modes_;
  std::string decorations_;
  std::string declarations_;
  std::string locals_;
  std::string body_;
  unsigned results_ = 0;
};

}  // namespace anywarp::codegen::spirv
