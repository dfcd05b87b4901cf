#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <anywarp/anywarp.hpp>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

namespace aw = anywarp;

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

/// A device and how to open it.
struct Target {
  std::string id;
  aw::DeviceOptions options{};
};
inline void PrintTo(const Target& target, std::ostream* out) { *out << target.id; }

/// An environment variable.
std::string setting(const char* name, const char* otherwise);

/// The devices that ANYWARP_TEST_TARGET names. docs/testing.md lists the choices.
const std::vector<Target>& targets();

/// A test that runs on each target.
class OnDevice : public testing::TestWithParam<Target> {
 protected:
  /// The same device with other options.
  static aw::Device reopen(const std::function<void(aw::DeviceOptions&)>& change);

  /// Whether kernels cost next to nothing to compile, so that every combination can be tried.
  bool compiles_quickly() const { return device.info().api == aw::Api::cpu && !can().serial_warps; }
  bool is_native() const {
    return device.info().api == aw::Api::cpu && GetParam().options.restrictions.native_paths;
  }
  bool is_software() const { return device.info().kind == aw::DeviceKind::software; }
  /// A stream of the same device with some knobs set.
  static aw::Stream tuned(const aw::Tuning& knobs);
  const aw::Capabilities& can() const { return device.capabilities(); }

  /// Calls `test` with a zero of each type. On slow compilers it takes every `step`th, from `first`,
  /// so that different tests cover different types.
  template <class... T, class Test>
  void for_types(Test test, unsigned first = 0, unsigned step = 1) {
    unsigned position = 0;
    const auto visit = [&]<class U>(U zero) {
      if (position++ % step != first && !compiles_quickly()) return;
      if (std::is_same_v<U, double> && !can().float64) return;
      SCOPED_TRACE(std::string(aw::name_of(aw::dtype_of<U>)));
      test(zero);
    };
    (visit(T{}), ...);
  }

  template <class Test>
  void for_all_types(Test test, unsigned first = 0, unsigned step = 1) {
    for_types<u8, i32, double, i16, u64, float, i8, u32, i64, u16>(test, first, step);
  }

  template <class T>
  aw::Array<T> put(const std::vector<T>& host) {
    return aw::upload(stream, host);
  }
  template <class T>
  auto get(const aw::View<T>& view) {
    return aw::download(stream, view);
  }

  /// Uniform over an integer type, or over [-1, 1).
  template <class T>
  std::vector<T> random(std::size_t count) {
    std::vector<T> values(count);
    for (T& value : values) {
      value = std::is_integral_v<T> ? static_cast<T>(bits())
                                    : static_cast<T>(static_cast<double>(bits() >> 11) * 0x1p-52 - 1);
    }
    return values;
  }

  aw::Device device = reopen([](auto&) {});
  aw::Stream stream{device};
  std::mt19937_64 bits{20240229};
};

// NOLINTBEGIN(bugprone-macro-parentheses): it names a class
#define DEVICE_SUITE(name)         \
  class name : public OnDevice {}; \
  INSTANTIATE_TEST_SUITE_P(, name, testing::ValuesIn(targets()))
// NOLINTEND(bugprone-macro-parentheses)

/// Compares bytes, so that it tells zeros and NaNs apart, and names the first difference.
testing::AssertionResult same_bytes(const void* actual, std::size_t actual_count, const void* expected,
                                    std::size_t expected_count, std::size_t width);

template <class T>
testing::AssertionResult same(const std::vector<T>& actual, const std::vector<T>& expected) {
  return same_bytes(actual.data(), actual.size(), expected.data(), expected.size(), sizeof(T));
}

/// Whether `call` throws an error of that code whose message has each of the parts.
testing::AssertionResult fails(aw::ErrorCode code, const std::vector<std::string>& parts,
                               const std::function<void()>& call);

inline testing::AssertionResult rejects(const std::vector<std::string>& parts,
                                        const std::function<void()>& call) {
  return fails(aw::ErrorCode::invalid_argument, parts, call);
}

/// 0, 1, 24, and one less than, equal to and one more than the tile sizes that the ops use.
const std::vector<std::size_t>& edge_sizes();

template <class T>
std::vector<T> counting(std::size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{0});
  return values;
}

/// An output inside a larger allocation that is full of junk.
template <class T>
class Guarded {
 public:
  Guarded(aw::Stream& stream, std::size_t count, std::size_t offset = 16)
      : stream_(stream),
        offset_(offset),
        whole_(aw::upload(stream, std::vector<T>(offset + count + 19, junk))),
        view(whole_.slice(offset, offset + count)) {}

  /// The first `count` elements. Fails the test if anything around those changed.
  std::vector<T> read(std::optional<std::size_t> count = std::nullopt) const {
    const std::size_t size = count.value_or(view.size());
    const std::vector<T> all = aw::download(stream_, whole_);
    const T* first = all.data() + offset_;
    const auto is_junk = [](T value) { return value == junk; };
    EXPECT_TRUE(std::all_of(all.data(), first, is_junk) &&
                std::all_of(first + size, all.data() + all.size(), is_junk))
        << "something wrote outside the output";
    return {first, first + size};
  }

 private:
  static constexpr T junk = 99;
  aw::Stream& stream_;
  std::size_t offset_;
  aw::Array<T> whole_;

 public:
  const aw::View<T> view;
};

/// Multiplies and adds modulo 2^32. Composing two is associative, and does not commute.
template <class T>
struct Affine {
  T scale;
  T shift;
};
inline constexpr auto compose = [](auto first, auto second) {
  return decltype(first){first.scale * second.scale, first.shift * second.scale + second.shift};
};
std::vector<Affine<u32>> random_affines(std::size_t count, std::mt19937_64& bits);
