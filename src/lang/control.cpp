// Variables, parameters, branches and loops.

#include "base/fail.hpp"
#include "lang/trace.hpp"

namespace anywarp {

using detail::Op;
using lang::Trace;

namespace detail {

Node declare_variable(Node initial) { return lang::raw(Op::variable, initial.type, {initial}).node(); }

Node read_variable(Node variable) { return lang::raw(Op::read, variable.type, {variable}).node(); }

void assign_variable(Node variable, Node value) {
  lang::raw(Op::assign, variable.type, {variable, convert(value, variable.type)});
}

Node declare_parameter(DType type) {
  Trace& trace = Trace::current();
  auto& parameters = trace.program().parameters;
  parameters.push_back(type);
  return trace.emit({.op = Op::parameter, .immediate = parameters.size() - 1}, type, {});
}

Node bind_argument(DType type, u64 bits) {
  Trace& trace = Trace::current();
  if (trace.device() != nullptr) {
    fail(ErrorCode::invalid_kernel, "arg is for operators: a Kernel takes such a value as a Value parameter");
  }
  trace.arguments.push_back(bits);
  return declare_parameter(type);
}

void begin_if(const Condition& condition) {
  Trace::current().emit(lang::located(Op::begin_if, condition.where), DType::boolean,
                        {condition.value.node()});
}

u32 end_if() { return Trace::current().emit({.op = Op::end_if}); }

void begin_else(u32 branch) { Trace::current().builder().reopen_as_else(branch); }

void begin_loop(LoopOptions options, Origin where) {
  ir::Instruction loop = lang::located(Op::begin_loop, where);
  loop.immediate = options.unroll ? ir::always_unroll : 0;
  Trace::current().emit(loop);
}

void end_loop() { Trace::current().emit({.op = Op::end_loop}); }

void require_positive_step(Node step) {
  Trace& trace = Trace::current();
  if (trace.builder().constant_bits((lang::Any(step) > 0).node().id) == 0) {
    fail(ErrorCode::invalid_kernel, "for_range needs a positive step: count down with while_loop");
  }
}

}  // namespace detail

void break_loop() { Trace::current().emit({.op = Op::break_loop}); }

void continue_loop() { Trace::current().emit({.op = Op::continue_loop}); }

void stop() { Trace::of_kernel("stop").emit({.op = Op::stop}); }

}  // namespace anywarp
