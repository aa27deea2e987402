"""The three classic ways to get the backward pass wrong, replayed beside the right one."""

from collections.abc import Callable, Iterator
from itertools import islice

from micrograd.graph.readers.comparing import close
from micrograd.viz.steps.passes import BackwardPass, Called, FaultyPass, gradient

EXTRA_STEPS = 200  # how far recursion may run beyond the length of the right pass


class Overwrite(FaultyPass):
    title = "Mistake: grad = … in place of grad += …"
    verb, overwrites = "is set to", True

    def fault(self, k: int, called: Called) -> str:
        numeral = self.names.numeral
        for flow in self.steps[k].flows:
            if not close(flow.after, total := flow.before + flow.contribution):
                return (
                    f"Writing = throws away the {numeral(flow.before)} that "
                    f"{gradient(called(flow.position))} held, so it becomes "
                    f"{numeral(flow.after)} and not {numeral(total)}."
                )
        return ""


class Unsorted(FaultyPass):
    title = "Mistake: plain recursion in place of a topological sort"

    def __init__(self, right: BackwardPass) -> None:
        cap = len(right.steps) + EXTRA_STEPS
        super().__init__(right, islice(_recursion(right), cap))
        if (needed := _calls(right)) > cap:
            self.cut_short = (
                f"Stopped after {cap:,} steps, so the gradients are unfinished. Recursion needs "
                f"{self.names.numeral(needed)} steps here, and the sorted pass "
                f"{len(right.steps):,}."
            )


class Stale(FaultyPass):
    title = "Mistake: the gradients of the last pass were never zeroed"

    def __init__(self, right: BackwardPass) -> None:
        inputs = right.graph.inputs  # a training loop builds new inner nodes, but keeps its leaves
        left = {i: grad for i, grad in enumerate(right.grads) if grad and not inputs[i]}
        super().__init__(right, start=left)

    def fault(self, k: int, called: Called) -> str:
        numeral = self.names.numeral
        for flow in self.steps[k].flows:
            if left := self.start.get(flow.position):
                return (
                    f"{gradient(called(flow.position), capital=True)} still holds {numeral(left)} "
                    f"from the last pass, so it becomes {numeral(flow.after)} and not "
                    f"{numeral(flow.after - left)}."
                )
        return ""


MISTAKES: dict[str, Callable[[BackwardPass], FaultyPass]] = {
    "overwrite": Overwrite,
    "unsorted": Unsorted,
    "stale": Stale,
}


def _recursion(right: BackwardPass) -> Iterator[int]:
    """The order if each node passes its gradient back, and then has each input do the same."""
    stack = [len(right.graph) - 1]
    while stack:
        i = stack.pop()
        if right.passes_back(i):
            yield i
            stack += reversed(right.graph.inputs[i])


def _calls(right: BackwardPass) -> float:
    calls: list[float] = []
    for i, inputs in enumerate(right.graph.inputs):
        calls.append(1 + sum(calls[j] for j in inputs) if right.passes_back(i) else 0.0)
    return calls[-1]
