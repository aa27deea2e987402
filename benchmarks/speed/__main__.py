"""Compiled training beside PyTorch and JAX. Linux only; run it on an idle machine.

python benchmarks/speed [main] [pendulum] [nearby] [numpy] [scaling] [compile] [a workload's name]
"""

import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np
import with_micrograd
from worker import COLD_STEPS, sampler
from workloads import ALL, MAIN, NEARBY, SCALING, mlp

from micrograd import fit, losses, predict

ROUNDS = 7
LIBRARIES = {  # the first variant of each is the one timed from a cold start
    "with_micrograd": ("micrograd", "One thread"),
    "with_jax": ("JAX", "JAX scan"),
    "with_torch": ("PyTorch 2", "PyTorch 1"),
}


def reply(worker):
    return json.loads(worker.stdout.readline())


def one_round(workers):
    seconds = {}
    for worker in workers:
        print(file=worker.stdin, flush=True)
        seconds |= reply(worker)
    return seconds


def measure(name, libraries, cold):
    """Each variant's seconds a step and each library's report, all from the same weights."""
    random.seed(0)
    workers, reports = [], []
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        weights = Path(folder, "weights.npz")
        np.savez(weights, **with_micrograd.build(ALL[name]).state_dict())
        for library, variants in libraries.items():
            arguments = library, name, weights, str(time.time()) if cold else "", *variants
            command = [sys.executable, Path(__file__).with_name("worker.py"), *arguments]
            worker = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
            workers.append(running.enter_context(worker))
            if cold:  # it must have the machine to itself
                reports.append(reply(worker))
        reports = reports or [reply(worker) for worker in workers]
        found = {variant: loss for report in reports for variant, loss in report["losses"].items()}
        if not all(math.isclose(loss, found["micrograd"], rel_tol=1e-9) for loss in found.values()):
            sys.exit(f"{name}: the losses after six steps differ: {found}")
        # Taking turns spreads a machine's slow spells over all of them.
        return medians([one_round(workers) for _ in range(ROUNDS)]), reports


def medians(rounds):
    return {key: np.median([seconds[key] for seconds in rounds]) for key in rounds[0]}


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(title, *columns):
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def compare(names, cold=False):
    peers = "JAX", "JAX scan", "PyTorch"
    columns = "micrograd", *peers, "One thread"
    ratios = "Speed-up", "Without scan", "Its target"
    heading("Microseconds per SGD step", "Workload", "Batch", *columns, *ratios)
    results = {}
    for name in names:
        workload = ALL[name]
        seconds, results[name] = measure(name, LIBRARIES, cold)
        seconds["PyTorch"] = min(seconds["PyTorch 1"], seconds["PyTorch 2"])
        speed_up = min(seconds[peer] for peer in peers) / seconds["micrograd"]
        by_step = min(seconds["JAX"], seconds["PyTorch"]) / seconds["micrograd"]
        times = (f"{seconds[column] * 1e6:,.1f}" for column in columns)
        target = f"{workload.target}×" if workload.target else ""
        row(workload.title, workload.batch, *times, f"{speed_up:.2f}×", f"{by_step:.2f}×", target)
    if cold:
        columns = "To the first step, s", f"To {COLD_STEPS:,} steps, s", "Peak memory, MB"
        heading("From a cold process: micrograd / JAX / PyTorch", "Workload", "Batch", *columns)
        for name, found in results.items():
            cells = [
                " / ".join(f"{figures[key]:.{digits}f}" for figures in found)
                for key, digits in (("first", 1), ("cold", 1), ("peak", 0))
            ]
            row(ALL[name].title, ALL[name].batch, *cells)


def pendulum():
    from pendulum import seconds_per_call

    times = seconds_per_call()
    heading("Microseconds for the pendulum's value and gradient", *times, "Speed-up")
    speed_up = min(times["CasADi SX"], times["JAX"]) / times["micrograd"]
    row(*(f"{seconds * 1e6:.1f}" for seconds in times.values()), f"{speed_up:.2f}×")


def without_numba():
    from pendulum import eager_and_compiled

    def compare_with_eager(title, batch, eager, compiled):
        found = medians([{"eager": eager(), "numpy": compiled()} for _ in range(3)])
        row(
            title, batch, f"{found['numpy'] * 1e3:,.2f}", f"{found['eager'] / found['numpy']:,.1f}×"
        )

    columns = "Workload", "Batch", "NumPy", "Against eager"
    heading("Milliseconds per step, compiled without Numba", *columns)
    for name in ("moons", "digits", "lstm", "transformer-1"):
        workload = MAIN[name]
        weights = with_micrograd.build(workload).state_dict()
        train = with_micrograd.trainer(workload, weights, *workload.data())
        samplers = sampler(train, 1, "Eager"), sampler(train, workload.batches, "NumPy")
        compare_with_eager(workload.title, workload.batch, *samplers)
    with mock.patch.dict(os.environ, MICROGRAD_BACKEND="numpy"):
        compare_with_eager("The pendulum's value and gradient", 1, *eager_and_compiled())


def scaling():
    columns = "Rows", "Milliseconds per epoch", "To the first step, s", "Peak memory, MB"
    heading("Scaling", "Case", "Model", *columns)
    for name, workload in SCALING.items():
        seconds, (ours,) = measure(name, {"with_micrograd": ["micrograd"]}, cold=True)
        cells = seconds["micrograd"] * workload.batches * 1e3, ours["first"], ours["peak"]
        row(name, workload.title, workload.batch * workload.batches, *(f"{x:.1f}" for x in cells))


def compile_times():
    heading("Compiling", "Task", "Seconds")
    with tempfile.TemporaryDirectory() as cache:
        for task in ("Compile the kernels, once per install", "Import Numba and load the kernels"):
            began = time.perf_counter()
            command = [sys.executable, "-c", "import micrograd.compiler.runners.native.kernels"]
            subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
            row(task, f"{time.perf_counter() - began:.1f}")

    workload = mlp(784, 128, 10, batch=8, batches=1)
    model = with_micrograd.build(workload)
    first, last = model[0], model[2]

    def by_hand(layer, x):
        return [sum(w * xi for w, xi in zip(ws, x)) + b for ws, b in zip(layer.weight, layer.bias)]

    def written_out(x):
        return by_hand(last, [h.relu() for h in by_hand(first, x)])

    written_out.parameters = model.parameters
    for style, function in (("dot", model), ("sum(w * x for ...)", written_out)):
        began = time.perf_counter()
        fit(
            function,
            *workload.data(),
            losses.cross_entropy,
            epochs=1,
            progress=False,
            compiled=True,
        )
        task = f"Trace, lower and take one step: {len(model.parameters()):,} parameters, `{style}`"
        row(task, f"{time.perf_counter() - began:.1f}")


PARTS = {
    "main": lambda: compare(MAIN, cold=True),
    "pendulum": pendulum,
    "nearby": lambda: compare(NEARBY),
    "numpy": without_numba,
    "scaling": scaling,
    "compile": compile_times,
}

if unknown := set(sys.argv[1:]) - {*PARTS, *ALL}:
    sys.exit(f"Unknown: {', '.join(unknown)}. Choose from: {', '.join([*PARTS, *MAIN, *NEARBY])}.")
predict(lambda x: x, [0.0], compiled=True)  # so that no timing includes the one-off compile
subprocess.run([sys.executable, "-c", "import jax, torch"], check=True)  # nor a cold disk
for part in sys.argv[1:] or PARTS:
    PARTS[part]() if part in PARTS else compare([part])
