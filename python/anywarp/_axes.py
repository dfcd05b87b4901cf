"""Axes as NumPy takes them: integers, of which negative ones count from the end."""

import operator
from collections.abc import Sequence

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple


def _refuse_boolean(axis: object) -> None:
    if isinstance(axis, bool):
        raise TypeError(f"expected an integer as an axis, but got {axis}")


def one_axis(axis: int) -> int:
    _refuse_boolean(axis)
    return operator.index(axis)


def as_axis(axis: int, ndim: int) -> int:
    _refuse_boolean(axis)
    return normalize_axis_index(axis, ndim)


def as_axes(axes: int | Sequence[int], ndim: int) -> tuple[int, ...]:
    """One axis, or several different ones."""
    for axis in axes if isinstance(axes, Sequence) else (axes,):
        _refuse_boolean(axis)
    return normalize_axis_tuple(axes, ndim)
