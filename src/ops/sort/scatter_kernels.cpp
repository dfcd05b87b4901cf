// The kernels that move rows.

#include "ops/common/tiling.hpp"
#include "ops/sort/kernels.hpp"

namespace anywarp::ops {
namespace {

using collectives::BlockRank;
using Digit = BlockRank::Digit;

struct Movement {
  const Elements& keys_in;
  const Elements& values_in;
  const Elements& keys_out;
  const Elements& values_out;
};

/// How a tile learns where its digits go. The thread that looks after a digit calls both.
struct Placement {
  DType offset_type;
  std::function<void(const Digit&)> announce;
  /// The output position of the tile's first row with that digit. It also gets the digit's number in the
  /// thread.
  std::function<Any(const Digit&, std::size_t)> locate;
};

/// Small numbers, several to a register. Registers are what limits the tile.
class Packed {
 public:
  Packed(unsigned count, unsigned bits)
      : bits_(bits), per_word_(32 / bits), words_(ceil_div(count, per_word_)) {}

  /// Each is set once.
  void set(unsigned i, const Value<u32>& number) {
    words_[i / per_word_] += number << (i % per_word_ * bits_);
  }
  Value<u32> operator[](unsigned i) const {
    return (words_[i / per_word_] >> (i % per_word_ * bits_)) % (1U << bits_);
  }

 private:
  unsigned bits_;
  unsigned per_word_;
  std::vector<Var<u32>> words_;
};

/// Sorts a tile by one digit in shared memory, so that rows with equal digits leave in coalesced runs.
void move_tile(const SortPlan& plan, const Digits& digits, const Movement& rows, const TileRange& range,
               const Placement& placement) {
  const TileLayout layout = BlockRank::layout(plan.items);
  const bool has_values = !rows.values_in.empty();
  const DType key_type = rows.keys_in.zeros().front().dtype();
  const DType value_type = has_values ? rows.values_in.zeros().front().dtype() : key_type;
  const Shared<Dynamic> staged(size_of(value_type) > size_of(key_type) ? value_type : key_type,
                               layout.size());
  const Shared<Dynamic> shifts(placement.offset_type,
                               radix);  // From a place in the tile to one in the output.

  // Keys past the end sort last, and so are never written.
  const RawTile keys = load_tile(rows.keys_in, layout, range, {cast(digits.last_key, key_type)});

  const BlockRank ranking(radix_bits, static_cast<collectives::Match>(plan.match));
  for (const Pack& key : keys.items) ranking.count(digits.of(key[0]));
  const std::vector<Digit> my_digits = ranking.scan(placement.announce);

  Packed ranks(plan.items, 16);
  for (unsigned i = 0; i < plan.items; ++i) {
    const Value<u32> rank = ranking.rank(digits.of(keys.items[i][0]));
    staged[rank] = keys.items[i][0];
    ranks.set(i, rank);
  }
  // Both of these wait on memory, which is why they come late and together.
  const RawTile values =
      has_values ? load_tile(rows.values_in, layout, range, rows.values_in.zeros()) : RawTile{};
  for (std::size_t i = 0; i < my_digits.size(); ++i) {
    const Digit& digit = my_digits[i];
    when(digit.exists, [&] { shifts[digit.value] = placement.locate(digit, i) - digit.start; });
  }
  sync_block();

  const Value<u32> count = range.count(layout);
  Packed sorted_digits(plan.items, radix_bits);
  for_each_striped(plan.items, count, [&](unsigned i, const Value<u32>& place) {
    const Any key = cast(staged[place], key_type);
    const Value<u32> digit = digits.of(key);
    rows.keys_out.store(shifts[digit] + place, {key});
    sorted_digits.set(i, digit);
  });
  if (!has_values) return;

  sync_block();
  for (unsigned i = 0; i < plan.items; ++i) staged[ranks[i]] = values.items[i][0];
  sync_block();
  for_each_striped(plan.items, count, [&](unsigned i, const Value<u32>& place) {
    rows.values_out.store(shifts[sorted_digits[i]] + place, {staged[place]});
  });
}

/// A decoupled look-back for each digit, in words that hold a 2-bit flag and a 30-bit count. The flags
/// rotate: what meant "finished" in one round means "empty" in the next, so no round needs them cleared.
class DigitChain {
 public:
  DigitChain(Out<Dynamic> state, const Value<u32>& round, const Value<u32>& tile, unsigned window)
      : state_(std::move(state)), empty_(round << 31), tile_(tile), window_(window) {}

  void announce(const Digit& digit) const { publish(digit, own_count, digit.count); }

  /// The rows with this digit in earlier tiles.
  Value<u32> count_before(const Digit& digit) const {
    Var<u32> before;
    Var<u32> unread = tile_;
    while_loop([&] { return unread > 0; },
               [&] {
                 std::vector<Value<u32>> words;
                 for (unsigned back = 1; back <= window_; ++back)
                   words.push_back(atomic_load(word(max(unread, back) - back, digit)) - empty_);
                 // Take words up to the first that is empty or finished. Tile 0 is both the first and always
                 // finished.
                 Value<bool> going = true;
                 for (const Value<u32>& found : words) {
                   going = going && found >= own_count;
                   before += select(going, found % own_count, 0);
                   unread = select(going, select(found >= running_count, 0, unread - 1), unread);
                   going = going && found < running_count;
                 }
               });
    publish(digit, running_count, before + digit.count);
    return before;
  }

 private:
  static constexpr u32 own_count = portion_limit;
  static constexpr u32 running_count = 2 * own_count;

  Ref<Dynamic> word(const Value<u32>& tile, const Digit& digit) const {
    return state_[tile * radix + digit.value];
  }

  void publish(const Digit& digit, u32 flag, const Value<u32>& count) const {
    atomic_store(word(tile_, digit), empty_ + select(tile_ == 0, running_count, flag) + count);
  }

  Out<Dynamic> state_;
  Value<u32> empty_;
  Value<u32> tile_;
  unsigned window_;
};

}  // namespace

void onesweep_kernel(SortPlan plan, const Digits& digits, const Elements& keys_in, const Elements& values_in,
                     const Elements& keys_out, const Elements& values_out, const In<Dynamic>& starts,
                     const Out<Dynamic>& next_starts, const Out<Dynamic>& ticket, const Out<Dynamic>& state,
                     const Value<u32>& round, const Value<u64>& first, const Value<u64>& end) {
  const Value<u32> tile = take_ticket(ticket);
  const DigitChain chain(state, round, tile, plan.window);
  const auto locate = [&](const Digit& digit, std::size_t /*number*/) {
    const Any portion_start = starts[digit.value];
    const Any start = portion_start + chain.count_before(digit);
    when(tile == block_count() - 1, [&] { next_starts[digit.value] = start + digit.count; });
    return start;
  };
  move_tile(plan, digits, {keys_in, values_in, keys_out, values_out},
            {first + tile * (plan.items * block_size()), end},
            {starts.region().dtype(), [&](const Digit& digit) { chain.announce(digit); }, locate});
}

void scatter_runs_kernel(SortPlan plan, const Digits& digits, const Elements& keys_in,
                         const Elements& values_in, const Elements& keys_out, const Elements& values_out,
                         const In<Dynamic>& starts, const Value<u64>& count, const Value<u64>& run_length) {
  const DType offset_type = starts.region().dtype();
  std::vector<Var<Dynamic>> moved;  // By this block, for each of this thread's digits.
  while (moved.size() * block_size() < radix) moved.emplace_back(cast(0, offset_type));
  const auto locate = [&](const Digit& digit, std::size_t number) {
    const Any start = starts[cast<u64>(digit.value) * block_count() + block_id()] + moved[number];
    moved[number] += digit.count;
    return start;
  };
  for_each_tile(count, run_length, plan.items * block_size(), [&](const TileRange& range) {
    move_tile(plan, digits, {keys_in, values_in, keys_out, values_out}, range, {offset_type, {}, locate});
  });
}

}  // namespace anywarp::ops
