"""Reports on gradients that have gone wrong: where an inf or a nan first appears, and how much
gradient reaches each layer, which shows dead ReLUs and vanishing gradients."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from micrograd._support import messages
from micrograd.graph.readers.reading import Graph, Node, check_node, takes_gradient
from micrograd.viz.diagram.boxes import mean_size
from micrograd.viz.diagram.folding import Place, places_of
from micrograd.viz.diagram.naming import Parameter, parameters_of
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.steps.own_pass import backward_pass
from micrograd.viz.text import TextResult, aligned, numeral

VANISHING = 1e-3  # a gradient vanishes below this share of the last layer's mean size
FLAT = 0.1  # a curve is flat below this share of its steepest slope: for tanh, past |x| = 1.8
STEEPEST = {"tanh": 1.0, "sigmoid": 0.25}
BLUE, ORANGE = "#1668a8", "#c24a00"


@dataclass(repr=False)
class NonFinite(TextResult):
    node: Node  # the one whose value, or whose backward step, is the first not to be finite
    phase: str  # "forward" or "backward"
    message: str

    def __str__(self) -> str:
        return self.message


def first_non_finite(
    root: Node, *, names: Mapping[str, Any] | None = None, model: Any = None
) -> NonFinite | None:
    """The first inf or nan among the values, or else among the gradients. None if all is finite.

    >>> from micrograd import Value
    >>> first_non_finite(Value(1e200, label="x") * 1e200 - 1)
    Forward: v1 = x * 1e200 = 1e200 * 1e200 = inf, from finite inputs.
    """
    check_node(root, "first_non_finite")
    selection = Selection(Graph(root), names=names, model=model)
    graph, called, data = selection.graph, selection.names, selection.graph.data
    for i, x in enumerate(data):
        if math.isfinite(x):
            continue
        if graph.inputs[i]:
            message = f"{called.equality(i)}, from finite inputs."
        else:
            what = "a constant" if called.is_number(i) else called.definition(i)
            message = f"{what} is {numeral(x)} from the start."
            if graph.users[i]:
                message += f" It is an input of {called.definition(graph.users[i][0])}."
        return NonFinite(graph.nodes[i], "forward", f"Forward: {message}")
    recording = backward_pass(called)
    spoiled = {i for i, grad in enumerate(recording.grads) if not math.isfinite(grad)}
    for step in recording.steps:
        if spoiled.isdisjoint(step.inputs):
            continue
        for flow in step.flows:
            if not math.isfinite(flow.after):
                message = (
                    f"Backward: {called.definition(step.position)} makes {flow.name}.grad "
                    f"{numeral(flow.after)}. At {flow.name} = {numeral(data[flow.position])}, "
                    f"{flow.formula} is {numeral(flow.local)}, so it passes back "
                    f"{numeral(flow.upstream)} × {numeral.factor(flow.local)}."
                )
                return NonFinite(step.node, "backward", message)
    return None


@dataclass
class LayerGradient:
    name: str
    parameters: int
    size: float  # the mean of |grad| over its parameters
    zeros: int  # parameters whose gradient is exactly 0
    neurons: dict[str, float]  # the size for each neuron
    dead: list[str]  # neurons whose ReLU gave 0 for every example in the graph
    cut: bool = False  # the loss was not computed from any of its parameters
    saturated: float = 0.0  # the share of its tanh or sigmoid outputs where the curve is flat


class LayerGradients(list[LayerGradient]):
    """One entry for each layer, first to last. It prints as a table; `plot()` draws it."""

    def __repr__(self) -> str:
        rows = [["layer", "parameters", "mean |grad|", "zero grads", "dead ReLUs", ""]]
        for layer in self:
            dead = f"{len(layer.dead)} of {len(layer.neurons)}" if layer.dead else "0"
            zeros = f"{layer.zeros / layer.parameters:.0%}"
            cells = [f"{layer.parameters:,}", numeral(layer.size), zeros, dead, self._remark(layer)]
            rows.append([layer.name, *cells])
        return "\n".join(aligned(rows))

    def _remark(self, layer: LayerGradient) -> str:
        if layer.cut:
            return "← cut from the graph"
        if not math.isfinite(layer.size):
            return "← not finite"
        if 2 * len(layer.dead) >= len(layer.neurons):
            return "← dead ReLUs"
        if layer.saturated >= 0.5:
            return f"← saturated: {layer.saturated:.0%} of its outputs are where the curve is flat"
        if layer.size == 0:
            return "← no gradient"
        last = next(other for other in reversed(self) if not other.cut)
        return "← vanishing" if layer.size < VANISHING * last.size else ""

    def plot(self, ax: Any = None) -> Any:
        """A dot for each neuron and a line through the layers' means, on a log scale."""
        import matplotlib.pyplot as plt

        if ax is None:
            _, ax = plt.subplots(figsize=(max(6, 0.7 * len(self)), 3.8), layout="constrained")
        xs, sizes, silent = [], [], []
        for k, layer in enumerate(self):
            for n, size in enumerate(layer.neurons.values()):
                x = k + 0.7 * ((n + 0.5) / len(layer.neurons) - 0.5)
                if size == 0:
                    silent.append(x)
                elif math.isfinite(size):
                    xs.append(x)
                    sizes.append(size)
        ax.set_yscale("log")
        if not xs:  # with no dots, matplotlib cannot choose the limits
            ax.set_ylim(1e-3, 1)
        ax.plot(xs, sizes, ".", color=BLUE, alpha=0.6, label="neuron")
        ax.plot([layer.size or math.nan for layer in self], "_-", color="0.2", label="layer mean")
        if silent:  # a log scale has no zero, so these get a strip of their own along the bottom
            low, high = ax.get_ylim()
            ax.set_ylim(low * (low / high) ** 0.15, high)
            strip = {"transform": ax.get_xaxis_transform(), "label": "neuron with gradient 0"}
            ax.plot(silent, [0.04] * len(silent), "x", color=ORANGE, markersize=5, **strip)
        labels = [_tick_label(layer) for layer in self]
        ax.set_xticks(range(len(self)), labels, fontsize="small", parse_math=False)
        if sum(len(layer.name) for layer in self) > 60:
            plt.setp(ax.get_xticklabels(), rotation=35, ha="right", rotation_mode="anchor")
        ax.set_xlim(-0.6, len(self) - 0.4)
        ax.set(xlabel="layer", ylabel="mean |grad| of the parameters")
        ax.grid(axis="y", alpha=0.25)
        ax.legend(fontsize="small")
        return ax


def _tick_label(layer: LayerGradient) -> str:
    if layer.cut:
        return f"{layer.name}\ncut off"
    if layer.dead:
        return f"{layer.name}\n{len(layer.dead)} dead"
    return f"{layer.name}\nsaturated" if layer.saturated >= 0.5 else layer.name


def gradients_by_layer(loss: Node, model: Any) -> LayerGradients:
    """The size of ∂loss/∂parameter in each layer of `model`. No `.grad` changes."""
    check_node(loss, "gradients_by_layer(loss, model)")
    if not takes_gradient(loss):
        raise messages.no_gradient(loss)
    if model is None:
        raise TypeError("gradients_by_layer(loss, model) needs the model, got None.")
    selection = Selection(Graph(loss), model=model)
    graph, grads = selection.graph, backward_pass(selection.names).grads
    fires: dict[Place, bool] = {}
    finished: dict[str, int] = {}
    flat: dict[str, list[bool]] = defaultdict(list)
    for i, (node, place) in enumerate(zip(graph.nodes, places_of(graph, selection.parameters))):
        finished[place.layer] = i
        if graph.ops[i].lower() == "relu":
            fires[place] = fires.get(place, False) or node.data != 0
        if steepest := STEEPEST.get(graph.ops[i].lower()):
            flat[place.layer] += [slope < FLAT * steepest for slope in graph.records[i].slopes]
    grad_of = {id(node): grad for node, grad in zip(graph.nodes, grads)}
    layers: dict[str, list[Parameter]] = defaultdict(list)
    for parameter in parameters_of(model).values():
        if takes_gradient(parameter.node):
            layers[parameter.layer].append(parameter)
    # Layers in the order of the forward pass; one that is cut off keeps its place in the model.
    used = iter(sorted(filter(finished.__contains__, layers), key=finished.__getitem__))
    order = [next(used) if name in finished else name for name in layers]
    return LayerGradients(_measure(layers[name], grad_of, fires, flat[name]) for name in order)


def _measure(
    layer: list[Parameter], grad_of: dict[int, float], fires: dict[Place, bool], flat: list[bool]
) -> LayerGradient:
    name = layer[0].layer
    by_neuron: dict[str, list[float]] = defaultdict(list)
    for parameter in layer:
        by_neuron[parameter.neuron].append(grad_of.get(id(parameter.node), 0.0))
    grads = [grad for own in by_neuron.values() for grad in own]
    neurons = {neuron: mean_size(own, range(len(own))) for neuron, own in by_neuron.items()}
    dead = [neuron for neuron in neurons if not fires.get(Place(name, neuron), True)]
    cut = not any(id(parameter.node) in grad_of for parameter in layer)
    size = mean_size(grads, range(len(grads)))
    return LayerGradient(
        name, len(grads), size, grads.count(0), neurons, dead, cut, fmean(flat or [0])
    )
