"""Finds the Python state that a function can reach, and the places from which to read it again.

It follows closures, defaults, the globals that code names, containers and attributes. Of the
user's objects and ours it follows only the attributes that some reached code names, so a list of
past losses kept beside the weights does not count. Whatever is neither the user's, ours, nor from
a pure library is `unknown`, and is not opened.
"""

import builtins
import gc
import inspect
import itertools
import operator
import pickle
import re
import sys
import threading
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sized
from functools import cache, partial
from importlib.util import resolve_name
from types import CodeType, FunctionType, GenericAlias, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from micrograd._shared.modes import mode
from micrograd._shared.python_state import randomness, source_code
from micrograd._shared.python_state.source_code import NamesUsed, home_of, names_in, owner_of
from micrograd._shared.shelves import Opaque
from micrograd.engine import Value

Reader = Callable[[], Any]

ABSENT = "(absent)"
_ATOMS = (int, float, complex, str, bytes, range, type(None), np.number, np.bool_, CodeType)
_ROUTINE = re.compile("method(-wrapper)?|.*(builtin|cython)_function.*|_ArrayFunctionDispatcher")
_NAMESPACES = (SimpleNamespace, *Namespace.__mro__[:-1])
_GUARDED = {"_apply", "data", "grad"}  # another thread's trace may swap these on Value

# Python calls special methods implicitly, so we follow them all, except these: they are followed
# only if the code uses a word in _SIGNS, such as `repr`.
_CONSTRUCTORS = {"__init__", "__post_init__", "__new__"}
_AWAIT_A_SIGN = {*_CONSTRUCTORS, "__repr__", "__init_subclass__", "__annotate_func__"}
_SIGNS = {"type": _CONSTRUCTORS, "__class__": _CONSTRUCTORS, "cls": _CONSTRUCTORS}
_SIGNS |= {"repr": {"__repr__"}, "str": {"__repr__"}, "format": {"__repr__"}}
# Code that uses one of these can read an attribute without naming it.
_BY_ANY_NAME = {"getattr", "vars", "__dict__", "__getattribute__", "asdict", "astuple"}
_COMPARISONS = {"==", "eq", "ne", "contains", "count", "index", "__eq__"}
_TYPE_TESTS = {"isinstance", "type", "hasattr", "getattr", "__class__", "isscalar", "dtype"}


# A cached_property holds a lock, and an abstract class a cache of its subclasses.
_INERT = (Opaque, type(threading.RLock()), type(vars(Sized)["_abc_impl"]), GenericAlias)


class Location(NamedTuple):
    name: str  # as the user would write it: `model.layers[0].scale`
    code: CodeType | None = None  # the function that names it, if one does

    def __truediv__(self, step: str) -> "Location":
        return Location(self.name + step, self.code)


class _Attributes(NamedTuple):
    """The attributes of one object that no code has named so far."""

    place: Location
    owner: Any
    unnamed: set[str]
    read: Callable[[str, Any], Any]  # called as read(name, default)


class Reach:
    def __init__(self, roots: dict[str, Any]) -> None:
        self.things: list[Any] = []  # every object met, Values and plain numbers aside
        self.unknown: list[tuple[Location, Any]] = []
        self.generators: list[tuple[Location, Any]] = []  # random number generators
        self.may_draw: list[Location] = []  # code that may use a global random generator
        self.words = {"forward", "derivatives"}  # the tracer reads these from an Op
        self.has_users_code = False
        self.asks_for_types = False  # might the user's code tell a Value from a number?
        # What each place holds. Objects are numbered as met, so an equal copy gives the same list.
        self.summary: list[tuple[Location, object]] = []

        # How to read it all again:
        self.readers: list[Reader] = []  # each gives what a variable or an attribute holds
        self.probes: list[tuple[Location, Reader]] = []  # each gives a copy, as of an array's bytes
        self.containers: list[Collection[Any]] = []
        self.sized: list[Sized] = []  # those containers, and namespaces that may gain a name
        self.rows: list[list[Value]] = [[]]  # the lists of Values; the first gathers all others

        self._numbers: dict[int, int] = {}
        self._layout: Callable[[type], tuple[bool, list[str]]] = cache(_layout)
        self._classes: set[type] = set()
        self._queue: deque[tuple[Location, Any]] = deque()
        self._waiting: list[_Attributes] = []
        self._users_words: set[str] = set()
        self._any_name = False
        self._finders: list[Callable[[Any], Any]] = []  # Module.parameters, if it is reached

        self._class(Location("Value"), Value)  # users may add methods to it
        self.probes.append((Location("Value's methods"), _methods_of_value()))
        for name, root in roots.items():
            self._note(Location(name), root)
        self._search()
        self._watch_unnamed_parameters()
        # Watching the number of attributes would miss one being deleted while another is added.
        for _, owner, unnamed, _ in self._waiting:
            if unnamed and hasattr(owner, "__dict__") and not isinstance(owner, type | ModuleType):
                self.containers.append(vars(owner))
        if "training" in self.words:
            self.probes.append((Location("the training mode"), mode.get))
        if "label" in self.words:
            labelled = [*itertools.chain(*self.rows)]
            self.probes.append((Location("a Value's label"), lambda: [p.label for p in labelled]))

    def _search(self) -> None:
        while self._queue:
            while self._queue:
                self._open(*self._queue.popleft())
            whole = _NAMESPACES if self._may_read_whole_namespaces() else ()
            for place, owner, unnamed, read in self._waiting:
                is_library = isinstance(owner, ModuleType) and owner_of(owner.__name__) != "user"
                named = unnamed & (self._users_words if is_library else self.words)
                if isinstance(owner, whole) or (self._any_name and not is_library):
                    named |= {name for name in unnamed if not str(name).startswith("__")}
                unnamed -= named
                for name in sorted(named, key=str):
                    self._follow(place / f".{name}", partial(read, name, ABSENT))

    def _may_read_whole_namespaces(self) -> bool:
        """Printing a namespace, or comparing two, reads every attribute without naming it."""
        if "__repr__" in self.words:
            return True
        kinds = (thing if type(thing) is type else type(thing) for thing in self.things)
        compares = not _COMPARISONS.isdisjoint(self._users_words)
        return compares and sum(issubclass(kind, _NAMESPACES) for kind in kinds) > 1

    def _watch_unnamed_parameters(self) -> None:
        """`parameters()` looks through every attribute, but only the Values it finds can matter."""
        readers: list[Reader] = [
            partial(read, name, None)
            for _, owner, unnamed, read in (self._waiting if self._finders else ())
            if not isinstance(owner, type | ModuleType)
            for name in sorted(unnamed, key=str)
        ]

        def parameters() -> list[Any]:
            return [find([read() for read in readers]) for find in self._finders]

        if readers:
            self.probes.append((Location("parameters()"), parameters))
            self._note(Location("parameters()"), parameters())
            self._search()

    # Recording

    def _token(self, place: Location, thing: Any) -> object:
        """What stands for `thing` in the summary. An object met for the first time is queued."""
        kind = type(thing)
        if issubclass(kind, _ATOMS) and not hasattr(thing, "__dict__"):
            return kind, repr(thing) if isinstance(thing, float) else thing  # nan equals itself
        if kind is Value and not vars(thing):
            self.rows[0].append(thing)
            return id(thing), thing.requires_grad
        if id(thing) not in self._numbers:
            self._numbers[id(thing)] = len(self.things)
            self.things.append(thing)
            self._queue.append((place, thing))
        return self._numbers[id(thing)]

    def _note(self, place: Location, thing: Any) -> None:
        self.summary.append((place, self._token(place, thing)))

    def _follow(self, place: Location, reader: Reader) -> None:
        self.readers.append(reader)
        self._note(place, reader())

    def _items(self, place: Location, items: Collection[Any], keys: Iterable[Any] = ()) -> None:
        kinds = set(map(type, items))
        if type(items) is list and kinds == {Value} and not any(map(vars, items)):
            self.rows.append(items)
            self.summary.append((place, ([*map(id, items)], [p.requires_grad for p in items])))
            return
        if not isinstance(items, tuple | frozenset):
            self.containers.append(items)
            self.sized.append(items)
        if kinds <= {float, int, str}:
            self.summary.append((place, pickle.dumps(tuple(items))))
        else:
            named = zip(tuple(keys) or itertools.count(), tuple(items))
            tokens = [
                self._token(place / f"[{key!r:.40}]", item)
                for key, item in named
                if not str(key).startswith("__annotat")  # a wrapper copies its function's types
            ]
            self.summary.append((place, tokens))

    def _namespace(self, place: Location, owner: Any, skipped: Collection[str] = ()) -> None:
        space = vars(owner)
        self.sized.append(space)
        self._waiting.append(_Attributes(place, owner, set(space).difference(skipped), space.get))

    # Opening each kind of object

    def _open(self, place: Location, thing: Any) -> None:
        kind = type(thing)
        if issubclass(kind, _INERT):
            return
        if randomness.is_generator(thing):
            self.generators.append((place, thing))
        elif kind is FunctionType:
            self._function(place, thing)
        elif issubclass(kind, ModuleType):
            self.summary.append((place, id(thing)))
            if self._is_known(place, thing, thing.__name__):
                self._namespace(place, thing)
        elif issubclass(kind, type):
            self.summary.append((place, id(thing)))
            if self._is_known(place, thing, home_of(thing)) and not self._class(place, thing):
                self.unknown.append((place, thing))
            elif owner_of(home_of(thing)) == "user":
                for name in sorted(_CONSTRUCTORS):
                    self._note(place, getattr(thing, name, None))
        elif _ROUTINE.fullmatch(kind.__name__):
            self._routine(place, thing)
        elif self._class(place, kind):
            self._object(place, thing)
        else:
            self.unknown.append((place, thing))

    def _is_known(self, place: Location, thing: Any, module_name: object) -> bool:
        """True if we can tell what this module, function or class reads. If not, note it."""
        owner = owner_of(module_name)
        is_impure = owner != "user" and getattr(thing, "__qualname__", "") in source_code.IMPURE
        if owner == "unknown" or is_impure:
            self.unknown.append((place, thing))
            return False
        if owner == "pure" and "random" in str(module_name):
            self.may_draw.append(place)
        return True

    def _function(self, place: Location, function: FunctionType) -> None:
        code, space = function.__code__, function.__globals__
        self.summary.append((place, code))
        if not self._is_known(place, function, space.get("__name__")):
            return
        owner, names = owner_of(space.get("__name__")), names_in(code)
        if owner != "pure":
            self.words |= names.words | names.of_self
        if owner == "user":
            self._users_function(place, function, names)
        elif owner == "micrograd":  # our globals never change, but a helper may name attributes
            for helper in map(space.get, names.variables):
                if type(helper) is FunctionType and helper.__globals__ is space:
                    self._token(place, helper)
            if code.co_qualname in ("Module.parameters", "Module.named_parameters"):
                self._finders.append(function)
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            if name != "__class__":  # super() needs it, and it leads to no state of its own
                where = Location(name, code) if owner == "user" else place
                self._follow(where, partial(_held, cell))

    def _users_function(self, place: Location, function: FunctionType, names: NamesUsed) -> None:
        code, space = function.__code__, function.__globals__
        for name in dict.fromkeys(names.variables):
            self._follow(Location(name, code), partial(space.get, name, ABSENT))
            if name not in space:
                self._follow(Location(name, code), partial(vars(builtins).get, name))
        for name in names.imports:
            name = resolve_name(name, space.get("__package__") or "__main__")
            for module in name, name.partition(".")[0]:
                self._follow(Location(module, code), partial(sys.modules.get, module))
        for name in ("__code__", "__defaults__", "__kwdefaults__"):
            self._follow(place / f".{name}", partial(getattr, function, name))
        self._namespace(place, function)
        self._users_words |= names.words
        self.has_users_code = True
        used = {*names.variables, *names.words, *names.of_self, *code.co_varnames}
        self.words.update(*[_SIGNS[sign] for sign in used.intersection(_SIGNS)])
        self._any_name |= not used.isdisjoint(_BY_ANY_NAME)
        self.asks_for_types |= not used.isdisjoint(_TYPE_TESTS)

    def _routine(self, place: Location, routine: Any) -> None:
        """A bound method, or a function that is not written in Python."""
        bound_to = getattr(routine, "__self__", None)
        if bound_to is None or isinstance(bound_to, ModuleType):
            self._is_known(place, routine, getattr(routine, "__module__", None) or "builtins")
        else:
            self._note(place, bound_to)
        self._note(place, getattr(routine, "__func__", getattr(routine, "__name__", None)))

    def _class(self, place: Location, kind: type) -> bool:
        """Follow its methods and attributes. False if it has an unknown base."""
        for base in kind.__mro__ + type(kind).__mro__:
            owner = "pure" if base in _NAMESPACES else owner_of(home_of(base))
            if owner == "unknown":
                return False
            if owner != "pure" and base not in self._classes:
                self._classes.add(base)
                self._namespace(place, base, _GUARDED if base is Value else ())
                for name, member in list(vars(base).items()):
                    if _runs_unnamed(base, name, member):
                        self._follow(place / f".{name}", partial(vars(base).get, name))
        return True

    def _object(self, place: Location, thing: Any) -> None:
        kind = type(thing)
        self.summary.append((place, id(kind)))
        from_a_library, slots = self._layout(kind)
        if issubclass(kind, Value):
            self.words.add("_backward")  # the tracer checks whether the user has replaced it
            self.rows[0].append(thing)
            self.summary.append((place, (id(thing), thing.requires_grad)))
        if from_a_library:  # its methods may use any attribute, and we do not read them
            self._contents(place, thing)
            self._note(place, getattr(thing, "__dict__", None))
            for name in slots:
                self._follow(place / f".{name}", partial(getattr, thing, name, ABSENT))
        else:
            self.readers.append(partial(type, thing))
            if hasattr(thing, "__dict__"):
                self.readers.append(partial(vars, thing))
                self._namespace(place, thing)
            if slots:
                self._waiting.append(_Attributes(place, thing, {*slots}, partial(getattr, thing)))

    def _contents(self, place: Location, thing: Any) -> None:
        if isinstance(thing, dict):
            self._items(place, thing.keys())
            self._items(place, thing.values(), thing.keys())
        elif isinstance(thing, list | tuple | set | frozenset | deque):
            self._items(place, thing)
        elif isinstance(thing, np.ndarray | np.generic):
            self.probes.append((place, lambda: (thing.shape, thing.dtype, thing.tobytes())))
            if thing.dtype.hasobject:  # then those bytes are addresses
                self._note(place, thing.tolist())
            if isinstance(thing.base, np.ndarray):  # a view leads to the whole array
                self._waiting.append(_Attributes(place, thing, {"base"}, partial(getattr, thing)))
        elif isinstance(thing, bytearray | memoryview):
            self.probes.append((place, partial(bytes, thing)))
        else:  # such as a partial, a property or a view of a dict
            self.summary.append((place, id(thing)))
            self._items(place, tuple(gc.get_referents(thing)))
            if isinstance(thing, Iterator):
                self.probes.append((place, partial(_position, thing)))


def _layout(kind: type) -> tuple[bool, list[str]]:
    """Whether a class has a library's class among its bases, and the names of its slots."""
    libraries = [
        base
        for base in kind.__mro__
        if base not in (object, *_NAMESPACES) and owner_of(home_of(base)) == "pure"
        if base.__module__ not in ("abc", "typing")
    ]
    slots = [
        name
        for base in kind.__mro__
        for name, member in vars(base).items()
        if inspect.ismemberdescriptor(member) and base is not Value
        if not name.endswith("__")  # the interpreter's own, such as a partial's address
    ]
    return bool(libraries), slots


def _runs_unnamed(base: type, name: str, member: Any) -> bool:
    """True for a special method, but not for Value's own, which read only their operands."""
    is_ours = owner_of(getattr(member, "__module__", "micrograd")) == "micrograd"
    is_special = name.startswith("__") and name not in _AWAIT_A_SIGN and inspect.isroutine(member)
    return is_special and not (is_ours and base in Value.__mro__)


def _methods_of_value() -> Reader:
    """Reads all of Value's methods. A notebook may replace one that no code names, as `__pow__`."""
    members = vars(Value).values()
    unguarded = [name not in _GUARDED for name in vars(Value)]
    return lambda: [*itertools.compress(members, unguarded)]


def _held(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # a variable that has no value yet
        return ABSENT


def _position(iterator: Iterator[Any]) -> object:
    if isinstance(iterator, itertools.cycle):
        return object()  # it hides its position, so it counts as moving
    held = [x if isinstance(x, int | float) else id(x) for x in gc.get_referents(iterator)]
    line = getattr(getattr(iterator, "gi_frame", None), "f_lasti", None)
    return repr(iterator), operator.length_hint(iterator), line, held
