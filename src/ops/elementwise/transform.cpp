#include "ops/elementwise/transform.hpp"

#include "anywarp/transform.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/elements.hpp"
#include "ops/common/folding.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/common/trial.hpp"
#include "ops/common/views.hpp"

namespace anywarp {
namespace ops {
namespace {

struct Knobs {
  int block = 256;
  /// Bytes of one access to aligned data, or 0 for one element.
  int vector_bytes = 16;
  /// Vectors, or else elements, for each thread.
  int vectors = 1;
  int scalars = 4;
  /// 1 if a kernel copies faster than the driver. Through Vulkan, an H100's driver reaches 28% of its bus.
  int copies = 0;
};

Trial trial(Stream& stream, std::size_t count) {
  const View<u32> x = trial_array(stream, count, 1);
  const View<u32> y = trial_array(stream, count, 2);
  return {[=, &stream] { axpy(stream, 3, x, y); }, {y.raw()}};
}

const runtime::TuningTable<Knobs> tuning{
    "transform",
    {"fill", "axpy"},
    trial,
    {{"block", &Knobs::block, 32, 1024, {128, 256, 512, 1024}},
     {"vector_bytes", &Knobs::vector_bytes, 0, 16, {0, 8, 16}},
     {"vectors", &Knobs::vectors, 1, 16, {1, 2, 4}},
     {"scalars", &Knobs::scalars, 1, 16},
     {"copies", &Knobs::copies, 0, 1}},
    {{"vulkan/nvidia", {.copies = 1}},
     // Neighbouring threads' elements make a vector there.
     {"CPU", {.block = 1024, .vector_bytes = 0, .scalars = 1}}},
};

Thresholds::Sizes find_transform_thresholds(const Call& call, DType type) {
  const Knobs& knobs = tuning.for_device(call.device());
  const std::size_t block = fit_block(call, knobs.block);
  return {block * knobs.scalars, block * knobs.vectors * knobs.vector_bytes / size_of(type)};
}
const Thresholds transform_thresholds{"transform", find_transform_thresholds};

/// Each thread takes `rows` runs of `run` elements.
struct Share {
  unsigned run;
  unsigned rows;
};

void transform_kernel(Share share, const Elements& from, const Map& map, const Elements& to,
                      const Value<u64>& count) {
  const Elements results = from.mapped(map);
  const unsigned row_size = block_size() * share.run;
  const unsigned tile_size = row_size * share.rows;
  if (capabilities().serial_warps &&
      tile_size == block_size()) {  // Its compiler sets whole warps apart itself.
    when(global_id() < count, [&] { to.store(global_id(), results.load(global_id())); });
    return;
  }
  const Value<u64> first = cast<u64>(block_id()) * tile_size;
  when(count - first >= tile_size, [&] {
    const Value<u64> mine = first + thread_id() * share.run;
    std::vector<std::vector<Pack>> rows;  // All loads come before the first store, so they overlap.
    for (unsigned row = 0; row < share.rows; ++row)
      rows.push_back(results.load_run(mine + row * row_size, share.run));
    for (unsigned row = 0; row < share.rows; ++row) to.store_run(mine + row * row_size, rows[row]);
  }).otherwise([&] {
    for_range(first + thread_id(), count, block_size(), [&](auto i) { to.store(i, results.load(i)); });
  });
}

}  // namespace

bool kernels_copy_faster(const Call& call) { return tuning.for_device(call.device()).copies != 0; }

void run_transform(const Call& call, std::span<const RawView> from, std::span<const RawView> to,
                   const detail::Function* function) {
  const std::size_t count = to.front().size();
  if (count == 0) return;
  if (const std::vector<std::size_t> axes = memory_order(to.front()); !axes.empty())
    return run_transform(call, permuted(from, axes), permuted(to, axes), function);
  const Knobs& knobs = tuning.for_device(call.device());
  const bool vectors = knobs.vector_bytes != 0 && inputs(from).vectorise() && outputs(to).vectorise();
  const Operands source(from, false, vectors);
  const Operands destination(to, true, vectors);
  const std::size_t run =
      std::bit_floor(knobs.vector_bytes / std::max(source.widest(), destination.widest()));
  const Share share = vectors && run > 1
                          ? Share{static_cast<unsigned>(run), static_cast<unsigned>(knobs.vectors)}
                          : Share{1, static_cast<unsigned>(knobs.scalars)};
  const unsigned block = fit_block(call, knobs.block);
  launch(call, {"transform", block, ceil_div(count, std::size_t{block} * share.run * share.rows)},
         transform_kernel, Fixed<Share>{share}, source, Mapping{function}, destination, Passed<u64>{count});
}

}  // namespace ops

void detail::transform(Stream& stream, const char* op, const Columns& inputs, const Columns& outputs,
                       const Function& function) {
  const runtime::Call call(stream, op);
  call.moves(inputs, outputs);
  call.does(ops::arithmetic_of(function, outputs.front().size()));
  const Shape& shape = outputs.front().shape;
  ops::require_outputs(call, "the output", outputs, shape, "its first part");
  const Columns sources = ops::broadcast_inputs(call, inputs, shape);
  ops::require_apart(call, "the output", outputs, "an input", sources, ops::InPlace::any_field);
  ops::require_scalars(call, "the function's result", function.results.size(), "an output element",
                       outputs.size());
  ops::run_transform(call, sources, outputs, &function);
}

}  // namespace anywarp
