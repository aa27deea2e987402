"""The backward pass of a class of your own: what its code really does, beside what is right."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from micrograd.engine import Value
from micrograd.graph.readers.comparing import close
from micrograd.graph.readers.observing import Observation, Turn, observe_backward
from micrograd.graph.readers.structure import held_number
from micrograd.viz.diagram.naming import Names
from micrograd.viz.steps.flows import HEADINGS, Step
from micrograd.viz.steps.passes import MISTAKES, BackwardPass, Called, FaultyPass, gradient
from micrograd.viz.text import count, printable

ROUNDING = 1e-5  # the relative error allowed in a product, enough for a class that uses float32


def backward_pass(names: Names, mistake: str | None = None) -> BackwardPass:
    """What `backward()` does on this graph, or would do with one of the MISTAKES."""
    right, graph = BackwardPass(names), names.graph
    if mistake:
        replay: type[FaultyPass] = MISTAKES[mistake]
        return replay(names, right)
    is_ours = getattr(type(graph.nodes[-1]), "backward", None) is Value.backward
    if len(graph) == 1 or (is_ours and not any(record.inferred for record in graph.records)):
        return right
    seen = observe_backward(graph)
    own = OwnPass(watched := Watched(right, seen), seen)
    if own.wrong_nodes or own.cut_short or own.unknowable:
        return own
    # The gradients are right. If we cannot follow the class's steps to them, show our own.
    return watched if own.first_wrong is None else right


class Watched(BackwardPass):
    """The observed pass as steps, with its own order and results, and the true local slopes."""

    def __init__(self, right: BackwardPass, seen: Observation) -> None:
        super().__init__(right.names, right, order=())
        root = len(self.graph) - 1
        self.grads[root] = self.start[root] = seen.seed or 0.0
        turns = [turn for turn in seen.turns if self.graph.inputs[turn.position]]
        self._written: dict[int, Counter[int | None]] = defaultdict(Counter)
        for turn in turns:
            self._written[turn.position].update(write.position for write in turn.writes)
        self._passed: dict[tuple[int, int], float] = {}  # the gradient last seen going down an edge
        self._done: Counter[tuple[int, int]] = Counter()  # writes so far, by user and input
        self._cleared: set[int] = set()
        for turn in turns if seen.error or seen.capped else self._with_idle_turns(turns):
            self._follow(turn)
        for i, grad in enumerate(seen.grads):
            if self.takes[i] and i not in self._cleared:
                self.grads[i] = grad

    def _with_idle_turns(self, turns: list[Turn]) -> Iterator[Turn]:
        """A node that never passes anything back gets an empty turn, once its users are done."""
        inputs, root = self.graph.inputs, len(self.graph) - 1
        idle = {i for i in range(root + 1) if self.passes_back(i) and i not in self._written}
        awaited = Counter(j for i in (*idle, *(t.position for t in turns)) for j in set(inputs[i]))
        waiting = turns[::-1] + ([Turn(root, self.grads[root])] if root in idle else [])
        while waiting:
            yield (turn := waiting.pop())
            for j in sorted(set(inputs[turn.position])):
                awaited[j] -= 1
                if j in idle and not awaited[j]:
                    waiting.append(Turn(j, self.grads[j]))

    def _follow(self, turn: Turn) -> None:
        i, grads, upstream = turn.position, self.grads, turn.upstream
        inputs, slopes = self.graph.slopes(i)
        start, waiting = [grads[j] for j in inputs], self._waiting(turn, inputs)
        for write in turn.writes:
            if (j := write.position) is None or not self.takes[j]:
                continue
            if write.after == 0 and not write.adds and j >= i:  # zeroed after use, as in PyTorch
                self._cleared.add(j)
            else:
                grads[j] = write.after
        outcome = [grads[j] for j in inputs]
        step = Step(self.names, i, upstream, inputs, slopes, start, outcome, waiting)
        edges = [(i, k) for j in step.served for k in step.uses(j)]
        earlier = max((self._passed.get(edge, 0.0) for edge in edges), key=abs, default=0.0)
        self._passed |= dict.fromkeys(edges, upstream)
        # A node that is visited again may pass on just what it has gained since.
        if earlier:
            share = replace(step, upstream=upstream - earlier)
            slack = ROUNDING * max(map(abs, (*start, *outcome)))  # a sum may cancel to almost 0
            if all(abs(share.expected(j) - grads[j]) <= slack for j in step.served):
                step = share
        self.steps.append(step)

    def _waiting(self, turn: Turn, inputs: Sequence[int]) -> frozenset[int]:
        """The indices of the inputs left to other turns. A recursive pass serves one at a time."""
        i, now = turn.position, Counter(write.position for write in turn.writes)
        waiting: list[int] = []
        for j in set(inputs):
            places, total = [k for k, at in enumerate(inputs) if at == j], self._written[i][j]
            if total and not now[j]:
                waiting += places
            elif now[j] < len(places) and total and total % len(places) == 0:
                served = {(self._done[i, j] + n) % len(places) for n in range(now[j])}
                waiting += [k for n, k in enumerate(places) if n not in served]
            self._done[i, j] += now[j]
        return frozenset(waiting)


class OwnPass(FaultyPass):
    title = "Your code's backward pass, beside the right one"
    verb = "should gain"
    question = "By the chain rule, what should this step turn {} into?"
    headings = [*HEADINGS[:-1], "→ your code leaves"]
    has_one_cause = False

    def __init__(self, watched: Watched, seen: Observation) -> None:
        super().__init__(watched.names, right := watched.right, order=())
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
            self.unknowable = "The graph leaves an input out, so the right gradients are unknown."
        self.forward_fault = right.names.first_misfit(only_faults=True)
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
        return self.compares and _misses(grad, self.right.grads[i], self._noise[i])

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
        if not _misses(after, expected, noise):
            return ""
        terms = (f"{factor(step.upstream)} × {factor(step.locals[k])}" for k in own)
        working = " + ".join([numeral(before), *terms])
        op = printable(self.graph.ops[step.position]) or "this operation"
        text = (
            f"Going back through {op}, your code leaves {gradient(called(j))} at {numeral(after)}, "
            f"where the chain rule gives {working} = {numeral(expected)}."
        )
        if any(not _misses(after, step.contribution(k), noise) for k in own):
            return f"{text} What it held is thrown away, as happens with = in place of +=."
        if after == before:
            return f"{text} Nothing is passed back."
        if not _misses(after - before, sum(step.locals[k] for k in own), noise):
            return f"{text} The local derivative is not multiplied by upstream."
        if step.upstream:
            local = numeral((after - before) / step.upstream)
            return f"{text} That amounts to a local derivative of {local}."
        return text


def _misses(got: float, right: float, noise: float) -> bool:
    """True if `got` is off by more than rounding. If `right` is nan, any answer passes."""
    return not (math.isnan(right) or close(got, right, abs_tol=noise))
