"""Check the Value class in each .py or .ipynb file, folder or zip. This runs the code in them."""

import argparse
import glob
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from micrograd._shared.writing import write_whole
from micrograd.graph.engine_check.features import feature_names
from micrograd.marking.gathering import CODE, Entry, Gatherer
from micrograd.marking.layouts import LAYOUTS, Student
from micrograd.marking.marks import WHOSE, Result, as_one, one_line, spreadsheet, table
from micrograd.marking.source import Problem, their_line

TIME_TO_START = 10  # extra seconds, after which we kill a process that did not stop itself


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="micrograd check", description=__doc__)
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a script, a notebook, a folder or a zip")
    add("--require", action="append", default=[], metavar="A,B", help="such as tanh,pow,rsub")
    add("--class", dest="name", default="", help="the class to check, where a file has several")
    add("--layout", choices=LAYOUTS, help="how a folder or a zip names each student's work")
    add("--timeout", type=float, default=20, metavar="SECONDS", help="for each file (default: 20)")
    add("--json", action="store_true", help="print a list with the whole report for each file")
    add("--csv", type=Path, metavar="FILE", help="write the marks, with a row for each submission")
    options = parser.parse_intermixed_args(arguments)
    try:
        words = (word.strip() for listed in options.require for word in listed.split(","))
        require = feature_names(words)
    except ValueError as error:
        parser.error(str(error))
    if not 0 < options.timeout < 1e6:
        parser.error("--timeout must be more than 0 seconds, and less than a million")
    if options.csv and options.csv.suffix.lower() in (*CODE, ".zip"):
        parser.error(f"--csv would overwrite {options.csv}. Give it a name such as marks.csv")
    if options.csv and not options.csv.parent.is_dir():
        parser.error(f"--csv: there is no folder {options.csv.parent}")

    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            entries = gather(options.files, Gatherer(scratch, options.name, options.layout))
        except (Problem, OSError) as error:
            parser.error(str(error))
        if not entries:
            parser.error(f"there is no .py or .ipynb file in {', '.join(options.files)}")
        check = partial(check_entry, name=options.name, require=require, seconds=options.timeout)
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
            checked = pool.map(check, entries)
            quiet = len(entries) == 1 or not sys.stderr.isatty()
            results = list(tqdm(checked, "Checking", len(entries), unit="student", disable=quiet))

    if options.json:
        shown = json.dumps(results, indent=2, ensure_ascii=False)
    elif len(results) == 1:
        shown = f"{results[0]['submission']}: {results[0]['text']}"
    else:
        shown = table(results)
    print(shown, flush=True)
    if options.csv:
        try:
            save(options.csv, spreadsheet(results, require))
        except OSError as error:
            parser.error(f"the marks were not saved. Is {options.csv} open elsewhere? {error}")
    return int(not all(result["passed"] for result in results))


def save(path: Path, contents: bytes) -> None:
    """A stream that is open already, as in `--csv /dev/stdout >> log`, is added to."""
    streams = filter(os.path.exists, glob.glob("/dev/fd/[1-9]*"))
    if same := [x for x in streams if path.exists() and path.samefile(x)]:
        with open(int(Path(same[0]).name), "wb", closefd=False) as stream:
            stream.write(contents)
    else:
        write_whole(path, contents)


def gather(given: list[str], gatherer: Gatherer) -> list[Entry]:
    # Windows' shells leave it to us to expand *.py
    paths = [x for f in given for x in ([f] if os.path.exists(f) else sorted(glob.glob(f)) or [f])]
    entries: list[Entry] = []
    for path in paths:
        try:
            entries += gatherer.entries(path, prefix=f"{Path(path)}/" if len(paths) > 1 else "")
        except (Problem, OSError) as error:
            if len(paths) == 1:
                raise
            entries.append(Entry(Student(path), {}, str(error)))
    for note in gatherer.notes:
        print(one_line(note), file=sys.stderr)
    return entries


def check_entry(entry: Entry, name: str, require: list[str], seconds: float) -> Result:
    results = {k: check_file(path, name, require, seconds) for k, path in entry.engines.items()}
    result: Result = as_one(results) if results else {"problem": entry.note}
    if results and entry.note:
        result.setdefault("remarks", []).append(entry.note)
    problem = result.get("problem", "")
    whose = dict(zip(WHOSE.values(), (*entry.student, ", ".join(results))))
    return {**whose, "passed": False, "problem": problem, "text": problem, **result}


def check_file(file: Path, name: str, require: list[str], seconds: float) -> Result:
    """In a process and an empty folder of its own, so that no file can hold up the others."""
    home = str(Path(__file__).parents[2])  # the folder that holds this copy of micrograd
    paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), home]))
    # Each of NumPy's threads would take its share of the limit on memory.
    settings = {"PYTHONPATH": paths, "MPLBACKEND": "Agg", "OPENBLAS_NUM_THREADS": "1"}
    late = f"It was still running after {seconds:g} s"
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        answer, stack = Path(folder, "report.json"), Path(folder, "stack.txt")
        worker = [sys.executable, "-B", "-m", "micrograd.marking.submission"]
        try:
            status = subprocess.run(
                [*worker, os.path.abspath(file), answer, stack, str(seconds), name, *require],
                cwd=folder,
                env=os.environ | settings,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=seconds + TIME_TO_START,
            ).returncode
            return dict(json.loads(answer.read_bytes()))
        except subprocess.TimeoutExpired:
            return {"problem": f"{late}."}
        except (OSError, ValueError):
            frames = stack.read_text(errors="replace") if stack.is_file() else ""
            if lines := re.findall(r'File "(.+)", line (\d+)', frames):
                return {"problem": f"{late}{their_line(lines)}."}
            return {"problem": f"Python stopped with status {status} before the check was done."}
