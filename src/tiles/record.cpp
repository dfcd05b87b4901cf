// Records tile operations, and refuses those that no device could run.

#include "anywarp/detail/block_matrix.hpp"
#include "lang/log.hpp"
#include "tiles/errors.hpp"
#include "tiles/memory.hpp"

namespace anywarp::detail {
namespace {

using ir::Id;
using lang::Any;
using lang::Trace;
using tiles::GlobalMatrix;
using tiles::next_id;
using tiles::refuse;
using tiles::to_string;

ir::Program& traced_program() { return Trace::current().program(); }

Id id_of(const BlockMatrix& matrix) { return Trace::current().id_of(matrix.handle()); }

Id id_of(const Value<u32>& value) { return Trace::current().id_of(value.node()); }

const ir::Storage& storage_of(const BlockMatrix& matrix) {
  return ir::storage_of(traced_program(), id_of(matrix));
}

void require_in_scope(const BlockMatrix& matrix, const Origin& where) {
  try {
    Trace::current().builder().require_in_scope(id_of(matrix));
  } catch (const Error&) {
    refuse(where, "a tile or an accumulator is used outside the branch, loop or pipeline that made it");
  }
}

Node record(Op op, const Origin& where, std::initializer_list<Id> operands, u32 storage = 0,
            u64 immediate = 0) {
  lang::require_whole_blocks();
  ir::Instruction instruction = lang::located(op, where);
  std::ranges::copy(operands, instruction.operands.begin());
  instruction.storage = storage;
  instruction.immediate = immediate;
  return Trace::current().node(Trace::current().emit(instruction), DType::boolean);
}

u32 add_shaped_storage(ir::Form form, TileShape shape, DType element, bool tf32, const Origin& where) {
  constexpr u32 longest = 4096;
  if (std::max(shape.rows - 1, shape.columns - 1) >= longest)
    refuse(where, "a tile has 1 to {} rows and columns, but got {}", longest, to_string(shape));
  return Trace::of_kernel("tiles").builder().add_storage(
      {.space = form == ir::Form::tile ? Space::shared : Space::local,
       .form = form,
       .shape = shape,
       .element = element,
       .tf32 = tf32});
}

BlockMatrix new_tile(u32 matrix, TileShape shape, const Origin& where) {
  const ir::Storage stack = traced_program().storages[matrix];
  return BlockMatrix(record(Op::tile, where, {},
                            add_shaped_storage(ir::Form::tile, shape, stack.element, stack.tf32, where)));
}

BlockMatrix new_accumulator(TileShape shape, DType type, Id initial, const Origin& where) {
  return BlockMatrix(record(Op::accumulator, where, {initial},
                            add_shaped_storage(ir::Form::accumulator, shape, type, false, where)));
}

/// Throws unless the instructions from `first` on could run in any one thread, at any time. They may write
/// what they declare, and with `may_have_effects` anything.
void require_separable(Id first, u32 first_storage, bool may_have_effects, std::string_view what,
                       const Origin& where) {
  const std::vector<ir::Instruction>& code = traced_program().code;
  int loops = 0;
  for (const ir::Instruction& instruction : std::span(code).subspan(first)) {
    const Op op = instruction.op;
    loops += static_cast<int>(op == Op::begin_loop) - static_cast<int>(op == Op::end_loop);
    const bool reads_element = op == Op::element || op == Op::element_position;
    if ((ir::is_tile_operation(op) && !reads_element) || ir::is_warp_operation(op) || op == Op::block_barrier)
      refuse(where, "{} runs in single threads, and cannot use tiles, barriers or warp operations", what);
    if (op == Op::stop || (loops == 0 && (op == Op::break_loop || op == Op::continue_loop)))
      refuse(where, "{} cannot stop, or leave a loop around it", what);
    const bool writes = ir::is_write(op) && instruction.storage < first_storage;
    if (!may_have_effects && (writes || (op == Op::assign && instruction.operands[0] < first)))
      refuse(where, "{} only computes a value, and cannot store or assign to an outer Var: use for_each",
             what);
  }
}

/// Traces the body of a region that runs for each element, and gives the type of what it yields.
DType trace_region(Node marker, const Origin& where, const std::function<std::optional<Any>()>& body) {
  Trace& trace = Trace::current();
  const Op op = trace.program().code[marker.id].op;
  const auto first_storage = static_cast<u32>(trace.program().storages.size());
  begin_if({Value<bool>(marker), where});
  const Id first = next_id();
  const std::optional<Any> result = body();
  require_separable(first, first_storage, op == Op::visit_elements,
                    op == Op::gather_tile ? "the function that gives rows" : "a function of elements", where);
  if (result) record(Op::yield, where, {trace.id_of(result->node())}, 0, static_cast<u64>(result->dtype()));
  end_if();
  return result ? result->dtype() : DType::boolean;
}

Value<u32> element_position(u64 axis) {
  return Value<u32>(Trace::current().emit({.op = Op::element_position, .immediate = axis}, DType::u32, {}));
}

/// Traces `function` on an element of each source. The first one's shape is that of the region.
template <class Function>
auto apply_to_elements(const BlockMatrix::Several& sources, const Function& function, const Origin& where) {
  const TileShape shape = sources.front().shape();
  Pack elements;
  for (const BlockMatrix& source : sources) {
    require_in_scope(source, where);
    const TileShape own = source.shape();
    if ((own.rows != shape.rows && own.rows != 1) || (own.columns != shape.columns && own.columns != 1)) {
      refuse(where,
             "the elements of {} do not pair with those of {}: expected the same shape, or one row or column",
             to_string(own), to_string(shape));
    }
    elements.emplace_back(Trace::current().emit({.op = Op::element}, source.dtype(), {source.handle()}));
  }
  return function(elements, {element_position(0), element_position(1)});
}

BlockMatrix::Several joined(const BlockMatrix& first, BlockMatrix::Several others, const Origin& where) {
  require_in_scope(first, where);
  others.insert(others.begin(), first);
  return others;
}

DType sum_type(DType operands) { return operands == DType::i8 ? DType::i32 : at_least_float32(operands); }

void require_product_types(const BlockMatrix& sum, const BlockMatrix& left, const BlockMatrix& right,
                           const Origin& where) {
  const auto is_float8 = [](DType type) { return is_float(type) && size_of(type) == 1; };
  const auto name = [](const BlockMatrix& matrix) {
    return storage_of(matrix).tf32 ? "tf32" : name_of(matrix.dtype());
  };
  if (storage_of(right).form != ir::Form::tile) refuse(where, "the right operand must be a tile");
  if (!is_float(right.dtype()) && right.dtype() != DType::i8)
    refuse(where, "a product takes floats or int8, but got {}", name(right));
  const bool agree = name(left) == name(right) || (is_float8(left.dtype()) && is_float8(right.dtype()));
  if (!agree && storage_of(left).form == ir::Form::tile)
    refuse(where, "a product takes tiles of one type, but got {} and {}", name(left), name(right));
  if (sum.dtype() != sum_type(right.dtype())) {
    refuse(where, "products of {} are summed in {}, but the accumulator holds {}", name(right),
           name_of(sum_type(right.dtype())), name(sum));
  }
  if (id_of(left) == id_of(sum))
    refuse(where, "an accumulator cannot be an operand of its own product: copy it");
}

void require_scales(const BlockMatrix& sum, const BlockMatrix::Several& scales, const Origin& where) {
  const TileShape down = scales[0].shape();
  const TileShape across = scales[1].shape();
  const TileShape shape = sum.shape();
  if (down.columns != 1 || across.rows != 1 || shape.rows % down.rows != 0 ||
      shape.columns % across.columns != 0) {
    refuse(where,
           "the scales of {} are {} and {}: expected one column and one row, whose lengths divide its sides",
           to_string(shape), to_string(down), to_string(across));
  }
  for (const BlockMatrix& each : scales) {
    if (storage_of(each).form != ir::Form::tile || each.dtype() != sum.dtype()) {
      refuse(where, "the scales must be tiles of {}, as the accumulator is, but got {}", name_of(sum.dtype()),
             name_of(each.dtype()));
    }
  }
}

}  // namespace

Value<u32> MatrixIndex::narrowed() const {
  const Any given(value);
  if (is_float(given.dtype()))
    refuse(where, "a row, a column or a step must be an integer, but is {}", name_of(given.dtype()));
  if (size_of(given.dtype()) < 8) return given;
  constexpr i64 beyond = (i64{1} << 31) - (1 << 20);
  return clamp(cast<i64>(given), -beyond, beyond);
}

BlockMatrix BlockMatrix::accumulator(TileShape shape, const Any& initial, const Origin& where) {
  return new_accumulator(shape, initial.dtype(), Trace::current().id_of(initial.node()), where);
}

TileShape BlockMatrix::shape() const { return ir::shape_of(traced_program(), id_of(*this)); }

DType BlockMatrix::dtype() const { return storage_of(*this).element; }

BlockMatrix BlockMatrix::transpose() const {
  const ir::Instruction tile = traced_program().code[id_of(*this)];
  require_in_scope(*this, tiles::origin_of(tile));
  return BlockMatrix(record(Op::tile, tiles::origin_of(tile), {}, tile.storage, tile.immediate ^ 1));
}

void BlockMatrix::add_product(const BlockMatrix& left, const BlockMatrix& right, const Several& scales,
                              const Origin& where) const {
  for (const BlockMatrix& each : joined(left, joined(right, joined(*this, scales, where), where), where))
    require_in_scope(each, where);
  if (left.shape().columns != right.shape().rows) {
    refuse(where, "{} times {} is no product: expected as many columns on the left as rows on the right",
           to_string(left.shape()), to_string(right.shape()));
  }
  if (const TileShape result{left.shape().rows, right.shape().columns}; result != shape()) {
    refuse(where, "{} times {} gives {}, but the accumulator is {}", to_string(left.shape()),
           to_string(right.shape()), to_string(result), to_string(shape()));
  }
  require_product_types(*this, left, right, where);
  if (!scales.empty()) require_scales(*this, scales, where);
  const auto scale = [&](std::size_t axis) { return scales.empty() ? ir::none : id_of(scales[axis]); };
  record(Op::multiply_tiles, where, {id_of(*this), id_of(left), id_of(right), scale(0), scale(1)});
}

BlockMatrix BlockMatrix::map(const Several& others, const ElementFunction& function,
                             const Origin& where) const {
  const Several sources = joined(*this, others, where);
  const BlockMatrix result = new_accumulator(shape(), dtype(), ir::none, where);
  const DType type = trace_region(record(Op::map_elements, where, {id_of(result)}), where,
                                  [&] { return apply_to_elements(sources, function, where); });
  traced_program().storages[traced_program().code[id_of(result)].storage].element = type;
  return result;
}

void BlockMatrix::update(const Several& others, const ElementFunction& function, const Origin& where) const {
  const Several sources = joined(*this, others, where);
  trace_region(record(Op::map_elements, where, {id_of(*this)}), where,
               [&] { return apply_to_elements(sources, function, where); });
}

void BlockMatrix::for_each(const Several& others, const ElementVisitor& visit, const Origin& where) const {
  const Several sources = joined(*this, others, where);
  trace_region(record(Op::visit_elements, where, {id_of(*this)}), where, [&] {
    apply_to_elements(sources, visit, where);
    return std::nullopt;
  });
}

BlockMatrix BlockMatrix::reduce_rows(const std::function<Any(const Pack&)>& combine,
                                     const Origin& where) const {
  require_in_scope(*this, where);
  if (dtype() == DType::boolean) {
    const auto count = [](const Pack& elements, const Position& /*at*/) {
      return Any(cast<i32>(elements[0]));
    };
    return map({}, count, where).reduce_rows(combine, where);
  }
  const BlockMatrix result = new_accumulator({shape().rows, 1}, dtype(), ir::none, where);
  const auto operand = [&](u64 side) {
    return Any(Trace::current().emit({.op = Op::element, .immediate = side}, dtype(), {}));
  };
  trace_region(record(Op::reduce_rows, where, {id_of(result), id_of(*this)}), where,
               [&] { return cast(combine({operand(0), operand(1)}), dtype()); });
  return result;
}

RawMatrix RawMatrix::parameter(DType type, bool writable, bool tf32) {
  ir::Program& program = Trace::of_kernel("matrices").program();
  if (std::ranges::count(program.storages, ir::Form::matrix, &ir::Storage::form) == ir::most_matrices)
    fail(ErrorCode::invalid_kernel, "{}: a kernel takes at most {} matrices", program.name,
         ir::most_matrices);
  Region::parameter(std::array{Field{type, 0}}, size_of(type), writable);
  ir::Storage& stack = program.storages.back();
  std::tie(stack.form, stack.element, stack.tf32) = std::tuple(ir::Form::matrix, type, tf32);
  for (u32 i = ir::MatrixParameters::origin; i < ir::MatrixParameters::end; ++i)
    declare_parameter(i < ir::MatrixParameters::extents ? DType::u64 : DType::u32);
  const auto storage = static_cast<u32>(program.storages.size() - 1);
  return {storage, node_of(0U), GlobalMatrix(storage, 0, {}).extent(1).node()};
}

u32 RawMatrix::storage() const {
  Trace::current().id_of(matrix_);  // It throws for a matrix of another kernel.
  return storage_;
}

DType RawMatrix::dtype() const { return traced_program().storages[storage()].element; }

Value<u32> RawMatrix::extent(std::size_t axis) const {
  return axis == 1 ? Value<u32>(rows_) : GlobalMatrix(storage(), 0, {}).extent(axis);
}

RawMatrix RawMatrix::at(const MatrixIndex& matrix) const {
  RawMatrix chosen = *this;
  chosen.matrix_ = matrix.narrowed().node();
  return chosen;
}

RawMatrix RawMatrix::first_rows(const MatrixIndex& count) const {
  RawMatrix shorter = *this;
  shorter.rows_ = min(extent(1), cast<u32>(max(cast<i32>(count.narrowed()), 0))).node();
  return shorter;
}

RawMatrix RawMatrix::read_once() const {
  RawMatrix same = *this;
  same.is_read_once_ = true;
  return same;
}

Any RawMatrix::load(const MatrixIndex& row, const MatrixIndex& column) const {
  const GlobalMatrix matrix(storage(), Value<u32>(matrix_), row.where);
  const tiles::Point at{row.narrowed(), column.narrowed()};
  Var<Dynamic> element = cast(0, dtype());
  when({matrix.contains(at.row, at.column) && at.row < extent(1), row.where},
       [&] { element = matrix.memory.load(matrix.index(at.row, at.column)); });
  return element;
}

void RawMatrix::store(const MatrixIndex& row, const MatrixIndex& column, const Any& value) const {
  const GlobalMatrix matrix(storage(), Value<u32>(matrix_), row.where);
  const tiles::Point at{row.narrowed(), column.narrowed()};
  when({matrix.contains(at.row, at.column) && at.row < extent(1), row.where},
       [&] { matrix.memory.store(matrix.index(at.row, at.column), value); });
}

BlockMatrix RawMatrix::tile(const MatrixIndex& row, const MatrixIndex& column, TileShape shape) const {
  const BlockMatrix tile = new_tile(storage(), shape, row.where);
  record(Op::load_tile, row.where,
         {id_of(tile), id_of(Value<u32>(matrix_)), id_of(row.narrowed()), id_of(column.narrowed())},
         storage(), is_read_once_ ? 1 : 0);
  return tile;
}

BlockMatrix RawMatrix::gather(const RowFunction& row_of, const MatrixIndex& column, TileShape shape) const {
  const BlockMatrix tile = new_tile(storage(), shape, column.where);
  const Node marker =
      record(Op::gather_tile, column.where,
             {id_of(tile), id_of(Value<u32>(matrix_)), ir::none, id_of(column.narrowed())}, storage());
  trace_region(marker, column.where, [&] { return Any(row_of(element_position(0)).narrowed()); });
  return tile;
}

void RawMatrix::store(const MatrixIndex& row, const MatrixIndex& column, const BlockMatrix::Several& sources,
                      const ElementFunction& epilogue) const {
  require_in_scope(sources.front(), row.where);
  const Node marker = record(Op::store_tile, row.where,
                             {id_of(sources.front()), id_of(Value<u32>(matrix_)), id_of(row.narrowed()),
                              id_of(column.narrowed()), id_of(extent(1))},
                             storage());
  trace_region(marker, row.where, [&] { return apply_to_elements(sources, epilogue, row.where); });
}

PipelineTrace::PipelineTrace(const MatrixIndex& begin, const MatrixIndex& end, const MatrixIndex& step,
                             unsigned stages)
    : where_(begin.where) {
  Trace& trace = Trace::of_kernel("tiles");
  std::array<Value<i32>, 3> range{begin.narrowed(), end.narrowed(), step.narrowed()};
  // Loads run some steps ahead, and their index must not wrap round.
  constexpr i32 longest_step = 1 << 24;
  const Value<bool> steps_well = range[2] > 0 && range[2] <= longest_step;
  const std::optional<u64> is_known = trace.builder().constant_bits(steps_well.node().id);
  if (is_known == 0) refuse(where_, "a pipeline needs a positive step of at most {}", longest_step);
  if (!is_known) {
    const u32 message = lang::register_fault(lang::location_prefix(lang::located(Op::pipeline, where_)) +
                                             "a pipeline needs a positive step of at most {1}, but got {0}");
    when({!steps_well, where_}, [&] { lang::write_fault(message, cast<i64>(range[2]), longest_step); });
    range[1] = select(steps_well, range[1], range[0]);
  }
  Var<i32> next = range[0];
  begin_loop({}, where_);
  index_ = next;
  when({!(index_ < range[1]), where_}, break_loop);
  next = index_ + range[2];
  const Node marker =
      record(Op::pipeline, where_,
             {index_.node().id, range[0].node().id, range[1].node().id, range[2].node().id}, 0, stages);
  begin_if({Value<bool>(marker), where_});
  first_load_ = next_id();
}

BlockMatrix::Several PipelineTrace::end_loads(const BlockMatrix::Several& tiles) {
  int depth = 0;
  for (const ir::Instruction& instruction : std::span(traced_program().code).subspan(first_load_)) {
    const Op op = instruction.op;
    depth += static_cast<int>(op == Op::begin_if || op == Op::begin_loop) -
             static_cast<int>(op == Op::end_if || op == Op::end_loop);
    const bool loads = op == Op::load_tile || op == Op::gather_tile;
    if (loads && depth != 0)
      refuse(tiles::origin_of(instruction),
             "a pipeline loads each tile in every round: select its row instead");
    const bool computes = ir::is_tile_operation(op)
                              ? loads || op == Op::tile || op == Op::element_position || op == Op::yield
                              : !ir::is_write(op) && op != Op::block_barrier && op != Op::stop;
    if (!computes || (op == Op::assign && instruction.operands[0] < first_load_))
      refuse(where_,
             "a pipeline's loads run ahead, and can only find and load tiles: do the rest in its body");
  }
  for (const BlockMatrix& tile : tiles) {
    require_in_scope(tile, where_);
    if (storage_of(tile).form != ir::Form::tile) refuse(where_, "a pipeline's loads must return tiles");
  }
  end_if();
  first_of_body_ = next_id();
  BlockMatrix::Several staged;
  for (const BlockMatrix& tile : tiles) {
    const ir::Instruction loaded = traced_program().code[id_of(tile)];
    staged.emplace_back(record(Op::tile, tiles::origin_of(loaded), {}, loaded.storage, loaded.immediate));
  }
  return staged;
}

void PipelineTrace::end() const {
  const std::span<const ir::Instruction> code = traced_program().code;
  const auto loads = code.subspan(first_load_, first_of_body_ - first_load_);
  int loops = 0;
  for (const ir::Instruction& instruction : code.subspan(first_load_)) {
    const Op op = instruction.op;
    loops += static_cast<int>(op == Op::begin_loop) - static_cast<int>(op == Op::end_loop);
    if (loops == 0 && (op == Op::break_loop || op == Op::continue_loop))
      refuse(where_, "a pipeline runs all its rounds, with no break or continue: give it another end");
    const auto is_changed = [&](const ir::Instruction& read) {
      if (op == Op::assign) return read.op == Op::read && read.operands[0] == instruction.operands[0];
      return ir::is_access(read.op) && read.storage == instruction.storage;
    };
    const bool changes =
        op == Op::assign ? instruction.operands[0] < first_load_ : ir::is_write(op) || op == Op::store_tile;
    if (changes && std::ranges::any_of(loads, is_changed))
      refuse(where_, "a pipeline's loads run ahead of its body, and cannot read what that changes");
  }
  end_loop();
}

}  // namespace anywarp::detail
