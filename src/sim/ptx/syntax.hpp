#pragma once

#include <map>
#include <string>
#include <vector>

#include "anywarp/dim3.hpp"
#include "sim/ptx/type.hpp"

// PTX as it is written. Names are views of the text, which must outlive them.

namespace anywarp::sim::ptx {

struct Operand {
  enum class Kind : u8 {
    /// With `bits` added to its address.
    name,
    integer,
    /// `bits` are those of a float or of a double.
    float32,
    float64,
    /// `[part]`, or a texture's `[part, ...]`.
    address,
    /// `{a, b}`, `(a, b)` in a call, or `a|b`.
    list,
  };

  Kind kind = Kind::integer;
  bool negated = false;
  std::string_view name{};
  u64 bits = 0;
  std::vector<Operand> parts{};

  /// A literal's bits as that type.
  u64 literal_as(Type type) const;
};

/// A `.loc` record.
struct Location {
  u32 file;
  u32 line;
  /// The record of the call that was inlined.
  std::optional<u32> caller;
};

struct Statement {
  /// With its modifiers, as in "ld.global.f32".
  std::string_view opcode;
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  u32 scope;
  /// In the PTX text.
  u32 line;
  std::optional<u32> location;
};

struct Variable {
  std::string_view name;
  Space space = Space::global;
  Type type = Type::b8;
  u32 alignment = 1;
  /// Zero for an array of unknown length.
  u64 bytes = 0;
  bool is_array = false;
  bool is_extern = false;
  /// An element each: a literal, or the name of what it points to.
  std::vector<Operand> initial{};
};

struct RegisterNames {
  Type type;
  /// For `%r<9>`, which declares %r0 to %r8.
  std::optional<u64> count;
};

/// What a pair of braces declares. A function's own is its first.
struct Scope {
  std::optional<u32> parent;
  std::map<std::string_view, RegisterNames> registers{};
  std::map<std::string_view, Variable> variables{};
  /// The statement that follows each.
  std::map<std::string_view, u32> labels{};
  std::map<std::string_view, std::vector<std::string_view>> branch_tables{};
};

struct Function {
  std::string_view name;
  bool is_entry = false;
  /// They are declared in the first scope.
  std::vector<std::string_view> results{};
  std::vector<std::string_view> parameters{};
  /// From `.maxntid` or `.reqntid`.
  u64 most_threads = 1024;
  /// From `.reqnctapercluster`.
  std::optional<Dim3> cluster{};
  /// From `.explicitcluster`: it must be launched in clusters.
  bool needs_clusters = false;
  std::vector<Scope> scopes{};
  std::vector<Statement> statements{};
};

struct Module {
  /// From `.target`, such as 90.
  int architecture = 0;
  std::map<std::string_view, Variable> variables;
  /// Those with a body.
  std::map<std::string_view, Function> functions;
  std::map<u32, std::string> files;
  std::vector<Location> locations;
};

inline constexpr std::size_t longest_text = 256 << 20;

/// Throws `ErrorCode::unsupported` with `name` and the line, for what it cannot read.
Module parse(std::string_view text, const std::string& name);

}  // namespace anywarp::sim::ptx
