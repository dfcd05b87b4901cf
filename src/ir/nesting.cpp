#include "ir/nesting.hpp"

namespace anywarp::ir {

Nesting::Nesting(const Program& program)
    : program_(program), around_(program.code.size(), none), partner_(around_), closed_(around_) {
  Id open = none;
  for (Id id = 0; id < program.code.size(); ++id) {
    const Op op = program.code[id].op;
    if (op == Op::begin_else || op == Op::end_if || op == Op::end_loop) {
      partner_[open] = id;
      closed_[id] = open;
      open = around_[open];
    }
    around_[id] = open;
    if (op == Op::begin_if || op == Op::begin_else || op == Op::begin_loop) open = id;
  }
}

Id Nesting::loop_around(Id id) const {
  Id region = around_[id];
  while (region != none && program_.code[region].op != Op::begin_loop) region = around_[region];
  return region;
}

Id Nesting::end_of_whole(Id opener) const {
  const Id end = partner_[opener];
  return program_.code[end].op == Op::begin_else ? partner_[end] : end;
}

Id Nesting::condition_of(Id arm) const {
  return program_.code[program_.code[arm].op == Op::begin_else ? closed_[arm] : arm].operands[0];
}

bool Nesting::is_rare(Id id) const {
  const Instruction& marker = program_.code[id];
  if (marker.op == Op::begin_else) return odds_of(program_.code[closed_[id]]) == Odds::likely;
  return marker.op == Op::begin_if && odds_of(marker) == Odds::unlikely;
}

Id Nesting::needed_until(Id value, Id user) const {
  Id last = user;
  for (Id loop = loop_around(user); loop != none && loop > value; loop = loop_around(loop))
    last = partner_[loop];
  return last;
}

}  // namespace anywarp::ir
