"""`anywarp occupancy` against cuda_occupancy.h."""

import json
import random
import subprocess
from pathlib import Path

import pytest

# Warps and KiB of shared memory, from the CUDA programming guide.
MULTIPROCESSORS = {
    75: (32, 64),
    80: (64, 164),
    86: (48, 100),
    87: (48, 164),
    89: (48, 100),
    90: (64, 228),
    100: (64, 228),
    103: (64, 228),
    110: (48, 228),
    120: (48, 100),
    121: (48, 100),
}


@pytest.fixture
def occupancy(programs):
    def run(gpu, threads, registers, shared):
        flags = ["--gpu", gpu, "--threads", str(threads), "--registers", str(registers), "--shared", str(shared)]
        return json.loads(subprocess.check_output([programs / "anywarp", "occupancy", "--json", *flags]))

    return run


def test_blocks_and_cliffs_are_the_toolkits(occupancy, nvcc, tmp_path):
    subprocess.run([nvcc, Path(__file__).with_name("occupancy_oracle.cu"), "-o", tmp_path / "oracle"], check=True)
    chance = random.Random(1)
    ours = []
    for architecture, (warps, kib) in MULTIPROCESSORS.items():
        for _ in range(25):
            threads, registers = (
                chance.randint(1, 2 ** chance.randint(5, 10)),
                chance.randint(8, 2 ** chance.randint(5, 8) - 1),
            )
            shared = chance.randrange(2 ** chance.randint(0, 18))
            found = occupancy(f"sm_{architecture}", threads, registers, shared)
            card = (architecture, warps, kib * 1024, threads)
            ours.append((card + (registers, shared), found["blocks_per_sm"]))
            for name, cliff in found["next_cliff"].items():
                if not cliff:
                    continue
                assert cliff["blocks_per_sm"] != found["blocks_per_sm"]
                before = cliff["at"] + (-1 if name.startswith("more") else 1)
                for at, blocks in (cliff["at"], cliff["blocks_per_sm"]), (before, found["blocks_per_sm"]):
                    ours.append((card + ((at, shared) if name.endswith("registers") else (registers, at)), blocks))
    questions = "\n".join(" ".join(map(str, question)) for question, _ in ours)
    answers = subprocess.check_output(tmp_path / "oracle", input=questions, text=True).split()
    assert ours == [(question, int(answer)) for (question, _), answer in zip(ours, answers, strict=True)]


@pytest.mark.parametrize(
    "needs, blocks, percent, limiter",
    [
        ((256, 32, 0), 8, 100, "warps"),
        ((256, 33, 0), 6, 75, "registers"),
        ((128, 32, 32768), 6, 37.5, "shared memory"),
        ((96, 168, 0), 4, 18.75, "registers"),
        ((32, 16, 0), 32, 50, "blocks"),
    ],
)
def test_known_cases_of_an_h100(occupancy, needs, blocks, percent, limiter):
    found = occupancy("H100", *needs)
    assert (found["blocks_per_sm"], found["occupancy_percent"], found["limiter"]) == (blocks, percent, limiter)


def test_an_unknown_card_lists_the_known(programs):
    result = subprocess.run(
        [programs / "anywarp", "occupancy", "--gpu", "v100", "--threads", "1", "--registers", "1"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1 and "t4 (sm_75)" in result.stderr
