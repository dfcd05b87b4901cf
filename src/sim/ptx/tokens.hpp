#pragma once

#include "sim/ptx/syntax.hpp"

namespace anywarp::sim::ptx {

/// A cursor over words, directives, strings and single marks. Past the end, the token is empty.
class Tokens {
 public:
  Tokens(std::string_view text, std::string name);

  std::string_view peek() const { return token_; }
  u32 line() const { return line_; }
  /// Throws at the end.
  std::string_view next();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  void skip_past(std::string_view token);

  std::string_view name();
  u64 integer() { return constant(0); }
  /// Without its quotes and escapes.
  std::string string();
  /// `in_call` makes parentheses a list.
  Operand operand(bool in_call = false) { return operand(in_call, 0); }

  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  void advance();
  void skip_blanks();
  bool at_name() const;
  Operand operand(bool in_call, unsigned depth);
  Operand literal();
  u64 constant(unsigned depth, unsigned least_precedence = 0);
  u64 factor(unsigned depth);

  std::string_view rest_;
  std::string name_;
  std::string_view token_;
  u32 line_ = 1;
};

}  // namespace anywarp::sim::ptx
