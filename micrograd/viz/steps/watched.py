"""Turns the backward pass that was observed in a student's class into steps."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from micrograd.graph.readers.observing import Observation, Turn
from micrograd.viz.steps.flows import Step
from micrograd.viz.steps.passes import BackwardPass

ROUNDING = 1e-5  # the relative error allowed in a product, enough for a class that uses float32


class Watched(BackwardPass):
    """The order and the results are the class's own, and the local derivatives the true ones."""

    def __init__(self, right: BackwardPass, seen: Observation) -> None:
        super().__init__(right.names, order=())
        self.right, root = right, len(self.graph) - 1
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
