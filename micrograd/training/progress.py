"""Showing how far `fit` has come: a text bar, or curves that grow in a notebook."""

import builtins
import io
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module

from micrograd.training.history import History

AfterEpoch = Callable[[], None]  # called after each epoch

DRAWING_SHARE = 0.2  # the largest share of a run's time that may go to drawing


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
