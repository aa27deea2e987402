"""Settings shared by every test."""

import os
import random
import sys

import pytest
from hypothesis import settings

# Set before NumPy and matplotlib load: one thread suits small problems, and no windows open.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["MPLBACKEND"] = "Agg"

collect_ignore = ["reference/write_references.py"]  # a script, which needs PyTorch

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(autouse=True)
def seeded():
    """Every test draws the same initial weights, whatever ran before it."""
    random.seed(0)


@pytest.fixture(autouse=True)
def figures_closed():
    """No test finds another's figures."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
