"""A small language model: causal Transformer blocks that predict the next token."""

import random
from collections.abc import Iterable, Sequence
from typing import Any

from micrograd import nn
from micrograd._support.arguments import check_size
from micrograd.engine import no_grad
from micrograd.functional import softmax
from micrograd.models.tokens import END
from micrograd.nn.module import in_mode
from micrograd.nn.nested import Matrix, added


class CharTransformer(nn.Module):
    """[time] tokens → [time, n_tokens] logits, each for the token that comes next."""

    def __init__(
        self, n_tokens: int, max_length: int, width: int = 16, heads: int = 4, depth: int = 1
    ) -> None:
        check_size("depth", depth)
        self.max_length = max_length
        self.tokens = nn.Embedding(n_tokens, width)
        self.positions = nn.Embedding(max_length, width)  # attention alone cannot see order
        self.blocks = [nn.TransformerEncoderLayer(width, heads, 4 * width) for _ in range(depth)]
        self.head = nn.Linear(width, n_tokens)

    def __call__(self, tokens: Sequence[Any]) -> Matrix:
        x = self.embed(tokens)
        for block in self.blocks:
            x = block(x, is_causal=True)
        return self.head(x)

    def embed(self, tokens: Sequence[Any]) -> Matrix:
        if not 1 <= len(tokens) <= self.max_length:
            raise ValueError(f"Expected from 1 to {self.max_length} tokens, got {len(tokens)}.")
        return added(self.tokens(tokens), self.positions(range(len(tokens))))

    def sample(self, temperature: float = 1.0, prefix: Iterable[int] = ()) -> list[int]:
        """`prefix`, then tokens drawn one by one until END. Lower temperatures vary less."""
        if not temperature > 0:
            raise ValueError(f"Expected a temperature above 0, got {temperature!r}.")
        given, known = list(prefix), range(END + 1, self.tokens.num_embeddings)
        if len(given) > self.max_length or not all(token in known for token in given):
            raise ValueError(
                f"Expected a prefix of at most {self.max_length} tokens, each a number from "
                f"{known.start} to {known.stop - 1}, got {given!r:.60}."
            )
        tokens = [END, *map(int, given)]
        with no_grad(), in_mode(self, training=False):
            while len(tokens) <= self.max_length:
                logits = self(tokens)[-1][END:]  # never PAD
                chances = [p.data for p in softmax([z / temperature for z in logits])]
                (token,) = random.choices(range(END, END + len(chances)), chances)
                if token == END:
                    break
                tokens.append(token)
        return tokens[1:]
