"""Check the Value class in each of these .py or .ipynb files. This runs the code in them."""

import argparse
import glob
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from micrograd.graph.engine_check.features import feature_names

Result = dict[str, Any]  # the file's name, with a report's fields or else a problem


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m micrograd check", description=__doc__)
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE")
    add("--require", action="append", default=[], metavar="A,B", help="such as tanh,pow,rsub")
    add("--class", dest="name", default="", help="the class to check, where a file has several")
    add("--timeout", type=float, default=20, metavar="SECONDS", help="for each file (default: 20)")
    add("--json", action="store_true", help="print a list with the whole report for each file")
    options = parser.parse_intermixed_args(arguments)
    try:
        words = (word.strip() for listed in options.require for word in listed.split(","))
        require = feature_names(words)
    except ValueError as error:
        parser.error(str(error))
    if not 0 < options.timeout < 1e6:
        parser.error("--timeout must be more than 0 seconds, and less than a million")

    # Windows' shells leave it to us to expand *.py
    files = [
        x for f in options.files for x in ([f] if Path(f).exists() else sorted(glob.glob(f)) or [f])
    ]
    check = partial(check_file, name=options.name, require=require, seconds=options.timeout)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        results = list(pool.map(check, files))

    if options.json:
        print(json.dumps(results, indent=2, ensure_ascii=False))
    elif len(results) == 1:
        print(f"{files[0]}: {results[0]['text']}")
    else:
        print(table(results))
    return int(not all(result["passed"] for result in results))


def check_file(file: str, name: str, require: list[str], seconds: float) -> Result:
    """In a process and an empty folder of its own, so that no file can hold up the others."""
    home = str(Path(__file__).parents[2])  # of this copy of micrograd
    paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), home]))
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        answer = Path(folder, "report.json")
        worker = [sys.executable, "-B", "-m", "micrograd._commands.submission"]
        try:
            status = subprocess.run(
                [*worker, os.path.abspath(file), answer, name, *require],
                cwd=folder,
                env=os.environ | {"PYTHONPATH": paths, "MPLBACKEND": "Agg"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=seconds,
            ).returncode
            result = json.loads(answer.read_bytes())
        except subprocess.TimeoutExpired:
            result = {"problem": f"It was still running after {seconds:g} s."}
        except (OSError, ValueError):
            result = {"problem": f"Python stopped with status {status} before the check was done."}
    problem = result.get("problem", "")
    return {"file": file, "passed": False, "problem": problem, "text": problem, **result}


def table(results: list[Result]) -> str:
    rows = [("file", "result", "details"), *((r["file"], *_verdict(r)) for r in results)]
    first, second = (max(len(row[k]) for row in rows) for k in (0, 1))
    lines = [f"{a:<{first}}  {b:<{second}}  {c}".rstrip() for a, b, c in rows]
    passed = sum(result["passed"] for result in results)
    advice = " Check one file alone to see its report." * (passed < len(results))
    return "\n".join([*lines, "", f"{passed} of {len(results)} passed.{advice}"])


def _verdict(result: Result) -> tuple[str, str]:
    if result["problem"]:
        return "not checked", " ".join(result["problem"].split())
    if faults := result["faults"]:
        return f"{len(faults)} fault{'s' * (len(faults) > 1)}", faults[0]["title"]
    return (
        ("passed", "")
        if result["passed"]
        else ("unfinished", f"lacks {', '.join(result['needs'])}")
    )
