"""Loops whose tiles are loaded ahead, and the sizes that suit them on a device."""

import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from . import _core
from ._control import Block
from ._device import DeviceLike, stream_for
from ._dtypes import FLOAT32, TRACED, as_dtype, require_real
from ._matrix_parameters import index_node
from ._tiles import SharedTile, natives_of
from ._tracing import fresh_trace
from ._value import Value, index_from


def pipeline(
    start: Any, stop: Any, step: Any, load: Callable[[Value], Any], *, stages: int = 0, indexed: bool = False
) -> Iterator[Any]:
    """`for tiles in pipeline(...):` is a loop on the device over what `load(k)` returns, for each `k` of the range.

    That is a tile or a tuple of them. With `indexed`, the loop gets `k, tiles`. Loads run some rounds ahead of the
    body, so they must not depend on it. At most `stages` rounds are in shared memory at once, and zero leaves that to
    the library.
    """
    block = Block(sys._getframe(1), "A pipeline runs all its rounds: lower its stop, or use lang.when in its body.")
    if not 0 <= operator.index(stages) < 1 << 32:
        raise TypeError(f"{block.place}: expected a number of stages, or zero, but got {stages}")
    trace = _core.PipelineTrace(index_node(start), index_node(stop), index_node(step), stages, block.where)
    block.open()
    with fresh_trace():
        loaded = load(index_from(trace.index))
    is_several = isinstance(loaded, tuple | list)
    sources = loaded if is_several else [loaded]
    staged = tuple(SharedTile(tile, x.dtype) for tile, x in zip(trace.end_loads(natives_of(sources)), sources))
    tiles = staged if is_several else staged[0]
    yield (index_from(trace.index), tiles) if indexed else tiles
    block.close()
    trace.end()


class ProductTile(NamedTuple):
    """The sizes with which a device multiplies large matrices fastest."""

    #: Of the accumulator.
    rows: int
    columns: int
    #: The step of the pipeline.
    depth: int
    #: Of a block.
    threads: int


def preferred_tile(dtype: Any, *, tf32: bool = False, device: DeviceLike = None) -> ProductTile:
    """The sizes for a kernel that multiplies tiles of this type. `tf32` is as in `kernel`."""
    operands = as_dtype(dtype)
    require_real("preferred_tile", operands)
    native = stream_for(device).device._native
    return ProductTile(*_core.preferred_tile(native, TRACED[operands][0], tf32 and operands == FLOAT32))
