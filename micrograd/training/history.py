"""What `fit` records, and showing it as it grows: a text bar, or live curves in a notebook."""

import builtins
import io
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

AfterEpoch = Callable[[], None]  # called after each epoch

DRAWING_SHARE = 0.2  # the largest share of a run's time that may go to drawing


@dataclass
class History:
    """A number for each epoch in each curve, and why training stopped.

    `metrics` has curves by name, such as "accuracy" and "val_accuracy". `reason` is "max_epochs",
    "converged", "patience", "callback" or, if `fit` ended in an error or Ctrl-C, "interrupted".
    """

    loss: list[float] = field(default_factory=list)
    val_loss: list[float] = field(default_factory=list)
    reason: str = "max_epochs"
    metrics: dict[str, list[float]] = field(default_factory=dict)

    def plot(self, **options: Any) -> "Axes":
        """Draw the curves; see `plots.loss_curves`."""
        from micrograd.training.charts import loss_curves  # matplotlib loads only now

        return loss_curves(self, **options)

    def _add(self, loss: float, val_loss: float | None, metrics: dict[str, float]) -> None:
        """Record an epoch. A curve has nan for each earlier epoch that did not measure it."""
        measured = [(self.metrics.setdefault(name, []), x) for name, x in metrics.items()]
        measured += [] if val_loss is None else [(self.val_loss, val_loss)]
        for curve, x in measured:
            curve[len(self.loss) :] = [math.nan] * (len(self.loss) - len(curve)) + [x]
        self.loss.append(loss)

    def _latest(self) -> str:
        curves = {"loss": self.loss, "val_loss": self.val_loss, **self.metrics}
        return ", ".join(f"{name}={curve[-1]:.4g}" for name, curve in curves.items() if curve)

    def __repr__(self) -> str:
        parts = f"epochs={len(self.loss)}", self._latest(), f"reason={self.reason!r}"
        return f"History({', '.join(filter(None, parts))})"

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update({"metrics": {}} | stored)  # the first release's pickles have none


def shown(
    progress: bool | str, history: History, epochs: int
) -> AbstractContextManager[AfterEpoch]:
    if isinstance(progress, str) and progress != "plot":
        raise ValueError(f'Expected progress to be True, False or "plot", got {progress!r}.')
    shell = getattr(builtins, "get_ipython", lambda: None)()  # IPython puts it there
    in_notebook = hasattr(shell, "kernel")
    if progress == "plot" and in_notebook:
        return _live_plot(history)
    return _bar(history, epochs, in_notebook) if progress and epochs else nullcontext(lambda: None)


@contextmanager
def _bar(history: History, epochs: int, in_notebook: bool) -> Iterator[AfterEpoch]:
    # A text bar suits notebooks too: it needs no widgets and survives saving.
    from tqdm import tqdm

    stream = sys.stdout if in_notebook else sys.stderr  # Jupyter paints stderr red
    with tqdm(total=epochs, unit="epoch", file=stream) as bar:

        def report() -> None:
            bar.set_postfix_str(history._latest(), refresh=False)
            bar.update()

        yield report


@contextmanager
def _live_plot(history: History) -> Iterator[AfterEpoch]:
    from matplotlib.figure import Figure

    display = import_module("IPython.display")
    output = display.display(display.Pretty("Training …"), display_id=True)
    due = 0.0

    def draw() -> None:
        figure = Figure(figsize=(6, 3.6), layout="constrained")  # not pyplot's, which would repeat
        history.plot(ax=figure.subplots()).set_title(history._latest(), fontsize="small", wrap=True)
        figure.savefig(picture := io.BytesIO(), format="png")
        output.update(display.Image(picture.getvalue(), alt=repr(history)))

    def report() -> None:
        nonlocal due
        if (start := time.perf_counter()) >= due:
            draw()
            due = start + (time.perf_counter() - start) / DRAWING_SHARE

    try:
        yield report
    finally:
        if history.loss:
            draw()
