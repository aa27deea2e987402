"""Checking one node's rule: its derivatives, and how it adds them to its inputs' gradients."""

import math
import sys
from functools import partial

from micrograd.graph.function_check import finite_differences
from micrograd.graph.function_check.finite_differences import Slope, disproof, slope_between
from micrograd.graph.function_check.subject import GradientError, Nudge, Nudges, Subject
from micrograd.graph.readers import observing, rules
from micrograd.graph.readers.structure import Node, number_of, takes_gradient

MUST_ADD = "It must add to .grad: write += and not =. Starting from {:.6g}, the gradient of {}"
TOO_SMALL_TO_SHOW = 1e-12  # an operation may lose such a move inside, as exp(x) - 1 does


def check_op(subject: Subject, i: int) -> None:
    node, (inputs, slopes) = subject.nodes[i], subject.rules[i]
    forward, numbers = node._rule.forward, node._numbers[1:]
    weight = sum(abs(s * x) for s, x in zip(slopes, numbers) if math.isfinite(s))
    for k, (j, slope) in enumerate(zip(inputs, slopes)):
        if takes_gradient(subject.nodes[j]):
            sides = partial(finite_differences.slopes_of, forward, numbers, k, slope, weight)
            if found := disproof(sides, numbers[k], subject.rtol):
                raise subject.wrong_slope(node, subject.nodes[j], found[1].measured, slope)


def check_bookkeeping(subject: Subject, i: int) -> None:
    """A hand-written `_backward` must add to its inputs' gradients, and scale by its own."""
    node, (indices, slopes) = subject.nodes[i], subject.rules[i]
    inputs = [subject.nodes[j] for j in indices]
    for x in rules.unlisted_inputs(node, inputs):
        listing = "in its _prev" if hasattr(node, "_prev") else "among its inputs"
        cause = f"It passes a gradient to {subject.name(x)}, which is not {listing}."
        raise GradientError(f"{subject.accusation(node)} {cause}", node)
    start = [4 * s or 1.0 for s in slopes]  # near the slope's size, so rounding hides neither
    added = rules.try_backward(node, inputs, 1.0, start)
    doubled = rules.try_backward(node, inputs, 2.0, [0.0] * len(inputs))
    for x, slope, before, after, twice in zip(inputs, slopes, start, added, doubled):
        if not math.isfinite(8 * slope):
            continue
        if not math.isclose(after, before + slope, rel_tol=subject.rtol):
            what = MUST_ADD.format(before, subject.name(x))
            raise subject.blame(node, what, before + slope, after)
        if not math.isclose(twice, 2 * slope, rel_tol=subject.rtol, abs_tol=sys.float_info.min):
            how = "It must multiply by out.grad. With out.grad = 2"
            raise subject.blame(node, f"{how}, the gradient of {subject.name(x)}", 2 * slope, twice)


def check_adding(subject: Subject) -> None:
    """For rules that only backward() can run: does it ever throw a gradient away?"""
    for turn in observing.observe_backward(subject.graph).turns:
        for write in turn.writes:
            if write.before and write.after and not write.adds:
                what = MUST_ADD.format(write.before, subject.name(write.node))
                node = subject.nodes[turn.position]
                raise subject.blame(node, what, write.before + write.after, write.after) from None


def check_moves(subject: Subject, i: int, x: Node, nudges: Nudges) -> GradientError | None:
    """Raise if the node moves further or less far than its hand-written derivatives say.

    If several of its inputs move at once, return the error instead.
    """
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
