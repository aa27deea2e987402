"""Every notebook is committed as a finished lesson, with clean and current outputs."""

import json
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from lesson import FOLDER, NOTEBOOKS, number_of

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def cells(path, kind):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == kind]


def texts(path):
    outputs = [output for cell in cells(path, "code") for output in cell.outputs]
    return [output.get("text") or output.data.get("text/plain") for output in outputs]


def test_the_course_is_numbered_without_gaps():
    assert NOTEBOOKS
    numbers = [int(number_of(path)) for path in NOTEBOOKS if number_of(path) != "6b"]
    assert numbers == list(range(1, len(NOTEBOOKS)))


@each_notebook
def test_a_lesson_has_its_number_folded_answers_and_a_way_on(path):
    prose = "\n".join(cell.source for cell in cells(path, "markdown"))
    assert prose.startswith(f"# {number_of(path)}. ")
    assert "<details>" in prose
    for later in NOTEBOOKS[NOTEBOOKS.index(path) + 1 :][:1]:
        assert f"]({later.name})" in prose.splitlines()[-1]
    for text, target in re.findall(r"\[([^\]]+)\]\(([\w./-]+\.(?:ipynb|md))", prose):
        assert (FOLDER / target).exists()
        if named := re.fullmatch(r"[Ll]esson (\d+b?)", text):
            assert named[1] == number_of(target)
    assert not any(re.search(r"(?m)^\s*assert ", cell.source) for cell in cells(path, "code"))


@each_notebook
def test_a_lesson_has_no_tex_which_an_offline_export_would_show_raw(path):
    for cell in cells(path, "markdown"):
        assert "$" not in re.sub(r"(?s)(`+).*?\1", "", cell.source)
    shown = [output.get("data", {}) for cell in cells(path, "code") for output in cell.outputs]
    assert all("text/html" in forms for forms in shown if "text/latex" in forms)


@each_notebook
def test_stored_outputs_are_clean(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"
    code = cells(path, "code")
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not any("execution" in cell.metadata for cell in code)

    outputs = [output for cell in code for output in cell.outputs]
    assert outputs
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    assert not re.search(r"site-packages|/(home|tmp|work|Users)/", json.dumps(texts(path)))


@pytest.mark.slow
@pytest.mark.parametrize("number", ["01", "03", "06", "06b", "07"])
def test_a_real_kernel_gives_the_stored_text(number, tmp_path, monkeypatch):
    """If this fails, run notebooks/refresh.py. These lessons print the same on any machine."""
    monkeypatch.delenv("MPLBACKEND")  # let the kernel draw inline, as it does for a reader
    (stored,) = FOLDER.glob(f"{number}_*.ipynb")
    fresh = shutil.copy(stored, tmp_path)
    subprocess.run([sys.executable, FOLDER / "refresh.py", fresh], check=True)
    assert texts(fresh) == texts(stored)
