"""One record for each node: all that drawing and stepping need to know, whatever its class.

Our Values remember their Op. For another class, it is the Op that fits the numbers, so the true
slopes never depend on the class's own rules.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from micrograd.calculus import is_hand_written
from micrograd.engine import Value
from micrograd.graph.readers import operations, rules, structure
from micrograd.graph.readers.comparing import roughly
from micrograd.graph.readers.structure import Node, is_node, number_of, takes_gradient
from micrograd.ops import Op

Positions = Mapping[int, int]  # of the nodes in their graph, by id()


class Misfit(NamedTuple):
    """A node does not hold what its operation gives."""

    name: str
    operands: Sequence[int]
    result: float  # the number that the node should hold
    cause: str
    is_fault: bool = False  # true if the class's forward formula is to blame


class Record(NamedTuple):
    node: Node
    name: str  # of its operation; empty for a leaf, and if it cannot be told
    op: Op | None  # the operation, if it is known well enough to run it again
    operands: Sequence[int]  # positions in the graph, in the order in which `op` takes them
    numbers: Sequence[float]  # the result, the operands, then any constant that has no node
    takes_gradient: bool
    is_leaf: bool  # a result of detach() or no_grad() has no operands, but is no leaf
    # The rest is for nodes with a hand-written rule.
    inferred: Sequence[float] | None = None  # their slopes
    trusted: bool = False  # the true slopes cannot be had, so these are the class's own
    leaves_out: bool = False  # its rule passes a gradient to a node that it does not list
    misfit: Misfit | None = None

    @property
    def slopes(self) -> Sequence[float]:
        """The true ∂node/∂operand for each operand."""
        return self.node._local_derivatives() if self.inferred is None else self.inferred


def rule_of(node: Node) -> Op | None:
    """The Op that gives the node's derivatives; None if they are hand-written."""
    return node._rule if isinstance(node, Value) and not is_hand_written(node) else None


def read(node: Node, listed: Sequence[int], nodes: Sequence[Node], at: Positions) -> Record:
    """The record of a node whose inputs are at the positions `listed` among `nodes`."""
    if rule := rule_of(node):
        return Record(node, node._op, rule, listed, node._numbers, node.requires_grad, False)
    if listed:
        return _hand_written(node, [nodes[j] for j in listed], at)
    name = "" if structure.is_leaf(node) else node._op
    return Record(node, name, None, (), (number_of(node),), takes_gradient(node), not name, ())


def _hand_written(node: Node, inputs: Sequence[Node], at: Positions) -> Record:
    fits, out = operations.identify(node, inputs), number_of(node)
    names = {fit.name for fit in fits}
    name = operations.recorded_name(node) or (fits[0].name if len(names) == 1 else "")
    op, operands, slopes = None, list({id(x): x for x in inputs}.values()), None
    if fits and all(all(map(roughly, fits[0].slopes, fit.slopes)) for fit in fits):
        slopes = list(fits[0].slopes)
        if len(names) == 1 and (op := fits[0].op):
            operands = list(fits[0].operands)
    positions = [at[id(x)] for x in operands if is_node(x)]
    numbers = [number_of(x) if is_node(x) else x for x in operands]
    if op:
        slopes = list(op.derivatives(fits[0].result, *numbers)[: len(positions)])
    leaves_out = bool(rules.unlisted_inputs(node, inputs))
    trusted = slopes is None or leaves_out
    slopes = slopes or operations.claimed_or_none(node, inputs) or [math.nan] * len(positions)
    misfit = None if fits else _misfit(node, inputs, at)
    return Record(
        node, name, op, positions, (out, *numbers), takes_gradient(node), False,
        slopes, trusted, leaves_out, misfit,
    )  # fmt: skip


def _misfit(node: Node, inputs: Sequence[Node], at: Positions) -> Misfit | None:
    """Why no operation fits the node, if that can be told."""

    def misfit(by: operations.Candidate, cause: str, is_fault: bool = False) -> Misfit:
        operands = [at[id(x)] for x in by.operands if is_node(x)]
        return Misfit(by.name, operands, by.result, cause, is_fault)

    made, name, out = operations.maker(node, inputs), operations.plain_name(node), number_of(node)
    if made and not roughly(made.result, out):
        return misfit(made, f"The forward rule of {made.name} is wrong.", True)
    named = list(operations.candidates(node, name, inputs)) if name else []
    if len({x.name for x in named}) != 1 or any(roughly(x.result, out) for x in named):
        return None
    cause = "Its forward rule is wrong, or a .data has changed."
    if made:
        cause = f"It was made by {made.name}, and records the wrong name."
    elif not isinstance(node, Value) and operations.remade(node, named[0]):
        cause = "A .data has changed since the forward pass: run that again."
    return misfit(named[0], cause)
