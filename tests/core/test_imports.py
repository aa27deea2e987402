"""What a fresh interpreter loads, and that it computes the same bits every time."""

import os
import subprocess
import sys

import pytest

import micrograd


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def test_importing_and_training_by_hand_load_only_the_standard_library():
    loaded = python("""
import sys
before = set(sys.modules)
from micrograd import Value, grad, losses, minimize, nn, optim
model = nn.MLP(2, [2, 2])
losses.cross_entropy(model([1, 2]), 0).backward()
optim.Adam(model.parameters()).step()
print(*{name.partition(".")[0] for name in set(sys.modules) - before})
""")
    assert set(loaded.split()) - sys.stdlib_module_names == {"micrograd"}


@pytest.mark.parametrize("name", micrograd.__all__)
def test_every_public_name_loads(name):
    assert getattr(micrograd, name).__name__.rpartition(".")[2] == name
    assert name in dir(micrograd)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Tensor"):
        _ = micrograd.Tensor


def test_the_same_seed_gives_the_same_bits_in_every_process():
    code = """
import random
from micrograd import fit, nn
random.seed(3)
model = nn.MLP(2, [4, 4, 1], activation="tanh")
X = [[random.random(), random.random()] for _ in range(12)]
fit(model, X, [a * b for a, b in X], epochs=3, batch_size=5, progress=False)
print([p.data.hex() for p in model.parameters()])
"""
    assert python(code, PYTHONHASHSEED="1") == python(code, PYTHONHASHSEED="2")
