#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ir/program.hpp"
#include "ir/usage.hpp"

namespace anywarp::codegen {

using ir::Op;

/// A set of the IR's types.
using Types = u16;
constexpr Types only(DType type) { return static_cast<Types>(1U << static_cast<unsigned>(type)); }

namespace types {
inline constexpr Types boolean = only(DType::boolean);
inline constexpr Types uint32 = only(DType::u32);
inline constexpr Types uint64 = only(DType::u64);
inline constexpr Types int32 = only(DType::i32);
inline constexpr Types int64 = only(DType::i64);
inline constexpr Types float32 = only(DType::f32);
inline constexpr Types float64 = only(DType::f64);
inline constexpr Types signed_integers = int32 | int64;
inline constexpr Types unsigned_integers = uint32 | uint64;
inline constexpr Types integers32 = int32 | uint32;
inline constexpr Types integers64 = int64 | uint64;
inline constexpr Types integers = integers32 | integers64;
inline constexpr Types floats = float32 | float64;
inline constexpr Types any = 0xFFFF;
}  // namespace types

/// How a language writes an operation. In `pattern`:
///
///     $0 to $4   the operands               $M   the element that an access names
///     $T         the result's type          $W   the words of a vector store, as a list
///     $U         that type, unsigned        $S   the first operand's type, or the type in memory
///     $Q         the address space          $V   a vector of the access's words
struct Spelling {
  Op op;
  /// Of the first operand; of the result for a select or a ballot; in memory for an access; of the
  /// factors for a product of fragments.
  Types types;
  std::string_view pattern;
  /// A function that the pattern calls, printed once before the kernel.
  std::string_view helper{};
  bool global_only = false;
};

/// A kernel's parts, which a dialect puts together.
struct KernelText {
  const ir::Program& program;
  const ir::Usage& usage;
  std::string helpers;
  std::string body;
};

/// What differs between CUDA C++ and OpenCL C.
class Dialect {
 public:
  virtual ~Dialect() = default;

  /// Null if the language lacks the instruction, which then gets its portable definition.
  const Spelling* find(const ir::Instruction& instruction, ir::Space space) const;

  virtual std::string_view type_name(DType type) const;
  virtual std::string_view wide_suffix() const = 0;
  virtual std::string_view unroll_hint() const { return "#pragma unroll"; }
  virtual std::string_view address_space(ir::Space /*space*/) const { return ""; }

  /// The element that an access names, or its vector of words.
  std::string element(const KernelText& text, const ir::Instruction& access, const std::string& index) const;
  /// The text of inline PTX that only sm_90a has.
  virtual std::string for_sm_90a(const std::string& text) const { return text; }
  virtual std::string assemble(const KernelText& text) const = 0;

 protected:
  /// The first that matches counts, and these come before the spellings that both languages share.
  std::vector<Spelling> spellings_;
  /// Whether to work out shared addresses in 32 bits, through SHARED_ADDRESS and SHARED_POINTER. NVIDIA's
  /// run-time compilers would take 64, and then spend two instructions on what is a constant offset. The
  /// price is that they can no longer tell arrays apart, so only those with wide accesses pay it.
  bool short_shared_addresses_ = false;

  void add(std::span<const Spelling> more) { spellings_.insert(spellings_.end(), more.begin(), more.end()); }
  /// What a pointer to `type` is declared to point to. Kernels reach one place through several types, which
  /// NVIDIA's compilers allow as it is.
  virtual std::string pointee(std::string_view type) const { return std::string(type); }
  /// The C type of a pointer slot.
  std::string pointer_type(const ir::Program& program, const ir::Slot& slot, std::string_view restrict) const;
  /// One line for each shared array that the kernel uses, as a pointer into the bytes at `memory`.
  std::string point_into_shared(const KernelText& text, std::string_view memory) const;
  /// One line for each array of `space` that the kernel uses.
  std::string declare_arrays(const KernelText& text, ir::Space space, std::string_view qualifiers) const;
};

std::string_view vector_name(unsigned words);
std::string storage_name(const ir::Program& program, u32 storage);
/// Its file's name and its line, made safe for a comment.
std::string location_of(const ir::Instruction& instruction);
std::string slot_name(const ir::Program& program, const ir::Slot& slot);
std::string literal(const Dialect& dialect, DType type, u64 bits);

}  // namespace anywarp::codegen
