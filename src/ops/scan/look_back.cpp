#include "ops/scan/look_back.hpp"
#include "ops/common/folding.hpp"

namespace anywarp::ops {
namespace {

/// The ticket counter has a cache line to itself.
constexpr unsigned header_words = 16;

unsigned words_in(DType type) { return size_of(type) == 8 ? 2 : 1; }

}  // namespace

bool LookBack::works_on(const Capabilities& device) { return device.forward_progress && device.atomics64; }

std::size_t LookBack::state_words(const detail::Types& types, std::size_t tiles) {
  std::size_t words = 0;
  for (const DType type : types) words += words_in(type);
  return header_words + tiles * words;
}

LookBack::LookBack(Out<Dynamic> state, const Operator& op, unsigned rows)
    : state_(std::move(state)), op_(op), rows_(rows) {
  for (const Any& scalar : op.identity) words_ += words_in(scalar.dtype());
}

Span<Dynamic> LookBack::words_of(const Value<u32>& tile) const {
  return state_.from(cast<u64>(tile) * words_ + header_words);
}

void LookBack::publish(const Value<u32>& tile, Flag flag, const Pack& total) const {
  when(lane_id() == 0, [&] {
    std::vector<Value<u32>> words;
    for (const Any& scalar : total) lang::append_words(scalar, words);
    for (unsigned i = 0; i < words_; ++i) atomic_store(words_of(tile)[i], lang::join_words(words[i], +flag));
  });
}

/// Before the first tile lies the identity.
LookBack::Entry LookBack::peek(const Value<u32>& tile, const Value<u32>& distance) const {
  const Value<bool> exists = distance <= tile;
  const Span<Dynamic> state = words_of(select(exists, tile - distance, 0));
  std::vector<Value<u32>> words;
  Entry entry;
  for (unsigned i = 0; i < words_; ++i) {
    const Any word = atomic_load(state[i]);
    entry.flag =
        i == 0 ? lang::high_word(word) : select(entry.flag == lang::high_word(word), entry.flag, +empty);
    words.push_back(lang::low_word(word));
  }
  auto next = words.cbegin();
  for (const Any& scalar : op_.identity) entry.total.push_back(lang::take_words(scalar.dtype(), next));
  return {select(exists, entry.flag, +running_total), detail::choose(exists, entry.total, op_.identity)};
}

Pack LookBack::fold(const std::vector<Row>& nearest_first) const {
  const unsigned lanes = warp_size();
  const std::vector<Row> rows(nearest_first.rbegin(), nearest_first.rend());
  if (op_.exact) {
    std::vector<Pack> needed;
    for (const Row& row : rows)
      needed.push_back(detail::choose(lane_id() >= row.first_needed, row.totals, op_.identity));
    if (op_.commutes) return detail::warp_reduce(collectives::fold(needed, op_.combine), op_.combine);
    for (Pack& row : needed) row = detail::warp_reduce(row, op_.combine);
    return collectives::fold(needed, op_.combine);
  }
  // Strictly left to right. That gives the very bits that each tile in between will publish, so the result
  // does not depend on which running total happened to be the nearest.
  PackVar total(op_.identity);
  Var<bool> begun = false;
  for (const Row& row : rows) {
    when(row.first_needed < lanes, [&] {
      const Value<u32> restart = select(begun, lanes, row.first_needed);
      Pack running = total.get();
      for (unsigned lane = 0; lane < lanes; ++lane) {
        const Pack next = detail::shuffle(row.totals, lane);
        running = detail::choose(restart == lane, next, op_.combine(running, next));
      }
      total.set(running);
      begun = true;
    });
  }
  return total.get();
}

Pack LookBack::exchange(const Value<u32>& tile, const Pack& total) const {
  const unsigned lanes = warp_size();
  publish(tile, own_total, total);
  PackVar before(op_.identity);
  Var<u32> passed;
  loop([&] {
    std::vector<Entry> entries;
    for (unsigned row = 0; row < rows_; ++row)
      entries.push_back(peek(tile, passed + (row + 1) * lanes - lane_id()));

    std::vector<Row> rows;
    Value<bool> found = false;
    Value<bool> blocked = false;
    for (const Entry& entry : entries) {
      const Any finished = detail::ballot(entry.flag == +running_total);
      const Value<u32> nearest = 8 * size_of(finished.dtype()) - 1 - countl_zero(finished | 1);
      blocked = blocked || (!found && (detail::ballot(entry.flag == +empty) >> nearest) != 0);
      rows.push_back({entry.total, select(found, lanes, nearest)});
      found = found || finished != 0;
    }
    // If grouping changes no bit, it takes what it has and looks farther back. Otherwise it waits.
    when(!blocked && (found || op_.exact), [&] {
      before.set(op_.exact ? op_.combine(fold(rows), before.get()) : fold(rows));
      when(found, break_loop);
      passed += rows_ * lanes;
    });
  });
  publish(tile, running_total, op_.combine(before.get(), total));
  return before.get();
}

}  // namespace anywarp::ops
