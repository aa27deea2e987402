"""Where to find what stored pickles name under a module that has since moved."""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

_POOLS = "MaxPool1d", "MaxPool2d", "AvgPool1d", "AvgPool2d"
_MOVED = {  # the old module: its place now, and the names from it that a pickle may hold
    "compiler.function": ("compiler.jit", {"Compiled"}),
    "compiler.guards": ("compiler.tracing.tracer", {"Traced"}),
    "compiler.tracing.guards": ("compiler.tracing.tracer", {"Traced"}),
    "data": ("training.datum", {"Datum"}),
    "descent": ("training.descent", {"Descent"}),
    "graph.reading": ("graph.readers.reading", {"Graph"}),
    "graph.records": ("graph.readers.records", {"Misfit", "Record"}),
    "nn.cells": ("nn.recurrent", {"Cell", "RNNCell", "LSTMCell", "GRUCell"}),
    "nn.pooling": ("nn.conv", {*_POOLS, "_larger", "_ties_go_first"}),
    "nn.transformer": ("nn.attention", {"TransformerEncoderLayer"}),
    "pickling": ("_support.pickling", {"_refuse"}),
    "viz.diagram.parameters": ("viz.diagram.naming", {"Parameter"}),
    "viz.diagnosis.layer_gradients": ("viz.diagnosis", {"LayerGradient", "LayerGradients"}),
    "viz.diagnosis.non_finite": ("viz.diagnosis", {"NonFinite"}),
    "training.patience": ("training.monitors", {"Bookmark"}),
    "training.targets": ("training.datum", {"Whole", "Floats"}),
    "viz.steps.chain_rule": ("viz.steps.flows", {"ChainRule"}),
    "viz.steps.folded_timeline": ("viz.steps.backward_timeline", {"FoldedTimeline"}),
    "viz.steps.mistakes": ("viz.steps.passes", {"Overwrite", "Stale", "Unsorted"}),
    "viz.steps.questions": ("viz.steps.timeline", {"Question"}),
    "viz.steps.tangents": ("viz.forward", {"Tangents", "TangentStep", "TangentTimeline"}),
    "viz.steps.watched": ("viz.steps.own_pass", {"Watched"}),
    "viz.player.board": ("viz.player.shapes", {"BoardFrame", "Piece"}),
    "viz.player.still": ("viz.player.svg", {"Picture"}),
}


def _find(home: str, moved: set[str], name: str) -> Any:
    if name not in moved:
        raise AttributeError(name)
    return getattr(import_module(f"micrograd.{home}"), name)


def install() -> None:
    for old, (home, names) in _MOVED.items():
        stand_in = sys.modules[f"micrograd.{old}"] = ModuleType(f"micrograd.{old}")
        vars(stand_in)["__getattr__"] = partial(_find, home, names)
