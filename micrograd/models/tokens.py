"""What the models of token sequences share: two special tokens, and a loss that skips padding."""

from collections.abc import Sequence
from typing import Any

from micrograd.engine import Value
from micrograd.functional import dot, maximum, where
from micrograd.losses import cross_entropy

PAD = 0  # fills a short sequence up to the common length
END = 1  # ends a sequence, and is also the prompt for its first token


def masked_cross_entropy(outputs: Sequence[Any], targets: Sequence[Any]) -> Value:
    """The mean cross-entropy of [time, tokens] logits, over the targets that are not PAD."""
    if len(outputs) != len(targets):
        raise ValueError(
            f"Expected one target for each of {len(outputs)} time steps, got {len(targets)}."
        )
    mask = [where(target - PAD, 1.0, 0.0) for target in targets]
    terms = [cross_entropy(logits, target) for logits, target in zip(outputs, targets)]
    return dot(mask, terms) / maximum(sum(mask), 1)
