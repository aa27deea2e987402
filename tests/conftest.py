"""Settings shared by every test."""

import gc
import os
import random
import sys
from collections import defaultdict

import pytest
from hypothesis import settings

# Set before NumPy and matplotlib load: one thread suits small problems, and no windows open.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["MPLBACKEND"] = "Agg"

collect_ignore = ["reference/write_references.py"]  # a script, which needs PyTorch

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.hookimpl(tryfirst=True)  # before pytest selects by marker
def pytest_collection_modifyitems(items):
    tables = defaultdict(list)
    for item in items:
        if marker := item.get_closest_marker("quick_cases"):
            tables[item.path, item.originalname, *marker.args].append(item)
    for (_, name, count), cases in tables.items():
        for case in random.Random(name).sample(cases, len(cases))[count:]:
            case.add_marker("slow")
    items.sort(key=turn)


def turn(item):
    """One worker compiles the native kernels, while the others run tests that need none."""
    if item.path.name == "test_backends.py":
        return 0
    return 1 if item.path.parent.name in ("graph", "viz") else 2


def pytest_collection_finish():
    gc.freeze()  # or each full collection would search all the libraries that are now loaded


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
