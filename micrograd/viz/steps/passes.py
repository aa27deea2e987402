"""The backward pass as data: the right one, and the three classic mistakes replayed beside it."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property
from itertools import islice

from micrograd.graph.readers.comparing import close
from micrograd.graph.readers.sweep import sweep
from micrograd.viz.diagram.naming import Names
from micrograd.viz.steps.flows import HEADINGS, ChainRule, Step, summed

EXTRA_STEPS = 200  # how far recursion may run beyond the length of the right pass

Called = Callable[[int], str]  # what to call a node, given its number


class BackwardPass:
    """Run the nodes in `order`, from the gradients in `start`. By default, the right pass."""

    title = ""  # says what is wrong with it
    verb = "gains"  # what happens to an input, before the words "upstream × local"
    question = "What is {} after this step?"
    headings = HEADINGS
    compares = False  # the right gradients are shown beside its own
    overwrites = False
    has_one_cause = True  # all wrong steps share a cause, so only the first gets an alert
    cut_short = ""  # if the pass did not reach its end, why not
    unknowable = ""  # if the right gradients cannot be had, why not
    forward_fault = ""  # a wrong number in the forward pass, which comes before any other fault

    def __init__(
        self,
        names: Names,
        right: "BackwardPass | None" = None,  # unless it is this one
        order: Iterable[int] | None = None,
        start: dict[int, float] | None = None,
    ) -> None:
        self.names, self.graph, self.right = names, names.graph, right or self
        self.takes = [record.takes_gradient for record in self.graph.records]
        self.start = {**(start or {}), len(self.graph) - 1: 1.0}
        self.steps: list[Step] = []
        if order is None:
            order = filter(self.passes_back, reversed(range(len(self.graph))))
        grads = self.starting_grads()
        for i, (inputs, slopes), before in sweep(order, self.graph.slopes, grads):
            self.steps.append(step := Step(names, i, grads[i], inputs, slopes, before))
            if self.overwrites:
                for k, j in enumerate(inputs):
                    grads[j] = step.contribution(k)
                step.outcome, step.overwrites = [grads[j] for j in inputs], True
        self.grads = [grad if takes else 0.0 for grad, takes in zip(grads, self.takes)]

    def starting_grads(self) -> list[float]:
        return [self.start.get(i, 0.0) for i in range(len(self.graph))]

    def passes_back(self, i: int) -> bool:
        return self.takes[i] and bool(self.graph.inputs[i])

    def chain_rules(self, wanted: Container[int]) -> dict[int, ChainRule]:
        """The gradient of each of the `wanted` nodes, as a sum over the nodes that use it."""
        sums = {i: ChainRule([], [], x, []) for i, x in enumerate(self.grads) if i in wanted}
        for step in self.steps:
            for flow in step.flows if any(j in sums for j in step.inputs) else ():
                if flow.position in sums:
                    sums[flow.position].users.append(step)
                    sums[flow.position].flows.append(flow)
        names, slope, root = self.names, self.names.derivative, len(self.graph) - 1
        for i, rule in sums.items():
            left = slope(root, i)
            if not self.takes[i]:
                rule.lines = [f"{names[i]} is a constant here: it takes no gradient."]
            elif i == root:
                rule.lines = [f"{left} = 1, because {names[i]} changes exactly as fast as itself."]
            else:
                users = [step.position for step in rule.users]
                symbols = [f"{slope(root, user)} · {slope(user, i)}" for user in users]
                rule.lines = summed(names.numeral, left, symbols, rule.flows, rule.total)
        return sums

    def is_wrong(self, i: int, grad: float) -> bool:
        return self.compares and not close(grad, self.right.grads[i])

    def fault(self, k: int, called: Called) -> str:
        """What step `k` itself does wrong, if anything."""
        return ""

    @cached_property
    def first_wrong(self) -> int | None:
        called = self.names.__getitem__
        return next((k for k in range(len(self.steps)) if self.fault(k, called)), None)

    def first_fault(self, called: Called) -> str:
        return "" if self.first_wrong is None else self.fault(self.first_wrong, called)

    def upstream(self, step: Step) -> str:
        """A sentence that says what the step passes back."""
        upstream = self.names.numeral(step.upstream)
        if not close(step.upstream, self.grads[step.position], rel_tol=0):
            return f"Upstream is {upstream}, a part of the gradient of {step.name}."
        held = self.names.derivative(len(self.graph) - 1, step.position)
        return f"Upstream is {held} = {upstream}."

    def remarks(self, called: Called, is_seen: Callable[[int], bool] = lambda i: True) -> list[str]:
        """What to say at its end, if it is not simply right."""
        return self.names.unchecked()


class FaultyPass(BackwardPass):
    """What differs from the right pass, and where that began."""

    question = "With the mistake, what does {} hold after this step?"
    compares = True

    @cached_property
    def wrong_nodes(self) -> list[int]:
        return [i for i, grad in enumerate(self.grads) if self.is_wrong(i, grad)]

    def upstream(self, step: Step) -> str:
        return f"Upstream, from {gradient(step.name)}, is {self.names.numeral(step.upstream)}."

    def remarks(self, called: Called, is_seen: Callable[[int], bool] = lambda i: True) -> list[str]:
        if self.unknowable:
            return [self.unknowable if self.forward_fault else self.cut_short or self.unknowable]
        return [self.cut_short or self._verdict(called, is_seen), *self.names.unchecked()]

    def _verdict(self, called: Called, is_seen: Callable[[int], bool]) -> str:
        numeral, inputs = self.names.numeral, self.graph.inputs
        wrong = sorted(self.wrong_nodes, key=lambda i: (not is_seen(i), bool(inputs[i])))
        if not wrong:
            return "Every gradient comes out right: this graph hides the mistake."
        examples = "; ".join(
            f"{gradient(called(i), capital=i == wrong[0])} is {numeral(self.grads[i])} and should "
            f"be {numeral(self.right.grads[i])}"
            for i in wrong[:3]
        )
        return examples + (f"; {len(wrong):,} are wrong in all." if len(wrong) > 3 else ".")

    @cached_property
    def _turns(self) -> dict[tuple[int, int], list[int]]:
        """For each edge, from a node to an input, the steps that pass something along it."""
        turns = defaultdict(list)
        for k, step in enumerate(self.steps):
            for j in step.served:
                turns[step.position, j].append(k)
        return turns

    def fault(self, k: int, called: Called) -> str:
        """A node may pass its gradient on in shares, but they must add up to the whole."""
        steps, step, numeral = self.steps, self.steps[k], self.names.numeral
        i, whole = step.position, self.grads[step.position]
        subject = gradient(called(i), capital=True)
        for j in step.served:
            place = step.uses(j)[0]
            turns = [t for t in self._turns[i, j] if place not in steps[t].waiting]
            if len(turns) > 1 and close(sum(steps[t].upstream for t in turns), whole, 1e-5):
                continue
            if self.is_wrong(i, step.upstream) and any(
                self._turns.get((user, i), [0])[-1] > k for user in self.graph.users[i]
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

    def __init__(self, names: Names, right: BackwardPass) -> None:
        cap = len(right.steps) + EXTRA_STEPS
        super().__init__(names, right, islice(_recursion(right), cap))
        if (needed := _calls(right)) > cap:
            self.cut_short = (
                f"Stopped after {cap:,} steps, so the gradients are unfinished. Recursion needs "
                f"{self.names.numeral(needed)} steps here, and the sorted pass "
                f"{len(right.steps):,}."
            )


class Stale(FaultyPass):
    title = "Mistake: the gradients of the last pass were never zeroed"

    def __init__(self, names: Names, right: BackwardPass) -> None:
        inputs = right.graph.inputs  # a training loop builds new inner nodes, but keeps its leaves
        left = {i: grad for i, grad in enumerate(right.grads) if grad and not inputs[i]}
        super().__init__(names, right, start=left)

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


MISTAKES = {"overwrite": Overwrite, "unsorted": Unsorted, "stale": Stale}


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
