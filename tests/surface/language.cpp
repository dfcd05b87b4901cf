// The kernel language, as host.cpp has the host's calls.

#include <anywarp/anywarp.hpp>
#include <anywarp/lang/special.hpp>

#include "surface.hpp"

namespace surface {

using Float = aw::Value<float>;
using Word = aw::Value<std::uint32_t>;
using Wide = aw::Value<std::uint64_t>;
using Truth = aw::Value<bool>;

void numbers(const Float& x, const Word& n) {
  all_are<Float>(x + 1, x - 1, x * 2, x / 2, -x, min(x, 1), max(x, 1), clamp(x, 0, 1), abs(x), floor(x),
                 ceil(x), trunc(x), rint(x), sqrt(x), rsqrt(x), exp(x), exp2(x), log(x), log2(x), pow(x, 2),
                 sin(x), cos(x), tan(x), asin(x), acos(x), atan(x), atan2(x, 1), tanh(x), log10(x),
                 fmod(x, 2), hypot(x, 1), fma(x, x, 1), copysign(1.0F, x), select(x < 1, x, 0),
                 aw::cast<float>(n), aw::bit_cast<float>(n));
  namespace fast = aw::fast;
  all_are<Float>(fast::min(x, 1), fast::max(x, 1), fast::divide(x, 2), fast::rsqrt(x), fast::exp(x),
                 fast::exp2(x), fast::log(x), fast::log2(x), fast::sin(x), fast::cos(x));
  all_are<Word>(n % 2, n & 1, n | 1, n ^ 1, ~n, n << 1, n >> 1, popcount(n), countl_zero(n), countr_zero(n),
                bit_reverse(n), mul_high(n, n));
  all_are<Truth>(x == 1, x != 1, x <= 1 && x >= 0, x > 1 || !(x < 1), isnan(x), isinf(x), isfinite(x),
                 signbit(x));
  const aw::Vec3 v{x, x, x};
  const aw::Complex z{x, x};
  all_are<aw::Vec3<Float>>(v + v, v - x * v, v * x, x * v, cross(v, v));
  all_are<aw::Complex<Float>>(z + z, z - conj(z), z * z, z * x, conj(z));
  all_are<Float>(dot(v, v), norm(z));
}

void functions(const Float& x, const Word& n) {
  all_are<Float>(sign(x), floor_divide(x, 2), floor_remainder(x, 2), power(x, 2), fmin(x, 1), fmax(x, 1),
                 cbrt(x), expm1(x), log1p(x), sinh(x), cosh(x), asinh(x), acosh(x), atanh(x), deg2rad(x),
                 rad2deg(x), logaddexp(x, 1), logaddexp2(x, 1), heaviside(x, 0.5), nextafter(x, 0),
                 spacing(x), ldexp(x, n), frexp(x).first, modf(x).second);
  all_are<Word>(sign(n), floor_divide(n, 2), floor_remainder(n, 2), power(n, 2), gcd(n, 6), lcm(n, 6));
  all_are<Float>(erf(x), erfc(x), erfcx(x), erfinv(x), erfcinv(x), ndtr(x), log_ndtr(x), ndtri(x), gamma(n),
                 gammaln(x), rgamma(x), digamma(x), beta(x, 2), betaln(x, 2), expit(x), log_expit(x),
                 logit(x), entr(x), rel_entr(x, 0.5), xlogy(n, x), xlog1py(n, x));
  const aw::Complex z{x, x};
  all_are<aw::Complex<Float>>(z / sqrt(z), pow(z, z), sign(z), reciprocal(z), sqrt(z), exp(z), exp2(z),
                              expm1(z), log(z), log2(z), log10(z), log1p(z), sin(z), cos(z), tan(z), asin(z),
                              acos(z), atan(z), sinh(z), cosh(z), tanh(z), asinh(z), acosh(z), atanh(z));
  all_are<Float>(abs(z));
}

void control(const Truth& test) {
  aw::Var<float> sum = 0;
  aw::when(test, [&] { sum += 1; }).otherwise(aw::stop);
  aw::loop(aw::break_loop, {.unroll = true});
  aw::while_loop([&] { return test; }, aw::continue_loop, {});
  aw::for_range(0, 2, [](auto) {});
  aw::for_range(0, 2, 1, [](auto) {}, {});
  aw::printf("%f", sum);
  aw::check(test, "a");
}

void threads(const Float& x, const Word& n) {
  all_are<Word>(aw::thread_id(), aw::block_id(aw::Axis::y), aw::block_count(), aw::thread_rank(),
                aw::lane_id(), aw::warp_id(), aw::block_rank(n, 4));
  all_are<Wide>(aw::global_id(), aw::grid_size(), aw::ballot(x < 1), aw::warp_match(n, 4));
  all_are<unsigned>(aw::block_size(), aw::block_threads(), aw::warp_size(), aw::capabilities().warp_size);
  all_are<Truth>(aw::warp_any(x < 1), aw::warp_all(x < 1));
  all_are<Float>(aw::shuffle(x, n), aw::shuffle_up(x, n), aw::shuffle_down(x, n), aw::shuffle_xor(x, n),
                 aw::warp_reduce(x, add), aw::warp_inclusive_scan(x, add),
                 aw::warp_exclusive_scan(x, aw::plus), aw::warp_exclusive_scan(x, add, 0),
                 aw::block_reduce(x, add), aw::block_inclusive_scan(x, add),
                 aw::block_exclusive_scan(x, aw::plus), aw::block_exclusive_scan(x, add, 0));
  aw::sync_block();
  aw::sync_warp();
  aw::fence(aw::Scope::block);
}

void spans(const aw::In<float>& in, const aw::Out<float>& out, const aw::Out<std::uint32_t>& words) {
  const aw::Shared<float> shared{4};
  const aw::Local<float> local{4};
  const aw::Constant<float> constant{1.0F};
  shared[0] = in[0] + local[0] + constant[0];
  out.from(1).store(0, in.load(0));
  out.store_vector(0, in.load_vector<4>(0));
  in.prefetch(0);
  all_are<Wide>(in.size());
  all_are<Truth>(in.is_aligned(0));
  all_are<Word>(atomic_load(words[0], {}), atomic_add(words[0], 1, {}), atomic_min(words[0], 1),
                atomic_max(words[0], 1), atomic_and(words[0], 1), atomic_or(words[0], 1),
                atomic_xor(words[0], 1), atomic_exchange(words[0], 1),
                atomic_compare_exchange(words[0], 0, 1));
  atomic_store(words[0], 1, {});

  const aw::Tile<float> tile = aw::block_load(in, 0, 4, 0);
  all_are<aw::Tile<float>>(aw::block_inclusive_scan(tile, add), aw::block_exclusive_scan(tile, aw::plus),
                           aw::block_exclusive_scan(tile, add, 0), tile.map(same));
  all_are<Float>(tile[0], aw::block_reduce(tile, add));
  all_are<unsigned>(tile.items(), tile.size());
  all_are<Word>(tile.position(0), aw::block_rank(aw::block_load(words, 0, 4, 0), 4)[0]);
  aw::block_store(out, 0, tile);

  aw::Random random(1, 2, 3);
  all_are<Float>(random.uniform(), random.normal(), random.uniform<float, 2>()[0],
                 random.normal<float, 2>()[0], aw::Sampler(in)(0.5F), aw::Sampler(in, 2, 2)(0.5F, 0.5F));
  all_are<aw::RandomBlock>(aw::philox(random.bits(), {0, 1}));
}

void fragments(const aw::In<aw::half>& in, const aw::Out<float>& out) {
  const aw::FragmentA<aw::half> a(in, aw::fragment_size);
  const aw::FragmentB<aw::half> b(in, 16, aw::Layout::column_major);
  aw::FragmentC<aw::half> c;
  c.load(out, 16);
  c.add_product(a, b);
  c.update(same);
  c.store(out, 16);
}

void tiles(const aw::InMatrix<aw::half>& in, const aw::InMatrix<float>& scales,
           const aw::OutMatrix<float>& out) {
  all_are<Word>(in.count(), in.rows(), in.columns(), out.count(), out.rows(), out.columns());
  all_are<Float>(scales(0, 0), out(0, 0));
  const auto tile = in.at(0).tile(0, 0, {.rows = 16, .columns = 16});
  all_are<aw::SharedTile<aw::half>>(tile, tile.transpose(), in.gather(same, 0, {16, 16}));

  aw::Accumulator<float> sum(16, 16);
  all_are<aw::TileShape>(tile.shape(), sum.shape());
  all_are<aw::Accumulator<float>>(sum.map(same), sum.map(add, tile), sum.reduce_rows(aw::maximum));
  all_are<aw::Accumulator<std::int32_t>>(sum.map([](auto x) { return x > 0; }).reduce_rows(aw::plus));
  static_assert(std::is_same_v<decltype(aw::Position::row), aw::Value<std::int32_t>>);
  static_assert(std::is_swappable_v<aw::Accumulator<float>>);
  sum = aw::Accumulator<float>({16, 16}, 1.0F);
  sum.add_product(aw::Accumulator<float>(sum.shape()), tile);
  sum.add_scaled_product(tile, tile, scales.tile(0, 0, {16, 1}), scales.tile(0, 0, {1, 16}));
  sum.update(add, tile);
  sum.for_each([&](auto x, aw::Position at) { out.store(at.row, at.column, x); });
  aw::pipeline(
      0, 64, 16, [&](auto k) { return std::tuple{in.tile(0, k, {16, 16}), in.tile(k, 0, {16, 16})}; },
      [&](auto left, auto right, auto /*k*/) { sum.add_product(left, right); },
      aw::StageOptions{.stages = 2});
  out.at(0).first_rows(8).store(0, 0, sum);
  out.store(0, 0, sum, add, tile);
}

void launches_with_matrices(aw::Stream& stream, const aw::View<float>& matrix) {
  const aw::ProductTile tile = aw::preferred_tile<aw::tf32>(stream.device());
  all_are<aw::ProductTile>(aw::preferred_tile(stream.device(), aw::DType::f32, true));
  all_are<unsigned>(tile.rows, tile.columns, tile.depth, tile.threads);
  static_assert(std::is_same_v<aw::SharedTile<aw::tf32>::element_type, float>);
  const aw::Kernel kernel{{.block = tile.threads}, [](aw::InMatrix<aw::tf32>, aw::OutMatrix<float>) {}};
  kernel(stream, {.blocks = 1}, matrix.transpose(), matrix);
}

void trees(aw::Stream& stream, const aw::Bvh& tree) {
  const aw::Kernel kernel{{.block = {8, 4}}, [](aw::InBvh bvh, aw::In<aw::Ray<float>> rays, Float far) {
                            const aw::Ray<Float> ray = rays[0];
                            all_are<aw::Hit<Float>>(bvh.closest_hit(ray, {.max_distance = far}));
                            all_are<Truth>(bvh.any_hit(ray, {}));
                            all_are<aw::Nearest<Float>>(bvh.closest_point(ray.origin, {.max_distance = far}));
                            bvh.for_each_overlap({ray.origin, ray.origin}, [](auto) {});
                            bvh.for_each_along(ray, [](auto, aw::Var<float>&) {}, {});
                          }};
  kernel(stream, {.threads = 32}, tree, aw::View<aw::Ray<float>>{}, 1.0F);
}

}  // namespace surface
