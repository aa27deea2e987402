"""`draw_dot`: a computation graph as a Graphviz picture."""

import html
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import graphviz

from micrograd.graph.reading import Graph, Node, check_node
from micrograd.viz.diagram.box_numbers import data_rows, gradient_rows
from micrograd.viz.diagram.boxes import Box
from micrograd.viz.diagram.selection import Selection, refuse_if_large
from micrograd.viz.graphviz_process import run_graphviz
from micrograd.viz.text import columns

FONT = "DejaVu Sans Mono,Menlo,Consolas,monospace"
CHARACTER_WIDTH = 7.3  # points, at size 12
INK, MUTED, GRADIENT = "#1b2430", "#566170", "#a33d00"

# Outline and fill. Kinds differ in outline as well as in colour, so they survive a photocopier.
STYLES = {
    "leaf": {"style": "rounded,filled", "color": "#1668a8", "fillcolor": "#e3f0fb"},
    "parameter": {"style": "rounded,filled,bold", "color": "#00785a", "fillcolor": "#dff5ec"},
    "constant": {"style": "rounded,filled,dashed", "color": "#78828f", "fillcolor": "#f3f4f6"},
    "computed": {"style": "filled", "color": "#3d4856", "fillcolor": "#ffffff"},
    "group": {"style": "filled,bold", "color": "#00785a", "fillcolor": "#dff5ec"},
    "more": {"style": "dotted", "color": "#78828f"},
}


def draw_dot(
    root: Node,
    format: str = "svg",
    rankdir: str = "LR",
    *,
    names: Mapping[str, Any] | None = None,
    model: Any = None,
    fold: str | bool | None = None,
    near: Node = None,
    depth: int = 2,
) -> "Drawing":
    """Draw the graph that made `root`, with each node's operation, data and gradient.

    The result shows itself in a notebook; `.render("graph")` writes graph.svg.

    names: a namespace, such as `globals()`, that names the nodes without a label.
    model: names and marks its parameters, and lets a large graph fold.
    fold:  "neurons", "layers" or False. By default, the most detail that stays readable.
    near:  draw only the nodes within `depth` steps of this one.
    """
    check_node(
        root, "draw_dot", ("data", "_prev", "_op")
    )  # your class may have no backward pass yet
    if model is None and near is None:
        refuse_if_large(root)
    selection = Selection(Graph(root), rankdir, names, model, fold, near, depth)
    diagram = selection.diagram
    data = [node.data for node in selection.graph.nodes]
    grads = [getattr(node, "grad", 0.0) for node in selection.graph.nodes]
    drawing = Drawing(
        format=format,
        graph_attr={"rankdir": rankdir, "nodesep": "0.2", "ranksep": "0.4", "pad": "0.1"},
        node_attr={"shape": "box", "margin": "0.06,0.04", "width": "0", "height": "0"},
        edge_attr={"color": MUTED, "arrowsize": "0.7"},
    )
    drawing.node_attr.update(fontname=FONT, fontsize="12", fontcolor=INK)
    drawing.graph_attr.update(selection.effort)
    for b, box in enumerate(diagram.boxes):
        label = _table(box, data_rows(box, data), gradient_rows(box, grads))
        centre = {"penwidth": "3"} if box.nodes == [selection.near] else {}
        drawing.node(f"n{b}", label, **STYLES[box.kind], **centre, **{"class": box.kind})
    drawing.edges((f"n{a}", f"n{b}") for a, b in diagram.edges)
    return drawing


def _table(box: Box, data: Iterable[tuple[str, str]], grads: Iterable[tuple[str, str]]) -> str:
    def cell(text: str, colour: str, align: str, span: int = 1, bold: bool = False) -> str:
        content = html.escape(text).replace("\\", "\\\\")  # Graphviz would expand \N and \G
        content = f"<b>{content}</b>" if bold else content
        width = round(CHARACTER_WIDTH * columns(text)) + 6  # room for the viewer's own font
        return (
            f'<td align="{align}" colspan="{span}" width="{width}">'
            f'<font color="{colour}">{content}</font></td>'
        )

    rows = [cell(box.title, INK, "left", 2, bold=True)]
    rows += [cell(note, MUTED, "left", 2) for note in box.notes]
    rows += [cell(key, MUTED, "left") + cell(text, INK, "right") for key, text in data]
    rows += [cell(key, GRADIENT, "left") + cell(text, GRADIENT, "right") for key, text in grads]
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{body}</table>>'


class Drawing(graphviz.Digraph):  # type: ignore[misc]
    """A `graphviz.Digraph` that needs no Graphviz on the system.

    Digraph sends `pipe`, `render`, `view` and notebook display through these three hooks.
    """

    def __repr__(self) -> str:
        return "<Drawing of a computation graph>"

    def _pipe_lines(self, engine: str, format: str, lines: Iterable[str], /, **_: Any) -> bytes:
        return run_graphviz("".join(lines), format, engine)

    def _pipe_lines_string(self, *arguments: Any, encoding: str, **_: Any) -> str:
        return self._pipe_lines(*arguments).decode(encoding)

    def _render(
        self, engine: str, format: str | None, source: str, /, outfile: Any = None, **options: Any
    ) -> str:
        target = Path(outfile or f"{source}.{format}")
        if options.get("raise_if_result_exists") and target.exists():
            raise graphviz.FileExistsError(f"output file exists: {os.fspath(target)!r}")
        format = target.suffix[1:].lower() or format or "svg"
        target.write_bytes(run_graphviz(self.source, format, engine))
        return os.fspath(target)
