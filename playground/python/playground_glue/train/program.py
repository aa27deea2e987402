"""The reader's code, run against the data: its model, its loss, and the line to blame."""

import ast
import math
import re
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np

from micrograd import DivergenceError, Value, losses, nn, no_grad
from micrograd._shared.modes import evaluation
from micrograd._shared.nesting import flatten, nest
from micrograd.engine import number
from micrograd.functional import as_list
from playground_glue import running
from playground_glue.running import EDITOR, SEED, Advice
from playground_glue.train import datasets
from playground_glue.train.columns import UserTable, plain
from playground_glue.train.datasets import Data
from playground_glue.train.layers import wrapping
from playground_glue.train.presets import preset

# What the package's errors say that is of no use on the page, and what stands in its place.
_DESKTOP = r"(without compiling|loop of your own|outside the compiled|in a callback)"
REWORDINGS = {
    rf" \([^()]*{_DESKTOP}[^()]*\)": "",
    rf"(, or|;) [^,;.]*{_DESKTOP}[^.]*": "",
    rf"(?<=\.) [^.]*{_DESKTOP}[^.]*\.": "",
    r"After replacing a layer[^;]*; and keep": "Keep",
    r"\brow \d+: ": "",  # it counts the training rows, which the reader has not seen numbered
    r"^micrograd\.errors\.": "",
}


@dataclass
class DataSource:
    """Where the page says that the data come from. `X` and `y` in the code replace a preset."""

    shape: str
    noise: float
    text: str | None = None  # the text of the user's table
    reading: dict[str, Any] | None = None
    standardise: bool | None = None
    predicts: str | None = None

    def data(self) -> Data:
        if self.shape != "table":
            return preset(self.shape, self.noise)
        if self.text is None:
            raise Advice("This work was shared without its table. Press “Your table” to open it.")
        table = UserTable(self.text, **self.reading or {})
        return datasets.from_table(table, self.standardise is not False)


class UserProgram:
    data: Data
    model: Any
    loss: Callable[[Any, Any], Any]

    def __init__(self, code: str) -> None:
        self.code = code
        self._made_on: dict[nn.Module, int] = {}  # the line that made each layer and neuron

    def run(self, source: DataSource, seconds: float | None) -> None:
        self.data = source.data()
        with running.time_limit(seconds):
            namespace = self._run_to_suit_the_data(source)
        self.model = namespace.get("model")
        if not (callable(self.model) and hasattr(self.model, "parameters")):
            example = "model = nn.MLP(n_inputs, [8, n_outputs])"
            raise Advice(f"The code should make a model, as in: {example}", self.line_of("model"))
        self.own_loss = "loss" in namespace
        # Your own loss gets your own labels, if they are numbers. Otherwise classes count from 0.
        self.labels = [
            label if self.own_loss and not isinstance(label, str) else k
            for k, label in enumerate(self.data.classes)
        ]
        with evaluation(), no_grad():
            self.output = self._first_output()
            self.loss = namespace["loss"] if self.own_loss else self._usual_loss()
            self._check_loss()

    def _run_to_suit_the_data(self, source: DataSource) -> dict[str, Any]:
        """If the code's own X and y call for other sizes than it was given, it runs again."""
        words, given = set(re.findall(r"\w+", self.code)), self.data.sizes
        may_run_again = "X" in words and not words.isdisjoint(given)
        printed: list[str] = []
        with redirect_stdout(running.Printed(printed.append) if may_run_again else sys.stdout):
            namespace, error = self._execute()
        try:
            if "X" in namespace and (error is None or "y" in namespace):
                self.data = self._own_data(namespace, source)
            if may_run_again and self.data.sizes != given:
                printed.clear()
                namespace, error = self._execute()
        finally:
            print(end="".join(printed))
        if error:
            raise error
        return namespace

    def _execute(self) -> tuple[dict[str, Any], Exception | None]:
        def note_the_line(init: Any, part: Any, /, *given: Any, **named: Any) -> None:
            init(part, *given, **named)
            stack = traceback.walk_stack(sys._getframe())
            lines = (line for frame, line in stack if frame.f_code.co_filename == EDITOR)
            self._made_on[part] = next(lines, 0)

        self.sizes = self.data.sizes
        namespace = running.new_namespace(**self.sizes)
        np.random.seed(SEED)
        try:
            with wrapping("__init__", note_the_line, nn.Neuron, nn.Layer, nn.Linear):
                running.execute(self.code, namespace)
        except Exception as error:
            return namespace, error
        return namespace, None

    def _own_data(self, namespace: dict[str, Any], source: DataSource) -> Data:
        try:
            if source.shape == "table":
                raise Advice(
                    "The code makes its own X, which would replace your table. Delete or rename "
                    "it, or choose other data."
                )
            X, y = namespace["X"], namespace.get("y")
            return datasets.from_code(X, y, bool(source.standardise), source.predicts)
        except Advice as advice:
            raise Advice(str(advice), self.line_of("X")) from None

    def targets(self, rows: Any) -> Any:
        """What the loss is given for these rows of the data."""
        if self.labels:
            return np.array(self.labels, float)[rows[:, -1].astype(int)]
        return (rows[:, -1] - self.data.shift[-1]) / self.data.scale[-1]

    def _first_output(self) -> Any:
        x = self.data.inputs(self.data.training[:1])[0].tolist()
        output = self.model([Value(number, requires_grad=False) for number in x])
        if output is None:
            method = getattr(self.model, "forward", type(self.model).__call__)
            line = _first_line(method) or _first_line(type(self.model).__call__)
            raise Advice("The model gave None. Does it lack a return?", line)
        return output

    def _usual_loss(self) -> Any:
        if not self.labels:
            return losses.mse
        one = len(as_list(self.output)) == 1
        return losses.binary_cross_entropy_with_logits if one else losses.cross_entropy

    def _check_loss(self) -> None:
        if isinstance(self.loss, Value) or not callable(self.loss):
            raise Advice(
                "loss should be a function of an output and a target, such as losses.mse.",
                self.line_of("loss"),
            )
        outputs, classes = len(as_list(self.output)), len(self.labels)
        fits = outputs == self.data.sizes["n_outputs"] or outputs == classes == 2
        if not fits and not (classes and self.own_loss):
            task = f"For {classes} classes" if classes else "To predict a number"
            wanted = f"{classes} outputs" if classes > 2 else "1 output"
            raise Advice(
                f"{task} the model needs {wanted}, and it has {outputs}. "
                "n_outputs holds the right number.",
                self.line_of("model"),
            )
        for target in self.labels or self.targets(self.data.training[:1]).tolist():
            try:
                found = self.loss(self.output, plain(target))
            except Exception as error:
                failure = running.describe(error, self.line_of("loss"))
                if failure["trace"]:
                    raise
                raise Advice(str(failure["message"]), self.line_of("loss")) from None
            if found is None:
                line = _first_line(self.loss)
                raise Advice("The loss gave None. Does it lack a return?", line)
            if isinstance(found, list | tuple | np.ndarray):
                raise Advice("The loss must give one Value. Sum the list.", self.line_of("loss"))

    def standardise_advice(self) -> str:
        """Empty, unless the loss suits the targets as they came, and not once they are centred."""
        if self.labels or not (self.own_loss and self.data.standardised):
            return ""
        scale, shift = float(self.data.scale[-1]), float(self.data.shift[-1])
        nesting = flatten(self.output)[1]

        def suits(target: float, miss: float) -> bool:
            try:
                outputs = (nest(iter([Value(target + k * miss)]), nesting) for k in (0, -1, 1))
                exact, *others = (number(self.loss(output, target)) for output in outputs)
            except Exception:
                return False
            return math.isfinite(exact) and exact <= min(others)

        targets = [0.0, *np.quantile(self.targets(self.data.rows), [0.1, 0.9]).tolist()]
        if all(suits(target, 0.01) for target in targets):
            return ""
        if not all(suits(shift + scale * target, 0.01 * scale) for target in targets):
            return ""
        return (
            f"Standardise centres {self.data.target.name} on 0, and this loss cannot take a target "
            "that is 0 or negative. Turn off Standardise, or choose another loss."
        )

    def line_of(self, name: str) -> int | None:
        """The last line at the top level that gives this name a value."""
        lines = []
        for statement in ast.parse(self.code).body:
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                names = [statement.name]
            else:
                nodes = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
                names = [node.id for node in nodes if isinstance(node.ctx, ast.Store)]
            if name in names:
                lines.append(statement.lineno)
        return max(lines, default=None)

    def explain(self, error: BaseException) -> dict[str, object]:
        """The error as the page shows it, with a line and with advice that the page can follow."""
        parts = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
        lines = [self._made_on.get(part) for part in parts if isinstance(part, nn.Module)]
        line = next(filter(None, reversed(lines)), None)
        if line is None and hasattr(self, "model") and not isinstance(error, Advice):
            line = self.line_of("model")
        diverged = isinstance(error, DivergenceError)
        failure = running.describe(error, None if diverged else line)
        message = str(failure["message"])
        for pattern, replacement in REWORDINGS.items():
            message = re.sub(pattern, replacement, message)
        if diverged:
            symptom = str(error).split(". ")[0]
            message = f"{symptom}. Choose a smaller rate, and then press Reset."
            message += f" {self.data.scale_warning()}".rstrip()
        elif hasattr(self, "model") and not hasattr(self, "output") and any(lines):
            message += (
                f"\nThe data give {self.sizes['n_inputs']} inputs, which is what n_inputs holds. "
                "Each later layer must take as many inputs as the one before it gives."
            )
        elif "'list'" in message and isinstance(getattr(self, "output", None), list):
            message += "\nThis model gives its outputs as a list. The first of them is output[0]."
        if hasattr(self, "loss") and (advice := self.standardise_advice()) not in message:
            message += f"\n{advice}"
        return failure | {"message": message}

    def does_the_same(self, code: str) -> bool:
        """True if `code` differs only in its comments and its layout."""
        try:
            return ast.dump(ast.parse(code)) == ast.dump(ast.parse(self.code))
        except (SyntaxError, ValueError):
            return False


def _first_line(function: Any) -> int | None:
    code = getattr(function, "__code__", None)
    return code.co_firstlineno if code and code.co_filename == EDITOR else None
