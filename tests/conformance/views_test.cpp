// Each op gives the same bits for views as for their contiguous copies, at sizes around each threshold that
// the library's tuning tables and native code have.

#include <anywarp/nn.hpp>
#include <set>

#include "../../src/ops/common/thresholds.hpp"
#include "support/layouts.hpp"

namespace {

/// One way to call an op. `run` takes a size around a threshold of the `families`, for elements of `type`.
struct ViewCase {
  const char* name;
  std::vector<std::string> families;
  aw::DType type;
  void (*run)(OpArguments& with, std::size_t size);
  /// About so many times as much work for each unit of size as a sum has.
  std::size_t cost = 1;
};

template <class T>
aw::View<T> values_below(OpArguments& with, const aw::Shape& shape, std::size_t end) {
  const aw::View<T> values = with.values<T>(shape);
  aw::transform(with.stream, values, values, [&](auto x) { return aw::cast<u64>(x) % aw::arg(end); });
  return values;
}

template <class T>
aw::View<T> in_order(OpArguments& with, const aw::View<T>& values) {
  aw::sort(with.stream, values);
  return values;
}

aw::View<const u32> offsets_within(OpArguments& with, std::size_t segments, std::size_t count) {
  return with.input(in_order(with, values_below<u32>(with, segments + 1, count + 1)));
}

/// Their sums are exact, so a product may group them as its layout suits.
template <class T>
aw::View<const T> whole_numbers(OpArguments& with, const aw::Shape& shape) {
  const aw::View<T> values = with.values<T>(shape);
  aw::transform(with.stream, values, values, [](auto x) { return rint(8 * x); });
  return with.input(values);
}

/// Lines of `length` along an axis of three.
struct AlongAxis {
  AlongAxis(OpArguments& with, std::size_t length) : axis(static_cast<int>(with.choose(0, 2))) {
    for (std::size_t& extent : extents) extent = with.choose(1, 3);
    extents[axis] = length;
  }

  aw::Shape shape() const { return aw::Shape(extents); }
  aw::Shape with_length(std::size_t length) const {
    std::vector<std::size_t> changed = extents;
    changed[axis] = length;
    return aw::Shape(changed);
  }
  aw::Shape without_it() const { return {extents[axis == 0 ? 1 : 0], extents[axis == 2 ? 1 : 2]}; }

  int axis;
  std::vector<std::size_t> extents{1, 1, 1};
};

/// A batch of images, with `side` as their height or their width.
aw::Shape images_with_side(OpArguments& with, std::size_t side) {
  std::vector<std::size_t> extents{with.choose(1, 2), with.choose(1, 20), with.choose(1, 20)};
  extents[with.choose(1, 2)] = side;
  return aw::Shape(extents);
}

template <class T>
void reduce_all_of(OpArguments& with, std::size_t size) {
  const auto x = with.input<T>(with.shape_of(size));
  with.keep(aw::reduce(with.stream, x, aw::plus));
  with.keep(aw::reduce(with.stream, x, aw::minimum));
}

template <class T, class Sum>
void scan_all_of(OpArguments& with, std::size_t size) {
  const auto x = with.input<T>(with.shape_of(size));
  aw::inclusive_scan(with.stream, x, with.output<Sum>(x.shape()));
}

template <class T>
void copy_all_of(OpArguments& with, std::size_t size) {
  const auto x = with.input<T>(with.shape_of(size));
  aw::copy(with.stream, x, with.output<T>(x.shape()));
}

template <class T>
void sort_all_of(OpArguments& with, std::size_t size) {
  const auto keys = with.input<T>(size);
  aw::sort(with.stream, keys, with.output<T>(size));
}

template <class T>
void multiply_with_side(OpArguments& with, std::size_t side) {
  std::array<std::size_t, 3> sides{with.choose(1, 9), with.choose(1, 9), with.choose(1, 9)};
  sides[with.choose(0, 2)] = side;
  const auto [m, k, n] = sides;
  const auto a = whole_numbers<T>(with, {2, m, k});
  const auto b = whole_numbers<T>(with, {k, n});
  aw::gemm(with.stream, a, b, with.output<float>({2, m, n}));
}

constexpr auto of_floats = aw::DType::f32;
constexpr auto of_words = aw::DType::u32;

// Arguments are named before a call takes them, so that every compiler draws them in one order.

const ViewCase argmax_case{"argmax", {"reduce"}, of_floats, [](OpArguments& with, std::size_t size) {
                             with.keep(aw::argmax(with.stream, with.input<float>(with.shape_of(size))));
                           }};

const std::vector<ViewCase> fold_cases{
    argmax_case,
    {"scan", {"scan"}, of_floats, scan_all_of<float, float>},
    {"argmin of halves",
     {"reduce"},
     of_floats,
     [](OpArguments& with, std::size_t size) {
       with.keep(aw::argmin(with.stream, with.input<aw::half>(with.shape_of(size))));
     },
     16},
    {"reduce", {"reduce"}, of_floats, reduce_all_of<float>},
    {"reduce that widens", {"reduce"}, aw::DType::i64, reduce_all_of<i16>},
    {"reduce by a lambda",
     {"reduce"},
     aw::DType::u64,
     [](OpArguments& with, std::size_t size) {
       with.keep(aw::reduce(with.stream, with.input<Affine<u32>>(with.shape_of(size)), compose, {1, 0}));
     },
     16},
    {"dot",
     {"reduce"},
     of_floats,
     [](OpArguments& with, std::size_t size) {
       const auto a = with.input<float>(with.shape_of(size));
       with.keep(aw::dot(with.stream, a, with.input<float>(a.shape())));
     },
     16},
    {"scan that widens", {"scan"}, aw::DType::i64, scan_all_of<i8, i64>},
    {"exclusive_scan in place",
     {"scan"},
     of_words,
     [](OpArguments& with, std::size_t size) {
       const auto x = with.output<u32>(with.shape_of(size));
       aw::exclusive_scan(with.stream, x, x, aw::maximum);
     }},
    {"folds along an axis",
     {"axis", "segmented"},
     of_floats,
     [](OpArguments& with, std::size_t size) {
       const AlongAxis lines(with, size);
       const auto x = with.input<float>(lines.shape());
       aw::reduce(with.stream, x, with.output<float>(lines.without_it()), aw::plus, {lines.axis});
       aw::argmin(with.stream, x, with.output<i64>(lines.without_it()), {lines.axis});
       aw::inclusive_scan(with.stream, x, with.output<float>(x.shape()), aw::plus, {lines.axis});
     },
     32},
    {"folds of segments",
     {"segmented"},
     of_floats,
     [](OpArguments& with, std::size_t size) {
       const auto x = with.input<float>(size);
       const auto offsets = offsets_within(with, with.choose(1, 9), size);
       aw::segmented_reduce(with.stream, x, offsets, with.output<float>(offsets.size() - 1));
       aw::segmented_exclusive_scan(with.stream, x, offsets, with.output<float>(size));
     }},
    {"histogram",
     {"histogram"},
     of_floats,
     [](OpArguments& with, std::size_t size) {
       const auto x = with.input<float>(with.shape_of(size));
       aw::histogram(with.stream, x, -1, 0.5, with.output<i64>(with.choose(0, 1) == 0 ? 7 : 20'000));
       const auto edges = with.input(in_order(with, with.values<float>(10)));
       aw::histogram(with.stream, x, edges, with.output<u32>(9));
     }},
};

const std::vector<ViewCase> move_cases{
    {"copy", {"transform", "transpose"}, of_words, copy_all_of<u32>},
    {"copy of structs", {"transpose"}, aw::DType::u8, copy_all_of<std::array<u8, 3>>},
    {"transform",
     {"transform"},
     of_floats,
     [](OpArguments& with, std::size_t size) {
       const auto x = with.input<float>(with.shape_of(size));
       const auto y = with.output<float>(x.shape());
       aw::transform(with.stream, x, with.input<i16>(x.shape()), y, [](auto a, auto b) { return a * b; });
       aw::axpy(with.stream, 2, x, y);
     }},
    {"fills",
     {"transform"},
     of_words,
     [](OpArguments& with, std::size_t size) {
       const aw::Shape shape = with.shape_of(size);
       aw::fill_bits(with.stream, with.output<u8>(shape), 1, {.skip = 3});
       aw::fill_normal(with.stream, with.output<float>(shape), 0, 1, 2);
       aw::fill(with.stream, with.output<u16>(shape), 7);
       aw::iota(with.stream, with.output<u32>(shape));
     }},
    {"gather and scatter",
     {"transform"},
     of_words,
     [](OpArguments& with, std::size_t size) {
       const auto x = with.input<u32>(size);
       const auto indices = with.input(values_below<u32>(with, with.shape_of(size), size));
       aw::gather(with.stream, x, indices, with.output<u32>(indices.shape()));
       const aw::View<i64> order = aw::Array<i64>(with.stream, size);
       aw::iota(with.stream, order.reverse());
       const auto places = with.distinct_input(order);
       aw::scatter(with.stream, x, places, with.output<u32>(size));
     }},
    {"copy_if and partition",
     {"compact"},
     of_words,
     [](OpArguments& with, std::size_t size) {
       const auto x = with.input<u32>(with.shape_of(size));
       const auto flags = with.input(values_below<u8>(with, x.shape(), 2));
       with.keep(aw::copy_if(with.stream, x, flags, with.output<u32>(size)));
       with.keep(aw::partition(with.stream, x, with.output<u32>(size), [](auto v) { return v % 3 == 0; }));
     }},
    {"runs",
     {"compact"},
     of_words,
     [](OpArguments& with, std::size_t size) {
       const auto keys = with.input(values_below<u32>(with, with.shape_of(size), 2));
       const auto x = with.input<float>(keys.shape());
       const auto firsts = with.output<u32>(size);
       with.keep(aw::reduce_by_key(with.stream, keys, x, firsts, with.output<float>(size)));
       with.keep(aw::run_length_encode(with.stream, keys, firsts, with.output<u32>(size)));
       with.keep(aw::unique(with.stream, keys, with.output<u32>(size)));
     }},
};

const std::vector<ViewCase> order_cases{
    {"sort of floats", {"sort", "merge"}, of_floats, sort_all_of<float>, 2},
    {"sort of integers", {"sort", "bucket_sort"}, of_words, sort_all_of<u32>, 2},
    {"sort_pairs in place",
     {"sort"},
     aw::DType::i16,
     [](OpArguments& with, std::size_t size) {
       const auto keys = with.output<i16>(size);
       aw::sort_pairs(with.stream, keys, with.output<u32>(size), {aw::Order::descending});
     },
     4},
    {"sort of tuples",
     {"sort"},
     aw::DType::u8,
     [](OpArguments& with, std::size_t size) {
       const auto keys = with.input<std::array<u8, 2>>(size);
       aw::sort(with.stream, keys, with.output<std::array<u8, 2>>(size));
     },
     8},
    {"argsort along an axis",
     {"sort", "merge"},
     aw::DType::u8,
     [](OpArguments& with, std::size_t size) {
       const AlongAxis lines(with, size);
       const auto keys = with.input<u8>(lines.shape());
       aw::argsort(with.stream, keys, with.output<i64>(keys.shape()), {.axis = lines.axis});
     },
     32},
    {"top_k",
     {"top_k"},
     of_floats,
     [](OpArguments& with, std::size_t size) {
       const AlongAxis lines(with, size);
       const auto keys = with.input<float>(lines.shape());
       const auto best = with.output<float>(lines.with_length(std::min<std::size_t>(size, 5)));
       aw::top_k(with.stream, keys, best, with.output<i64>(best.shape()), {.axis = lines.axis});
     }},
    {"merge_sort",
     {"merge"},
     of_words,
     [](OpArguments& with, std::size_t size) {
       const auto keys = with.input<u32>(size);
       aw::merge_sort(with.stream, keys, with.output<u32>(size),
                      [](auto a, auto b) { return a % 99 < b % 99; });
     },
     8},
    {"segmented_sort",
     {"merge"},
     of_words,
     [](OpArguments& with, std::size_t size) {
       const auto keys = with.input<u32>(size);
       const auto offsets = offsets_within(with, with.choose(1, 4), size);
       aw::segmented_sort(with.stream, keys, offsets, with.output<u32>(size));
     },
     16},
    {"merge and search",
     {"merge"},
     of_words,
     [](OpArguments& with, std::size_t size) {
       const auto a = with.input(in_order(with, with.values<u32>(size - size / 3)));
       const auto b = with.input(in_order(with, with.values<u32>(size / 3)));
       aw::merge(with.stream, a, b, with.output<u32>(size));
       const auto needles = with.input<u32>({3, 5});
       aw::lower_bound(with.stream, a, needles, with.output<i64>(needles.shape()));
       aw::upper_bound(with.stream, b, needles, with.output<i64>(needles.shape()));
     },
     8},
};

const std::vector<ViewCase> grid_cases{
    {"matrix_transpose",
     {"transpose"},
     of_words,
     [](OpArguments& with, std::size_t size) {
       const auto x = with.input<u32>(images_with_side(with, size));
       aw::matrix_transpose(with.stream, x, with.output<u32>(x.matrix_transpose().shape()));
     },
     32},
    {"summed_area_table",
     {"sat"},
     of_floats,
     [](OpArguments& with, std::size_t size) {
       const auto x = with.input<float>({2, size, with.choose(0, 1) == 0 ? size : 140});
       aw::summed_area_table(with.stream, x, with.output<float>(x.shape()));
     }},
    {"resample",
     {"resample"},
     of_floats,
     [](OpArguments& with, std::size_t size) {
       const std::size_t width = with.choose(1, 5);
       const auto x = with.input<float>({2, 2 * size, with.choose(1, 5)});
       aw::resample(with.stream, x, with.output<float>({2, 2, width}));
     }},
    {"fft",
     {"fft"},
     of_floats,
     [](OpArguments& with, std::size_t size) {
       const AlongAxis lines(with, size);
       const auto x = with.input<aw::Complex<float>>(lines.shape());
       aw::fft(with.stream, x, with.output<aw::Complex<float>>(x.shape()), {{lines.axis}});
     },
     16},
    {"rfft and irfft",
     {"fft"},
     of_floats,
     [](OpArguments& with, std::size_t size) {
       const AlongAxis lines(with, size);
       const auto x = with.input<float>(lines.shape());
       const auto spectrum = with.output<aw::Complex<float>>(lines.with_length(size / 2 + 1));
       aw::rfft(with.stream, x, spectrum, {{lines.axis}});
       aw::irfft(with.stream, spectrum, with.output<float>(x.shape()), {{lines.axis}});
     },
     16},
    {"attention",
     {"attention"},
     aw::DType::f16,
     [](OpArguments& with, std::size_t size) {
       const auto heads = [&](std::size_t rows) {
         return aw::Tensor(with.stream, with.input<aw::half>({2, rows, 24}));
       };
       const aw::Tensor queries = heads(size);
       const aw::Tensor keys = heads(size + 70);
       const aw::Tensor result =
           aw::nn::attention(queries, keys, heads(size + 70), {.causal = true, .causal_offset = 60});
       aw::copy(with.stream, result.view<const aw::half>(), with.output<aw::half>(result.shape()));
     }},
    {"gemm", {"gemm"}, of_floats, multiply_with_side<float>},
    {"gemm of halves", {"fragment_gemm", "hopper_gemm"}, aw::DType::f16, multiply_with_side<aw::half>},
    {"grouped_gemm",
     {"gemm"},
     of_floats,
     [](OpArguments& with, std::size_t size) {
       const auto a = whole_numbers<float>(with, {size, 5});
       const auto b = whole_numbers<float>(with, {3, 5, 6});
       const auto offsets = offsets_within(with, 3, size);
       const auto bias = whole_numbers<float>(with, {3, 1, 6});
       aw::grouped_gemm(with.stream, a, b, offsets, bias, with.output<float>({size, 6}),
                        [](auto x, auto added) { return x + added; });
     }},
    {"quantise",
     {},
     of_floats,
     [](OpArguments& with, std::size_t size) {
       const auto x = with.input<float>({size, aw::scale_block_size + 3});
       const aw::Scaled scaled{with.output<aw::e4m3>(x.shape()), with.output<float>({size, 2})};
       aw::quantise(with.stream, x, scaled);
       aw::dequantise(with.stream, scaled, with.output<float>(x.shape()));
     }},
    {"queries of a tree",
     {},
     of_floats,
     [](OpArguments& with, std::size_t size) {
       const auto vertices = with.input<aw::Vec3<float>>(30);
       const aw::Bvh bvh(with.stream, vertices,
                         with.input(values_below<u32>(with, {20, 3}, 30).rows_as<aw::Triangle>()));
       const auto rays = with.input<aw::Ray<float>>(with.shape_of(size));
       aw::closest_hit(with.stream, bvh, rays, with.output<aw::Hit<float>>(rays.shape()));
       aw::any_hit(with.stream, bvh, rays, with.output<u8>(rays.shape()));
       const auto points = with.input<aw::Vec3<float>>(rays.shape());
       aw::closest_point(with.stream, bvh, points, with.output<aw::Nearest<float>>(rays.shape()));
       const auto boxes = with.input<aw::Box<float>>(size);
       with.keep(aw::overlaps(with.stream, bvh, boxes, aw::Array<aw::IndexPair>(with.stream, 0)));
     }},
};

/// These bring the paths for millions of elements down to sizes that a test can afford.
const aw::Tuning lowered_thresholds{
    {"bucket_sort.from", 6000},      {"compact.large_from", 0}, {"reduce.blocks", 3},
    {"scan.large_from", 0},          {"scan.safe_blocks", 3},   {"sort.merge_below", 300},
    {"sort.merge_lines_below", 200}, {"sort.portion", 5000},    {"sort.small_below", 1000}};

class AnyLayout : public OnDevice {
 protected:
  /// ANYWARP_TEST_VIEWS=all tries every layout at every size, whatever that takes.
  const bool tries_all = setting("ANYWARP_TEST_VIEWS", "") == "all";

  /// Software drivers compile slowly, and so does the test that compiles the kernels which are dumped here.
  bool affords_one_case() const {
    return !tries_all && (is_software() || !setting("ANYWARP_DUMP", "").empty());
  }

  void check(const std::vector<ViewCase>& cases) {
    if (affords_one_case()) GTEST_SKIP() << "the evaluator runs the same kernels; see ANYWARP_TEST_VIEWS";
    aw::Stream lowered = tuned(lowered_thresholds);
    for (const ViewCase& each : cases) {
      const std::vector<std::size_t> shipped = sizes_for(stream, each);
      check_around(stream, each, shipped);
      std::vector<std::size_t> others;
      std::ranges::set_difference(sizes_for(lowered, each), shipped, std::back_inserter(others));
      SCOPED_TRACE("with lowered thresholds");
      check_around(lowered, each, others);
    }
  }

  void check_around(aw::Stream& on, const ViewCase& each, const std::vector<std::size_t>& thresholds) {
    for (const std::size_t threshold : thresholds) {
      for (const std::size_t size : {threshold - 1, threshold, threshold + 1}) {
        // Where all layouts would take too long, they take turns.
        const bool is_cheap = is_native() && size * each.cost <= 1 << 16;
        for (std::size_t i = 0; i < (tries_all || is_cheap ? layout_names.size() : 1); ++i)
          check_one(on, each, size, static_cast<ViewLayout>(++turn_ % layout_names.size()));
      }
    }
  }

  /// The thresholds that are within reach, in rising order. A small one serves an op that has none.
  std::vector<std::size_t> sizes_for(aw::Stream& on, const ViewCase& each) const {
    const std::size_t most = tries_all ? 1 << 18 : (is_native() ? 1 << 17 : 1 << 15) / each.cost;
    std::set<std::size_t> sizes{6};
    for (const std::string& family : each.families) {
      for (const std::size_t size : aw::ops::Thresholds::of(on, family, each.type)) {
        if (size > 1 && size <= most) sizes.insert(size);
      }
    }
    return {sizes.begin(), sizes.end()};
  }

  void check_one(aw::Stream& on, const ViewCase& each, std::size_t size, ViewLayout layout) {
    SCOPED_TRACE(testing::Message() << each.name << " at size " << size << ", first argument "
                                    << layout_names[static_cast<std::size_t>(layout)]);
    const u64 seed = bits();
    const auto results = [&](OpArguments::Form form) {
      OpArguments arguments(on, form, layout, seed);
      each.run(arguments, size);
      return arguments.results();
    };
    const std::vector<std::string> expected = results(OpArguments::Form::copies);
    const std::vector<std::string> found = results(OpArguments::Form::views);
    ASSERT_FALSE(expected.empty());
    for (std::size_t i = 0; i < expected.size(); ++i)
      EXPECT_TRUE(found[i] == expected[i]) << "output " << i + 1 << " differs";
  }

 private:
  std::size_t turn_ = 0;
};
INSTANTIATE_TEST_SUITE_P(, AnyLayout, testing::ValuesIn(targets()));

TEST_P(AnyLayout, ArgmaxOfALongStridedView) {
  check_one(stream, argmax_case, sizes_for(stream, argmax_case).back() + 1, ViewLayout::strided);
}

TEST_P(AnyLayout, Folds) { check(fold_cases); }
TEST_P(AnyLayout, MovesAndSelections) { check(move_cases); }
TEST_P(AnyLayout, Orders) { check(order_cases); }
TEST_P(AnyLayout, ImagesProductsAndTrees) { check(grid_cases); }

TEST_P(AnyLayout, EveryTuningTableHasACase) {
  std::set<std::string> covered;
  for (const auto* cases : {&fold_cases, &move_cases, &order_cases, &grid_cases}) {
    for (const ViewCase& each : *cases) covered.insert(each.families.begin(), each.families.end());
  }
  for (const std::string& family : aw::tuning_families()) EXPECT_TRUE(covered.contains(family)) << family;
}

}  // namespace
