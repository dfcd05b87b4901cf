#include "tiles/copy.hpp"

#include <deque>

#include "tiles/ptx.hpp"

namespace anywarp::tiles {
namespace {

/// Of the four FP8 numbers in a word, the first two or the last two, as a word of halves.
Any pair_of_halves(const Value<u32>& word, DType type, u32 which) {
  const Value<u32> pair = word >> (16 * which);
  if (type == DType::f8_e4m3) return lang::raw(Op::e4m3_to_halves, DType::u32, {pair.node()});
  return (pair << 8 & 0xFF00U) | (pair << 16 & 0xFF000000U);
}

}  // namespace

Copier::Copier(const Plan& plan, u32 tile, const Team& team)
    : plan_(plan.tiles.at(tile)),
      team_(team),
      type_(plan.survey.kernel.storages[tile].element),
      splits_addresses_(plan.device.matrices.ptx_architecture != 0),
      column_major_(facts_of(plan.survey.kernel, plan.survey.loads.at(tile).matrix).column_major),
      lines_(transposes() ? plan_.layout.length : plan_.layout.lines),
      length_(transposes() ? plan_.layout.lines : plan_.layout.length) {}

Copier::Chunk Copier::chunk(const Value<u32>& round) const {
  const u32 of_a_line = length_ / plan_.run;
  // Two vectors are a sector of memory. More of one line would meet in a bank as they are transposed.
  const u32 together = transposes() && plan_.run > 1 && of_a_line % 2 == 0 ? 2 : of_a_line;
  const Value<u32> number = team_.rank + round * team_.size;
  // Where a round takes whole lines, the compiler must see that a thread's chunks differ by constants.
  const bool takes_lines = team_.size % together == 0;
  const Value<u32> within = (takes_lines ? team_.rank : number) % together;
  Value<u32> first = (takes_lines ? team_.rank : number) / together;
  const u32 of_a_round = takes_lines ? team_.size / together : 0;

  // Eight threads store at once. Of lines with a vector of padding, those `together` apart share no bank.
  const bool is_padded = !transposes() && plan_.run > 1 && plan_.layout.pitch > length_;
  if (is_padded && (together == 2 || together == 4) && lines_ % 8 == 0 && of_a_round % 8 == 0) {
    const u32 at_once = 8 / together;
    first = first / 8 * 8 + first % at_once * together + first % 8 / at_once;
  }
  const Value<u32> group = first + round * of_a_round;
  const Value<u32> line = together == of_a_line ? group : group % lines_;
  const Value<u32> along = (together == of_a_line ? within : within + group / lines_ * together) * plan_.run;
  const Value<bool> exists = chunks() % team_.size == 0 ? Value<bool>(true) : number < chunks();
  const auto point = [&](const Value<u32>& of_line, const Value<u32>& in_line) {
    return column_major_ ? Point{in_line, of_line} : Point{of_line, in_line};
  };
  return {point(line, along), exists};
}

Copier::Element Copier::locate(const TileSource& source, const Chunk& chunk) const {
  const Point& in_tile = chunk.first;
  const GlobalMatrix& matrix = source.matrix;
  const Point at{source.row_of ? source.row_of(in_tile.row) : source.row + in_tile.row,
                 source.column + in_tile.column};
  if (source.row_of || matrix.has_windows() || !splits_addresses_)
    return {at, matrix.index(at.row, at.column)};
  const auto offset = [&](const Value<i64>& row, const Value<i64>& column) {
    return row * matrix.stride(1) + column * matrix.stride(2);
  };
  const Value<u64> corner = matrix.index(0, 0) + offset(cast<i32>(source.row), cast<i32>(source.column));
  return {at, corner + offset(in_tile.row, in_tile.column)};
}

Value<bool> Copier::lies_inside(const TileSource& source) const {
  if (source.row_of || source.matrix.has_windows()) return false;
  const Value<u32> last_row = source.row + ((column_major_ ? length_ : lines_) - 1);
  const Value<u32> last_column = source.column + ((column_major_ ? lines_ : length_) - 1);
  return cast<i32>(source.row | source.column) >= 0 && source.matrix.contains(last_row, last_column);
}

Pack Copier::fetch(const TileSource& source, const Value<u32>& first_round, u32 count, bool is_inside) const {
  const GlobalMatrix& matrix = source.matrix;
  Pack fetched;
  for (u32 round = 0; round < count; ++round) {
    std::deque<Var<Dynamic>> loaded;
    while (loaded.size() < words()) loaded.emplace_back(cast(0, plan_.run > 1 ? DType::u32 : type_));
    const Chunk next = chunk(first_round + round);
    only_if(next.exists, [&] {
      const Element element = locate(source, next);
      const Value<u64>& index = element.index;
      only_if(is_inside ? Value<bool>(true) : matrix.contains(element.at.row, element.at.column), [&] {
        const Pack values =
            plan_.run > 1 ? matrix.memory.load_words(index, 4) : Pack{matrix.memory.load(index)};
        const auto rest =
            plan_.run > 1 ? matrix.rest_of_line(element.at.row, element.at.column) : std::nullopt;
        for (u32 i = 0; i < words(); ++i)
          loaded[i] =
              rest && i > 0 ? select(*rest * matrix.memory.width() > 4 * i, values[i], 0U) : values[i];
      });
    });
    for (const Var<Dynamic>& each : loaded) fetched.emplace_back(each);
  }
  return fetched;
}

void Copier::stage(const Pack& fetched, const StagedTile& to, const Value<u32>& first_round) const {
  for (u32 round = 0; round < fetched.size() / words(); ++round) {
    const Chunk next = chunk(first_round + round);
    const auto first = fetched.begin() + std::ptrdiff_t{round} * words();
    only_if(next.exists, [&] { store_chunk({first, first + words()}, to, next.first); });
  }
}

void Copier::store_chunk(const Pack& chunk, const StagedTile& to, const Point& at) const {
  const auto index_along = [&](u32 i) {
    return column_major_ ? to.index(at.row + i, at.column) : to.index(at.row, at.column + i);
  };
  if (plan_.run > 1 && !transposes() && type_ == to.layout.type && !plan_.layout.is_rounded_to_tf32)
    return to.memory.store_words(index_along(0), chunk);
  if (plan_.run > 1 && !transposes() && to.layout.type == DType::f16) {
    for (const u32 half : {0U, 1U}) {
      Pack words;
      for (u32 i = 0; i < 4; ++i) words.push_back(pair_of_halves(chunk[2 * half + i / 2], type_, i % 2));
      to.memory.store_words(index_along(8 * half), words);
    }
    return;
  }
  Pack elements;
  for (const Any& element : plan_.run > 1 ? lang::split_words(chunk, type_) : chunk)
    elements.push_back(plan_.layout.is_rounded_to_tf32 ? Any(bit_cast<float>(ptx::round_to_tf32(element)))
                                                       : element);
  const u32 step = transposes() ? 1 : std::min(plan_.run, 16 / to.layout.width());
  for (u32 i = 0; i < plan_.run; i += step)
    to.memory.store_vector(index_along(i), std::span(elements).subspan(i, step));
}

void Copier::start_async(const TileSource& source, const StagedTile& to, const Value<u32>& round) const {
  const GlobalMatrix& matrix = source.matrix;
  const u32 bytes = plan_.run * matrix.memory.width();
  const Chunk next = chunk(round);
  only_if(next.exists, [&] {
    const auto [at, index] = locate(source, next);
    Value<u32> inside = bytes;
    if (const auto rest = plan_.run > 1 ? matrix.rest_of_line(at.row, at.column) : std::nullopt)
      inside = min(*rest, plan_.run) * matrix.memory.width();
    ptx::cp_async(to.memory.address(to.index(next.first.row, next.first.column)),
                  matrix.memory.address(index), bytes,
                  select(matrix.contains(at.row, at.column), inside, 0U));
  });
}

void Copier::copy(const TileSource& source, const StagedTile& to) const {
  // A batch is under way at once, and keeps the code short.
  u32 batch = plan_.route == Route::cp_async ? 16 : 16 / std::max(words(), 2U);
  while (rounds() % batch != 0) --batch;
  const auto copy_batch = [&](const Value<u32>& first) {
    if (plan_.route != Route::cp_async) return stage(fetch(source, first, batch, false), to, first);
    for (u32 round = 0; round < batch; ++round) start_async(source, to, first + round);
  };
  if (batch == rounds()) return copy_batch(0);
  for_range(0U, rounds(), batch, copy_batch);
}

}  // namespace anywarp::tiles
