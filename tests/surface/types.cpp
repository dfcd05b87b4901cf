// Structs and enums, as host.cpp has the host's calls.

#include <anywarp/anywarp.hpp>
#include <anywarp/inspect.hpp>
#include <anywarp/interop/opencl.hpp>
#include <anywarp/interop/vulkan.hpp>
#include <anywarp/io/mesh.hpp>
#include <anywarp/io/npy.hpp>
#include <anywarp/io/photos.hpp>

namespace aw = anywarp;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PARENTHESES ()
#define RESCAN(...) FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(__VA_ARGS__))))
#define FOUR_TIMES(...) ONCE(ONCE(ONCE(ONCE(__VA_ARGS__))))
#define ONCE(...) __VA_ARGS__
#define EACH(each, type, ...) RESCAN(RESCAN(STEP(each, type, __VA_ARGS__)))
#define STEP(each, type, name, ...) each(type, name) __VA_OPT__(, AGAIN PARENTHESES(each, type, __VA_ARGS__))
#define AGAIN() STEP
#define BY_PLACE(type, name) std::declval<type>().name
#define BY_NAME(type, name) .name = BY_PLACE(type, name)
#define NUMBER(type, name) static_cast<std::size_t>(type::name)

#define FIELDS(type, ...)                                         \
  static_assert(sizeof(type{EACH(BY_NAME, type, __VA_ARGS__)}) == \
                sizeof(type{EACH(BY_PLACE, type, __VA_ARGS__)}))
#define ENUMERATORS(type, ...) static_assert(counts_up<EACH(NUMBER, type, __VA_ARGS__)>)
// NOLINTEND(bugprone-macro-parentheses)

template <std::size_t... Numbers>
constexpr bool counts_up =
    std::is_same_v<std::index_sequence<Numbers...>, std::make_index_sequence<sizeof...(Numbers)>>;

FIELDS(aw::Offload, flops, bytes, transfer_bytes);
FIELDS(aw::AdviceOptions, pinned);
FIELDS(aw::Advice, cpu_seconds, transfer_seconds, device_seconds, break_even);
ENUMERATORS(aw::BvhPreset, fast_queries, fast_build);
FIELDS(aw::BvhOptions, preset);
FIELDS(aw::RayOptions, min_distance, max_distance, reorder);
FIELDS(aw::NearestOptions, max_distance);
FIELDS(aw::RaySearch, min_distance, max_distance, steps);
FIELDS(aw::PointSearch, max_distance);
FIELDS(aw::Camera, width, height, fx, fy, cx, cy, skew, rotation, translation);
FIELDS(aw::MatrixTypes, float16, bfloat16, tf32, float64);
FIELDS(aw::Capabilities, warp_size, max_block_size, compute_units, shared_memory, memory, max_allocation,
       max_dispatch, loop_limit, float64, atomics64, narrow_integers, forward_progress, matrices, ray_tracing,
       serial_warps);
FIELDS(aw::Complex<float>, real, imag);
ENUMERATORS(aw::Api, cuda, opencl, vulkan, cpu, sim);
ENUMERATORS(aw::DeviceKind, discrete_gpu, integrated_gpu, cpu, software);
FIELDS(aw::DeviceInfo, id, api, kind, name, vendor, architecture, driver, capabilities, cuda_ordinal);
FIELDS(aw::AbsentApi, api, reason, remedy);
FIELDS(aw::DeviceList, devices, absent);
FIELDS(aw::Restrictions, warp_size, max_block_size, shared_memory, max_dispatch, float64, atomics64,
       forward_progress, native_paths, tensor_cores, clusters, compiler, cooperative_matrices);
FIELDS(aw::CooperativeShape, m, n, k, operand, accumulator);
FIELDS(aw::DeviceOptions, checked, restrictions, tuning, ray_tracing);
FIELDS(aw::DeviceStatistics, kernels_compiled, kernels_from_disk, launches, driver_allocations, bytes_in_use,
       peak_bytes_in_use, bytes_cached);
ENUMERATORS(aw::Axis, x, y, z);
ENUMERATORS(aw::DType, boolean, i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, f16, bf16, f8_e4m3, f8_e5m2);
ENUMERATORS(aw::ErrorCode, invalid_argument, invalid_kernel, no_device, unsupported, out_of_memory,
            kernel_fault, driver, io);
ENUMERATORS(aw::FftNorm, backward, ortho, forward);
FIELDS(aw::FftOptions, axes, norm);
FIELDS(aw::GemmOptions, alpha, beta, tf32);
FIELDS(aw::Vec3<float>, x, y, z);
FIELDS(aw::Box<float>, low, high);
FIELDS(aw::Ray<float>, origin, direction);
FIELDS(aw::Hit<float>, distance, primitive, u, v);
FIELDS(aw::Nearest<float>, distance, primitive, point);
ENUMERATORS(aw::Alignment, centres, corners);
FIELDS(aw::ResampleOptions, alignment, antialias);
FIELDS(aw::inspect::Options, kernels, launch_skip, launch_count, sample_blocks, max_steps);
FIELDS(aw::inspect::Build, arguments, gpu);
FIELDS(aw::inspect::ProgramRun, report, status, unsupported);
FIELDS(aw::inspect::KernelCall, name, grid, block, dynamic_shared_bytes, arguments);
FIELDS(aw::inspect::Counters, warp_instructions, thread_instructions, flops, branches, divergent_branches,
       global_load_requests, global_load_sectors, global_load_sectors_ideal, global_store_requests,
       global_store_sectors, global_store_sectors_ideal, global_atomic_requests, global_atomic_sectors,
       shared_requests, shared_wavefronts, shared_wavefronts_ideal, local_requests);
FIELDS(aw::inspect::SourceLine, file, line);
FIELDS(aw::inspect::Request, bytes, offsets, cost, ideal);
FIELDS(aw::inspect::Line, where, counters, worst_global, worst_shared);
FIELDS(aw::inspect::Finding, kind, where, waste, message);
FIELDS(aw::inspect::Fault, kind, where, other, block, thread, count, message);
FIELDS(aw::inspect::Resources, registers, spill_store_bytes, spill_load_bytes);
FIELDS(aw::inspect::Launch, kernel, gpu, grid, block, shared_bytes, sampled_blocks, inspected, finished,
       shared_is_modelled, resources, counters, lines, findings, faults);
FIELDS(aw::inspect::Report, launches, host_faults);
FIELDS(aw::opencl::DeviceHandles, context, device);
FIELDS(aw::opencl::BufferRange, buffer, byte_offset);
FIELDS(aw::vulkan::DeviceHandles, instance, physical_device, device, queue_family);
FIELDS(aw::vulkan::BufferRange, buffer, byte_offset);
FIELDS(aw::io::Image, width, height, pixels);
FIELDS(aw::io::Mesh, vertices, triangles, precise_vertices);
FIELDS(aw::io::NpyArray, dtype, shape, bytes, is_complex);
FIELDS(aw::io::NpyOptions, complex);
FIELDS(aw::io::PhotoFile, name, path, camera, bits);
FIELDS(aw::io::PhotoSet, photos, points, list, is_colmap);
FIELDS(aw::IndexOptions, bad_index);
ENUMERATORS(aw::BadIndex, error, skip);
FIELDS(aw::io::ImageOptions, upright, bits);
FIELDS(aw::KernelOptions, block, name, fuse_multiply_add, min_blocks, bounds_checks);
FIELDS(aw::Grid, blocks, threads, work);
ENUMERATORS(aw::MemoryOrder, relaxed, acquire, release, acquire_release);
FIELDS(aw::AtomicOptions, order, scope);
FIELDS(aw::LoopOptions, unroll);
ENUMERATORS(aw::Layout, row_major, column_major);
FIELDS(aw::Coordinate<float>, index, fraction);
ENUMERATORS(aw::Scope, block, device);
FIELDS(aw::NativeKernelOptions, block, entry);
FIELDS(aw::inspect::Gpu, name, architecture, multiprocessors, warps, blocks, shared_bytes);
FIELDS(aw::inspect::BlockNeeds, threads, registers, shared_bytes);
FIELDS(aw::inspect::Occupancy, blocks, percent, limiter, more_registers, fewer_registers, more_shared_bytes,
       fewer_shared_bytes);
ENUMERATORS(aw::Order, ascending, descending);
FIELDS(aw::OrderOptions, order);
FIELDS(aw::PipelineOptions, chunk_bytes, streams);
FIELDS(aw::Probe, api, device, driver, figures, curves, missing);
FIELDS(aw::ProbeStep, name, number, steps);
FIELDS(aw::ProbeOptions, time_limit, on_step);
ENUMERATORS(aw::Limit, unknown, memory, compute, launch, transfer);
FIELDS(aw::ProfiledCommand, kind, name, parts, uploaded_bytes, downloaded_bytes, pinned, start, seconds);
FIELDS(aw::ProfiledOp, name, device, api, device_name, process, stream, work, host_start, host_seconds,
       commands);
FIELDS(aw::OpSummary, name, device, limit, calls, seconds, least_seconds, bytes, flops, link_bytes);
FIELDS(aw::Profile, ops, probes);
FIELDS(aw::ProfiledRun, status, profile);
ENUMERATORS(aw::ScaleBlock, row, column, square);
FIELDS(aw::Scaled<aw::e4m3>, values, scales);
FIELDS(aw::RandomOptions, sequence, skip);
FIELDS(aw::ReduceOptions, axis);
FIELDS(aw::ScanOptions, axis);
FIELDS(aw::SortOptions, order, axis);
ENUMERATORS(aw::StereoQuality, fast, balanced, best);
FIELDS(aw::DepthMap, depths, normals);
FIELDS(aw::Photo, camera, pixels, map);
FIELDS(aw::DepthRange, nearest, farthest);
FIELDS(aw::SparsePoint, position, seen_by);
FIELDS(aw::StereoPlan, sources, range);
FIELDS(aw::StereoPlanOptions, max_sources, thumbnails);
FIELDS(aw::StereoOptions, quality, seed, min_contrast, check_pair);
FIELDS(aw::CloudPoint, position, normal, colour);
FIELDS(aw::FusionOptions, fused_sources, min_views, depth_tolerance, normal_tolerance_degrees,
       scale_to_baseline, origin);
FIELDS(aw::TopKOptions, order, axis);
FIELDS(aw::TuningStep, family, number, steps, change, failure, seconds, best_seconds, adopted);
FIELDS(aw::TuneOptions, families, elements, on_step);
FIELDS(aw::Work, bytes, flops, type, tensor_cores);
