"""What the compiler cannot watch counts as changed, and what it knows stays fast."""

import dataclasses
import enum
import functools
import importlib
import math
import os
import subprocess
import sys
import time
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.special

from micrograd import (
    History,
    TraceError,
    Value,
    batched,
    fit,
    jit,
    losses,
    models,
    nn,
    optim,
    predict,
)
from micrograd._shared.python_state.reach import Reach
from micrograd.compiler.tracing.cache import State

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

cut = 0


# Each gives the name to blame, a function that reads 2, and one that changes that to 5.


def environment(folder, patch):
    return "os", lambda: float(os.getenv("GAIN", "2")), lambda: patch.setenv("GAIN", "5")


def file(folder, patch):
    path = folder / "gain.txt"
    path.write_text("2")
    return "path", lambda: float(path.read_text()), lambda: path.write_text("5")


def opened_file(folder, patch):
    name, (_, _, change) = str(folder / "gain.txt"), file(folder, patch)

    def read():
        with open(name) as lines:
            return float(lines.read())

    return "open", read, change


def numpy_file(folder, patch):
    name, (_, _, change) = str(folder / "gain.txt"), file(folder, patch)
    return "np.loadtxt", lambda: float(np.loadtxt(name)), change


def clock(folder, patch):
    return "time", lambda: 2 + 3 * (time.time() < 1), lambda: patch.setattr(time, "time", float)


def frame_attributes(folder, patch):
    df = pd.DataFrame()
    return "df", lambda: df.attrs.get("k", 2), lambda: df.attrs.update(k=5)


def series(folder, patch):
    gains = pd.Series({"k": 2.0})
    return "gains", lambda: gains["k"], lambda: gains.update({"k": 5.0})


def query(folder, patch):
    df = pd.DataFrame({"a": [0, 0, 0, 1, 1]})
    return "df", lambda: len(df.query("a > @cut")), lambda: patch.setitem(globals(), "cut", -1)


def installed(folder, patch, text="K = 2\ndef k(): return K\n"):
    (folder / "site-packages").mkdir()
    (folder / "site-packages" / "units.py").write_text(text)
    patch.syspath_prepend(folder / "site-packages")
    patch.delitem(sys.modules, "units", raising=False)
    units = importlib.import_module("units")
    k = units.k
    return "k", lambda: k(), lambda: setattr(units, "K", 5)


UNKNOWN = [environment, file, opened_file, numpy_file, clock, frame_attributes, series, query]


@pytest.mark.parametrize("case", [*UNKNOWN, installed])
@pytest.mark.parametrize("compile_", [jit, batched])
def test_unknown_state_is_read_again_with_one_warning(case, compile_, tmp_path, monkeypatch):
    name, read, change = case(tmp_path, monkeypatch)
    fast = compile_(lambda x: read() * np.sum(x))
    with pytest.warns(RuntimeWarning, match=f"whether `{name}` has changed") as caught:
        assert fast([3.0]) == 6
    assert [warning.filename for warning in caught] == [__file__]
    change()
    assert fast([3.0]) == 15


def test_a_draw_inside_an_installed_package_is_refused(tmp_path, monkeypatch):
    text = "import random\nrng = random.Random(0)\ndef k(): return rng.random() < 2\n"
    _, read, _ = installed(tmp_path, monkeypatch, text)
    with pytest.raises(TraceError, match="draws a random number"):
        jit(lambda x: read() * x)(1.0)


def test_a_draw_is_refused_before_numpy_has_loaded_its_generators():
    code = (
        "import numpy as np, micrograd\n"
        "micrograd.jit(lambda x: x * (0.0 if np.random.rand() < 1e-9 else 1.0))(1.0)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "draws a random number" in done.stderr


def test_an_import_inside_and_a_long_chain_of_calls_are_followed(tmp_path, monkeypatch):
    (package := tmp_path / "coursework").mkdir()
    (package / "config.py").write_text("K = 2\n")
    chain = "".join(f"def f{i + 1}(x): return f{i}(x)\n" for i in range(60))
    first = "def f0(x):\n    from . import config\n    return config.K * x\n"
    (package / "__init__.py").write_text(first + chain)
    monkeypatch.syspath_prepend(tmp_path)
    fast = jit(importlib.import_module("coursework").f60)
    assert fast(1.0) == 2
    sys.modules["coursework.config"].K = 5
    assert fast(1.0) == 5


def trained(loss, compiled, history=None, callback=None):
    w = Value(0.0)
    options = {"history": history, "callback": callback, "progress": False, "compiled": compiled}
    fit(
        lambda x: w * x,
        [1.0],
        [2.0],
        lambda y, t: loss(y, t, w),
        optim.SGD([w], 0.2),
        15,
        **options,
    )
    return w.data


def test_fit_sees_its_own_history_grow():
    def run(compiled):
        h = History()
        return trained(lambda y, t, w: (y - t) ** 2 + min(1, len(h.loss) / 10) * w**2, compiled, h)

    assert run(True) == pytest.approx(run(False)) == pytest.approx(1, abs=0.01)


def test_fit_reads_unknown_state_each_epoch():
    def run(compiled):
        gains = pd.Series([0.0])

        def tighten(*_):
            gains[0] += 0.1

        return trained(lambda y, t, w: (y - t) ** 2 + gains[0] * w**2, compiled, None, tighten)

    with pytest.warns(RuntimeWarning, match="`gains`") as caught:
        assert run(True) == pytest.approx(run(False))
    assert len(caught) == 1


class Kind(enum.Enum):
    SOFT = 1


@dataclasses.dataclass(frozen=True)
class Settings:
    sizes: list = dataclasses.field(default_factory=list)
    kind: Kind = Kind.SOFT

    @functools.cached_property
    def width(self) -> int:
        return len(self.sizes)


def import_inside():
    import math

    import numpy.linalg

    return math.pi * numpy.linalg.norm([1.0])


KNOWN = [
    lambda: Settings().width + Settings().kind.value,
    lambda: float(Fraction(1, 3)) + math.gamma(3) + scipy.special.erf(1),
    lambda: np.r_[1, 2].sum() + np.finfo(float).eps + np.add.reduce(np.linspace(0, 1)),
    lambda: np.linalg.inv(np.eye(2)).sum() + np.polynomial.Polynomial([1, 2])(3),
    import_inside,
    *[f for name, f in vars(np).items() if callable(f) and name[0] in "abcehrstuvwz"],
    *[getattr(losses, name) for name in ("mse", "cross_entropy", "hinge")],
]


def test_plain_python_and_numpy_are_fully_known():
    unknown = {place.name for f in KNOWN for place, _ in Reach({str(f): f}).unknown}
    assert not unknown


LAYERS = [
    nn.Sequential(nn.Conv2d(1, 2, 3), nn.MaxPool2d(2), nn.AvgPool2d(2), nn.Flatten()),
    nn.Sequential(nn.Embedding(3, 4), nn.LayerNorm(4), nn.Dropout(), nn.Linear(4, 2), nn.ReLU()),
    nn.Sequential(nn.MLP(2, [2]), nn.RNN(2, 2), nn.LSTM(2, 2), nn.GRU(2, 2), nn.RBM(2, 2)),
    models.CharTransformer(3, 2, width=4),
    models.DeepBeliefNetwork([2, 2], 2),
    models.ResNet(2, 2, 2, 1),
    models.Seq2Seq(3, 2, 2),
    models.VisionTransformer(4, 2, 2),
]


@pytest.mark.parametrize("model", LAYERS)
def test_layers_are_fully_known(model):
    def reads_any_attribute(name):
        return getattr(model, name)

    assert not Reach({"model": model}).unknown + Reach({"f": reads_any_attribute}).unknown


def test_other_attributes_called_load_do_not_stand_for_numpys():
    class Beam:
        load = 2.0

        def bend(self, x):
            return self.load * np.sin(x)

    assert jit(Beam().bend)(0.0) == 0


def test_a_kept_trace_follows_each_setting_of_a_layer():
    model = nn.Sequential(nn.Linear(2, 2), nn.LayerNorm(2))
    predict(model, [[1.0, 2.0]], compiled=True)
    model[1].eps = 10.0
    assert predict(model, [[1, 2]], compiled=True) == pytest.approx(predict(model, [[1, 2]]))


@pytest.mark.parametrize(
    "thing",
    [functools.partial(max, 1), functools.lru_cache(abs), Fraction(1, 3), np.vectorize(abs)],
    ids=lambda thing: type(thing).__name__,
)
def test_a_library_object_at_rest_needs_no_new_search(thing):
    assert State({"f": lambda: thing}).is_untouched()
