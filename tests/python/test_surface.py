"""Holds the package against the record of its names and parameters. Run as a script, it prints today's.

A documented name changes only with an upgrade step in CHANGELOG.md. Any other may change with its record.
"""

import inspect
from pathlib import Path

import numpy as np

import anywarp as aw

RECORD = Path(__file__).parent.parent / "surface/python.txt"
#: The parameters of their constructors are not public.
MADE_BY_THE_LIBRARY = aw.Array, aw.Kernel, aw.inspect.Report, aw.lang.InMatrix, aw.lang.OutMatrix, aw.lang.SharedTile


def parameters(thing):
    """Each as a word: its place or *, its name, and any default."""
    if isinstance(thing, np.ufunc):  # Its parameters are NumPy's.
        return []
    try:
        found = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return []
    words = []
    for place, one in enumerate(found):
        where = "*" if one.kind in (one.KEYWORD_ONLY, one.VAR_KEYWORD) else place
        default = "" if one.default is one.empty else "=" + repr(one.default).replace(" ", "")
        words.append(f"{where}:{one.name}{'...' if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD) else default}")
    return words


def surface(module=aw):
    for name in module.__all__:
        thing, path = getattr(module, name), f"{module.__name__}.{name}"
        if inspect.ismodule(thing) and thing.__name__.startswith("anywarp"):
            yield from surface(thing)
        elif thing is getattr(np, name, None):
            yield path, []
        elif not inspect.isclass(thing):
            yield path, parameters(thing)
        else:
            yield path, [word for word in parameters(thing) if thing not in MADE_BY_THE_LIBRARY]
            own = (base for base in thing.__mro__ if base.__module__.startswith("anywarp"))
            for member in sorted({member for base in own for member in vars(base) if not member.startswith("_")}):
                yield f"{path}.{member}", parameters(getattr(thing, member))


def test_what_is_recorded_still_works():
    today = dict(surface())
    for line in RECORD.read_text().splitlines():
        name, *released = line.split()
        assert set(released) <= set(today[name]), name
        assert all("=" in word or "..." in word for word in set(today[name]) - set(released)), name


if __name__ == "__main__":
    for name, words in surface():
        print(name, *words)
