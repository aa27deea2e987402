"""Networks built from Values. Every layer handles one example. Start with mlp.py."""

import random

from micrograd.engine import Value
from micrograd.nn.activations import GELU, ReLU, Sigmoid, Tanh
from micrograd.nn.attention import MultiheadAttention, TransformerEncoderLayer
from micrograd.nn.containers import Flatten, Residual, Sequential
from micrograd.nn.conv import AvgPool1d, AvgPool2d, Conv1d, Conv2d, MaxPool1d, MaxPool2d
from micrograd.nn.dropout import Dropout
from micrograd.nn.embedding import Embedding
from micrograd.nn.linear import Linear
from micrograd.nn.mlp import MLP, Layer, Neuron
from micrograd.nn.module import Module
from micrograd.nn.normalization import LayerNorm
from micrograd.nn.rbm import RBM
from micrograd.nn.recurrent import GRU, LSTM, RNN, GRUCell, LSTMCell, RNNCell

__all__ = [
    "Module", "Neuron", "Layer", "MLP",
    "Sequential", "Residual", "Flatten", "Linear", "Embedding", "LayerNorm", "Dropout",
    "ReLU", "Tanh", "Sigmoid", "GELU",
    "Conv1d", "Conv2d", "MaxPool1d", "MaxPool2d", "AvgPool1d", "AvgPool2d",
    "RNN", "LSTM", "GRU", "RNNCell", "LSTMCell", "GRUCell",
    "MultiheadAttention", "TransformerEncoderLayer", "RBM",
    "Value", "random",  # as `from micrograd.nn import *` gives in Karpathy's micrograd
]  # fmt: skip
