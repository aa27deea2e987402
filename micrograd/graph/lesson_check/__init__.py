"""Lesson 2's checks. The lesson states an interface, so each stage is held to its own task."""

from dataclasses import dataclass, replace
from typing import Any

from micrograd.graph.engine_check import Report, check_engine
from micrograd.graph.lesson_check.attempt import Attempt, Slip
from micrograd.graph.lesson_check.tasks import OPTIONAL, TASKS, Task
from micrograd.graph.readers.structure import is_written

LAST_STAGE = len(TASKS)


@dataclass(repr=False)
class StageReport(Report):
    headline: str = ""
    can_draw: bool = False  # the stage's example will run, though a gradient in it may be wrong

    @property
    def summary(self) -> str:
        return self.headline

    def notes(self) -> list[str]:
        unwritten = f"Not written yet: {', '.join(self.missing)}" if self.missing else ""
        return [note for note in (unwritten, self.problem) if note]


def check_stage(stage: int, variables: dict[str, Any]) -> StageReport:
    """Check the lesson's `Value` up to this stage. `variables` are the lesson's globals()."""
    if stage not in range(1, LAST_STAGE + 1):
        raise ValueError(f"The lesson has stages 1 to {LAST_STAGE}, got {stage!r}.")
    labels = [f"stage {k}: {title}" for k, title in enumerate(TASKS, 1)][:stage]
    states = dict.fromkeys(labels, "not reached")
    report = StageReport(variables["Value"].__name__, [], [], [], [], states, [])
    if stale := _first_stale(stage, variables):
        report.needs = [labels[stale - 1]]
        again = f"Stage {stale - 1} was run again."
        report.headline = f"{again} Now run stage {stale} and the later ones."
        return report
    for label, tasks in zip(labels, TASKS.values()):
        missing, slips = _try(tasks, variables, stage)
        if missing or slips:
            break
        states[label] = "right"
    else:
        report.can_draw, report.headline = True, f"Stage {stage} passes."
        if stage == LAST_STAGE:
            _check_as_a_whole(report, variables["Value"], labels[-1])
        return report

    home = _home(slips[0].method if slips else missing[0], stage, variables)
    report.missing = report.needs = missing
    if slips:
        report.faults = [replace(slips[0].fault, stage=labels[home - 1])]
        states[labels[home - 1]] = "wrong"
    verdict = "has a fault" if slips else "is not finished yet"
    report.headline = f"Stage {stage} {verdict}."
    if home < stage:
        report.headline = f"Go back to stage {home}, which {verdict}."
    elif label == labels[-1] and not missing:
        report.can_draw = all(slip.in_a_gradient for slip in slips)
    return report


def _check_as_a_whole(report: StageReport, cls: type, label: str) -> None:
    """The same check that marks a handed-in engine, so that the stages never promise more."""
    whole = check_engine(cls)
    if whole.passed:
        report.headline = "All eight stages pass. This engine can train a neural network."
    else:
        report.headline = "Each stage does its own task, but the whole engine does not pass yet."
        report.faults, report.problem, report.needs = whole.faults[:1], whole.problem, whole.needs
        report.can_draw, report.stages[label] = False, "not reached"


def _try(
    tasks: dict[str, Task], variables: dict[str, Any], stage: int
) -> tuple[list[str], list[Slip]]:
    """One stage's methods that are not written, and the first slip in each of the others."""
    missing, slips = [], []
    for method, task in tasks.items():
        attempt = Attempt(variables, method, stage)
        if is_written(attempt, "function"):
            try:
                task(attempt)
            except Slip as slip:
                slips.append(slip)
        elif attempt.function or method not in OPTIONAL:
            missing.append(method)
    # A method is not at fault for relying on one that is still to be written.
    return missing, [x for x in slips if {"as_node", *x.calls}.isdisjoint(missing)]


def _home(method: str, stage: int, variables: dict[str, Any]) -> int:
    """The stage in whose cell this method was written, or is still to be written."""
    asked = next(k for k, tasks in enumerate(TASKS.values(), 1) if method in tasks)
    function = getattr(variables["Value"], method, None)
    for k in range(asked, stage):
        if getattr(variables.get(f"Stage{k}"), method, None) is function:
            return k
    return stage


def _first_stale(stage: int, variables: dict[str, Any]) -> int | None:
    """The first stage that still builds on an old version of the one before it."""
    bases = variables["Value"].__mro__[1:-1]
    if len(bases) == stage - 1:  # or else the class does not inherit as the lesson does
        for k in range(1, stage):
            if variables.get(f"Stage{k}") not in (None, *bases):
                return k + 1
    return None
