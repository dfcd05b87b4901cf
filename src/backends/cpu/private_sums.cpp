#include "backends/cpu/private_sums.hpp"

#include <atomic>

#include "base/parallel.hpp"
#include "codegen/llvm/target.hpp"
#include "ir/nesting.hpp"
#include "ir/scalar.hpp"

namespace anywarp::backends::cpu {
namespace {

/// Calls `visit` with the number whose addition changes nothing. For floats, that is -0.
template <class Visit>
void visit_identity(DType type, Visit visit) {
  if (is_float(type)) return type == DType::f32 ? visit(-0.0F) : visit(-0.0);
  size_of(type) == 4 ? visit(u32{0}) : visit(u64{0});
}

}  // namespace

Accumulators::Accumulators(const driver::KernelSource& source) {
  const ir::Program& program = *source.program;
  const std::vector<bool> accumulates = codegen::llvm_ir::find_accumulators(program);
  for (std::size_t i = 0; i < source.slots.size(); ++i) {
    const ir::Slot& slot = source.slots[i];
    if (slot.is_pointer() && accumulates[slot.index]) arrays_.push_back({i, slot.type});
  }
  constexpr double typical_rounds = 64;
  const ir::Nesting nesting(program);
  for (ir::Id id = 0; id < program.code.size(); ++id) {
    if (program.code[id].op != ir::Op::atomic_add || !accumulates[program.code[id].storage]) continue;
    additions_in_block_ += static_cast<double>(source.block.volume()) *
                           (nesting.loop_around(id) == ir::none ? 1 : typical_rounds);
  }
}

bool Accumulators::pay_off(u64 blocks, std::span<const driver::Argument> arguments) const {
  constexpr std::size_t most_bytes = 256 << 20;
  std::size_t bytes = 0;
  for (const Array& array : arrays_) bytes += arguments[array.slot].bytes * worker_count();
  return bytes != 0 && bytes <= most_bytes &&
         static_cast<double>(bytes) < 2 * additions_in_block_ * static_cast<double>(blocks);
}

PrivateSums::PrivateSums(const Accumulators& accumulators, std::span<const driver::Argument> arguments,
                         std::span<u64> words) {
  for (const auto& [slot, type] : accumulators.arrays_) {
    const std::size_t bytes = arguments[slot].bytes;
    const Copy& copy =
        copies_.emplace_back(Copy{type, std::bit_cast<std::byte*>(words[slot]), bytes / size_of(type),
                                  std::make_unique_for_overwrite<u64[]>(ceil_div(bytes, 8))});
    visit_identity(type, [&]<class T>(T identity) {
      std::uninitialized_fill_n(reinterpret_cast<T*>(copy.sums.get()), copy.count, identity);
    });
    words[slot] = std::bit_cast<u64>(copy.sums.get());
  }
}

void PrivateSums::merge() const {
  for (const Copy& copy : copies_) {
    visit_identity(copy.type, [&]<class T>(T identity) {
      using Bits = ir::scalar::Bits<T>;
      const auto* sums = reinterpret_cast<const T*>(copy.sums.get());
      for (std::size_t i = 0; i < copy.count; ++i) {
        if (std::bit_cast<Bits>(sums[i]) == std::bit_cast<Bits>(identity)) continue;
        std::atomic_ref(reinterpret_cast<T*>(copy.original)[i]).fetch_add(sums[i], std::memory_order_relaxed);
      }
    });
  }
}

}  // namespace anywarp::backends::cpu
