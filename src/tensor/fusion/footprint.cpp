#include "tensor/fusion/footprint.hpp"

#include "runtime/overlap.hpp"

namespace anywarp::tensor {

Footprint Footprint::of_input(const Instruction& instruction, std::size_t input) {
  const bool gathers = instruction.op() == Opcode::gather && input == 0;
  const Input& read = instruction.inputs[input];
  return {instruction.box, read.at, read.type, gathers, gathers ? instruction.reach : Reach{}};
}

Footprint Footprint::of_output(const Instruction& instruction) {
  const bool scatters = is_scatter(instruction.op());
  const Input& written = instruction.output;
  return {instruction.box, written.at, written.type, scatters, scatters ? instruction.reach : Reach{}};
}

i64 Footprint::bytes() const {
  const auto width = static_cast<i64>(type.bytes());
  return is_indexed ? std::min(box.size() * width, end() - begin()) : box.only(at.axes()).size() * width;
}

bool Footprint::coincides(const Footprint& other) const {
  return !is_indexed && !other.is_indexed && at == other.at && box == other.box &&
         type.bytes() == other.type.bytes();
}

bool Footprint::may_overlap(const Footprint& other) const {
  if (end() <= other.begin() || other.end() <= begin()) return false;
  return is_indexed || other.is_indexed || runtime::may_overlap_in_one_buffer(view(), other.view());
}

bool Footprint::covers(const Footprint& other) const {
  return coincides(other) || (is_dense() && begin() <= other.begin() && other.end() <= end());
}

bool Footprint::is_dense() const {
  return !is_indexed && at.strides == Affine::dense(box, static_cast<i64>(type.bytes()), at.axes()).strides;
}

detail::RawView Footprint::view() const {
  detail::RawView raw{.offset = static_cast<std::size_t>(at.offset),
                      .shape = box.shape(),
                      .width = type.bytes(),
                      .dtype = type.stored()};
  std::copy_n(at.strides.begin(), box.rank, raw.strides.begin());
  return raw;
}

}  // namespace anywarp::tensor
