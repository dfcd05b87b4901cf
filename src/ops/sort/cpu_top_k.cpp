// A line's keys are dealt into 2k or more groups. At least k keys are as good as the kth best of the groups'
// leaders, and seldom many more. Only those are sorted.

#include "ops/common/host.hpp"
#include "ops/sort/cpu.hpp"
#include "ops/sort/cpu_line.hpp"

namespace anywarp::ops {
namespace {

/// Finds the best keys of one line after another, and keeps its memory between them. The least word is best.
template <class Key>
class Sieve {
 public:
  Sieve(const HostOrder<Key>& order, std::size_t k, std::size_t shares)
      : order_(order), k_(k), shares_(shares) {}

  void find_best(const Key* keys, std::size_t count, u64* positions) {
    const std::size_t passed = sift(keys, count, find_bar(keys, count));
    if (passed >= 4 * k_ && passed > keys_in_a_piece && passed < count / 4 * 3) {
      Sieve({}, k_, shares_).find_best(words_.data(), passed, positions);
    } else {
      ranking_.resize(passed);
      order_line<Key>({}, words_.data(), ranking_.data(), passed, shares_);
      std::copy_n(ranking_.begin(), k_, positions);
    }
    for (std::size_t i = 0; i < k_; ++i) positions[i] = origins_[positions[i]];
  }

 private:
  static constexpr std::size_t block = 64 / sizeof(Key);

  struct Piece {
    std::size_t better = 0;
    std::size_t equal = 0;
    /// Where its keys that pass go.
    std::size_t first = 0;
  };

  /// A word that at least `k` keys reach. A group that is left empty leads with the worst word.
  Key find_bar(const Key* keys, std::size_t count) {
    const std::size_t groups = round_up(ceil_div(2 * k_ * std::min(count, keys_in_a_piece), count), block);
    leaders_.assign(ceil_div(count, keys_in_a_piece) * groups, order_.ones);
    for_each_piece(count, [&](std::size_t piece, std::size_t first, std::size_t length) {
      find_leaders(keys + first, length, leaders_.data() + piece * groups, groups);
    });
    sort_words(leaders_.data(), leaders_.size(), shares_);
    return leaders_[k_ - 1];
  }

  ANYWARP_WIDELY_VECTORISED void find_leaders(const Key* keys, std::size_t count, Key* __restrict leaders,
                                              std::size_t groups) const {
    for (std::size_t first = 0; first < count; first += groups) {
      order_.for_each_word(keys + first, std::min(groups, count - first),
                           [leaders](std::size_t i, Key word) { leaders[i] = std::min(leaders[i], word); });
    }
  }

  /// Keeps the keys that are better than the bar, and as many of the first that equal it as make up `k`.
  /// Gives their number.
  std::size_t sift(const Key* keys, std::size_t count, Key bar) {
    pieces_.resize(ceil_div(count, keys_in_a_piece));
    for_each_piece(count, [&](std::size_t piece, std::size_t first, std::size_t length) {
      pieces_[piece] = compare(keys + first, length, bar);
    });
    std::size_t missing = k_;
    for (const Piece& piece : pieces_) missing -= std::min(missing, piece.better);
    std::size_t passed = 0;
    for (Piece& piece : pieces_) {
      piece.equal = std::min(piece.equal, missing);
      missing -= piece.equal;
      piece.first = std::exchange(passed, passed + piece.better + piece.equal);
    }
    words_.resize(passed);
    origins_.resize(passed);
    for_each_piece(count, [&](std::size_t piece, std::size_t first, std::size_t length) {
      keep(keys, first, first + length, bar, pieces_[piece]);
    });
    return passed;
  }

  ANYWARP_WIDELY_VECTORISED Piece compare(const Key* keys, std::size_t count, Key bar) const {
    std::conditional_t<sizeof(Key) == 1, u16, Key> better = 0;
    auto equal = better;
    order_.for_each_word(keys, count, [&](std::size_t, Key word) {
      better += word < bar;
      equal += word == bar;
    });
    return {better, equal};
  }

  ANYWARP_WIDELY_VECTORISED void keep(const Key* keys, std::size_t first, std::size_t end, Key bar,
                                      Piece piece) {
    constexpr std::size_t run = 64;
    std::size_t next = piece.first;
    const std::size_t last = next + piece.better + piece.equal;
    for (; next < last; first += run) {
      std::array<Key, run> words;
      std::array<u8, run> passes{};
      const u8 takes_equal = piece.equal > 0;
      order_.for_each_word(keys + first, std::min(run, end - first), [&](std::size_t i, Key word) {
        words[i] = word;
        passes[i] = (word < bar) | ((word == bar) & takes_equal);
      });
      // The product gathers the lowest bit of each of eight bytes.
      u64 bits = 0;
      const auto flags = std::bit_cast<std::array<u64, run / 8>>(passes);
      for (std::size_t i = 0; i < flags.size(); ++i) bits |= flags[i] * 0x0102040810204080 >> 56 << (8 * i);
      for (; bits != 0; bits &= bits - 1) {
        const int i = std::countr_zero(bits);
        if (words[i] == bar && piece.equal == 0) continue;
        piece.equal -= words[i] == bar;
        words_[next] = words[i];
        origins_[next++] = static_cast<u32>(first + i);
      }
    }
  }

  HostOrder<Key> order_;
  std::size_t k_;
  std::size_t shares_;
  std::vector<Key> leaders_;
  std::vector<Piece> pieces_;
  std::vector<Key> words_;
  std::vector<u32> origins_;
  std::vector<u64> ranking_;
};

}  // namespace

void top_k_on_cpu(const Call& call, const KeyOrder& order, const RawView& keys, const RawView& positions) {
  call.on_host([=](const Call& running) {
    const std::size_t lines = keys.shape[0];
    const std::size_t length = keys.shape[1];
    const std::size_t k = positions.shape[1];
    u64* const best = host_data<u64>(running, positions);
    visit_width(order.bytes, [&]<class Key>(Key) {
      const Key* const all = host_data<const Key>(running, keys);
      const std::size_t batch = ceil_div(1 << 16, length);
      parallel_for(ceil_div(lines, batch), [&](std::size_t task) {
        Sieve<Key> sieve(HostOrder<Key>(order), k, shares_of(1, lines));
        for (std::size_t line = task * batch; line < std::min((task + 1) * batch, lines); ++line)
          sieve.find_best(all + line * length, length, best + line * k);
      });
    });
  });
}

}  // namespace anywarp::ops
