#pragma once

#include "ops/common/folding.hpp"
#include "tensor/graph/instruction.hpp"

namespace anywarp::tensor {

using detail::Pack;
using lang::Any;
using runtime::Call;

/// What differs between the runs of a plan: the memory of each slot, and the bits of the numbers.
struct Frame {
  std::vector<std::shared_ptr<runtime::Buffer>> buffers;
  /// What is added to the program's offsets in each slot, modulo 2^64.
  std::vector<u64> shifts;
  std::vector<u64> numbers;
};

/// Queues some of a plan's work.
using Action = std::function<void(const Call&, const Frame&)>;

/// The type in which a number's scalars are passed to a kernel.
constexpr DType passed_as(NumberType type) { return type.is_boolean() ? DType::u32 : type.part; }

/// Declares the parameters of the kernel that is being traced, and notes where each gets its value.
class Arguments {
 public:
  /// It is the same in every run of the plan. It is passed so that plans for other sizes share the kernel.
  Any size(i64 value, DType type) {
    const u64 bits = static_cast<u64>(value) & low_bits(8 * size_of(type));
    values_.push_back({.value = bits});
    return Any(detail::declare_parameter(type));
  }

  Pack number(NumberType type, u32 place) {
    Pack scalars;
    for (u32 part = 0; part < type.parts(); ++part) {
      numbers_.emplace_back(values_.size(), place + part);
      scalars.push_back(cast(size(0, passed_as(type)), type.part));
    }
    return scalars;
  }

  detail::Region memory(u32 slot, runtime::Extent bytes, DType type, bool writable) {
    slots_.emplace_back(values_.size(), slot);
    values_.push_back({nullptr, bytes, writable, (bytes.end - bytes.begin) / size_of(type)});
    return ops::declare_buffer(type, writable);
  }

  ops::Operator fold(const detail::Monoid& monoid) {
    ops::Folding{monoid}.bind(values_);
    return ops::Folding{monoid}.declare();
  }

  /// They last until this thread's next call.
  std::span<const runtime::LaunchArgument> bind(const Frame& frame) const {
    thread_local ops::Bindings bound;
    bound = values_;
    for (const auto& [argument, slot] : slots_) {
      bound[argument].buffer = frame.buffers[slot].get();
      bound[argument].extent.begin += frame.shifts[slot];
      bound[argument].extent.end += frame.shifts[slot];
    }
    for (const auto& [argument, place] : numbers_) bound[argument].value = frame.numbers[place];
    return bound;
  }

 private:
  ops::Bindings values_;
  std::vector<std::pair<std::size_t, u32>> slots_;
  std::vector<std::pair<std::size_t, u32>> numbers_;
};

}  // namespace anywarp::tensor
