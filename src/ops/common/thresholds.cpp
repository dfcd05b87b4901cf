#include "ops/common/thresholds.hpp"

#include <map>

#include "runtime/call.hpp"

namespace anywarp::ops {
namespace {

std::map<std::string_view, std::vector<Thresholds::Find>>& enrolled_thresholds() {
  static std::map<std::string_view, std::vector<Thresholds::Find>> by_family;
  return by_family;
}

}  // namespace

Thresholds::Thresholds(std::string_view family, Find find) { enrolled_thresholds()[family].push_back(find); }

Thresholds::Sizes Thresholds::of(Stream& stream, std::string_view family, DType type) {
  const runtime::Call call(stream, "thresholds");
  const auto found = enrolled_thresholds().find(family);
  if (found == enrolled_thresholds().end()) reject("thresholds: the family '{}' has none", family);
  Sizes sizes;
  for (const Find find : found->second) std::ranges::copy(find(call, type), std::back_inserter(sizes));
  return sizes;
}

}  // namespace anywarp::ops
