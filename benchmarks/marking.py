"""Times `micrograd check` on a Moodle zip: `python benchmarks/marking.py [students]`.

Half of the submissions are scripts, and half notebooks with a plot and a training loop. One in
three has a fault.
"""

import csv
import json
import os
import runpy
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

ENGINES = runpy.run_path(str(Path(__file__).parents[1] / "tests/graph/engines.py"))
RIGHT = ENGINES["with_imports"](ENGINES["CLOSURES"])
FIRST_CELL = "%matplotlib inline\nimport matplotlib.pyplot as plt"
TRAINING = """
w, losses = V(0.0), []
for step in range(100_000):
    loss = (w * 2 - 3) ** 2
    w.grad = 0.0
    loss.backward()
    w.data -= 0.01 * w.grad
    losses.append(loss.data)
plt.plot(losses)
"""


def write_export(path: Path, students: int) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for k in range(students):
            engine = RIGHT.replace("1 - out.data", "1 + out.data") if k % 3 == 0 else RIGHT
            folder = f"Student_{k}_assignsubmission_file_"
            if k % 2:
                archive.writestr(f"{folder}/engine.py", engine)
            else:
                cells = [{"cell_type": "code", "source": x} for x in (FIRST_CELL, engine, TRAINING)]
                archive.writestr(f"{folder}/engine.ipynb", json.dumps({"cells": cells}))


def main(students: int) -> None:
    with TemporaryDirectory() as folder:
        export, marks = Path(folder, "export.zip"), Path(folder, "marks.csv")
        write_export(export, students)
        command = [sys.executable, "-m", "micrograd", "check", str(export), "--csv", str(marks)]
        start = time.perf_counter()
        subprocess.run([*command, "--require", "tanh,pow"], stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        rows = list(csv.DictReader(marks.read_text(encoding="utf-8-sig").splitlines()))
    faulty = sum(row["tanh"] == "fault" for row in rows)
    passed = sum(row["result"] == "passed" for row in rows)
    if (faulty, passed) != (len(range(0, students, 3)), students - faulty):
        sys.exit(f"The marks are wrong: {passed} passed, and {faulty} have a fault in tanh.")
    print(f"{students} submissions in {seconds:.1f} s, on {os.cpu_count()} cores")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 150)
