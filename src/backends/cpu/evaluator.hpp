#pragma once

#include <memory>
#include <span>

#include "backends/cpu/mask.hpp"
#include "backends/cpu/plan.hpp"

namespace anywarp::backends::cpu {

/// Runs blocks one after another. A block runs in lock step: each instruction is one loop over its
/// running threads.
class Evaluator {
 public:
  Evaluator(const Plan& plan, std::span<const driver::Argument> arguments);

  void run_block(const std::array<u32, 3>& block);

 private:
  /// Ids and what follows from them stay symbolic, so that `x[global_id()]` becomes one copy and a
  /// test of it one comparison.
  enum class Form : u8 {
    uniform,  ///< `base` in every thread.
    linear,   ///< `base + thread`.
    varying,
  };

  struct Register {
    Form form = Form::varying;
    bool written = false;  ///< A symbolic value is also in the row, for all threads.
    u64 base = 0;
  };

  // evaluator.cpp
  /// Lets the work be interrupted once enough steps have run.
  void count_steps(std::size_t steps);
  ir::Id control(ir::Id id);
  ir::Id after_control(ir::Id id) const { return mask_.empty() ? plan_.steps[id].exit : id + 1; }
  void execute(const Step& step);
  void compute(const Step& step);
  bool compute_symbolic(const Step& step);
  void copy_value(const Step& destination, ir::Id source);
  void assign(const Step& step);
  void exchange(const Step& step);

  // evaluator_memory.cpp
  void access(const Step& step);
  template <class Stored, class Held>
  void load(const Step& result, const Step& access, std::size_t byte);
  template <class Stored, class Held>
  void store(const Step& access, ir::Id value, std::size_t byte);
  template <class T>
  void atomic(const Step& step);
  /// Calls `visit(thread, address)` for each running thread.
  template <class Visit>
  void for_each_address(const Step& access, Visit visit);
  std::byte* first_address(const Step& access) const;
  /// The address of thread 0, if consecutive threads touch consecutive scalars and all run. Else null.
  std::byte* consecutive_addresses(const Step& access);

  // evaluator_matrix.cpp
  void load_rows(const Step& step);
  template <class Sum>
  void add_product(const Step& step);
  /// The local array of a fragment in one thread.
  template <class T>
  T* fragment(ir::Id name, u32 thread) const;
  void matrix_operation(const Step& step);

  // evaluator_cooperative.cpp. A warp is named by its first thread.
  void cooperative_operation(const Step& step);
  /// Faults unless the load or store names a component that each running lane has.
  void require_component(const Step& access);
  template <class Visit>
  void for_each_whole_warp(const Step& step, Visit visit);
  /// Calls `visit(element, component)`, where elements are numbered row by row.
  template <class Visit>
  void for_each_element(ir::Id handle, u32 first_thread, Visit visit);
  u64 same_in_all_lanes(const Step& step, std::size_t operand, u32 first_thread);
  void move_cooperative(const Step& step, u32 first_thread);
  template <class Sum>
  std::vector<Sum> elements_of(ir::Id handle, u32 first_thread);
  template <class Sum>
  void multiply_cooperative(const Step& step, u32 first_thread);

  std::byte* local_array(u32 storage, u32 thread) const {
    return &storage_[plan_.storage_offsets[storage] + thread * ir::padded_bytes(plan_.storages[storage])];
  }
  Register& register_of(ir::Id id) { return registers_[plan_.steps[id].row]; }
  void* row(const Step& step) const { return rows_.get() + std::size_t{step.row} * row_bytes_; }
  /// The row of a value, written out for the running threads if it is symbolic.
  const void* values(ir::Id id);
  /// The row of a result that is about to be written.
  void* result(const Step& step);
  void set(const Step& step, Form form, u64 base) { registers_[step.row] = {form, false, base}; }

  const Plan& plan_;
  std::span<const driver::Argument> arguments_;
  std::size_t row_bytes_;
  std::unique_ptr<std::byte[]> rows_;
  std::unique_ptr<std::byte[]> storage_;
  std::vector<Register> registers_;
  std::vector<ir::Id> block_indices_;
  Mask mask_;
  unsigned polls_ = 0;
  std::size_t steps_since_check_ = 0;
};

/// Calls `visit` with a zero of the unsigned type in which a row holds `type`.
template <class Visit>
void with_lane_type(DType type, Visit visit) {
  size_of(type) == 8 ? visit(u64{}) : visit(u32{});
}

}  // namespace anywarp::backends::cpu
