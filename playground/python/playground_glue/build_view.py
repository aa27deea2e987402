"""The Build view: one stage of the lesson, on top of the stages before it."""

import io
import math
from contextlib import redirect_stdout

from micrograd.graph.engine_check import Report
from playground_glue import running
from playground_glue.showing import Screen, picture

LEARNED = 0.01  # the loss that the lesson's last stage asks for


def run(
    setup: str, earlier: list[str], code: str, trains: bool = False, seconds: float | None = None
) -> dict[str, object]:
    """A stage that `trains` a network is judged by its loss as well as by the report."""
    namespace = running.new_namespace()
    screen = Screen(namespace)
    with screen.catching(), running.time_limit(seconds):
        exec(setup, namespace)
        check = namespace["check"]
        namespace["check"] = lambda require: False  # the earlier stages only define their classes
        with redirect_stdout(io.StringIO()):
            for number, stage in enumerate(earlier, 1):
                running.execute(stage, namespace, f"stage {number}")
        namespace["check"] = check
        try:
            running.execute(code, namespace)
            drawn, error = picture(screen.graph), None
        except Exception as caught:  # the report may well explain it, so keep that
            drawn, error = None, running.describe(caught)
    report = None if screen.report is None else _plain(screen.report)
    loss = getattr(namespace.get("loss"), "data", math.nan)
    if trains and report and report["done"] and not loss < LEARNED:
        summary = f"The engine passes, but the loss ends at {loss:.4g}, and not below {LEARNED}."
        report |= {"done": False, "summary": summary}
    return {"report": report, "picture": drawn, "error": error}


def _plain(report: Report) -> dict[str, object]:
    return {
        "summary": report.summary,
        "done": not (report.faults or set(report.required) & set(report.missing)),
        "stages": report.stages,
        "faults": [{"title": fault.title, "rows": fault.rows()} for fault in report.faults],
        "notes": report._notes(),
    }
