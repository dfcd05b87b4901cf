"""Trained networks from ONNX files."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core
from ._array import AnyArray, Array
from ._call import Call, first_array_in
from ._device import Device, DeviceLike, stream_for


class Model:
    """A network from an ONNX file, or from the bytes of one, with its weights on a device.

    Call it with its inputs by name, as keywords or in a dict, for a dict of its outputs. `precision` is None for the
    model's own, or "f16", "bf16", "fp8" or "int8". From the second call with the same shapes, it replays a graph.
    `graphs` of those are kept, each with its memory.
    """

    device: Device
    inputs: list[_core.np.ModelPort]
    outputs: list[_core.np.ModelPort]

    def __init__(
        self,
        path: str | os.PathLike[str] | bytes,
        device: DeviceLike = None,
        precision: str | None = None,
        *,
        graphs: int = 8,
    ) -> None:
        if not isinstance(precision, str | None):
            raise TypeError(f'precision: expected a name such as "f16", but got {precision!r}')
        if not isinstance(path, str | os.PathLike | bytes):
            raise TypeError(f"expected the path of an ONNX file, or its bytes, but got {type(path).__name__}")
        if graphs < 0:
            raise ValueError(f"graphs: expected 0 or more, but got {graphs}")
        stream = stream_for(device)
        options = ("own" if precision is None else precision, graphs)
        if isinstance(path, bytes):
            self._native = _core.np.parse_model(stream, path, *options)
        else:
            self._native = _core.np.load_model(stream, os.fspath(path), *options)
        self.device = stream.device
        self.inputs, self.outputs = self._native.inputs(), self._native.outputs()
        self._types = {port.name: port.dtype for port in self.inputs}
        self._output_names = [port.name for port in self.outputs]

    def __call__(self, /, *inputs: Mapping[str, Any], **named: Any) -> dict[str, AnyArray]:
        """Arrays must have the model's types, and lists and numbers are given them. The outputs are of their kind."""
        for given in inputs:
            if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
                raise TypeError(f"a model takes its inputs by name, as keywords or in a dict: {self.inputs}")
            named = {**given, **named}
        call = Call(self.device, *named.values())
        arrays = {name: self._take(call, name, x) for name, x in named.items()}
        with call.stream:
            results = self._native.run(call.stream, arrays)
        return {name: call.give(results[name]) for name in self._output_names}

    def _take(self, call: Call, name: str, given: Any) -> Array:
        dtype = self._types.get(name) if _is_untyped(given) else None
        try:
            if dtype is not None and dtype.kind in "biu" and _would_change(given, dtype):
                raise TypeError(f"expected numbers that {dtype} holds exactly")
            return call.take(given, dtype)
        except TypeError as error:
            raise TypeError(f"the input '{name}': {error}") from None

    @property
    def layers(self) -> list[_core.np.ModelLayer]:
        """What it runs, after folding and fusing its nodes."""
        return self._native.layers()

    @staticmethod
    def operators() -> list[str]:
        """The names of the ONNX operators that are implemented."""
        return _core.np.Model.operators()

    def __repr__(self) -> str:
        return f"<Model on {self.device.info.id}, from {self.inputs} to {self.outputs}>"


def _is_untyped(operand: Any) -> bool:
    return type(operand) in (bool, int, float, complex, list, tuple)


def _would_change(numbers: Any, dtype: np.dtype[Any]) -> bool:
    """Whether a conversion would drop a fraction, or make True of a number other than 1."""
    return first_array_in(numbers) is None and bool((np.asarray(numbers, dtype) != np.asarray(numbers)).any())
