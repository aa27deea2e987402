"""Every notebook runs from top to bottom, and is committed with clean outputs."""

import json
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
QUICK = ("01", "02", "03", "04", "06")


def with_marks(path):
    marks = [] if path.name.startswith(QUICK) else [pytest.mark.slow]
    return pytest.param(path, marks=marks, id=path.stem)


@pytest.mark.parametrize("path", [with_marks(path) for path in NOTEBOOKS])
def test_notebook_runs(path, tmp_path, monkeypatch):
    """The notebooks assert their own headline results."""
    monkeypatch.delenv("MPLBACKEND")  # let the kernel draw inline, as it does for a reader
    notebook = nbformat.read(path, as_version=4)
    resources = {"metadata": {"path": tmp_path}}
    NotebookClient(notebook, timeout=1200, kernel_name="python3", resources=resources).execute()


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_is_committed_as_a_finished_lesson(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"

    code = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]
    prose = " ".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert any("assert " in cell.source for cell in code)
    assert "exercise" in prose.lower()

    outputs = [output for cell in code for output in cell.outputs]
    assert outputs
    for output in outputs:
        assert output.output_type != "error"
        assert output.get("name") != "stderr", output.text
        text = json.dumps([output.get("text"), output.get("data", {}).get("text/plain")])
        assert not re.search(r"site-packages|/(home|tmp|work|Users)/", text)


def test_the_course_is_numbered_without_gaps():
    assert NOTEBOOKS
    assert [int(path.name[:2]) for path in NOTEBOOKS] == list(range(1, len(NOTEBOOKS) + 1))
