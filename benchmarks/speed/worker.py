"""Measures one contender on one workload, in a process of its own, and prints lines of JSON.

In "steady" mode it times a run for each line of input, so that contenders can take turns.
"""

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
SECONDS = 0.8  # of each timed run


def timed(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def sampler(train, batches):
    """A function that times a step: a long run less a one-epoch run, which takes out tracing."""
    train(1, batches)
    short = timed(train, 1, batches)
    epochs = 1
    while timed(train, 1 + epochs, batches) - short < max(SECONDS, 2 * short):
        epochs *= 2

    def sample():
        return (timed(train, 1 + epochs, batches) - timed(train, 1, batches)) / (epochs * batches)

    return sample


def report(**figures):
    print(json.dumps(figures), flush=True)


def main(contender, name, weights_file, mode, started):
    module, *options = CONTENDERS[contender]
    workload = ALL[name]
    weights = dict(np.load(weights_file))
    train = importlib.import_module(module).trainer(workload, weights, *workload.data(), *options)
    if mode == "cold":
        train(max(1, COLD_STEPS // workload.batches), workload.batches)
        peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
        report(cold=time.time() - float(started), peak=int(peak) / 1024)
        return
    train(1, 1)
    first = time.time() - float(started)
    loss = train(1, 5)
    sample = sampler(train, workload.batches)
    report(first=first, loss=loss)
    for _ in sys.stdin:
        report(step=sample())


if __name__ == "__main__":
    main(*sys.argv[1:])
