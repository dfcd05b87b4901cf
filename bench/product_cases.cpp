// Matrix products, and the conversions to and from block-scaled FP8.

#include <fmt/core.h>

#include <numeric>

#include "data.hpp"
#include "tiled_product.hpp"

namespace bench {
namespace {

using aw::bfloat16;
using aw::e4m3;
constexpr std::size_t block = aw::scale_block_size;

template <class T>
Host<T> normal_values(std::size_t count, std::uint64_t seed, float deviation = 1) {
  return generate<T>(count, [=](std::size_t i) { return deviation * random_normal(i + (seed << 40)); });
}

/// The error in the Frobenius norm of `count` pairs of an actual and an expected value, relative to the
/// latter.
template <class Pair>
double relative_error(std::size_t count, Pair pair) {
  double errors = 0;
  double squares = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::pair<double, double> values = pair(i);
    errors += (values.first - values.second) * (values.first - values.second);
    squares += values.second * values.second;
  }
  return std::sqrt(errors / squares);
}

template <class T>
struct Factors {
  static constexpr bool scaled = aw::Float8<T>;

  explicit Factors(PeerProduct shape)
      : product(std::move(shape)), batch(product.batch), m(product.m), n(product.n), k(product.k) {
    constexpr float deviation = scaled ? 128 : 1;  // Quantised blocks reach 448.
    const auto scale = [](std::size_t i) { return (2 + random_float(i)) / 256; };
    product.a = (a = normal_values<T>(batch * m * k, 1, deviation))->data();
    product.b = (b = normal_values<T>(batch * n * k, 2, deviation))->data();
    if (!scaled) return;
    product.a_scales = (a_scales = generate<float>(k / block * m, scale))->data();
    product.b_scales = (b_scales = generate<float>((n + block - 1) / block * (k / block), scale))->data();
  }

  /// Of an element of C, in the order in which they are stored.
  double exact(std::size_t place) const {
    const std::size_t matrix = place / (m * n);
    const std::size_t row = place / n % m;
    const std::size_t column = place % n;
    double sum = 0;
    for (std::size_t i = 0; i < k; ++i) {
      double term = (*a)[matrix * m * k + (product.a_along_k ? row * k + i : i * m + row)];
      term *= (*b)[matrix * n * k + (product.b_along_k ? column * k + i : i * n + column)];
      if (scaled)
        term =
            term * (*a_scales)[i / block * m + row] * (*b_scales)[column / block * (k / block) + i / block];
      sum += term;
    }
    return sum;
  }

  auto upload(aw::Stream& stream) const {
    const auto matrix = [&]<class U>(const Host<U>& host, std::size_t rows, bool row_major) {
      const aw::View<U> flat = aw::upload(stream, *host);
      const std::size_t columns = flat.size() / batch / rows;
      return row_major ? flat.reshape({batch, rows, columns})
                       : flat.reshape({batch, columns, rows}).matrix_transpose();
    };
    std::pair values(matrix(a, m, product.a_along_k), matrix(b, k, !product.b_along_k));
    if constexpr (scaled) {
      return std::pair(aw::Scaled{values.first, matrix(a_scales, m, false)},
                       aw::Scaled{values.second, matrix(b_scales, k / block, false)});
    } else {
      return values;
    }
  }

  PeerProduct product;
  std::size_t batch;
  std::size_t m;
  std::size_t n;
  std::size_t k;
  Host<T> a;
  Host<T> b;
  Host<float> a_scales;
  Host<float> b_scales;
};

using MakePeer = Peer (*)(const PeerProduct&, const aw::Device&);

Peer make_cublas_peer(const PeerProduct& product, const aw::Device& device) {
  return make_peer(product, device.info().name);
}

/// A sample of the results is held against sums in double, and all of them against the peer's. `Users` is the
/// example's kernel, where that takes the place of `gemm`.
template <class T, class Result = T, class Users = void>
Workload product(const PeerProduct& shape, double tolerance, MakePeer make = make_cublas_peer) {
  constexpr std::size_t samples = 4096;
  const Factors<T> host(shape);
  const auto trial = [=](aw::Stream& stream) {
    const auto factors = host.upload(stream);
    const aw::View<Result> c = aw::Array<Result>(stream, {host.batch, host.m, host.n});
    const auto check = [=, &stream] {
      const std::vector<Result> ours = aw::download(stream, c);
      return relative_error(samples, [&](std::size_t i) {
               const std::size_t place = random_bits(i) % ours.size();
               return std::pair(ours[place], host.exact(place));
             }) <= tolerance;
    };
    const auto agrees_with = [=, &stream](const Peer& peer) {
      const std::vector<Result> ours = aw::download(stream, c);
      std::vector<Result> theirs(ours.size());
      peer.download(theirs.data());
      return relative_error(ours.size(), [&](std::size_t i) { return std::pair(ours[i], theirs[i]); }) <=
             2 * tolerance;
    };
    std::function<void()> run = [=, &stream, tf32 = shape.type == "tf32"] {
      aw::gemm(stream, factors.first, factors.second, c, {.tf32 = tf32});
    };
    if constexpr (!std::is_void_v<Users>) {
      run = [&stream, users = Users(stream.device()), a = factors.first.at(0), b = factors.second.at(0),
             to = c.at(0)] { users(stream, a, b, to); };
    }
    return Trial{.run = run, .check = check, .agrees_with = agrees_with};
  };
  return {trial, [=](const aw::Device& device) { return make(host.product, device); }};
}

Workload product_of_its_type(const PeerProduct& shape) {
  // Rounding errors, those of the reference among them, grow with the root of K.
  const double growth = std::sqrt(std::max(shape.k / 8192.0, 1.0));
  if (shape.type == "f64") return product<double>(shape, 1e-14 * growth);
  if (shape.type == "f32") return product<float>(shape, 1e-5 * growth);
  if (shape.type == "tf32") return product<float>(shape, 1e-3);
  if (shape.type == "f16") return product<aw::half>(shape, 5e-4);
  if (shape.type == "bf16") return product<bfloat16>(shape, 3e-3);
  return product<e4m3, bfloat16>(shape, 3e-3);
}

/// Between bf16 and E4M3, beside a copy that moves as many bytes.
Workload conversion(std::size_t side, aw::ScaleBlock blocks, bool quantises) {
  const auto input = normal_values<bfloat16>(side * side, 1);
  const auto trial = [=](aw::Stream& stream) {
    const aw::View<bfloat16> numbers = aw::upload(stream, *input).reshape({side, side});
    const aw::View<bfloat16> restored = aw::Array<bfloat16>(stream, {side, side});
    const aw::Scaled<e4m3> scaled = aw::quantise(stream, numbers, blocks);
    aw::fill(stream, restored, 0);
    if (quantises) aw::fill(stream, scaled.values, 0);
    return Trial{
        [=, &stream] {
          quantises ? aw::quantise(stream, numbers, scaled) : aw::dequantise(stream, scaled, restored);
        },
        [=, &stream] {
          if (quantises) aw::dequantise(stream, scaled, restored);
          const std::vector<bfloat16> ours = aw::download(stream, restored);
          return relative_error(ours.size(),
                                [&](std::size_t i) { return std::pair(ours[i], (*input)[i]); }) <= 0.03;
        }};
  };
  return {trial, peer_on("copy/f32", random_values<float>(side * side * 3 / 8, 1))};
}

}  // namespace

void report_promotion(const aw::Device& device) {
  const Factors<e4m3> host({"fp8", 128, 128, 16384});
  const auto exact = generate<double>(host.m * host.n, [&](std::size_t i) {
    return std::inner_product(host.a->begin() + i / host.n * host.k,
                              host.a->begin() + (i / host.n + 1) * host.k,
                              host.b->begin() + i % host.n * host.k, 0.0);
  });
  for (const int promote : {1, 0}) {
    const aw::Tuning knobs{{"hopper_gemm.promote", promote}, {"hopper_gemm.pieces", 1}};
    aw::Stream stream(aw::Device::open(device.info().id, {.tuning = knobs}));
    const auto [a, b] = host.upload(stream);
    const aw::Array<float> c(stream, {1, host.m, host.n});
    aw::gemm(stream, a.values, b.values, c);
    const std::vector<float> ours = aw::download(stream, c);
    fmt::print("{}: E4M3 at K = {} {} promotion has a relative error of {:.2e}\n", device.info().id, host.k,
               promote != 0 ? "with" : "without",
               relative_error(ours.size(), [&](std::size_t i) { return std::pair(ours[i], (*exact)[i]); }));
  }
}

void add_drawn_product_cases(std::vector<Case>& cases, std::uint64_t seed) {
  std::uint64_t draws = seed << 32;
  const auto uniform = [&](int least, int most) {
    return least + static_cast<int>(random_bits(draws++) % (most - least + 1));
  };
  // Each doubling is as likely as any other.
  const auto spread = [&](int least, int most, int unit = 1) {
    const double exponent = (random_float(draws++) + 1) / 2;
    return static_cast<int>(std::lround(least * std::pow(1.0 * most / least, exponent) / unit)) * unit;
  };
  const auto one_of = [&](std::initializer_list<const char*> types) {
    return types.begin()[uniform(1, types.size()) - 1];
  };
  const auto add = [&](std::string_view kind, PeerProduct shape) {
    shape.b_along_k = uniform(0, 1) == 1;
    const std::string batch = shape.batch > 1 ? fmt::format("{}x", shape.batch) : "";
    cases.push_back({fmt::format("drawn-{}-{}/{}/{}{}x{}x{}", kind, shape.b_along_k ? "nt" : "nn", shape.type,
                                 batch, shape.m, shape.n, shape.k),
                     false, [=] { return product_of_its_type(shape); }});
  };
  for (int i = 0; i < 16; ++i)
    add("rows", {one_of({"bf16", "f16", "bf16", "tf32", "f32"}), spread(1, 8192), spread(512, 8192, 64),
                 spread(512, 8192, 64)});
  for (int i = 0; i < 8; ++i) {
    PeerProduct shape{one_of({"bf16", "f16", "f32"}), spread(8, 128, 8), spread(8, 128, 8),
                      spread(8, 128, 8)};
    shape.batch = spread(64, 8192);
    add("batch", shape);
  }
  for (int i = 0; i < 8; ++i) {
    PeerProduct shape{one_of({"bf16", "f32", "f64"}), spread(1 << 14, 1 << 19), spread(8, 128, 8),
                      spread(8, 128, 8)};
    if (i % 4 == 3) std::swap(shape.m, shape.k);
    add("thin", shape);
  }
  for (int i = 0; i < 12; ++i)
    add("float", {"f32", uniform(500, 2000), uniform(500, 2000), uniform(500, 2000)});
}

void add_product_cases(std::vector<Case>& cases) {
  const auto add = [&](const PeerProduct& shape, std::string_view family = "gemm") {
    const bool cube = shape.m == shape.n && shape.n == shape.k;
    const std::string size =
        cube ? fmt::format("{}", shape.m) : fmt::format("{}x{}x{}", shape.m, shape.n, shape.k);
    cases.push_back({fmt::format("{}/{}/{}", family, shape.type, size), family == "cpu/gemm",
                     [=] { return product_of_its_type(shape); }});
  };
  for (const char* type : {"f32", "f64", "tf32", "f16", "bf16"}) {
    for (const int side : {1024, 4096, 8192}) add({type, side, side, side});
    add({type, 4095, 4097, 4099});
  }
  for (const char* type : {"f32", "bf16"}) {
    add({type, 4096, 4096, 4096, true, false}, "gemm-nn");
    add({type, 4096, 4096, 4096, false, false}, "gemm-tn");
    add({type, 4096, 4096, 4096, false, true}, "gemm-tt");
    add({type, 1, 16384, 16384});
    add({type, 1, 16384, 16384, true, false}, "gemm-nn");
    add({type, 64, 64, 1 << 20});
    add({type, 2048, 2048, 2048}, "cpu/gemm");
  }
  const auto add_users = [&]<class T, class Stored = typename TiledProduct<T>::Stored>(T, const char* type,
                                                                                       double tolerance) {
    cases.push_back({fmt::format("gemm-example/{}/4096", type), false, [=] {
                       return product<Stored, Stored, TiledProduct<T>>({type, 4096, 4096, 4096}, tolerance);
                     }});
  };
  add_users(0.0, "f64", 1e-14);
  add_users(0.0F, "f32", 1e-5);
  add_users(aw::tf32(), "tf32", 1e-3);
  add_users(bfloat16(), "bf16", 3e-3);
  for (const int m : {64, 128, 4096}) {
    for (const auto& [n, k] :
         {std::pair(2112, 7168), {24576, 1536}, {32768, 512}, {7168, 16384}, {4096, 7168}, {7168, 2048}})
      add({"fp8", m, n, k});
  }
  for (const int side : {512, 4096}) {
    cases.push_back({fmt::format("gemm-clblast/f32/{}", side), false,
                     [=] { return product<float>({"f32", side, side, side}, 1e-5, make_clblast_peer); }});
  }
  for (const auto& [name, blocks] : {std::pair("row", aw::ScaleBlock::row),
                                     {"column", aw::ScaleBlock::column},
                                     {"square", aw::ScaleBlock::square}}) {
    for (const bool quantises : {true, false}) {
      cases.push_back({fmt::format("{}quantise-{}/bf16/16384", quantises ? "" : "de", name), false,
                       [quantises, which = blocks] { return conversion(16384, which, quantises); }});
    }
  }
}

}  // namespace bench
