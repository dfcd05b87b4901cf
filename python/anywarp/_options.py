"""Options that NumPy takes as words."""

import enum
from typing import TypeVar

Option = TypeVar("Option", bound=enum.Enum)


def option_named(options: type[Option], word: str, what: str) -> Option:
    """`what` names the argument in the error, as in "quantile: method"."""
    if word not in options.__members__:
        raise ValueError(f"{what}: expected one of {', '.join(map(repr, options.__members__))}, but got {word!r}")
    return options[word]
