"""The part of `numpy.lib` that this package has."""

from types import SimpleNamespace

from ._views import sliding_window_view

__all__ = ["stride_tricks"]

stride_tricks = SimpleNamespace(sliding_window_view=sliding_window_view)
