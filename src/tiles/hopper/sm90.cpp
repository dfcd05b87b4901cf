#include "tiles/hopper/sm90.hpp"

#include <fmt/format.h>

#include "ir/inline_ptx.hpp"

namespace anywarp::tiles {
namespace ptx {

void emit_sm90(std::string text, const Pack& inputs) {
  emit(std::move(text), ir::ptx_flag::touches_memory | ir::ptx_flag::needs_sm_90a, {}, inputs);
}

Value<bool> elect() {
  return compute("{ .reg .pred p; elect.sync _|p, 0xFFFFFFFF; selp.u32 %0, 1, 0, p; }",
                 ir::ptx_flag::needs_sm_90a, DType::u32, 1, {})[0] != 0;
}

void sync_threads(u32 threads) { emit_sm90(fmt::format("bar.sync 1, {};", threads)); }

void sync_cluster() { emit_sm90("barrier.cluster.arrive.relaxed; barrier.cluster.wait;"); }

void follow_last_kernel() { emit_sm90("griddepcontrol.launch_dependents; griddepcontrol.wait;"); }

void raise_registers(u32 count) { emit_sm90(fmt::format("setmaxnreg.inc.sync.aligned.u32 {};", count)); }

void lower_registers(u32 count) { emit_sm90(fmt::format("setmaxnreg.dec.sync.aligned.u32 {};", count)); }

void fence_async_proxy() { emit_sm90("fence.proxy.async.shared::cta;"); }

void mbarrier_init(const Address& mbarrier, u32 arrivals) {
  emit_sm90(fmt::format("mbarrier.init.shared::cta.b64 [%0], {};", arrivals), {mbarrier});
}

void publish_mbarriers() {
  emit_sm90("fence.mbarrier_init.release.cluster;");
  fence_async_proxy();
}

void mbarrier_wait(const Address& mbarrier, const Value<u32>& parity) {
  emit_sm90(
      "{ .reg .pred ended; again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1; @!ended bra "
      "again; }",
      {mbarrier, parity});
}

void mbarrier_arrive(const Address& mbarrier) {
  emit_sm90("mbarrier.arrive.shared::cta.b64 _, [%0];", {mbarrier});
}

void mbarrier_arrive_for_warp(const Address& mbarrier, u32 blocks) {
  const std::string_view arrive = blocks == 1 ? "@p mbarrier.arrive.shared::cta.b64 _, [%0];"
                                              : ".reg .b32 remote; @p mapa.shared::cluster.u32 remote, %0, "
                                                "%1; @p mbarrier.arrive.shared::cluster.b64 _, [remote];";
  emit_sm90(fmt::format("{{ .reg .pred p; setp.lt.u32 p, %1, {}; {} }}", blocks, arrive),
            {mbarrier, lane_id()});
}

void mbarrier_arrive_expecting(const Address& mbarrier, u32 bytes) {
  emit_sm90(fmt::format("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], {};", bytes), {mbarrier});
}

void mbarrier_arrive_after_cp_async(const Address& mbarrier, bool is_extra) {
  emit_sm90(fmt::format("cp.async.mbarrier.arrive{}.shared::cta.b64 [%0];", is_extra ? "" : ".noinc"),
            {mbarrier});
}

void tma_load(const Address& to, const Value<u64>& map, const TmaBox& box, const Address& mbarrier,
              TmaLoadOptions options) {
  std::string setup;
  std::string modifiers;
  std::string operands;
  Pack inputs{to, map, mbarrier};
  inputs.insert(inputs.end(), box.corner.begin(), box.corner.end());
  for (std::size_t i = 0; i < box.offsets.size(); ++i) {
    setup += fmt::format(".reg .b16 o{0}; cvt.u16.u32 o{0}, %{1}; ", i, inputs.size());
    operands += fmt::format(", {}o{}{}", i == 0 ? "{" : "", i, i + 1 == box.offsets.size() ? "}" : "");
    inputs.push_back(box.offsets[i]);
  }
  if (options.is_multicast) {
    setup += ".reg .b16 both; mov.b16 both, 3; ";
    modifiers += ".multicast::cluster";
    operands += ", both";
  }
  if (options.is_read_once) {
    setup += ".reg .b64 once; createpolicy.fractional.L2::evict_first.b64 once; ";
    modifiers += ".L2::cache_hint";
    operands += ", once";
  }
  emit_sm90(
      fmt::format("{{ {}cp.async.bulk.tensor.{}d.shared::cluster.global{}.mbarrier::complete_tx::bytes{} "
                  "[%0], [%1, {}], [%2]{}; }}",
                  setup, box.corner.size(), box.offsets.empty() ? "" : ".im2col", modifiers,
                  registers(3, box.corner.size()), operands),
      inputs);
}

void tma_store(const Value<u64>& map, const BoxCorner& at, const Address& from) {
  emit_sm90("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];",
            {map, at[0], at[1], at[2], from});
}

void commit_tma_stores() { emit_sm90("cp.async.bulk.commit_group;"); }

void wait_for_tma_stores(u32 pending) {
  emit_sm90(fmt::format("cp.async.bulk.wait_group.read {};", pending));
}

}  // namespace ptx

Value<u32> tma_coordinate(const GlobalMatrix& matrix) {
  return select(matrix.stride(0) == 0 && matrix.number < matrix.extent(0), 0U, matrix.number);
}

}  // namespace anywarp::tiles
