"""`batched`: the mean of a function over many rows, compiled, as one ordinary Value."""

import functools
import random
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from micrograd._support import messages, modes
from micrograd._support.nesting import flatten
from micrograd.compiler.executable import Executable
from micrograd.compiler.tracing.state import Cache
from micrograd.engine import Value, as_value
from micrograd.ops import Op
from micrograd.training import columns
from micrograd.training.columns import Columns
from micrograd.training.data import Table, check_aligned, read_by_shape
from micrograd.training.tracing import trace_row

Form = Callable[[Table, int], Any]  # gives a row as plain numbers, or as Values


class _Group(NamedTuple):
    """Rows of one shape: their indices in the call, and a table for each argument."""

    rows: Sequence[int]
    tables: list[Table]


class Batched:
    """What `batched` returns. It traces once for each shape of row."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"batched needs a function, got {type(function).__name__}.")
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._replays = Cache[Executable]({"function": function})
        self._columns: dict[int, Columns] = {}  # of each argument that has been a DataFrame
        self._lock = threading.RLock()  # calls share their evaluator's memory

    def __reduce__(self) -> tuple[Any, ...]:
        return batched, (self._function,)  # a copy traces for itself

    def __call__(self, *data: Any) -> Value:
        groups = _by_shape([self._by_name(i, x) for i, x in enumerate(data)])
        with self._lock:
            keys = [(modes.mode.get(), *(t.nesting for t in group.tables)) for group in groups]
            makers = {key: partial(self._trace, group) for key, group in zip(keys, groups)}
            replays = self._replays.get_many(makers)
            return self._mean(groups, replays)

    def _by_name(self, i: int, data: Any) -> Any:
        """A DataFrame's columns stay in the order that they were first met in."""
        if (found := columns.names_of(data)) and i not in self._columns:
            self._columns[i] = columns.learnt(data, columns.modules_in(self._function)) or found
        return columns.in_order(data, self._columns.get(i), f"argument {i + 1}")

    def _trace(self, group: _Group) -> Executable:
        def eagerly(form: Form, k: int) -> list[float]:
            return [self._eagerly(group, k, form).data]

        eager_runs = [partial(eagerly, Table.plain), partial(eagerly, Table.values)]
        return Executable(trace_row(self._score, group.tables, eager_runs, self._replays.roots))

    def _score(self, *row: Any) -> Value:
        scores, _ = flatten(self._function(*row))
        if len(scores) != 1:
            raise TypeError(f"batched needs one number for each row, got {len(scores)}. Sum them.")
        return as_value(scores[0])

    def _eagerly(self, group: _Group, k: int, form: Form = Table.values) -> Value:
        with messages.located(f"row {group.rows[k]}"):
            return self._score(*(form(table, k) for table in group.tables))

    def _mean(self, groups: list[_Group], replays: list[Executable]) -> Value:
        count = sum(len(group.rows) for group in groups)
        noisy = any(replay.trace.draws for replay in replays)
        before_noise = random.getstate() if noisy else None
        parts = [(g, slice(None)) for g in range(len(groups))]
        if noisy and len(groups) > 1:  # noise is drawn row by row, so keep to the rows' order
            parts = [(g, slice(k, k + 1)) for _, g, k in _in_order(groups)]

        total, sums, faults = 0.0, defaultdict[int, Any](float), []
        for g, part in parts:
            found = replays[g].total(np.hstack([t.numbers[part] for t in groups[g].tables]))
            if isinstance(found, int):
                k = (part.start or 0) + found
                faults.append((groups[g].rows[k], g, k))
            else:
                total += found[0]
                sums[g] += found[1]
        if faults:  # eager mode raises the error
            if before_noise:
                random.setstate(before_noise)
            else:
                _, g, k = min(faults)
                self._eagerly(groups[g], k)
            scores = [self._eagerly(groups[g], k) for _, g, k in _in_order(groups)]
            return sum(scores[1:], scores[0]) / count
        return _node(total / count, [(replays[g].parameters, x / count) for g, x in sums.items()])


def batched(function: Callable[..., Any]) -> Batched:
    """Compile a function that scores one example into one that gives the mean over many.

    The mean is one ordinary Value, whose inputs are the parameters that the function used.

    >>> w = Value(1.0)
    >>> mean_loss = batched(lambda x, t: (w * x - t) ** 2)
    >>> loss = mean_loss([1, 2], [3, 6])
    >>> loss.backward()
    >>> loss.data, w.grad
    (10.0, -10.0)
    """
    return Batched(function)


def _by_shape(data: list[Any]) -> list[_Group]:
    if not data:
        raise TypeError("A batched function needs data: a list or an array for each argument.")
    read = {f"argument {i}": x for i, x in enumerate(data, 1)}
    shapes = {name: read_by_shape(x, name, constants_only=True) for name, x in read.items()}
    check_aligned({name: sum(len(table) for table, _ in found) for name, found in shapes.items()})
    if all(len(found) == 1 for found in shapes.values()):
        return [_Group(shapes["argument 1"][0][1], [found[0][0] for found in shapes.values()])]

    places: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)  # table and row within it
    for found in shapes.values():
        for t, (_, rows) in enumerate(found):
            for k, row in enumerate(rows):
                places[row].append((t, k))
    alike: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
    for row in sorted(places):
        alike[tuple(t for t, _ in places[row])].append(row)
    groups = []
    for key, rows in alike.items():
        tables = [found[t][0] for found, t in zip(shapes.values(), key)]
        picks = [[places[row][a][1] for row in rows] for a in range(len(key))]
        groups.append(_Group(rows, [t.only(k) for t, k in zip(tables, picks)]))
    return groups


def _in_order(groups: list[_Group]) -> list[tuple[int, int, int]]:
    """Each row's index in the call, its group, and its place in that group."""
    return sorted((row, g, k) for g, group in enumerate(groups) for k, row in enumerate(group.rows))


def _node(mean: float, gradients: list[tuple[list[Value], Any]]) -> Value:
    """One operation, whose local derivatives have already been worked out."""
    parameters, slopes = gradients[0][0], gradients[0][1].tolist()
    if len(gradients) > 1:
        summed: defaultdict[Value, float] = defaultdict(float)
        for used, found in gradients:
            for p, slope in zip(used, found.tolist()):
                summed[p] += slope
        parameters, slopes = list(summed), list(summed.values())
    if not parameters:
        return as_value(mean)
    node: Value = Op("batched", _Known(mean), partial(_slopes, slopes))(*parameters)
    return node


class _Known:
    """A result that holds only for the numbers that it was first asked about."""

    def __init__(self, result: float) -> None:
        self.result = result
        self.numbers: tuple[float, ...] | None = None

    def __call__(self, *numbers: float) -> float:
        self.numbers = self.numbers or numbers
        if numbers != self.numbers:
            raise ValueError("its rows are not in the graph, so call the batched function again")
        return self.result


def _slopes(slopes: list[float], out: Any, *parameters: Any) -> Sequence[Any]:
    if not isinstance(out, Value):
        return slopes
    return [Op("∂batched", _Known(slope), _no_second_derivative)(out) for slope in slopes]


def _no_second_derivative(*_: Any) -> NoReturn:
    raise NotImplementedError(
        "batched() gives first derivatives only. Take grad() inside the function that scores one "
        "example, or take the mean with a plain sum()."
    )
