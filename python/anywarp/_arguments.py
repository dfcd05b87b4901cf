"""Arguments that NumPy takes in several forms."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from ._array import AnyArray
from ._call import Call
from ._device import DeviceLike

Integers: TypeAlias = int | Sequence[int]


def as_integers(given: Any) -> list[int]:
    """One integer, or a sequence or a vector of them."""
    given = given.tolist() if hasattr(given, "tolist") else given
    return list(map(operator.index, given if isinstance(given, Iterable) else (given,)))


def as_count(name: str, given: Any) -> int:
    """`name` is that of the argument, as in "linspace: num"."""
    count = operator.index(given)
    if count < 0:
        raise ValueError(f"{name}: expected a count that is not negative, but got {count}")
    return count


def invoke_on_list(function: Callable[..., Any], device: DeviceLike, arrays: Iterable[AnyArray], **options: Any) -> Any:
    """As `invoke`, for a function whose first argument is a list of arrays."""
    operands = list(arrays)
    call = Call(device, *operands)
    return call.run(function, [call.take(operand) for operand in operands], **options)
