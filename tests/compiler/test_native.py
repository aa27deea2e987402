"""What only native code needs: a verifier, a cache on disk and a second thread."""

import ctypes
import errno
import runpy
import signal
from pathlib import Path
from threading import Event, Semaphore
from types import SimpleNamespace
from unittest import mock

import numba
import numpy as np
import pytest
from both_backends import TWO_SHARDS_FROM, assert_totals_agree, learner_for, on, traced
from numba.core import caching, event

from micrograd import nn, optim
from micrograd.compiler.passes.lower import lower
from micrograd.compiler.runners.native import compilation
from micrograd.compiler.tape import Instruction


def program_of_every_shape():
    from micrograd.compiler.runners.native import assemble

    table, model = nn.Embedding(3, 2), nn.MLP(3, [5, 4, 2], "tanh")
    tape = traced(lambda x: sum(y * y for y in model([*table(x[0]), x[1]])), [1, 1])
    program = assemble.assemble(lower(tape, list(tape.parameters)), 8)
    return program.code, (2, len(program.memory), len(program.sources))


@pytest.mark.parametrize("wrong", [-8, 2**20])
def test_the_verifier_notices_any_word_that_is_out_of_range(wrong):
    from micrograd.compiler.runners.native.assemble import verify

    code, sizes = program_of_every_shape()
    for i in range(len(code.words) - 3):  # nothing reads past the last opcode
        words = code.words.copy()
        words[i] = wrong
        with pytest.raises(RuntimeError, match="bug in micrograd"):
            verify(code._replace(words=words), *sizes)


def test_the_verifier_notices_arrays_that_are_too_short():
    from micrograd.compiler.runners.native.assemble import verify

    code, (inputs, memory, weights) = program_of_every_shape()
    with pytest.raises(RuntimeError, match="slot"):
        verify(code, inputs, memory - 1, weights)
    with pytest.raises(RuntimeError, match="matrix out of bounds"):
        verify(code, inputs, memory, weights // 2)
    with pytest.raises(RuntimeError, match="no end"):
        verify(code._replace(words=code.words[:-1]), inputs, memory, weights)


def test_an_encoding_bug_is_an_exception(monkeypatch):
    from micrograd.compiler.runners.native import assemble

    monkeypatch.setattr(assemble._Placement, "place", lambda *_: 1000)
    with pytest.raises(RuntimeError, match="matrix out of bounds"):
        program_of_every_shape()


def test_the_encoding_does_not_depend_on_how_steps_were_grouped(monkeypatch):
    left, right = nn.Linear(3, 2), nn.Linear(4, 1)

    def f(x):
        return sum(left(x[:3])) + right(x)[0]

    monkeypatch.setattr(Instruction, "kind", property(lambda step: step.op))
    monkeypatch.setattr("both_backends.RUNNERS", [("native", 1), ("native", 8)])
    assert_totals_agree(f, traced(f, [1] * 4), np.arange(12.0).reshape(3, 4))


@pytest.fixture
def load_kernel(tmp_path, monkeypatch):
    """Compiles a tiny kernel as the real ones are, or loads it; says whether it was cached."""
    source = tmp_path / "kernel.py"
    source.write_text(
        "import numba\n"
        f"from {compilation.__name__} import entry_point\n"
        "@entry_point(numba.int64)\n"
        "def double(x): return 2 * x\n"
    )
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def load():
        double = runpy.run_path(str(source), run_name="__main__")["double"]
        assert double(21) == 42
        return bool(double.stats.cache_hits)

    return load


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_broken_cache_file_is_replaced(load_kernel, tmp_path, suffix, kept):
    assert not load_kernel()
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert [load_kernel(), load_kernel()] == [False, True]


def test_a_full_disk_costs_only_the_cache(load_kernel):
    full = OSError(errno.ENOSPC, "No space left on device")
    with mock.patch.object(caching.IndexDataCacheFile, "_save_data", side_effect=full):
        assert not load_kernel()
    assert [load_kernel(), load_kernel()] == [False, True]


@pytest.mark.parametrize("name", ["tape.py", "optim.py", "instructions.py", "kernels.py"])
def test_editing_what_the_kernels_are_made_from_changes_their_fingerprint(name, monkeypatch):
    before, read = compilation._fingerprint(), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b"#" * (path.name == name))
    assert compilation._fingerprint.__wrapped__() != before


def test_ctrl_c_inside_a_callback_from_c_still_stops_the_compilation(load_kernel):
    class Press(event.Listener):
        on_start = staticmethod(lambda _: press())
        on_end = staticmethod(lambda _: None)

    press = ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with event.install_listener("numba:compile", Press()), pytest.raises(KeyboardInterrupt):
            load_kernel()
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, previous)
    assert not load_kernel()


needs_two_threads = pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="one thread")


@needs_two_threads
@pytest.mark.slow
def test_runs_repeat_bit_for_bit_with_or_without_the_second_thread(monkeypatch):
    from micrograd.compiler.runners.native import kernels

    model, X = nn.MLP(5, [60, 60, 1], init="he"), np.random.default_rng(0).normal(size=(370, 5))
    tape, start = traced(lambda x: model(x) ** 2, X[0]), model.state_dict()

    def train(done):
        model.load_state_dict(start)
        with on("native"):
            learner = learner_for(tape, optim.Adam(model.parameters()), X, None, 24)
        signals, epochs = learner._training._job.signals, 0
        learner.load()
        while not done(epochs, signals[kernels.ASSISTED]):
            learner.train(np.arange(len(X)), 0)
            epochs += 1
        learner.close()
        return epochs, signals[kernels.ASSISTED], learner._training.state[0].tobytes()

    monkeypatch.setattr(TWO_SHARDS_FROM, 0)
    epochs, assisted, weights = train(lambda epochs, assisted: assisted >= 50 or epochs == 20_000)
    assert assisted >= 50
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    assert train(lambda so_far, _: so_far == epochs) == (epochs, 0, weights)


@needs_two_threads
def test_the_second_thread_is_used_while_it_is_measured_to_help(monkeypatch):
    from micrograd.compiler.runners.native import kernels, machine

    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(machine, "time", clock)
    signals = np.zeros(kernels.SIGNAL_COUNT, np.int64)
    job = SimpleNamespace(memory=[0, 0], batch_size=10, signals=signals)
    helper = machine.Helper(lambda: 0, job)

    def share_helped(speed_up):
        helped = []
        for _ in range(1000):
            helper.begin()
            helped.append(not job.signals[kernels.DISMISSED])
            clock.now += 2 * machine.WINDOW / (speed_up if helped[-1] else 1)
            job.signals[kernels.EXAMPLES] += 100
            helper.end()
        return np.mean(helped)

    assert share_helped(0.5) < 0.1 and share_helped(1.5) > 0.8 and share_helped(0.9) < 0.1


@needs_two_threads
def test_a_helper_that_has_left_is_replaced_before_its_thread_ends():
    from micrograd.compiler.runners.native import kernels, machine

    signals, starts, may_end = np.zeros(kernels.SIGNAL_COUNT, np.int64), Semaphore(0), Event()

    def leave_but_linger():
        signals[kernels.PRESENT] = 0
        starts.release()
        return may_end.wait()

    job = SimpleNamespace(memory=[0, 0], batch_size=10, signals=signals)
    helper = machine.Helper(leave_but_linger, job)
    try:
        for _ in range(2):
            helper.begin()
            assert starts.acquire(timeout=30)
    finally:
        may_end.set()
