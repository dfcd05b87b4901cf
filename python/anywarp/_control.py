"""Branches and loops that run on the device."""

import ast
import builtins
import contextlib
import functools
import linecache
import os
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple

from . import _core
from ._dtypes import BOOL
from ._ufuncs import common_type, where
from ._value import BlockValue, Value, Var, blocks, is_weak, value_of


def origin(frame: FrameType) -> _core.Origin:
    return _core.Origin(os.fsencode(frame.f_code.co_filename), frame.f_lineno)


def place_of(frame: FrameType) -> str:
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def caller() -> FrameType:
    """The innermost frame that is neither this package's nor NumPy's, through which operators pass."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("anywarp", "numpy"):
        frame = frame.f_back
    return frame


class _Body(NamedTuple):
    """What a statement's body does that tracing cannot see."""

    assigns: frozenset[str] = frozenset()
    jump: str | None = None


def _walk(node: ast.AST, in_loop: bool) -> Iterator[ast.AST]:
    """Its assignments, and the jumps that leave it."""
    if isinstance(node, ast.FunctionDef | ast.Lambda | ast.ClassDef):
        return
    if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.NamedExpr | ast.Return):
        yield node
    if isinstance(node, ast.Break | ast.Continue) and not in_loop:
        yield node
    for child in ast.iter_child_nodes(node):
        yield from _walk(child, in_loop or isinstance(node, ast.For | ast.While))


@functools.lru_cache(16)
def _bodies(source: str) -> dict[int, _Body]:
    """Of each `with` and `for`, by the lines of its head."""
    bodies = {}
    with contextlib.suppress(SyntaxError):  # The file was edited since, or is a notebook's cell.
        for statement in ast.walk(ast.parse(source)):
            if isinstance(statement, ast.With | ast.For):
                found = [node for child in statement.body for node in _walk(child, False)]
                names = (name for node in found for name in ast.walk(node) if isinstance(name, ast.Name))
                kinds = [type(node).__name__.lower() for node in found]
                jumps = ("return", "break", "continue") if isinstance(statement, ast.With) else ("return", "break")
                body = _Body(
                    frozenset(name.id for name in names if isinstance(name.ctx, ast.Store)),
                    next((jump for jump in jumps if jump in kinds), None),
                )
                head = builtins.range(statement.lineno, max(statement.body[0].lineno, statement.lineno + 1))
                bodies.update(dict.fromkeys(head, body))
    return bodies


def _is_live(held: object) -> bool:
    if isinstance(held, Value | BlockValue):
        return held._block is None or held._block in blocks.open
    return isinstance(held, int | float | complex) or getattr(held, "ndim", None) == 0


class Block:
    """Python runs a body once, whatever the device will do. This refuses what would then be silently wrong."""

    def __init__(
        self, frame: FrameType, for_jumps: str = "Use lang.stop(), lang.break_loop() or lang.continue_loop()."
    ) -> None:
        self.frame = frame
        self.where = origin(frame)
        self.place = place_of(frame)
        source = "".join(linecache.getlines(frame.f_code.co_filename, frame.f_globals))
        body = _bodies(source).get(frame.f_lineno, _Body())
        if body.jump:
            raise TypeError(
                f"{self.place}: `{body.jump}` would act while tracing, whatever the device does. {for_jumps}"
            )
        self.outer = {name: held for name, held in frame.f_locals.items() if name in body.assigns and _is_live(held)}

    def open(self) -> None:
        blocks.open.append(self)
        blocks.last_branch = None

    def close(self) -> None:
        inner = blocks.open.pop()
        if inner is not self:
            if isinstance(inner, Block) and (inner.frame, inner.place) == (self.frame, self.place):
                raise TypeError(
                    f"{self.place}: two traced loops cannot share a `for`, as with zip. "
                    "Write one loop: a pipeline's loads may give a tuple of tiles."
                )
            raise TypeError(f"{self.place}: a traced loop in this block was left by `break`")
        blocks.last_branch = None
        now = self.frame.f_locals
        for name, held in self.outer.items():
            if now.get(name) is not held:
                cure = "give the new tile another name" if isinstance(held, BlockValue) else "make it a lang.Var"
                cure = f"write {name}.set(...)" if hasattr(held, "set") else cure
                raise TypeError(f"{self.place}: `{name}` is from outside this block, and is assigned in it: {cure}")
        del self.frame, self.outer


class when:
    """`with when(condition):` runs its body in the threads where the condition holds."""

    def __init__(self, condition: Any) -> None:
        self._condition = value_of(condition, BOOL)._node

    def __enter__(self) -> None:
        self._block = Block(sys._getframe(1))
        _core.begin_if(self._condition, self._block.where)
        self._block.open()

    def __exit__(self, error: type | None, *details: object) -> None:
        if error is None:
            self._block.close()
            blocks.last_branch = _core.end_if()


class otherwise:
    """`with otherwise():` straight after a `when` runs its body in the other threads."""

    def __enter__(self) -> None:
        if blocks.last_branch is None:
            raise TypeError("otherwise must come straight after a when")
        self._block = Block(sys._getframe(1))
        _core.begin_else(blocks.last_branch)
        self._block.open()

    def __exit__(self, error: type | None, *details: object) -> None:
        if error is None:
            self._block.close()
            _core.end_if()


class loop:
    """`with loop():` repeats its body until that calls `break_loop`."""

    def __enter__(self) -> None:
        self._block = Block(sys._getframe(1))
        _core.begin_loop(self._block.where)
        self._block.open()

    def __exit__(self, error: type | None, *details: object) -> None:
        if error is None:
            self._block.close()
            _core.end_loop()


def range(start: Any, stop: Any = None, step: Any = 1) -> Iterator[Value]:
    """`for i in range(...):` is a loop on the device. A traced step must be positive."""
    start, stop = (0, start) if stop is None else (start, stop)
    dtype, weak = common_type(start, stop, step), all(map(is_weak, (start, stop, step)))
    if dtype.kind not in "iu":
        raise TypeError(f"range: expected integers, but their common type is {dtype}")
    if not isinstance(step, Value) and step == 0:
        raise ValueError("range: the step is zero")
    falls = not isinstance(step, Value) and step < 0
    limit, stride = (Value(value_of(x, dtype)._nodes, dtype) for x in (stop, -step if falls else step))

    block, following = Block(sys._getframe(1)), Var(start, dtype)
    _core.begin_loop(block.where)
    block.open()
    index = following.get()
    _core.begin_if((index <= limit if falls else index >= limit)._node, block.where)
    _core.break_loop()
    _core.end_if()
    # It advances before the body, so that continue_loop does too. It stops at the limit, so that it cannot wrap.
    left = (index - limit if falls else limit - index).view(f"u{dtype.itemsize}")
    following.set(where(left > stride.view(left.dtype), index - stride if falls else index + stride, limit))
    yield Value(index._nodes, dtype, weak)
    block.close()
    _core.end_loop()
