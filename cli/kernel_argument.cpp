// The values of `inspect --arg`.

#include <fmt/core.h>

#include <anywarp/io/npy.hpp>
#include <cstring>
#include <map>
#include <random>
#include <regex>

#include "inspect.hpp"

namespace cli {
namespace {

namespace aw = anywarp;

/// Floats lie in [0, 1), and integers below the count, so that they serve as indices.
template <class T>
void fill_randomly(std::vector<std::byte>& bytes, std::uint64_t seed) {
  std::mt19937_64 bits(seed);
  constexpr int digits = std::numeric_limits<T>::digits;
  const std::size_t limit = std::min(bytes.size() / sizeof(T), std::size_t{1} << std::min(digits, 63));
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(T)) {
    const T value = aw::Float<T>
                        ? static_cast<T>(std::ldexp(static_cast<double>(bits() >> (64 - digits)), -digits))
                        : static_cast<T>(bits() % limit);
    std::memcpy(&bytes[at], &value, sizeof value);
  }
}

}  // namespace

aw::inspect::KernelCall::Argument make_kernel_argument(const std::string& text, std::uint64_t seed) {
  using aw::DType;
  static const std::map<std::string, DType> types{
      {"u8", DType::u8},   {"u16", DType::u16},   {"u32", DType::u32}, {"u64", DType::u64},
      {"i8", DType::i8},   {"i16", DType::i16},   {"i32", DType::i32}, {"i64", DType::i64},
      {"f16", DType::f16}, {"bf16", DType::bf16}, {"f32", DType::f32}, {"f64", DType::f64}};
  if (text.ends_with(".npy")) return aw::io::read_npy(text).bytes;
  // PTX calls a signed integer s32.
  if (!text.starts_with("zero") && !text.starts_with("random"))
    return std::regex_replace(text, std::regex("^i(\\d+):"), "s$1:");

  std::smatch parts;
  if (!std::regex_match(text, parts, std::regex(R"((zero|random):(\w+):(\d{1,10}))")) ||
      !types.contains(parts[2])) {
    throw std::runtime_error(
        fmt::format("expected a buffer such as zero:f32:1024 or random:i32:1024, of u8 to u64, i8 to i64, "
                    "f16, bf16, f32 or f64, but got '{}'",
                    text));
  }
  const DType type = types.at(parts[2]);
  const std::size_t size = std::stoull(parts[3]) * aw::size_of(type);
  if (size > std::size_t{4} << 30)
    throw std::runtime_error(fmt::format("a buffer may have 4 GiB, but {} has {} bytes", text, size));
  std::vector<std::byte> bytes(size);
  if (parts[1] == "random") aw::visit_dtype(type, [&]<class T>(T) { fill_randomly<T>(bytes, seed); });
  return bytes;
}

}  // namespace cli
