"""Training and prediction through the compiler.

The runners handle what is clearly fine. A row or a step that is not is handed to the eager code,
so every error and every edge case is exactly the eager one.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from micrograd._shared import modes
from micrograd._shared.array_types import Array, Indices
from micrograd._shared.collecting import collection_paused
from micrograd._shared.nesting import Nesting, nest
from micrograd._shared.python_state.reach import Reach
from micrograd._support import messages
from micrograd._support.walking import inputs_first
from micrograd.compiler.executable import NUMBERS_AT_A_TIME, Executable, uniforms
from micrograd.compiler.runners.backends import Learner, Plan, setup_of
from micrograd.compiler.tape import Tape
from micrograd.compiler.tracing.cache import cache_for
from micrograd.compiler.tracing.refusals import refusal
from micrograd.compiler.tracing.tracer import has_own_backward, values_in
from micrograd.compiler.tracing.verified import Example, as_defined, check_further, trace
from micrograd.engine import Value
from micrograd.errors import TraceError
from micrograd.optim import SGD, Adam, Optimizer
from micrograd.training import eager
from micrograd.training.data import Examples, Table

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

    def check_new_numbers(self, executable: Executable, most_floats: float = MOST_FLOATS) -> None:
        """Code that asks for types may single out any plain number, so each is checked once."""
        checked, rows = {}, []
        for k, (table, form) in enumerate(zip(self.tables, self.eager_forms[0])):
            checked[k] = met = set(executable.checked.get(k, ()))
            for row, given in enumerate(table.given if form is Table.plain else ()):
                if len(met) >= most_floats and given.dtype == float:
                    break
                new = {(type(x), x) for x in given.tolist()} - met
                if any(len(met) < most_floats or isinstance(x, Integral) for _, x in new):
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
            raise TraceError(eager.STALE)
        if value.requires_grad and has_own_backward(value):
            raise refusal(
                f"the parameter {value!r}",
                "has its own _backward, which a replay would skip. Use a loop of your own with "
                "batched()",
            )
    used = map(id, traced.parameters.values())
    if traced.outputs[0] in traced.frozen or trained.isdisjoint(used):
        raise ValueError(eager.NOTHING_CAN_LEARN)


class Trainer(eager.Trainer):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._cache = cache_for({"model": self.model, "loss": self.loss})
        self._scorers: dict[object, _Scorer] = {}
        self._compile(self._compiled_loss(self.examples))
        self._state = self._cache.state

    def _compiled_loss(self, examples: Examples) -> Executable:
        """The compiled loss, traced again only if the Python state that it reads has changed."""
        forms, place = [(Table.values, Table.plain)], f"{examples.name} 0"
        task = OnRows(self.example_loss, examples.tables, forms, self._cache.roots, place)

        def make() -> Executable:
            if hasattr(self, "learner"):
                self.store()
            return task.compile()

        found: Executable = self._cache.get(signature(examples.tables), make)
        is_in_use = examples is self.examples and found is getattr(self, "_executable", None)
        if self._cache.state.reach.asks_for_types and not is_in_use:
            loss_asks = Reach({"loss": self.loss}).asks_for_types  # it is the one given the targets
            task.check_new_numbers(found, np.inf if loss_asks else MOST_FLOATS)
        return found

    @collection_paused()
    def _compile(self, executable: Executable) -> None:
        examples, self._executable, self.trace = self.examples, executable, executable.trace
        check_optimizer(self.optimizer)
        if not executable.plan or executable.plan.setup != setup_of(self.optimizer):
            check_trainable(self.trace.tape, self.optimizer)
            executable.plan = Plan(self.trace.tape, self.optimizer)
        data = examples.arrays
        if draws := self.trace.draws:  # then each row is copied beside its noise, a few at a time
            width = sum(table.numbers.shape[1] for table in examples.tables)
            batches = 1 + NUMBERS_AT_A_TIME // ((width + draws) * self.batch_size)
            rows = min(len(examples), batches * self.batch_size)
            data = self._rows, self._noise = np.zeros((rows, width)), np.zeros((rows, draws))
        self.learner = Learner(executable.plan, self.optimizer, *data, self.batch_size)
        self.learner.load()
        self._setup = executable.plan.setup, list(vars(self.optimizer))
        self._scorers.clear()

    def refresh(self, users_code_ran: bool) -> None:
        # Only the user's code can replace or freeze a parameter, so without it we skip that check.
        may_skip_values = not users_code_ran and not self._state.reach.unknown
        if may_skip_values and self._state.is_untouched_apart_from_values():
            return
        executable, self._state = self._compiled_loss(self.examples), self._cache.state
        if executable is not self._executable:
            self.learner.close()
            self._compile(executable)

    def epoch(self, order: Any) -> float:
        if not self.trace.draws:
            return self._train(order, order) / len(order)
        total = 0.0
        for start in range(0, len(order), len(self._rows)):
            rows = order[start : start + len(self._rows)]
            self._rows[: len(rows)] = np.hstack([t.numbers[rows] for t in self.examples.tables])
            self._noise[: len(rows)] = uniforms(len(rows), self.trace.draws)
            total += self._train(np.arange(len(rows)), rows)
        return total / len(order)

    def _train(self, order: Indices, rows: Indices) -> float:
        """Go through the learner's rows in `order`, which are the examples with these indices."""
        first, total = 0, 0.0
        while first < len(order):
            first, loss, steps, suspect = self.learner.train(order, first)
            total += loss
            self.steps += steps
            if first < len(order):
                self.store()
                if suspect is not None:  # raise its error now, before running the whole batch
                    self._on_noise(suspect, 1, partial(self.finite_loss, int(rows[suspect])))
                batch = rows[first : first + self.batch_size].tolist()
                total += self._on_noise(first, len(batch), partial(self.step, batch))
                self.learner.load()
                first += self.batch_size
        return total

    def _on_noise(self, first: int, count: int, run: Callable[[], Any]) -> Any:
        drawn = self._noise[first : first + count].ravel().tolist() if self.trace.draws else []
        return as_defined(run, iter(drawn).__next__)

    def mean_loss(self, examples: Examples) -> float:
        scorer = self._scorer("loss", examples, self._compiled_loss)
        losses = scorer.run(*examples.arrays, lambda row: [self.row_loss(examples, row).data])
        return float(losses.mean())

    def outputs(self, examples: Examples) -> tuple[Array, Nesting]:
        scorer = self._scorer("outputs", examples, partial(_compiled_model, self.model))
        outputs = scorer.run(examples.inputs.numbers, None, _eagerly(self.model, examples))
        return outputs, scorer.executable.trace.nesting

    def _scorer(
        self, of: str, examples: Examples, make: Callable[[Examples], Executable]
    ) -> "_Scorer":
        if (of, examples) not in self._scorers:
            self.store()
            with modes.evaluation():
                self._scorers[of, examples] = _Scorer(make(examples), self.learner)
        return self._scorers[of, examples]

    def store(self) -> None:
        self.learner.store()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.store()
        yield
        self.reload()

    def reload(self) -> None:
        """Take up the weights and the optimiser's settings as they are now."""
        if self._setup != (setup_of(self.optimizer), list(vars(self.optimizer))):
            self.learner.close()
            self._compile(self._compiled_loss(self.examples))
        else:
            self.learner.load()

    def close(self) -> None:
        self.learner.close()


class _Scorer:
    """Runs a trace in evaluation mode, on weights that the learner has not stored yet."""

    def __init__(self, executable: Executable, learner: Learner) -> None:
        self.executable, self._learner = executable, learner
        self._read_weights = learner.reader_of(executable.parameters)

    def run(self, X: Array, Y: Array | None, eagerly: Callable[[int], Sequence[float]]) -> Array:
        def evaluated(row: int) -> Sequence[float]:
            self._learner.store()
            with modes.evaluation():
                return eagerly(row)

        return self.executable.outputs(X, Y, evaluated, weights=self._read_weights())


def predict_all(model: eager.Model, examples: Examples) -> tuple[Array, Nesting]:
    executable = _compiled_model(model, examples)
    outputs = executable.outputs(examples.inputs.numbers, None, _eagerly(model, examples))
    return outputs, executable.trace.nesting


def _eagerly(model: eager.Model, examples: Examples) -> Callable[[int], list[float]]:
    return lambda row: eager.predict_row(model, examples, row)[0]


def _compiled_model(model: eager.Model, examples: Examples) -> Executable:
    cache, tables = cache_for({"model": model}), [examples.inputs]
    task = OnRows(model, tables, [[Table.values]], cache.roots, f"{examples.name} 0")
    found: Executable = cache.get(examples.inputs.nesting, task.compile)
    return found
