// Runs groups on the library's own ops, which take the rest of the group as a traced function.

#include "anywarp/gemm.hpp"
#include "ops/axis/lines.hpp"
#include "ops/elementwise/transform.hpp"
#include "tensor/fusion/actions.hpp"
#include "tensor/fusion/terms.hpp"

namespace anywarp::tensor {
namespace {

using detail::RawView;

/// A view of a slot, or of positions.
struct SlotView {
  RawView in(const Frame& frame) const {
    RawView bound = view;
    if (view.counting) return bound;
    bound.buffer = frame.buffers[slot];
    bound.offset += frame.shifts[slot];
    return bound;
  }

  /// A view of each scalar.
  void append_columns(const Frame& frame, detail::Columns& columns) const {
    const RawView whole = in(frame);
    if (whole.width == size_of(whole.dtype)) return columns.push_back(whole);
    for (u32 offset = 0; offset < whole.width; offset += size_of(whole.dtype))
      columns.push_back(whole.field({whole.dtype, offset}));
  }

  u32 slot;
  RawView view;
};

SlotView positions_view(const Box& box, Affine at) {
  at.offset *= sizeof(i64);
  for (i64& stride : at.strides) stride *= sizeof(i64);
  RawView view = Footprint{box, at, DType::i64}.view();
  view.counting = true;
  return {none, view};
}

/// The terms of a group as a function of its loads and positions. Its first arguments are the numbers.
class TermFunction {
 public:
  TermFunction() = default;
  /// `leaf` gives the value of a load or a position from the function's inputs.
  TermFunction(const Group& group, const detail::Types& inputs, NumberType result,
               const std::function<Pack(u32, const Pack&)>& leaf)
      : function_(detail::trace_function(inputs, [&](const Pack& scalars) {
          std::vector<Pack> values;
          for (const Term& term : group.terms) {
            const bool is_input = term.op() == Opcode::load || term.op() == Opcode::position;
            values.push_back(is_input ? detail::convert_number(leaf(static_cast<u32>(values.size()), scalars),
                                                               term.operation.type)
                                      : compute(term, values));
          }
          return detail::convert_number(values[group.stores[0].operands[0]], result);
        })) {}

  detail::Function in(const Frame& frame) const {
    detail::Function bound = function_;
    for (std::size_t i = 0; i < places_.size(); ++i) bound.arguments[i] = frame.numbers[places_[i]];
    return bound;
  }

 private:
  Pack compute(const Term& term, const std::vector<Pack>& values) {
    const NumberType type = term.operation.type;
    if (term.op() == Opcode::number) {
      Pack scalars;
      for (u32 part = 0; part < type.parts(); ++part) {
        scalars.push_back(cast(Any(detail::bind_argument(passed_as(type), 0)), type.part));
        places_.push_back(term.index + part);
      }
      return scalars;
    }
    std::vector<Pack> operands;
    for (const u32 operand : term.operands) {
      if (operand != none) operands.push_back(values[operand]);
    }
    return compute_term(term.operation, operands);
  }

  std::vector<u32> places_;
  detail::Function function_;
};

/// The product's results. Their box is its own without the last axis.
Footprint results_of(const Group& product) {
  const Store& store = product.stores[0];
  return store.footprint(product.box.only(~product.folded));
}

/// A factor, which is constant along the axis `from_end` places before the last.
SlotView factor_of(const Group& product, std::size_t which, std::size_t from_end) {
  const Term& load = product.terms[product.stores[0].operands[which]];
  const std::size_t dropped = product.box.rank - 1 - from_end;
  Affine at = load.at;
  std::shift_left(at.strides.begin() + static_cast<std::ptrdiff_t>(dropped), at.strides.end(), 1);
  return {load.index, Footprint{product.box.only(~(1U << dropped)), at, load.operation.type}.view()};
}

/// An access of a product's consumer, over the box of the product's results.
std::optional<Footprint> over_results(const Footprint& access, const Box& results) {
  Affine position = Affine::dense(results);
  for (std::size_t axis = 0; axis < results.rank; ++axis)
    position.strides[axis] *= results.extents[axis] > 1 ? 1 : 0;
  const std::optional<Affine> at = compose(results, position, access.box, access.at);
  return at ? std::optional(Footprint{results, *at, access.type}) : std::nullopt;
}

}  // namespace

Action plain_copy(const Group& group) {
  // A short copy is quicker as the kernel that any view takes.
  constexpr i64 least_elements = 1 << 12;
  const Term& load = group.terms[0];
  const Store& store = group.stores[0];
  const auto keeps_type = [&](const Term& term) {
    return term.op() == (&term == &load ? Opcode::load : Opcode::convert) &&
           term.operation.type == store.operation.type;
  };
  if (group.stores.size() != 1 || store.operation.op != Opcode::convert ||
      !std::ranges::all_of(group.terms, keeps_type) || group.box.rank < 2 ||
      group.box.size() < least_elements)
    return nullptr;
  // The library's copy is the faster one where it must transpose.
  const std::size_t last = group.box.rank - 1;
  const auto width = static_cast<i64>(load.operation.type.bytes());
  const auto outer_strides = std::span(load.at.strides).first(last);
  if (load.at.strides[last] == 0 || std::ranges::find(outer_strides, width) == outer_strides.end())
    return nullptr;
  return [from = SlotView{load.index, load.footprint(group.box).view()},
          to = SlotView{store.slot, store.footprint(group.box).view()}](
             const Call& call, const Frame& frame) { ops::run_copy(call, from.in(frame), to.in(frame)); };
}

Action mapped_scan(const Group& group) {
  const Store& store = group.stores[0];
  const NumberType folded_type = store.operation.loop.inputs[0];
  std::vector<SlotView> sources;
  detail::Types inputs;
  std::vector<std::ptrdiff_t> first_scalar(group.terms.size());
  for (u32 id = 0; id < group.terms.size(); ++id) {
    const Term& term = group.terms[id];
    first_scalar[id] = std::ssize(inputs);
    if (term.op() != Opcode::load && term.op() != Opcode::position) continue;
    sources.push_back(term.op() == Opcode::load ? SlotView{term.index, term.footprint(group.box).view()}
                                                : positions_view(group.box, term.at));
    inputs.insert(inputs.end(), term.operation.type.parts(), sources.back().view.dtype);
  }
  if (sources.empty()) {  // The op takes its shape from an input.
    sources.push_back(positions_view(group.box, Affine::dense(group.box)));
    inputs.push_back(DType::i64);
  }
  const TermFunction map(group, inputs, folded_type, [&](u32 id, const Pack& scalars) {
    const auto first = scalars.begin() + first_scalar[id];
    return Pack(first, first + static_cast<std::ptrdiff_t>(group.terms[id].operation.type.parts()));
  });
  const auto lines =
      ops::Lines::along(group.box.shape(), std::countr_zero(group.folded), std::popcount(group.folded));
  return [sources, map, lines, monoid = monoid_of(store.operation),
          target = SlotView{store.slot, store.footprint(group.box).view()}](const Call& call,
                                                                            const Frame& frame) {
    detail::Columns from;
    detail::Columns to;
    for (const SlotView& source : sources) source.append_columns(frame, from);
    target.append_columns(frame, to);
    const detail::Function function = map.in(frame);
    ops::scan_lines(call, ops::ScanKind::inclusive, lines, from, to, monoid, &function);
  };
}

bool is_epilogue(const Group& consumer, const Group& product) {
  const Footprint results = results_of(product);
  const Store& store = consumer.stores[0];
  const NumberType type = store.operation.type;
  const auto reads_stored = [&](const Term& term) { return term.reads_memory() && term.index == store.slot; };
  if (consumer.folded != 0 || consumer.stores.size() != 1 || store.operation.op != Opcode::convert ||
      !type.is_inexact() || type.is_complex || consumer.box.size() != results.box.size() ||
      !over_results(store.footprint(consumer.box), results.box) ||
      std::ranges::any_of(product.terms, reads_stored) || std::ranges::any_of(consumer.terms, reads_stored))
    return false;
  std::size_t biases = 0;
  std::size_t sums = 0;
  for (const Term& term : consumer.terms) {
    const Opcode op = term.op();
    if (op == Opcode::position || op == Opcode::gather || op == Opcode::locate_checked) return false;
    if (op != Opcode::load) continue;
    const bool is_sum = term.index == product.stores[0].slot;
    const Footprint read = term.footprint(consumer.box);
    const bool suits = is_sum ? read.type == results.type &&
                                    read.at == Affine::dense(read.box, static_cast<i64>(read.type.bytes()))
                              : !read.type.is_complex && over_results(read, results.box);
    if (!suits) return false;
    ++(is_sum ? sums : biases);
  }
  return sums > 0 && biases <= 1;
}

Action product(const Group& group, const Group* consumer) {
  const Footprint results = results_of(group);
  const u32 results_slot = group.stores[0].slot;
  SlotView target{results_slot, results.view()};
  std::optional<SlotView> bias;
  TermFunction epilogue;
  if (consumer != nullptr) {
    const auto view_of = [&](u32 slot, const Footprint& access) {
      return SlotView{slot, over_results(access, results.box).value().view()};
    };
    const Store& store = consumer->stores[0];
    target = view_of(store.slot, store.footprint(consumer->box));
    detail::Types inputs{results.type == DType::f64 ? DType::f64 : DType::f32};
    for (const Term& term : consumer->terms) {
      if (term.op() != Opcode::load || term.index == results_slot) continue;
      bias = view_of(term.index, term.footprint(consumer->box));
      inputs.push_back(bias->view.dtype);
    }
    epilogue = TermFunction(*consumer, inputs, store.operation.type, [&](u32 id, const Pack& scalars) {
      return Pack{scalars[consumer->terms[id].index == results_slot ? 0 : 1]};
    });
  }
  return [a = factor_of(group, 0, 1), b = factor_of(group, 1, 2), target, bias, epilogue](
             const Call& call, const Frame& frame) {
    detail::gemm(call.stream, {.a = {a.in(frame)},
                               .b = {b.in(frame).matrix_transpose()},
                               .c = target.in(frame),
                               .options = {},
                               .bias = bias ? std::optional(bias->in(frame)) : std::nullopt,
                               .epilogue = epilogue.in(frame)});
  };
}

}  // namespace anywarp::tensor
