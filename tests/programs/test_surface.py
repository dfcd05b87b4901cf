"""Holds the command line against the record of its flags. A documented one goes only with an upgrade step."""

import re
from pathlib import Path

import pytest

RECORD = (Path(__file__).parent.parent / "surface/commands.txt").read_text().splitlines()


@pytest.mark.parametrize("line", RECORD, ids=lambda line: line.split()[0])
def test_a_command_keeps_its_flags(anywarp, line):
    """A flag that takes a value ends in =, and one that is required in !."""
    command, *released = line.split()
    result = anywarp(command, "--help")
    today = set()
    for names, rest in re.findall(r"^  (-[\w,-]+)((?: \S+)*)", result.stdout, re.MULTILINE):
        takes_value = re.match(r" (TEXT|U?INT|FLOAT|ENUM|\[)", rest)
        today |= {name + "=" * bool(takes_value) + "!" * ("REQUIRED" in rest) for name in names.split(",")}
    assert result.returncode == 0
    assert {flag.rstrip("!") for flag in released} <= {flag.rstrip("!") for flag in today}
    assert {flag for flag in today if flag.endswith("!")} <= set(released)
