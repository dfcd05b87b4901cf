#include "sim/ptx/tokens.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/fail.hpp"

namespace anywarp::sim::ptx {
namespace {

constexpr unsigned deepest = 32;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_name(char c) { return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$' || c == '%'; }

bool is_float_literal(std::string_view word) {
  if (word.empty() || !is_digit(word[0])) return false;
  const char base = word.size() > 1 && word[0] == '0' ? static_cast<char>(word[1] | 32) : ' ';
  return base == 'f' || base == 'd' || (base != 'x' && word.find_first_of(".eE") != std::string_view::npos);
}

std::size_t token_length(std::string_view text) {
  const auto at = [&](std::size_t i) { return i < text.size() ? text[i] : '\0'; };
  std::size_t end = 1;
  if (text[0] == '"') {
    while (end < text.size() && text[end] != '"' && text[end] != '\n') end += text[end] == '\\' ? 2 : 1;
    return std::min(end + 1, text.size());
  }
  if (text.starts_with("<<") || text.starts_with(">>")) return 2;
  if (text[0] != '.' && !starts_name(text[0]) && !is_digit(text[0])) return 1;
  const bool decimal = is_digit(text[0]) && !starts_name(at(1));
  while (true) {
    const bool exponent_sign = decimal && (at(end) == '-' || at(end) == '+') && (at(end - 1) | 32) == 'e';
    // Directives may touch, as in `.reg.b16`, but an opcode keeps its modifiers.
    if (is_digit(at(end)) || (starts_name(at(end)) && at(end) != '%') || (at(end) == '.' && text[0] != '.') ||
        exponent_sign) {
      ++end;
    } else if (at(end) == ':' && at(end + 1) == ':') {
      end += 2;
    } else {
      return end;
    }
  }
}

}  // namespace

u64 Operand::literal_as(Type type) const {
  if (type == Type::pred) return bits != 0 ? ~u64{0} : 0;
  if (kind == Kind::integer)
    return type == Type::f32 || type == Type::f64 ? nearest_float(value_of(bits, Type::s64), type) : bits;
  const Type written = kind == Kind::float32 ? Type::f32 : Type::f64;
  if (size_of(type) == size_of(written)) return bits;
  return nearest_float(value_of(bits, written), size_of(type) == 8 ? Type::f64 : type);
}

Tokens::Tokens(std::string_view text, std::string name) : rest_(text), name_(std::move(name)) {
  if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
  advance();
}

void Tokens::skip_blanks() {
  while (!rest_.empty()) {
    std::size_t length = 1;
    if (rest_.starts_with("//")) {
      length = rest_.find('\n');
    } else if (rest_.starts_with("/*")) {
      length = std::min(rest_.find("*/", 2), rest_.size()) + 2;
    } else if (static_cast<u8>(rest_[0]) > ' ') {
      return;
    }
    const std::string_view skipped = rest_.substr(0, length);
    line_ += std::ranges::count(skipped, '\n');
    rest_.remove_prefix(skipped.size());
  }
}

void Tokens::advance() {
  skip_blanks();
  token_ = rest_.substr(0, rest_.empty() ? 0 : token_length(rest_));
  rest_.remove_prefix(token_.size());
}

void Tokens::refuse(std::string_view expected) const {
  fail(ErrorCode::unsupported, "{}:{}: expected {} in the PTX, but found {}", name_, line_, expected,
       token_.empty() ? "its end" : fmt::format("'{}'", token_.substr(0, 60)));
}

std::string_view Tokens::next() {
  if (token_.empty()) refuse("more");
  const std::string_view token = token_;
  advance();
  return token;
}

bool Tokens::accept(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token)) refuse(fmt::format("'{}'", token));
}

void Tokens::skip_past(std::string_view token) {
  while (next() != token) {
  }
}

bool Tokens::at_name() const { return !token_.empty() && starts_name(token_[0]) && token_ != "WARP_SZ"; }

std::string_view Tokens::name() {
  if (!at_name()) refuse("a name");
  return next();
}

std::string Tokens::string() {
  if (token_.size() < 2 || token_.front() != '"' || token_.back() != '"') refuse("a string");
  const std::string_view quoted = next();
  std::string text;
  for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
    u8 byte = quoted[i];
    if (byte == '\\') {
      const char* digits = &quoted[++i];
      const char* end = std::from_chars(digits, std::min(digits + 3, &quoted.back()), byte, 8).ptr;
      end == digits ? void(byte = *digits) : void(i += end - digits - 1);
    }
    text += static_cast<char>(byte);
  }
  return text;
}

Operand Tokens::literal() {
  std::string_view digits = token_;
  Operand number;
  const auto read = [&](auto& value, auto... base) {
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base...);
    if (error != std::errc() || end != digits.data() + digits.size()) refuse("a number");
  };
  const char mark = digits.size() > 2 && digits[0] == '0' ? static_cast<char>(digits[1] | 32) : ' ';
  if (is_float_literal(digits)) number.kind = mark == 'f' ? Operand::Kind::float32 : Operand::Kind::float64;
  if (digits.ends_with('U')) digits.remove_suffix(1);
  if (mark == 'x' || mark == 'f' || mark == 'd' || mark == 'b') {
    digits.remove_prefix(2);
    read(number.bits, mark == 'b' ? 2 : 16);
  } else if (number.kind == Operand::Kind::integer) {
    read(number.bits, digits.starts_with('0') ? 8 : 10);
  } else {
    double value = 0;
    read(value);
    number.bits = std::bit_cast<u64>(value);
  }
  advance();
  return number;
}

u64 Tokens::factor(unsigned depth) {
  if (depth > deepest) refuse("fewer levels of nesting");
  if (accept("-")) return -factor(depth + 1);
  if (accept("+")) return factor(depth + 1);
  if (accept("~")) return ~factor(depth + 1);
  if (accept("WARP_SZ")) return 32;
  if (is_float_literal(token_)) refuse("an integer");
  if (!accept("(")) return literal().bits;
  const u64 value = constant(depth + 1);
  expect(")");
  return value;
}

u64 Tokens::constant(unsigned depth, unsigned least_precedence) {
  struct Operator {
    std::string_view mark;
    unsigned precedence;
    u64 (*apply)(u64, u64);
  };
  static constexpr std::array<Operator, 7> operators{{{"|", 0, [](u64 a, u64 b) { return a | b; }},
                                                      {"&", 1, [](u64 a, u64 b) { return a & b; }},
                                                      {"<<", 2, [](u64 a, u64 b) { return a << b % 64; }},
                                                      {">>", 2, [](u64 a, u64 b) { return a >> b % 64; }},
                                                      {"+", 3, [](u64 a, u64 b) { return a + b; }},
                                                      {"-", 3, [](u64 a, u64 b) { return a - b; }},
                                                      {"*", 4, [](u64 a, u64 b) { return a * b; }}}};
  u64 value = factor(depth);
  while (true) {
    const auto* found = std::ranges::find(operators, token_, &Operator::mark);
    if (found == operators.end() || found->precedence < least_precedence) return value;
    advance();
    value = found->apply(value, constant(depth, found->precedence + 1));
  }
}

Operand Tokens::operand(bool in_call, unsigned depth) {
  using Kind = Operand::Kind;
  if (depth > deepest) refuse("fewer levels of nesting");
  if (token_ == "[" || token_ == "{" || (in_call && token_ == "(")) {
    const std::string_view open = next();
    const std::string_view close = open == "[" ? "]" : open == "{" ? "}" : ")";
    Operand list{.kind = open == "[" ? Kind::address : Kind::list};
    while (!accept(close)) {
      if (!list.parts.empty()) expect(",");
      list.parts.push_back(operand(false, depth + 1));
    }
    return list;
  }
  const bool negated = accept("!");
  if (negated || at_name()) {
    Operand named{.kind = Kind::name, .negated = negated, .name = name()};
    if (named.name == "generic" && accept("(")) {  // Global and generic addresses are the same here.
      named.name = name();
      expect(")");
    }
    if (token_ == "+" || token_ == "-") named.bits = constant(depth);
    return accept("|") ? Operand{.kind = Kind::list, .parts = {named, operand(false, depth + 1)}} : named;
  }
  const bool minus_float =
      token_ == "-" && !rest_.empty() && is_float_literal(rest_.substr(0, token_length(rest_)));
  if (minus_float) advance();
  if (!is_float_literal(token_)) return {.bits = constant(depth)};
  Operand number = literal();
  if (minus_float) number.bits ^= u64{1} << (number.kind == Kind::float32 ? 31 : 63);
  return number;
}

}  // namespace anywarp::sim::ptx
