"""Check the Value class in each .py or .ipynb file, folder or zip. This runs the code in them."""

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

from tqdm import tqdm

from micrograd._shared.writing import write_whole
from micrograd.graph.engine_check.features import feature_names
from micrograd.marking.gathering import CODE, BadZip, Entry, Gatherer
from micrograd.marking.marks import Result, spreadsheet, table


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="micrograd check", description=__doc__)
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a script, a notebook, a folder or a zip")
    add("--require", action="append", default=[], metavar="A,B", help="such as tanh,pow,rsub")
    add("--class", dest="name", default="", help="the class to check, where a file has several")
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
            entries = gather(options.files, Gatherer(scratch, options.name))
        except (BadZip, OSError) as error:
            parser.error(str(error))
        if not entries:
            parser.error(f"there is no .py or .ipynb file in {', '.join(options.files)}")
        check = partial(check_entry, name=options.name, require=require, seconds=options.timeout)
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
            checked = pool.map(check, entries)
            count = len(entries)
            results = list(tqdm(checked, "Checking", count, unit="file", disable=count == 1))

    if options.json:
        print(json.dumps(results, indent=2, ensure_ascii=False))
    elif len(results) == 1:
        print(f"{results[0]['submission']}: {results[0]['text']}")
    else:
        print(table(results))
    if options.csv:
        try:
            write_whole(options.csv, spreadsheet(results, require))
        except OSError as error:
            parser.error(f"the marks were not saved. Is {options.csv} open elsewhere? {error}")
    return int(not all(result["passed"] for result in results))


def gather(given: list[str], gatherer: Gatherer) -> list[Entry]:
    # Windows' shells leave it to us to expand *.py
    paths = [x for f in given for x in ([f] if Path(f).exists() else sorted(glob.glob(f)) or [f])]
    entries: list[Entry] = []
    for path in paths:
        try:
            entries += gatherer.entries(path, prefix=f"{Path(path)}/" if len(paths) > 1 else "")
        except BadZip as error:
            if len(paths) == 1:
                raise
            entries.append(Entry(path, "", None, str(error)))
    if gatherer.skipped:
        print(f"Skipped, as they are not code: {', '.join(gatherer.skipped)}", file=sys.stderr)
    return entries


def check_entry(entry: Entry, name: str, require: list[str], seconds: float) -> Result:
    result: Result = {"problem": entry.note}
    if entry.path:
        result = check_file(entry.path, name, require, seconds)
    if entry.path and entry.note:
        result.setdefault("remarks", []).append(entry.note)
    problem = result.get("problem", "")
    names = {"submission": entry.submission, "file": entry.file}
    return {**names, "passed": False, "problem": problem, "text": problem, **result}


def check_file(file: Path, name: str, require: list[str], seconds: float) -> Result:
    """In a process and an empty folder of its own, so that no file can hold up the others."""
    home = str(Path(__file__).parents[2])  # the folder that holds this copy of micrograd
    paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), home]))
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        answer = Path(folder, "report.json")
        worker = [sys.executable, "-B", "-m", "micrograd.marking.submission"]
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
            return dict(json.loads(answer.read_bytes()))
        except subprocess.TimeoutExpired:
            return {"problem": f"It was still running after {seconds:g} s."}
        except (OSError, ValueError):
            return {"problem": f"Python stopped with status {status} before the check was done."}
