"""Networks built from Values. Every layer handles one example."""

from micrograd.nn.mlp import MLP, Layer, Neuron
from micrograd.nn.module import Module

__all__ = ["MLP", "Layer", "Module", "Neuron"]
