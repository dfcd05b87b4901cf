// Calls gemm on the stand-in driver, so that NVRTC compiles each kind of Hopper kernel for sm_90a. The
// sources go to ANYWARP_DUMP, where they are counted.

#include <anywarp/anywarp.hpp>
#include <cstdio>
#include <filesystem>

#include "support/absent.hpp"

namespace aw = anywarp;

namespace {

aw::Stream with_tile(int rows, int columns, int cluster, bool checked = false) {
  const aw::Tuning knobs{{"hopper_gemm.rows", rows},
                         {"hopper_gemm.columns", columns},
                         {"hopper_gemm.cluster", cluster},
                         {"hopper_gemm.pieces", 1}};
  return aw::Stream(aw::Device::open("cuda", {.checked = checked, .tuning = knobs}));
}

template <class T>
aw::View<T> matrix(aw::Stream& stream, std::size_t side = 512) {
  return aw::Array<T>(stream, {side, side});
}

template <class A, class C, class B = A>
void plain(aw::Stream stream, bool a_along_k, bool b_along_k, std::size_t side = 512) {
  const aw::View<A> a = matrix<A>(stream, side);
  const aw::View<B> b = matrix<B>(stream, side);
  aw::gemm(stream, a_along_k ? a : a.transpose(), b_along_k ? b.transpose() : b, matrix<C>(stream, side),
           {.tf32 = true});
}

template <class C>
void scaled(aw::Stream stream, std::size_t scaled_columns) {
  const aw::Scaled a{matrix<aw::e4m3>(stream), aw::Array<float>(stream, {512, 4})};
  const aw::Scaled b{matrix<aw::e4m3>(stream).transpose(), aw::Array<float>(stream, {4, scaled_columns})};
  aw::gemm(stream, a, b, matrix<C>(stream));
}

void with_epilogue(aw::Stream stream) {
  const aw::View<aw::half> a = matrix<aw::half>(stream);
  const auto leaky = [](auto x, auto bias) { return max(x + bias, aw::arg(0.1F) * x); };
  aw::gemm(stream, a, a, a.at(0), matrix<aw::half>(stream), leaky, {.beta = 1});
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const std::filesystem::path dump = argv[1];
  std::filesystem::remove_all(dump);
  setenv("ANYWARP_DUMP", dump.c_str(), 1);

  const std::vector<std::function<void()>> kinds{
      [] { plain<aw::bfloat16, aw::bfloat16>(with_tile(128, 256, 2), true, true); },
      [] { plain<aw::bfloat16, float>(with_tile(128, 192, 2), false, false); },
      [] { plain<aw::half, aw::half>(with_tile(64, 32, 1), false, true, 77); },
      [] { plain<float, float>(with_tile(128, 256, 1), false, true); },
      [] { plain<double, double>(with_tile(128, 128, 2), true, false); },
      [] { plain<aw::e4m3, aw::half, aw::e5m2>(with_tile(128, 64, 1), true, false, 99); },
      [] { scaled<aw::bfloat16>(with_tile(128, 256, 2), 4); },
      [] { scaled<aw::bfloat16>(with_tile(128, 192, 1), 4); },
      [] { scaled<aw::bfloat16>(with_tile(64, 16, 1), 4); },
      [] { scaled<float>(with_tile(128, 128, 2), 512); },
      [] { with_epilogue(with_tile(128, 128, 1)); },
      [] { with_epilogue(with_tile(64, 64, 1, true)); },
  };
  for (const auto& kind : kinds) kind();

  const auto is_hopper = [](const auto& file) {
    return file.path().filename().string().starts_with("aw_gemm-");
  };
  const auto compiled =
      static_cast<std::size_t>(std::ranges::count_if(std::filesystem::directory_iterator(dump), is_hopper));
  std::printf("compiled %zu of %zu Hopper kernels\n", compiled, kinds.size());
  return compiled == kinds.size() ? 0 : 1;
} catch (const aw::Error& error) {
  if (error.code() == aw::ErrorCode::no_device) return absent(error.what());
  std::puts(error.what());
  return 1;
}
