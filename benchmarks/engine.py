"""The eager engine beside Karpathy's micrograd 0.1.0: speed, memory, scaling and import time.

    python benchmarks/engine.py [--steps 20] [--rounds 3]

Both are imported as `micrograd`, so the original is installed into a temporary folder, and every
measurement runs engine_worker.py in a fresh process. The exit status is 1 if a target is missed.
Single operations are also timed beside engine_lean.py, which stores its local derivatives.
"""

import argparse
import json
import math
import os
import platform
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from sklearn.datasets import make_moons

CHECKOUT = Path(__file__).resolve().parents[1]
WORKER = Path(__file__).resolve().with_name("engine_worker.py")


def measure(folder, task, **arguments):
    """Run one task on the `micrograd` in `folder`. -S keeps every other copy out of reach."""
    environment = os.environ | {"PYTHONPATH": str(folder)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or each import would compile the source
    done = subprocess.run(
        [sys.executable, "-S", WORKER, task],
        input=json.dumps(arguments),
        stdout=subprocess.PIPE,
        env=environment,
        text=True,
        check=True,
    )
    return json.loads(done.stdout)


def moons_steps(original, steps, rounds, collect):
    """Mean seconds a step, ours and the original's: the best of several alternating rounds."""
    X, y = make_moons(100, noise=0.1, random_state=1337)
    job = {"X": X.tolist(), "y": (2 * y - 1).tolist(), "steps": steps, "collect": collect}
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(measure(CHECKOUT, "moons", **job))
        theirs.append(measure(original, "moons", **job))
    if not math.isclose(ours[0]["loss"], theirs[0]["loss"], rel_tol=1e-9):
        sys.exit(f"The engines disagree: losses of {ours[0]['loss']} and {theirs[0]['loss']}.")
    return min(run["seconds"] for run in ours), min(run["seconds"] for run in theirs)


def comparisons(original, steps, rounds):
    """Each row of the table: what, our figure, the original's, the ratio, the target, met?"""
    ours, theirs = moons_steps(original, steps, rounds, collect=True)
    figures = f"{ours * 1e3:.1f} ms", f"{theirs * 1e3:.0f} ms", f"{theirs / ours:.1f}× faster"
    yield "Moons training step", *figures, "20× or more", theirs / ours >= 20

    ours, theirs = moons_steps(original, steps, rounds, collect=False)
    figures = f"{ours * 1e3:.1f} ms", f"{theirs * 1e3:.0f} ms", f"{theirs / ours:.1f}× faster"
    yield "The same, garbage collection off", *figures, "none", True

    ours, theirs = (measure(folder, "bytes_per_node") for folder in (CHECKOUT, original))
    figures = f"{ours:.0f} B", f"{theirs:.0f} B", f"{ours / theirs:.2f} of it"
    yield "Memory of one node", *figures, "0.5 or less", ours / theirs <= 0.5

    reached = "runs" if measure(original, "seconds_per_node", nodes=10**5) else "RecursionError"
    titles = {True: "Time a node, 10⁵ and 10⁶ deep", False: "The same, garbage collection off"}
    for collect, title in titles.items():
        timing = partial(measure, CHECKOUT, "seconds_per_node", collect=collect)
        small, large = (min(timing(nodes=n) for _ in range(rounds)) for n in (10**5, 10**6))
        figures = f"{small * 1e6:.1f} µs, {large * 1e6:.1f} µs", reached, f"{large / small:.2f}×"
        if collect:  # the collector's own work grows faster than the graph, whatever the engine
            yield title, *figures, "none", True
        else:
            yield title, *figures, "linear: 1.5× or less", large / small <= 1.5

    ours, theirs = (
        min(measure(folder, "import_seconds") for _ in range(5 * rounds))
        for folder in (CHECKOUT, original)
    )
    yield "Import", f"{ours * 1e3:.0f} ms", f"{theirs * 1e3:.0f} ms", "", "under 50 ms", ours < 0.05


def beside_the_lean_class(rounds):
    timing = partial(measure, CHECKOUT, "single_operations")
    runs = [(timing(lean=False), timing(lean=True)) for _ in range(rounds)]
    if not math.isclose(*(run["gradient"] for run in runs[0]), rel_tol=1e-9):
        sys.exit(f"The lean class disagrees with the engine: {runs[0]}.")
    ours, lean = (min(run["seconds"] for run in side) for side in zip(*runs))
    return (
        f"One operation, forward and backward: {ours * 1e6:.2f} µs, and {lean * 1e6:.2f} µs in a "
        f"lean class that stores its local derivatives. Ours takes {ours / lean:.1f}× as long."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=20, help="moons steps in each round")
    parser.add_argument("--rounds", type=int, default=3, help="the best round counts")
    options = parser.parse_args()

    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n")
    print("| | micrograd-lab | micrograd 0.1.0 | Ratio | Target |\n" + "| --- " * 5 + "|")
    all_met = True
    with tempfile.TemporaryDirectory() as original:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", original]
        subprocess.run([*pip, "micrograd==0.1.0"], check=True)
        for *cells, met in comparisons(original, options.steps, options.rounds):
            print(f"| {' | '.join(cells)}{'' if met else ': MISSED'} |", flush=True)
            all_met &= met
    print(f"\n{beside_the_lean_class(options.rounds)}")
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
