"""Holds the inspector's counters against Nsight Compute's, for a CUDA program with its own main().

It needs an NVIDIA card, nvcc, and permission for ncu to read the counters. With --csv it saves the card's figures,
and the program must then print one line for each launch.
"""

import argparse
import csv
import json
import subprocess
import tempfile
from pathlib import Path

METRICS = {
    "global_load_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "global_load_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "global_store_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "global_store_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "shared_wavefronts": "memory_l1_wavefronts_shared",
    "shared_wavefronts_ideal": "memory_l1_wavefronts_shared_ideal",
    "divergent_branches": "smsp__sass_branch_targets_threads_divergent.sum",
    "active_lanes": "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio",
    "registers": "launch__registers_per_thread",
    "occupancy_percent": "sm__maximum_warps_per_active_cycle_pct",
}
LEAST_REGISTERS = 16  # Nsight Compute reports what a launch takes, and the inspector what ptxas says.


def read_card(source: Path, architecture: str, folder: Path) -> tuple[list[dict[str, float]], str]:
    """Each launch's counters, and what the program printed."""
    program, log = folder / "program", folder / "ncu.csv"
    subprocess.run(["nvcc", "-O3", f"-arch={architecture}", "-lineinfo", source, "-o", program], check=True)
    printed = subprocess.check_output(
        [
            "ncu",
            "--csv",
            "--page",
            "raw",
            "--print-units",
            "base",
            "--clock-control",
            "none",
            "--log-file",
            log,
            "--metrics",
            ",".join(METRICS.values()),
            program,
        ],
        text=True,
    )
    rows = csv.DictReader(line for line in log.read_text().splitlines() if line.startswith('"'))
    return [
        {name: float(row[metric].replace(",", "")) for name, metric in METRICS.items()} for row in rows if row["ID"]
    ], printed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--architecture", default="sm_90", help="the card's")
    parser.add_argument("--anywarp", default="build/bin/anywarp")
    parser.add_argument("--csv", type=Path)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        report = Path(name) / "report.json"
        measured, printed = read_card(arguments.source, arguments.architecture, Path(name))
        simulated = subprocess.run(
            [arguments.anywarp, "inspect", arguments.source, "-O3", "--gpu", arguments.architecture, "--json", report],
            capture_output=True,
            text=True,
            check=True,
        )
        pairs = list(zip(json.loads(report.read_text())["launches"], measured, strict=True))

    print("The program's output is", "the same" if simulated.stdout == printed else "DIFFERENT")
    for launch, _ in pairs:
        launch["registers"] = max(launch["registers"], LEAST_REGISTERS)
    for counter in METRICS:
        different = [(launch, card) for launch, card in pairs if round(launch[counter], 2) != card[counter]]
        print(f"{counter}: {len(pairs) - len(different)} of {len(pairs)} launches agree")
        for launch, card in different:
            print(f"  {launch['kernel']:32} inspector {launch[counter]:<12g} card {card[counter]:g}")
    if arguments.csv:
        with arguments.csv.open("w", newline="") as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerow(["kernel", *METRICS, "output_hash"])
            for (launch, card), line in zip(pairs, printed.splitlines(), strict=True):
                table.writerow([launch["kernel"], *(f"{value:.12g}" for value in card.values()), line])


if __name__ == "__main__":
    main()
