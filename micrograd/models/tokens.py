"""What the models of token sequences share: two special tokens, and a loss that skips padding."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

from micrograd import ops
from micrograd.engine import Value, as_value
from micrograd.functional import as_scalars, maximum, where
from micrograd.losses import cross_entropy

PAD = 0  # fills a short sequence up to the common length
END = 1  # ends a sequence, and is also the prompt for its first token


def masked_cross_entropy(
    outputs: Sequence[Any], targets: Sequence[Any], ignore_index: int = PAD
) -> Value:
    """The mean cross-entropy of [time, tokens] logits, over the targets but `ignore_index`."""
    if len(outputs) != len(targets):
        raise ValueError(
            f"Expected one target for each of {len(outputs)} time steps, got {len(targets)}."
        )
    if not isinstance(ignore_index, Integral):
        raise TypeError(f"Expected ignore_index to be a whole number, got {ignore_index!r}.")
    total, count = as_value(0.0), 0.0
    for logits, target in zip(outputs, as_scalars(targets)):
        ignored = ops.equal(target, ignore_index)
        term = cross_entropy(logits, where(ignored, 0, target))  # -100, say, is not a class
        total, count = total + where(ignored, 0.0, term), count + (1 - ignored)
    return total / maximum(count, 1)
