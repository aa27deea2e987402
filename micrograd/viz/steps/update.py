"""One step of gradient descent, worked out beside the graph: no Value changes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from micrograd import ops
from micrograd._support.walking import inputs_first
from micrograd.graph.readers.comparing import close
from micrograd.graph.readers.reading import Node
from micrograd.viz.diagram.boxes import data_rows
from micrograd.viz.diagram.naming import Names
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.steps.timeline import Change, Frame, Timeline, ask
from micrograd.viz.text import Numerals, TextResult, aligned, count, left_out

HEADINGS = ["leaf", "data", "− lr", "× grad", "→ after"]


class Move(NamedTuple):
    """after = before − lr × grad"""

    node: Node
    name: str
    before: float
    lr: float
    grad: float
    after: float
    position: int  # of the node, in topological order

    def cells(self, numeral: Numerals) -> list[str]:
        return [self.name, *map(numeral, (self.before, self.lr, self.grad, self.after))]


class Update(TextResult):
    """The `moves` of the leaves, and the result `before` and `after` them.

    If the graph cannot be recomputed, `after` is None and `problem` says why.
    """

    def __init__(self, selection: Selection, grads: Sequence[float], lr: float) -> None:
        self._graph, self._names, self.lr = selection.graph, selection.names, lr
        nodes, names, data = self._graph.nodes, self._names, self._graph.data
        leaves = _trainable(selection)
        self.problem = _out_of_date(names, set(leaves))
        after = {} if self.problem else {i: data[i] - lr * grads[i] for i in leaves}
        self.moves = [Move(nodes[i], names[i], data[i], lr, grads[i], after[i], i) for i in after]
        self.new_data = list(data)
        self.recomputed: list[int] = []  # the nodes that depend on a leaf that moved
        self.unknown = set(range(len(nodes)) if self.problem else ())  # no new value can be had
        self._moved = {move.position for move in self.moves}  # recomputed nodes join these
        self._flow_forward()
        self.before = data[-1]
        self.after = None if self.problem else self.new_data[-1]

    def data(self, node: Node) -> float:
        """The node's value after the update."""
        i = self._graph.find(node)
        if i in self.unknown:
            raise ValueError(self.problem)
        return self.new_data[i]

    def numbers(self, i: int) -> dict[int, float]:
        """The numbers of node `i` and its inputs, after the update."""
        recorded = self._graph.recorded(i)
        return {j: self.new_data[j] if j in self._moved else x for j, x in recorded.items()}

    def _flow_forward(self) -> None:
        graph, moved = self._graph, self._moved
        for move in self.moves:
            self.new_data[move.position] = move.after

        def inputs_of(node: Node) -> Iterator[Node]:
            return map(graph.nodes.__getitem__, self._made_from(graph.index[id(node)]))

        order: Iterable[int] = range(len(graph))
        if any(record.op is ops.shift for record in graph.records):  # see _made_from
            order = map(graph.find, inputs_first(graph.nodes[-1], inputs_of))
        for i in order:
            inputs = self._made_from(i)
            if moved.isdisjoint(inputs):
                continue
            moved.add(i)
            if self.unknown.isdisjoint(inputs):
                if not (obstacle := self._recompute(i)):
                    self.recomputed.append(i)
                    continue
                self.problem = self.problem or (
                    f"The graph cannot be recomputed: {self._names.definition(i)} {obstacle}"
                )
            self.unknown.add(i)

    def _made_from(self, i: int) -> Sequence[int]:
        graph = self._graph
        if graph.records[i].op is ops.shift:  # it lists no inputs; each user is `score - shift`
            return [graph.inputs[user][0] for user in graph.users[i]]
        return graph.inputs[i]

    def _recompute(self, i: int) -> str:
        """Give node `i` its new value, or say what prevents that."""
        graph, record = self._graph, self._graph.records[i]
        if record.op is ops.shift:
            self.new_data[i] = max(self.numbers(k)[graph.inputs[k][0]] for k in graph.users[i])
            return ""
        if not record.op:
            return "is not one known operation. Run your code again to see the new result."
        data, exponent = self.numbers(i), record.numbers[1 + len(record.operands) :]
        try:
            result = record.op.forward(*(data[j] for j in record.operands), *exponent)
        except (ArithmeticError, ValueError, IndexError) as error:
            return f"would be {self._names.expression(i, data)}, which fails: {error}."
        self.new_data[i] = float(result)
        return ""

    def verdict(self, name: str) -> str:
        """Compare the result, which is called `name`, before and after."""
        if self.after is None:
            return self.problem
        numeral = self._names.numeral
        before, after = numeral(self.before), numeral(self.after)
        if close(self.before, self.after, rel_tol=0):
            text = f"{name} stays at {before}."
        elif not math.isfinite(self.after - self.before):
            text = f"{name} goes from {before} to {after}."
        else:
            verb = "falls" if self.after < self.before else "rises"
            text = f"{name} {verb} from {before} to {after}."
            if before == after:
                text = f"{name} {verb} from {before} by {numeral(abs(self.after - self.before))}."
        if not all(x.operands or x.is_leaf or x.op is ops.shift for x in self._graph.records):
            text += " Results of detach() or no_grad() cannot be recomputed, and are held fixed."
        return text

    def __str__(self) -> str:
        return self.table(None)

    def table(self, limit: int | None) -> str:
        if self.problem and not self.moves:
            return self.problem
        moves = [HEADINGS, *(move.cells(self._names.numeral) for move in self.moves[:limit])]
        again = [self._names.equality(i, self.numbers(i)) for i in self.recomputed[:limit]]
        lines = ["Update", *aligned(moves), *left_out(len(self.moves), limit, "leaves"), ""]
        if again:
            lines += ["Forward again", *again, *left_out(len(self.recomputed), limit, "nodes"), ""]
        return "\n".join([*lines, self.verdict(self._names[len(self._graph) - 1])])


def _out_of_date(names: Names, leaves: set[int]) -> str:
    """Why the leaves' numbers may not be those that the gradients were worked out from."""
    if misfit := names.first_misfit():
        return f"No update is shown: {misfit}"
    for i, record in enumerate(names.graph.records):
        if record.trusted and not record.name and not leaves.isdisjoint(record.operands):
            return (
                f"No update is shown: {names.definition(i)} cannot be recomputed from its inputs. "
                "If a .data has changed since the forward pass, run that again."
            )
    return ""


def _trainable(selection: Selection) -> list[int]:
    records = selection.graph.records
    leaves = [i for i, record in enumerate(records) if record.is_leaf and record.takes_gradient]
    if selection.parameters:
        return [i for i in leaves if i in selection.parameters]
    if hasattr(records[-1].node, "requires_grad"):
        return leaves
    # A class without constants wraps the 5 of `y - 5` in a leaf, but nobody names that leaf.
    return [i for i in leaves if i in selection.names.given] or leaves


def add_update(timeline: Timeline, update: Update) -> None:
    """Add the frames in which the leaves move, and the new values flow forward."""
    diagram = timeline.diagram
    moves_in: dict[int, list[Move]] = defaultdict(list)
    for move in update.moves:
        if move.position in diagram.box_of:
            moves_in[diagram.box_of[move.position]].append(move)
    recomputed = dict.fromkeys(diagram.box_of[i] for i in update.recomputed if i in diagram.box_of)
    for b, moves in sorted(moves_in.items()):
        frame = _moving(timeline, b, moves)
        if b not in recomputed and update.unknown.isdisjoint(diagram.boxes[b].nodes):
            frame.changes = _old_and_new(timeline, update, b)
        moved = {x.position: " → ".join(map(timeline.numeral, (x.before, x.after))) for x in moves}
        rows = [(name, moved.get(w, "")) for w, name, _ in diagram.boxes[b].weights]
        frame.changes += [x for x in timeline.fill(b, "weights", rows, "changed") if x.text]
        timeline.add(frame)
    for b in sorted(recomputed) if diagram.folded else recomputed:
        if update.unknown.isdisjoint(diagram.boxes[b].nodes):
            frame = timeline.computing(b, "Forward again", update.new_data, update.numbers)
            frame.changes = _old_and_new(timeline, update, b)
            timeline.add(frame)
    verdict = update.verdict(timeline.called(timeline.root))
    frame = Frame("done", "After the update", verdict, node=timeline.root)
    if update.after is not None and update.after > update.before:
        frame.text += (
            " The gradients are wrong, so even a small step may lead uphill."
            if timeline.title
            else " The step went too far: a gradient only tells the slope nearby. Try a smaller lr."
        )
    timeline.add(frame)


def _moving(timeline: Timeline, b: int, moves: list[Move]) -> Frame:
    box, first, numeral = timeline.diagram.boxes[b], moves[0], timeline.numeral
    frame = Frame("update", f"Update: {box.name}", "", b, secret=[len(HEADINGS) - 1])
    named = [move._replace(name=timeline.called(move.position)) for move in moves]
    frame.table = [HEADINGS, *(move.cells(numeral) for move in named)]
    if len(box.nodes) > 1:
        frame.text = (
            f"{box.name} moves its {count(len(moves), 'number')}, "
            "each against its own gradient, by −lr × grad."
        )
    else:
        frame.text = f"{box.name} moves against its gradient, by −lr × grad."
        step = f"{numeral(first.lr)} × {numeral.factor(first.grad)}"
        frame.callouts[b] = [f"{numeral(first.before)} − {step} = {numeral(first.after)}"]
    before, lr, grad = map(numeral.rounded, (first.before, first.lr, first.grad))
    terms = [before, -lr * grad]
    frame.questions = ask(f"What is {named[0].name} after the update?", first.after, [terms])
    return frame


def _old_and_new(timeline: Timeline, update: Update, b: int) -> list[Change]:
    box, numeral = timeline.diagram.boxes[b], timeline.numeral
    pairs = zip(data_rows(numeral, box, timeline.data), data_rows(numeral, box, update.new_data))
    rows = [(key, f"{old} → {new}") for (key, old), (_, new) in pairs]
    return timeline.fill(b, "data", rows, "changed")
