"""The backward pass of a class of your own: what its code really does, beside what is right."""

import math
from typing import NamedTuple

from micrograd.engine import Value
from micrograd.graph.observing import Observation, observe_backward
from micrograd.graph.truth import unlisted_inputs
from micrograd.viz.diagram.naming import Names
from micrograd.viz.steps.forward_pass import first_misfit
from micrograd.viz.steps.recording import HEADINGS, Recording, Step
from micrograd.viz.steps.replay import Called, Replay, gradient
from micrograd.viz.steps.watched import ROUNDING, Watched
from micrograd.viz.text import count, differ, factor, numeral, printable


class Passes(NamedTuple):
    actual: Recording
    right: Recording
    replay: Replay | None  # if they disagree


def backward_passes(names: Names) -> Passes:
    """What `backward()` does on this graph, and what it should."""
    right, root = Recording(names), names.graph.nodes[-1]
    is_ours = getattr(type(root), "backward", None) is Value.backward
    if len(names.graph) == 1 or (is_ours and not names.operations.hand_written):
        return Passes(right, right, None)
    own = OwnReplay(right, observe_backward(names.graph))
    if own.wrong_nodes or own.cut_short or own.unknowable:
        return Passes(own.wrong, right, own)
    # Right gradients by steps that we cannot follow are no fault of the class.
    return Passes(own.wrong if own.first_wrong is None else right, right, None)


class OwnReplay(Replay):
    title = "Your code's backward pass, beside the right one"
    verb = "should gain"
    question = "By the chain rule, what should this step turn {} into?"
    headings = [*HEADINGS[:-1], "→ your code leaves"]

    def __init__(self, right: Recording, seen: Observation) -> None:
        super().__init__(Watched(right.names, seen), right)
        graph, steps = right.graph, count(len(self.wrong.steps), "step")
        if seen.error:
            error = printable(f"{type(seen.error).__name__}: {seen.error}")[:200]
            self.cut_short = f"After {steps}, your code raised {error}"
        elif seen.capped:
            self.cut_short = (
                f"Stopped after {steps}, so the gradients are unfinished. A sorted pass that "
                f"visits each node once needs {len(right.steps):,}."
            )
        self._incomplete = {
            i
            for i in right.names.operations.truth.unknown
            if unlisted_inputs(graph.nodes[i], [graph.nodes[j] for j in graph.inputs[i]])
        }
        if self._incomplete:
            self.unknowable = (
                "The graph leaves an input out, so the right gradients cannot be worked out."
            )
        self.forward_fault = first_misfit(right.names, only_faults=True)
        if self.forward_fault:
            self.unknowable = f"{self.forward_fault} Mend that first: the gradients depend on it."
        is_float32 = any(getattr(node.data, "itemsize", 8) < 8 for node in graph.nodes)
        self._floor = 1e-6 if is_float32 else 1e-12  # of a local derivative, such as 1 − tanh²
        self._noise = [0.0] * len(graph)  # how far rounding alone can move each gradient
        for step in right.steps:
            for j, local in zip(step.inputs, step.locals):
                inherited = self._noise[step.position] * abs(local)
                self._noise[j] += inherited + self._rounding(step.upstream, local)

    def _rounding(self, upstream: float, local: float) -> float:
        return abs(upstream) * (ROUNDING * abs(local) + self._floor)

    def is_wrong(self, i: int, grad: float) -> bool:
        return not self.unknowable and _beyond(grad, self.right.grads[i], self._noise[i])

    def fault(self, k: int, called: Called) -> str:
        step, root = self.wrong.steps[k], len(self.right.graph) - 1
        if k == 0 and (seed := self.wrong.start[root]) != 1:
            return (
                f"{gradient(called(root), capital=True)} starts at {numeral(seed)} and not at 1, "
                "and every other gradient is a multiple of it."
            )
        if step.position in self._incomplete:
            return (
                f"The rule of {called(step.position)} passes a gradient to a node that is not "
                "listed among its inputs."
            )
        slips = (self._slip(step, j, called) for j in step.served)
        return next(filter(None, slips), "") or self._out_of_turn(k, called)

    def _slip(self, step: Step, j: int, called: Called) -> str:
        """How the step's arithmetic for input `j` departs from the chain rule."""
        own = step.uses(j)
        assert step.outcome is not None
        before, after, expected = step.start[own[0]], step.outcome[own[0]], step.expected(j)
        noise = sum(self._rounding(step.upstream, step.locals[k]) for k in own)
        noise += self._floor * abs(before)
        if not _beyond(after, expected, noise):
            return ""
        terms = (f"{factor(step.upstream)} × {factor(step.locals[k])}" for k in own)
        working = " + ".join([numeral(before), *terms])
        op = printable(self.right.graph.ops[step.position]) or "this operation"
        text = (
            f"Going back through {op}, your code leaves {gradient(called(j))} at {numeral(after)}, "
            f"where the chain rule gives {working} = {numeral(expected)}."
        )
        if any(not _beyond(after, step.contribution(k), noise) for k in own):
            return f"{text} What it held is thrown away, as happens with = in place of +=."
        if after == before:
            return f"{text} Nothing is passed back."
        if not _beyond(after - before, sum(step.locals[k] for k in own), noise):
            return f"{text} The local derivative is not multiplied by upstream."
        if step.upstream:
            local = numeral((after - before) / step.upstream)
            return f"{text} That amounts to a local derivative of {local}."
        return text


def _beyond(a: float, right: float, noise: float) -> bool:
    """True if `a` misses by more than rounding. Nothing misses a number that is undefined."""
    return not math.isnan(right) and differ(a, right) and not abs(a - right) <= noise
