"""Lesson 2, as it is committed and with its solutions in place."""

import json
import re
from pathlib import Path

import pytest

from micrograd.__main__ import main
from micrograd.graph.engine_check import Report

LESSON = Path(__file__).parents[2] / "notebooks" / "02_build_your_own_engine.ipynb"
STAGES = range(1, 9)
END_OF_STARTER = re.compile(r"\n+(?=Stage\d = Value|if check\()")


def cells():
    return json.loads(LESSON.read_bytes())["cells"]


def part(stage, tag):
    (cell,) = (x for x in cells() if x["metadata"].get("tags") == [f"stage-{stage}", tag])
    return "".join(cell["source"])


def solved(stage):
    solution = re.search(r"```python\n(.*?)```", part(stage, "solution"), re.DOTALL)[1]
    return solution + END_OF_STARTER.split(part(stage, "starter"), maxsplit=1)[1]


@pytest.fixture
def run():
    """Runs a cell, and gives what it displayed."""
    namespace, shown = {"__name__": "lesson"}, []
    exec(next("".join(x["source"]) for x in cells() if x["cell_type"] == "code"), namespace)
    namespace["display"] = shown.append

    def run(source):
        shown.clear()
        exec(source, namespace)
        return list(shown)

    run.namespace = namespace
    return run


def test_as_committed_it_runs_and_blames_nobody(run):
    for stage in STAGES:
        assert part(stage, "task").startswith(f"## Stage {stage}: ")
        assert "<details>" in part(stage, "hints")
        (report,) = run(part(stage, "starter"))
        assert (report.faults, report.passed) == ([], False)


def test_each_stage_is_open_until_solved_then_draws_and_can_be_run_again(run, capsys):
    first = {}
    for stage in STAGES:
        report, *pictures = run(part(stage, "starter"))
        assert not report.faults
        assert not pictures or stage == 8  # whose task is judged by the loss
        capsys.readouterr()
        report, picture = run(solved(stage))
        assert isinstance(report, Report) and not report.faults
        assert report.passed == (stage >= 5)
        first[stage] = str(report), str(picture), capsys.readouterr().out
    assert run.namespace["loss"].data < 0.01
    for stage in (3, 8, 2, 7, 1, 5, 4, 6, 8):
        assert (*map(str, run(solved(stage))), capsys.readouterr().out) == first[stage]


@pytest.mark.parametrize(
    ("stage", "old", "new", "slip"),
    [
        (3, "(other.data, self.data)", "(self.data, other.data)", "swapped derivatives"),
        (4, "+=", "=", "overwrites"),
        (5, "self.grad = 1.0", "pass", "no seed"),
        (5, "pop()", "pop(0)", "not reversed"),
        (7, "result**2", "result", "wrong derivative"),
    ],
)
def test_a_slip_is_named_and_the_player_shows_it(run, stage, old, new, slip):
    for earlier in range(1, stage):
        run(solved(earlier))
    report, steps = run(solved(stage).replace(old, new))
    assert [fault.slip for fault in report.faults] == [slip]
    leaf = run.namespace["w" if stage == 7 else "a"]
    assert steps.grad(leaf) != pytest.approx(steps.right_grad(leaf))


def test_the_solved_notebook_can_be_handed_in(tmp_path):
    sources = ["".join(x["source"]) for x in cells() if x["cell_type"] == "code"][:2]
    code = [{"cell_type": "code", "source": x} for x in (*sources, *map(solved, STAGES))]
    (tmp_path / "mine.ipynb").write_text(json.dumps({"cells": code}))
    assert main(["check", str(tmp_path / "mine.ipynb"), "--require", "tanh,pow"]) == 0
    assert main(["check", str(LESSON)]) == 1
