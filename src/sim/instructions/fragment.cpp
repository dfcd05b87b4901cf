#include "sim/instructions/fragment.hpp"

namespace anywarp::sim {

Fragment::Fragment(Decoder& in, std::size_t operand, bool is_result, Role what, Type element, u32 line_count,
                   u32 line_length)
    : type(element),
      lines(line_count),
      length(line_length),
      in_a_register_(std::max(4 / size_of(element), 1U)) {
  run = what == Role::c ? 2 : in_a_register_;
  const Type held = size_of(type) >= 4 ? (type == Type::tf32 ? Type::f32 : type) : Type::b32;
  registers_ = is_result ? in.targets(operand, held) : in.sources(operand, held);
  const std::size_t slots = registers_.size() * in_a_register_ * warp_size;
  if (lines % 8 != 0 || length % (4 * run) != 0 || slots % (std::size_t{lines} * length) != 0 ||
      run < in_a_register_)
    in.refuse();
}

template <class Visit>
void Fragment::for_each_element(std::size_t count, Visit visit) const {
  const u32 tiles_down = lines / 8;
  const u32 tiles = tiles_down * (length / (4 * run));
  for (u32 slot = 0; slot < count * in_a_register_; ++slot) {
    const u32 tile = slot / run % tiles;
    const u32 first = tile % tiles_down * 8 * length + tile / tiles_down * 4 * run + slot % run;
    for (u32 lane = 0; lane < warp_size; ++lane)
      visit(slot / in_a_register_, lane, slot % in_a_register_ * 8 * size_of(type),
            first + lane / 4 * length + lane % 4 * run);
  }
}

std::vector<u64> Fragment::read(const Warp& warp) const {
  std::vector<u64> elements(std::size_t{lines} * length);
  std::vector<Lanes<u64>> values(elements.size() / warp_size / in_a_register_);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = warp.read_any(registers_[i]);
  for_each_element(values.size(), [&](u32 held, u32 lane, u32 shift, u32 place) {
    elements[place] = values[held][lane] >> shift;
  });
  return elements;
}

void Fragment::write(Warp& warp, const std::vector<u64>& elements) const {
  const u64 mask = low_bits(std::size_t{8} * size_of(type));
  std::vector<Lanes<u64>> values(registers_.size());
  for_each_element(values.size(), [&](u32 held, u32 lane, u32 shift, u32 place) {
    values[held][lane] |= (elements[place] & mask) << shift;
  });
  for (std::size_t i = 0; i < values.size(); ++i) warp.write_any(registers_[i], values[i]);
}

}  // namespace anywarp::sim
