"""Compiled training beside PyTorch and JAX. Linux only; run it on an idle machine.

python benchmarks/speed [main] [pendulum] [nearby] [scaling] [compile] [a workload's name]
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

import numpy as np
import with_micrograd
from worker import COLD_STEPS, CONTENDERS
from workloads import ALL, MAIN, NEARBY, SCALING, mlp

from micrograd import fit, losses, predict

ROUNDS = 7


def start(contender, name, weights, mode):
    worker = Path(__file__).with_name("worker.py")
    command = [sys.executable, worker, contender, name, weights, mode, str(time.time())]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def one_timing(worker):
    print(file=worker.stdin, flush=True)
    return json.loads(worker.stdout.readline())["step"]


def measure(name, contenders, cold):
    """Each contender's figures on one workload, all from the same initial weights."""
    random.seed(0)
    workers, results = {}, {}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        weights = Path(folder, "weights.npz")
        np.savez(weights, **with_micrograd.build(ALL[name]).state_dict())
        for contender in contenders:
            workers[contender] = running.enter_context(start(contender, name, weights, "steady"))
            results[contender] = json.loads(workers[contender].stdout.readline())
            if cold and contender != "JAX scan":
                output, _ = start(contender, name, weights, "cold").communicate()
                results[contender] |= json.loads(output)
        # Taking turns spreads a machine's slow spells over all of them.
        rounds = [[one_timing(worker) for worker in workers.values()] for _ in range(ROUNDS)]
    for figures, seconds in zip(results.values(), np.median(rounds, axis=0)):
        figures["step"] = seconds
    found = {contender: figures["loss"] for contender, figures in results.items()}
    if not all(math.isclose(loss, found["micrograd"], rel_tol=1e-9) for loss in found.values()):
        sys.exit(f"{name}: the losses after six steps differ: {found}")
    return results


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(title, *columns):
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def compare(names, cold=False):
    columns = "micrograd", "JAX", "PyTorch", "Speed-up", "Target", "JAX scan"
    heading("Microseconds per SGD step", "Workload", "Batch", *columns)
    results = {}
    for name in names:
        workload, found = ALL[name], measure(name, CONTENDERS, cold)
        found["PyTorch"] = min(found["PyTorch 1"], found["PyTorch 2"], key=lambda r: r["step"])
        results[name] = [found[key] for key in ("micrograd", "JAX", "PyTorch")]
        ours, *peers = (figures["step"] for figures in results[name])
        times = (f"{seconds * 1e6:,.1f}" for seconds in (ours, *peers))
        target = f"{workload.target}×" if workload.target else ""
        scan = f"{found['JAX scan']['step'] * 1e6:,.1f}"
        row(workload.title, workload.batch, *times, f"{min(peers) / ours:.2f}×", target, scan)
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
    heading("Microseconds for the pendulum's value and gradient", *times, "Against CasADi")
    speed_up = times["CasADi SX"] / times["micrograd"]
    row(*(f"{seconds * 1e6:.1f}" for seconds in times.values()), f"{speed_up:.2f}×")


def scaling():
    columns = "Rows", "Milliseconds per epoch", "To the first step, s", "Peak memory, MB"
    heading("Scaling", "Case", "Model", *columns)
    for name, workload in SCALING.items():
        ours = measure(name, ["micrograd"], cold=True)["micrograd"]
        cells = ours["step"] * workload.batches * 1e3, ours["first"], ours["peak"]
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
    "scaling": scaling,
    "compile": compile_times,
}

if unknown := set(sys.argv[1:]) - {*PARTS, *ALL}:
    sys.exit(f"Unknown: {', '.join(unknown)}. Choose from: {', '.join([*PARTS, *MAIN, *NEARBY])}.")
predict(lambda x: x, [0.0], compiled=True)  # so that no timing includes the one-off compile
subprocess.run([sys.executable, "-c", "import jax, torch"], check=True)  # nor a cold disk
for part in sys.argv[1:] or PARTS:
    PARTS[part]() if part in PARTS else compare([part])
