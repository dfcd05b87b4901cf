"""The memory under arrays, and the stream that it is on."""

import collections
import os
import threading

from . import _core
from ._device import Stream


class Memory:
    """What all views of one allocation share."""

    __slots__ = ("stream", "owner", "writable")

    def __init__(self, stream: Stream, owner: object = None, writable: bool = True) -> None:
        self.stream = stream
        self.owner = owner
        self.writable = writable

    def move_to(self, stream: Stream) -> None:
        """Orders what is next queued on `stream` after all use so far."""
        if self.stream is not stream:
            if not stream.device._is_cpu:
                stream.wait(self.stream.record())
            self.stream = stream


class Loan(Memory):
    """Memory of a library that does not know our stream, and would reuse it under queued work."""

    __slots__ = ()
    _returning: collections.deque[tuple[_core.Event, object]] = collections.deque()
    _inherited: list[object] = []  # Freeing these would call the lender's driver.
    _lock = threading.RLock()  # The garbage collector may enter twice.

    def __del__(self) -> None:
        self._returning.append((self.stream.record(), self.owner))
        self.return_finished()

    @classmethod
    def return_finished(cls) -> None:
        with cls._lock:
            while cls._returning and cls._returning[0][0].reached():
                cls._returning.popleft()

    @classmethod
    def forget_parent(cls) -> None:
        """A forked child can ask no driver about an event, and lacks any thread that held the lock."""
        cls._inherited.append(cls._returning)
        cls._returning, cls._lock = collections.deque(), threading.RLock()


os.register_at_fork(after_in_child=Loan.forget_parent)
