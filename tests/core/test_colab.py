"""Installing over the versions that Google Colab pins, whose kernel breaks if they change."""

import os
import subprocess
import venv
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
PINS = {
    "ipykernel==6.17.1",
    "ipython==7.34.0",
    "matplotlib==3.10.0",
    "numpy==2.1.3",
    "traitlets==5.7.1",
}
CELL = """
from ipykernel.inprocess.ipkernel import InProcessInteractiveShell
from IPython.core.formatters import DisplayFormatter
from micrograd import Value, backprop, check_engine, draw_dot

y = Value(2.0) * 3
for shown in (draw_dot(y), backprop(y), check_engine(Value)):
    assert {"text/html", "image/svg+xml"} & DisplayFormatter().format(shown)[0].keys()
"""


@pytest.mark.slow
def test_installing_changes_no_package_and_works_with_the_old_ipython(tmp_path):
    venv.create(tmp_path / "venv", with_pip=True)
    python = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"

    def run(*arguments):
        options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": ""}, "text": True}
        return subprocess.check_output([python, *arguments], **options)

    run("-m", "pip", "install", "--only-binary", "numpy,matplotlib", *PINS)
    before = set(run("-m", "pip", "freeze").splitlines())
    run("-m", "pip", "install", f"{CHECKOUT}[fast]")
    assert PINS <= before <= set(run("-m", "pip", "freeze").splitlines())

    run("-c", CELL)
    run("-m", "pip", "install", "pytest", "hypothesis")
    reading_notebooks = "as_ipython_reads_them or other_lines or writes_to_a_file"
    tests = CHECKOUT / "tests/graph/test_check_command.py"
    run("-m", "pytest", tests, "-m", "slow or not slow", "-k", reading_notebooks)
