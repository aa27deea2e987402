"""The three classic ways to get the backward pass wrong, replayed beside the right one."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from micrograd.viz.steps.recording import Recording, Step
from micrograd.viz.text import differ, numeral

MISTAKES = {
    "overwrite": "Mistake: grad = … in place of grad += …",
    "unsorted": "Mistake: plain recursion in place of a topological sort",
    "stale": "Mistake: the gradients of the last pass were never zeroed",
}
EXTRA_STEPS = 200  # how far recursion may run beyond the length of the right pass


@dataclass
class Replay:
    mistake: str
    wrong: Recording
    right: Recording
    first_wrong: int | None = None
    reason: str = ""  # what goes wrong at that step
    cut_short: str = ""  # says so if the recursion was capped

    def is_wrong(self, i: int) -> bool:
        return differ(self.wrong.grads[i], self.right.grads[i])

    def verdict(self) -> str:
        if self.cut_short:
            return self.cut_short
        names, graph = self.right.names, self.right.graph
        wrong = sorted(
            filter(self.is_wrong, range(len(graph))), key=lambda i: bool(graph.inputs[i])
        )
        if not wrong:
            return "Every gradient comes out right: this graph hides the mistake."
        examples = "; ".join(
            f"{names[i]}.grad is {numeral(self.wrong.grads[i])} and should be "
            f"{numeral(self.right.grads[i])}"
            for i in wrong[:3]
        )
        return examples + (f"; {len(wrong) - 3:,} more are wrong." if len(wrong) > 3 else ".")


def replay(right: Recording, mistake: str) -> Replay:
    names, graph = right.names, right.graph
    cut_short = ""
    if mistake == "overwrite":
        wrong = Recording(names, overwrite=True)
    elif mistake == "stale":  # a training loop builds new inner nodes, but keeps its leaves
        left = {i: grad for i, grad in enumerate(right.grads) if grad and not graph.inputs[i]}
        wrong = Recording(names, start=left)
    else:
        cap = len(right.steps) + EXTRA_STEPS
        wrong = Recording(names, islice(_recursion(right), cap))
        if (needed := _calls(right)) > cap:
            cut_short = (
                f"Stopped after {cap:,} steps, so the gradients are unfinished. Recursion needs "
                f"{numeral(needed)} steps here, and the sorted pass {len(right.steps):,}."
            )
    result = Replay(mistake, wrong, right, cut_short=cut_short)
    proper = {step.position: step for step in right.steps}
    done: set[int] = set()
    for k, step in enumerate(wrong.steps):
        if reason := _fault(mistake, step, proper[step.position], step.position in done):
            result.first_wrong, result.reason = k, reason
            break
        done.add(step.position)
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


def _fault(mistake: str, step: Step, proper: Step, repeated: bool) -> str:
    if mistake == "unsorted":
        if differ(step.upstream, proper.upstream):
            return (
                f"{step.name} passes its gradient on too early: it holds {numeral(step.upstream)} "
                f"so far, and the whole is {numeral(proper.upstream)}. A topological sort makes "
                f"it wait for every node that uses it."
            )
        if repeated and any(flow.contribution for flow in step.flows):
            return f"{step.name} passes its gradient on a second time, so it is counted twice."
        return ""
    for flow, right in zip(step.flows, proper.flows):
        if differ(flow.after, right.after):
            if mistake == "overwrite":
                cause = (
                    f"Writing = throws away the {numeral(flow.before)} that {flow.name}.grad held"
                )
            else:
                cause = f"{flow.name}.grad still holds {numeral(flow.before)} from the last pass"
            return f"{cause}, so it becomes {numeral(flow.after)} and not {numeral(right.after)}."
    return ""
