"""A tiny RBM against sums over all of its states."""

from itertools import product

import numpy as np
import pytest

from micrograd import nn
from micrograd.nn.state_dicts import named_grids

V = np.array(list(product([0.0, 1.0], repeat=3)))
H = np.array(list(product([0.0, 1.0], repeat=2)))
STATE = {
    "weight": np.array([[1.0, -0.5, 0.8], [-1.2, 0.4, 0.6]]),
    "visible_bias": np.array([0.3, -0.7, 0.1]),
    "hidden_bias": np.array([-0.4, 0.9]),
}


def unnormalised(state):
    """exp(−energy), as [visible state, hidden state]."""
    biases = (V @ state["visible_bias"])[:, None] + H @ state["hidden_bias"]
    return np.exp(V @ state["weight"].T @ H.T + biases)


JOINT = unnormalised(STATE)
UP = JOINT / JOINT.sum(axis=1, keepdims=True)  # p(h | v)
DOWN = (JOINT / JOINT.sum(axis=0)).T  # p(v | h)


@pytest.fixture
def rbm():
    rbm = nn.RBM(3, 2)
    rbm.load_state_dict(STATE)
    return rbm


def test_free_energy_and_conditionals(rbm):
    np.testing.assert_allclose([rbm.free_energy(v).data for v in V], -np.log(JOINT.sum(axis=1)))
    np.testing.assert_allclose([[p.data for p in rbm(v)] for v in V], UP @ H)
    np.testing.assert_allclose([[p.data for p in rbm.visible(h)] for h in H], DOWN @ V)


def test_gibbs_steps_flip_each_bit_at_its_exact_probability(rbm):
    def step(start, h, end):
        """Noise just below a bit's exact probability turns it on, and just above, off."""
        thresholds = np.hstack([(UP @ H)[start], (DOWN @ V)[h]])
        return thresholds + 1e-9 * (1 - 2 * np.hstack([H[h], V[end]]))

    for start, h, end in product(range(8), range(4), range(8)):
        one, two = [step(start, h, end)], [step(start, 1, 3), step(3, h, end)]
        for noise in one, two:
            assert [bit.data for bit in rbm.gibbs(V[start], noise)] == V[end].tolist()


def test_contrastive_divergence_at_equilibrium_is_the_likelihood_gradient(rbm):
    # Noise of 0 forces a bit on and 1 forces it off, so every fantasy gets its exact weight.
    for fantasy, chance in zip(V, JOINT.sum(axis=1) / JOINT.sum()):
        (chance * rbm.contrastive_divergence(V[5], [[0.5, 0.5, *(1 - fantasy)]])).backward()

    def surprise(name, index, shift):
        state = {key: array.copy() for key, array in STATE.items()}
        state[name][index] += shift
        joint = unnormalised(state)
        return -np.log(joint[5].sum() / joint.sum())

    for name, grid in named_grids(rbm).items():
        for index, p in np.ndenumerate(grid):
            slope = (surprise(name, index, 1e-6) - surprise(name, index, -1e-6)) / 2e-6
            assert p.grad == pytest.approx(slope, abs=1e-8)


def test_weights_start_small():
    assert nn.RBM(40, 40).state_dict()["weight"].std() == pytest.approx(0.01, rel=0.1)
