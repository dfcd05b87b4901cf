#include "support/references.hpp"

std::vector<i64> serial_order(const std::vector<long double>& keys, const std::vector<i64>& offsets,
                              aw::Order order) {
  const long double* key = keys.data();
  const auto before = [&](i64 a, i64 b) {
    if (order == aw::Order::descending) std::swap(a, b);
    return key[a] < key[b] || (std::isnan(key[b]) && !std::isnan(key[a]));
  };
  std::vector<i64> positions = counting<i64>(keys.size());
  for (std::size_t i = 1; i < offsets.size(); ++i)
    std::stable_sort(positions.data() + offsets[i - 1], positions.data() + offsets[i], before);
  return positions;
}

std::vector<i64> line_by_line(const aw::Shape& shape, std::size_t axis) {
  std::size_t inner = 1;
  for (std::size_t later = axis + 1; later < shape.rank(); ++later) inner *= shape[later];
  std::vector<i64> positions;
  for (std::size_t outer = 0; outer < shape.size(); outer += shape[axis] * inner) {
    for (std::size_t line = 0; line < inner; ++line) {
      for (std::size_t i = 0; i < shape[axis]; ++i)
        positions.push_back(static_cast<i64>(outer + line + i * inner));
    }
  }
  return positions;
}

std::vector<i64> even_offsets(std::size_t count, std::size_t length) {
  std::vector<i64> offsets = counting<i64>(count + 1);
  for (i64& offset : offsets) offset *= static_cast<i64>(length);
  return offsets;
}

std::vector<Affine<u32>> serial_scan(std::vector<Affine<u32>> maps, const std::vector<i64>& offsets,
                                     bool exclusive) {
  for (std::size_t segment = 1; segment < offsets.size(); ++segment) {
    Affine<u32> total = no_change;
    for (i64 i = offsets[segment - 1]; i < offsets[segment]; ++i) {
      const Affine<u32> before = std::exchange(total, compose(total, maps[i]));
      maps[i] = exclusive ? before : total;
    }
  }
  return maps;
}

std::vector<Affine<u32>> serial_totals(const std::vector<Affine<u32>>& maps,
                                       const std::vector<i64>& offsets) {
  std::vector<Affine<u32>> totals;
  for (std::size_t i = 1; i < offsets.size(); ++i)
    totals.push_back(
        std::accumulate(maps.data() + offsets[i - 1], maps.data() + offsets[i], no_change, compose));
  return totals;
}
