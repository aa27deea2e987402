"""What a piece of code names, and whose code it is."""

import dis
import os
import sys
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Literal, NamedTuple

Owner = Literal["user", "micrograd", "library"]

# Too large to read on every trace. Any other package is read like the user's own code.
_LARGE = {"numpy", "matplotlib", "jax", "numba", "IPython", "tqdm"}
_LARGE_AND_RANDOM = {"pandas", "scipy", "sklearn", "torch"}
_STANDARD = os.path.dirname(os.__file__)

# Code that uses one of these can read an attribute without naming it.
BY_ANY_NAME = {"getattr", "vars", "__dict__", "attrgetter", "asdict", "astuple", "eval"}


class Names(NamedTuple):
    variables: tuple[str, ...]  # the globals
    modules: tuple[str, ...]  # those that it imports as it runs
    words: tuple[str, ...]  # all of its names, attributes among them


@lru_cache(4096)
def names_in(code: CodeType) -> Names:
    """What the code names, together with the functions and comprehensions inside it."""
    steps = [step for part in _parts(code) for step in dis.get_instructions(part)]
    return Names(
        tuple({s.argval: 0 for s in steps if "GLOBAL" in s.opname or s.opname == "LOAD_NAME"}),
        tuple({s.argval: 0 for s in steps if s.opname == "IMPORT_NAME"}),
        words_in(code),
    )


def words_in(code: CodeType) -> tuple[str, ...]:
    """Its names, and its strings too, for `hasattr(x, "name")` and `case Point(name=0)`."""
    words: list[object] = []
    for part in _parts(code):
        words += part.co_names
        for constant in part.co_consts:
            words += constant if isinstance(constant, tuple) else [constant]
    return tuple(word for word in words if isinstance(word, str))


def _parts(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _parts(constant)


def owner_of(module_name: object) -> Owner:
    package = str(module_name).partition(".")[0]
    if package == "micrograd":
        return "micrograd"
    if package in sys.stdlib_module_names:  # unless a file of the user's took the name
        file = getattr(sys.modules.get(package), "__file__", None) or _STANDARD
        return "library" if file.startswith(_STANDARD) or not file.endswith(".py") else "user"
    return "library" if package in _LARGE or package in _LARGE_AND_RANDOM else "user"


def may_draw(module_name: object) -> bool:
    """True for a library whose functions may use a global random generator out of our sight."""
    parts = str(module_name).split(".")
    return parts[0] in _LARGE_AND_RANDOM or (parts[0] in ("numpy", "random") and "random" in parts)
