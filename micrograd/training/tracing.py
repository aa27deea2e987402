"""Tracing a function of one example, and what compiled training refuses."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from micrograd._shared.array_types import Array
from micrograd._shared.nesting import nest
from micrograd._support import messages
from micrograd._support.walking import inputs_first
from micrograd.compiler.executable import Executable
from micrograd.compiler.tape import Tape
from micrograd.compiler.tracing.refusals import refusal
from micrograd.compiler.tracing.tracer import has_own_backward, values_in
from micrograd.compiler.tracing.verified import Example, check_further, trace
from micrograd.engine import Value
from micrograd.optim import SGD, Adam, Optimizer
from micrograd.training.data import Table
from micrograd.training.eager import NOTHING_CAN_LEARN

Form = Callable[[Table, int], Any]  # `Table.values` or `Table.plain`
MOST_FLOATS = 256  # distinct floats that are checked in one argument; ints have no limit


def signature(tables: Sequence[Table]) -> Hashable:
    """All that a trace depends on in the data."""
    return tuple([(table.nesting, frozenset(table.types)) for table in tables])


class OnRows(NamedTuple):
    """A function that takes a row of each table, and the user's code that it calls, by name.

    Each of `eager_forms` says how eager mode might hand over each table's row. The first that
    the function accepts is the check.
    """

    function: Callable[..., Any]
    tables: Sequence[Table]
    eager_forms: Sequence[Sequence[Form]]
    roots: dict[str, Any]
    first_row: str = "row 0"

    def compile(self, passed_before: bool = False) -> Executable:
        """Trace the function on the first row, and check it on a few more."""

        def on_flat_inputs(inputs: list[Value]) -> Any:
            leaves = iter(inputs)
            return self.function(*[nest(leaves, table.nesting) for table in self.tables])

        examples = self._examples(_samples(self.tables))
        return Executable(trace(on_flat_inputs, examples, self.roots, passed_before=passed_before))

    def check_new_numbers(self, executable: Executable) -> None:
        """Code that asks for types may single out any plain number, so each is checked once."""
        checked, rows = {}, []
        for k, (table, form) in enumerate(zip(self.tables, self.eager_forms[0])):
            checked[k] = met = set(executable.checked.get(k, ()))
            for row, given in enumerate(table.given if form is Table.plain else ()):
                if len(met) >= MOST_FLOATS and given.dtype == float:
                    break
                new = {(type(x), x) for x in given.tolist()} - met
                if any(len(met) < MOST_FLOATS or isinstance(x, Integral) for _, x in new):
                    rows.append(row)
                    met |= new
        if rows:
            samples = [table.only(sorted(set(rows))) for table in self.tables]
            check_further(executable.trace, self._examples(samples), self.roots)
            executable.checked = checked

    def _examples(self, samples: Sequence[Table]) -> list[Example]:
        def eagerly(forms: Sequence[Form], row: int) -> list[Value]:
            with messages.located(self.first_row):  # other rows raise only when their turn comes
                return values_in(self.function(*[f(t, row) for f, t in zip(forms, samples)]))

        return [
            Example(numbers, [partial(eagerly, forms, row) for forms in self.eager_forms])
            for row, numbers in enumerate(np.hstack([table.numbers for table in samples]).tolist())
        ]


def _samples(tables: Sequence[Table]) -> list[Table]:
    """Rows that differ in their numbers and types. If all are alike, a second one is made up."""
    rows = _distinct_rows([table.numbers for table in tables])
    rows += [row for table in tables if len(table.types) > 1 for row in table.types.values()]
    if len(rows) > 1:
        return [table.only(rows) for table in tables]
    pairs = [table.only([0, 0]) for table in tables]
    for pair in pairs:
        pair.given[1] = ~pair.given[0] if pair.given.dtype == bool else pair.given[0] + 1
        pair.numbers[1] = pair.given[1]
    return pairs


def _distinct_rows(tables: Sequence[Array]) -> list[int]:
    """The first row, and up to three that differ. The last column is usually the target."""
    target = tables[-1][:, -1] if tables[-1].size else np.zeros(1)
    rows = [0, int(target.argmax()), int(target.argmin()), *range(min(len(tables[0]), 100))]
    by_content: dict[bytes, int] = {}
    for row in rows:
        by_content.setdefault(b"".join(table[row].tobytes() for table in tables), row)
    return list(by_content.values())[:4]


def check_optimizer(optimizer: Optimizer) -> None:
    """Refuse whatever an eager step would do and a compiled one would skip."""
    base = SGD if isinstance(optimizer, SGD) else Adam
    for name in ("step", "zero_grad", "rule", "settings"):
        if name in vars(optimizer) or getattr(type(optimizer), name) is not getattr(base, name):
            raise refusal(
                f"the optimiser {type(optimizer).__name__}",
                f"has its own {name}(), which a replay would skip. Use a plain optim.SGD or "
                "optim.Adam, or a loop of your own with batched()",
            )


def check_trainable(traced: Tape, optimizer: Optimizer) -> None:
    trained = {id(p) for p in optimizer.params if p.requires_grad}
    for value in traced.parameters.values():
        if value._prev and not trained.isdisjoint(map(id, inputs_first(value))):
            raise refusal(
                f"the result of {value._op!r}",
                "was computed from a parameter before the model was called, so it would go stale "
                "as the parameter moves. Compute it inside __call__",
            )
        if value.requires_grad and has_own_backward(value):
            raise refusal(
                f"the parameter {value!r}",
                "has its own _backward, which a replay would skip. Use a loop of your own with "
                "batched()",
            )
    if traced.outputs[0] in traced.frozen or trained.isdisjoint(
        map(id, traced.parameters.values())
    ):
        raise ValueError(NOTHING_CAN_LEARN)
