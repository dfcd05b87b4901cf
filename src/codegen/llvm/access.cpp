#include "codegen/llvm/access.hpp"

namespace anywarp::codegen::llvm_ir {
namespace {

using ir::Op;

/// Beyond this, loading all that lies between the lanes' elements costs more than a gather.
constexpr int most_step = 8;

/// A struct of bytes is moved as words too.
const Operand unaligned{int32, "1"};

/// Joins a power of two of vectors end to end.
Operand concatenate(Function& code, std::span<const Operand> vectors) {
  if (vectors.size() == 1) return vectors.front();
  const Operand low = concatenate(code, vectors.first(vectors.size() / 2));
  const Operand high = concatenate(code, vectors.last(vectors.size() / 2));
  return code.shuffle(low, high, 2 * low.type.lanes, [](int lane) { return lane; });
}

/// Equally long pieces of a run of memory, with the place in the run at which each starts.
struct Piece {
  int start;
  Operand elements;
};

/// Element `first + lane * step` of the run, for each lane.
Operand deinterleave(Function& code, const std::vector<Piece>& pieces, int lanes, int first, int step) {
  const int length = static_cast<int>(pieces.front().elements.type.lanes);
  Operand found = constant(pieces.front().elements.type, 0);
  for (const Piece& piece : pieces) {
    found = code.shuffle(found, piece.elements, length, [&](int lane) {
      if (lane >= lanes) return -1;
      const int place = first + lane * step - piece.start;
      return place >= 0 && place < length ? length + place : lane;
    });
  }
  return length == lanes ? found : code.shuffle(found, found, lanes, [](int lane) { return lane; });
}

/// The small constant that ends the sum which gives a 32-bit index, or zero.
i64 displacement(const ir::Program& program, ir::Id index) {
  const ir::Instruction& sum = program.code[index];
  if (sum.op != Op::add || sum.type != DType::u32) return 0;
  const ir::Instruction& last = program.code[sum.operands[1]];
  return last.op == Op::constant && last.immediate < 1 << 20 ? static_cast<i64>(last.immediate) : 0;
}

}  // namespace

Operand gather(Function& code, Type element, const Operand& addresses, const Operand& mask) {
  const Type type = addresses.type.holding(element);
  return code.call(type, fmt::format("masked.gather.{}.{}", type.suffix(), addresses.type.suffix()),
                   {addresses, unaligned, mask, constant(type, 0)});
}

Access::Access(Warp& warp, ir::Id id)
    : warp_(warp),
      code_(warp.code_),
      instruction_(warp.program_.code[id]),
      instructions_(warp.kernel_.target.instructions),
      space_(warp.program_.storages[instruction_.storage].space),
      lanes_(warp.lanes_),
      unit_(Type::of(instruction_.source)),
      element_(instruction_.words != 0 ? int32 : unit_),
      count_(std::max<int>(instruction_.words, 1)),
      base_(code_.offset(warp.kernel_.array(instruction_.storage), unit_,
                         static_cast<i64>(instruction_.immediate))),
      index_(warp.value(instruction_.operands[0])),
      index_spread_(warp.spreads_[instruction_.operands[0]]),
      is_interleaved_(space_ == ir::Space::local && lanes_ > 1) {}

Operand Access::first_address() {
  // An index may be negative in lanes that do not run. A constant is added after the index is widened, so
  // that unrolled accesses share one register for their addresses.
  const i64 added = displacement(warp_.program_, instruction_.operands[0]);
  const Operand index =
      added == 0
          ? code_.resize(index_.first, 64, true)
          : code_.binary("add", code_.resize(code_.binary("sub", index_.first, added), 64, true), added);
  return code_.offset(base_, unit_, is_interleaved_ ? code_.binary("mul", index, lanes_) : index);
}

Operand Access::indices() {
  Operand all = warp_.vector(index_, index_spread_);
  // A gather takes twice as many lanes with 32-bit indices.
  if (!warp_.program_.buffers.large) all = code_.resize(all, 32, true);
  if (!is_interleaved_) return all;
  return code_.binary("add", code_.binary("mul", all, lanes_),
                      constants(all.type, [](unsigned lane) { return lane; }));
}

std::optional<int> Access::regular_step() const {
  if (index_spread_.is_varying()) return std::nullopt;
  if (is_interleaved_) return index_spread_.stride == 0 ? std::optional(1) : std::nullopt;
  const i64 bits = index_spread_.stride * unit_.bits;
  const i64 step = bits / element_.bits;
  if (bits % element_.bits != 0 || step < -1 || step > most_step) return std::nullopt;
  return static_cast<int>(step);
}

bool Access::can_mask() const {
  return instructions_.masked_bits != 0 && element_.bits >= instructions_.masked_bits;
}

Access::Vectors Access::dispatch(bool needs_all_lanes, const Function::Path& regular,
                                 const Function::Path& scattered) {
  const Operand all_run = needs_all_lanes && !warp_.is_full_ ? warp_.all(warp_.mask()) : Operand{};
  const Operand suits = code_.both(index_.is_linear, all_run);
  return suits ? code_.choose(suits, regular, scattered) : regular();
}

Operand Access::narrowed(const Operand& value) {
  return value.type.kind == Type::Kind::integer ? code_.resize(value, element_.bits, false) : value;
}

Operand Access::widened(const Operand& loaded) {
  const Type type = loaded.type.holding(Type::of(instruction_.type));
  const Operand value = type.kind == Type::Kind::integer ? code_.resize(loaded, type.bits, false) : loaded;
  // What was never written may be anything, but must be the same for a bounds check and for its access.
  return space_ == ir::Space::local ? code_.emit(type, "freeze {}", value) : value;
}

Access::Vectors Access::load_regular(int step) {
  const Operand first = first_address();
  const Type type = element_.times(lanes_);
  const int lanes = static_cast<int>(lanes_);
  if (step == 1 && count_ == 1) {
    if (warp_.is_full_ || is_interleaved_ || !can_mask()) return {code_.load(type, first)};
    return {code_.call(type, fmt::format("masked.load.{}.p0", type.suffix()),
                       {first, unaligned, warp_.mask(), constant(type, 0)})};
  }
  Vectors results;
  if (step == 0) {
    for (int word = 0; word < count_; ++word)
      results.push_back(code_.splat(code_.load(element_, code_.offset(first, element_, word)), lanes_));
    return results;
  }
  // The last piece overlaps the one before, so that nothing past the last lane's elements is read.
  const int lowest = std::min(0, step * (lanes - 1));
  const int total = std::abs(step) * (lanes - 1) + count_;
  const int fitting = static_cast<int>(instructions_.vector_bytes / element_.scalar_bytes());
  const int length = std::max(lanes, std::min(fitting, static_cast<int>(std::bit_floor<unsigned>(total))));
  std::vector<Piece> pieces;
  for (int covered = 0; covered < total; covered += length) {
    const int start = lowest + std::min(covered, total - length);
    pieces.push_back({start, code_.load(element_.times(length), code_.offset(first, element_, start))});
  }
  for (int word = 0; word < count_; ++word) results.push_back(deinterleave(code_, pieces, lanes, word, step));
  return results;
}

Access::Vectors Access::load_lane_by_lane() {
  Operand all = indices();
  if (!warp_.is_full_) {  // Some lane runs, so the array's start is there to be read.
    const Operand start = constant(all.type, -instruction_.immediate);
    all = code_.select(warp_.mask(), all, start);
  }
  // Loading each index from the stack takes fewer instructions than extracting it.
  const Operand spilled = code_.allocate(all.type.scalar_bytes() * lanes_);
  code_.statement("store volatile {}, {}, align 64", all, spilled);
  const auto load_lane = [&](Type type, unsigned lane) {
    const Type index_type = all.type.scalar();
    const Operand index =
        code_.emit(index_type, "load volatile {}, {}", index_type, code_.offset(spilled, index_type, lane));
    return code_.load(type, code_.offset(base_, unit_, index));
  };
  if (count_ == 1) {
    Operand found{element_.times(lanes_), "poison"};
    for (unsigned lane = 0; lane < lanes_; ++lane)
      found = code_.emit(found.type, "insertelement {}, {}, i32 {}", found, load_lane(element_, lane), lane);
    return {found};
  }
  const unsigned lanes_in_piece = std::max(lanes_ / count_, 1U);
  std::vector<Piece> pieces;
  for (unsigned first = 0; first < lanes_; first += lanes_in_piece) {
    Vectors runs;
    for (unsigned i = 0; i < lanes_in_piece; ++i)
      runs.push_back(load_lane(element_.times(count_), first + i));
    pieces.push_back({static_cast<int>(first) * count_, concatenate(code_, runs)});
  }
  Vectors results;
  for (int word = 0; word < count_; ++word)
    results.push_back(deinterleave(code_, pieces, static_cast<int>(lanes_), word, count_));
  return results;
}

Access::Vectors Access::load_scattered() {
  const bool is_rare = regular_step().has_value();
  // A gather of 64-bit elements takes half as many lanes, and gains only in the time to compile.
  if (instructions_.gathers && count_ == 1 && (element_.bits == 32 || (element_.bits == 64 && is_rare)))
    return {gather(code_, element_, code_.offset(base_, unit_, indices()), warp_.mask())};
  if (!is_rare || count_ > 1) return load_lane_by_lane();
  return {for_each_lane(
      {}, [&](const Operand& address, auto /*none*/) { return code_.load(element_, address); })};
}

Access::Vectors Access::load() {
  const std::optional<int> step = regular_step();
  if (!step) return load_scattered();
  const bool takes_mask = *step == 1 && count_ == 1 && (can_mask() || is_interleaved_);
  return dispatch(!takes_mask, [&] { return load_regular(*step); }, [&] { return load_scattered(); });
}

void Access::store_regular(int step, const Vectors& values) {
  const int lanes = static_cast<int>(lanes_);
  const Operand first = code_.offset(first_address(), element_, step < 0 ? 1 - lanes : 0);
  const auto store_masked = [&](const Operand& elements, const Operand& mask) {
    code_.call({}, fmt::format("masked.store.{}.p0", elements.type.suffix()),
               {elements, first, unaligned, mask});
  };
  if (step == 1 && !warp_.is_full_ && is_interleaved_)
    return code_.store(code_.select(warp_.mask(), values[0], code_.load(values[0].type, first)), first);
  if (step == 1 && !warp_.is_full_ && can_mask()) return store_masked(values[0], warp_.mask());
  if (step == 1) return code_.store(values[0], first);

  const Operand joined = concatenate(code_, values);
  const auto source = [&](int place) {
    if (step < 0) return lanes - 1 - place;
    return place % step < count_ && place / step < lanes ? place % step * lanes + place / step : -1;
  };
  const Operand run = code_.shuffle(joined, joined, std::bit_ceil(std::abs(step) * lanes_), source);
  if (std::abs(step) == count_) return code_.store(run, first);
  store_masked(run, constants(run.type.holding(bit), [&](int place) { return source(place) >= 0; }));
}

void Access::store_scattered(const Vectors& values) {
  if (instructions_.gathers && element_.bits >= 32 && count_ == 1) {
    const Operand addresses = code_.offset(base_, unit_, indices());
    code_.call({}, fmt::format("masked.scatter.{}.{}", values[0].type.suffix(), addresses.type.suffix()),
               {values[0], addresses, unaligned, warp_.mask()});
    return;
  }
  for_each_lane(values, [&](const Operand& address, std::span<const Operand> words) {
    for (int word = 0; word < count_; ++word) code_.store(words[word], code_.offset(address, element_, word));
    return Operand{};
  });
}

void Access::store(const Vectors& values) {
  const int step = regular_step().value_or(0);
  const bool leaves_gaps = step > count_;
  if ((std::abs(step) != count_ && !leaves_gaps) || (leaves_gaps && !can_mask()))
    return store_scattered(values);
  const auto regular = [&] {
    store_regular(step, values);
    return Vectors{};
  };
  const auto scattered = [&] {
    store_scattered(values);
    return Vectors{};
  };
  dispatch(step != 1 || !(can_mask() || is_interleaved_), regular, scattered);
}

// A hint costs one instruction, so it names the first lane's line, and is dropped if the lanes are scattered.
void Access::prefetch() {
  if (index_spread_.is_varying()) return;
  const Operand for_reading = constant(int32, 0);
  const Operand second_level = constant(int32, 2);
  const Operand of_data = constant(int32, 1);
  code_.call({}, "prefetch.p0", {first_address(), for_reading, second_level, of_data});
}

std::vector<Lanes> Access::print() {
  if (instruction_.op == Op::prefetch) {
    prefetch();
    return {};
  }
  if (ir::is_atomic(instruction_.op)) {
    const Lanes before = atomic();
    return ir::has_result(instruction_.op) ? std::vector{before} : std::vector<Lanes>{};
  }
  const bool is_scalar = index_spread_.is_uniform() && !is_interleaved_;
  std::vector<Lanes> results;
  if (!ir::is_write(instruction_.op)) {
    for (int word = 0; word < count_ && is_scalar; ++word)
      results.push_back({widened(code_.load(element_, code_.offset(first_address(), element_, word)))});
    for (const Operand& loaded : is_scalar ? Vectors{} : load()) results.push_back({.all = widened(loaded)});
    return results;
  }
  Vectors values;
  for (int word = 0; word < count_; ++word) {
    const ir::Id value = instruction_.operands.at(1 + word);
    if (!is_scalar) {
      values.push_back(narrowed(warp_.vector(value)));
      continue;
    }
    // Of lanes that store to one place, the last one wins.
    const Operand stored = warp_.spreads_[value].is_uniform()
                               ? warp_.first(value)
                               : code_.extract(warp_.vector(value), last_lane());
    code_.store(narrowed(stored), code_.offset(first_address(), element_, word));
  }
  if (!is_scalar) store(values);
  return {};
}

Operand Access::last_lane() {
  const Operand bits = code_.resize(warp_.bits_of(warp_.mask()), 64, false);
  return code_.binary("xor", code_.call(int64, "ctlz.i64", {bits, constant(bit, 1)}), 63);
}

}  // namespace anywarp::codegen::llvm_ir
