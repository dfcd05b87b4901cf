#include <array>
#include <cstdio>

#include "base/fail.hpp"
#include "sim/ptx/tokens.hpp"

namespace anywarp::sim::ptx {
namespace {

void flatten(Operand value, std::vector<Operand>& elements) {
  if (value.kind != Operand::Kind::list) return elements.push_back(std::move(value));
  for (Operand& part : value.parts) flatten(std::move(part), elements);
}

class Parser {
 public:
  Parser(std::string_view text, const std::string& name) : in_(text, name) {}

  Module parse() {
    if (in_.peek() != ".version") in_.refuse("'.version' first");
    while (!in_.peek().empty()) parse_directive();
    return std::move(module_);
  }

 private:
  void parse_directive() {
    const bool is_extern = in_.accept(".extern");
    if (in_.accept(".visible") || in_.accept(".weak") || in_.accept(".common")) return;
    if (in_.accept(".version") || in_.accept(",")) return void(in_.next());
    if (in_.accept(".target"))
      return void(std::sscanf(std::string(in_.next()).c_str(), "sm_%3d", &module_.architecture));
    if (in_.accept(".address_size")) return in_.expect("64");
    if (in_.accept(".section")) return in_.skip_past("}");
    if (in_.accept(".pragma")) return in_.skip_past(";");
    if (in_.accept(".file")) {
      const auto number = static_cast<u32>(in_.integer());
      module_.files[number] = in_.string();
    } else if (in_.peek() == ".entry" || in_.peek() == ".func") {
      parse_function();
    } else {
      parse_variables(module_.variables, is_extern);
    }
  }

  std::string_view directive() const { return in_.peek().starts_with('.') ? in_.peek().substr(1) : ""; }

  /// Up to the name. `bytes` is then that of one element.
  Variable parse_qualifiers() {
    const std::optional<Space> space = find_space(directive());
    if (!space) in_.refuse("a declaration");
    in_.next();
    Variable variable{.name = {}, .space = *space};
    u64 vector = 1;
    u64 alignment = 1;
    bool of_pointee = false;
    while (!directive().empty()) {
      if (in_.accept(".align")) {
        const u64 value = in_.integer();
        if (!std::has_single_bit(value) || value > 4096)
          in_.refuse("an alignment of a power of two up to 4096");
        if (!of_pointee) alignment = value;
      } else if (in_.accept(".attribute")) {
        in_.skip_past(")");
      } else if (const auto type = find_type(directive())) {
        variable.type = *type;
        in_.next();
      } else if (directive() == "v2" || directive() == "v4") {
        vector = in_.next()[2] - '0';
      } else if (directive() == "ptr" || (of_pointee && find_space(directive()))) {
        of_pointee = true;
        in_.next();
      } else {
        in_.refuse("a type that the simulator has");
      }
    }
    variable.bytes = vector * size_of(variable.type);
    variable.alignment = std::max(alignment, variable.bytes);
    return variable;
  }

  Variable parse_declarator(Variable variable) {
    constexpr u64 largest = u64{1} << 40;
    variable.name = in_.name();
    for (; in_.accept("["); in_.expect("]")) {
      const u64 count = in_.peek() == "]" ? 0 : in_.integer();
      if (count > largest / std::max<u64>(variable.bytes, 1)) in_.refuse("an array of at most 2^40 bytes");
      variable.bytes *= count;
      variable.is_array = true;
    }
    if (in_.accept("=")) flatten(in_.operand(), variable.initial);
    variable.bytes = std::max(variable.bytes, variable.initial.size() * size_of(variable.type));
    return variable;
  }

  void parse_variables(std::map<std::string_view, Variable>& variables, bool is_extern) {
    Variable common = parse_qualifiers();
    common.is_extern = is_extern;
    do {
      Variable variable = parse_declarator(common);
      if (!is_extern || !variables.contains(variable.name)) variables[variable.name] = std::move(variable);
    } while (in_.accept(","));
    in_.expect(";");
  }

  std::vector<std::string_view> parse_parameters(Scope& scope) {
    std::vector<std::string_view> names;
    if (!in_.accept("(")) return names;
    while (!in_.accept(")")) {
      if (!names.empty()) in_.expect(",");
      if (in_.peek() != ".param") in_.refuse("'.param'");
      const Variable parameter = parse_declarator(parse_qualifiers());
      scope.variables[names.emplace_back(parameter.name)] = parameter;
    }
    return names;
  }

  Dim3 parse_size() {
    const u64 x = in_.integer();
    const u64 y = in_.accept(",") ? in_.integer() : 1;
    return {x, y, in_.accept(",") ? in_.integer() : 1};
  }

  void parse_function() {
    Function function{.name = {}, .is_entry = in_.next() == ".entry", .scopes = {Scope{}}};
    function.results = parse_parameters(function.scopes[0]);
    function.name = in_.name();
    function.parameters = parse_parameters(function.scopes[0]);
    while (!in_.accept("{")) {
      const std::string_view token = in_.next();
      if (token == ";") return;
      if (token == ".pragma") in_.skip_past(";");
      if (token == ".explicitcluster") function.needs_clusters = true;
      if (token == ".reqnctapercluster") function.cluster = parse_size();
      if (token == ".maxntid" || token == ".reqntid") function.most_threads = parse_size().volume();
    }
    location_.reset();
    parse_body(function, 0, 0);
    module_.functions[function.name] = std::move(function);
  }

  void parse_body(Function& function, u32 scope, unsigned depth) {
    if (depth > 64) in_.refuse("fewer levels of braces");
    while (!in_.accept("}")) {
      if (in_.accept("{")) {
        function.scopes.push_back({scope});
        parse_body(function, function.scopes.size() - 1, depth + 1);
      } else if (in_.accept(".loc")) {
        parse_location();
      } else if (in_.accept(".reg")) {
        parse_registers(function.scopes[scope]);
      } else if (in_.accept(".pragma")) {
        in_.skip_past(";");
      } else if (!directive().empty()) {
        parse_variables(function.scopes[scope].variables, in_.accept(".extern"));
      } else if (!in_.accept(";")) {
        parse_statement(function, scope);
      }
    }
  }

  void parse_registers(Scope& scope) {
    const std::optional<Type> type = find_type(directive());
    if (!type) return in_.skip_past(";");  // Only a kernel that uses such a register is refused.
    in_.next();
    do {
      RegisterNames& names = scope.registers[in_.name()] = {*type, std::nullopt};
      if (!in_.accept("<")) continue;
      names.count = in_.integer();
      in_.expect(">");
    } while (in_.accept(","));
    in_.expect(";");
  }

  void parse_location() {
    const auto position = [&] { return Position{in_.integer(), in_.integer(), in_.integer()}; };
    const Position own = position();
    Location location{static_cast<u32>(own[0]), static_cast<u32>(own[1]), std::nullopt};
    while (in_.accept(",")) {
      if (!in_.accept("inlined_at")) {
        in_.expect("function_name");
        in_.operand();
        continue;
      }
      const Position call = position();
      const auto [found, is_new] = latest_.try_emplace(call, module_.locations.size());
      if (is_new)
        module_.locations.push_back({static_cast<u32>(call[0]), static_cast<u32>(call[1]), std::nullopt});
      location.caller = found->second;
    }
    if (location.line == 0) return;  // The compiler's own code counts with the line before.
    location_ = latest_[own] = module_.locations.size();
    module_.locations.push_back(location);
  }

  void parse_statement(Function& function, u32 scope) {
    Statement statement{{}, {}, {}, scope, in_.line(), location_};
    if (in_.accept("@")) statement.guard = in_.operand();
    statement.opcode = in_.name();
    if (in_.accept(":"))
      return parse_label(function.scopes[scope], statement.opcode, function.statements.size());
    while (!in_.accept(";")) {
      if (!statement.operands.empty()) in_.expect(",");
      statement.operands.push_back(in_.operand(statement.opcode.starts_with("call")));
    }
    function.statements.push_back(std::move(statement));
  }

  void parse_label(Scope& scope, std::string_view label, u32 statement) {
    if (in_.accept(".callprototype") || in_.accept(".calltargets")) return in_.skip_past(";");
    if (!in_.accept(".branchtargets")) return void(scope.labels[label] = statement);
    do {
      scope.branch_tables[label].push_back(in_.name());
    } while (in_.accept(","));
    in_.expect(";");
  }

  /// File, line and column.
  using Position = std::array<u64, 3>;

  Tokens in_;
  Module module_;
  std::optional<u32> location_;
  /// `inlined_at` means the latest record of that position.
  std::map<Position, u32> latest_;
};

}  // namespace

Module parse(std::string_view text, const std::string& name) {
  if (text.size() > longest_text) fail(ErrorCode::unsupported, "{}: the PTX is longer than 256 MiB", name);
  return Parser(text, name).parse();
}

}  // namespace anywarp::sim::ptx
