"""`batched`: the mean of a function over many rows, compiled, as one ordinary Value."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from micrograd._shared.array_types import Array
from micrograd._shared.nesting import flatten
from micrograd._support import messages
from micrograd.compiler.executable import Executable
from micrograd.compiler.jit import Keywords, Wrapper
from micrograd.engine import Value, as_value
from micrograd.functional import mean
from micrograd.ops import Op
from micrograd.training import columns
from micrograd.training.columns import Columns
from micrograd.training.compiled import OnRows, signature
from micrograd.training.data import Table, check_aligned, read_by_shape


class _Group(NamedTuple):
    """Rows of one shape: their indices in the call, and a table for each argument."""

    rows: Sequence[int]
    tables: list[Table]


class _Compiled(NamedTuple):
    executable: Executable
    inputs: "_Inputs"


class Batched(Wrapper):
    """What `batched` returns. It traces once for each shape of row."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._columns: dict[object, Columns] = {}  # of each argument that has been a DataFrame
        self._passed: set[object] = set()  # the types of data on which a trace has been checked

    def __call__(self, /, *args: Any, **kwargs: Any) -> Value:
        data, keywords = self._spread(args, kwargs)
        names = [*range(1, len(data) - len(keywords) + 1), *keywords]
        groups = _by_shape(dict(self._by_name(f"argument {k}", x) for k, x in zip(names, data)))
        score = partial(self._score, keywords)
        keys = [(keywords, signature(group.tables)) for group in groups]
        makers = {key: partial(self._compile, score, group) for key, group in zip(keys, groups)}
        made = dict(zip(makers, self._cache.get_many(makers)))
        if self._cache.state.reach.asks_for_types:
            for key, group in zip(keys, groups):
                self._task(score, group).check_new_numbers(made[key].executable)
        return _mean(score, groups, [made[key] for key in keys])

    def _by_name(self, name: str, data: Any) -> tuple[str, Any]:
        """A DataFrame's columns stay in the order that they were first met in."""
        if (found := columns.names_of(data)) and name not in self._columns:
            self._columns[name] = columns.learnt(data, columns.modules_in(self._function)) or found
        return name, columns.in_order(data, self._columns.get(name), name)

    def _task(self, score: Callable[..., Value], group: _Group) -> OnRows:
        forms = [[form] * len(group.tables) for form in (Table.plain, Table.values)]
        return OnRows(score, group.tables, forms, self._cache.roots, f"row {group.rows[0]}")

    def _compile(self, score: Callable[..., Value], group: _Group) -> _Compiled:
        types = tuple(frozenset(table.types) for table in group.tables)
        executable = self._task(score, group).compile(passed_before=types in self._passed)
        self._passed.add(types)
        return _Compiled(executable, _Inputs(executable.parameters))

    def _score(self, keywords: Keywords, *row: Any) -> Value:
        scores, _ = flatten(self._call(row, keywords))
        if len(scores) != 1:
            raise TypeError(f"batched needs one number for each row, got {len(scores)}. Sum them.")
        return as_value(scores[0])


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


def _mean(score: Callable[..., Value], groups: list[_Group], compiled: list[_Compiled]) -> Value:
    count = sum(len(group.rows) for group in groups)
    noisy = any(executable.trace.draws for executable, _ in compiled)
    before_noise = random.getstate() if noisy else None
    parts = [(g, slice(None)) for g in range(len(groups))]
    if noisy and len(groups) > 1:  # noise is drawn row by row, so keep to the rows' order
        parts = [(g, slice(k, k + 1)) for _, g, k in _in_order(groups)]

    weights = [[p.data for p in inputs.values] for _, inputs in compiled]
    total, sums, faults = 0.0, [np.zeros(len(numbers)) for numbers in weights], []
    for g, part in parts:
        rows = np.concatenate([table.numbers[part] for table in groups[g].tables], axis=1)
        found = compiled[g].executable.total(rows, weights[g])
        if isinstance(found, int):
            k = (part.start or 0) + found
            faults.append((groups[g].rows[k], g, k))
        else:
            total += found[0]
            sums[g] += found[1]

    def eagerly(row: int, g: int, k: int) -> Value:
        with messages.located(f"row {row}"):
            return score(*(table.values(k) for table in groups[g].tables))

    if faults:  # eager mode raises the error
        if before_noise:
            random.setstate(before_noise)
        else:
            eagerly(*min(faults))
        return mean([eagerly(*place) for place in _in_order(groups)])

    inputs, numbers, slopes = compiled[0].inputs, weights[0], sums[0]
    if len(groups) > 1:  # each shape of row may use other parameters
        summed: defaultdict[Value, float] = defaultdict(float)
        for (_, used), gradients in zip(compiled, sums):
            for p, slope in zip(used.values, gradients.tolist()):
                summed[p] += slope
        inputs, numbers = _Inputs(summed), [p.data for p in summed]
        slopes = np.array([*summed.values()])
    if not numbers:
        return as_value(total / count)
    return _Mean(total / count, inputs, numbers, slopes / count)


def _by_shape(data: dict[str, Any]) -> list[_Group]:
    if not data:
        raise TypeError("A batched function needs data: a list or an array for each argument.")
    shapes = {name: read_by_shape(x, name, constants_only=True) for name, x in data.items()}
    check_aligned({name: sum(len(table) for table, _ in found) for name, found in shapes.items()})
    if all(len(found) == 1 for found in shapes.values()):
        tables = [found[0][0] for found in shapes.values()]
        return [_Group(range(len(tables[0])), tables)]

    places = [  # for each argument, each row's table and its place in that table
        {row: (t, k) for t, (_, rows) in enumerate(found) for k, row in enumerate(rows)}
        for found in shapes.values()
    ]
    alike: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
    for row in sorted(places[0]):
        alike[tuple(place[row][0] for place in places)].append(row)
    groups = []
    for key, rows in alike.items():
        tables = [found[t][0] for found, t in zip(shapes.values(), key)]
        picks = [[place[row][1] for row in rows] for place in places]
        groups.append(_Group(rows, list(map(Table.only, tables, picks))))
    return groups


def _in_order(groups: list[_Group]) -> list[tuple[int, int, int]]:
    """Each row's index in the call, its group, and its place in that group."""
    return sorted((row, g, k) for g, group in enumerate(groups) for k, row in enumerate(group.rows))


class _Inputs:
    """The Values that a mean is made from."""

    def __init__(self, values: Iterable[Value]) -> None:
        self.values = tuple(values)
        self._leaves = all(type(x) is Value and not x._prev for x in self.values)
        self._attributes = list(map(vars, self.values))  # a `_backward` of the user's would go here

    def are_plain_leaves(self) -> bool:
        return self._leaves and not any(self._attributes)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # a copy of a mean takes the engine's own backward pass


class _Mean(Value):
    """One operation on all the parameters, whose local derivatives are already worked out."""

    __slots__ = ("_inputs", "_slopes")

    def __init__(self, mean: float, inputs: _Inputs, numbers: list[float], slopes: Array) -> None:
        super().__init__(mean, inputs.values, "batched")
        self.requires_grad = any(p.requires_grad for p in self._prev)
        self._inputs: _Inputs | None = inputs
        self._slopes, self._numbers = slopes, (mean, *numbers)
        self._rule = Op("batched", _Known(mean, numbers), partial(_slopes, slopes))

    def backward(self) -> None:
        """With only leaves below it, there is nothing to put in order."""
        plain = self._inputs and self._inputs.are_plain_leaves() and not vars(self)
        if not (plain and self.requires_grad):
            return super().backward()
        self.grad = 1.0
        for p, slope in zip(self._prev, self._slopes.data):
            if p.requires_grad:
                p.grad += slope


class _Known:
    """A `forward` that knows its result only at `numbers`: by default, those of its first call."""

    def __init__(self, result: float, numbers: Sequence[float] = ()) -> None:
        self.result, self.numbers = result, numbers

    def __call__(self, *numbers: float) -> float:
        self.numbers = self.numbers or numbers
        if numbers != tuple(self.numbers):
            raise ValueError("its rows are not in the graph, so call the batched function again")
        return self.result


def _slopes(slopes: Array, out: Any, *parameters: Any) -> Sequence[Any]:
    found: list[float] = np.asarray(slopes).tolist()
    if not isinstance(out, Value):
        return found
    return [Op("∂batched", _Known(slope), _no_second_derivative)(out) for slope in found]


def _no_second_derivative(*_: Any) -> NoReturn:
    raise NotImplementedError(
        "batched() gives first derivatives only. Take grad() inside the function that scores one "
        "example, or take the mean with a plain sum()."
    )
