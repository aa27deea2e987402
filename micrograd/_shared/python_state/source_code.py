"""What a piece of code names, and whose code it is."""

import dis
import os
import re
import sys
from functools import lru_cache
from itertools import pairwise
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Literal, NamedTuple

Owner = Literal["user", "micrograd", "pure", "unknown"]

# The libraries whose answers depend only on what they are given, and the exceptions within them.
PURE = (
    "abc", "bisect", "builtins", "cmath", "collections", "contextlib", "copy", "dataclasses",
    "enum", "fractions", "functools", "heapq", "itertools", "math", "numbers", "operator",
    "random", "re", "reprlib", "statistics", "string", "types", "typing",
    "numpy", "scipy.constants", "scipy.linalg", "scipy.special",
)  # fmt: skip
IMPURE = {
    "open", "input", "eval", "exec", "globals", "__import__", "attrgetter", "methodcaller",
    "load", "loadtxt", "genfromtxt", "fromfile", "fromregex", "memmap", "open_memmap", "datetime64",
    "geterr", "get_printoptions", "dir",
}  # fmt: skip

# `case Point(x, y)` in effect calls getattr, and an f-string calls format.
_STANDS_FOR = {"MATCH_CLASS": "getattr", "FORMAT_VALUE": "format", "FORMAT_SIMPLE": "format"}
_ENDS_STATEMENT = re.compile("RAISE|RETURN|STORE|POP|JUMP|YIELD")
_IMMUTABLE = 1 << 8  # the flag of a class whose attributes cannot be set
_STANDARD = os.path.dirname(os.__file__)


class NamesUsed(NamedTuple):
    variables: list[str]  # the globals
    imports: list[str]  # the modules that it imports as it runs, such as "math" or ".config"
    words: set[str]  # attributes, and strings too, as in `hasattr(x, "name")`
    of_self: set[str]  # the attributes that it takes from `self`, which is never a module


@lru_cache(4096)
def names_in(code: CodeType) -> NamesUsed:
    """What the code names, together with the functions and comprehensions inside it."""
    names = NamesUsed([], [], set(), set())
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for i, (before, step) in enumerate(pairwise(steps)):
        if "GLOBAL" in step.opname or step.opname == "LOAD_NAME":
            names.variables.append(step.argval)
        elif step.opname == "IMPORT_NAME":
            names.imports.append("." * steps[i - 1].argval + step.argval)
        elif step.opname in _STANDS_FOR:
            ends = (later.opname for later in steps[i + 1 :] if _ENDS_STATEMENT.match(later.opname))
            if next(ends, "") != "RAISE_VARARGS":  # the wording of an error changes no answer
                names.variables.append(_STANDS_FOR[step.opname])
        elif step.opname == "CONTAINS_OP" or step.argval in ("==", "!="):
            if before.opname not in ("LOAD_CONST", "LOAD_SMALL_INT"):
                names.words.add("==")  # comparing two objects may read all their attributes
        elif step.opname == "STORE_ATTR" and code.co_name == "__init__":
            pass  # that is an attribute of a new object
        elif step.opcode in dis.hasname:
            (names.of_self if before.argval == "self" else names.words).add(step.argval)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner = names_in(constant)
            names.variables.extend(inner.variables)
            names.imports.extend(inner.imports)
            names.words.update(inner.words)
            names.of_self.update(inner.of_self)
        items = constant if isinstance(constant, tuple) else [constant]
        for text in (item for item in items if isinstance(item, str)):
            names.words.update([text], re.findall(r"\{\w*\.(\w+)", text))  # as in "{0.scale}"
            if re.search("%[sr]", text):
                names.variables.append("format")
    return names


@lru_cache(1024)
def owner_of(module_name: object) -> Owner:
    name = str(module_name)
    package = name.partition(".")[0]
    if package == "micrograd":
        return "micrograd"
    space = getattr(sys.modules.get(name) or sys.modules.get(package), "__dict__", {})
    file = str(space.get("__file__") or "")
    if package in sys.stdlib_module_names:  # unless a file of the user's took the name
        is_users = file.endswith(".py") and not file.startswith(_STANDARD)
    elif {"site-packages", "dist-packages"}.intersection(PurePath(file).parts):
        is_users = package == "__main__" or any(map(_is_ours, list(space.values())))
    else:  # with no file, it comes from a notebook's cell or from exec()
        is_users = package not in ("numpy", "scipy") and not file.endswith((".so", ".pyd"))
    if is_users:
        return "user"
    is_pure = name == "scipy" or any(f"{name}.".lstrip("_").startswith(f"{x}.") for x in PURE)
    return "pure" if is_pure else "unknown"


def home_of(kind: type) -> object:
    """A class's module. One made by exec() or make_dataclass() names a library that lacks it."""
    name = kind.__module__
    is_borrowed = name in ("builtins", "types", "abc") and not kind.__flags__ & _IMMUTABLE
    return None if is_borrowed and vars(sys.modules[name]).get(kind.__name__) is not kind else name


def _is_ours(thing: object) -> bool:
    """An installed module that imports from micrograd, such as a course's, counts as the user's."""
    if isinstance(thing, ModuleType):
        return thing.__name__.partition(".")[0] == "micrograd"
    home = (thing if isinstance(thing, type | FunctionType) else type(thing)).__module__
    return str(home).partition(".")[0] == "micrograd"
