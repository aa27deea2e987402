"""What a piece of code names, and whose code it is."""

import dis
import os
import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Literal, NamedTuple

Owner = Literal["user", "micrograd", "installed", "library"]

# Libraries, whose code is never read. Other installed packages are read a few calls deep.
_LARGE = {"numpy", "matplotlib", "jax", "numba", "IPython", "tqdm"}
_LARGE_AND_RANDOM = {"pandas", "scipy", "sklearn", "torch"}
_STANDARD = os.path.dirname(os.__file__)
_INSTALL_FOLDERS = {"site-packages", "dist-packages"}

# Code that uses one of these can read an attribute without naming it.
BY_ANY_NAME = {"getattr", "vars", "__dict__", "attrgetter", "asdict", "astuple", "eval"}


class Names(NamedTuple):
    variables: tuple[str, ...]  # the globals
    modules: tuple[str, ...]  # those that it imports as it runs
    words: tuple[str, ...]  # attributes, and strings too, as in `hasattr(x, "name")`


@lru_cache(4096)
def names_in(code: CodeType) -> Names:
    """What the code names, together with the functions and comprehensions inside it."""
    variables, modules, words = [], [], []
    for part in _parts(code):
        for step in dis.get_instructions(part):
            if "GLOBAL" in step.opname or step.opname == "LOAD_NAME":
                variables.append(step.argval)
            elif step.opname == "IMPORT_NAME":
                modules.append(step.argval)
            elif step.opcode in dis.hasname:
                words.append(step.argval)
        for constant in part.co_consts:
            items = constant if isinstance(constant, tuple) else [constant]
            words += [item for item in items if isinstance(item, str)]
    return Names(*(tuple(dict.fromkeys(names)) for names in (variables, modules, words)))


def _parts(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _parts(constant)


@lru_cache(1024)
def owner_of(module_name: object) -> Owner:
    package = str(module_name).partition(".")[0]
    if package == "micrograd":
        return "micrograd"
    if package in _LARGE or package in _LARGE_AND_RANDOM:
        return "library"
    space = getattr(sys.modules.get(str(module_name)), "__dict__", {})
    file = str(space.get("__file__") or "")
    if package in sys.stdlib_module_names:  # unless a file of the user's took the name
        return "user" if file.endswith(".py") and not file.startswith(_STANDARD) else "library"
    if _INSTALL_FOLDERS.isdisjoint(PurePath(file).parts):
        return "user"
    return "user" if any(map(_is_ours, list(space.values()))) else "installed"


def _is_ours(thing: object) -> bool:
    """An installed module that imports from micrograd, such as a course's, counts as the user's."""
    if isinstance(thing, ModuleType):
        return thing.__name__.partition(".")[0] == "micrograd"
    home = (thing if isinstance(thing, type | FunctionType) else type(thing)).__module__
    return str(home).partition(".")[0] == "micrograd"


def is_all_read(kind: type) -> bool:
    """True for a class of the user's that inherits no library's methods, which go unread."""
    if kind.__name__ in ("SimpleNamespace", "Namespace"):  # these have attributes and no methods
        return True
    bases = [base for base in kind.__mro__ if base.__module__ not in ("builtins", "abc", "typing")]
    owners = {owner_of(base.__module__) for base in bases}
    return "user" in owners and owners <= {"user", "micrograd"}


@lru_cache(1024)
def may_draw(module_name: object) -> bool:
    """True for a library whose functions may use a global random generator out of our sight."""
    parts = str(module_name).split(".")
    return parts[0] in _LARGE_AND_RANDOM or (parts[0] in ("numpy", "random") and "random" in parts)
