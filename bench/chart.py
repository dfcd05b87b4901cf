"""Draws ratios as bars on a logarithmic axis, so that half the speed is as long a bar as twice."""

import math
from html import escape

COLOURS = {"CUDA": "#0072b2", "OpenCL": "#e69f00", "Vulkan": "#009e73"}
WIDTH = 760
LABELS_WIDTH = 170
MARGIN = 44
TOP = 62
BAR = 9
ROW = len(COLOURS) * BAR + 9


def text(x: float, y: float, words: str, anchor: str = "start", size: int = 12, colour: str = "#222") -> str:
    style = f'text-anchor="{anchor}" font-size="{size}" fill="{colour}"'
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.0f}" width="{width:.1f}" height="{height:.0f}" fill="{colour}"/>'


def draw_ratios(rows: list[tuple[str, str, dict[str, float]]]) -> str:
    """An SVG. A row is a label, the peer's name, and a ratio for each API."""
    powers = [math.log2(ratio) for *_, ratios in rows for ratio in ratios.values()]
    low, high = min(0, *powers), max(0, *powers)
    height = TOP + ROW * len(rows) + 4

    def place(ratio: float) -> float:
        return LABELS_WIDTH + MARGIN + (math.log2(ratio) - low) / (high - low) * (WIDTH - LABELS_WIDTH - 2 * MARGIN)

    parts = [box(0, 0, WIDTH, height, "#fff"), text(12, 22, "Speed over the vendor's, on an H100", size=15)]
    for i, (api, colour) in enumerate(COLOURS.items()):
        parts += [box(500 + 84 * i, 12, 11, 11, colour), text(516 + 84 * i, 22, api)]
    for power in range(math.ceil(low), math.floor(high) + 1):
        x = place(2.0**power)
        label = "level" if power == 0 else f"{2**power}×" if power > 0 else f"1/{2**-power}"
        line = box(x, TOP - 8, 1, height - TOP + 4, "#222" if power == 0 else "#ddd")
        parts += [line, text(x, TOP - 14, label, "middle")]
    for i, (label, peer, ratios) in enumerate(rows):
        y = TOP + ROW * i
        parts += [text(12, y + 11, label, size=13), text(12, y + 24, peer, size=10, colour="#666")]
        for j, (api, ratio) in enumerate(ratios.items()):
            left, right = sorted([place(1), place(ratio)])
            x, anchor = (right + 4, "start") if ratio >= 1 else (left - 3, "end")
            parts.append(box(left, y + BAR * j, max(right - left, 2), BAR - 1, COLOURS[api]))
            parts.append(text(x, y + BAR * j + 7, f"{ratio:.2f}", anchor, 9))
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif">'
    return "\n".join([head, *parts, "</svg>\n"])
