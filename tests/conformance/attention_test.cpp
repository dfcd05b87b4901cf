#include "support/host_tensor.hpp"

namespace {

struct AttentionCase {
  i64 batch = 1;
  i64 heads = 1;
  i64 groups = 1;
  i64 queries;
  i64 keys;
  i64 depth;
  i64 width = depth;
  std::optional<i64> causal_offset{};
  /// The mask's type, and its extents.
  std::optional<aw::DType> mask_type{};
  HostTensor::Place mask{};
  /// Whether the heads of each row lie side by side, as a projection leaves them.
  bool is_by_row = false;
};

/// A mask holds what is added to the scores.
HostTensor attend_serially(const HostTensor& q, const HostTensor& k, const HostTensor& v,
                           const HostTensor& mask, std::optional<i64> causal_offset, double scale) {
  const i64 depth = q.extents[3];
  const i64 width = v.extents[3];
  HostTensor result({q.extents[0], q.extents[1], q.extents[2], width});
  for (i64 line = 0; line < q.extents[0] * q.extents[1] * q.extents[2]; ++line) {
    const i64 row = line % q.extents[2];
    const i64 head = line / q.extents[2] % q.extents[1];
    const i64 batch = line / q.extents[2] / q.extents[1];
    const i64 first = (batch * k.extents[1] + head / (q.extents[1] / k.extents[1])) * k.extents[2];
    std::vector<double> scores;
    for (i64 key = 0; key < k.extents[2] && (!causal_offset || key <= row + *causal_offset); ++key) {
      const double* query = &q.values[line * depth];
      scores.push_back(scale *
                           std::inner_product(query, query + depth, &k.values[(first + key) * depth], 0.0) +
                       mask[{batch, head, row, key}]);
    }
    const double top = scores.empty() ? -INFINITY : std::ranges::max(scores);
    if (top == -INFINITY) continue;
    double total = 0;
    for (double& score : scores) total += score = std::exp(score - top);
    for (i64 i = 0; i < std::ssize(scores) * width; ++i)
      result.values[line * width + i % width] += scores[i / width] / total * v.values[first * width + i];
  }
  return result;
}

class Attention : public OnDevice {
 protected:
  static double tolerance(aw::DType type) { return std::max(2 * rounding_of(type), 1e-5); }

  void check(const AttentionCase& given, aw::DType type = aw::DType::f16) {
    SCOPED_TRACE(testing::Message() << aw::name_of(type) << " batch " << given.batch << " heads "
                                    << given.heads << '/' << given.groups << ' ' << given.queries << 'x'
                                    << given.keys << " depth " << given.depth << '/' << given.width
                                    << " causal " << testing::PrintToString(given.causal_offset) << " mask "
                                    << testing::PrintToString(given.mask) << " by row " << given.is_by_row);
    const HostTensor q = HostTensor::drawn({given.batch, given.heads, given.queries, given.depth}, bits, 1);
    const HostTensor k = HostTensor::drawn({given.batch, given.groups, given.keys, given.depth}, bits);
    const HostTensor v = HostTensor::drawn({given.batch, given.groups, given.keys, given.width}, bits);
    aw::nn::AttentionOptions options{.causal = given.causal_offset.has_value(),
                                     .causal_offset = given.causal_offset.value_or(0)};
    HostTensor mask({1, 1, 1, 1});
    if (given.mask_type) {
      const bool is_boolean = given.mask_type == aw::DType::boolean;
      mask = HostTensor::drawn(given.mask, bits, is_boolean ? 0 : 0.5);
      for (double& value : mask.values) value = bits() % 3 == 0 ? -INFINITY : value;
      options.mask = is_boolean ? mask.on(stream, aw::DType::f32) == 0 : mask.on(stream, *given.mask_type);
    }
    const auto put_heads = [&](const HostTensor& host) {
      const aw::Tensor tensor = host.on(stream, type);
      return given.is_by_row ? aw::np::swapaxes(aw::np::copy(aw::np::swapaxes(tensor, 1, 2)), 1, 2) : tensor;
    };
    EXPECT_TRUE(is_near(aw::nn::attention(put_heads(q), put_heads(k), put_heads(v), options),
                        attend_serially(q, k, v, mask, given.causal_offset, 1 / std::sqrt(given.depth)),
                        tolerance(type)));
  }
};
INSTANTIATE_TEST_SUITE_P(, Attention, testing::ValuesIn(targets()));

TEST_P(Attention, Plain) {
  check({.batch = 2, .heads = 2, .groups = 2, .queries = 150, .keys = 400, .depth = 64, .is_by_row = true});
  check({.queries = 130, .keys = 270, .depth = 128}, aw::DType::bf16);
  check({.heads = 3, .groups = 3, .queries = 37, .keys = 41, .depth = 12, .width = 7}, aw::DType::f32);
}

TEST_P(Attention, Causal) {
  check({.heads = 2, .groups = 1, .queries = 300, .keys = 300, .depth = 32, .causal_offset = 0});
  check({.heads = 2, .groups = 1, .queries = 200, .keys = 430, .depth = 32, .causal_offset = 230});
  check({.heads = 2, .groups = 1, .queries = 300, .keys = 300, .depth = 32, .causal_offset = -140});
}

TEST_P(Attention, BlocksTakePairsOfCausalTiles) {
  const auto heads = static_cast<i64>(can().compute_units) / 3 + 1;
  if (can().matrices.warpgroups)
    check({.heads = heads, .groups = 1, .queries = 380, .keys = 380, .depth = 16, .causal_offset = 0});
  else
    GTEST_SKIP() << "it has no warpgroups";
}

TEST_P(Attention, Masks) {
  using aw::DType;
  check({.batch = 2,
         .heads = 2,
         .groups = 2,
         .queries = 70,
         .keys = 272,
         .depth = 32,
         .mask_type = DType::f32,
         .mask = {2, 1, 1, 272}});
  check({.batch = 2,
         .heads = 2,
         .groups = 1,
         .queries = 70,
         .keys = 80,
         .depth = 32,
         .mask_type = DType::f16,
         .mask = {2, 1, 70, 80}});
  check({.heads = 2,
         .groups = 2,
         .queries = 70,
         .keys = 3,
         .depth = 32,
         .mask_type = DType::boolean,
         .mask = {1, 2, 70, 3}});
}

TEST_P(Attention, FewQueriesAgainstALongCache) {
  check({.heads = 8, .groups = 2, .queries = 1, .keys = 2100, .depth = 64});
  check({.heads = 4, .groups = 1, .queries = 3, .keys = 1025, .depth = 64, .causal_offset = 1022});
  check({.heads = 2,
         .queries = 1,
         .keys = 700,
         .depth = 16,
         .mask_type = aw::DType::boolean,
         .mask = {1, 1, 1, 700}},
        aw::DType::f32);
}

TEST_P(Attention, HeadsThatAreWiderThanATile) {
  check({.queries = 20, .keys = 70, .depth = 328, .width = 272});
}

TEST_P(Attention, EveryKnob) {
  for (const aw::Tuning& knobs :
       std::vector<aw::Tuning>{{{"attention.overlap", 1}, {"attention.pieces", 1}},
                               {{"attention.overlap", 2}, {"attention.pieces", 3}, {"attention.keys", 32}},
                               {{"attention.rows", 192}, {"attention.pieces", 1}}}) {
    stream = tuned(knobs);
    check({.queries = 210, .keys = 290, .depth = 32, .causal_offset = 50});
  }
}

TEST_P(Attention, DrawnCases) {
  const auto one_of = [&](std::initializer_list<i64> choices) {
    return choices.begin()[bits() % choices.size()];
  };
  const std::array types{aw::DType::f16, aw::DType::bf16, aw::DType::f32,
                         can().float64 ? aw::DType::f64 : aw::DType::f16};
  for (int i = 0; i < std::stoi(setting("ANYWARP_TEST_DRAWS", compiles_quickly() ? "30" : "4")); ++i) {
    AttentionCase given{one_of({1, 2}),
                        one_of({2, 4}),
                        one_of({1, 2}),
                        one_of({1, 2, 17, 64, 129}),
                        one_of({1, 16, 65, 128, 300}),
                        one_of({1, 8, 20, 64, 80, 128, 160})};
    const aw::DType type = types.at(i % types.size());
    if (bits() % 4 == 0) given.width = one_of({3, 32, 136});
    if (bits() % 2 == 0) given.causal_offset = one_of({0, given.keys - given.queries, -1, 5});
    if (bits() % 2 == 0) {
      given.mask_type = std::array{aw::DType::boolean, aw::DType::f32, type}.at(bits() % 3);
      given.mask = {one_of({1, given.batch}), one_of({1, given.heads}), one_of({1, given.queries}),
                    one_of({1, given.keys, given.keys})};
    }
    given.is_by_row = bits() % 2 == 0;
    check(given, type);
  }
}

// Exported models hide keys with the least float. A row of only those weighs all its keys alike.
TEST_P(Attention, AFiniteMaskNeverBecomesInfinite) {
  const HostTensor q = HostTensor::drawn({1, 1, 2, 16}, bits);
  const HostTensor k = HostTensor::drawn({1, 1, 8, 16}, bits);
  HostTensor mask({1, 1, 2, 8});
  std::fill_n(mask.values.begin(), 11, std::numeric_limits<float>::lowest());
  const aw::Tensor keys = k.on(stream, aw::DType::f16);
  EXPECT_TRUE(is_near(aw::nn::attention(q.on(stream, aw::DType::f16), keys, keys,
                                        {.mask = mask.on(stream, aw::DType::f32), .scale = -2}),
                      attend_serially(q, k, k, mask, {}, -2), tolerance(aw::DType::f16)));
}

TEST_P(Attention, HugeScoresPickOneKey) {
  const HostTensor q = HostTensor::drawn({1, 1, 70, 16}, bits, 4096);
  const HostTensor k = HostTensor::drawn({1, 1, 300, 16}, bits, 4096);
  const HostTensor v = HostTensor::drawn({1, 1, 300, 16}, bits);
  const auto halves = [&](const HostTensor& host) { return host.on(stream, aw::DType::f16); };
  EXPECT_TRUE(is_near(aw::nn::attention(halves(q), halves(k), halves(v), {.scale = 77}),
                      attend_serially(q, k, v, HostTensor({1, 1, 1, 1}), {}, 77), tolerance(aw::DType::f16)));
}

TEST_P(Attention, ShapesAndBadArguments) {
  const auto ones = [&](const aw::Shape& shape) { return aw::np::ones(stream, shape, aw::DType::f32); };
  using aw::nn::attention;
  EXPECT_EQ(attention(ones({3, 4}), ones({5, 4}), ones({5, 2})).to_vector<float>(), std::vector<float>(6, 1));
  EXPECT_EQ(attention(ones({3, 4}), ones({0, 4}), ones({0, 2})).to_vector<float>(), std::vector<float>(6, 0));
  EXPECT_EQ(attention(ones({2, 1, 2, 3, 4}), ones({3, 1, 5, 4}), ones({5, 2})).shape(),
            (aw::Shape{2, 3, 2, 3, 2}));
  EXPECT_TRUE(rejects({"one width", "(5, 3)"}, [&] { attention(ones({3, 4}), ones({5, 3}), ones({5, 2})); }));
  EXPECT_TRUE(
      rejects({"a value for each key"}, [&] { attention(ones({3, 4}), ones({5, 4}), ones({6, 2})); }));
  EXPECT_TRUE(rejects({"divide"}, [&] { attention(ones({3, 3, 4}), ones({2, 5, 4}), ones({2, 5, 4})); }));
  EXPECT_TRUE(rejects({"a mask of shape (3, 4)"},
                      [&] { attention(ones({3, 4}), ones({5, 4}), ones({5, 4}), {.mask = ones({3, 4})}); }));
}

}  // namespace
