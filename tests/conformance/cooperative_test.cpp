// The IR's opaque matrices, in each shape and type that a device lists.

#include "support/raw_array.hpp"

namespace {

using aw::detail::FragmentRole;
using aw::ir::Op;

RawArray opaque(FragmentRole role, const aw::CooperativeShape& product) {
  const aw::TileShape shape{role == FragmentRole::b ? product.k : product.m,
                            role == FragmentRole::a ? product.k : product.n};
  aw::lang::require_whole_blocks();
  return RawArray({.space = aw::ir::Space::local,
                   .type = product.accumulator,
                   .role = role,
                   .shape = shape,
                   .element = role == FragmentRole::c ? product.accumulator : product.operand});
}

void add_product(const RawArray& c, const RawArray& a, const RawArray& b,
                 const aw::CooperativeShape& product) {
  aw::lang::Trace::current().emit({.op = Op::add_product, .source = product.operand}, product.accumulator,
                                  {c.handle(), a.handle(), b.handle()});
}

/// A matrix of small integers. In memory it has the least alignment that Vulkan allows, and gaps between
/// lines.
struct Padded {
  static constexpr u32 pitch_bytes = 144;

  Padded(u32 height, u32 width, aw::DType of, bool by_columns, std::mt19937_64& bits)
      : rows(height), columns(width), type(of), column_major(by_columns), values(rows * columns) {
    for (int& value : values) value = static_cast<int>(bits() % 9) - 4;
  }

  int& at(u32 row, u32 column) { return values[row * columns + column]; }
  u32 first() const { return std::gcd((column_major ? rows : columns) * size_of(type), 16) / size_of(type); }

  template <class Bits>
  std::vector<Bits> memory() const {
    const u32 pitch = pitch_bytes / sizeof(Bits);
    std::vector<Bits> all(first() + pitch * (column_major ? columns : rows));
    for (u32 i = 0; i < values.size(); ++i) {
      const u32 place = column_major ? i % columns * pitch + i / columns : i / columns * pitch + i % columns;
      aw::visit_dtype(type, [&]<class T>(T) {
        if constexpr (sizeof(T) == sizeof(Bits))
          all[first() + place] = std::bit_cast<Bits>(static_cast<T>(values[i]));
      });
    }
    return all;
  }

  u32 rows;
  u32 columns;
  aw::DType type;
  bool column_major;
  std::vector<int> values;
};

class Cooperative : public OnDevice {
 protected:
  void SetUp() override {
    if (can().matrices.cooperative_count != 0) return;
    ASSERT_EQ(setting("ANYWARP_TEST_MATRICES", ""), "") << "this driver should have cooperative matrices";
    GTEST_SKIP() << "it has no cooperative matrices";
  }

  /// C = 3 C + A B. Bits 0 to 2 of `form` make A, B and C column-major, and bit 3 takes them through shared
  /// memory.
  template <class Bits>
  void check(const aw::CooperativeShape& product, unsigned form) {
    const auto [m, n, k, operand, accumulator] = product;
    Padded a(m, k, operand, (form & 1) != 0, bits);
    Padded b(k, n, operand, (form & 2) != 0, bits);
    Padded c(m, n, accumulator, (form & 4) != 0, bits);
    const auto copy = [](const RawArray& from, const RawArray& to, u32 count) {
      aw::sync_block();
      aw::for_range(aw::thread_id(), count, aw::block_size(), [&](auto i) { to.store(i, from.load(i)); });
      aw::sync_block();
    };
    const auto staged = [&]<class T>(const aw::Span<T>& buffer, const Padded& matrix) {
      if (form < 8) return RawArray(buffer);
      const u32 count = matrix.memory<std::remove_const_t<T>>().size();
      const RawArray shared = RawArray::shared(aw::dtype_of<T>, count);
      copy(RawArray(buffer), shared, count);
      return shared;
    };
    const auto move = [](Op op, const RawArray& memory, const RawArray& held, const Padded& matrix) {
      memory.move(op, held, aw::Value(matrix.first()), Padded::pitch_bytes / 16, matrix.column_major);
    };
    const u32 components = m * n / can().warp_size;
    const auto body = [&](aw::In<Bits> of_a, aw::In<Bits> of_b, aw::Out<u32> of_c, aw::Out<u32> length) {
      const RawArray left = opaque(FragmentRole::a, product);
      const RawArray right = opaque(FragmentRole::b, product);
      const RawArray sum = opaque(FragmentRole::c, product);
      const RawArray sums = staged(of_c, c);
      move(Op::load_fragment, staged(of_a, a), left, a);
      move(Op::load_fragment, staged(of_b, b), right, b);
      move(Op::load_fragment, sums, sum, c);
      for (u32 i = 0; i < components; ++i) sum.store(aw::Value(i), sum.load(aw::Value(i)) * 3);
      add_product(sum, left, right, product);
      aw::sync_block();
      move(Op::store_fragment, sums, sum, c);
      if (form >= 8) copy(sums, RawArray(of_c), c.memory<u32>().size());
      length[aw::thread_id()] = aw::lang::raw(Op::fragment_length, aw::DType::u32, {sum.handle()});
    };
    const aw::Array<u32> result = put(c.memory<u32>());
    const aw::Array<u32> lengths(stream, can().warp_size);
    aw::Kernel{{.block = can().warp_size}, body}(stream, {.blocks = 1}, put(a.memory<Bits>()),
                                                 put(b.memory<Bits>()), result, lengths);
    for (u32 row = 0; row < c.rows; ++row) {
      for (u32 column = 0; column < c.columns; ++column) {
        c.at(row, column) *= 3;
        for (u32 i = 0; i < a.columns; ++i) c.at(row, column) += a.at(row, i) * b.at(i, column);
      }
    }
    EXPECT_TRUE(same(get(result), c.memory<u32>()));
    EXPECT_TRUE(same(get(lengths), std::vector<u32>(can().warp_size, components)));
  }
};
INSTANTIATE_TEST_SUITE_P(, Cooperative, testing::ValuesIn(targets()));

TEST_P(Cooperative, EachListedProductInEachLayoutAndMemory) {
  for (const aw::CooperativeShape& product : can().matrices.cooperative_shapes()) {
    EXPECT_TRUE(can().matrices.has(product.operand));
    for (const unsigned form : {0, 7, 10, 13}) {
      SCOPED_TRACE(testing::Message() << +product.m << " x " << +product.n << " x " << +product.k << " of "
                                      << name_of(product.operand) << ", form " << form);
      size_of(product.operand) == 1 ? check<u8>(product, form) : check<u16>(product, form);
    }
  }
}

TEST_P(Cooperative, TheEvaluatorRefusesWhatVulkanLeavesUndefined) {
  if (device.info().api != aw::Api::cpu) GTEST_SKIP() << "only the evaluator looks for it";
  const aw::CooperativeShape product = can().matrices.cooperative[0];
  const auto refuses = [&](aw::ErrorCode code, const std::string& reason, const auto& use) {
    const aw::Kernel kernel{{.block = can().warp_size},
                            [&](aw::Out<u32> out) { use(RawArray(out), opaque(FragmentRole::c, product)); }};
    return fails(code, {reason}, [&] { kernel(stream, {.blocks = 1}, aw::Array<u32>(stream, 1024)); });
  };
  const auto store_faults = [&](const std::string& reason, const auto& index, u32 pitch) {
    return refuses(aw::ErrorCode::kernel_fault, reason, [&](const RawArray& out, const RawArray& c) {
      out.move(Op::store_fragment, c, aw::Value<u32>(index()), pitch, false);
    });
  };
  EXPECT_TRUE(store_faults("not aligned to 16", [] { return 2; }, 4));
  EXPECT_TRUE(store_faults("array of 4096", [] { return 1020; }, 4));
  EXPECT_TRUE(store_faults("pitch is zero", [] { return 0; }, 0));
  EXPECT_TRUE(store_faults("different addresses", [] { return aw::lane_id() * 4; }, 4));
  EXPECT_TRUE(refuses(aw::ErrorCode::kernel_fault, "only 1 of", [](const RawArray& out, const RawArray& c) {
    aw::when(aw::lane_id() == 0, [&] { out.move(Op::store_fragment, c, aw::Value(0), 4, false); });
  }));
  EXPECT_TRUE(
      refuses(aw::ErrorCode::kernel_fault, "no number 64",
              [](const RawArray& /*out*/, const RawArray& c) { c.store(aw::Value(64), aw::Value(1.0F)); }));
  aw::CooperativeShape unlisted = product;
  unlisted.k *= 4;
  EXPECT_TRUE(refuses(
      aw::ErrorCode::invalid_kernel, "lists no product", [&](const RawArray& /*out*/, const RawArray& c) {
        add_product(c, opaque(FragmentRole::a, unlisted), opaque(FragmentRole::b, unlisted), unlisted);
      }));
}

TEST(CooperativeRestrictions, NeedTheEvaluatorAndUsableShapes) {
  const auto refused = [](const std::string& reason, const aw::Restrictions& restrictions) {
    return fails(aw::ErrorCode::invalid_argument, {"cooperative_matrices", reason},
                 [&] { aw::Device::open("cpu", {.restrictions = restrictions}); });
  };
  EXPECT_TRUE(refused("compiler set to false", {.cooperative_matrices = {{16, 16, 16}}}));
  EXPECT_TRUE(refused("multiples of 4", {.compiler = false, .cooperative_matrices = {{16, 16, 6}}}));
  EXPECT_TRUE(refused("multiple of a warp", {.compiler = false, .cooperative_matrices = {{4, 4, 4}}}));
  EXPECT_TRUE(
      refused("int8 into int32", {.compiler = false, .cooperative_matrices = {{16, 16, 32, aw::DType::i8}}}));
}

}  // namespace
