// The language's types, and its messages for kernels that break its rules.

#include "support/on_device.hpp"

namespace {

using aw::Value;

template <class Expression, class T>
constexpr bool is_value_of = std::is_same_v<Expression, Value<T>>;

static_assert(is_value_of<decltype(Value<u8>() + Value<u8>()), i32>);
static_assert(is_value_of<decltype(Value<u32>() * Value<i64>()), i64>);
static_assert(is_value_of<decltype(Value<float>() * 0.5), float>);
static_assert(is_value_of<decltype(Value<float>() * Value<double>()), double>);
static_assert(is_value_of<decltype(Value<i32>() * 0.5), double>);
static_assert(is_value_of<decltype(min(Value<i16>(), Value<i16>())), i16>);
static_assert(is_value_of<decltype(cos(Value<i32>())), float>);
static_assert(!std::is_constructible_v<bool, Value<bool>>, "a traced value in a C++ `if` must not compile");
static_assert(!std::is_assignable_v<aw::Ref<float>&, float>, "`auto x = out[i]; x = 1;` must not store");
static_assert(!std::is_assignable_v<decltype(std::declval<aw::In<float>>()[0]), float>);
static_assert(!std::is_copy_constructible_v<aw::Array<float>> &&
              std::is_nothrow_move_constructible_v<aw::Array<float>>);
static_assert(!aw::Writable<aw::View<const float>> && !aw::Writable<decltype(aw::indices(1))>);

template <class Operator>
constexpr bool takes_an_identity =
    requires(aw::Stream stream, aw::View<i32> x, Operator op) { aw::inclusive_scan(stream, x, x, op, 10); };
static_assert(takes_an_identity<std::plus<>> && !takes_an_identity<std::remove_const_t<decltype(aw::plus)>>,
              "the 10 would read as an initial value");

template <class T>
constexpr bool takes_random_bits =
    requires(aw::Stream stream, aw::View<T> x) { aw::fill_bits(stream, x, 1); };
static_assert(takes_random_bits<i32> && !takes_random_bits<const i32>);

testing::AssertionResult is_refused(const char* reason, const std::function<void(aw::Out<i32>)>& body) {
  aw::Stream stream(aw::Device::open("cpu"));
  return fails(aw::ErrorCode::invalid_kernel, {reason},
               [&] { aw::Kernel({}, body)(stream, {.blocks = 1}, aw::Array<i32>(stream, 1)); });
}

TEST(Language, AValueCannotLeaveItsBranch) {
  EXPECT_TRUE(is_refused("declare a Var", [](auto out) {
    Value<i32> x;
    aw::when(out[0] > 0, [&] { x = out[0] + 1; });
    out[0] = x;
  }));
}

TEST(Language, AnOuterValueCannotBeAssignedInABranchOrLoop) {
  EXPECT_TRUE(is_refused("declare a Var", [](auto out) {
    Value<i32> x = out[0];
    aw::when(x < 0, [&] { x = 0; });
    out[0] = x;
  }));
  EXPECT_TRUE(is_refused("declare a Var", [](auto out) {
    auto i = aw::global_id();
    aw::while_loop([&] { return i < out.size(); }, [&] { i += aw::grid_size(); });
  }));
}

TEST(Language, VariablesSwap) {
  aw::Stream stream(aw::Device::open("cpu"));
  const aw::Array<i32> x = aw::upload(stream, std::vector{3, 10});
  aw::transform(stream, x, x, [](auto v) {
    aw::Var<i32> low = v;
    aw::Var<i32> high = 5;
    aw::when(high < low, [&] { std::swap(low, high); });
    return 100 * low + high;
  });
  EXPECT_TRUE(same(aw::download(stream, x), {305, 510}));
}

TEST(Language, APackedStructIsRefused) {
#pragma pack(push, 1)
  struct Tagged {
    u8 tag;
    float value;
  };
#pragma pack(pop)

  struct Outer {
    double weight;
    Tagged inner;
  };

  EXPECT_TRUE(aw::detail::is_packed<Tagged>());
  EXPECT_TRUE(aw::detail::is_packed<Outer>());
  EXPECT_TRUE(rejects({"packed", "float32"}, [] { aw::detail::aligned_field(aw::DType::f32, 1, 8); }));
  EXPECT_FALSE((aw::detail::is_packed<std::pair<u8, aw::Vec3<double>>>()));
}

TEST(Language, LocalArraysHaveALimit) {
  aw::Stream stream(aw::Device::open("cpu"));
  const aw::Kernel greedy{{.block = 256}, [](aw::Out<i32> out) {
                            const aw::Local<i32> table{16384};
                            table[out[0]] = 1;
                            out[0] = table[0];
                          }};
  EXPECT_TRUE(fails(aw::ErrorCode::unsupported, {"65536 bytes", "256 threads"},
                    [&] { greedy(stream, {.blocks = 1}, aw::Array<i32>(stream, 1)); }));
}

TEST(Language, AValueCannotLeaveItsTrace) {
  Value<i32> kept;
  EXPECT_TRUE(is_refused("before anything was assigned", [&](auto out) {
    kept = out[0];
    out[0] = Value<i32>();
  }));
  EXPECT_TRUE(is_refused("another kernel", [&](auto out) { out[0] = kept; }));
  EXPECT_TRUE(fails(aw::ErrorCode::invalid_kernel, {"outside a kernel"}, [] { aw::thread_id(); }));
}

TEST(Language, MisuseIsNamed) {
  EXPECT_TRUE(is_refused("need a for_range", [](auto) { aw::break_loop(); }));
  EXPECT_TRUE(is_refused("positive step", [](auto) { aw::for_range(9, 0, -1, [](auto) {}); }));
  EXPECT_TRUE(is_refused("must be an integer", [](auto out) { out[0.5F] = 1; }));
  EXPECT_TRUE(is_refused("take integers", [](auto out) { out[0] = out[0] % 0.5F; }));
  EXPECT_TRUE(is_refused("one width", [](auto out) { aw::bit_cast<double>(out[0]); }));
  EXPECT_TRUE(is_refused("does not fit", [](auto out) { aw::printf("%d %d", out[0]); }));
  EXPECT_TRUE(is_refused("Value parameter", [](auto out) { out[0] = aw::arg(1); }));
  EXPECT_TRUE(is_refused("32- or 64-bit", [](auto) { atomic_add(aw::Shared<u8>{4}[0], 1); }));
}

TEST(Language, AnOperatorSeesNoThreads) {
  aw::Stream stream(aw::Device::open("cpu"));
  EXPECT_TRUE(fails(aw::ErrorCode::invalid_kernel, {"thread ids"}, [&] {
    aw::transform(stream, aw::Array<i32>(stream, 1), [] { return aw::thread_id(); });
  }));
}

TEST(Language, AMissingCapabilityIsNamed) {
  aw::Stream stream(aw::Device::open("cpu", {.restrictions = {.float64 = false}}));
  const aw::Array<float> x(stream, 1);
  aw::transform(stream, x, x, [](auto v) { return v * 0.1; });
  EXPECT_TRUE(fails(aw::ErrorCode::unsupported, {"double precision"},
                    [&] { aw::transform(stream, x, x, [](auto v) { return aw::cast<double>(v) * 0.1; }); }));
}

}  // namespace
