// Seeded random kernels must give the evaluator's results. They are free of races, so only one is right.

#include <deque>

#include "support/on_device.hpp"

namespace {

DEVICE_SUITE(RandomKernels);

/// The arrays and numbers of a random kernel.
struct RandomKernelParameters {
  aw::In<u8> bytes;
  aw::In<u32> words;
  aw::In<u64> longs;
  aw::Out<u32> own_words;
  aw::Out<u16> own_shorts;
  aw::Out<u32> counters;
  aw::Value<u32> small;
  aw::Value<u32> near_wrap;
};

/// Traces one random kernel.
class KernelWriter {
 public:
  static constexpr u32 input_size = 4096;
  static constexpr u32 counter_count = 16;
  /// Each thread stores to places of its own, in so many rows that are this wide for each thread.
  static constexpr u32 rows = 6;
  static constexpr u32 widest = 5;

  KernelWriter(u64 seed, const RandomKernelParameters& given, u32 threads)
      : bits_(seed),
        given_(given),
        threads_(threads),
        has_barriers_(pick(2) == 0),
        id_(aw::cast<u32>(aw::global_id()) +
            aw::block_id(aw::Axis::y) * aw::block_count() * aw::block_size()),
        values_{
            id_, id_, aw::thread_id(), aw::lane_id(), aw::block_id(), given.small, given.near_wrap + id_} {}

  void write() {
    if (!has_barriers_ && pick(2) == 0) aw::when(id_ >= threads_ - given_.small, aw::stop);
    for (u32 i = 0; i < 4; ++i) own_[i] = id_ + i;
    write_scope({.converged = has_barriers_}, 10);
    given_.own_words[id_] = sum_;
  }

 private:
  using U = aw::Value<u32>;

  struct Place {
    unsigned depth = 0;
    bool in_loop = false;
    /// Whether the whole block gets here, so that barriers and warp operations may stand.
    bool converged = false;
  };

  u32 pick(std::size_t count) { return static_cast<u32>(bits_() % count); }
  void observe(const U& value) { sum_ = sum_ * 31U + value; }

  U operand() {
    if (!variables_.empty() && pick(3) == 0) return variables_[pick(variables_.size())];
    return values_[pick(values_.size())];
  }

  U same_in_block() {
    constexpr std::array<u32, 10> numbers{1, 2, 3, 4, 7, 15, 16, 64, 100, 255};
    if (pick(3) != 0) return numbers[pick(numbers.size())];
    return pick(2) == 0 ? given_.small : aw::block_id() + given_.small;
  }

  /// Mostly what indices are made of, since the compiler keeps those in scalars.
  U expression() {
    const U a = operand();
    const U b = pick(3) == 0 ? operand() : same_in_block();
    const auto as_signed = [](const U& x) { return aw::cast<i32>(x); };
    switch (pick(18)) {
      case 0: return a + b;
      case 1: return a - b;
      case 2: return b - a;
      case 3: return a * b;
      case 4: return a / b;
      case 5: return a % b;
      case 6: return as_signed(a) / as_signed(b);
      case 7: return as_signed(a - 50U) % as_signed(b);
      case 8: return min(a, b);
      case 9: return max(as_signed(a - 20U), as_signed(b));
      case 10: return a >> pick(9);
      case 11: return a << pick(3);
      case 12: return a & b;
      case 13: return select(condition(), a, b);
      case 14: return (aw::cast<u64>(a) + b) >> (pick(2) == 0 ? 32 : 0);
      case 15: return aw::cast<i64>(as_signed(a)) >> (pick(2) == 0 ? 32 : 5);
      case 16: return aw::cast<float>(a) * 0.37F;
      default: return ~a ^ b;
    }
  }

  aw::Value<bool> condition() {
    const U a = operand();
    const U b = same_in_block();
    switch (pick(6)) {
      case 0: return a < b;
      case 1: return aw::cast<i32>(a) > aw::cast<i32>(b);
      case 2: return b <= a;
      case 3: return (a & 3U) == pick(4);
      case 4: return a < operand();
      default: return a * 2654435761U >= 1U << 30;
    }
  }

  void write_load() {
    const u32 kind = pick(5);
    const U start = pick(4) == 0 ? threads_ - id_ : expression() * (1 + pick(widest));
    const auto load = [&](const U& index) -> U {
      if (kind == 0) return given_.bytes[index];
      if (kind == 1) return given_.longs[index] >> 20;
      if (kind == 2) return given_.words[index];
      if (kind == 3) return given_.words.load_vector<2>(index / 2U * 2U)[1];
      const auto four = given_.words.load_vector<4>(index * 4U % input_size);
      return four[0] + 3U * four[1] + 5U * four[2] + 7U * four[3];
    };
    if (pick(2) == 0) {
      values_.push_back(load(start % input_size));
      observe(values_.back());
    } else {
      aw::when(start < input_size, [&] { observe(load(start)); });
    }
  }

  /// Each row has one layout, so that no two threads share a place.
  void write_store() {
    const u32 row = 1 + pick(rows - 1);
    const U first = row * widest * threads_;
    const U value = operand();
    if (row == 4 && pick(2) == 0)
      return given_.own_words.store_vector(first + 4U * id_, std::array{value, id_, ~value, id_});
    const U place = first + (row == rows - 1 ? threads_ - 1 - id_ : id_ * row + pick(row));
    if (pick(2) == 0) {
      given_.own_shorts[place] = value;
    } else if (pick(2) == 0) {
      given_.own_words[place] = value;
    } else {
      observe(atomic_add(given_.own_words[place], value));
    }
  }

  void write_collective() {
    const U value = operand();
    switch (pick(6)) {
      case 0: return values_.push_back(aw::shuffle(value, operand()));
      case 1: return values_.push_back(aw::ballot(condition()) % 251U);
      case 2: return values_.push_back(aw::block_inclusive_scan(value, aw::plus));
      case 3: return values_.push_back(aw::block_reduce(value, aw::maximum));
      default: break;
    }
    const aw::Shared<u32> exchange(aw::block_size());
    aw::sync_block();
    exchange[aw::thread_id()] = value;
    aw::sync_block();
    aw::when(condition(), [&] { atomic_add(exchange[expression() % aw::block_size()], operand()); });
    aw::sync_block();
    values_.push_back(exchange[expression() % aw::block_size()]);
    observe(values_.back());
  }

  void write_branch(Place place) {
    const bool is_uniform = pick(3) == 0;
    place.converged &= is_uniform;
    place.in_loop &= !place.converged;
    aw::Branch branch =
        aw::when(is_uniform ? (same_in_block() & 1U) == 0U : condition(), [&] { write_scope(place, 3); });
    if (pick(2) == 0) std::move(branch).otherwise([&] { write_scope(place, 3); });
  }

  void write_loop(Place place) {
    const bool is_uniform = pick(2) == 0;
    place.converged &= is_uniform;
    place.in_loop = !place.converged;
    const U first = is_uniform || pick(2) == 0 ? U(0) : id_;
    const U rounds = (is_uniform ? same_in_block() : expression()) % 5U;
    aw::for_range(first, first + rounds, [&](const U& i) {
      values_.push_back(i);
      write_scope(place, 4);
      values_.pop_back();
    });
  }

  void write_exit(const Place& place) {
    const u32 kind = pick(5);
    if (!place.in_loop && (has_barriers_ || kind > 0)) return;
    aw::when(pick(4) == 0 ? same_in_block() > 9U : condition(), [&] {
      if (kind == 0 && !has_barriers_) {
        given_.own_words[id_] = sum_;
        return aw::stop();
      }
      kind % 2 == 0 ? aw::break_loop() : aw::continue_loop();
    });
  }

  void write_statement(Place place) {
    const u32 kind = pick(16);
    if (kind < 2) return values_.push_back(expression());
    if (kind == 2) return void(variables_.emplace_back(expression()));
    if (kind < 5 && !variables_.empty()) {
      aw::Var<u32>& variable = variables_[pick(variables_.size())];
      variable = pick(2) == 0 ? expression() : variable + same_in_block();
      return;
    }
    if (kind < 6) return observe(expression());
    if (kind < 8) return write_load();
    if (kind == 8) return write_store();
    if (kind == 9) {
      own_[expression() % 4U] = operand();
      return observe(own_[expression() % 4U]);
    }
    if (kind == 10) return void(atomic_add(given_.counters[expression() % counter_count], operand()));
    if (kind == 11) return place.converged ? write_collective() : write_exit(place);
    if (kind == 12 || ++place.depth > 3) return write_exit(place);
    kind == 13 ? write_branch(place) : write_loop(place);
  }

  void write_scope(const Place& place, unsigned statements) {
    const std::size_t outer_values = values_.size();
    const std::size_t outer_variables = variables_.size();
    for (unsigned i = 0; i < statements; ++i) write_statement(place);
    observe(operand());
    while (values_.size() > outer_values) values_.pop_back();
    while (variables_.size() > outer_variables) variables_.pop_back();
  }

  std::mt19937_64 bits_;
  const RandomKernelParameters& given_;
  const u32 threads_;
  const bool has_barriers_;
  const U id_;
  std::deque<U> values_;
  std::deque<aw::Var<u32>> variables_;
  aw::Var<u32> sum_ = 0U;
  const aw::Local<u32> own_{4};
};

std::vector<u32> run_random_kernel(const aw::Device& device, u64 seed) {
  constexpr std::array<u32, 6> block_sizes{1, 24, 64, 64, 100, 128};
  const u32 block = block_sizes[seed % block_sizes.size()];
  const u32 threads = 6 * block;
  const aw::Kernel kernel{
      {.block = block},
      [&](aw::In<u8> bytes, aw::In<u32> words, aw::In<u64> longs, aw::Out<u32> own_words,
          aw::Out<u16> own_shorts, aw::Out<u32> counters, aw::Value<u32> small, aw::Value<u32> near_wrap) {
        const RandomKernelParameters given{bytes,      words,    longs, own_words,
                                           own_shorts, counters, small, near_wrap};
        KernelWriter(seed, given, threads).write();
      }};
  aw::Stream stream(device);
  std::mt19937_64 bits(seed);
  const auto input = [&]<class T>(T) {
    std::vector<T> values(KernelWriter::input_size);
    std::ranges::generate(values, [&] { return static_cast<T>(bits()); });
    return aw::upload(stream, values);
  };
  const std::size_t own = std::size_t{KernelWriter::rows} * KernelWriter::widest * threads;
  const auto bytes = input(u8{});
  const auto words = input(u32{});
  const auto longs = input(u64{});
  const auto own_words = aw::upload(stream, std::vector<u32>(own));
  const auto own_shorts = aw::upload(stream, std::vector<u16>(own));
  const auto counters = aw::upload(stream, std::vector<u32>(KernelWriter::counter_count));
  // Some warps' ids then wrap, as unsigned or as signed numbers.
  const u32 near_wrap = (seed % 4 < 2 ? 0U : 1U << 31) - 37;
  kernel(stream, {.blocks = {3, 2}}, bytes, words, longs, own_words, own_shorts, counters,
         static_cast<u32>(seed % 41), near_wrap);

  std::vector<u32> results = aw::download(stream, own_words);
  std::ranges::copy(aw::download(stream, own_shorts), std::back_inserter(results));
  std::ranges::copy(aw::download(stream, counters), std::back_inserter(results));
  return results;
}

TEST_P(RandomKernels, AgreeWithTheEvaluator) {
  if (device.info().api == aw::Api::cpu && !can().serial_warps) GTEST_SKIP() << "this is the evaluator";
  if (is_software()) GTEST_SKIP() << "its compiler takes too long";
  const aw::Device oracle =
      aw::Device::open("cpu", {.restrictions = {.warp_size = can().warp_size, .compiler = false}});
  // Each width takes other kernels.
  const u64 first = u64{can().warp_size} << 32;
  for (u64 seed = first; seed < first + std::stoul(setting("ANYWARP_RANDOM_KERNELS", "60")); ++seed)
    ASSERT_TRUE(same(run_random_kernel(device, seed), run_random_kernel(oracle, seed))) << "seed " << seed;
}

}  // namespace
