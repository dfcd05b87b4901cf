// The public ops that select, and their checks.

#include "ops/common/arguments.hpp"
#include "ops/common/elements.hpp"
#include "ops/compact/select.hpp"
#include "ops/elementwise/transform.hpp"

namespace anywarp {
namespace ops {
namespace {

/// Gives the input's size.
std::size_t require_compactable(const Call& call, std::string_view input_name, const Columns& input,
                                std::string_view output_name, const Columns& output) {
  require_inputs(call, input_name, input, input.front().shape, "the first part");
  require_room(call, output_name, output, input.front().size(), input_name);
  require_apart(call, output_name, output, input_name, input, InPlace::never);
  return input.front().size();
}

const detail::Function* require_test(const Call& call, const detail::Function& test) {
  if (!test.program) return nullptr;
  require_scalars(call, "the lambda's result", test.results.size(), "a truth value", 1);
  return &test;
}

}  // namespace
}  // namespace ops

Scalar<i64> detail::compact(Stream& stream, Rest rest, const Columns& input, const Columns& output,
                            const Choice& choice) {
  using namespace ops;
  const Call call(stream, rest == Rest::kept ? "partition" : "copy_if");
  call.moves(input, choice.flags);
  if (rest == Rest::kept) call.moves(output);  // Otherwise only the device knows how much it writes.
  require_compactable(call, "the input", input, "the output", output);
  require_inputs(call, "the flags", choice.flags, input.front().shape, "the input");
  require_apart(call, "the output", output, "the flags", choice.flags, InPlace::never);
  if (choice.flags.empty())
    return run_select(call, input,
                      {.kind = Selection::Kind::passing, .test = require_test(call, choice.test)},
                      {output, rest});
  return run_select(call, as_bits(input), {Selection::Kind::flagged, choice.flags}, {as_bits(output), rest});
}

Scalar<i64> detail::find_runs(Stream& stream, const Columns& keys, const Columns& first_keys,
                              const Function& equal, const RunTotals& totals) {
  using namespace ops;
  const bool by_key = !totals.values.empty();
  const Call call(stream, by_key ? "reduce_by_key" : totals.output.empty() ? "unique" : "run_length_encode");
  call.moves(keys, totals.values);
  const std::string_view keys_name = by_key ? "the keys" : "the input";
  const std::string_view first_name = by_key ? "the unique keys" : "the output";
  const std::size_t count = require_compactable(call, keys_name, keys, first_name, first_keys);
  const Selection starts{.kind = Selection::Kind::run_starts, .test = require_test(call, equal)};
  if (totals.output.empty()) return run_select(call, keys, starts, {first_keys});

  const std::string_view totals_name = by_key ? "the totals" : "the lengths";
  require_compactable(call, keys_name, keys, totals_name, totals.output);
  require_inputs(call, "the values", totals.values, keys.front().shape, keys_name);
  require_apart(call, totals_name, totals.output, first_name, first_keys, InPlace::never);
  require_apart(call, "an output", joined(first_keys, totals.output), "the values", totals.values,
                InPlace::never);
  if (by_key) require_foldable(call, totals.values.size(), totals.monoid);
  if (!by_key) require_countable(call, totals_name, totals.output[0].dtype, count);

  Selected selected{.elements = first_keys, .totals = totals};
  if (!by_key) selected.totals.monoid = make_monoid(Builtin::plus, {totals.output[0].dtype});
  return run_select(call, keys, starts, selected);
}

}  // namespace anywarp
