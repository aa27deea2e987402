"""The words on a worksheet that define what it uses, so that it can be solved with nothing else."""

import json
import re
import textwrap
from collections.abc import Iterator

from micrograd import ops
from micrograd.viz.diagram.formulas import formulas, written_out
from micrograd.viz.player.shapes import CHARACTER, MARGIN
from micrograd.viz.player.svg import asset
from micrograd.viz.steps.timeline import Timeline

BUILT_IN = [op for op in vars(ops).values() if isinstance(op, ops.Op)]
ROOM_TO_WRITE = "_" * 20
LEFT_OUT = re.compile(r"\d (products|inputs\)|nodes? folded)")  # in a box too small for its formula


def notation(text: str) -> list[str]:
    """A sentence for each sign or function in the text. notation.json has each one's pattern."""
    known = json.loads(asset("notation.json"))
    return [sentence for pattern, sentence in known.items() if re.search(pattern, text)]


def wrapped(lines: list[str], width: float) -> list[str]:
    room = int((width - 2 * MARGIN) / CHARACTER)
    return [part for line in lines for part in textwrap.wrap(line, room)]


def definitions(timeline: Timeline) -> Iterator[str]:
    """The formulas that boxes have no room for, and the numbers of any operation of your own."""
    graph, names, boxes = timeline.graph, timeline.names, timeline.diagram.boxes
    for box in boxes:
        if len(box.outputs) == 1 and LEFT_OUT.search(" ".join([box.title, *box.notes])):
            yield f"{box.name} {';  '.join(written_out(names, box.nodes, boxes))}"
        for i in box.nodes:
            if graph.inputs[i] and graph.records[i].op not in BUILT_IN:
                call, slopes = names.expression(i, graph.recorded(i)), graph.records[i].slopes
                yield (
                    f"Given: {call} = {names.numeral(graph.data[i])}. Its slope for each input "
                    f"in turn is {', '.join(map(names.numeral, slopes))}."
                )


def local_derivatives(timeline: Timeline, are_blank: bool) -> str:
    """`∂o/∂n = 1 − o²` for each edge that a gradient flows along, where each box is one Value."""
    records, found = timeline.graph.records, []
    for i in () if timeline.diagram.folded else reversed(timeline.diagram.box_of):
        for j, formula in zip(records[i].operands, formulas(timeline.names, i)):
            if records[j].takes_gradient and records[i].op in BUILT_IN:
                left = formula.partition(" = ")[0]
                found.append(f"{left} = {ROOM_TO_WRITE}" if are_blank else formula)
    return "    ".join(formula.replace(" ", "\u00a0") for formula in found)
