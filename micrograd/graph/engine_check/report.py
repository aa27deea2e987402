"""What check_engine found: as attributes, as text, as HTML and as plain data."""

import textwrap
from dataclasses import asdict, dataclass, field
from html import escape
from math import isfinite
from typing import Any

from micrograd.graph.engine_check.features import BASICS, FEATURES

STAGES = FORWARD, NUMBERS, GRADIENTS, TWICE, ORDER, LEARNING = (
    "forward values",
    "plain numbers",
    "each operation's gradient",
    "a node used twice",
    "the order of the pass",
    "a small network learns",
)
ON_ARRAYS = (
    "This class works on arrays, but only single numbers were tried. Shapes, broadcasting, sums "
    "over an axis and @ were not checked."
)
MARKS = {"right": "✓", "wrong": "✗", "not reached": "·"}
COLOURS = {"right": "#2a9d58", "wrong": "#e0483e", "not reached": "#888"}  # for either theme
WIDTH = 92
NO_BREAK = "\N{NO-BREAK SPACE}"  # keeps 2 * x on one line


def columns(required: list[str]) -> list[str]:
    """The keys of `Report.marks`: the stages, then each part that a class needs to pass."""
    return [*STAGES, *(name for name in FEATURES if name in (*BASICS, *required))]


@dataclass(repr=False)
class Fault:
    """One root cause. After `code` has run, `quantity` is `actual` and should be `expected`."""

    stage: str
    slip: str  # a short, fixed name for the kind of fault
    operation: str  # or the part of the class that it concerns
    title: str
    code: str
    cause: str
    hint: str
    quantity: str = ""
    expected: float | None = None
    actual: float | None = None
    error: str = ""  # the exception, if there was one
    line: int | None = None  # in the learner's code
    source: str = ""  # the text of that line
    also: list[str] = field(default_factory=list)  # other operations with the same slip
    place: str = ""  # the file, cell or stage that holds the line

    def rows(self) -> list[tuple[str, str]]:
        result = self.error
        if self.expected is not None and self.actual is not None:
            result = f"{self.quantity} should be {self.expected:.6g}, and is {self.actual:.6g}"
        rows = [
            ("Example", self.code),
            ("Result", result),
            ("In", self.place),
            (f"Line {self.line}", self.source or ("of your code" if self.line else "")),
            ("Cause", self.cause),
            ("Also in", ", ".join(self.also)),
            ("Hint", self.hint),
        ]
        return [(heading, text) for heading, text in rows if text]

    def __repr__(self) -> str:
        lines = [self.title]
        for heading, text in self.rows():
            parts = [part for line in text.splitlines() for part in textwrap.wrap(line, WIDTH - 12)]
            lines += [f"  {'' if k else heading:<9} {part}" for k, part in enumerate(parts)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        cell = 'style="text-align:left;vertical-align:top;padding:2px 12px 2px 0"'
        rows = ""
        for heading, text in self.rows():
            shown = escape(text).replace("\n", "<br>")
            if heading == "Example" or heading.startswith("Line"):
                shown = f"<code>{shown}</code>"
            rows += (
                f'<tr style="background:none"><th {cell}>{heading.replace(" ", "&nbsp;")}</th>'
                f"<td {cell}>{shown}</td></tr>"
            )
        return (
            f'<div style="border-left:4px solid {COLOURS["wrong"]};padding:0 12px;margin:12px 0">'
            f'<b>{escape(self.title)}</b><table style="margin:4px 0;font-size:inherit;'
            f'table-layout:auto">{rows}</table></div>'
        )


@dataclass(repr=False)
class Report:
    name: str  # of the class
    faults: list[Fault]
    missing: list[str]  # not written yet
    required: list[str]  # as asked for with require=
    needs: list[str]  # those of the missing that stand between the class and a pass
    stages: dict[str, str]  # "right", "wrong" or "not reached"
    remarks: list[str]
    marks: dict[str, str] = field(default_factory=dict)  # passed, fault, missing or not reached
    problem: str = ""  # why the class could not be checked

    @property
    def passed(self) -> bool:
        return not (self.faults or self.needs or self.problem)

    def __bool__(self) -> bool:
        return self.passed

    def as_dict(self) -> dict[str, Any]:
        """The report as data that JSON can hold. A nan or an infinity becomes text."""

        def plain(items: list[tuple[str, Any]]) -> dict[str, Any]:
            return {k: str(x) if isinstance(x, float) and not isfinite(x) else x for k, x in items}

        return {"passed": self.passed, "summary": self.summary, **asdict(self, dict_factory=plain)}

    @property
    def summary(self) -> str:
        if count := len(self.faults):
            return f"{self.name} has {count} {'fault' if count == 1 else 'faults'}."
        if self.problem:
            return f"{self.name} was not checked."
        if self.passed:
            return f"{self.name} passes."
        if lacking := [name for name in self.required if name in self.missing]:
            return f"{self.name} has no faults so far, but lacks {', '.join(lacking)}."
        done = ", and has what was asked for" if self.required else ""
        return f"{self.name} has no faults so far{done}."

    def notes(self) -> list[str]:
        # Where - is missing, x - 2 and 2 - x go without saying.
        optional = [name for name in self.missing if name not in self.needs]
        others = [name for name in optional if not set(name.split()[1:2]) & set(self.missing)]
        lists = [("A whole engine still needs", self.needs), ("Not written yet", others)]
        notes = [
            f"{heading}: {', '.join(name.replace(' ', NO_BREAK) for name in names)}"
            for heading, names in lists
            if names
        ]
        remarks = [f"Remark: {remark}" for remark in self.remarks]
        return [self.problem] if self.problem else notes + remarks

    def __repr__(self) -> str:
        stages = [f"  {MARKS[state]} {stage}" for stage, state in self.stages.items()]
        notes = [textwrap.fill(note, WIDTH, subsequent_indent="  ") for note in self.notes()]
        faults = [f"Fault {k}: {fault}" for k, fault in enumerate(self.faults, 1)]
        head, foot = "\n".join([self.summary, *stages]), "\n".join(notes).replace(NO_BREAK, " ")
        return "\n\n".join(filter(None, [head, *faults, foot]))

    def _repr_html_(self) -> str:
        stages = "<br>".join(
            f'<span style="color:{COLOURS[state]}">{MARKS[state]} {escape(stage)}</span>'
            for stage, state in self.stages.items()
        )
        faults = "".join(fault._repr_html_() for fault in self.faults)
        notes = "".join(f'<p style="margin:4px 0">{escape(note)}</p>' for note in self.notes())
        return (
            f'<div style="max-width:52em;line-height:1.45"><b>{escape(self.summary)}</b>'
            f'<p style="margin:6px 0 6px 12px">{stages}</p>{faults}{notes}</div>'
        )
