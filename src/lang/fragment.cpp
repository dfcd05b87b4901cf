// A lane's share of a fragment is a local array, in one of three forms:
//
//   registers   laid out as PTX's mma wants it, with 16-bit factors in pairs
//   opaque      one cooperative matrix of Vulkan, or a grid of smaller ones in consecutive storages
//   emulated    a block of C, and all the rows of A and columns of B that it takes, so no lane needs another

#include "base/fail.hpp"
#include "lang/trace.hpp"

namespace anywarp::detail {
namespace {

using lang::Any;
using lang::Trace;

constexpr unsigned side = fragment_size;

struct Spot {
  Value<u32> row;
  Value<u32> column;
};

/// Of a lane's eight elements in the registers of two m16n8k16 products.
Spot spot_in_registers(FragmentRole role, DType factors, unsigned element) {
  const Value<u32> group = lane_id() / 4;
  const Value<u32> member = lane_id() % 4;
  const bool paired = role == FragmentRole::c || size_of(factors) == 2;
  if (role == FragmentRole::b) {
    const Value<u32> k = paired ? 2 * member + (element % 2 + element / 2 % 2 * 8) : member + element % 4 * 4;
    return {k, group + element / 4 * 8};
  }
  if (paired) return {group + element / 2 % 2 * 8, 2 * member + (element % 2 + element / 4 * 8)};
  return {group + element % 2 * 8, member + element / 2 * 4};
}

/// The part of an emulated fragment that a lane holds, row by row.
struct Share {
  explicit Share(FragmentRole role) {
    const unsigned across = std::min(warp_size(), 8U);
    rows = role == FragmentRole::b ? side : side / (warp_size() / across);
    columns = role == FragmentRole::a ? side : side / across;
    first = {lane_id() / across * rows % side, lane_id() % across * columns % side};
  }

  unsigned rows;
  unsigned columns;
  Spot first;
};

/// The largest of the device's cooperative products that tile 16 x 16 x 16, if any does. Its sides are
/// multiples of 8, so that each matrix starts at a multiple of 16 bytes.
std::optional<CooperativeShape> cooperative_shape(DType factors) {
  const auto tiles = [](unsigned length) { return length == side || length == side / 2; };
  const auto volume = [](const CooperativeShape& shape) { return shape.m * shape.n * shape.k; };
  std::optional<CooperativeShape> best;
  for (const CooperativeShape& shape : capabilities().matrices.cooperative_shapes()) {
    const bool fits = shape.operand == factors && tiles(shape.m) && tiles(shape.n) && tiles(shape.k);
    if (fits && (!best || volume(shape) > volume(*best))) best = shape;
  }
  return best;
}

/// The cooperative matrices that make up an opaque fragment, row by row.
struct Pieces {
  Pieces(FragmentRole role, DType factors) {
    const CooperativeShape product = *cooperative_shape(factors);
    shape = {role == FragmentRole::b ? product.k : product.m,
             role == FragmentRole::a ? product.k : product.n};
    across = side / shape.columns;
    count = side / shape.rows * across;
  }

  TileShape shape;
  unsigned across;
  unsigned count;
};

Node handle_of(u32 storage) {
  return Trace::current().emit({.op = Op::fragment, .storage = storage}, DType::u32, {});
}

Any load_slot(u32 storage, DType type, const Value<u32>& slot) {
  return Any(
      Trace::current().emit({.op = Op::load, .source = type, .storage = storage}, type, {slot.node()}));
}

void store_slot(u32 storage, DType type, const Value<u32>& slot, const Any& value) {
  Trace::current().emit({.op = Op::store, .source = type, .storage = storage}, type,
                        {slot.node(), convert(value.node(), type)});
}

/// Ties go away from zero, as in PTX's cvt.rna.
Any round_to_tf32(const Value<float>& value) {
  constexpr u32 half_place = 0x1000;
  return bit_cast<float>(select(isnan(value), 0x7FFFFFFFU, bit_cast<u32>(value) + half_place) &
                         -(2 * half_place));
}

}  // namespace

Fragment::Fragment(FragmentRole role, DType factors) : role_(role), factors_(factors), form_(Form::emulated) {
  if (!is_float(factors) || size_of(factors) == 1) {
    fail(ErrorCode::invalid_kernel, "fragments multiply half, bfloat16, tf32 or double, but got {}",
         name_of(factors));
  }
  lang::require_whole_blocks();
  const MatrixTypes& native = capabilities().matrices;
  if (native.cooperative_count != 0) {
    if (cooperative_shape(factors)) form_ = Form::opaque;
  } else if (native.has(factors) && warp_size() > 1) {
    form_ = Form::registers;
  }
  ir::Builder& builder = Trace::current().builder();
  if (form_ == Form::opaque) {
    const Pieces pieces(role, factors);
    const ir::Storage piece{.space = Space::local,
                            .type = held_type(),
                            .role = role,
                            .shape = pieces.shape,
                            .element = role == FragmentRole::c ? held_type() : factors};
    storage_ = builder.add_storage(piece);
    for (unsigned i = 1; i < pieces.count; ++i) builder.add_storage(piece);
  } else {
    const bool holds_pairs = held_type() == DType::u32 && size_of(factors) == 2;
    slots_ = form_ == Form::emulated ? Share(role).rows * Share(role).columns : holds_pairs ? 4 : 8;
    storage_ = builder.add_storage({.space = Space::local, .type = held_type(), .count = slots_});
  }
  if (role == FragmentRole::c) assign({}, [](const Pack& /*none*/) { return Any(0); });
}

DType Fragment::held_type() const {
  if (factors_ == DType::f64) return DType::f64;
  return form_ == Form::registers && role_ != FragmentRole::c ? DType::u32 : DType::f32;
}

Node Fragment::handle() const { return handle_of(storage_); }

Any Fragment::get(const Value<u32>& slot) const { return load_slot(storage_, held_type(), slot); }

void Fragment::set(const Value<u32>& slot, const Any& value) {
  store_slot(storage_, held_type(), slot, value);
}

void Fragment::require_memory(const Region& memory, const Subscript& pitch) const {
  const DType type = role_ == FragmentRole::c ? at_least_float32(factors_) : factors_;
  const bool reachable = memory.space() == Space::global || memory.space() == Space::shared;
  if (memory.dtype() != type || !memory.is_dense() || !reachable) {
    fail(ErrorCode::invalid_kernel, "{}:{}: this fragment takes {} in global or shared memory",
         pitch.where.file, pitch.where.line, name_of(type));
  }
  const Value<bool> start_aligned(memory.is_aligned({0, pitch.where}, 16));
  check({start_aligned && Any(pitch.index) % (16 / size_of(type)) == 0, pitch.where},
        "a fragment's start and pitch must be multiples of 16 bytes");
}

void Fragment::for_each_element(const Subscript& pitch, Layout layout, const Visit& visit) const {
  const auto visit_spot = [&](const Value<u32>& slot, const Spot& spot) {
    const bool by_rows = layout == Layout::row_major;
    visit(slot, cast<u64>(by_rows ? spot.row : spot.column) * Any(pitch.index) +
                    (by_rows ? spot.column : spot.row));
  };
  if (form_ == Form::registers) {
    for (unsigned i = 0; i < 8; ++i) visit_spot(i, spot_in_registers(role_, factors_, i));
    return;
  }
  const Share share(role_);
  for_range(0U, slots_, [&](const Value<u32>& slot) {
    visit_spot(slot, {share.first.row + slot / share.columns, share.first.column + slot % share.columns});
  });
}

void Fragment::move_whole(Op op, const Region& memory, const Subscript& pitch, Layout layout) const {
  const Pieces pieces(role_, factors_);
  const bool by_rows = layout == Layout::row_major;
  const auto [rows, columns] = pieces.shape;
  const Any elements = cast(Any(pitch.index), memory.space() == Space::global ? DType::u64 : DType::u32);
  const auto offset_of = [&](const auto& step, unsigned row, unsigned column) {
    return step * (by_rows ? row : column) + (by_rows ? column : row);
  };
  const Value<u64> reach = offset_of(cast<u64>(Any(pitch.index)), rows - 1, columns - 1) + 1;
  const Value<u32> vectors = cast<u32>(elements) / static_cast<u32>(16 / size_of(memory.dtype()));
  for (unsigned i = 0; i < pieces.count; ++i) {
    const Any start = offset_of(elements, i / pieces.across * rows, i % pieces.across * columns);
    const Place first = memory.place_of_run({start, pitch.where}, reach, 16);
    ir::Instruction access = lang::located(op, pitch.where);
    access.storage = first.storage;
    access.source = bits_type(first.type);
    Trace::current().emit(access, DType::u32,
                          {first.index, vectors.node(), handle_of(storage_ + i), node_of(!by_rows)});
  }
}

void Fragment::load_pairs(const Region& memory, const Subscript& pitch, Layout layout) {
  const bool along_k = (layout == Layout::row_major) == (role_ == FragmentRole::a);
  if (memory.space() == Space::shared) {
    // Each eight lanes name the lines of one 8 x 8 quarter. Quarters go down the columns.
    const Value<u32> down = lane_id() / 8 % 2 * 8;
    const Value<u32> across = lane_id() / 16 * 8;
    const bool by_rows = layout == Layout::row_major;
    const Value<u32> line = (by_rows ? down : across) + lane_id() % 8;
    const Place first = memory.place_of_run(
        {line * cast<u32>(Any(pitch.index)) + (by_rows ? across : down), pitch.where}, 8, 16);
    ir::Instruction access = lang::located(along_k ? Op::load_rows : Op::load_rows_transposed, pitch.where);
    access.storage = first.storage;
    access.source = DType::u16;
    access.words = 4;
    Trace::current().emit(access, DType::u32, {first.index, handle()});
    return;
  }
  std::vector<Value<u64>> offsets;
  for_each_element(pitch, layout,
                   [&](const auto& /*slot*/, const Value<u64>& offset) { offsets.push_back(offset); });
  for (unsigned slot = 0; slot < slots_; ++slot) {
    const auto element = [&](unsigned which) {
      return memory.load({offsets[2 * slot + which], pitch.where})[0];
    };
    set(slot, (along_k ? memory.load_words({offsets[2 * slot], pitch.where}, 1)
                       : lang::pack_words(Pack{element(0), element(1)}, factors_))[0]);
  }
}

void Fragment::load(const Region& memory, const Subscript& pitch, Layout layout) {
  require_memory(memory, pitch);
  if (form_ == Form::opaque) return move_whole(Op::load_fragment, memory, pitch, layout);
  if (form_ == Form::registers && slots_ == 4) return load_pairs(memory, pitch, layout);
  for_each_element(pitch, layout, [&](const Value<u32>& slot, const Value<u64>& offset) {
    const Any element = memory.load({offset, pitch.where})[0];
    const bool rounds = role_ != FragmentRole::c && factors_ == DType::f32;
    set(slot, lang::recode(rounds ? round_to_tf32(element) : element, held_type()));
  });
}

void Fragment::store(const Region& memory, const Subscript& pitch, Layout layout) const {
  require_memory(memory, pitch);
  if (form_ == Form::opaque) return move_whole(Op::store_fragment, memory, pitch, layout);
  for_each_element(pitch, layout, [&](const Value<u32>& slot, const Value<u64>& offset) {
    memory.store({offset, pitch.where}, {get(slot)});
  });
}

void Fragment::add_product(const Fragment& a, const Fragment& b) {
  if (a.factors_ != factors_ || b.factors_ != factors_) {
    fail(ErrorCode::invalid_kernel, "a sum of products of {} got factors of {} and {}", name_of(factors_),
         name_of(a.factors_), name_of(b.factors_));
  }
  const auto multiply = [&](unsigned of_c, unsigned of_a, unsigned of_b) {
    Trace::current().emit(
        {.op = Op::add_product, .source = factors_}, held_type(),
        {handle_of(storage_ + of_c), handle_of(a.storage_ + of_a), handle_of(b.storage_ + of_b)});
  };
  if (form_ == Form::registers) return multiply(0, 0, 0);
  if (form_ == Form::opaque) {
    const Pieces sums(role_, factors_);
    const unsigned depth = Pieces(FragmentRole::a, factors_).across;
    for (unsigned k = 0; k < depth; ++k) {
      for (unsigned i = 0; i < sums.count; ++i)
        multiply(i, i / sums.across * depth + k, k * sums.across + i % sums.across);
    }
    return;
  }
  const unsigned columns = Share(role_).columns;
  for_range(0U, slots_, [&](const Value<u32>& slot) {
    Any sum = get(slot);
    for (unsigned k = 0; k < side; ++k)
      sum = fma(a.get(slot / columns * side + k), b.get(slot % columns + k * columns), sum);
    set(slot, sum);
  });
}

void Fragment::assign(const std::vector<const Fragment*>& sources, const Update& update) {
  if (std::ranges::any_of(sources, [&](const Fragment* source) { return source->factors_ != factors_; }))
    fail(ErrorCode::invalid_kernel, "update takes fragments for one type of factors");
  const auto assign_slot = [&](const Value<u32>& slot, unsigned piece) {
    Pack elements;
    for (const Fragment* source : sources)
      elements.push_back(load_slot(source->storage_ + piece, held_type(), slot));
    store_slot(storage_ + piece, held_type(), slot, update(elements));
  };
  if (form_ == Form::emulated) return for_range(0U, slots_, [&](const auto& slot) { assign_slot(slot, 0); });
  if (form_ == Form::registers) {
    for (unsigned slot = 0; slot < slots_; ++slot) assign_slot(slot, 0);
    return;
  }
  const unsigned pieces = Pieces(role_, factors_).count;
  const auto assign_in_each_piece = [&](const Value<u32>& slot) {
    for (unsigned piece = 0; piece < pieces; ++piece) assign_slot(slot, piece);
  };
  const Value<u32> length = lang::raw(Op::fragment_length, DType::u32, {handle()});
  for_range(0U, length, assign_in_each_piece, {.unroll = true});
}

}  // namespace anywarp::detail
