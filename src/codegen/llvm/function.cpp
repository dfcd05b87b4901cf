#include "codegen/llvm/function.hpp"

#include <fmt/format.h>

namespace anywarp::codegen::llvm_ir {

Type Type::of(DType type) {
  if (type == DType::boolean) return bit;
  return {is_float(type) ? Kind::floating : Kind::integer, static_cast<unsigned>(8 * size_of(type))};
}

std::string Type::name() const {
  if (lanes != 0) return fmt::format("<{} x {}>", lanes, scalar());
  switch (kind) {
    case Kind::nothing: return "void";
    case Kind::integer: return suffix();
    case Kind::pointer: return "ptr";
    default: break;
  }
  if (bits == 16) return "half";
  return bits == 32 ? "float" : "double";
}

std::string Type::suffix() const {
  if (lanes != 0) return fmt::format("v{}{}", lanes, scalar().suffix());
  return kind == Kind::pointer ? "p0" : fmt::format("{}{}", kind == Kind::integer ? 'i' : 'f', bits);
}

Operand constant(Type type, u64 bits) {
  if (type.lanes != 0) return {type, fmt::format("splat ({})", constant(type.scalar(), bits))};
  if (type == bit) return {type, (bits & 1) != 0 ? "true" : "false"};
  if (type.kind == Type::Kind::floating)
    return {type, fmt::format("bitcast ({} to {})", constant(Type::integer(type.bits), bits), type)};
  const unsigned unused = 64 - type.bits;
  return {type, fmt::to_string(static_cast<i64>(bits << unused) >> unused)};
}

Operand constants(Type type, const std::function<i64(unsigned)>& element) {
  std::vector<Operand> elements;
  for (unsigned lane = 0; lane < type.lanes; ++lane)
    elements.push_back(constant(type.scalar(), element(lane)));
  return {type, fmt::format("<{}>", fmt::join(elements, ", "))};
}

void Function::append(fmt::string_view format, fmt::format_args values) {
  if (!open_) start(label());  // Nothing leads here.
  code_ += "  ";
  fmt::vformat_to(std::back_inserter(code_), format, values);
  code_ += '\n';
}

Operand Function::define(Type type, fmt::string_view format, fmt::format_args values) {
  Operand result{type, fmt::format("%v{}", names_++)};
  statement("{} = {}", result.text, fmt::vformat(format, values));
  return result;
}

Operand Function::binary(std::string_view op, const Operand& a, const Operand& b) {
  return emit(a.type, "{} {}, {}", op, a, b.text);
}

Operand Function::both(const Operand& a, const Operand& b) {
  if (a && b) return binary("and", a, b);
  return a ? a : b;
}

Operand Function::compare(std::string_view predicate, const Operand& a, const Operand& b) {
  const char family = a.type.kind == Type::Kind::floating ? 'f' : 'i';
  return emit(a.type.holding(bit), "{}cmp {} {}, {}", family, predicate, a, b.text);
}

Operand Function::select(const Operand& condition, const Operand& if_true, const Operand& if_false) {
  // Without the note, LLVM turns scalar ones in loops into branches.
  return emit(if_true.type, "select {}, {}, {}, !unpredictable !{{}}", condition, if_true, if_false);
}

Operand Function::cast(std::string_view op, const Operand& a, Type to) {
  return a.type == to ? a : emit(to, "{} {} to {}", op, a, to);
}

Operand Function::resize(const Operand& a, unsigned bits, bool is_signed) {
  const char* extend = is_signed ? "sext" : "zext";
  return cast(bits < a.type.bits ? "trunc" : extend, a, a.type.holding(Type::integer(bits)));
}

Operand Function::splat(const Operand& scalar, unsigned lanes) {
  const Type type = scalar.type.times(lanes);
  if (scalar.text.front() != '%') return {type, fmt::format("splat ({})", scalar)};
  const Operand first = emit(type, "insertelement {} poison, {}, i32 0", type, scalar);
  return emit(type, "shufflevector {}, {} poison, {} zeroinitializer", first, type, int32.times(lanes));
}

Operand Function::extract(const Operand& vector, const Operand& lane) {
  return emit(vector.type.scalar(), "extractelement {}, {}", vector, lane);
}

Operand Function::shuffle(const Operand& a, const Operand& b, unsigned lanes,
                          const std::function<int(int)>& source) {
  std::vector<std::string> sources;
  for (int lane = 0; lane < static_cast<int>(lanes); ++lane)
    sources.push_back(source(lane) < 0 ? "poison" : fmt::to_string(source(lane)));
  return emit(a.type.times(lanes), "shufflevector {}, {}, {} <i32 {}>", a, b, int32.times(lanes),
              fmt::join(sources, ", i32 "));
}

Operand Function::call(Type result, std::string_view intrinsic, std::initializer_list<Operand> arguments) {
  std::vector<Type> types;
  for (const Operand& argument : arguments) types.push_back(argument.type);
  declarations_.insert(fmt::format("declare {} @llvm.{}({})\n", result, intrinsic, fmt::join(types, ", ")));
  const std::string text = fmt::format("call {} @llvm.{}({})", result, intrinsic, fmt::join(arguments, ", "));
  if (result.kind != Type::Kind::nothing) return emit(result, "{}", text);
  statement("{}", text);
  return {};
}

Operand Function::offset(const Operand& base, Type unit, const Operand& offsets) {
  return emit(offsets.type.holding(pointer), "getelementptr {}, {}, {}", unit, base, offsets);
}

Operand Function::offset(const Operand& base, Type unit, i64 count) {
  return count == 0 ? base : offset(base, unit, constant(int64, count));
}

Operand Function::load(Type type, const Operand& address) {
  return emit(type, "load {}, {}, align 1", type, address);
}

void Function::store(const Operand& value, const Operand& address) {
  statement("store {}, {}, align 1", value, address);
}

Operand Function::allocate(std::size_t bytes) {
  Operand address{pointer, fmt::format("%v{}", names_++)};
  stack_ += fmt::format("  {} = alloca [{} x i8], align 64\n", address.text, bytes);
  return address;
}

Cell Function::cell(Type type) {
  const Operand address{pointer, fmt::format("%v{}", names_++)};
  stack_ += fmt::format("  {} = alloca {}\n", address.text, type);
  return {type, address};
}

Label Function::label() { return fmt::format("b{}", names_++); }

void Function::start(const Label& block) {
  if (open_) jump(block);
  code_ += block + ":\n";
  open_ = true;
}

void Function::terminate(std::string_view instruction) {
  statement("{}", instruction);
  open_ = false;
}

void Function::jump(const Label& target) {
  if (open_) terminate("br label %" + target);
}

void Function::branch(const Operand& condition, const Label& taken, const Label& otherwise, Expect expect) {
  const std::string weights =
      expect == Expect::either ? ""
                               : fmt::format(R"(, !prof !{{!"branch_weights", {}}})",
                                             expect == Expect::taken ? "i32 2000, i32 1" : "i32 1, i32 2000");
  terminate(fmt::format("br {}, label %{}, label %{}{}", condition, taken, otherwise, weights));
}

void Function::leave_unless(const Operand& condition, const Label& exit, Expect expect) {
  const Label next = label();
  branch(condition, next, exit, expect);
  start(next);
}

std::vector<Operand> Function::choose(const Operand& condition, const Path& usual, const Path& rare) {
  const Label otherwise = label();
  const Label end = label();
  leave_unless(condition, otherwise, Expect::taken);
  std::vector<Cell> cells;
  for (const Operand& result : usual()) set(cells.emplace_back(cell(result.type)), result);
  jump(end);
  start(otherwise);
  std::vector<Operand> results = rare();
  for (std::size_t i = 0; i < cells.size(); ++i) set(cells[i], results[i]);
  start(end);
  for (std::size_t i = 0; i < cells.size(); ++i) results[i] = get(cells[i]);
  return results;
}

std::string Function::declarations() const { return fmt::to_string(fmt::join(declarations_, "")); }

}  // namespace anywarp::codegen::llvm_ir
