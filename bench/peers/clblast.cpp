#include <clblast.h>
#include <fmt/core.h>

#include <anywarp/interop/opencl.hpp>

#include "../measure.hpp"

namespace bench {

Peer make_clblast_peer(const PeerProduct& product, const aw::Device& device) {
  if (device.info().api != aw::Api::opencl) return {};
  using clblast::Layout;
  using clblast::Transpose;
  const auto check = [](clblast::StatusCode status) {
    if (status != clblast::StatusCode::kSuccess)
      throw std::runtime_error(fmt::format("CLBlast failed with status {}", static_cast<int>(status)));
  };
  const auto memory = [](const aw::View<float>& view) { return aw::opencl::native(view).buffer; };
  const auto offset = [](const aw::View<float>& view) {
    return aw::opencl::native(view).byte_offset / sizeof(float);
  };

  const auto stream = std::make_shared<aw::Stream>(device);
  const std::size_t m = product.m;
  const std::size_t n = product.n;
  const std::size_t k = product.k;
  const aw::View<float> a = aw::upload(*stream, std::span(static_cast<const float*>(product.a), m * k));
  const aw::View<float> b = aw::upload(*stream, std::span(static_cast<const float*>(product.b), n * k));
  const aw::View<float> c = aw::Array<float>(*stream, m * n);
  aw::fill(*stream, c, 0);  // CLBlast reads it.
  const aw::View<float> flush = aw::Array<float>(*stream, 64 << 20);

  cl_command_queue queue = aw::opencl::native(*stream);
  std::size_t bytes = 0;
  check(clblast::GemmTempBufferSize<float>(Layout::kRowMajor, Transpose::kNo, Transpose::kYes, m, n, k,
                                           offset(a), k, offset(b), k, offset(c), n, &queue, bytes));
  const std::shared_ptr<_cl_mem> scratch(
      clCreateBuffer(aw::opencl::native(device).context, CL_MEM_READ_WRITE, bytes + 1, nullptr, nullptr),
      clReleaseMemObject);

  return {fmt::format("CLBlast {}", ANYWARP_CLBLAST_VERSION),
          [=]() mutable {
            aw::fill(*stream, flush, 0);
            const aw::Event start = stream->record();
            check(clblast::Gemm<float>(Layout::kRowMajor, Transpose::kNo, Transpose::kYes, m, n, k, 1,
                                       memory(a), offset(a), k, memory(b), offset(b), k, 0, memory(c),
                                       offset(c), n, &queue, nullptr, scratch.get()));
            return stream->record().seconds_since(start);
          },
          [=](void* to) { aw::download(*stream, c, std::span(static_cast<float*>(to), m * n)); }};
}

}  // namespace bench
