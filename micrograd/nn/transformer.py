"""The Transformer block."""

from typing import Any

from micrograd._support.arguments import check_choice
from micrograd.nn.activations import GELU, ReLU
from micrograd.nn.attention import MultiheadAttention
from micrograd.nn.dropout import drop
from micrograd.nn.linear import Linear
from micrograd.nn.module import Module
from micrograd.nn.nested import Matrix, added, read
from micrograd.nn.normalization import LayerNorm


class TransformerEncoderLayer(Module):
    """Self-attention mixes the tokens, then a small MLP works on each. The shape stays the same.

    Both halves are residual. LayerNorm comes after each sum, or with `norm_first` before each
    half. Called with `is_causal=True`, this is the block of a language model.
    In training, `dropout` acts on the attention weights, inside the MLP and after each half.
    """

    dropout = 0.0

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
