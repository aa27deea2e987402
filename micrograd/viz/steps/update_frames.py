"""The frames after the backward pass: the leaves move, and new values flow forward."""

from collections import defaultdict

from micrograd.viz.diagram.box_numbers import data_rows
from micrograd.viz.steps.questions import as_shown, ask
from micrograd.viz.steps.timeline import Change, Frame, Timeline
from micrograd.viz.steps.update import HEADINGS, Move, Update
from micrograd.viz.text import count, factor, numeral


def add_update(timeline: Timeline, update: Update) -> None:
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
    box, first = timeline.diagram.boxes[b], moves[0]
    frame = Frame("update", f"Update: {box.name}", "", b, secret=[len(HEADINGS) - 1])
    named = [move._replace(name=timeline.called(move.position)) for move in moves]
    frame.table = [HEADINGS, *(move.cells() for move in named)]
    if len(box.nodes) > 1:
        frame.text = (
            f"{box.name} moves its {count(len(moves), 'number')}, "
            "each against its own gradient, by −lr × grad."
        )
    else:
        frame.text = f"{box.name} moves against its gradient, by −lr × grad."
        step = f"{numeral(first.lr)} × {factor(first.grad)}"
        frame.callouts[b] = [f"{numeral(first.before)} − {step} = {numeral(first.after)}"]
    terms = [as_shown(first.before), -as_shown(first.lr) * as_shown(first.grad)]
    frame.questions = ask(f"What is {named[0].name} after the update?", first.after, [terms])
    return frame


def _old_and_new(timeline: Timeline, update: Update, b: int) -> list[Change]:
    box = timeline.diagram.boxes[b]
    pairs = zip(data_rows(box, timeline.data), data_rows(box, update.new_data))
    rows = [(key, f"{old} → {new}") for (key, old), (_, new) in pairs]
    return timeline.fill(b, "data", rows, "changed")
