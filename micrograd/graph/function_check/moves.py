"""Does a node with a hand-written rule move as far as its derivatives say it should?"""

import math

from micrograd.graph.function_check.finite_differences import Slope, disproof, slope_between
from micrograd.graph.function_check.subject import GradientError, Nudge, Nudges, Subject
from micrograd.graph.structure import Node, number_of, takes_gradient

TOO_SMALL_TO_SHOW = 1e-12  # an operation may lose such a move inside, as exp(x) - 1 does


def check_moves(subject: Subject, i: int, x: Node, nudges: Nudges) -> GradientError | None:
    """Raise for a wrong derivative. If several inputs move at once, return the error."""
    found = disproof(lambda h: _node_slopes(subject, i, nudges(h)), number_of(x), subject.rtol)
    if not found:
        return None
    node, (up, down), slope = subject.nodes[i], nudges(found[0]), found[1]
    moving = [(j, local) for j, local in zip(*subject.rules[i]) if up.moves[j]]
    if len(moving) != 1:
        return subject.wrong_slope(node, x, slope.measured, slope.claimed)
    ((j, local),) = moving
    speed = (up.moves[j] - down.moves[j]) / (up.step - down.step)
    raise subject.wrong_slope(node, subject.nodes[j], slope.measured / speed, local)


def _node_slopes(subject: Subject, i: int, nudges: list[Nudge]) -> list[Slope]:
    """The node's left and right slopes, if its inputs move evenly to both sides."""
    if len(nudges) < 2 or not all(nudge.moves for nudge in nudges):
        return []
    up, down = (nudge.moves for nudge in nudges)
    terms = [(j, local) for j, local in zip(*subject.rules[i]) if up[j] or down[j]]
    for j, _ in terms:
        if not (takes_gradient(subject.nodes[j]) and math.isclose(up[j], -down[j], rel_tol=0.1)):
            return []
    if terms and not (up[i] and down[i]) and all(abs(up[j]) < TOO_SMALL_TO_SHOW for j, _ in terms):
        return []
    size = sum(abs(local * subject.data[j]) for j, local in terms if math.isfinite(local))
    weight, sides = subject.weight(subject.data[i], size), []
    for nudge in nudges:
        claim = sum(local * (nudge.moves[j] / nudge.step) for j, local in terms)
        sides += slope_between(subject.data[i], nudge.moves[i], nudge.step, claim, weight)
    return sides
