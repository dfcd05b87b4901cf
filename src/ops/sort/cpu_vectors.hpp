#pragma once

#include <array>
#include <vector>

#include "base/integer.hpp"

// The loops of the CPU's sorts that no compiler vectorises well. Highway compiles them for each instruction
// set, and picks one as the program runs.

namespace anywarp::ops {

/// Moves the words below `pivot` to the front, and gives their number. They have two bytes or more.
template <class Word>
std::size_t partition_words(Word* words, std::size_t count, Word pivot);

/// Sorts many short lines at once. Row `i` of a tile holds word `i` of each line, so a comparison of two rows
/// serves all lines.
class SortingNetwork {
 public:
  static constexpr std::size_t row_bytes = 64;
  /// The numbers of two rows, of which the first gets the lesser words.
  using Comparator = std::array<u16, 2>;

  explicit SortingNetwork(std::size_t length);

  /// `positions` is null, or a second tile whose numbers move with the words and order equal ones.
  template <class Word>
  void sort(Word* words, Word* positions) const;

 private:
  void add_sort(std::size_t first, std::size_t count);
  void add_merge(std::size_t first, std::size_t count, std::size_t step);

  std::size_t length_;
  std::vector<Comparator> comparators_;
};

}  // namespace anywarp::ops
