"""`backprop`: the backward pass as a list of steps, which prints as a table and plays."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any, overload

from micrograd._support import messages
from micrograd.graph.reading import Graph, Node, check_node, takes_gradient
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.player import embedding
from micrograd.viz.player.geometry import Geometry
from micrograd.viz.player.svg import Picture, picture, write
from micrograd.viz.steps.chain_rule import ChainRule, chain_rules
from micrograd.viz.steps.folded_timeline import FoldedTimeline
from micrograd.viz.steps.mistakes import MISTAKES, replay
from micrograd.viz.steps.node_timeline import NodeTimeline
from micrograd.viz.steps.recording import HEADINGS, Recording, Step, recorded_data
from micrograd.viz.steps.timeline import Timeline
from micrograd.viz.text import aligned, numeral

STEPS_IN_REPR = 20  # print() shows them all
LEGIBLE_STILL = 100  # boxes; a second copy of a larger picture would only swell the notebook


def backprop(
    root: Node,
    mistake: str | None = None,
    *,
    rankdir: str = "LR",
    names: Mapping[str, Any] | None = None,
    model: Any = None,
    fold: str | bool | None = None,
    near: Node = None,
    depth: int = 2,
) -> "Steps":
    """Record the backward pass from `root`, without changing any `.grad`.

    `mistake` replays it wrongly: "overwrite", "unsorted" or "stale". The other options
    are those of `draw_dot`.

    >>> from micrograd import Value
    >>> x = Value(3.0, label="x")
    >>> steps = backprop(x * x)
    >>> steps.grad(x), [flow.formula for flow in steps[0].flows]
    (6.0, ['∂v1/∂x = x', '∂v1/∂x = x'])
    """
    check_node(root, "backprop")
    if mistake not in (None, *MISTAKES):
        raise ValueError(f"Expected mistake to be one of {tuple(MISTAKES)}, got {mistake!r}.")
    if not takes_gradient(root):
        raise messages.no_gradient(root)
    return Steps(Selection(Graph(root), rankdir, names, model, fold, near, depth), mistake)


class Steps(Sequence[Step]):
    """A recorded backward pass. At the end of a notebook cell, it is the player."""

    def __init__(self, selection: Selection, mistake: str | None) -> None:
        self.mistake = mistake
        self._selection, self._data = selection, recorded_data(selection.graph)
        self._right = Recording(selection.names)
        self._replay = replay(self._right, mistake) if mistake else None
        self._recording = self._replay.wrong if self._replay else self._right

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        return self._recording.steps[index]

    def __len__(self) -> int:
        return len(self._recording.steps)

    def grad(self, node: Node) -> float:
        """The node's gradient when these steps end."""
        return self._recording.grads[self._selection.graph.find(node)]

    def right_grad(self, node: Node) -> float:
        """The node's gradient without the mistake."""
        return self._right.grads[self._selection.graph.find(node)]

    def explain(self, node: Node) -> ChainRule:
        """The node's right gradient, as a sum over the nodes that use it."""
        i = self._selection.graph.find(node)
        return chain_rules(self._right, {i})[i]

    @property
    def first_wrong(self) -> int | None:
        """The index of the first step that the mistake spoils, if there is one."""
        return self._replay.first_wrong if self._replay else None

    @property
    def capped(self) -> bool:
        """True if the "unsorted" recursion was stopped before its end."""
        return bool(self._replay and self._replay.cut_short)

    # Pictures

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the player as one HTML file that works offline."""
        return write(path, embedding.page(self._timeline, self._geometry), (".html", ".htm"))

    def svg(self, step: int | None = None, *, dark: bool = False) -> Picture:
        """`self[step]` with its arithmetic, for a slide; by default, the finished graph."""
        if step is None:
            return picture(
                self._timeline, self._geometry, len(self._timeline.frames) - 1, False, dark
            )
        if not -len(self) <= step < len(self):
            raise IndexError(f"Expected a step from 0 to {len(self) - 1}, got {step}.")
        at = self._timeline.frame_of_step.get(step % len(self))
        if at is None:
            raise ValueError(f"Step {step} lies outside the part chosen with near=.")
        return picture(self._timeline, self._geometry, at, True, dark)

    def slides(self, *, dark: bool = False) -> Iterator[Picture]:
        """Every frame of the player in turn, the forward pass included."""
        for at in range(len(self._timeline.frames)):
            yield picture(self._timeline, self._geometry, at, True, dark)

    def worksheet(self) -> Picture:
        """The graph with its values filled in and its gradients left blank."""
        return picture(self._timeline, self._geometry, self._timeline.turning_point - 1, False)

    @cached_property
    def _timeline(self) -> Timeline:
        kind = FoldedTimeline if self._selection.diagram.folded else NodeTimeline
        return kind(self._selection, self._data, self._recording, self._replay)

    @cached_property
    def _geometry(self) -> Geometry:
        return Geometry(self._timeline)

    def _repr_html_(self) -> str:
        return embedding.fragment(self._timeline, self._geometry)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """A plain SVG too, for viewers such as GitHub that show no HTML with scripts."""
        bundle = {"text/html": self._repr_html_()}
        if len(self._timeline.diagram.boxes) <= LEGIBLE_STILL:
            bundle["image/svg+xml"] = str(self.svg())
        return bundle

    def _mime_(self) -> tuple[str, str]:
        """marimo runs scripts only inside an iframe."""
        source = escape(embedding.page(self._timeline, self._geometry))
        return "text/html", f'<iframe srcdoc="{source}" width="100%" height="720"></iframe>'

    # The table

    def __str__(self) -> str:
        return self._table(len(self))

    def __repr__(self) -> str:
        return self._table(STEPS_IN_REPR)

    def _table(self, limit: int) -> str:
        rows = [["step", "node", *HEADINGS, "should end at" if self._replay else ""]]
        for k, step in enumerate(self[:limit]):
            lead = [f"{k}{' ✗' * (k == self.first_wrong)}", step.names.definition(step.position)]
            for flow in step.flows:
                right = numeral(self._right.grads[flow.position]) if self._replay else ""
                rows.append([*lead, *flow.cells(), right])
                lead = ["", ""]
        lines = aligned(rows)
        if len(self) > limit:
            lines.append(f"… {len(self) - limit:,} more steps; print() shows them all")
        if self._replay:
            lines.insert(0, MISTAKES[self._replay.mistake])
            if self.first_wrong is not None:
                lines.append(f"✗ Step {self.first_wrong} goes wrong first. {self._replay.reason}")
            lines.append(self._replay.verdict())
        return "\n".join(lines)
