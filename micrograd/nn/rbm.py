"""The restricted Boltzmann machine, which learns without labels."""

from typing import Any

from micrograd._support.arguments import check_size
from micrograd.engine import Value
from micrograd.functional import dot, where
from micrograd.nn import init
from micrograd.nn.module import Module
from micrograd.nn.nested import Row, affine, read, transpose


class RBM(Module):
    """Visible bits v and hidden bits h, with probability proportional to exp(−energy).

    energy(v, h) = −h·weight·v − visible_bias·v − hidden_bias·h

    Calling it gives each hidden bit's probability of being 1: [n_visible] → [n_hidden].
    """

    def __init__(self, n_visible: int, n_hidden: int) -> None:
        check_size("n_visible", n_visible)
        check_size("n_hidden", n_hidden)
        self.n_visible, self.n_hidden = n_visible, n_hidden
        self.weight = init.gaussian([n_hidden, n_visible], 0.01)
        self.visible_bias = init.constant([n_visible], 0.0)
        self.hidden_bias = init.constant([n_hidden], 0.0)

    def __call__(self, v: Any) -> Row:
        v = read(self, v, self.n_visible)
        return [s.sigmoid() for s in affine(self.weight, v, self.hidden_bias)]

    def visible(self, h: Any) -> Row:
        """The way back down: each visible bit's probability of being 1."""
        h = read(self, h, self.n_hidden, name="a hidden vector")
        return [s.sigmoid() for s in affine(transpose(self.weight), h, self.visible_bias)]

    def free_energy(self, v: Any) -> Value:
        """−log Σₕ exp(−energy(v, h)). The lower it is, the likelier v."""
        v = read(self, v, self.n_visible)
        hidden_terms = [s.softplus() for s in affine(self.weight, v, self.hidden_bias)]
        return -sum(hidden_terms, dot(self.visible_bias, v))

    def gibbs(self, v: Any, noise: Any) -> Row:
        """Sample h from v and then v from h, once for each row of `noise`.

        `noise` is [steps, n_hidden + n_visible] of uniform random numbers from 0 to 1. They
        come from outside so that this is a plain function of its inputs.
        """
        bits: Row = v
        for row in read(self, noise, "steps", self.n_hidden + self.n_visible, name="noise"):
            h = _sample(self(bits), row[: self.n_hidden])
            bits = _sample(self.visible(h), row[self.n_hidden :])
        return bits

    def contrastive_divergence(self, v: Any, noise: Any) -> Value:
        """A loss whose gradient makes v likelier, and the machine's own samples less likely."""
        return self.free_energy(v) - self.free_energy(self.gibbs(v, noise))

    def __repr__(self) -> str:
        return f"RBM({self.n_visible}, {self.n_hidden})"


def _sample(probabilities: Row, noise: Row) -> Row:
    """Bits that are 1 with these probabilities. A sample is data, so it takes no gradient."""
    return [where(p - u, 1.0, 0.0).detach() for p, u in zip(probabilities, noise)]
