#pragma once

#include <deque>
#include <mutex>
#include <unordered_map>

#include "tensor/fusion/plan.hpp"
#include "tensor/graph/cuts.hpp"
#include "tensor/graph/storage.hpp"

namespace anywarp::tensor {

/// The pending operations on one device's tensors, in the order of their calls. They are all for one stream
/// and from one thread, since it launches what it has when either changes.
class Tape final : public runtime::Deferred {
 public:
  static Tape& of(const Device& device);

  /// Hold it for all calls below.
  void lock();
  void unlock() { mutex_.unlock(); }

  void launch() override;

  /// Begins an instruction, whose slots and numbers are still to be filled in. It may launch those before.
  void make_way(runtime::StreamState& stream, const Instruction& next);
  u32 slot_of(const std::shared_ptr<Storage>& storage);
  u32 add_number(std::span<const u64> scalars);
  void append(const Instruction& instruction, Storage& output, detail::Origin line);

  /// Makes later work on a stream follow all use of a storage so far.
  void move_to(runtime::StreamState& stream, Storage& storage);
  /// Makes a storage ready for work that is queued at once. If it has no memory yet, the stream gives it
  /// some.
  void settle(runtime::StreamState& stream, Storage& storage);
  /// Call before allocating outside a launch. Pending work may be all that keeps much memory.
  void note_allocation(std::size_t bytes);
  /// Runs calls that touch no pending memory, and may therefore overtake the pending work.
  void without_launching(const std::function<void()>& work);

  /// These three need no lock.
  void launch_if_foreign();
  void retire(Storage& storage) noexcept;
  void return_finished_loans();

 private:
  struct Slot {
    std::weak_ptr<Storage> storage;
    /// Whether it is stored even if no tensor holds it.
    bool is_kept;
    /// Likewise, unless an instruction reads it: a profile shows a call whose result was dropped.
    bool awaits_reader = false;
    /// Of its accesses.
    i64 least_offset = std::numeric_limits<i64>::max();
    /// By another write than the one that made it.
    bool is_mostly_written = false;
  };
  /// What was pending, while it is launched.
  struct Batch {
    Program program;
    Frame frame;
    std::vector<Slot> slots;
    std::vector<detail::Origin> lines;
    std::vector<std::shared_ptr<Storage>> held;
  };

  void launch_pending();
  void hold_slots();
  void shift_offsets();
  std::shared_ptr<const Plan> plan_for(const Program& program, runtime::DeviceState& device);
  void run(const Plan& plan);
  void run_step(const Step& step, const Plan& plan);
  void lose(u32 slot, const std::shared_ptr<const std::string>& reason);
  static void use_on(runtime::StreamState& stream, Storage& storage);

  std::recursive_mutex mutex_;
  /// Null while nothing is pending.
  runtime::StreamState* stream_ = nullptr;
  const void* thread_ = nullptr;
  Batch batch_;
  bool is_launching_ = false;
  std::atomic<bool> touches_foreign_ = false;
  std::atomic<u64> epoch_ = 1;
  /// Of the results that are pending and held.
  std::atomic<i64> held_bytes_ = 0;
  std::size_t allocated_bytes_ = 0;
  Cuts cuts_;
  /// Recent plans, and those before them, which the next turnover drops.
  std::unordered_map<u64, std::shared_ptr<const Plan>> plans_;
  std::unordered_map<u64, std::shared_ptr<const Plan>> older_plans_;

  /// Borrowed memory that queued work may still use.
  struct Loan {
    std::shared_ptr<driver::Marker> used_until;
    std::shared_ptr<void> owner;
  };
  ShortMutex<> loans_mutex_;
  std::deque<Loan> loans_;

  ForkHandler after_fork_{{.in_child = [this] {
    start_afresh(loans_);
    if (mutex_.try_lock()) return mutex_.unlock();
    start_afresh(mutex_, stream_, batch_, is_launching_, plans_, older_plans_);
    ++epoch_;
  }}};
};

}  // namespace anywarp::tensor
