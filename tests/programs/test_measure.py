"""`anywarp probe`, `profile` and `advise`."""

import json
import math
import os
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest


@pytest.fixture(scope="module")
def probed(programs, tmp_path_factory):
    """A folder with the cpu's probe as JSON, as a page and as saved, and what the command printed."""
    folder = tmp_path_factory.mktemp("probed")
    result = subprocess.run(
        [programs / "anywarp", "probe", "--device", "cpu", "--json", "cpu.json", "--html", "cpu.html"],
        cwd=folder,
        env={**os.environ, "ANYWARP_PROBE_DIR": str(folder / "saved")},
        capture_output=True,
        text=True,
        check=True,
    )
    return folder, result


def made_up(api, gflops, gbs, **more):
    """A probe with round figures. Its link moves 10 GB/s after 10 us, or 20 from pinned memory."""
    curves = {
        f"{way}_{memory}_seconds_by_bytes": [[1, 1e-5], [1e9, 1 / rate]]
        for way in ["upload", "download"]
        for memory, rate in [("pageable", 10), ("pinned", 20)]
    }
    curves["add_seconds_by_size"] = [[1, 1e-6], [1e9, 12 / gbs]]
    figures = {"fp32_gflops": gflops, "memory_bandwidth_gbs": gbs, "launch_latency_us": 10}
    header = {"kind": "anywarp probe", "format": 1, "api": api, "device": api.upper(), "driver": "1"}
    return {**header, **figures, "missing": {}, "curves": curves, **more}


@pytest.fixture
def advise(anywarp, tmp_path):
    (tmp_path / "cpu.json").write_text(json.dumps(made_up("cpu", 100, 50)))
    (tmp_path / "gpu.json").write_text(json.dumps(made_up("cuda", 50_000, 2000)))
    return lambda *flags: anywarp("advise", "--cpu-probe", "cpu.json", "--probe", "gpu.json", *flags)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_a_probe_derives_its_figures_and_says_what_it_lacks(probed):
    folder, result = probed
    probe = json.loads((folder / "cpu.json").read_text())
    assert probe["format"] == 1
    assert probe["bytes_in_flight"] == math.ceil(probe["memory_bandwidth_gbs"] * probe["memory_latency_ns"])
    assert probe["threads_in_flight"] == math.ceil(probe["bytes_in_flight"] / 16)
    assert probe["memory_ridge_flops_per_byte"] == probe["fp32_gflops"] / probe["memory_bandwidth_gbs"]
    assert probe["tensor_fp16_gflops"] is None
    assert probe["missing"]["tensor_fp16_gflops"] == "it has no tensor cores"
    assert "not measured: it has no tensor cores" in result.stdout
    assert "memory bandwidth" in result.stderr
    assert Page(folder / "cpu.html").tags.count("svg") == 2
    assert [json.loads(path.read_text()) for path in (folder / "saved").iterdir()] == [probe]


def test_a_probe_fails_before_it_starts_if_it_cannot_write(anywarp):
    result = anywarp("probe", "--json", "absent/cpu.json")
    assert result.returncode == 1
    assert "absent/cpu.json" in result.stderr and "probing" not in result.stderr


def test_a_report_to_standard_output_keeps_what_the_shell_appends_to(programs, tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    with open(tmp_path / "log", "a") as log:
        command = [programs / "anywarp", "profile", "--no-probe", "--trace", "/dev/stdout", "--", "/bin/true"]
        subprocess.run(command, stdout=log, check=True)
    assert "traceEvents" in json.loads((tmp_path / "log").read_text().removeprefix("earlier\n"))
    assert (tmp_path / "log").read_text().startswith("earlier\n")


def test_a_profile_has_verdicts_a_trace_and_a_page(anywarp, programs, probed, tmp_path):
    np.save(tmp_path / "in.npy", np.arange(1_000_000, dtype=np.float32))
    program = [programs / "anywarp", "scan", "in.npy", "-o", "out.npy"]
    saved = {"ANYWARP_PROBE_DIR": str(probed[0] / "saved")}
    result = anywarp("profile", "--trace", "trace.json", "--html", "page.html", "--", *program, env=saved)
    assert (result.returncode, result.stdout) == (0, "")
    row = next(line for line in result.stderr.splitlines() if line.startswith("inclusive_scan"))
    assert row.endswith("memory-bound") and "probing" not in result.stderr

    spans = [event for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"] if event["ph"] == "X"]
    assert [span["args"]["bytes"] for span in spans if span["args"].get("limit") == "memory"] == [8_000_000]
    ends = {}
    for span in spans:
        assert span["ts"] >= ends.get(span["tid"], 0) - 1e-6
        ends[span["tid"]] = span["ts"] + span["dur"]
    page = Page(tmp_path / "page.html")
    assert "inclusive_scan" in page.text and page.tags.count("svg") >= 2


def test_a_profile_takes_in_children_and_passes_on_output_and_status(anywarp, programs, tmp_path):
    np.save(tmp_path / "in.npy", np.int32([1, 2, 3]))
    script = 'for op in sum max; do "$0" reduce in.npy --op $op; done; exit 7'
    result = anywarp("profile", "--no-probe", "--trace", "trace.json", "--", "sh", "-c", script, programs / "anywarp")
    assert (result.returncode, result.stdout) == (7, "6\n3\n")
    assert "run `anywarp probe --device cpu`" in result.stderr
    assert len({event["pid"] for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]}) == 2


def test_a_probe_that_ran_out_of_time_is_made_again(anywarp, probed, tmp_path):
    saved = next((probed[0] / "saved").iterdir())
    probe = json.loads(saved.read_text())
    del probe["curves"]["add_seconds_by_size"]
    probe["missing"]["add_seconds_by_size"] = "time ran out; a second `anywarp probe` has less to compile"
    (tmp_path / saved.name).write_text(json.dumps(probe))
    (tmp_path / "gpu.json").write_text(json.dumps(made_up("cuda", 50_000, 2000)))
    result = anywarp("advise", "add", "1e6", "--probe", "gpu.json", env={"ANYWARP_PROBE_DIR": str(tmp_path)})
    assert result.returncode == 0 and "the op add" in result.stderr


def test_a_profile_of_nothing(anywarp):
    assert anywarp("profile", "--", "true").stderr == "No call of the library was recorded.\n"
    result = anywarp("profile", "--", "no-such-program")
    assert result.returncode == 1 and "no-such-program" in result.stderr


def test_a_damaged_saved_probe_is_named_and_the_profile_kept(anywarp, programs, probed, tmp_path):
    name = next((probed[0] / "saved").iterdir()).name
    (tmp_path / name).write_text("{")
    np.save(tmp_path / "in.npy", np.int32([1, 2, 3]))
    program = [programs / "anywarp", "sort", "in.npy", "-o", "out.npy"]
    result = anywarp("profile", "--", *program, env={"ANYWARP_PROBE_DIR": str(tmp_path)})
    assert result.returncode == 0
    assert name in result.stderr and "\nsort " in result.stderr


def test_advice_follows_the_rooflines_and_the_link(advise):
    advice = json.loads(advise("--flops", "1e12", "--bytes", "1e9", "--transfer", "2e9", "--json").stdout)
    assert advice["cpu_seconds"] == pytest.approx(10)
    assert advice["transfer_seconds"] == pytest.approx(0.2)
    assert advice["gpu_seconds"] == pytest.approx(0.22001)
    # 10 x = 0.22 x + 30 us
    assert advice["worth_it"] and advice["break_even"] == pytest.approx(3e-5 / 9.78, rel=0.05)


def test_a_sum_of_two_arrays_is_not_worth_the_trip(advise):
    text = advise("add", "1e9").stdout
    assert "240.000 ms" in text and "1200.000 ms of transfers" in text
    assert "It is not worth the trip, unless the data is on the GPU anyway." in text
    assert "600.000 ms of transfers" in advise("add", "1e9", "--pinned").stdout


@pytest.mark.parametrize(
    "flags, cause",
    [(["add", "0"], "whole size"), (["add", "1.5"], "whole size"), (["sort", "5"], "lacks sort_seconds_by_size"),
     (["--flops", "-1"], "-1"), (["--flops", "nan"], "nan")],
)
def test_bad_questions(advise, flags, cause):
    result = advise(*flags)
    assert result.returncode != 0 and cause in result.stderr


@pytest.mark.parametrize(
    "content, cause",
    [
        (json.dumps(made_up("cuda", 1, 1))[:-9].encode(), "unexpected end"),
        (b'{"format": 1, "knobs": {}}', "`anywarp probe` did not write it"),
        (json.dumps(made_up("cuda", 1, 1, format=2)).encode(), "format 2"),
        (json.dumps(made_up("cuda", 0, 1)).encode(), "fp32_gflops"),
        (json.dumps(made_up("cuda", 1, 1)).encode("utf-16"), "UTF-16"),
        (json.dumps(made_up("cpu", 1, 1)).encode(), "--cpu-probe"),
        (b"[" * 50_000, "nested too deeply"),
        (b" " * 70_000, "64 KiB"),
    ],
    ids=range(8),
)
def test_a_damaged_or_foreign_probe_is_named(advise, tmp_path, content, cause):
    (tmp_path / "gpu.json").write_bytes(content)
    result = advise("add", "5")
    assert result.returncode == 1
    assert "gpu.json" in result.stderr and cause in result.stderr and result.stderr.count("\n") == 1


def test_a_probe_saved_on_windows_gives_the_same_advice(advise, tmp_path):
    expected = advise("add", "1e6").stdout
    text = json.dumps(made_up("cuda", 50_000, 2000), indent=2).replace("\n", "\r\n")
    (tmp_path / "gpu.json").write_bytes(text.encode("utf-8-sig"))
    assert advise("add", "1e6").stdout == expected != ""
