"""Measures one contender on one workload, in a process of its own, and prints JSON."""

import importlib
import json
import re
import sys
import time
from pathlib import Path

import numpy as np
from workloads import ALL

CONTENDERS = {
    "micrograd": ("with_micrograd",),
    "JAX": ("with_jax", False),
    "JAX scan": ("with_jax", True),
    "PyTorch 1": ("with_torch", 1),
    "PyTorch 2": ("with_torch", 2),
}
COLD_STEPS = 1000
SECONDS = 1.5  # of each timed run
REPEATS = 5


def timed(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def steady(train, batches):
    """Seconds for a step: long runs against one-epoch runs, which takes out per-call tracing."""
    if timed(train, 2, 5) - timed(train, 1, 5) > SECONDS / 10:
        batches = 5  # for a contender so slow that whole epochs would take many minutes
    train(1, batches)
    epochs = 1
    while timed(train, 1 + epochs, batches) - timed(train, 1, batches) < SECONDS / 2:
        epochs *= 3
    long, short = np.median(
        [[timed(train, n, batches) for n in (1 + epochs, 1)] for _ in range(REPEATS)], axis=0
    )
    return (long - short) / (epochs * batches)


def main(contender, name, weights_file, mode, started):
    module, *options = CONTENDERS[contender]
    workload = ALL[name]
    weights = dict(np.load(weights_file))
    train = importlib.import_module(module).trainer(workload, weights, *workload.data(), *options)
    if mode == "cold":
        train(max(1, COLD_STEPS // workload.batches), workload.batches)
        peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
        return {"cold": time.time() - float(started), "peak": int(peak) / 1024}
    train(1, 1)
    first = time.time() - float(started)
    return {"first": first, "loss": train(1, 5), "step": steady(train, workload.batches)}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
