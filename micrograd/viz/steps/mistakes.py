"""The three classic ways to get the backward pass wrong, replayed beside the right one."""

from collections.abc import Callable, Iterator
from itertools import islice

from micrograd.viz.steps.recording import Recording
from micrograd.viz.steps.replay import Called, Replay, gradient
from micrograd.viz.text import differ, numeral

EXTRA_STEPS = 200  # how far recursion may run beyond the length of the right pass


class Overwrite(Replay):
    title = "Mistake: grad = … in place of grad += …"
    verb, overwrites = "is set to", True

    def __init__(self, right: Recording) -> None:
        super().__init__(Recording(right.names, overwrite=True), right)

    def fault(self, k: int, called: Called) -> str:
        for flow in self.wrong.steps[k].flows:
            if differ(flow.after, total := flow.before + flow.contribution):
                return (
                    f"Writing = throws away the {numeral(flow.before)} that "
                    f"{gradient(called(flow.position))} held, so it becomes "
                    f"{numeral(flow.after)} and not {numeral(total)}."
                )
        return ""


class Unsorted(Replay):
    title = "Mistake: plain recursion in place of a topological sort"

    def __init__(self, right: Recording) -> None:
        cap = len(right.steps) + EXTRA_STEPS
        super().__init__(Recording(right.names, islice(_recursion(right), cap)), right)
        if (needed := _calls(right)) > cap:
            self.cut_short = (
                f"Stopped after {cap:,} steps, so the gradients are unfinished. Recursion needs "
                f"{numeral(needed)} steps here, and the sorted pass {len(right.steps):,}."
            )

    def fault(self, k: int, called: Called) -> str:
        return self._out_of_turn(k, called)


class Stale(Replay):
    title = "Mistake: the gradients of the last pass were never zeroed"

    def __init__(self, right: Recording) -> None:
        inputs = right.graph.inputs  # a training loop builds new inner nodes, but keeps its leaves
        left = {i: grad for i, grad in enumerate(right.grads) if grad and not inputs[i]}
        super().__init__(Recording(right.names, start=left), right)

    def fault(self, k: int, called: Called) -> str:
        for flow in self.wrong.steps[k].flows:
            if left := self.wrong.start.get(flow.position):
                return (
                    f"{gradient(called(flow.position), capital=True)} still holds {numeral(left)} "
                    f"from the last pass, so it becomes {numeral(flow.after)} and not "
                    f"{numeral(flow.after - left)}."
                )
        return ""


MISTAKES: dict[str, Callable[[Recording], Replay]] = {
    "overwrite": Overwrite,
    "unsorted": Unsorted,
    "stale": Stale,
}


def _recursion(right: Recording) -> Iterator[int]:
    """The order if each node passes its gradient back, and then has each input do the same."""
    stack = [len(right.graph) - 1]
    while stack:
        i = stack.pop()
        if right.passes_back(i):
            yield i
            stack += reversed(right.graph.inputs[i])


def _calls(right: Recording) -> float:
    calls: list[float] = []
    for i, inputs in enumerate(right.graph.inputs):
        calls.append(1 + sum(calls[j] for j in inputs) if right.passes_back(i) else 0.0)
    return calls[-1]
