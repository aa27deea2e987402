"""Once every rule is right: checking the gradient that `backward()` gives, and naming the cause."""

import math

from micrograd.graph.function_check.finite_differences import Slope, disproof, slope_between
from micrograd.graph.function_check.subject import GradientError, Nudge, Nudges, Subject
from micrograd.graph.readers import records, rules, sweep, watching
from micrograd.graph.readers.structure import Node, backward_of, number_of, takes_gradient

WRONG_PASS = (
    "Every local derivative is right, but backward() is wrong. It must set the result's grad to 1, "
    "then visit each node once, in reverse topological order, and add upstream × local to each "
    "input. check_engine names the slip."
)


class Totals:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.by_rules = sweep.gradients(subject.graph, slopes_of=subject.rules.__getitem__)
        self.by_backward = self._by_backward()

    def check(self, x: Node, nudges: Nudges) -> None:
        subject = self.subject
        y, in_order = subject.data[-1], self.by_rules.get(subject.graph.index.get(id(x), -1), 0.0)
        got = self.by_backward.get(id(x), in_order)
        size = sum(abs(g * subject.data[i]) for i, g in self.by_rules.items() if math.isfinite(g))
        weight = subject.weight(y, size)

        def sides(h: float) -> list[Slope]:
            runs = nudges(h)
            return [s for n in runs for s in slope_between(y, n.result - y, n.step, got, weight)]

        if not (found := disproof(sides, number_of(x), subject.rtol)):
            return
        expected, nudge = found[1].measured, nudges(found[0])[0]
        numbers = f"For {subject.name(x)}: expected {expected:.6g}, got {got:.6g}."
        if not (math.isclose(in_order, got, rel_tol=subject.rtol) or math.isnan(in_order)):
            raise GradientError(f"{WRONG_PASS} {numbers}", subject.y, expected, got)
        if (node := self._cut(x, nudge, expected - got)) is not None:
            cause = (
                f"The graph is cut at {subject.name(node)}: it depends on {subject.name(x)} but "
                "has no inputs. Look for .data, detach(), no_grad() or inputs left unrecorded."
            )
            raise GradientError(f"{cause} {numbers}", node, expected, got)
        if not nudge.moves or math.isnan(got):  # if not, two kinks meet: relu(x) − relu(−x) at 0
            raise GradientError(f"The gradient is wrong. {numbers}", x, expected, got)

    def _cut(self, x: Node, nudge: Nudge, shortfall: float) -> Node:
        """The leaf that moves with x, and so explains most of the shortfall; or None."""
        graph = self.subject.graph
        leaks = [
            (self.by_rules[i] * move / nudge.step if self._is_visible(i) else shortfall, i)
            for i, move in enumerate(nudge.moves)
            if move and not graph.inputs[i] and graph.nodes[i] is not x
        ]
        if abs(sum(leak for leak, _ in leaks)) > abs(shortfall) / 2:
            return graph.nodes[max(leaks, key=lambda leak: abs(leak[0]))[1]]
        return None

    def _is_visible(self, i: int) -> bool:
        """False for a constant in a hand-written rule, which need not give it a gradient."""
        nodes, users = self.subject.nodes, self.subject.graph.users[i]
        return takes_gradient(nodes[i]) or all(records.rule_of(nodes[j]) for j in users)

    def _by_backward(self) -> dict[int, float]:
        """The gradient of each input, by id, from the class's own `backward()` if it has one."""
        y, inputs = self.subject.y, self.subject.inputs
        if not (backward := backward_of(y)):
            return {}
        nodes = [*self.subject.nodes, *inputs]
        with watching.undone(nodes), watching.containers_kept(nodes):
            rules.clear_gradients(nodes)
            if takes_gradient(y):
                backward()
            return {id(x): rules.gradient_of(x) for x in inputs}
