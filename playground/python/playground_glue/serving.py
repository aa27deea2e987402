"""The one door from the worker: a request in, a reply out."""

import json
import sys
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module

import micrograd
from micrograd.viz import drawing, graphviz_process
from playground_glue import freeing, running


class _NeedsNumPy(BaseException):
    """Ends a run, past any `except ImportError`. The page fetches NumPy, and asks again."""


class _LastFinder:
    """Python asks it for a module only if nothing else has that module."""

    def find_spec(self, name: str, *_: object) -> None:
        if name in ("numpy", "tqdm"):  # tqdm is downloaded together with NumPy
            raise _NeedsNumPy


def start(
    lay_out: Callable[[str, str, str], str], on_slow: Callable[[str, int | None], None]
) -> None:
    """Fit the package to a browser. `lay_out` is Graphviz, compiled to WebAssembly."""

    def run_graphviz(source: str, format: str, engine: str = "dot") -> bytes:
        # This Graphviz has no fonts to measure, but it knows Courier's widths by heart.
        return lay_out(source.replace(drawing.FONT, "Courier"), format, engine).encode()

    graphviz_process.run_graphviz = run_graphviz
    sys.meta_path.append(_LastFinder())
    running.on_slow = on_slow
    freeing.protect(micrograd.Value)
    for name in ("load", "save", "plots"):  # their libraries are missing, and `import *` would fail
        micrograd.__all__.remove(name)
    warnings.filterwarnings("ignore", "tqdm:disabling monitor")  # the browser has no threads


def answer(request: str, show: Callable[[str], None]) -> str:
    """Call a function such as "graph_view.run". What it prints goes to `show` as it comes."""
    name, arguments = json.loads(request)
    module, function = name.split(".")
    printed = running.Printed(show)
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            result = getattr(import_module(f"playground_glue.{module}"), function)(**arguments)
        return json.dumps({"result": result}, allow_nan=False)
    except _NeedsNumPy:
        return json.dumps({"needsNumPy": True})
    except BaseException as error:
        return json.dumps({"error": running.describe(error)})
