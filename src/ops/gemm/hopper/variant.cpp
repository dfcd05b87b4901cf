// Prints what sets one variant of the kernel apart.

#include "ops/gemm/hopper/variant.hpp"

#include <fmt/format.h>

#include <numeric>

#include "anywarp/quantise.hpp"
#include "hopper_source.hpp"
#include "ops/gemm/hopper/job.hpp"

namespace anywarp::ops::hopper {
namespace {

/// Those of one wgmma. Promotion needs two sets of sums, and two whole ones of the widest tile would not fit.
unsigned product_columns(const Variant& variant) {
  return variant.promotes && variant.columns == 256 ? 128 : variant.columns;
}

/// The most columns that share a scale, wherever a tile starts.
unsigned columns_of_a_scale(const Variant& variant) {
  return variant.b_lines_per_scale == 1 ? 1 : std::gcd<unsigned>(variant.columns, scale_block_size);
}

std::string_view ptx_name(DType type) {
  switch (type) {
    case DType::f16: return "f16";
    case DType::bf16: return "bf16";
    case DType::f8_e4m3: return "e4m3";
    case DType::f8_e5m2: return "e5m2";
    default: return "tf32";
  }
}

/// wgmma names each of its registers, so its text depends on its width.
std::string print_product(const Variant& variant) {
  if (variant.a == DType::f64) return "";
  const unsigned count = product_columns(variant) / 2;
  std::vector<std::string> registers;
  std::vector<std::string> operands;
  for (unsigned i = 0; i < count; ++i) {
    registers.push_back(fmt::format("%{}", i));
    operands.push_back(fmt::format("\"+f\"(sums[{}])", i));
  }
  const std::string transposes =
      size_of(variant.a) == 2 ? fmt::format(", {:d}, {:d}", !variant.a_along_k, !variant.b_along_k) : "";
  return fmt::format(
      R"(DEVICE void start_product(float (&sums)[{}], ulong a, ulong b, bool add) {{
  asm volatile("{{ .reg .pred add; setp.ne.b32 add, %{}, 0;"
               "wgmma.mma_async.sync.aligned.m64n{}k{}.f32.{}.{} {{{}}}, %{}, %{}, add, 1, 1{}; }}"
               : {} : "l"(a), "l"(b), "r"(int(add)));
}}
)",
      count, count + 2, 2 * count, 32 / size_of(variant.a), ptx_name(variant.a), ptx_name(variant.b),
      fmt::join(registers, ", "), count, count + 1, transposes, fmt::join(operands, ", "));
}

}  // namespace

runtime::Shell make_shell(const Variant& variant) {
  constexpr std::size_t shared_memory = 227 << 10;
  const bool scaled = variant.a_lines_per_scale != 0;
  const std::size_t scale_bytes =
      sizeof(float) * (variant.rows + round_up(variant.columns / columns_of_a_scale(variant), 2));
  const std::size_t fixed =
      std::size_t{variant.rows} * line_bytes * boxes_of_a_warp + (scaled ? 0 : scale_bytes);
  const std::size_t each = (variant.rows + variant.columns) * std::size_t{line_bytes} + 2 * sizeof(u64) +
                           (scaled ? scale_bytes : 0);
  const std::size_t stages = std::min<std::size_t>((shared_memory - fixed) / each, variant.most_stages);
  const std::size_t bytes = std::max(fixed + stages * each, shared_memory / 2);  // Too much for two blocks.

  std::string text = "namespace anywarp::ops::hopper {\n";
  const auto define = [&](std::string_view name, auto value) {
    text += fmt::format("constexpr {} {} = {};\n", std::is_same_v<decltype(value), bool> ? "bool" : "int",
                        name, value);
  };
  define("tile_rows", variant.rows);
  define("tile_columns", variant.columns);
  define("product_columns", product_columns(variant));
  define("cluster_size", variant.cluster);
  define("grouped", variant.grouped);
  define("c_has_map", variant.c_has_map);
  define("stage_count", stages);
  define("shared_bytes", bytes);
  define("factor_bytes", size_of(variant.a));
  define("a_along_k", variant.a_along_k);
  define("b_along_k", variant.b_along_k);
  define("promotes", variant.promotes);
  define("scaled", scaled);
  define("a_lines_per_scale", std::max<int>(variant.a_lines_per_scale, 1));
  define("b_lines_per_scale", std::max<int>(variant.b_lines_per_scale, 1));
  define("columns_of_a_scale", columns_of_a_scale(variant));
  define("results_are_halves", variant.c == DType::f16);
  text +=
      fmt::format("using Sum = {};\nusing ResultBits = {};\n{}}}\n#define CLUSTER_DIMENSIONS {}\n",
                  variant.a == DType::f64 ? "double" : "float",
                  std::array{"ushort", "uint", "ulong"}.at(size_of(variant.c) / 4), print_product(variant),
                  variant.cluster > 1 ? "__cluster_dims__(cluster_size, 1, 1)" : "");
  return {text + hopper_source, bytes};
}

}  // namespace anywarp::ops::hopper
