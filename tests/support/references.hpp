#pragma once

#include "support/on_device.hpp"

// Serial references that several test files share.

/// NumPy's order, by a stable comparison sort within each segment.
std::vector<i64> serial_order(const std::vector<long double>& keys, const std::vector<i64>& offsets,
                              aw::Order order);

template <class T>
std::vector<i64> serial_argsort(const std::vector<T>& keys, const std::vector<i64>& offsets,
                                aw::Order order = aw::Order::ascending) {
  return serial_order({keys.begin(), keys.end()}, offsets, order);
}

template <class T>
std::vector<i64> serial_argsort(const std::vector<T>& keys, aw::Order order = aw::Order::ascending) {
  return serial_argsort(keys, {0, static_cast<i64>(keys.size())}, order);
}

template <class T>
std::vector<T> permuted(const std::vector<T>& values, const std::vector<i64>& positions) {
  std::vector<T> gathered;
  for (const i64 position : positions) gathered.push_back(values[position]);
  return gathered;
}

template <class T>
std::vector<T> first_of(const std::vector<T>& values, std::size_t count) {
  return {values.data(), values.data() + count};
}

/// The row-major positions of a shape's elements, line by line along an axis.
std::vector<i64> line_by_line(const aw::Shape& shape, std::size_t axis);

/// Where `count` lines of one length begin and end.
std::vector<i64> even_offsets(std::size_t count, std::size_t length);

/// The running compositions of each segment. What lies outside all of them stays.
std::vector<Affine<u32>> serial_scan(std::vector<Affine<u32>> maps, const std::vector<i64>& offsets,
                                     bool exclusive);
std::vector<Affine<u32>> serial_totals(const std::vector<Affine<u32>>& maps, const std::vector<i64>& offsets);

inline constexpr Affine<u32> no_change{1, 0};
