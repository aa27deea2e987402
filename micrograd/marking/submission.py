"""The process that checks one file: it builds the class, and writes a report as JSON."""

import faulthandler
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from micrograd.engine import Value
from micrograd.graph.engine_check import check_engine
from micrograd.marking.building import Builder
from micrograd.marking.source import Problem, Source, describe

MOST_MEMORY = 2 * 1024**3  # bytes


def check(path: Path, wanted: str, require: list[str]) -> dict[str, Any]:
    try:
        source = Source(path)
        builder = Builder(source, source.engine_name(wanted))
        cls = builder.build()
        if issubclass(cls, Value):
            why = "inherits from micrograd's own Value, which does the work"
            raise Problem(f"{cls.__name__} {why}.")
        report = check_engine(cls, require)
    except Problem as problem:
        return {"problem": str(problem)}
    except Exception as error:
        return {"problem": f"The check could not go on: {describe(error)}"}
    for name, why in builder.undefined.items():  # the fault may be this machine's, and not theirs
        error_text = "NameError" if name == "*" else f"NameError: name '{name}'"
        if any(fault.error.startswith(error_text) for fault in report.faults):
            return {"problem": why}
    report.remarks += builder.remarks
    if not wanted and (others := source.other_engines(builder.name)):
        report.remarks.append(f"Could not check {', '.join(others)} as well: use --class for that.")
    result = report.as_dict() | {"left_out": builder.left_out()}
    if result["left_out"]:
        report.remarks.append(f"These statements were not run: {'; '.join(result['left_out'])}.")
    return result | {"text": str(report)}


if __name__ == "__main__":
    file, answer, stack, seconds, name, *require = sys.argv[1:]
    del sys.argv[1:]  # the file may read them
    with suppress(ImportError, ValueError, OSError):  # Windows has no limit, and macOS may refuse
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    with open(stack, "w") as lines:  # when the time is up, this says where the code is, and exits
        faulthandler.dump_traceback_later(float(seconds), exit=True, file=lines)
        result = check(Path(file), name, require)
        faulthandler.cancel_dump_traceback_later()
    Path(answer).write_text(json.dumps(result), encoding="ascii")
    os._exit(0)  # without waiting for any thread that the file started
