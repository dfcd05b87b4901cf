// Totals over axes, running totals, and the best elements of a line.

#include "anywarp/top_k.hpp"
#include "model/operators/support.hpp"

namespace anywarp::model {
namespace {

/// Takes the totals that a node asks for.
struct Reducer {
  explicit Reducer(const Node& node) : keepdims(flag(node, "keepdims", true)) {
    std::optional<Integers> given = input_or_attribute(node, 1, "axes");
    if (!given || given->empty())
      given = flag(node, "noop_with_empty_axes") ? std::optional(Integers{}) : std::nullopt;
    axes = checked_axes(given, node.shape(0).rank());
  }

  Tensor sum(const Tensor& x) const { return np::sum(x, axes, {keepdims, x.type()}); }

  /// That of no elements is the other end of the type.
  Tensor extreme(Ufunc ufunc, const Tensor& x) const {
    if (x.size() != 0) return np::reduce(ufunc, x, axes, {keepdims});
    const auto [lowest, highest] =
        x.type().is_inexact() ? std::pair<TensorArg, TensorArg>(-infinity, infinity) : limits_of(x.type());
    return np::full_like(np::any(x, axes, {keepdims}), ufunc == Ufunc::maximum ? lowest : highest, x.type());
  }

  Tensor log_sum_exp(const Tensor& x) const {
    Reducer keeping = *this;
    keeping.keepdims = true;
    const Tensor peak = keeping.extreme(Ufunc::maximum, x);
    const Tensor shift = np::where(np::isfinite(peak), peak, 0);
    const Tensor total = np::log(keeping.sum(np::exp(x - shift))) + shift;
    return keepdims ? total : np::squeeze(total, axes);
  }

  std::vector<int> axes;
  bool keepdims;
};

void add_reduction(Operators& operators, std::string name, Tensor (*total)(const Reducer&, const Tensor&)) {
  operators.add(std::move(name), [=](Node& node) {
    return as_type(total(Reducer(node), widened(node.input(0))), node.type(0));
  });
}

auto by_position(Tensor (*find)(const Tensor&, std::optional<int>, bool)) {
  return [=](Node& node) {
    const Tensor x = node.input(0);
    const int axis = axis_attribute(node, 0);
    const bool keepdims = flag(node, "keepdims", true);
    if (!flag(node, "select_last_index")) return find(x, axis, keepdims);
    return (extent(x, axis) - 1) - find(np::flip(x, axis), axis, keepdims);
  };
}

auto by_scan(Ufunc ufunc) {
  return [=](Node& node) {
    const int axis = checked_axis(node.integer(1), node.shape(0).rank());
    const auto in_order = [&](const Tensor& x) { return flag(node, "reverse") ? np::flip(x, axis) : x; };
    const bool is_exclusive = flag(node, "exclusive") && node.shape(0)[axis] > 0;
    Tensor x = in_order(node.input(0));
    if (is_exclusive) x = slice_along(x, axis, {0, -1});
    return in_order(np::cumulative(ufunc, x, axis, x.type(), is_exclusive));
  };
}

void run_top_k(Node& node) {
  const Tensor x = node.input(0);
  const int axis = axis_attribute(node, -1);
  const i64 count = node.has(1) ? node.integer(1) : node.attribute<i64>("k");
  if (count < 0 || count > extent(x, axis))
    reject("expected k from 0 to {}, but got {}", extent(x, axis), count);
  const Shape shape = tensor::with_extent(x.shape(), axis, count);
  const Tensor values = np::empty(node.stream(), shape, x.type());
  const Tensor indices = np::empty(node.stream(), shape, DType::i64);
  const Order order = flag(node, "largest", true) ? Order::descending : Order::ascending;
  detail::top_k(node.stream(), x.raw(), values.raw(true), {indices.raw(true)}, {order, axis});
  node.set_output(0, values);
  node.set_output(1, tensor::positions_below(indices, x.shape()[axis]));
}

}  // namespace

void add_reductions(Operators& operators) {
  using Over = const Reducer&;
  using X = const Tensor&;
  add_reduction(operators, "ReduceSum", [](Over over, X x) { return over.sum(x); });
  add_reduction(operators, "ReduceSumSquare", [](Over over, X x) { return over.sum(np::square(x)); });
  add_reduction(operators, "ReduceL1", [](Over over, X x) { return over.sum(np::abs(x)); });
  add_reduction(operators, "ReduceL2", [](Over over, X x) { return np::sqrt(over.sum(np::square(x))); });
  add_reduction(operators, "ReduceLogSum", [](Over over, X x) { return np::log(over.sum(x)); });
  add_reduction(operators, "ReduceLogSumExp", [](Over over, X x) { return over.log_sum_exp(as_floats(x)); });
  add_reduction(operators, "ReduceMax", [](Over over, X x) { return over.extreme(Ufunc::maximum, x); });
  add_reduction(operators, "ReduceMin", [](Over over, X x) { return over.extreme(Ufunc::minimum, x); });
  add_reduction(operators, "ReduceMean",
                [](Over over, X x) { return np::mean(x, over.axes, {over.keepdims}); });
  add_reduction(operators, "ReduceProd",
                [](Over over, X x) { return np::prod(x, over.axes, {over.keepdims}); });

  operators.add("ArgMax", by_position(np::argmax));
  operators.add("ArgMin", by_position(np::argmin));
  operators.add("TopK", run_top_k);

  operators.add("CumSum", by_scan(Ufunc::add));
  operators.add("CumProd", by_scan(Ufunc::multiply));
  operators.add("LogCumSumExp", [](Node& node) {
    return np::accumulate(Ufunc::logaddexp, node.input(0), axis_attribute(node, 0));
  });
}

}  // namespace anywarp::model
