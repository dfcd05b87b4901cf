#include "ir/program.hpp"

#include <algorithm>
#include <cctype>

#include "base/hash.hpp"

namespace anywarp::ir {

std::string entry_name(const Program& program) {
  constexpr std::size_t longest = 48;
  std::string name = program.name.substr(0, longest);
  std::ranges::replace_if(name, [](unsigned char c) { return c > 127 || std::isalnum(c) == 0; }, '_');
  return "aw_" + name;
}

u64 hash(const Program& program) {
  Hash hash;
  hash.add_text(program.name).add(program.block).add(program.min_blocks);
  hash.add(program.fuse_multiply_add).add(program.is_users).add(program.buffers).add(program.tiles);
  for (const std::string& text : program.assembly) hash.add_text(text);
  hash.add_all<DType>(program.parameters).add_all<Instruction>(program.code).add_all<Id>(program.results);
  for (const Storage& storage : program.storages) {
    hash.add(std::array{static_cast<u32>(storage.space), static_cast<u32>(storage.type),
                        static_cast<u32>(storage.writable), storage.parameter, storage.element_bytes,
                        storage.count, static_cast<u32>(storage.role), static_cast<u32>(storage.form),
                        storage.shape.rows, storage.shape.columns, static_cast<u32>(storage.element),
                        static_cast<u32>(storage.tf32), storage.alignment});
    hash.add_all<u64>(storage.contents);
    if (storage.windows.rank != 0) hash.add(storage.windows);
  }
  return hash.value();
}

std::vector<bool> live_instructions(const Program& program) {
  std::vector<bool> live(program.code.size());
  for (const Id result : program.results) live[result] = true;
  for (std::size_t id = program.code.size(); id-- > 0;) {
    const Instruction& instruction = program.code[id];
    if (!live[id] && !has_effect(instruction.op)) continue;
    live[id] = true;
    for (const Id operand : instruction.operands) {
      if (operand != none) live[operand] = true;
    }
  }
  return live;
}

}  // namespace anywarp::ir
