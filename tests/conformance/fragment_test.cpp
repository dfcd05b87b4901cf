#include "support/matrices.hpp"

namespace {

using aw::Layout;

class Fragment : public OnEachKernel {
 protected:
  /// Four warps each multiply 16 x 32 by 32 x 16, from global or from shared memory.
  template <class Factor, class T, class Sum>
  void check(Layout a_layout, Layout b_layout, bool through_shared) {
    const bool a_by_rows = a_layout == Layout::row_major;
    const bool b_by_rows = b_layout == Layout::row_major;
    const auto body = [=](aw::In<T> a, aw::In<T> b, aw::Out<Sum> c) {
      const auto staged = [&](const aw::In<T>& from) -> aw::In<T> {
        if (!through_shared) return from;
        const aw::Shared<T> copy{64 * 32};
        aw::for_range(aw::thread_id(), from.size(), aw::block_size(), [&](auto i) { copy[i] = from[i]; });
        aw::sync_block();
        return copy;
      };
      const aw::In<T> left = staged(a).from(aw::warp_id() * 16 * (a_by_rows ? 32 : 1));
      const aw::In<T> right = staged(b);
      aw::FragmentC<Factor> sum;
      aw::for_range(0, 32, 16, [&](auto k) {
        sum.add_product({left.from(k * (a_by_rows ? 1 : 64)), a_by_rows ? 32 : 64, a_layout},
                        {right.from(k * (b_by_rows ? 16 : 1)), b_by_rows ? 16 : 32, b_layout});
      });
      sum.store(c.from(aw::warp_id() * 16 * (a_by_rows ? 16 : 1)), a_by_rows ? 16 : 64, a_layout);
    };
    const Matrix a = random_matrix(1, 64, 32, aw::dtype_of<T>, bits);
    const Matrix b = random_matrix(1, 32, 16, aw::dtype_of<T>, bits);
    const Placed<Sum> c(stream, {1, 64, 16, NAN}, {!a_by_rows});
    const auto memory = [](const auto& view) {
      return view.is_contiguous() ? view : view.matrix_transpose();
    };
    aw::Kernel{{.block = 4 * can().warp_size}, body}(
        stream, {.blocks = 1}, memory(Placed<T>(stream, a, {!a_by_rows}).view),
        memory(Placed<T>(stream, b, {!b_by_rows}).view), memory(c.view));
    EXPECT_TRUE(close(c.read(), serial_product(a, b),
                      tolerance(aw::dtype_of<T>, aw::dtype_of<Sum>, std::is_same_v<Factor, aw::tf32>)));
  }
};
INSTANTIATE_TEST_SUITE_P(, Fragment, testing::ValuesIn(targets()));

TEST_P(Fragment, EveryTypeLayoutAndMemory) {
  for (int form = 0; form < 8; ++form) {
    SCOPED_TRACE(form);
    const Layout a = (form & 1) != 0 ? Layout::column_major : Layout::row_major;
    const Layout b = (form & 2) != 0 ? Layout::column_major : Layout::row_major;
    const auto takes = [&](int chosen) { return !is_software() || form == chosen; };
    if (takes(4)) check<aw::half, aw::half, float>(a, b, form >= 4);
    if (takes(3)) check<aw::bfloat16, aw::bfloat16, float>(a, b, form >= 4);
    if (takes(1)) check<aw::tf32, float, float>(a, b, form >= 4);
    if (takes(6) && can().float64) check<double, double, double>(a, b, form >= 4);
  }
}

TEST_P(Fragment, Tf32RoundsToElevenBitsOnEveryDevice) {
  const aw::Kernel square{{.block = can().warp_size}, [](aw::In<float> x, aw::Out<float> y) {
                            aw::FragmentC<aw::tf32> sum;
                            sum.add_product({x, 16}, {x, 16});
                            sum.store(y, 16);
                          }};
  std::vector<float> x(256);
  x[0] = 1 + 0x1p-11F + 0x1p-20F;
  x[17] = 1 + 0x1p-12F;
  const aw::Array<float> y(stream, 256);
  square(stream, {.blocks = 1}, put(x), y);
  EXPECT_EQ(get(y)[0], (1 + 0x1p-10F) * (1 + 0x1p-10F));
  EXPECT_EQ(get(y)[17], 1);
}

TEST_P(Fragment, SumsAreUpdatedElementByElement) {
  const aw::Kernel table{{.block = can().warp_size}, [](aw::In<float> numbers, aw::Out<float> products) {
                           aw::FragmentC<aw::half> down;
                           aw::FragmentC<aw::half> across;
                           down.load(numbers, 0, Layout::column_major);
                           across.load(numbers, 0, Layout::row_major);
                           down.update([](auto row, auto column) { return 16 * row + column; }, across);
                           down.store(products, 16);
                         }};
  const aw::Array<float> products(stream, 256);
  table(stream, {.blocks = 1}, put(counting<float>(16)), products);
  EXPECT_EQ(get(products), counting<float>(256));
}

TEST_P(Fragment, CheckedModeFindsABadPitchAndAShortArray) {
  aw::Stream checked(reopen([](auto& options) { options.checked = true; }));
  const aw::Kernel zero{{.block = can().warp_size}, [](aw::Out<float> c, aw::Value<int> pitch) {
                          aw::FragmentC<aw::half>().store(c, pitch);
                        }};
  const auto run = [&](int pitch) {
    zero(checked, {.blocks = 1}, aw::Array<float>(checked, 300), pitch);
    checked.sync();
  };
  run(16);
  EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, {"fragment_test.cpp", "16 bytes"}, [&] { run(17); }));
  EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, {"fragment_test.cpp", "array of 300"}, [&] { run(20); }));
}

}  // namespace
