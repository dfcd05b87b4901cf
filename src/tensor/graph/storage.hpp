#pragma once

#include <string>
#include <vector>

#include "anywarp/tensor/tensor.hpp"
#include "runtime/stream_state.hpp"

namespace anywarp::tensor {

class Tape;

/// Bounds of some integers.
struct Range {
  i64 low;
  i64 high;
};

/// The memory that all views of one tensor share. Its tape's lock guards all that can change.
class Storage {
 public:
  /// It gets its memory when that is first needed.
  Storage(Tape& pending, std::shared_ptr<runtime::StreamState> stream, std::size_t size)
      : tape(pending), home(std::move(stream)), bytes(size) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  /// Whether something that the tape cannot see, such as another library, may read or write it at any time.
  bool is_foreign() const {
    return borrowers != 0 ||
           (buffer && (buffer->kind != runtime::Buffer::Kind::pooled || (has_views && buffer->is_exposed)));
  }

  void note_write() {
    ++version;
    whole_range.reset();
    view_ranges.clear();
  }

  Tape& tape;
  /// Where its operations go outside a `StreamScope`.
  const std::shared_ptr<runtime::StreamState> home;
  const std::size_t bytes;
  /// Otherwise it may be written to between the replays of a graph, and so cannot share memory with its
  /// steps.
  const bool is_made_in_graph = home->is_recording();
  std::shared_ptr<runtime::Buffer> buffer;
  /// Keeps borrowed memory alive. With `owner_waits`, it is kept until the device has finished with that.
  std::shared_ptr<void> owner;
  bool owner_waits = false;
  std::atomic<int> borrowers = 0;
  /// A `View` of it exists, which may outlive it, and through which other ops may write.
  bool has_views = false;
  /// Whether the op that made it went from its end to its start.
  bool was_made_backwards = false;
  /// Of the stream that used it last.
  std::shared_ptr<runtime::Timeline> last_used_on;

  /// Its slot is valid while the tape has this epoch.
  u64 epoch = 0;
  u32 slot = 0;
  /// The tape has counted its bytes among those that a cut would have to store.
  bool is_counted = false;
  /// Why its contents were never computed, if so.
  std::shared_ptr<const std::string> loss;

  u64 version = 0;
  /// What is known of its integers since the last write: of all of them, and of some views.
  struct ViewRange {
    detail::TensorLayout layout;
    NumberType type;
    Range range;
  };
  std::optional<std::pair<NumberType, Range>> whole_range;
  std::vector<ViewRange> view_ranges;
};

}  // namespace anywarp::tensor
