#include "tensor/fusion/group.hpp"

namespace anywarp::tensor {

void sort_terms(Group& group) {
  std::vector<Term> sorted;
  std::vector<u32> places(group.terms.size(), none);
  const auto visit = [&](const auto& self, u32& id) -> void {
    if (id == none) return;
    if (places[id] == none) {
      Term term = group.terms[id];
      for (u32& operand : term.operands) self(self, operand);
      places[id] = static_cast<u32>(sorted.size());
      sorted.push_back(term);
    }
    id = places[id];
  };
  for (Store& store : group.stores) {
    for (u32& operand : store.operands) visit(visit, operand);
  }
  group.terms = std::move(sorted);
}

}  // namespace anywarp::tensor
