// The host's calls, each as a program may write it. This is compiled and never run. What the documents show
// must keep working, unless CHANGELOG.md gives an upgrade step. Any other line may change with the code.

#include <anywarp/anywarp.hpp>
#include <anywarp/inspect.hpp>
#include <anywarp/interop/cpu.hpp>
#include <anywarp/interop/cuda.hpp>
#include <anywarp/interop/opencl.hpp>
#include <anywarp/interop/vulkan.hpp>
#include <anywarp/io/file.hpp>
#include <anywarp/io/mesh.hpp>
#include <anywarp/io/npy.hpp>
#include <anywarp/io/photos.hpp>

#include "surface.hpp"

namespace surface {

using std::filesystem::path;
using Floats = aw::View<float>;
using Indices = aw::View<std::int64_t>;
using Count = aw::Scalar<std::int64_t>;

void devices(const aw::Device& device, aw::Stream& s, const aw::Event& event, const aw::Error& error) {
  all_are<aw::Device>(aw::Device::open(), aw::Device::open("cpu", {}), s.device());
  all_are<aw::DeviceList>(aw::list_devices());
  all_are<aw::DeviceInfo>(device.info());
  all_are<aw::Capabilities>(device.capabilities());
  all_are<aw::DeviceStatistics>(device.statistics());
  all_are<bool>(device.checked(), device == s.device(), event.reached(),
                device.capabilities().matrices.has(aw::DType::f16));
  all_are<double>(event.seconds_since(s.record()));
  all_are<std::string_view>(name_of(aw::Api::cpu), name_of(aw::DeviceKind::cpu), name_of(aw::dtype_of<float>),
                            name_of(aw::Limit::memory));
  all_are<const char*>(name_of(error.code()));
  device.trim();
  event.sync();
  s.wait(event);
  aw::Stream{device}.sync();
  aw::Graph(s, [] {}).replay(s);
  const aw::InterruptCheck check([] {});
  const aw::NativeKernel native(aw::Api::cuda, "", {});
  native(s, {}, Floats{}, 1);
}

void memory(aw::Stream& s, const Floats& x, std::vector<float>& host,
            const aw::View<aw::Vec3<float>>& points) {
  all_are<Floats>(x.slice(0, 2), x.slice(0, 2, 1), x.slice_axis(-1, 0, 2, 1), x.at(0), x.reverse(),
                  x.reverse(1), x.transpose(), x.matrix_transpose(), x.permute({1, 0}), x.reshape({1, 2}),
                  x.strided({2}, {1}, 0), points.field(&aw::Vec3<float>::x));
  all_are<aw::View<const float>>(x.broadcast({1, 2}));
  all_are<aw::View<aw::Vec3<float>>>(x.rows_as<aw::Vec3<float>>());
  all_are<std::size_t>(x.rank(), x.size(), x.shape()[0], x.shape().rank(), x.shape().size(),
                       aw::size_of(aw::DType::u8));
  all_are<bool>(x.empty(), x.is_contiguous(), x.shape() == aw::Shape{1, 2}, x.device() == s.device());
  all_are<std::int64_t>(x.byte_stride(0));
  all_are<std::string>(to_string(x.shape()));
  all_are<aw::Array<float>>(aw::Array<float>(s, {1, 2}), aw::upload(s, host));
  all_are<std::vector<float>>(aw::download(s, x));
  all_are<std::span<float>>(aw::MappedArray<float>(s.device(), 2).host());
  const aw::HostArray<float> pinned(s.device(), 2);
  all_are<float>(aw::Scalar<float>(s).read(s), pinned[pinned.size()], *pinned.data(), *pinned.begin(),
                 *pinned.end());
  aw::upload(s, host, x);
  aw::download(s, x, host);
  aw::copy(s, x, x);
  aw::copy(s, pinned.slice(0, 1), x);
  aw::copy(s, x, pinned);

  aw::Pipeline pipeline(s.device(), {});
  pipeline.transform(host, host, [](auto a) { return a; });
  all_are<double>(pipeline.reduce<double>(host, aw::plus));
  all_are<float>(pipeline.reduce(host, add, 0.0F));
  pipeline.for_each_chunk(std::tie(host), std::tie(host), [](aw::Stream&, std::size_t, auto, auto) {});
}

void folds(aw::Stream& s, const Floats& x, const Indices& i) {
  aw::transform(s, x, aw::indices(2), aw::zip(x, i),
                [](auto a, auto b) { return std::tuple(a * aw::arg(1.0F), b); });
  aw::fill(s, x, 1);
  aw::iota(s, x, 0, 1);
  aw::axpy(s, 1, x, x);
  all_are<aw::Scalar<float>>(aw::reduce(s, x, aw::plus), aw::reduce(s, x, aw::multiplies),
                             aw::reduce(s, x, add, 0), aw::transform_reduce(s, x, same, aw::minimum),
                             aw::transform_reduce(s, x, same, add, 0),
                             aw::transform_reduce(s, x, x, add, aw::maximum),
                             aw::transform_reduce(s, x, x, add, add, 0), aw::dot(s, x, x));
  all_are<aw::Scalar<double>>(aw::reduce<double>(s, x, aw::plus));
  all_are<Count>(aw::argmin(s, x), aw::argmax(s, x), aw::reduce_by_key(s, i, x, i, x),
                 aw::reduce_by_key(s, i, x, i, x, add, 0));
  aw::reduce(s, x, x, aw::plus, {.axis = 0});
  aw::reduce(s, x, x, add, 0, {.axis = 0});
  aw::argmin(s, x, i, {});
  aw::argmax(s, x, i, {});
  aw::inclusive_scan(s, x, x);
  aw::inclusive_scan(s, x, x, add, 0, {.axis = 0});
  aw::exclusive_scan(s, x, x, aw::plus, {});
  aw::exclusive_scan(s, x, x, add, 0);
  aw::segmented_reduce(s, x, i, x);
  aw::segmented_reduce(s, x, i, x, add, 0);
  aw::segmented_inclusive_scan(s, x, i, x, aw::plus);
  aw::segmented_inclusive_scan(s, x, i, x, add, 0);
  aw::segmented_exclusive_scan(s, x, i, x);
  aw::segmented_exclusive_scan(s, x, i, x, add, 0);
  aw::histogram(s, x, 0, 1, i);
  aw::histogram(s, x, x, i);
}

void orders(aw::Stream& s, const Floats& x, const Indices& i) {
  aw::sort(s, x);
  aw::sort(s, x, x, {.order = aw::Order::descending});
  aw::sort_pairs(s, x, i, {});
  aw::sort_pairs(s, x, i, x, i, {});
  aw::argsort(s, x, i, {});
  aw::top_k(s, x, x, {});
  aw::top_k(s, x, x, i, {});
  aw::merge(s, x, x, x, less);
  aw::merge_pairs(s, x, i, x, i, x, i, {.order = aw::Order::descending});
  aw::merge_sort(s, x, less);
  aw::merge_sort(s, x, x);
  aw::merge_sort_pairs(s, x, i, less);
  aw::merge_sort_pairs(s, x, i, x, i);
  aw::lower_bound(s, x, x, i, less);
  aw::upper_bound(s, x, x, i);
  aw::segmented_sort(s, x, i, less);
  aw::segmented_sort(s, x, i, x);
  aw::segmented_sort_pairs(s, x, i, i);
  aw::segmented_sort_pairs(s, x, i, i, x, i, less);
  const auto keep = [](auto a) { return a > 0; };
  all_are<Count>(aw::copy_if(s, x, x, keep), aw::copy_if(s, x, i, x), aw::partition(s, x, x, keep),
                 aw::partition(s, x, i, x), aw::unique(s, x, x), aw::unique(s, x, x, less),
                 aw::run_length_encode(s, x, x, i));
  aw::gather(s, x, i, x);
  aw::gather(s, x, i, x, {.bad_index = aw::BadIndex::skip});
  aw::scatter(s, x, i, x);
}

void numerics(aw::Stream& s, const Floats& x, const Indices& i, const aw::View<aw::Complex<float>>& z,
              const aw::MappedArray<float>& mapped) {
  aw::matrix_transpose(s, x, x);
  aw::summed_area_table(s, x, x);
  aw::resample(s, x, x, {});
  aw::fill_bits(s, i, 1, {});
  aw::fill_uniform(s, x, 0, 1, 1, {});
  aw::fill_normal(s, x, 0, 1, 1, {});
  aw::fft(s, z, z, {.axes = {0, 1}});
  aw::ifft(s, z, z);
  aw::rfft(s, x, z);
  aw::irfft(s, z, x);
  aw::gemm(s, x, mapped, x, {.alpha = 2});
  aw::gemm(s, x, x, x, same, {});
  aw::gemm(s, x, x, x, x, add, {});
  aw::grouped_gemm(s, x, x, i, x, {});
  aw::grouped_gemm(s, x, x, i, x, same, {});
  aw::grouped_gemm(s, x, x, i, x, x, add, {});
  const aw::Scaled<aw::e4m3> scaled = aw::quantise(s, x, aw::ScaleBlock::row);
  aw::quantise(s, x, scaled);
  aw::dequantise(s, scaled.at(0), x);
  aw::gemm(s, scaled.transpose(), scaled.matrix_transpose(), aw::View<aw::bfloat16>{});
  all_are<float>(float{aw::half(1.0F)}, float{std::numeric_limits<aw::e5m2>::max()});
}

void geometry(aw::Stream& s, const aw::View<aw::Vec3<float>>& points, const aw::View<aw::Box<float>>& boxes,
              const aw::View<aw::Ray<float>>& rays, const aw::Photo& photo) {
  aw::Bvh bvh(s, points, aw::View<aw::Triangle>{}, {});
  bvh = aw::Bvh(s, boxes, {});
  bvh.refit(s, points, aw::View<aw::Triangle>{});
  bvh.refit(s, boxes);
  all_are<std::size_t>(bvh.size());
  all_are<aw::Scalar<float>>(bvh.cost(s));
  aw::closest_hit(s, bvh, rays, aw::View<aw::Hit<float>>{}, {});
  aw::any_hit(s, bvh, rays, aw::View<std::uint8_t>{}, {});
  aw::closest_point(s, bvh, points, aw::View<aw::Nearest<float>>{}, {});
  const aw::View<aw::IndexPair> pairs;
  all_are<Count>(aw::overlaps(s, bvh, boxes, pairs), aw::self_overlaps(s, bvh, pairs));

  const aw::Camera camera = photo.camera.resized(2, 2);
  all_are<aw::Vec3<double>>(camera.project({}), camera.unproject(0, 0, 1), camera.centre());
  all_are<const char*>(camera.fault());
  all_are<std::vector<aw::StereoPlan>>(aw::plan_stereo({&camera, 1}, {}, {}));
  aw::estimate_depth(s, photo, {&photo, 1}, {1, 2}, photo.map, {});
  aw::refine_depth(s, photo, {&photo, 1}, {1, 2}, photo.map, {});
  all_are<Count>(aw::fuse_depth(s, photo, {&photo, 1}, aw::View<aw::CloudPoint>{}, {.min_views = 2}));
  aw::estimate_disparity(s, photo.pixels, photo.pixels, 1, photo.map.depths, {});
  all_are<double>(aw::survey_pair(s, photo.pixels, photo.pixels));
  all_are<aw::Thumbnail>(aw::thumbnail_of(0, 0, {}));

  const aw::LocalFrame frame{std::vector<aw::Vec3<double>>(1)};
  all_are<aw::Vec3<double>>(frame.to_world(frame.to_local(frame.origin())), aw::cloud_origin(photo, {}));
}

void tools(const aw::Device& device, aw::inspect::KernelCall& call) {
  const aw::Probe probe = aw::probe(device, {.on_step = [](const aw::ProbeStep&) {}});
  const aw::Profile profile = aw::Profiler().report();
  const aw::Advice advice = aw::advise(probe, aw::read_probe("a"), "sort", 1, {});
  all_are<aw::Advice>(aw::advise(probe, probe, aw::Offload{}, {}));
  all_are<path>(aw::save_probe(probe), aw::save_tuning(device, aw::tune(device, {})));
  all_are<std::optional<aw::Probe>>(aw::saved_probe(aw::Api::cpu, "a"));
  all_are<std::optional<double>>(probe.figure("a"));
  all_are<bool>(probe.is_complete(), advice.is_worth_it());
  all_are<double>(advice.gpu_seconds(), profile.ops[0].seconds());
  all_are<std::vector<aw::OpSummary>>(profile.summary());
  all_are<const aw::Probe*>(profile.probe_of(profile.ops[0]));
  all_are<aw::ProfiledRun>(aw::profile_program({"a"}));
  all_are<std::vector<std::string>>(aw::tuning_families("sort"));

  namespace in = aw::inspect;
  const in::Report report = in::Inspection(in::Options{}).report();
  const in::Counters counters = report.launches[0].counters;
  all_are<std::string>(probe.text(), probe.json(), probe.html(), profile.text(), profile.trace(),
                       profile.html(), report.text(), report.json(), report.html());
  all_are<in::Report>(in::run_kernel({}, call, {}), in::Report::from_json("a"));
  all_are<in::ProgramRun>(in::run_cuda_program({}, {"a"}, {}), in::run_program("a", {"b"}, {}));
  all_are<in::Occupancy>(in::occupancy(in::find_gpu("h100"), {1, 1}), *report.launches[0].occupancy());
  all_are<std::uint64_t>(counters.sectors(), counters.ideal_sectors(), counters.excess_sectors(),
                         counters.bank_conflicts());
  all_are<double>(counters.active_lanes(), counters.arithmetic_intensity());
}

void files(const path& file) {
  const aw::io::NpyArray array = aw::io::read_npy(file, {});
  aw::io::write_npy(file, array.dtype, array.shape, array.bytes, {});
  all_are<aw::io::Mesh>(aw::io::read_mesh(file));
  all_are<aw::io::Image>(aw::io::read_image(file).resized(1, 1),
                         aw::io::read_photo_set(file).photos[0].read());
  aw::io::write_png(file, 1, 1, std::vector<std::uint8_t>(3));
  aw::io::write_file(file, "text");
  aw::io::write_ply(file, std::vector<aw::CloudPoint>(1));
}

void interop(const aw::Device& d, aw::Stream& s, const Floats& x, const VkDeviceCreateInfo& made) {
  namespace cuda = aw::cuda;
  namespace cl = aw::opencl;
  namespace vk = aw::vulkan;
  all_are<aw::Device>(cuda::adopt_device(cuda::native(d), {}), cl::adopt_device(cl::native(d), {}),
                      vk::adopt_device(vk::native(d), made, {}));
  all_are<aw::Stream>(cuda::adopt_stream(d, cuda::native(s)), cl::adopt_stream(d, cl::native(s)),
                      vk::adopt_stream(d, vk::native(s)));
  all_are<Floats>(aw::cpu::borrow(d, aw::cpu::native(x), 1), cuda::borrow(d, cuda::native(x), 1),
                  cuda::borrow<float>(d, cuda::DevicePointer{1}, 1),
                  cl::borrow<float>(d, cl::native(x).buffer, 1, 0),
                  vk::borrow<float>(d, vk::native(x).buffer, 1, 0));
  cuda::make_wait(cuda::native(s), s.record());
}

}  // namespace surface
