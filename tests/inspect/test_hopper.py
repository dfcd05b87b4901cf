"""The instructions of sm_90a against the host, and the faults of asynchronous work."""

import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent

# The kinds of each faulty kernel's faults, and words of the first.
MISTAKES = {
    "reads_before_tma_lands": ("race", "no wait on its mbarrier"),
    "expects_too_few_bytes": ("race absent-block", "reads byte 1024 of shared `tile`, which a TMA copy"),
    "waits_for_too_few_groups": ("race", "which a cp.async of thread 127 writes"),
    "loads_over_a_reader": ("race", "a TMA copy of thread 127 writes"),
    "overwrites_a_tma_store": ("race", "no cp.async.bulk.wait_group"),
    "exits_before_a_tma_store": ("absent-block", "its block, which may have exited"),
    "stores_with_no_proxy_fence": ("missing-fence", "no fence.proxy.async"),
    "copies_to_a_misaligned_place": ("misaligned", "not a multiple of 16"),
    "makes_a_bad_tensor_map": ("bad-tma", "a row of the box must have a multiple of 16 bytes, but has 24"),
    "does_not_acquire_its_tensor_map": ("missing-fence", "no fence.proxy.tensormap"),
    "releases_a_stage_early": ("race", "no wgmma.wait_group"),
    "overwrites_an_operand": ("race", "which a wgmma of thread"),
    "reads_an_accumulator": ("race", "reads an accumulator"),
    "reloads_the_registers_of_a": ("race", "overwrites a register"),
    "multiplies_with_no_proxy_fence": ("missing-fence", "which a cp.async of thread 0 writes"),
    "multiplies_with_no_wgmma_fence": ("missing-fence", "no wgmma.fence"),
    "takes_too_many_registers": ("deadlock", "registers that no other warp gives up"),
    "writes_before_the_peer_starts": ("absent-block", "may not have started"),
    "arrives_after_the_peer_exits": ("absent-block", "block 1 of the cluster, which may have exited"),
    "reads_what_the_peer_writes": ("race", "which thread 0 in block 1 writes"),
    "multicasts_over_the_peers_reader": ("race", "which thread 0 in block 1 reads"),
    "forgets_to_initialise": ("bad-mbarrier", "is not initialised"),
    "arrives_before_the_initialisation_shows": ("bad-mbarrier", "may not be initialised yet"),
    "overwrites_an_mbarrier": ("bad-mbarrier", "has been overwritten"),
    "arrives_too_often": ("bad-mbarrier", "more than the 4 arrivals"),
    "waits_for_too_many_bytes": ("deadlock", "lacks 0 of 1 arrivals and lacks 1024 bytes"),
}


def text_of_line(place):
    return Path(place["file"]).read_text().splitlines()[place["line"] - 1]


def test_each_instruction_agrees_with_the_host_and_raises_no_fault(inspect):
    result = inspect(HERE / "hopper.cu", "-arch=sm_90a", "-lcuda")
    cases = result.stdout.splitlines()
    assert result.returncode == 0 and "warning" not in result.stderr, result.stdout + result.stderr
    assert len(cases) >= 100 and all(re.search(r" [0-9a-f]{8} ok$", case) for case in cases)


def test_each_mistake_is_found_and_its_mended_kernel_is_clean(inspect):
    result = inspect(HERE / "hopper_mistakes.cu")
    assert result.returncode == 3, result.stderr
    faults = {launch["kernel"]: launch["faults"] for launch in result.launches}
    assert len(faults) == 2 * len(MISTAKES)
    for name, (kinds, words) in MISTAKES.items():
        found = faults[f"{name}<false>"]
        assert {fault["kind"] for fault in found} == set(kinds.split()), name
        assert words in found[0]["message"], name
        assert not faults[f"{name}<true>"], name

    (race,) = faults["reads_before_tma_lands<false>"]
    assert "= tile[T].x" in text_of_line(race) and "cp.async.bulk" in text_of_line(race["other"])
    (deadlock,) = faults["waits_for_too_many_bytes<false>"]
    assert "PTX(" in text_of_line(deadlock) and "__syncthreads" in text_of_line(deadlock["other"])


REFUSALS = """
#include <cuda.h>
#include <cudaTypedefs.h>
__global__ void __cluster_dims__(2) paired() {}
int main() {
  PFN_cuTensorMapEncodeTiled_v12000 encode;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void**)&encode, 12000, cudaEnableDefault);
  static CUtensorMap map;
  char* data;
  cudaMalloc(&data, 4096);
  const auto refuses = [&](int offset, cuuint64_t rows, cuuint64_t pitch, cuuint32_t wide, cuuint32_t high) {
    const cuuint64_t extents[] = {64, rows};
    const cuuint32_t box[] = {wide, high}, steps[] = {1, 1};
    return encode(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, data + offset, extents, &pitch, box, steps, {},
                  CU_TENSOR_MAP_SWIZZLE_64B, {}, {}) == CUDA_ERROR_INVALID_VALUE;
  };
  paired<<<3, 1>>>();
  return refuses(0, 8, 128, 32, 8) || !refuses(ARGUMENTS);
}
"""


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("8, 8, 128, 32, 8", "the tensor must lie at a multiple of 16 bytes"),
        ("0, 0, 128, 32, 8", "axis 1 must have 1 to 2^32 elements, but has 0"),
        ("0, 8, 136, 32, 8", "the stride of axis 1 must be a multiple of 16"),
        ("0, 8, 128, 64, 8", "must fit in its swizzle of 64 bytes, but has 128"),
        ("0, 8, 128, 32, 257", "1 to 256 elements along axis 1, but has 257"),
    ],
)
def test_what_the_driver_would_refuse_is_a_fault(inspect, tmp_path, arguments, words):
    (tmp_path / "a.cu").write_text(REFUSALS.replace("ARGUMENTS", arguments))
    result = inspect("a.cu")
    (fault,) = result.host_faults
    assert fault["kind"] == "bad-tma" and words in fault["message"], result.stderr
    assert "divide the grid of 3 x 1 x 1" in result.launches[0]["faults"][0]["message"]
