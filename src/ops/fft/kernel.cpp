// A pass on a device. The first stage reads memory and the last writes it, so numbers cross shared memory
// only between stages.

#include "anywarp/fft.hpp"
#include "ops/common/trial.hpp"
#include "ops/fft/pass.hpp"

namespace anywarp::ops::fourier {
namespace {

struct Knobs {
  /// The most threads. Each holds about 16 numbers.
  int block = 512;
  /// The numbers that a block takes where lines are short.
  int tile = 2048;
  /// Where a line's numbers lie apart, a block takes neighbouring lines that span at least so many bytes.
  int run_bytes = 64;
  /// Registers are held down until so many threads fit a multiprocessor, or half as many for doubles.
  int resident_threads = 0;
};

Trial trial(Stream& stream, std::size_t count) {
  const View<float> input = Array<float>(stream, {ceil_div(count, 1024), 1024, 2});
  const View<float> output = Array<float>(stream, input.shape());
  fill_uniform(stream, input, -1, 1, 1);
  return {[=, &stream] { fft(stream, input.rows_as<Complex<float>>(), output.rows_as<Complex<float>>()); },
          {output.raw()}};
}

const runtime::TuningTable<Knobs> tuning{
    "fft",
    {"ifft", "rfft", "irfft"},
    trial,
    {{"block", &Knobs::block, 32, 1024},
     {"tile", &Knobs::tile, 256, 16384, {1024, 2048, 4096}},
     {"run_bytes", &Knobs::run_bytes, 16, 256},
     {"resident_threads", &Knobs::resident_threads, 0, 2048, {0, 1024}}},
    {{"nvidia", {.run_bytes = 32}}, {"software", {.block = 64, .tile = 1024}}},
};

struct Tile {
  u32 length;
  u32 lines;
  Stages stages;
  /// Whether neighbouring threads take neighbouring lines as they read, and as they write.
  u32 reads_across;
  u32 writes_across;
  u32 follows_a_pass;

  /// A word of padding in every 32, and lines that start in different banks.
  u32 pitch() const {
    const u32 padded = length + (length - 1) / 32;
    return length < 32 ? padded | 1 : round_up(padded, 32U) + std::max(32 / lines, 1U) % 32;
  }
};

template <class T>
class Block {
  using U = Value<u32>;
  using Number = Complex<Value<T>>;

 public:
  struct Arguments {
    In<T> input;
    Out<T> output;
    In<T> twiddles;
    In<Complex<T>> roots;
    U low_bits, lines, input_stride, output_stride, inner;
    Value<T> sign_before, real_scale, imag_scale;
  };

  Block(const Tile& tile, const Arguments& arguments)
      : tile_(tile), arguments_(arguments), staged_(tile.stages[1] != 0 ? tile.lines * tile.pitch() : 1) {}

  void run() {
    std::vector<Butterfly> held = share_out(tile_.stages[0], tile_.reads_across != 0);
    for (Butterfly& each : held) read(each);
    u32 done = 1;
    u32 first_twiddle = 0;
    for (std::size_t stage = 0;; ++stage) {
      const u32 radix = tile_.stages[stage];
      for (Butterfly& each : held) transform(each.numbers);
      if (tile_.stages[stage + 1] == 0) break;
      std::vector<Butterfly> next =
          share_out(tile_.stages[stage + 1], tile_.stages[stage + 2] == 0 && tile_.writes_across != 0);
      // One part at a time, so that twice as many lines fit.
      for (const auto part : {&Number::real, &Number::imag}) exchange(held, done, next, part);
      held = std::move(next);
      done *= radix;
      for (Butterfly& each : held) turn(each, done, first_twiddle);
      first_twiddle += done * (tile_.stages[stage + 1] - 1);
    }
    for (const Butterfly& each : held) write(each);
  }

 private:
  /// A thread past the tile's last butterfly repeats that one, and stores nothing.
  struct Butterfly {
    U line, place;
    Value<bool> is_own;
    std::vector<Number> numbers;
  };

  std::vector<Butterfly> share_out(u32 radix, bool across) const {
    const u32 in_line = tile_.length / radix;
    const u32 count = tile_.lines * in_line;
    std::vector<Butterfly> butterflies;
    for (u32 first = 0; first < count; first += block_size()) {
      const bool is_full = first + block_size() <= count;
      const U item = is_full ? first + thread_id() : min(first + thread_id(), count - 1);
      butterflies.push_back(
          {across ? item % tile_.lines : item / in_line, across ? item / tile_.lines : item % in_line,
           is_full ? Value<bool>(true) : first + thread_id() < count, std::vector<Number>(radix)});
    }
    return butterflies;
  }

  U number_of(const Butterfly& butterfly) const { return block_id() * tile_.lines + butterfly.line; }

  Line<U> line_of(const Butterfly& butterfly) const {
    return {min(number_of(butterfly), arguments_.lines - 1), tile_.length,
            stride(tile_.reads_across, arguments_.input_stride),
            stride(tile_.writes_across, arguments_.output_stride), arguments_.inner};
  }

  static U stride(u32 is_across, const U& given) { return is_across != 0 ? given : U(1U); }

  static Number load(const In<T>& parts, const U& index) {
    const auto [real, imag] = parts.template load_vector<2>(2 * cast<u64>(index));
    return {real, imag};
  }

  void read(Butterfly& butterfly) const {
    const Line<U> line = line_of(butterfly);
    const auto radix = static_cast<u32>(butterfly.numbers.size());
    const u32 apart = tile_.length / radix;
    for (u32 r = 0; r < radix; ++r)
      butterfly.numbers[r] =
          load(arguments_.input, line.input + (butterfly.place + r * apart) *
                                                  stride(tile_.reads_across, arguments_.input_stride));
    if (tile_.follows_a_pass == 0) {
      for (Number& number : butterfly.numbers) number.imag = number.imag * arguments_.sign_before;
      return;
    }
    // The lookups are scattered, so a few of them are multiplied up to give the rest.
    const auto root = [&](const U& steps) {
      return root_at(arguments_.roots, arguments_.low_bits, line.power * steps);
    };
    std::vector<Number> factors{root(butterfly.place)};
    for (u32 known = 1; known < radix; known *= 2) {
      const Number leap = root(known * apart);
      for (u32 r = 0; r < known && known + r < radix; ++r) factors.push_back(times(factors[r], leap));
    }
    for (u32 r = 0; r < radix; ++r) butterfly.numbers[r] = times(butterfly.numbers[r], factors[r]);
  }

  static void transform(std::vector<Number>& numbers) {
    visit_radix(numbers.size(), [&]<class Radix>(Radix) {
      std::array<Number, Radix::value> fixed;
      std::ranges::copy(numbers, fixed.begin());
      butterfly<T, Radix::value>(fixed);
      std::ranges::copy(fixed, numbers.begin());
    });
  }

  void exchange(const std::vector<Butterfly>& from, u32 done, std::vector<Butterfly>& to,
                Value<T> Number::* part) {
    const auto word = [&](const Butterfly& butterfly, const U& place) {
      return butterfly.line * tile_.pitch() + place + place / 32;
    };
    if (std::exchange(is_staged_, true)) sync_block();
    for (const Butterfly& each : from) {
      const auto radix = static_cast<u32>(each.numbers.size());
      const U first = each.place / done * (done * radix) + each.place % done;
      when(each.is_own, [&] {
        for (u32 r = 0; r < radix; ++r) staged_[word(each, first + r * done)] = each.numbers[r].*part;
      });
    }
    sync_block();
    for (Butterfly& each : to) {
      const auto radix = static_cast<u32>(each.numbers.size());
      for (u32 r = 0; r < radix; ++r)
        each.numbers[r].*part = staged_[word(each, each.place + r * (tile_.length / radix))];
    }
  }

  void turn(Butterfly& butterfly, u32 done, u32 first_twiddle) const {
    for (u32 r = 1; r < butterfly.numbers.size(); ++r)
      butterfly.numbers[r] =
          times(butterfly.numbers[r],
                load(arguments_.twiddles, butterfly.place % done + (first_twiddle + (r - 1) * done)));
  }

  void write(const Butterfly& butterfly) const {
    const U first = line_of(butterfly).output;
    const auto radix = static_cast<u32>(butterfly.numbers.size());
    when(butterfly.is_own && number_of(butterfly) < arguments_.lines, [&] {
      for (u32 r = 0; r < radix; ++r) {
        const U index = first + (butterfly.place + r * (tile_.length / radix)) *
                                    stride(tile_.writes_across, arguments_.output_stride);
        const Number& number = butterfly.numbers[r];
        arguments_.output.store_vector(2 * cast<u64>(index), std::array{number.real * arguments_.real_scale,
                                                                        number.imag * arguments_.imag_scale});
      }
    });
  }

  const Tile& tile_;
  const Arguments& arguments_;
  Shared<T> staged_;
  bool is_staged_ = false;
};

template <class T>
void pass_kernel(Tile tile, In<T> input, Out<T> output, In<T> twiddles, In<Complex<T>> roots,
                 Value<u32> low_bits, Value<u32> lines, Value<u32> input_stride, Value<u32> output_stride,
                 Value<u32> inner, Value<T> sign_before, Value<T> real_scale, Value<T> imag_scale) {
  Block<T>(tile, {input, output, twiddles, roots, low_bits, lines, input_stride, output_stride, inner,
                  sign_before, real_scale, imag_scale})
      .run();
}

}  // namespace

Limits limits_on_device(const Call& call, std::size_t scalar_bytes) {
  const Knobs& knobs = tuning.for_device(call.device());
  const std::size_t in_registers =
      largest_radix * fit_block(call, knobs.block) * sizeof(float) / scalar_bytes;
  const auto most = static_cast<u32>(
      std::bit_floor(std::min(in_registers, call.capabilities().shared_memory / scalar_bytes * 3 / 4)));
  return {most, std::max(most / std::max<u32>(knobs.run_bytes / (2 * scalar_bytes), 1), largest_radix)};
}

template <class T>
void pass_on_device(const Call& call, const Pass<T>& pass) {
  const Knobs& knobs = tuning.for_device(call.device());
  const bool is_strided = pass.input_stride() > 1;
  const u32 most_lines = limits_on_device(call, sizeof(T)).alone / pass.radix;
  const u32 wanted_lines =
      std::max<u32>(knobs.tile / pass.radix, is_strided ? knobs.run_bytes / sizeof(Complex<T>) : 1);
  const Tile tile{pass.radix,
                  std::bit_floor(std::clamp(wanted_lines, 1U, most_lines)),
                  pass.stages,
                  is_strided,
                  pass.output_stride() > 1,
                  pass.done > 1};
  const u32 threads = ceil_div(tile.lines * tile.length, std::max(pass.stages[0], 8U));
  const u32 block = fit_block(call, std::min<int>(round_up(threads, 64U), knobs.block));
  const auto min_blocks = static_cast<u32>(knobs.resident_threads * sizeof(float) / sizeof(T) / block);
  launch(call, {"fft_pass", block, ceil_div(pass.lines(), tile.lines), min_blocks}, pass_kernel<T>,
         Fixed<Tile>{tile}, for_kernel(retyped<const T>(pass.input, dtype_of<T>)),
         for_kernel(retyped<T>(pass.output, dtype_of<T>)),
         for_kernel(retyped<const T>(pass.twiddles, dtype_of<T>)), for_kernel(pass.roots.table),
         for_kernel(pass.roots.low_bits), for_kernel(pass.lines()), for_kernel(pass.input_stride()),
         for_kernel(pass.output_stride()), for_kernel(pass.layout.inner), for_kernel(pass.sign_before),
         for_kernel(pass.real_scale), for_kernel(pass.imag_scale));
}

template void pass_on_device(const Call&, const Pass<float>&);
template void pass_on_device(const Call&, const Pass<double>&);

}  // namespace anywarp::ops::fourier
