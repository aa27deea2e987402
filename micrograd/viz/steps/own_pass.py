"""The backward pass of a class of your own: what its code really does, beside what is right."""

import math

from micrograd.engine import Value
from micrograd.graph.readers.comparing import close
from micrograd.graph.readers.observing import Observation, observe_backward
from micrograd.graph.readers.structure import held_number
from micrograd.viz.diagram.naming import Names
from micrograd.viz.steps.flows import HEADINGS, Step
from micrograd.viz.steps.forward_pass import first_misfit
from micrograd.viz.steps.passes import BackwardPass, Called, FaultyPass, gradient
from micrograd.viz.steps.watched import ROUNDING, Watched
from micrograd.viz.text import count, printable


def backward_pass(names: Names) -> BackwardPass:
    """What `backward()` does on this graph."""
    right, graph = BackwardPass(names), names.graph
    is_ours = getattr(type(graph.nodes[-1]), "backward", None) is Value.backward
    if len(graph) == 1 or (is_ours and not any(record.inferred for record in graph.records)):
        return right
    seen = observe_backward(graph)
    own = OwnPass(watched := Watched(right, seen), seen)
    if own.wrong_nodes or own.cut_short or own.unknowable:
        return own
    # The gradients are right. If we cannot follow the class's steps to them, show our own.
    return watched if own.first_wrong is None else right


class OwnPass(FaultyPass):
    title = "Your code's backward pass, beside the right one"
    verb = "should gain"
    question = "By the chain rule, what should this step turn {} into?"
    headings = [*HEADINGS[:-1], "→ your code leaves"]
    has_one_cause = False

    def __init__(self, watched: Watched, seen: Observation) -> None:
        super().__init__(right := watched.right, order=())
        self.start, self.steps, self.grads = watched.start, watched.steps, watched.grads
        graph, steps = right.graph, count(len(self.steps), "step")
        if seen.error:
            error = printable(f"{type(seen.error).__name__}: {seen.error}")[:200]
            self.cut_short = f"After {steps}, your code raised {error}"
        elif seen.capped:
            self.cut_short = (
                f"Stopped after {steps}, so the gradients are unfinished. A sorted pass that "
                f"visits each node once needs {len(right.steps):,}."
            )
        if any(record.leaves_out for record in graph.records):
            self.unknowable = (
                "The graph leaves an input out, so the right gradients cannot be worked out."
            )
        self.forward_fault = first_misfit(right.names, only_faults=True)
        if self.forward_fault:
            self.unknowable = f"{self.forward_fault} Mend that first: the gradients depend on it."
        self.compares = not self.unknowable
        is_float32 = any(getattr(held_number(node), "itemsize", 8) < 8 for node in graph.nodes)
        self._floor = 1e-6 if is_float32 else 1e-12  # the rounding in a slope such as 1 − tanh²
        self._noise = [0.0] * len(graph)  # how far rounding alone can move each gradient
        for step in right.steps:
            for j, local in zip(step.inputs, step.locals):
                inherited = self._noise[step.position] * abs(local)
                self._noise[j] += inherited + self._rounding(step.upstream, local)

    def _rounding(self, upstream: float, local: float) -> float:
        return abs(upstream) * (ROUNDING * abs(local) + self._floor)

    def is_wrong(self, i: int, grad: float) -> bool:
        return self.compares and self._misses(grad, self.right.grads[i], self._noise[i])

    @staticmethod
    def _misses(got: float, right: float, noise: float) -> bool:
        """True if `got` is off by more than rounding. If `right` is nan, any answer passes."""
        return not (math.isnan(right) or close(got, right, abs_tol=noise))

    def fault(self, k: int, called: Called) -> str:
        step, root = self.steps[k], len(self.graph) - 1
        if k == 0 and (seed := self.start[root]) != 1:
            return (
                f"{gradient(called(root), capital=True)} starts at {self.names.numeral(seed)} "
                "and not at 1, and every other gradient is a multiple of it."
            )
        if self.graph.records[step.position].leaves_out:
            return (
                f"The rule of {called(step.position)} passes a gradient to a node that is not "
                "listed among its inputs."
            )
        slips = (self._slip(step, j, called) for j in step.served)
        return next(filter(None, slips), "") or super().fault(k, called)

    def _slip(self, step: Step, j: int, called: Called) -> str:
        """How the step's arithmetic for input `j` departs from the chain rule."""
        own, numeral, factor = step.uses(j), self.names.numeral, self.names.numeral.factor
        assert step.outcome is not None
        before, after, expected = step.start[own[0]], step.outcome[own[0]], step.expected(j)
        noise = sum(self._rounding(step.upstream, step.locals[k]) for k in own)
        noise += self._floor * abs(before)
        if not self._misses(after, expected, noise):
            return ""
        terms = (f"{factor(step.upstream)} × {factor(step.locals[k])}" for k in own)
        working = " + ".join([numeral(before), *terms])
        op = printable(self.graph.ops[step.position]) or "this operation"
        text = (
            f"Going back through {op}, your code leaves {gradient(called(j))} at {numeral(after)}, "
            f"where the chain rule gives {working} = {numeral(expected)}."
        )
        if any(not self._misses(after, step.contribution(k), noise) for k in own):
            return f"{text} What it held is thrown away, as happens with = in place of +=."
        if after == before:
            return f"{text} Nothing is passed back."
        if not self._misses(after - before, sum(step.locals[k] for k in own), noise):
            return f"{text} The local derivative is not multiplied by upstream."
        if step.upstream:
            local = numeral((after - before) / step.upstream)
            return f"{text} That amounts to a local derivative of {local}."
        return text
