"""A notebook, worked through in this process as a learner would: run, edit, run again."""

import ast
import contextlib
import dis
import functools
import io
import re
import textwrap
import warnings
import zlib
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import matplotlib.pyplot as plt
import nbformat
from matplotlib.colors import to_hex

FOLDER = Path(__file__).parents[2] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))


def number_of(path):
    """Such as "6" or "6b"."""
    return Path(path).name.partition("_")[0].lstrip("0")


class Output(NamedTuple):
    """What a cell printed, the value of its last line, and what it drew."""

    text: str
    value: Any
    figures: list

    def appearance(self):
        """What a reader would see, in a form that can be compared."""
        pixels = [checksum(figure) for figure in self.figures]
        shown = getattr(self.value, "source", None) or repr(self.value)  # a drawing has a source
        return self.text, shown, pixels


class Lesson:
    """Its variables read as attributes: `lesson.model`. A cell is named by any text in it."""

    def __init__(self, number):
        self.number = number
        (path,) = [path for path in NOTEBOOKS if number_of(path) == str(number)]
        cells = nbformat.read(path, as_version=4).cells
        self.sources = [cell.source for cell in cells if cell.cell_type == "code"]
        self.prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        # With a strict zip, a lesson that would silently drop a curve or a picture fails.
        self.variables = {"__name__": "__main__", "zip": functools.partial(zip, strict=True)}
        self.outputs = {}

    def __getattr__(self, name):
        return self.variables[name]

    def index(self, text):
        found = [i for i, source in enumerate(self.sources) if text in source]
        assert len(found) == 1, f"{text!r} is in {len(found)} cells"
        return found[0]

    def output(self, text):
        return self.outputs[self.index(text)]

    def run(self, cells=None):
        for i in range(len(self.sources)) if cells is None else cells:
            self.outputs[i] = self.new_cell(self.sources[i])
        return self

    def long_runs(self):
        """The cells that train, and go on when run again. The cell before each makes the model."""
        return [i for i, source in enumerate(self.sources) if "if you stop it" in source]

    def with_readers(self, cell):
        """This cell, and the later ones that read what it makes, however indirectly."""
        cells, changed = [], set()
        for i in range(cell, len(self.sources)):
            code = compile(self.sources[i], "<cell>", "exec")
            binds = {x.argval for x in dis.get_instructions(code) if x.opname == "STORE_NAME"}
            if i == cell or changed & set(re.findall(r"\w+", self.sources[i])) - binds:
                cells.append(i)
                changed |= binds
        return cells

    def edited(self, changes):
        """A twin with the same variables, whose cells have these pieces of text replaced."""
        twin = Lesson(self.number)
        twin.variables, twin.outputs = dict(self.variables), dict(self.outputs)
        for old, new in changes.items():
            i = twin.index(old)
            twin.sources[i] = twin.sources[i].replace(old, new)
        return twin

    def with_answer(self, changes, then=()):
        """Type in what the answers print, and run those cells and the ones named in `then`."""
        assert all(f"`{new}`" in self._answers() for new in changes.values())
        cells = {self.index(text) for text in [*changes, *then]}
        cells |= {i for i in self.long_runs() if i - 1 in cells}
        return self.edited(changes).run(sorted(cells))

    def answer(self, text):
        """Run the answers' block of code that holds `text`, in a new cell at the end."""
        blocks = re.findall(r"```python\n(.*?)```", self._answers(), re.DOTALL)
        (block,) = [block for block in blocks if text in block]
        return self.new_cell(textwrap.dedent(block))

    def new_cell(self, source):
        """Run some code as Jupyter would."""
        statements = ast.parse(source).body
        shows = isinstance(statements[-1], ast.Expr) and not source.rstrip().endswith(";")
        last = statements.pop().value if shows else ast.Constant(None, lineno=1, col_offset=0)
        with (
            contextlib.redirect_stdout(io.StringIO()) as printed,
            mock.patch.object(plt, "show", return_value=None),
            warnings.catch_warnings(action="error", category=RuntimeWarning),
        ):
            try:
                exec(compile(ast.Module(statements, []), "<cell>", "exec"), self.variables)
                value = eval(compile(ast.Expression(last), "<cell>", "eval"), self.variables)
                figures = [plt.figure(number) for number in plt.get_fignums()]
            finally:
                plt.close("all")
        text = re.sub(
            r"(?m)^(.*epoch(/s)?[],]|step +\d+ of ).*\n", "", printed.getvalue()
        )  # progress
        for figure in figures:
            check_labels(figure)
        return Output(text, value, figures)

    def _answers(self):
        return self.prose.partition("<summary>Answers</summary>")[2]


def checksum(figure):
    figure.savefig(pixels := io.BytesIO(), format="raw", dpi=40)
    return zlib.crc32(pixels.getvalue())


def check_labels(figure):
    keys = [ax for ax in figure.axes if ax.get_label() == "<colorbar>"]
    assert all(ax.get_xlabel() or ax.get_ylabel() for ax in keys), "a colour bar has no label"
    has_legend = figure.legends or any(ax.get_legend() for ax in figure.axes)
    for ax in set(figure.axes) - set(keys):
        assert ax.has_data(), "a panel is empty"
        for axis in ax.xaxis, ax.yaxis:
            assert axis.get_label_text() or not axis.get_ticklabels(), "an axis has no label"
        colours = {to_hex(line.get_color()) for line in ax.lines}
        colours |= {to_hex(bar.get_facecolor()) for bar in ax.patches}
        assert has_legend or len(colours) < 2, "colours have no legend"
        assert keys or not ax.images, "a picture has no colour bar"
