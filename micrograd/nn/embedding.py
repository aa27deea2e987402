"""A learned vector for each token."""

import random
from typing import Any

from micrograd._support.arguments import check_size
from micrograd.engine import Value
from micrograd.functional import take
from micrograd.nn.module import Module
from micrograd.nn.nested import build, each


class Embedding(Module):
    """Looks up rows of `weight`: an index → [embedding_dim], and [time] → [time, embedding_dim].

    Only the rows that were looked up get a gradient.
    """

    def __init__(self, num_embeddings: int, embedding_dim: int) -> None:
        check_size("num_embeddings", num_embeddings)
        check_size("embedding_dim", embedding_dim)
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.weight = build([num_embeddings, embedding_dim], lambda: Value(random.gauss(0, 1)))

    def __call__(self, indices: Any) -> Any:
        return each(lambda index: take(self.weight, index), indices)

    def __repr__(self) -> str:
        return f"Embedding({self.num_embeddings}, {self.embedding_dim})"
