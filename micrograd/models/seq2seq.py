"""An encoder that reads a sequence into one state, and a decoder that writes another from it."""

from collections.abc import Sequence
from typing import Any

from micrograd import nn, ops
from micrograd.engine import Value, as_value
from micrograd.functional import maximum, where
from micrograd.models.tokens import END, PAD
from micrograd.nn.nested import Matrix, Row


class Seq2Seq(nn.Module):
    """Two GRU cells over one vocabulary. Sequences are padded with PAD; a target ends with END."""

    def __init__(self, n_tokens: int, embedding_dim: int, hidden_size: int) -> None:
        self.embedding = nn.Embedding(n_tokens, embedding_dim)
        self.encoder = nn.GRUCell(embedding_dim, hidden_size)
        self.decoder = nn.GRUCell(embedding_dim, hidden_size)
        self.head = nn.Linear(hidden_size, n_tokens)

    def __call__(self, pair: Sequence[Any]) -> Matrix:
        """Logits for each token of the target, given the source and the true tokens before it."""
        source, target = pair
        h, logits = self.encode(source), []
        for previous in [END, *target[:-1]]:
            h = self.decoder(self.embedding(previous), h)
            logits.append(self.head(h))
        return logits

    def encode(self, source: Sequence[Any]) -> Row:
        h = self.encoder.state(None)
        for token in source:
            is_real, updated = token - PAD, self.encoder(self.embedding(token), h)
            h = [where(is_real, new, old) for new, old in zip(updated, h)]  # padding keeps h
        return h

    def translate(self, source: Sequence[Any], length: int) -> Row:
        """Greedy decoding: feed the likeliest token back in. Ignore what follows the first END."""
        h, tokens = self.encode(source), [as_value(END)]
        for _ in range(length):
            h = self.decoder(self.embedding(tokens[-1]), h)
            tokens.append(likeliest(self.head(h)))
        return tokens[1:]


def likeliest(logits: Row) -> Value:
    """`argmax` as a Value, chosen by `where` and not by Python, so that it can be compiled."""
    best, index = logits[0], as_value(0)
    for i, logit in enumerate(logits[1:], start=1):
        index, best = where(logit - best, i, index), maximum(logit, best)
    return where(ops.equal(best, best), index, best)  # if a score is nan, so is the result
