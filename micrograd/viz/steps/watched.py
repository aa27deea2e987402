"""A pass that was observed in a class of your own, as steps."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from micrograd.graph.observing import Observation, Turn
from micrograd.viz.diagram.naming import Names
from micrograd.viz.steps.recording import Recording, Step
from micrograd.viz.text import differ

ROUNDING = 1e-5  # of a product; enough for a class that works in float32


class Watched(Recording):
    """The order and the results are the class's own, and the local derivatives the true ones."""

    def __init__(self, names: Names, seen: Observation) -> None:
        super().__init__(names, order=())
        root = len(self.graph) - 1
        self.grads[root] = self.start[root] = seen.seed or 0.0
        turns = [turn for turn in seen.turns if self.graph.inputs[turn.position]]
        self._written: dict[int, set[int | None]] = defaultdict(set)
        for turn in turns:
            self._written[turn.position].update(write.position for write in turn.writes)
        self._passed: dict[tuple[int, int], float] = {}  # the gradient last seen going down an edge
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
        waiting = turns[::-1] + [Turn(root, self.grads[root])] * (root in idle)
        while waiting:
            yield (turn := waiting.pop())
            for j in sorted(set(inputs[turn.position])):
                awaited[j] -= 1
                if j in idle and not awaited[j]:
                    waiting.append(Turn(j, self.grads[j]))

    def _follow(self, turn: Turn) -> None:
        i, grads, upstream = turn.position, self.grads, turn.upstream
        inputs, slopes = self.names.operations.slopes(i)
        start, now = [grads[j] for j in inputs], {write.position for write in turn.writes}
        for write in turn.writes:
            if (j := write.position) is None or not self.takes[j]:
                continue
            if write.after == 0 and not write.adds and j >= i:  # it is freed, as PyTorch does
                self._cleared.add(j)
            else:
                grads[j] = write.after
        # Recursion serves one input at a time, and may pass on only what is new.
        waiting = frozenset(j for j in inputs if j in self._written[i] and j not in now)
        outcome = [grads[j] for j in inputs]
        step = Step(self.names, self.takes, i, upstream, inputs, slopes, start, outcome, waiting)
        earlier = max((self._passed.get((i, j), 0.0) for j in step.served), key=abs, default=0.0)
        self._passed |= {(i, j): upstream for j in step.served}
        if earlier:
            share = replace(step, upstream=upstream - earlier)
            if not any(differ(share.expected(j), grads[j], ROUNDING) for j in step.served):
                step = share
        self.steps.append(step)
