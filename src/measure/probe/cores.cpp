// Arithmetic, on ordinary cores and on tensor cores, and the cost of branches.

#include <cmath>

#include "base/system.hpp"
#include "measure/probe/session.hpp"
#include "runtime/tile_launch.hpp"

namespace anywarp::measure {
namespace {

constexpr u32 block = 128;
constexpr u32 chains = 8;
constexpr u32 steps_of_a_round = 32;
constexpr u32 rounds_of_a_thread = 64;

/// Enough chains to hide the latency of each. They stay near 1, and the sum is never `unlikely`.
template <class T>
void multiply_and_add(const Value<T>& factor, const Value<u32>& count, const Out<T>& sink) {
  constexpr T unlikely = -1;
  std::array<Var<T>, chains> values;
  for (u32 i = 0; i < chains; ++i) values.at(i) = cast<T>(thread_id() + i);
  const Value<T> term = 1 - factor;
  for_range(0U, count, [&](const auto& /*round*/) {
    for (u32 step = 0; step < steps_of_a_round * chains; ++step) {
      Var<T>& value = values.at(step % chains);
      value = fma(value, factor, term);
    }
  });
  Value<T> sum = 0;
  for (const Var<T>& value : values) sum += value;
  when(sum == unlikely, [&] { sink[0] = sum; });
}

template <class T>
double flops_of_kernel(Session& session) {
  static const Kernel kernel{
      {.block = block, .name = "probe_arithmetic", .bounds_checks = false},
      [](Value<T> factor, Value<u32> count, Out<T> sink) { multiply_and_add(factor, count, sink); }};
  const Array<T> sink(session.stream, 1);
  return 2.0 * block * rounds_of_a_thread * steps_of_a_round * chains /
         session.seconds_per_size([&](std::size_t blocks) {
           kernel(session.stream, {.blocks = blocks}, 0.999F, rounds_of_a_thread, sink);
         });
}

/// Normal numbers, since a card runs faster on zeros.
template <class T>
View<T> random_matrix(Stream& stream, std::size_t side) {
  const Array<float> floats(stream, {side, side});
  fill_normal(stream, floats, 0, 1, side);
  const View<T> matrix = Array<T>(stream, floats.shape());
  transform(stream, floats, matrix, std::identity());
  return matrix;
}

template <class T, class Result = T>
double flops_of_gemm(Session& session, std::size_t side, bool tf32 = false) {
  const View<T> a = random_matrix<T>(session.stream, side);
  const Array<Result> c(session.stream, a.shape());
  return 2 * std::pow(side, 3) /
         session.device_seconds([&] { gemm(session.stream, a, a.transpose(), c, {.tf32 = tf32}); });
}

/// Each warp multiplies the same factors into several sums, again and again.
template <class Factor, class T = Factor>
double flops_of_fragments(Session& session) {
  using Sum = typename FragmentC<Factor>::Sum;
  constexpr u32 area = fragment_size * fragment_size;
  static constexpr u32 sum_count = 4;
  constexpr u32 count = 1024;
  static constexpr u32 sinks = 256;
  static const Kernel kernel{
      {.block = block, .name = "probe_tensor_cores", .bounds_checks = false},
      [](In<T> factors, Value<u32> repeats, Out<Sum> sink) {
        const FragmentB<Factor> b(factors, fragment_size, Layout::column_major);
        std::vector<FragmentA<Factor>> a;
        std::vector<FragmentC<Factor>> sums(sum_count);
        for (u32 i = 0; i < sum_count; ++i) a.emplace_back(factors.from(i * area), fragment_size);
        for_range(0U, repeats, [&](const auto& /*round*/) {
          for (u32 i = 0; i < sum_count; ++i) sums[i].add_product(a[i], b);
        });
        // Under a test, the compiler could move the loop there too.
        const Out<Sum> mine =
            sink.from((block_id() % sinks * (block / warp_size()) + warp_id()) * (sum_count * area));
        for (u32 i = 0; i < sum_count; ++i) sums[i].store(mine.from(i * area), fragment_size);
      }};
  const View<T> factors = random_matrix<T>(session.stream, std::size_t{2} * fragment_size);
  const Array<Sum> sink(session.stream,
                        std::size_t{sinks} * (block / session.can().warp_size) * sum_count * area);
  const double warps = static_cast<double>(block) / session.can().warp_size;
  return 2.0 * area * fragment_size * sum_count * count * warps /
         session.seconds_per_size(
             [&](std::size_t blocks) { kernel(session.stream, {.blocks = blocks}, factors, count, sink); });
}

}  // namespace

/// A card takes a while to raise its clocks.
void warm_up(Session& session) {
  constexpr double seconds = 0.5;
  if (session.stream.device().info().kind >= DeviceKind::cpu) return;
  flops_of_kernel<float>(session);
  for (const double start = steady_seconds(); steady_seconds() < start + seconds;)
    flops_of_kernel<float>(session);
}

void measure_arithmetic(Session& session, DType type, const char* figure) {
  const bool doubles = type == DType::f64;
  if (doubles && !session.can().float64) fail(ErrorCode::unsupported, "it has no double precision");
  double flops = doubles ? flops_of_kernel<double>(session) : flops_of_kernel<float>(session);
  // The BLAS is far ahead of an evaluated kernel, but one that predates the processor can be behind a
  // compiled one.
  if (session.is_cpu()) {
    const std::size_t side = session.can().compute_units > 4 ? 2048 : 1024;
    flops =
        std::max(flops, doubles ? flops_of_gemm<double>(session, side) : flops_of_gemm<float>(session, side));
  }
  session.found.figures[figure] = 1e-9 * flops;
}

/// Fragments do not reach Hopper's fastest instructions, and the tiles of `gemm` do.
void measure_tensor_cores(Session& session, DType type, const char* figure) {
  constexpr std::size_t side = 4096;
  session.require_gpu("it has no tensor cores");
  const bool hopper = runtime::has_warpgroups(session.stream.device());
  if (type == DType::f8_e4m3 ? !hopper : !session.can().matrices.has(type))
    fail(ErrorCode::unsupported, "the library reaches no tensor cores for this type here");
  const auto flops = [&] {
    switch (type) {
      case DType::f8_e4m3: return flops_of_gemm<e4m3, bfloat16>(session, 2 * side);
      case DType::f16: return hopper ? flops_of_gemm<half>(session, side) : flops_of_fragments<half>(session);
      case DType::f32:
        return hopper ? flops_of_gemm<float>(session, side, true) : flops_of_fragments<tf32, float>(session);
      default: return flops_of_fragments<double>(session);
    }
  };
  session.found.figures[figure] = 1e-9 * flops();
}

/// Each thread does the same work, but neighbours do it at different times.
void measure_divergence(Session& session) {
  session.require_gpu("it has no warps");
  static const Kernel kernel{{.block = block, .name = "probe_divergence", .bounds_checks = false},
                             [](Value<float> factor, Value<u32> count, Value<u32> paths, Out<float> sink) {
                               for_range(0U, paths, [&](auto path) {
                                 when((thread_id() & (paths - 1)) == path, [&] {
                                   multiply_and_add(factor + cast<float>(path) * 1e-6F, count, sink);
                                 });
                               });
                             }};
  const Array<float> sink(session.stream, 1);
  std::vector<Probe::Point>& curve = session.found.curves["slowdown_by_paths"];
  double together = 0;
  for (u32 paths = 1; paths <= 32; paths *= 2) {
    const double seconds = session.seconds_per_size(
        [&](std::size_t blocks) { kernel(session.stream, {.blocks = blocks}, 0.999F, 8, paths, sink); });
    if (paths == 1) together = seconds;
    curve.push_back({static_cast<double>(paths), seconds / together});
  }
}

}  // namespace anywarp::measure
