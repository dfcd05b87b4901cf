// Reduce and scan. Every rank gets all ranks' totals and folds them in order, so all get the same bits.

#include "anywarp/reduce.hpp"
#include "anywarp/scan.hpp"
#include "anywarp/transfer.hpp"
#include "anywarp/transform.hpp"
#include "ranks.hpp"

namespace anywarp::mpi::detail {
namespace {

namespace local = anywarp::detail;

Columns allocate_fields(Stream& stream, const Monoid& monoid, const Shape& shape) {
  Columns columns;
  for (const DType type : monoid.types) columns.push_back(allocate(stream, shape, size_of(type), type));
  return columns;
}

std::string describe(const char* op, const Monoid& monoid) {
  constexpr std::array operators{"a lambda", "plus", "multiplies", "minimum", "maximum"};
  std::string call = fmt::format("{} by {} of", op, operators.at(static_cast<std::size_t>(monoid.builtin)));
  for (const DType type : monoid.types) call += fmt::format(" {}", name_of(type));
  return call;
}

/// Folds the parts of the first `count` ranks into `total`.
void fold_ranks(Stream& stream, const RanksState& ranks, const char* op, const Columns& input,
                const Monoid& monoid, int count, const Columns& total) {
  const Columns own = allocate_fields(stream, monoid, {});
  local::reduce(stream, op, input, nullptr, monoid, own);
  std::vector<std::uint64_t> words(own.size());
  for (std::size_t field = 0; field < own.size(); ++field) read(stream, own[field], &words[field], 1);
  ranks.meet(describe(op, monoid));
  const Array<std::uint64_t> all = upload(stream, ranks.gather(words));
  Columns totals;
  for (std::size_t field = 0; field < own.size(); ++field)
    totals.push_back(
        all.raw().slice(0, field, all.size(), own.size()).slice(0, 0, count).field({monoid.types[field], 0}));
  local::reduce(stream, op, totals, nullptr, monoid, total);
}

}  // namespace

void reduce(Stream& stream, const Ranks& ranks, const Columns& input, const Monoid& monoid,
            const Columns& total) {
  ranks.state().or_end_job(
      [&] { fold_ranks(stream, ranks.state(), "mpi::reduce", input, monoid, ranks.size(), total); });
}

void scan(Stream& stream, const Ranks& ranks, bool inclusive, const Columns& input, const Columns& output,
          const Monoid& monoid) {
  const char* op = inclusive ? "mpi::inclusive_scan" : "mpi::exclusive_scan";
  ranks.state().or_end_job([&] {
    Columns operands = allocate_fields(stream, monoid, {});
    fold_ranks(stream, ranks.state(), op, input, monoid, ranks.rank(), operands);
    local::scan(stream, inclusive ? ScanKind::inclusive : ScanKind::exclusive, input, output, monoid, {});
    if (ranks.rank() == 0) return;
    operands.insert(operands.end(), output.begin(), output.end());
    Types types;
    for (const RawView& operand : operands) types.push_back(operand.dtype);
    const auto builtin = [&](const Pack& both) {
      const auto middle = both.begin() + std::ssize(output);
      const Pack before(both.begin(), middle);
      return combine_builtin(monoid.builtin, before, convert_like({middle, both.end()}, before));
    };
    local::transform(stream, op, operands, output,
                     monoid.builtin == Builtin::none ? monoid.function : trace_function(types, builtin));
  });
}

}  // namespace anywarp::mpi::detail
