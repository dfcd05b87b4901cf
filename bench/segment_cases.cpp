// Segmented ops, on segments of several kinds.

#include <numeric>

#include "data.hpp"

namespace bench {
namespace {

using std::size_t;

enum class Op : unsigned char { reduce, scan, sort };

std::vector<uint32_t> serial(Op op, std::vector<uint32_t> values, const std::vector<int>& offsets) {
  std::vector<uint32_t> totals(offsets.size() - 1);
  parallel_sum(totals.size(), [&](size_t i) {
    const std::span segment(values.data() + offsets[i], values.data() + offsets[i + 1]);
    if (op == Op::reduce) totals[i] = std::reduce(segment.begin(), segment.end());
    if (op == Op::scan) std::partial_sum(segment.begin(), segment.end(), segment.begin());
    if (op == Op::sort) std::ranges::sort(segment);
    return 0;
  });
  return op == Op::reduce ? totals : values;
}

Workload segmented(Op op, const Host<int>& host_offsets) {
  const auto host = random_values<uint32_t>(host_offsets->back(), 1);
  const auto expected = std::make_shared<std::vector<uint32_t>>(serial(op, *host, *host_offsets));
  const auto trial = [=](aw::Stream& stream) {
    const aw::View<uint32_t> input = aw::upload(stream, *host);
    const aw::View<int> offsets = aw::upload(stream, *host_offsets);
    const aw::View<uint32_t> output = aw::Array<uint32_t>(stream, expected->size());
    const auto run = [=, &stream] {
      if (op == Op::reduce) aw::segmented_reduce(stream, input, offsets, output);
      if (op == Op::scan) aw::segmented_inclusive_scan(stream, input, offsets, output);
      if (op == Op::sort) aw::segmented_sort(stream, input, offsets, output);
    };
    return Trial{run, [=, &stream] { return begins_with(stream, output, *expected); }};
  };
  constexpr std::array peers{"segmented-reduce/u32", "segmented-scan/u32", "segmented-sort/u32"};
  return {trial, peer_on(peers.at(static_cast<size_t>(op)), host,
                         op == Op::scan ? segment_numbers(*host_offsets) : host_offsets)};
}

}  // namespace

void add_segment_cases(std::vector<Case>& cases) {
  using Length = size_t (*)(std::uint64_t bits);
  const std::array<std::pair<const char*, Length>, 4> kinds{{
      {"tiny", [](std::uint64_t bits) -> size_t { return bits % 33; }},
      {"medium", [](std::uint64_t bits) -> size_t { return bits % 8192; }},
      {"one", [](std::uint64_t) -> size_t { return 1 << 30; }},
      {"mixed",
       [](std::uint64_t bits) -> size_t { return (1 << 22) / (1 + bits % (1 << 18)) - 16; }},  // A power law.
  }};
  for (const auto& [name, op] : {std::pair{"reduce", Op::reduce}, {"scan", Op::scan}, {"sort", Op::sort}}) {
    for (const auto& kind : kinds) {
      add_cases(cases, std::string("segmented-") + name + "-" + kind.first + "/u32",
                {op == Op::sort ? size_t{1} << 24 : size_t{1} << 27},
                [which = op, length = kind.second](size_t count) {
                  return segmented(which, random_offsets(count, length));
                });
    }
  }
}

}  // namespace bench
