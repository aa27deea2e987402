"""A backward pass that may be wrong, beside the right one: what differs, and where that began."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from micrograd.viz.steps.recording import HEADINGS, Recording
from micrograd.viz.text import differ, numeral

Called = Callable[[int], str]  # what to call a node, given its number


class Replay(ABC):
    title: str
    verb = "gains"  # what happens to an input, before the words "upstream × local"
    question = "With the mistake, what does {} hold after this step?"
    headings = HEADINGS
    overwrites = False
    cut_short = ""  # if the pass did not reach its end, why not
    unknowable = ""  # if the right gradients cannot be had, why not
    forward_fault = ""  # a wrong number in the forward pass, which comes before any other fault

    def __init__(self, wrong: Recording, right: Recording) -> None:
        self.wrong, self.right = wrong, right

    @abstractmethod
    def fault(self, k: int, called: Called) -> str:
        """What step `k` itself does wrong, if anything."""

    def is_wrong(self, i: int, grad: float) -> bool:
        return differ(grad, self.right.grads[i])

    @cached_property
    def wrong_nodes(self) -> list[int]:
        return [i for i, grad in enumerate(self.wrong.grads) if self.is_wrong(i, grad)]

    @cached_property
    def first_wrong(self) -> int | None:
        called = self.right.names.__getitem__
        return next((k for k in range(len(self.wrong.steps)) if self.fault(k, called)), None)

    def first_fault(self, called: Called) -> str:
        return "" if self.first_wrong is None else self.fault(self.first_wrong, called)

    def verdict(self, called: Called, is_seen: Callable[[int], bool] = lambda i: True) -> str:
        if self.cut_short or self.unknowable:
            return self.unknowable if self.forward_fault else self.cut_short or self.unknowable
        graph, grads = self.right.graph, self.wrong.grads
        wrong = sorted(self.wrong_nodes, key=lambda i: (not is_seen(i), bool(graph.inputs[i])))
        if not wrong:
            return "Every gradient comes out right: this graph hides the mistake."
        examples = "; ".join(
            f"{gradient(called(i), capital=i == wrong[0])} is {numeral(grads[i])} and should be "
            f"{numeral(self.right.grads[i])}"
            for i in wrong[:3]
        )
        return examples + (f"; {len(wrong):,} are wrong in all." if len(wrong) > 3 else ".")

    @cached_property
    def _turns(self) -> dict[tuple[int, int], list[int]]:
        """For each edge, from a node to an input, the steps that pass something along it."""
        turns = defaultdict(list)
        for k, step in enumerate(self.wrong.steps):
            for j in step.served:
                turns[step.position, j].append(k)
        return turns

    def _out_of_turn(self, k: int, called: Called) -> str:
        """A node may pass its gradient on in shares, but they must add up to the whole."""
        steps, step = self.wrong.steps, self.wrong.steps[k]
        i, whole = step.position, self.wrong.grads[step.position]
        subject = gradient(called(i), capital=True)
        for j in step.served:
            place = step.uses(j)[0]
            turns = [t for t in self._turns[i, j] if place not in steps[t].waiting]
            if len(turns) > 1 and not differ(sum(steps[t].upstream for t in turns), whole, 1e-5):
                continue
            users = self.right.graph.users[i]
            if self.is_wrong(i, step.upstream) and any(
                self._turns.get((user, i), [0])[-1] > k for user in users
            ):
                return (
                    f"{subject} is passed on too early: it holds {numeral(step.upstream)} so far, "
                    f"and the whole is {numeral(self.right.grads[i])}. It must wait for every node "
                    "that uses it, as it does in reversed topological order."
                )
            if turns[0] < k and any(gain for _, gain in step.gains()):
                return f"{subject} is passed on again, so it is counted twice."
        return ""


def gradient(name: str, capital: bool = False) -> str:
    """`x.grad`, where that reads well."""
    return f"{'The' if capital else 'the'} gradient of {name}" if " " in name else f"{name}.grad"
