"""What mypy tells users about their own programs."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow  # all of them share one run of mypy

START = """\
import micrograd
import numpy as np
from micrograd import Value, dot, losses, maximum, models, nn, no_grad, ops, softmax, where
v, row, rows = Value(1.0), [1.0, 2.0], [[Value(1.0)]]
"""
TYPES = {
    "nn.MLP(2, [1])(row)": "Value | list[Value]",
    "nn.Neuron(2)(row)": "Value",
    "ops.exp(v)": "Value",
    "ops.exp(1)": "float",
    "ops.where(1.0, v, 0)": "Value",
    "dot(row, row)": "float",
    "dot([v, v], row)": "Value",
    "dot(row, row, v)": "Value",
    "softmax(row)": "list[float]",
    "softmax([v])": "list[Value]",
    "maximum(1, 2.0)": "float",
    "where(v, 1, 0)": "Value",
    "nn.Linear(2, 1)(row)": "list[Value]",
    "nn.Linear(1, 1)(rows)": "list[list[Value]]",
    "nn.Linear(1, 1)(np.ones((2, 1)))": "list[Any]",
    "nn.Linear(1, 1).weight": "list[list[Value]]",
    "nn.ReLU()(v)": "Value",
    "nn.Dropout().eval()(row)": "list[Value]",
    "nn.LayerNorm(1)(rows)": "list[list[Value]]",
    "nn.Embedding(2, 2)([0, 1])": "list[list[Value]]",
    "nn.Conv1d(1, 1, 1)(rows)": "list[list[Value]]",
    "nn.GRU(1, 1)(rows)[1]": "list[list[Value]]",
    "nn.TransformerEncoderLayer(1, 1)(rows)": "list[list[Value]]",
    "models.ResNet(2, 2, 2, 1)(row)": "list[Value]",
    "losses.mse(nn.MLP(2, [1])(row), 1)": "Value",
    "no_grad()(Value.exp)(v)": "Value",
}
MISTAKES = ["micrograd.fitt", "ops.exp(v).gard", "dot(row, row).backward()", "ops.exp('1')"]


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    """What mypy says about each line."""
    pytest.importorskip("mypy")
    lines = [*(f"reveal_type({code})" for code in TYPES), *MISTAKES]
    sample = tmp_path_factory.mktemp("types") / "sample.py"
    sample.write_text(START + "\n".join(lines), encoding="utf-8")
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", sample]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    said = dict(reversed(re.findall(r"sample\.py:(\d+): (.*)", done.stdout)))
    first = START.count("\n") + 1
    return {code: said.get(str(n), "") for n, code in enumerate([*TYPES, *MISTAKES], first)}


@pytest.mark.parametrize("code", TYPES)
def test_results_have_real_types(verdicts, code):
    assert re.sub(r"(\w+\.)+", "", verdicts[code]) == f'note: Revealed type is "{TYPES[code]}"'


@pytest.mark.parametrize("code", MISTAKES)
def test_mistakes_are_errors(verdicts, code):
    assert verdicts[code].startswith("error:")
