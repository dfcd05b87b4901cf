#include "tensor/products/subscripts.hpp"

#include <map>

namespace anywarp::tensor {
namespace {

/// The subscripts of one operand, or of the result.
struct SubscriptTerm {
  explicit SubscriptTerm(std::string_view text) {
    while (!text.empty()) {
      const char next = text.front();
      if (text.starts_with("...") && !ellipsis_at) {
        ellipsis_at = letters.size();
        text.remove_prefix(2);
      } else if ((next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z')) {
        letters.push_back(next);
      } else if (next != ' ') {
        reject("einsum: expected letters and at most one '...' in each term, but found '{}'", text);
      }
      text.remove_prefix(1);
    }
  }

  std::vector<int> labels(std::size_t ellipsis_axes) const {
    std::vector<int> all = letters;
    for (std::size_t i = 1; i <= ellipsis_axes; ++i)
      all.insert(all.begin() + static_cast<i64>(ellipsis_at.value()), -static_cast<int>(i));
    return all;
  }

  std::vector<int> letters;
  std::optional<std::size_t> ellipsis_at;
};

std::vector<SubscriptTerm> input_terms(std::string_view text) {
  std::vector<SubscriptTerm> terms;
  for (std::size_t comma = 0; comma != std::string_view::npos;) {
    comma = text.find(',');
    terms.emplace_back(text.substr(0, comma));
    text.remove_prefix(comma == std::string_view::npos ? text.size() : comma + 1);
  }
  return terms;
}

}  // namespace

Subscripts::Subscripts(std::string_view text, const std::vector<Tensor>& operands) {
  const std::size_t arrow = text.find("->");
  const std::vector<SubscriptTerm> terms = input_terms(text.substr(0, arrow));
  if (terms.size() != operands.size())
    reject("einsum: '{}' has {} terms, but there are {} operands", text, terms.size(), operands.size());

  std::map<int, int> uses;
  std::size_t broadcast_axes = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const std::size_t named = terms[i].letters.size();
    const std::size_t rank = operands[i].rank();
    if (named > rank || (named < rank && !terms[i].ellipsis_at))
      reject("einsum: '{}' names {} axes of operand {}, which has {}", text, named, i, rank);
    inputs.push_back(terms[i].labels(rank - named));
    broadcast_axes = std::max(broadcast_axes, rank - named);
    for (const int letter : terms[i].letters) ++uses[letter];
  }

  SubscriptTerm result(arrow == std::string_view::npos ? "..." : text.substr(arrow + 2));
  if (arrow == std::string_view::npos) {
    for (const auto& [letter, count] : uses) {
      if (count == 1) result.letters.push_back(letter);
    }
  }
  for (const int letter : result.letters) {
    if (!uses.contains(letter))
      reject("einsum: the result has {}, which no operand has", describe_label(letter));
    if (std::ranges::count(result.letters, letter) > 1)
      reject("einsum: the result has {} more than once", describe_label(letter));
  }
  if (broadcast_axes != 0 && !result.ellipsis_at)
    reject("einsum: the result of '{}' needs a '...' for the axes that the operands' stand for", text);
  output = result.labels(broadcast_axes);
}

std::string describe_label(int label) {
  return label < 0 ? fmt::format("axis {} of the ellipsis", label)
                   : fmt::format("the label '{}'", static_cast<char>(label));
}

}  // namespace anywarp::tensor
