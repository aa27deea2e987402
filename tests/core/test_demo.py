"""`micrograd`, from the checkout and from a wheel in a fresh environment."""

import math
import os
import re
import subprocess
import sys
import venv
from importlib import resources
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from sklearn.datasets import load_iris

from micrograd import demo

CHECKOUT = Path(__file__).parents[2]


def results(printed):
    """The loss and the held-out accuracy of each way of training."""
    rows = re.findall(r"^(\w+) .* loss (\S+) +held-out accuracy (\S+)%", printed, re.MULTILINE)
    return {mode: (float(loss), float(accuracy)) for mode, loss, accuracy in rows}


def check_files(folder):
    texts = [text.strip() for text in ElementTree.parse(folder / "graph.svg").getroot().itertext()]
    numbers = [float(text) for text in texts if re.fullmatch(r"-?[\d.]+", text)]
    output = math.tanh(0.5)
    assert "w1" in texts
    assert pytest.approx(2 * (output - 1) * (1 - output**2) * 2, abs=1e-3) in numbers
    assert "<script" in (folder / "backprop.html").read_text(encoding="utf-8")
    assert imread(folder / "loss.png").std() > 0


@pytest.mark.slow
def test_the_demo_learns_iris_both_ways(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    demo.main([])
    found = results(capsys.readouterr().out)
    assert found["eager"][1] >= 93
    assert found["compiled"] == pytest.approx(found["eager"], abs=2e-6)
    check_files(tmp_path / "micrograd-demo")


def test_without_graphviz_it_says_what_to_install_and_still_trains(tmp_path, monkeypatch, capsys):
    def cannot_draw(_):
        raise ImportError("Install Graphviz like this.")

    monkeypatch.setattr(demo, "draw_dot", cannot_draw)
    monkeypatch.setenv("MICROGRAD_BACKEND", "numpy")
    demo.main(["--output", str(tmp_path), "--epochs", "2"])
    printed = capsys.readouterr().out
    assert "Install Graphviz like this." in printed
    assert list(results(printed)) == ["eager", "compiled"]
    assert "graph.svg" not in printed
    assert [path.name for path in tmp_path.iterdir()] == ["loss.png"]


def test_the_shipped_data_is_fishers_iris_with_its_credit():
    lines = (resources.files("micrograd.demo") / "iris.csv").read_text().splitlines()
    iris = load_iris()
    assert "Fisher" in lines[1]
    assert np.loadtxt(lines[4:], delimiter=",", usecols=range(4)).tolist() == iris.data.tolist()
    assert [line.split(",")[4] for line in lines[4:]] == list(iris.target_names[iris.target])


def test_the_split_is_even_and_scaled_by_the_training_rows_alone():
    (X, y), (_, y_held_out) = demo.load_iris(seed=0)
    assert (list(np.bincount(y)), list(np.bincount(y_held_out))) == ([35] * 3, [15] * 3)
    assert X.mean(axis=0) == pytest.approx(np.zeros(4), abs=1e-12)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--help"], 0, "micrograd-demo"),
        (["--epochs", "0"], 2, "at least 1"),
        (["--output", "taken"], 2, "cannot write to taken"),
    ],
)
def test_help_and_bad_arguments_write_nothing(
    arguments, status, words, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    Path("taken").write_text("mine")
    with pytest.raises(SystemExit) as stopped:
        demo.main(arguments)
    assert stopped.value.code == status
    assert words in "".join(capsys.readouterr())
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("taken", "mine")]


@pytest.mark.slow
def test_the_wheel_runs_the_demo_with_its_base_dependencies_alone(tmp_path):
    pip = ["-m", "pip", "--quiet"]
    build = [sys.executable, *pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, CHECKOUT]
    subprocess.run(build, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    venv.create(tmp_path / "venv", with_pip=True)
    scripts = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin")
    subprocess.run([scripts / "python", *pip, "install", wheel], check=True)

    bare = os.environ | {"PATH": str(scripts), "PYTHONPATH": ""}  # no system Graphviz either
    command = [scripts / "micrograd", "--output", "my pictures/new"]
    printed = subprocess.check_output(command, cwd=tmp_path, env=bare, text=True)
    assert results(printed)["compiled"] == pytest.approx(results(printed)["eager"], abs=2e-6)
    assert results(printed)["eager"][1] >= 93
    (cap,) = re.findall(r'pip install "numba(<[\d.]+)"', printed)
    assert f",{cap};" in (CHECKOUT / "pyproject.toml").read_text()
    check_files(tmp_path / "my pictures" / "new")
    (tmp_path / "micrograd.py").write_text("")  # a student's file, which `python -m` would run
    command = [scripts / "micrograd", "check", "micrograd.py"]
    marked = subprocess.run(command, cwd=tmp_path, env=bare, capture_output=True, text=True)
    assert marked.returncode == 1 and "defines no class" in marked.stdout
    assert list((tmp_path / "venv").rglob("micrograd/py.typed"))
