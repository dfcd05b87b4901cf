#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "ir/builder.hpp"

namespace anywarp::backends::cpu {

/// Which threads of a block are running. Each of the others is parked with a tag that names the point at
/// which it resumes.
class Mask {
 public:
  using Tag = u8;
  static constexpr Tag stopped = 255;
  /// The `else` of the branch at this depth, or the next round of the loop.
  static Tag midway(u8 depth) { return static_cast<Tag>(2 * depth - 1); }
  /// The end of that branch or loop.
  static Tag past(u8 depth) { return static_cast<Tag>(2 * depth); }
  static_assert(2 * (ir::Builder::max_nesting + 1) < stopped);

  void reset(u32 threads) {
    tags_.assign(threads, 0);
    in_use_.fill(false);
    begin_ = 0;
    end_ = threads;
    dense_ = true;
  }

  /// All running threads lie in this range. If `dense`, all in it run.
  u32 begin() const { return begin_; }
  u32 end() const { return end_; }
  bool dense() const { return dense_; }
  bool empty() const { return begin_ == end_; }
  bool full() const { return dense_ && end_ - begin_ == tags_.size(); }

  template <class Visit>
  void for_each(Visit visit) const {
    const u32 end = end_;
    if (dense_) {
      for (u32 thread = begin_; thread < end; ++thread) visit(thread);
    } else {
      for (u32 thread = begin_; thread < end; ++thread) {
        if (tags_[thread] == 0) visit(thread);
      }
    }
  }

  /// Parks the running threads whose condition is false.
  void park_unless(const u32* condition, Tag tag) {
    Tag* __restrict tags = tags_.data();
    for (std::size_t i = begin_, end = end_; i < end; ++i)
      tags[i] = (tags[i] | condition[i]) == 0 ? tag : tags[i];
    in_use_.at(tag) = true;
    measure();
  }

  void park_all(Tag tag) {
    if (empty()) return;
    retag(0, tag);
    in_use_.at(tag) = true;
    begin_ = end_ = 0;
  }

  void resume(Tag tag) {
    if (!std::exchange(in_use_.at(tag), false)) return;
    retag(tag, 0);
    measure();
  }

  bool has_parked(Tag tag) const { return in_use_.at(tag); }

 private:
  void retag(Tag from, Tag to) {
    for (Tag& tag : tags_) tag = tag == from ? to : tag;
  }

  void measure() {
    const std::string_view tags(reinterpret_cast<const char*>(tags_.data()), tags_.size());
    const std::size_t first = tags.find('\0');
    begin_ = first == std::string_view::npos ? 0 : static_cast<u32>(first);
    end_ = static_cast<u32>(tags.rfind('\0') + 1);
    Tag parked = 0;
    for (std::size_t i = begin_; i < end_; ++i) parked |= tags_[i];
    dense_ = parked == 0;
  }

  std::vector<Tag> tags_;
  std::array<bool, 256> in_use_{};
  u32 begin_ = 0;
  u32 end_ = 0;
  bool dense_ = true;
};

}  // namespace anywarp::backends::cpu
