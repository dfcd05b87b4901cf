// Passes on the host. Each gathers a few lines into the cache, transforms them there, and scatters them. Most
// axes take one pass, and real lines are then packed and untangled on the way.

#include "ops/fft/cpu.hpp"

#include "base/parallel.hpp"
#include "base/vectorised.hpp"
#include "ops/common/host.hpp"
#include "ops/fft/cpu_line.hpp"
#include "ops/fft/factors.hpp"
#include "ops/fft/real.hpp"
#include "runtime/overlap.hpp"

namespace anywarp::ops::fourier {
namespace {

/// Of a pass that is one of several. Several vectors of such lines fit in the second cache.
constexpr u32 longest_strided_line = 2048;

/// A step of Stockham's, as pass.hpp describes.
template <class T>
struct HostPass {
  Signal input;
  Signal output;
  Layout layout;
  u32 radix;
  u32 done;
  /// A real line is taken as half as many complex numbers, which `layout` counts.
  bool is_packed;
  std::shared_ptr<const LineTransform<T>> transform;
  /// Of the whole length, real or complex.
  Roots<T> roots;
  T sign_before;
  Complex<T> scales;
};

/// The lines in the lanes of one vector, on one side of a pass. Number `r` of a lane's line is number
/// `places[lane] + r * step` along the axis.
template <class T>
struct Lanes {
  static constexpr u32 width = Vector<T>::width;

  /// Of place 0 along the axis.
  std::array<T*, width> starts;
  std::array<u32, width> places;
  /// Of the line's number 0.
  std::array<T*, width> firsts;

  auto complex_at(std::size_t offset) const {
    return [this, offset](u32 lane) { return reinterpret_cast<Complex<T>*>(firsts[lane] + offset); };
  }
};

template <class T>
class PassRunner {
  static constexpr u32 width = Vector<T>::width;
  static constexpr u32 most_vectors = 4;

 public:
  PassRunner(const Call& call, const HostPass<T>& pass)
      : pass_(pass),
        input_(side_of(call, pass.input, pass.layout.length / pass.radix)),
        output_(side_of(call, pass.output, pass.done)),
        roots_(host_data<const Complex<T>>(call, pass.roots.table.raw())),
        lines_(pass.layout.size() / pass.radix),
        room_((pass.transform->room() + 1) | 1),
        vectors_(input_.stride * sizeof(T) > 64
                     ? std::clamp(4 * longest_strided_line / room_, 1U, most_vectors)
                     : 1) {}

  void run() const {
    const u32 at_once = vectors_ * width;
    const u32 wanted = std::clamp<u32>(lines_ / (8 * worker_count()), ceil_div(1 << 13, pass_.radix),
                                       ceil_div(1 << 18, pass_.radix));
    const u32 piece = round_up(wanted, at_once);
    parallel_for(ceil_div(lines_, piece), [&](u32 i) {
      const auto held = std::make_unique_for_overwrite<Row[]>(std::size_t{vectors_} * room_);
      for (u32 first = i * piece; first < std::min(lines_, (i + 1) * piece); first += at_once)
        run_lines(first, &held[0].numbers);
    });
  }

 private:
  struct alignas(64) Row {
    Numbers<T> numbers;
  };

  /// The input or the output. Distances count scalars.
  struct Side {
    T* data;
    Form form;
    /// Between a line's numbers, in places along the axis.
    u32 step;
    /// The scalars of a number.
    u32 parts;
    /// Between places along the axis, between a line's numbers, and between slabs.
    std::size_t pitch, stride, slab;
  };

  Side side_of(const Call& call, const Signal& signal, u32 step) const {
    const auto [outer, length, inner] = pass_.layout;
    const Form form = pass_.is_packed && signal.form == Form::real ? Form::complex : signal.form;
    const u32 parts = form == Form::real ? 1 : 2;
    const std::size_t pitch = std::size_t{parts} * inner;
    const u32 stored = form != Form::half ? length : pass_.is_packed ? length + 1 : length / 2 + 1;
    return {host_data<T>(call, signal.view), form, step, parts, pitch, pitch * step, pitch * stored};
  }

  /// Lanes past the last line repeat it.
  void locate(u32 line, Lanes<T>& from, Lanes<T>& to) const {
    const u32 inner = pass_.layout.inner;
    u32 column = line % inner;
    u32 butterfly = line / inner % input_.step;
    u32 slab = line / inner / input_.step;
    for (u32 lane = 0; lane < width; ++lane) {
      const auto set = [&](Lanes<T>& lanes, const Side& side, u32 place) {
        lanes.starts[lane] = side.data + slab * side.slab + column * side.parts;
        lanes.places[lane] = place;
        lanes.firsts[lane] = lanes.starts[lane] + place * side.pitch;
      };
      const u32 k = pass_.done > 1 ? butterfly % pass_.done : 0;
      set(from, input_, butterfly);
      set(to, output_, (butterfly - k) * pass_.radix + k);
      if (line + lane + 1 >= lines_ || ++column < inner) continue;
      column = 0;
      if (++butterfly < input_.step) continue;
      butterfly = 0;
      ++slab;
    }
  }

  void run_lines(u32 first, Numbers<T>* held) const {
    const u32 count = std::min<u32>(vectors_, ceil_div(lines_ - first, width));
    std::array<Lanes<T>, most_vectors> from;
    std::array<Lanes<T>, most_vectors> to;
    for (u32 i = 0; i < count; ++i) locate(first + i * width, from[i], to[i]);
    read({from.data(), count}, held);
    for (u32 i = 0; i < count; ++i) {
      if (pass_.done > 1) turn(from[i], held + i * room_);
      pass_.transform->run(held + i * room_);
    }
    write({to.data(), count}, held);
  }

  /// Calls `move(lanes, r, held)` for `count` numbers of each vector of lines. Numbers that lie far apart are
  /// taken across the vectors, and asked for ahead.
  template <class Move>
  void for_each(const Side& side, std::span<const Lanes<T>> vectors, u32 count, Numbers<T>* held,
                Move move) const {
    constexpr u32 ahead = 8;
    const std::size_t stride = side.stride;
    const std::size_t room = room_;
    const bool lie_apart = stride * sizeof(T) > 64;
    for (std::size_t i = 0; i < vectors.size() && !lie_apart; ++i) {
      const Lanes<T> lanes = vectors[i];
      for (u32 r = 0; r < count; ++r) move(lanes, r, held + i * room);
    }
    for (u32 r = 0; r < count && lie_apart; ++r) {
      const std::size_t later = std::min(r + ahead, count - 1) * stride;
      for (std::size_t i = 0; i < vectors.size(); ++i) {
        __builtin_prefetch(vectors[i].firsts[0] + later);
        move(vectors[i], r, held + i * room);
      }
      __builtin_prefetch(vectors.back().firsts[width - 1] + later + 1);
    }
  }

  ANYWARP_VECTORISED [[gnu::flatten]] void read(std::span<const Lanes<T>> vectors,
                                                Numbers<T>* all_held) const {
    const Side side = input_;
    const u32 length = pass_.layout.length;
    const auto read_each = [&, places = pass_.transform->places(), sign = pass_.sign_before](auto load) {
      for_each(side, vectors, pass_.radix, all_held, [&](const Lanes<T>& lanes, u32 r, Numbers<T>* held) {
        const Numbers<T> numbers = load(lanes, r);
        held[places[r]] = {numbers.real, numbers.imag * sign};
      });
    };
    const auto load_complex = [&](const Lanes<T>& lanes, u32 r) {
      return gather<T>(lanes.complex_at(r * side.stride));
    };
    if (side.form == Form::complex) return read_each(load_complex);
    if (pass_.is_packed) {
      return read_each([&](const Lanes<T>& lanes, u32 r) {
        Numbers<T> own = load_complex(lanes, r);
        Numbers<T> mirrored = load_complex(lanes, length - r);
        if (r == 0) own.imag = mirrored.imag = Vector<T>{};
        return untangled<false>(own, mirrored, root(r));
      });
    }
    if (side.form == Form::real) {
      return read_each([&](const Lanes<T>& lanes, u32 r) {
        Numbers<T> numbers{};
        unrolled<width>([&](auto lane) { numbers.real.v[lane()] = lanes.firsts[lane][r * side.stride]; });
        return numbers;
      });
    }
    read_each([&](const Lanes<T>& lanes, u32 r) {
      Vector<T> signs{};
      Numbers<T> numbers = gather<T>([&](u32 lane) {
        const u32 place = lanes.places[lane] + r * side.step;
        signs.v[lane] = 2 * place <= length ? 1 : -1;
        return reinterpret_cast<Complex<T>*>(lanes.starts[lane] +
                                             std::min(place, length - place) * side.pitch);
      });
      return Numbers<T>{numbers.real, numbers.imag * signs};
    });
  }

  ANYWARP_VECTORISED [[gnu::flatten]] void write(std::span<const Lanes<T>> vectors,
                                                 Numbers<T>* all_held) const {
    const Side side = output_;
    const u32 length = pass_.layout.length;
    const auto scaled = [scales = pass_.scales](const Numbers<T>& numbers) {
      return Numbers<T>{numbers.real * scales.real, numbers.imag * scales.imag};
    };
    const auto write_each = [&](u32 count, auto result) {
      for_each(side, vectors, count, all_held, [&](const Lanes<T>& lanes, u32 r, const Numbers<T>* held) {
        scatter<T>(scaled(result(held, r)), lanes.complex_at(r * side.stride));
      });
    };
    if (side.form == Form::half && pass_.is_packed) {
      return write_each(length + 1, [&](const Numbers<T>* held, u32 r) {
        const Numbers<T> twice =
            untangled<true>(held[r == length ? 0 : r], held[r == 0 ? 0 : length - r], root(r));
        return Numbers<T>{twice.real * T(0.5), twice.imag * T(0.5)};
      });
    }
    if (side.form == Form::real) {
      return for_each(
          side, vectors, pass_.radix, all_held, [&](const Lanes<T>& lanes, u32 r, const Numbers<T>* held) {
            const Vector<T> reals = scaled(held[r]).real;
            unrolled<width>([&](auto lane) { lanes.firsts[lane][r * side.stride] = reals.v[lane()]; });
          });
    }
    // Of a half, all lines have the numbers before `shared`, and some have that one too.
    const u32 shared = side.form == Form::half ? (length / 2 + 1) / side.step : pass_.radix;
    write_each(shared, [](const Numbers<T>* held, u32 r) { return held[r]; });
    for (std::size_t i = 0; i < vectors.size() && shared < pass_.radix; ++i) {
      const auto [real, imag] = scaled(all_held[i * room_ + shared]);
      for (u32 lane = 0; lane < width; ++lane) {
        if (vectors[i].places[lane] + shared * side.step <= length / 2)
          *vectors[i].complex_at(shared * side.stride)(lane) = {real.v[lane], imag.v[lane]};
      }
    }
  }

  Complex<T> root(u32 power) const { return root_at(roots_, pass_.roots.low_bits, power); }

  /// Multiplies by the factors between passes, with a lookup for each of a run's places and one for each run.
  ANYWARP_VECTORISED [[gnu::flatten]] void turn(const Lanes<T>& lanes, Numbers<T>* held) const {
    constexpr u32 run = 32;
    std::array<u32, width> powers;
    for (u32 lane = 0; lane < width; ++lane)
      powers[lane] = lanes.places[lane] % pass_.done * (input_.step / pass_.done);
    const auto factors = [&](u32 r) {
      std::array<Complex<T>, width> roots;
      for (u32 lane = 0; lane < width; ++lane) roots[lane] = root(powers[lane] * r);
      return gather<T>([&](u32 lane) { return &roots[lane]; });
    };
    const u32 radix = pass_.radix;
    const u32* const places = pass_.transform->places();
    std::array<Numbers<T>, run> in_run;
    for (u32 r = 0; r < std::min(run, radix); ++r) in_run[r] = factors(r);
    for (u32 first = 0; first < radix; first += run) {
      const Numbers<T> leap = factors(first);
      for (u32 r = first; r < std::min(first + run, radix); ++r)
        held[places[r]] = held[places[r]] * (leap * in_run[r - first]);
    }
  }

  const HostPass<T>& pass_;
  Side input_;
  Side output_;
  const Complex<T>* roots_;
  u32 lines_;
  /// For one vector of lines. It is odd, so that several do not compete for the cache.
  u32 room_;
  /// That are taken at once, so that each visit to memory brings several lines of the cache.
  u32 vectors_;
};

/// The lengths of the passes' lines, or none.
template <class T>
std::vector<u32> plan_passes(const Layout& layout) {
  const u32 lines = layout.outer * layout.inner;
  const u32 prime = primes_of(layout.length)[0];
  // Too few lines would leave lanes empty, unless they are cut up.
  const bool is_cut =
      lines < Vector<T>::width && layout.length >= shortest_cut_line && prime < layout.length / 2;
  // Passes across many columns may need scratch like the whole array, which is more than all cores hold.
  const bool has_many_columns = layout.inner > 1 && lines >= 16 * Vector<T>::width * worker_count();
  if (has_many_columns || (layout.length <= longest_host_line && !is_cut)) return {layout.length};
  if (prime > longest_host_line) return {};
  return factors_of(layout.length, std::max(prime, std::min(longest_strided_line, layout.length / 2)));
}

template <class T>
std::shared_ptr<const LineTransform<T>> transform_of(const Call& call, u32 length) {
  return call.device().cache.find_or_make<LineTransform<T>>(
      Hash().add_text("fft line").add(length).add(sizeof(T)).value(),
      [&] { return std::make_shared<LineTransform<T>>(length); }, &LineTransform<T>::bytes);
}

}  // namespace

template <class T>
bool transform_on_host(const Call& call, const Signal& input, const Signal& output, const Layout& given,
                       const Finish& finish) {
  const bool is_packed = input.form != Form::complex && packs(given);
  const Layout layout{given.outer, is_packed ? given.length / 2 : given.length, given.inner};
  const std::vector<u32> radices = plan_passes<T>(layout);
  if (radices.empty() || (is_packed && radices.size() > 1)) return false;

  const Roots<T> roots(call, is_packed || radices.size() > 1 ? given.length : 0);
  Signal from = input;
  u32 done = 1;
  for (const u32 radix : radices) {
    // Only the last pass writes where it reads, so only that one can work in place.
    const bool is_last = done * radix == layout.length;
    const bool needs_scratch =
        !is_last && (output.form != Form::complex || runtime::may_overlap(from.view, output.view));
    const Signal to =
        needs_scratch ? Signal{scratch<Complex<T>>(call, layout.size()).raw(), Form::complex} : output;
    const Finish last = is_last ? finish : Finish{};
    const HostPass<T> pass{from,
                           to,
                           layout,
                           radix,
                           done,
                           is_packed,
                           transform_of<T>(call, radix),
                           roots,
                           static_cast<T>(done == 1 ? finish.sign : 1),
                           {static_cast<T>(last.scale), static_cast<T>(last.scale * last.sign)}};
    call.on_host([pass](const Call& running) { PassRunner<T>(running, pass).run(); });
    from = to;
    done *= radix;
  }
  return true;
}

template bool transform_on_host<float>(const Call&, const Signal&, const Signal&, const Layout&,
                                       const Finish&);
template bool transform_on_host<double>(const Call&, const Signal&, const Signal&, const Layout&,
                                        const Finish&);

}  // namespace anywarp::ops::fourier
