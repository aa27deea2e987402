"""The three classic ways to get the backward pass wrong, replayed beside the right one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from micrograd.viz.steps.recording import Recording
from micrograd.viz.text import differ, numeral

MISTAKES = {
    "overwrite": "Mistake: grad = … in place of grad += …",
    "unsorted": "Mistake: plain recursion in place of a topological sort",
    "stale": "Mistake: the gradients of the last pass were never zeroed",
}
EXTRA_STEPS = 200  # how far recursion may run beyond the length of the right pass


Called = Callable[[int], str]  # what to call a node, given its number


@dataclass
class Replay:
    """A wrong pass beside the right one."""

    mistake: str
    wrong: Recording
    right: Recording
    cut_short: str = ""  # says so if the recursion was capped

    @property
    def title(self) -> str:
        return MISTAKES[self.mistake]

    @property
    def verb(self) -> str:
        """What happens to an input's gradient, before the words "upstream × local"."""
        return "is set to" if self.mistake == "overwrite" else "gains"

    def is_wrong(self, i: int, grad: float) -> bool:
        return differ(grad, self.right.grads[i])

    @cached_property
    def first_wrong(self) -> int | None:
        called = self.right.names.__getitem__
        return next((k for k in range(len(self.wrong.steps)) if self.fault(k, called)), None)

    def first_fault(self, called: Called) -> str:
        return "" if self.first_wrong is None else self.fault(self.first_wrong, called)

    def fault(self, k: int, called: Called) -> str:
        """What step `k` itself does wrong, if anything."""
        step = self.wrong.steps[k]
        if self.mistake == "unsorted":
            return self._out_of_turn(k, called)
        for flow in step.flows:
            held, after = numeral(flow.before), numeral(flow.after)
            gradient = _gradient(called(flow.position))
            if self.mistake == "overwrite" and differ(flow.after, flow.before + flow.contribution):
                return (
                    f"Writing = throws away the {held} that {gradient} held, so it becomes "
                    f"{after} and not {numeral(flow.before + flow.contribution)}."
                )
            if self.mistake == "stale" and flow.position in self.wrong.start:
                left = self.wrong.start[flow.position]
                gradient = _gradient(called(flow.position), capital=True)
                return (
                    f"{gradient} still holds {numeral(left)} from the last pass, so it becomes "
                    f"{after} and not {numeral(flow.after - left)}."
                )
        return ""

    @cached_property
    def _first_turn(self) -> dict[int, int]:
        return {step.position: k for k, step in reversed(list(enumerate(self.wrong.steps)))}

    def _out_of_turn(self, k: int, called: Called) -> str:
        step = self.wrong.steps[k]
        name, whole = called(step.position), self.wrong.grads[step.position]
        if self._first_turn[step.position] < k:
            if any(flow.contribution for flow in step.flows):
                return f"The gradient of {name} is passed on again, so it is counted twice."
        elif differ(step.upstream, whole) and self.is_wrong(step.position, step.upstream):
            return (
                f"The gradient of {name} is passed on too early: it holds {numeral(step.upstream)} "
                f"so far, and the whole is {numeral(self.right.grads[step.position])}. A "
                "topological sort makes it wait for every node that uses it."
            )
        return ""

    def verdict(self, called: Called, is_seen: Callable[[int], bool] = lambda i: True) -> str:
        if self.cut_short:
            return self.cut_short
        graph, grads = self.right.graph, self.wrong.grads
        wrong = [i for i, grad in enumerate(grads) if self.is_wrong(i, grad)]
        if not wrong:
            return "Every gradient comes out right: this graph hides the mistake."
        wrong.sort(key=lambda i: (not is_seen(i), bool(graph.inputs[i])))
        examples = "; ".join(
            f"{_gradient(called(i), capital=i == wrong[0])} is {numeral(grads[i])} and should be "
            f"{numeral(self.right.grads[i])}"
            for i in wrong[:3]
        )
        return examples + (f"; {len(wrong) - 3:,} more are wrong." if len(wrong) > 3 else ".")


def _gradient(name: str, capital: bool = False) -> str:
    """`x.grad`, where that reads well."""
    return f"{'The' if capital else 'the'} gradient of {name}" if " " in name else f"{name}.grad"


def replay(right: Recording, mistake: str) -> Replay:
    names, graph = right.names, right.graph
    if mistake == "overwrite":
        return Replay(mistake, Recording(names, overwrite=True), right)
    if mistake == "stale":  # a training loop builds new inner nodes, but keeps its leaves
        left = {i: grad for i, grad in enumerate(right.grads) if grad and not graph.inputs[i]}
        return Replay(mistake, Recording(names, start=left), right)
    cap = len(right.steps) + EXTRA_STEPS
    result = Replay(mistake, Recording(names, islice(_recursion(right), cap)), right)
    if (needed := _calls(right)) > cap:
        result.cut_short = (
            f"Stopped after {cap:,} steps, so the gradients are unfinished. Recursion needs "
            f"{numeral(needed)} steps here, and the sorted pass {len(right.steps):,}."
        )
    return result


def _recursion(right: Recording) -> Iterator[int]:
    """The order of `def backward(node): node._backward(); for x in node._prev: backward(x)`."""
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
