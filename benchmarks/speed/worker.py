"""Measures one library on one workload, in a process of its own, and prints lines of JSON.

After its first report it times each variant once for each line of input, so that libraries can
take turns.
"""

import importlib
import json
import math
import re
import sys
import time
from pathlib import Path

import numpy as np
from workloads import ALL

COLD_STEPS = 1000
SECONDS = 0.25  # of each timed run


def from_cold(train, batches, variant, started):
    """The first step and the thousandth are those of one run, in two calls."""
    train(1, 1, variant)
    first = time.time() - started
    train(max(1, COLD_STEPS // batches), batches, variant)
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return {"first": first, "cold": time.time() - started, "peak": int(peak) / 1024}


def sampler(train, batches, variant):
    """A function that gives the seconds of a step, from the median of a run's epochs."""
    epochs = 2

    def sample():
        nonlocal epochs
        seconds = np.median(np.diff(train(epochs, batches, variant).times))
        epochs = 1 + math.ceil(SECONDS / seconds)
        return seconds / batches

    sample()  # to warm up, and to size the next run
    return sample


def main(library, name, weights_file, started, *variants):
    workload, module = ALL[name], importlib.import_module(library)
    task = workload, dict(np.load(weights_file)), *workload.data()
    figures = {}
    if started:
        figures = from_cold(module.trainer(*task), workload.batches, variants[0], float(started))
    trainers = {variant: module.trainer(*task) for variant in variants}
    figures["losses"] = {variant: train(2, 3, variant)[-1] for variant, train in trainers.items()}
    samplers = {v: sampler(train, workload.batches, v) for v, train in trainers.items()}
    print(json.dumps(figures), flush=True)
    for _ in sys.stdin:
        print(json.dumps({variant: sample() for variant, sample in samplers.items()}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
