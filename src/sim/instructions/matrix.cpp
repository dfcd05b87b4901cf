// `mma`, `wmma`, `ldmatrix` and `stmatrix`.

#include "sim/instructions/fragment.hpp"
#include "sim/instructions/instructions.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

using Role = Fragment::Role;
using Kind = MemoryUse::Kind;

Action multiply(Decoder& in) {
  // A fragment of wmma is the same whichever way it was loaded.
  const std::array layouts{in.take_any({"row", "col"}), in.take_any({"row", "col"})};
  if (in.name() == "mma" && (layouts[0] != "row" || layouts[1] != "col")) in.refuse();
  const Shape shape = take_shape(in);
  const bool saturates = in.take("satfinite");
  in.take("rn");
  std::vector<Type> types;
  while (const std::optional<Type> type = in.take_optional_type()) types.push_back(*type);
  if (types.size() == 2) types.insert(types.begin() + 1, 2, Type::f16);
  constexpr u32 most = 512;
  if (types.size() != 4 || std::max({shape.m * shape.k, shape.k * shape.n, shape.m * shape.n}) > most)
    in.refuse();
  const Fragment d(in, 0, true, Role::c, types[0], shape.m, shape.n);
  const Fragment a(in, 1, false, Role::a, types[1], shape.m, shape.k);
  const Fragment b(in, 2, false, Role::b, types[2], shape.n, shape.k);
  const Fragment c(in, 3, false, Role::c, types[3], shape.m, shape.n);
  in.instruction().flops = is_float(d.type) ? 2 * shape.m * shape.n * shape.k / warp_size : 0;

  return [=](Warp& warp) {
    if (!warp.meet_all()) return;
    std::array<double, most> rows;
    std::array<double, most> columns;
    std::array<double, most> sums;
    a.read_values(warp, rows.data(), {shape.k, 1});
    b.read_values(warp, columns.data(), {1, shape.n});
    c.read_values(warp, sums.data(), {shape.n, 1});
    add_product(shape, rows.data(), columns.data(), sums.data());
    d.write_values(warp, sums.data(), saturates);
  };
}

/// These instructions pass values between lanes through memory, and wait for all of them.
void order_lanes(Warp& warp) {
  if (warp.block.races) warp.block.races->meet_as_warp(warp.index, warp.active, true);
}

/// Moves a fragment in requests of eight lines of memory, with four lanes to a line.
Action load_or_store_fragment(Decoder& in, bool loads) {
  const std::string_view name = in.take_any({"a", "b", "c", "d"});
  const Role role = name == "a" ? Role::a : name == "b" ? Role::b : Role::c;
  const bool along_lines = (in.take_any({"row", "col"}) == "row") != (role == Role::b);
  const Shape shape = take_shape(in);
  const Space space = in.take_space();
  const Fragment fragment(in, loads ? 0 : 1, loads, role, in.take_type(), role == Role::b ? shape.n : shape.m,
                          role == Role::c ? shape.n : shape.k);
  const u32 width = size_of(fragment.type);
  const u32 length = along_lines ? fragment.length : fragment.lines;
  const u32 run = std::min(fragment.run, length / 4);
  const Operand pitch = in.operand_count() > 2 ? in.source(2, Type::u32) : in.constant(length, Type::u32);
  in.instruction().memory = in.address(loads ? 1 : 0, {.kind = loads ? Kind::load : Kind::store,
                                                       .space = space,
                                                       .is_matrix = true,
                                                       .type = fragment.type,
                                                       .bytes = run * width});

  return [=](Warp& warp) {
    if (!warp.meet_all()) return;
    order_lanes(warp);
    const MemoryUse& use = *warp.instruction().memory;
    const Lanes<u64> starts = warp.read_any(use.base);
    std::vector<u64> elements =
        loads ? std::vector<u64>(std::size_t{fragment.lines} * fragment.length) : fragment.read(warp);
    const auto line_count = static_cast<u32>(elements.size() / length);
    for (u32 first = 0; first < elements.size() / run; first += warp_size) {
      const auto line = [&](u32 lane) { return (first + lane) / 4 % line_count; };
      const auto position = [&](u32 lane) { return ((first + lane) / 4 / line_count * 4 + lane % 4) * run; };
      Lanes<u64> addresses;
      for (u32 lane = 0; lane < warp_size; ++lane)
        addresses[lane] = starts[lane] + use.offset +
                          (u64{line(lane)} * warp.read<u32>(pitch)[lane] + position(lane)) * width;
      const Access access(warp, use, addresses);
      for_each_lane(access.lanes(), [&](u32 lane) {
        for (u32 i = 0; i < run; ++i) {
          u64& element = elements[along_lines ? line(lane) * length + position(lane) + i
                                              : (position(lane) + i) * line_count + line(lane)];
          std::byte* place = access.place(lane) + std::size_t{i} * width;
          loads ? std::memcpy(&element, place, width) : std::memcpy(place, &element, width);
        }
      });
      access.finish(loads ? 0 : all_lanes);
    }
    if (loads) fragment.write(warp, elements);
    order_lanes(warp);
  };
}

using Square = std::array<std::array<u16, 8>, 8>;

Square transposed(const Square& square) {
  Square result;
  for (u32 i = 0; i < 64; ++i) result[i / 8][i % 8] = square[i % 8][i / 8];
  return result;
}

/// Each eight lanes name the rows of one matrix of 8 x 8 halves.
Action load_or_store_rows(Decoder& in, bool loads) {
  const bool transposes = in.take("trans");
  const std::string_view count = in.take_any({"x1", "x2", "x4"});
  const Space space = in.take_space();
  if (!in.take("m8n8") || count.empty() || in.take_type() != Type::b16) in.refuse();
  const std::vector<Operand> matrices = loads ? in.targets(0, Type::b32) : in.sources(1, Type::b32);
  if (matrices.size() != static_cast<std::size_t>(count[1] - '0')) in.refuse();
  in.instruction().memory = in.address(loads ? 1 : 0, {.kind = loads ? Kind::load : Kind::store,
                                                       .space = space,
                                                       .is_matrix = true,
                                                       .type = Type::f16,
                                                       .bytes = 16});

  return [=](Warp& warp) {
    if (!warp.meet_all()) return;
    order_lanes(warp);
    const Mask all = std::exchange(warp.active, low_bits(8 * matrices.size()));
    const Access access(warp, *warp.instruction().memory);
    warp.active = all;
    for (u32 i = 0; i < matrices.size(); ++i) {
      // A register's 32 lanes hold the matrix row by row.
      Square square;
      if (loads) {
        for (u32 row = 0; row < 8; ++row)
          std::memcpy(&square[row], access.place(8 * i + row), sizeof square[row]);
        warp.write(matrices[i], std::bit_cast<Lanes<u32>>(transposes ? transposed(square) : square));
        continue;
      }
      std::memcpy(&square, warp.read<u32>(matrices[i]), sizeof square);
      if (transposes) square = transposed(square);
      for_each_lane(access.lanes() >> 8 * i & 0xFF, [&](u32 row) {
        std::memcpy(access.place(8 * i + row), &square[row], sizeof square[row]);
      });
    }
    access.finish(loads ? 0 : all_lanes);
    order_lanes(warp);
  };
}

}  // namespace

Action decode_matrix(Decoder& in) {
  const std::string_view name = in.name();
  if (name != "mma" && name != "wmma" && name != "ldmatrix" && name != "stmatrix") return nullptr;
  in.take("sync");
  in.take("aligned");
  if (name.ends_with("matrix")) return load_or_store_rows(in, name == "ldmatrix");
  return name == "mma" || in.take("mma")
             ? multiply(in)
             : load_or_store_fragment(in, in.take_any({"load", "store"}) == "load");
}

}  // namespace anywarp::sim
