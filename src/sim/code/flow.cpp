// The order in which the paths of a divergent warp take turns. Each instruction comes after all that can lead
// to it, and a loop is finished before what follows it. So a path that is ahead waits, and the others join
// it.

#include <algorithm>
#include <numeric>

#include "sim/code/kernel.hpp"

namespace anywarp::sim {
namespace {

std::vector<u32> successors(const Kernel& kernel, u32 pc) {
  const Instruction& instruction = kernel.code[pc];
  std::vector<u32> next;
  for (const Jump& jump : instruction.jumps) next.push_back(jump.pc);
  if (!instruction.leaves || instruction.guard) next.push_back(pc + 1);
  return next;
}

/// The instructions that can be reached from `start`, in reverse postorder.
std::vector<u32> walk(const Kernel& kernel, u32 start) {
  std::vector<u32> order;
  std::vector<bool> seen(kernel.code.size());
  std::vector<std::pair<u32, std::vector<u32>>> stack{{start, successors(kernel, start)}};
  seen[start] = true;
  while (!stack.empty()) {
    auto& [pc, pending] = stack.back();
    if (pending.empty()) {
      order.push_back(pc);
      stack.pop_back();
      continue;
    }
    const u32 next = pending.back();
    pending.pop_back();
    if (seen[next]) continue;
    seen[next] = true;
    stack.emplace_back(next, successors(kernel, next));
  }
  std::ranges::reverse(order);
  return order;
}

/// For each node, the nodes of the loop that it heads, in order. An inner loop appears as its head alone.
/// Nodes are numbered in reverse postorder, and one more after them heads the whole function.
std::vector<std::vector<u32>> nest_loops(const std::vector<std::vector<u32>>& predecessors) {
  const auto count = static_cast<u32>(predecessors.size());
  std::vector<std::vector<u32>> members(count + 1);
  std::vector<u32> outermost(count);
  std::iota(outermost.begin(), outermost.end(), 0);
  const auto find = [&](u32 node) {
    while (outermost[node] != node) node = outermost[node] = outermost[outermost[node]];
    return node;
  };
  for (u32 head = count; head-- > 0;) {
    for (std::vector<u32> pending = predecessors[head]; !pending.empty();) {
      const u32 node = find(pending.back());
      pending.pop_back();
      if (node <= head) continue;
      outermost[node] = head;
      members[head].push_back(node);
      pending.insert(pending.end(), predecessors[node].begin(), predecessors[node].end());
    }
    std::ranges::sort(members[head]);
  }
  for (u32 node = 0; node < count; ++node) {
    if (outermost[node] == node) members[count].push_back(node);
  }
  return members;
}

}  // namespace

void rank_paths(Kernel& kernel, const Function& function) {
  const std::vector<u32> order = walk(kernel, function.begin);
  std::vector<u32> node_of(function.end - function.begin);
  for (u32 node = 0; node < order.size(); ++node) node_of[order[node] - function.begin] = node;
  std::vector<std::vector<u32>> predecessors(order.size());
  for (u32 node = 0; node < order.size(); ++node) {
    for (const u32 next : successors(kernel, order[node]))
      predecessors[node_of[next - function.begin]].push_back(node);
  }
  const std::vector<std::vector<u32>> members = nest_loops(predecessors);

  // Lanes that go round a loop again wait at a rank past its end, for those still in its body.
  std::vector<u32> end_rank(members.size());
  std::vector<std::pair<u32, std::size_t>> open{{order.size(), 0}};
  for (u32 rank = 0; !open.empty(); ++rank) {
    auto& [head, visited] = open.back();
    if (visited == members[head].size()) {
      end_rank[head] = rank;
      open.pop_back();
      continue;
    }
    const u32 node = members[head][visited++];
    kernel.code[order[node]].rank = rank;
    open.emplace_back(node, 0);
  }
  for (u32 node = 0; node < order.size(); ++node) {
    for (Jump& jump : kernel.code[order[node]].jumps) {
      const u32 target = node_of[jump.pc - function.begin];
      jump.rank = target <= node ? end_rank[target] : kernel.code[jump.pc].rank;
    }
  }
}

bool can_reach(const Kernel& kernel, u32 from, u32 to) {
  return std::ranges::count(walk(kernel, from), to) != 0;
}

}  // namespace anywarp::sim
