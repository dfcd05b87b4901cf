// Joins the pieces of an attention whose keys were shared among blocks, in a fixed order.

#include "ops/attention/heads.hpp"
#include "ops/attention/softmax.hpp"

namespace anywarp::ops {
namespace {

/// A thread for each element of the result.
void join_kernel(bool is_masked, const In<Dynamic>& sums, const In<Dynamic>& statistics, const Heads& result,
                 const Value<u32>& heads, const Value<u64>& rows, const Value<u32>& pieces) {
  const Value<u32> queries = result.stack.extent(1);
  const Value<u32> columns = result.stack.extent(2);
  const Value<u64> row = global_id() / columns;
  when(row < rows, [&] {
    const auto of_row = [&](const Value<u32>& piece) {
      return statistics.region().load_vector((piece * rows + row) * 2, 2);
    };
    Var<Dynamic> top = of_row(0)[0];
    for_range(1U, pieces, [&](const Value<u32>& piece) { top = fast::max(Any(top), of_row(piece)[0]); });
    const Any shift = select(top == -INFINITY, 0, Any(top));
    Var<Dynamic> total = cast(0, shift.dtype());
    Var<Dynamic> sum = cast(0, shift.dtype());
    for_range(0U, pieces, [&](const Value<u32>& piece) {
      const Pack own = of_row(piece);
      const Any factor = weight_of(is_masked, own[0] - shift, result.stack.dtype());
      total += own[1] * factor;
      sum += sums[piece * rows * columns + global_id()] * factor;
    });
    const Value<u32> head = row / queries;
    result.of(head / heads, head % heads)
        .store(row % queries, global_id() % columns, sum * inverse_of_total(total));
  });
}

}  // namespace

void join_pieces(const Call& call, bool is_masked, const RawView& sums, const RawView& statistics,
                 const RawView& result) {
  launch(call, each_element(call, "attention_join", result.size(), 128), join_kernel, Fixed<bool>{is_masked},
         Reads{sums}, Reads{statistics}, HeadsArgument(call, result, true),
         Passed<u32>{static_cast<u32>(result.shape[1])}, Passed<u64>{result.size() / result.shape[3]},
         Passed<u32>{static_cast<u32>(sums.shape[0])});
}

}  // namespace anywarp::ops
