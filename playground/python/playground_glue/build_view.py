"""The Build view: one stage of the lesson, on top of the stages before it."""

import io
from contextlib import redirect_stdout

from micrograd.graph.engine_check import Report
from micrograd.graph.lesson_check import LAST_STAGE, check_stage
from playground_glue import running
from playground_glue.showing import Screen, picture


def run(
    setup: str, earlier: list[str], code: str, seconds: float | None = None
) -> dict[str, object]:
    """The goal comes after all of the stages, and shows the finished engine.

    Each stage has its own `seconds`, or on a slow computer their checks would add up to the limit.
    """
    namespace = running.new_namespace()
    screen = Screen(namespace)
    reports: list[Report | None] = []
    passed: list[bool] = []

    def check_this_stage(*_: object, **__: object) -> object:
        """Whatever the code asks for, it is this stage that earns the tick."""
        can_draw = check(min(len(earlier) + 1, LAST_STAGE))
        reports.append(screen.report)
        return can_draw

    with screen.catching():
        exec(setup, namespace)
        check = namespace["check"]
        namespace["check"] = lambda *_, **__: False  # the earlier stages only define their classes
        try:
            for number, source in enumerate(earlier, 1):
                with redirect_stdout(io.StringIO()), running.time_limit(seconds):
                    running.execute(source, namespace, f"stage {number}")
                    passed.append("Value" in namespace and check_stage(number, namespace).passed)
            namespace["check"] = check_this_stage
            with running.time_limit(seconds):
                running.execute(code, namespace)
                if not reports and "Value" in namespace:
                    check_this_stage()
                drawn, error = picture(screen.graph), None
        except (Exception, SystemExit, running.Advice) as caught:
            drawn, error = None, running.describe(caught)
    report = _plain(reports[-1]) if reports and reports[-1] is not None else None
    return {"report": report, "passed": passed, "picture": drawn, "error": error}


def _plain(report: Report) -> dict[str, object]:
    return {
        "summary": report.summary,
        "done": report.passed,
        "stages": report.stages,
        "faults": [{"title": fault.title, "rows": fault.rows()} for fault in report.faults],
        "notes": report.notes(),
    }
