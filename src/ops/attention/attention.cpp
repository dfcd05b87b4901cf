#include "ops/attention/cpu.hpp"
#include "ops/attention/tiling.hpp"

namespace anywarp::ops {
namespace {

/// The heads of each group as further rows of one head, if the strides allow that.
std::optional<RawView> with_groups_as_rows(RawView view, std::size_t groups) {
  const std::size_t rows = view.shape[2];
  const std::size_t group = view.shape[1] / groups;
  if (rows > 1 && view.strides[1] != view.strides[2] * static_cast<i64>(rows)) return std::nullopt;
  view.strides[2] = view.strides[rows == 1 ? 1 : 2];
  view.strides[1] *= static_cast<i64>(group);
  view.shape = {view.shape[0], groups, group * rows, view.shape[3]};
  return view;
}

/// A few queries of each head would leave their tiles empty, and each head would read its keys again.
Attention with_shared_tiles(Attention attention) {
  constexpr std::size_t few_queries = 32;
  const std::size_t groups = attention.key_heads();
  if (attention.queries() > few_queries || groups == attention.heads()) return attention;
  const auto query = with_groups_as_rows(attention.query, groups);
  const auto result = with_groups_as_rows(attention.result, groups);
  const auto mask = attention.mask ? with_groups_as_rows(*attention.mask, groups) : std::nullopt;
  if (query && result && mask.has_value() == attention.mask.has_value())
    std::tie(attention.query, attention.result, attention.mask) = std::tie(*query, *result, mask);
  return attention;
}

}  // namespace

void attend(const Call& call, const Attention& attention) {
  if (call.runs_on_cores()) return attend_on_cores(call, attention);
  attend_by_tiles(call, with_shared_tiles(attention), attention.queries());
}

}  // namespace anywarp::ops
