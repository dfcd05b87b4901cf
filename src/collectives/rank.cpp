#include "collectives/rank.hpp"

#include "base/fail.hpp"

namespace anywarp {
namespace collectives {
namespace {

constexpr unsigned mask_bits = 32;

/// Narrower warps team up, or the counters would outgrow shared memory.
unsigned team_size(unsigned warp_size) { return std::max(warp_size, mask_bits); }

Match possible_match(unsigned warp_size, Match preferred) {
  if (warp_size == mask_bits) return preferred;
  return warp_size < mask_bits ? Match::shared : Match::ballots;
}

}  // namespace

TileLayout BlockRank::layout(unsigned items) {
  return {.items = items, .run = 1, .team = team_size(warp_size())};
}

std::size_t BlockRank::shared_bytes(unsigned block, unsigned warp_size, unsigned bits, Match match) {
  const std::size_t tables = possible_match(warp_size, match) == Match::shared ? 2 : 1;
  const std::size_t for_scan = round_up(sizeof(u32) * block / warp_size, 16);
  return (tables * sizeof(u32) * ceil_div(block, team_size(warp_size)) << bits) + for_scan;
}

BlockRank::BlockRank(unsigned bits, Match preferred)
    : bits_(bits),
      radix_(1U << bits),
      team_(team_size(warp_size())),
      teams_(static_cast<unsigned>(ceil_div(block_threads(), team_))),
      match_(possible_match(warp_size(), preferred)),
      counters_(std::size_t{teams_} * radix_),
      team_counters_(counters_.from(thread_rank() / team_ * radix_)),
      team_masks_(Shared<u32>(std::size_t{teams_} * radix_).from(thread_rank() / team_ * radix_)) {
  guard_shared_reuse();
  const unsigned members = std::min(team_, block_threads());
  for (unsigned first = 0; first < radix_; first += members) {
    const Value<u32> digit = first + thread_rank() % team_;
    when(first + members <= radix_ ? true : digit < radix_, [&] {
      team_counters_[digit] = 0;
      if (match_ == Match::shared) team_masks_[digit] = 0;
    });
  }
  sync_team();
}

void BlockRank::sync_team() const { team_ == warp_size() ? sync_warp() : sync_block(); }

void BlockRank::count(const Value<u32>& digit) const { atomic_add(team_counters_[digit], 1); }

std::vector<BlockRank::Digit> BlockRank::scan(const std::function<void(const Digit&)>& on_counted) const {
  const auto per_thread = static_cast<unsigned>(ceil_div(radix_, block_threads()));
  std::vector<Digit> digits(per_thread);
  RawTile counts{{.items = per_thread, .run = per_thread, .team = warp_size()}, {}};
  sync_block();
  for (unsigned i = 0; i < per_thread; ++i) {
    Digit& digit = digits[i];
    digit.value = thread_rank() * per_thread + i;
    digit.exists = per_thread * block_threads() == radix_ ? true : digit.value < radix_;
    Var<u32> count;
    when(digit.exists, [&] {
      for (unsigned team = 0; team < teams_; ++team) count += counters_[digit.value + team * radix_];
      if (on_counted) on_counted({true, digit.value, count, {}});
    });
    digit.count = count;
    counts.items.push_back({digit.count});
  }

  const Combine add = [](const Pack& a, const Pack& b) { return Pack{a[0] + b[0]}; };
  scan_tile(counts, {.combine = add, .identity = Pack{Value<u32>(0)}, .exclusive = true});
  for (unsigned i = 0; i < per_thread; ++i) {
    Digit& digit = digits[i];
    digit.start = counts.items[i][0];
    when(digit.exists, [&] {  // Each counter becomes the rank of its team's first item with that digit.
      Value<u32> next = digit.start;
      for (unsigned team = 0; team < teams_; ++team) {
        const Value<u32> count = counters_[digit.value + team * radix_];
        counters_[digit.value + team * radix_] = next;
        next += count;
      }
    });
  }
  sync_block();
  return digits;
}

Value<u32> BlockRank::rank(const Value<u32>& digit) const {
  const Value<u32> member = thread_rank() % team_;
  Any peers;
  if (match_ == Match::ballots) {
    peers = detail::match(digit, bits_);
  } else {
    atomic_or(team_masks_[digit], 1U << member);
    sync_team();
    peers = team_masks_[digit];
  }
  const Any earlier = peers & ((cast(1, peers.dtype()) << member) - 1);
  const Value<u32> rank = team_counters_[digit] + popcount(earlier);
  sync_team();
  when((peers >> member) == 1, [&] {  // The last of the peers.
    team_counters_[digit] = rank + 1;
    if (match_ == Match::shared) team_masks_[digit] = 0;
  });
  sync_team();
  return rank;
}

}  // namespace collectives

detail::RawTile detail::block_rank(const RawTile& digits, unsigned bits) {
  using collectives::BlockRank;
  if (bits < 1 || bits > 8 || is_float(digits.items[0][0].dtype()) || block_threads() % 32 != 0) {
    fail(ErrorCode::invalid_kernel,
         "block_rank takes 1 to 8 bits of integers, in a block of a multiple of 32 threads");
  }
  RawTile tile = collectives::rearrange(digits, BlockRank::layout(digits.layout.items));
  for (Pack& item : tile.items) item[0] = cast<u32>(item[0]) % (1U << bits);
  const BlockRank ranking(bits, collectives::Match::ballots);
  for (const Pack& item : tile.items) ranking.count(item[0]);
  ranking.scan();
  for (Pack& item : tile.items) item[0] = ranking.rank(item[0]);
  return collectives::rearrange(tile, digits.layout);
}

}  // namespace anywarp
