"""A learned vector for each token."""

from collections.abc import Sequence
from typing import Any, overload

from micrograd._support.arguments import check_size
from micrograd.functional import Scalar, take
from micrograd.nn import init
from micrograd.nn.module import Module
from micrograd.nn.nested import Matrix, Row, each


class Embedding(Module):
    """Looks up rows of `weight`: an index → [embedding_dim], and [time] → [time, embedding_dim].

    Only the rows that were looked up get a gradient.
    """

    def __init__(self, num_embeddings: int, embedding_dim: int) -> None:
        check_size("num_embeddings", num_embeddings)
        check_size("embedding_dim", embedding_dim)
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.weight: Matrix = init.gaussian([num_embeddings, embedding_dim], 1)

    @overload
    def __call__(self, indices: Scalar) -> Row: ...
    @overload
    def __call__(self, indices: Sequence[Scalar]) -> Matrix: ...
    @overload
    def __call__(self, indices: object) -> list[Any]: ...
    def __call__(self, indices: Any) -> Any:
        return each(lambda index: take(self.weight, index), indices)

    def __repr__(self) -> str:
        return f"Embedding({self.num_embeddings}, {self.embedding_dim})"
