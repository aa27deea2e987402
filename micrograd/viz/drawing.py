"""`draw_dot`: a computation graph as a Graphviz picture."""

import base64
import html
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import graphviz

from micrograd.graph.readers.reading import Graph, GraphTooLarge, Node, only_node
from micrograd.graph.readers.rules import gradient_of
from micrograd.graph.readers.structure import number_of
from micrograd.viz import graphviz_process
from micrograd.viz.diagram.boxes import Box, Row, data_rows, gradient_rows
from micrograd.viz.diagram.selection import FOLD_OR_CROP, MOST_BOXES, Selection
from micrograd.viz.matrices.limits import graph_within_limit
from micrograd.viz.player.geometry import arrange
from micrograd.viz.player.svg import write
from micrograd.viz.text import columns

FONT = "DejaVu Sans Mono,Menlo,Consolas,monospace"
CHARACTER_WIDTH = 7.3  # points, at size 12
INK, MUTED, GRADIENT, CHANGED = "#1b2430", "#566170", "#a33d00", "#00694f"
LARGEST_PREVIEW = 24  # inches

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
    digits: int = 4,
) -> "Drawing":
    """Draw the graph that made `root`, with each node's operation, data and gradient.

    The result shows itself in a notebook; `.render("graph")` writes graph.svg.

    names: a namespace, such as `globals()`, that names the nodes without a label.
    model: names and marks its parameters, and lets a large graph fold.
    fold:  "neurons", "layers", "matrices" or False. By default, the most that stays readable.
    near:  draw only the nodes within `depth` steps of this one.
    digits: how many significant digits a number has.
    """
    root = only_node(root, "draw_dot", needs_gradient=False)  # it may have no backward pass yet
    if fold == "matrices":
        graph = graph_within_limit(root)
    else:
        try:
            graph = Graph(root, limit=MOST_BOXES if model is None and near is None else None)
        except GraphTooLarge:
            raise ValueError(
                f"This picture would have more than {MOST_BOXES:,} nodes. {FOLD_OR_CROP}"
            ) from None
    selection = Selection(graph, rankdir, names, model, fold, near, depth, digits)
    numbers, numeral = _numbers(selection), selection.names.numeral
    gap = "0.9" if selection.diagram.columns else "0.4"  # edges fan out between layers of neurons
    drawing = Drawing(
        format=format,
        graph_attr={"nodesep": "0.2", "ranksep": gap, "pad": "0.1"},
        node_attr={"shape": "box", "margin": "0.06,0.04", "width": "0", "height": "0"},
        edge_attr={"color": MUTED, "arrowsize": "0.7"},
    )
    drawing.node_attr.update(fontname=FONT, fontsize="12", fontcolor=INK)
    labels: dict[tuple[int, int], str] = {}
    for b, (box, (data, grads)) in enumerate(zip(selection.diagram.boxes, numbers)):
        weights = []
        for w, name, source in box.weights:
            if source is None:
                weights.append((name, numeral(graph.data[w])))
            else:
                labels[source, b] = graphviz.escape(f"{name} = {numeral(graph.data[w])}")
        label = _table(box, weights + data, grads)
        centre = {"penwidth": "3"} if box.nodes == [selection.near] else {}
        drawing.node(f"n{b}", label, **STYLES[box.kind], **centre, **{"class": box.kind})
    if labels:
        drawing.edge_attr.update(fontname=FONT, fontsize="11", fontcolor=CHANGED)
    arrange(drawing, selection, labels)
    return drawing


def _numbers(selection: Selection) -> list[tuple[list[Row], list[Row]]]:
    """For each box, the rows of its data and of its gradient."""
    if selection.fold == "matrices":
        from micrograd.viz.matrices.paper import drawn  # only this part needs NumPy

        selection.diagram, numbers = drawn(selection)
        return numbers
    graph, numeral = selection.graph, selection.names.numeral
    now, grads = list(map(number_of, graph.nodes)), list(map(gradient_of, graph.nodes))
    return [
        (data_rows(numeral, box, graph.data, now), gradient_rows(numeral, box, grads))
        for box in selection.diagram.boxes
    ]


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
    for key, text in data:
        if key.startswith("changed"):
            rows.append(cell(key, CHANGED, "left") + cell(text, CHANGED, "right", bold=True))
        else:
            rows.append(cell(key, MUTED, "left") + cell(text, INK, "right"))
    rows += [cell(key, GRADIENT, "left") + cell(text, GRADIENT, "right") for key, text in grads]
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{body}</table>>'


class Drawing(graphviz.Digraph):  # type: ignore[misc]
    """A `graphviz.Digraph` that needs no Graphviz on the system."""

    def __repr__(self) -> str:
        return "<Drawing of a computation graph>"

    def pipe(
        self,
        format: str | None = None,
        *,
        engine: str | None = None,
        encoding: str | None = None,
        quiet: bool = False,
    ) -> Any:
        """The picture as bytes, or as text if given an `encoding`. It is always `quiet`."""
        format, engine = (format or self.format).lower(), engine or self.engine
        if format not in graphviz.FORMATS:
            raise ValueError(f"Expected a format such as 'svg', 'png' or 'pdf', got {format!r}.")
        picture = graphviz_process.run_graphviz(self.source, format, engine)
        return picture.decode(encoding) if encoding else picture

    def render(
        self,
        filename: str | os.PathLike[str] | None = None,
        directory: str | os.PathLike[str] | None = None,
        view: bool = False,
        cleanup: bool = False,
        format: str | None = None,
        *,
        outfile: str | os.PathLike[str] | None = None,
        engine: str | None = None,
        raise_if_result_exists: bool = False,
        quiet: bool = False,
    ) -> str:
        """Write the DOT source to `filename` and the picture beside it, or to `outfile`."""
        if outfile is None:
            format = format or self.format
            name = f"{os.fspath(filename or self.filename)}.{format}"
            target = Path(self.directory if directory is None else directory, name)
        else:
            target = Path(self.directory if directory is None else "", outfile)
            format = target.suffix[1:] or format
            filename = filename or Path(outfile).with_suffix(".gv")
        if raise_if_result_exists and target.exists():
            raise graphviz.FileExistsError(f"output file exists: {os.fspath(target)!r}")
        picture = self.pipe(format, engine=engine)
        if not cleanup:
            self.save(filename, directory=directory)
        write(target, picture)
        if view:
            graphviz.view(target)
        return os.fspath(target)

    def save(
        self,
        filename: str | os.PathLike[str] | None = None,
        directory: str | os.PathLike[str] | None = None,
    ) -> str:
        """Write the DOT source."""
        self.filename: str = self.filename if filename is None else os.fspath(filename)
        self.directory: str = self.directory if directory is None else os.fspath(directory)
        write(self.filepath, self.source.encode())
        return os.fspath(self.filepath)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """SVG, and a PNG for untrusted notebooks, which hide SVG. There is no HTML, because a
        sanitised export would choose it and then strip the picture out."""
        preview = self.copy()
        preview.graph_attr.update(size=str(LARGEST_PREVIEW))
        return {
            "image/svg+xml": self.pipe("svg", encoding="utf-8"),
            "image/png": base64.b64encode(preview.pipe("png")).decode(),
        }
