"""Attention: each token asks a question, and takes a weighted mean of the others' answers."""

import math
from typing import Any

from micrograd._support.arguments import check_choice, check_probability, check_size
from micrograd.engine import as_value
from micrograd.functional import mean, softmax
from micrograd.nn import init
from micrograd.nn.activations import GELU, ReLU
from micrograd.nn.dropout import drop
from micrograd.nn.linear import Linear
from micrograd.nn.module import Module
from micrograd.nn.nested import Matrix, added, affine, read, transpose, values_in
from micrograd.nn.normalization import LayerNorm


def attend(
    queries: Matrix, keys: Matrix, values: Matrix, is_causal: bool = False, dropout: float = 0.0
) -> tuple[Matrix, Matrix]:
    """softmax(Q·Kᵀ / √width)·V, and the weights that the softmax gave."""
    scale, zero = as_value(1 / math.sqrt(len(keys[0]))), as_value(0.0)
    outputs, weights = [], []
    for t, query in enumerate(queries):
        seen = t + 1 if is_causal else len(keys)  # a causal query cannot look ahead
        shares = softmax(affine(keys[:seen], [q * scale for q in query]))
        shares = drop(shares, dropout)
        outputs.append(affine(transpose(values[:seen]), shares))
        weights.append(shares + [zero] * (len(keys) - seen))
    return outputs, weights


class MultiheadAttention(Module):
    """Several heads that each `attend` with their own slice of the features.

    `output, weights = attention(query, key, value)`. The query is [targets, embed_dim], and so
    is the output; key and value are [sources, embed_dim]. Self-attention passes one sequence as
    all three. `weights` is [targets, sources], averaged over the heads.
    In training, `dropout` is the probability that a weight is dropped.
    """

    dropout = 0.0  # for pickles from before it was an option

    def __init__(
        self, embed_dim: int, num_heads: int, dropout: float = 0.0, bias: bool = True
    ) -> None:
        check_size("embed_dim", embed_dim)
        check_size("num_heads", num_heads)
        if embed_dim % num_heads:
            raise ValueError(
                f"Expected num_heads to divide the width {embed_dim}, got {num_heads}."
            )
        self.dropout = check_probability("dropout", dropout)
        self.embed_dim, self.num_heads = embed_dim, num_heads
        # The projections to queries, keys and values, stacked. The bound is Xavier's.
        bound = math.sqrt(6 / (4 * embed_dim))
        self.in_proj_weight = init.within([3 * embed_dim, embed_dim], bound)
        self.in_proj_bias = init.constant([3 * embed_dim], 0.0) if bias else None
        self.out_proj = Linear(embed_dim, embed_dim, bias)
        for b in self.out_proj.bias or ():
            b.data = 0.0

    def __call__(
        self,
        query: Any,
        key: Any,
        value: Any,
        *,
        need_weights: bool = True,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Matrix, Any]:
        query = read(self, query, "targets", self.embed_dim, name="a query")
        key = read(self, key, "sources", self.embed_dim, name="a key")
        value = read(self, value, len(key), self.embed_dim, name="a value")
        heads = zip(self.project(query, 0), self.project(key, 1), self.project(value, 2))
        dropout = self.dropout if self.training else 0.0
        outputs, weights = zip(*[attend(q, k, v, is_causal, dropout) for q, k, v in heads])
        side_by_side = [values_in(token) for token in zip(*outputs)]
        output = self.out_proj(side_by_side)
        if not need_weights:
            return output, None
        if not average_attn_weights:
            return output, list(weights)
        return output, [[mean(shares) for shares in zip(*rows)] for rows in zip(*weights)]

    def project(self, x: Matrix, part: int) -> list[Matrix]:
        """[head][time][feature] of the queries (part 0), the keys (1) or the values (2)."""
        rows = slice(part * self.embed_dim, (part + 1) * self.embed_dim)
        bias = self.in_proj_bias[rows] if self.in_proj_bias else None
        tokens = [affine(self.in_proj_weight[rows], token, bias) for token in x]
        width = self.embed_dim // self.num_heads
        return [[token[i : i + width] for token in tokens] for i in range(0, self.embed_dim, width)]

    def __repr__(self) -> str:
        return f"MultiheadAttention({self.embed_dim}, {self.num_heads})"


class TransformerEncoderLayer(Module):
    """Self-attention mixes the tokens, then a small MLP works on each. The shape stays the same.

    Both halves are residual. LayerNorm comes after each sum, or with `norm_first` before each
    half. Called with `is_causal=True`, this is the block of a language model.
    In training, `dropout` acts on the attention weights, inside the MLP and after each half.
    """

    dropout = 0.0  # for pickles from before it was an option

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.0,
        activation: str = "relu",
        layer_norm_eps: float = 1e-5,
        *,
        norm_first: bool = False,
    ) -> None:
        check_choice("activation", activation, ("relu", "gelu"))
        self.self_attn = MultiheadAttention(d_model, nhead, dropout)
        self.linear1 = Linear(d_model, dim_feedforward)
        self.activation = ReLU() if activation == "relu" else GELU()
        self.linear2 = Linear(dim_feedforward, d_model)
        self.norm1 = LayerNorm(d_model, layer_norm_eps)
        self.norm2 = LayerNorm(d_model, layer_norm_eps)
        self.norm_first = norm_first
        self.dropout = self.self_attn.dropout

    def __call__(self, src: Any, *, is_causal: bool = False) -> Matrix:
        x: Matrix = read(self, src, "time", self.self_attn.embed_dim)
        if self.norm_first:
            x = added(x, self.mix(self.norm1(x), is_causal))
            return added(x, self.feed_forward(self.norm2(x)))
        x = self.norm1(added(x, self.mix(x, is_causal)))
        return self.norm2(added(x, self.feed_forward(x)))

    def mix(self, x: Matrix, is_causal: bool) -> Matrix:
        mixed, _ = self.self_attn(x, x, x, need_weights=False, is_causal=is_causal)
        return drop(mixed, self.dropout, self.training)

    def feed_forward(self, x: Matrix) -> Matrix:
        hidden = drop(self.activation(self.linear1(x)), self.dropout, self.training)
        return drop(self.linear2(hidden), self.dropout, self.training)

    def __repr__(self) -> str:
        sizes = self.self_attn.embed_dim, self.self_attn.num_heads, self.linear1.out_features
        return f"TransformerEncoderLayer{sizes}"
