"""What `fit` does around its steps, in both modes: columns, modes, callbacks, stopping."""

import copy
import gc
import math
import os
import pickle
import random
import subprocess
import sys
import weakref
from functools import partial

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from pytest import approx
from sklearn.datasets import load_diabetes
from sklearn.metrics import r2_score

import micrograd
from micrograd import DivergenceError, History, Value, load, losses, nn, no_grad, optim, save
from micrograd.compiler.tracing.tracer import Tracer

RNG = np.random.default_rng(0)
X = RNG.normal(size=(12, 3))
Y = X @ [2.0, -3.0, 0.5]
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
SHUFFLED = FRAME[["c", "a", "b"]]


@pytest.fixture(params=[False, True], ids=["eager", "compiled"])
def compiled(request):
    return request.param


@pytest.fixture
def fit(compiled):
    return partial(micrograd.fit, epochs=3, batch_size=5, progress=False, compiled=compiled)


@pytest.fixture
def predict(compiled):
    return partial(micrograd.predict, compiled=compiled)


def weights(model):
    return [p.data for p in model.parameters()]


def test_columns_are_matched_by_name(fit, predict, tmp_path):
    model = nn.MLP(3, [1])
    twin = copy.deepcopy(model)
    for net, later in (model, SHUFFLED), (twin, X):
        net.curve = fit(net, FRAME, Y, validation=(later, Y)).val_loss + fit(net, later, Y).loss
    assert model.curve == approx(twin.curve)

    save(model, tmp_path / "model.safetensors")
    load(loaded := nn.MLP(3, [1]), tmp_path / "model.safetensors")
    wrappers = model.__call__, lambda x: model(x), nn.Sequential(model)
    for net in model, *wrappers, loaded, pickle.loads(pickle.dumps(model)):
        assert predict(net, SHUFFLED) == approx(predict(twin, X))
    with pytest.raises(ValueError, match=r"Missing: \['b'\]. Not seen in training: \['B'\]"):
        predict(model, FRAME.rename(columns={"b": "B"}))
    with pytest.raises(ValueError, match=r"validation X .* Repeated: \['a'\]"):
        fit(model, X, Y, validation=(FRAME[["a", "b", "c", "a"]], Y))


def test_validation_targets_are_matched_by_name_too(fit):
    model = nn.MLP(3, [3])
    first, second = (fit(copy.deepcopy(model), X, FRAME, validation=(X, y)) for y in (X, SHUFFLED))
    assert first.val_loss == second.val_loss
    fit(model, X, FRAME)
    first, second = (fit(copy.deepcopy(model), X, y) for y in (X, SHUFFLED))
    assert first.loss == second.loss


def test_batched_matches_columns_by_name():
    model = nn.MLP(3, [1])
    mean = micrograd.batched(lambda x: model(x) ** 2)
    assert mean(FRAME).data == mean(SHUFFLED).data == mean(X).data
    micrograd.fit(model, FRAME, Y, epochs=1, progress=False)
    assert micrograd.batched(lambda x: model(x) ** 2)(SHUFFLED).data == mean(X).data


def test_a_metric_sees_the_current_weights_and_whole_classes(fit):
    model, seen = nn.MLP(3, [2]), []
    metrics = {"first": lambda *_: weights(model)[0], "true": lambda out, t: out[0, t[0]]}
    twin = copy.deepcopy(model)
    fit(twin, X, Y > 0, losses.cross_entropy, callback=lambda _: seen.append(weights(twin)[0]))
    assert fit(model, X, Y > 0, losses.cross_entropy, metrics=metrics).metrics["first"] == seen


def test_modes_reach_a_layer_added_later_and_spare_a_teacher(fit):
    model, teacher = nn.Sequential(nn.Linear(3, 1)), nn.Dropout(1.0).eval()
    exact = X @ weights(model)[:3] + weights(model)[3]
    history = fit(
        model, X, exact, lambda out, t: losses.mse(out, teacher(t)),
        optim.SGD(model.parameters(), 0),
        validation=(X, exact), callback=lambda _: model.layers.append(nn.Dropout(1.0)),
    )  # fmt: skip
    assert history.loss[:2] == approx([0, np.mean(exact**2)])
    assert history.val_loss == approx([0] * 3)


def test_a_fit_that_never_started_leaves_no_names(fit):
    model = nn.MLP(3, [1])
    with pytest.raises(ValueError, match="Expected 3 inputs"):
        fit(model, FRAME.assign(target=Y), Y)
    fit(model, FRAME, Y)
    assert model.feature_names_in_ == ("a", "b", "c")


def test_a_runaway_loss_is_divergence_and_names_the_data(fit):
    inputs, targets = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    with pytest.raises(DivergenceError, match="column 's1' of X reaches 301.* y reaches 346"):
        fit(nn.MLP(10, [32, 1]), inputs, targets, batch_size=32)


def test_a_loss_that_is_large_from_the_start_is_no_divergence(fit):
    history = fit(nn.MLP(3, [1]), X, np.r_[0, 1e6 * Y[1:]], batch_size=1, shuffle=False)
    assert 1e9 < history.loss[-1] < history.loss[0]


def test_a_slow_runaway_stops_at_a_million_times_the_start(fit):
    w, history = Value(3.0), History()
    with pytest.raises(DivergenceError, match="grown from 9 to"):  # w doubles in each step
        fit(lambda x: w * x, [1], [0], optimizer=optim.SGD([w], 1.5), epochs=99, history=history)
    assert (history.loss[-1], abs(w.data)) == (9 * 4**9, 3 * 2**11)


def test_a_fit_in_which_nothing_can_learn_is_an_error(fit):
    model = nn.Sequential(nn.Linear(3, 2), nn.Linear(2, 1))
    with no_grad(), pytest.raises(ValueError, match="Nothing can learn inside no_grad"):
        fit(model, X, Y)
    with pytest.raises(ValueError, match="Nothing can learn"):
        fit(model, X, Y, lambda out, t: losses.mse(out, t).detach())
    optimizer = optim.Adam(model.parameters())
    model[0].freeze()
    model[1] = nn.Linear(2, 1)
    with pytest.raises(ValueError, match="Nothing can learn.*new optimiser"):
        fit(model, X, Y, optimizer=optimizer, tol=1e-3)


@pytest.mark.parametrize("kind", [optim.Adam, None])
def test_short_calls_equal_one_long_call_even_across_a_pickle(fit, kind):
    model = nn.MLP(3, [2, 1], "tanh")
    optimizer = kind and kind(model.parameters(), 0.1)
    twin, its_optimizer = copy.deepcopy((model, optimizer))
    whole, pieces = fit(twin, X, Y, optimizer=its_optimizer), History()
    for _ in range(3):
        assert fit(model, X, Y, optimizer=optimizer, epochs=1, history=pieces) is pieces
        model, optimizer = pickle.loads(pickle.dumps((model, optimizer)))
    assert (weights(model), pieces) == (weights(twin), whole)


def test_training_drops_out_and_scoring_does_not_and_the_mode_comes_back(fit, predict):
    net = nn.Sequential(nn.Dropout(1.0), nn.Linear(3, 1, bias=False))
    exact = X @ weights(net)
    for mode in False, True:
        net.train(mode)
        for model in net, lambda x: net(x):
            history = fit(
                model, X, exact, optimizer=optim.SGD(net.parameters()), validation=(X, exact)
            )
            assert history.loss == approx([np.mean(exact**2)] * 3)
            assert history.val_loss == approx([0] * 3)
            assert predict(model, X) == approx(exact)
            assert (net.training, net[0].training) == (mode, mode)


def test_what_a_callback_changes_takes_effect(fit):
    def run(fit):
        random.seed(0)
        model, seen, weight = nn.MLP(3, [2, 1], "tanh"), [], 1.0
        optimizer = optim.SGD(model.parameters(), 0.1)

        def callback(history):
            nonlocal weight
            seen.extend(weights(model))
            epoch = len(history.loss)
            optimizer.lr *= 0.8
            optimizer.momentum = 0.5 * (epoch % 2)
            model.parameters()[0].data *= 0.5
            weight = 2.0 if epoch == 2 else weight
            if epoch == 3:
                model.layers[0].freeze()
            return epoch == 5 or "anything else goes on"

        def loss(output, target):
            return weight * losses.mse(output, target)

        history = fit(model, X, Y, loss, optimizer, epochs=9, callback=callback, validation=(X, Y))
        assert (len(history.loss), history.reason) == (5, "callback")
        return [*seen, *weights(model), *history.loss, *history.val_loss]

    assert run(fit) == approx(run(partial(fit, compiled=False)), rel=1e-9)


def test_a_schedule_with_metrics_traces_nothing_after_the_first_epoch(monkeypatch):
    runs, run, counts = [], Tracer.run, []
    monkeypatch.setattr(Tracer, "run", lambda *arguments: runs.append(1) or run(*arguments))
    model = nn.Sequential(nn.Linear(3, 4), nn.Dropout(0.1), nn.Linear(4, 2))
    optimizer = optim.Adam(model.parameters())

    def callback(history):
        optimizer.lr *= 0.9
        counts.append(len(runs))

    micrograd.fit(
        model, X, Y > 0, losses.cross_entropy, optimizer, 4, validation=(X, Y > 0), progress=False,
        compiled=True, callback=callback, metrics=[losses.accuracy],
    )  # fmt: skip
    assert counts == [counts[0]] * 4 and counts[0] > 0


def test_metrics_are_recorded_and_plotted(fit, predict):
    model, labels, expected = nn.MLP(3, [1]), Y > 0, []

    def score(history):
        outputs = predict(model, X)
        expected.append([np.mean((outputs[rows] > 0) == labels[rows]) for rows in np.s_[:, :4]])

    history = fit(
        model, X, labels, losses.binary_cross_entropy_with_logits, optim.SGD(model.parameters(), 1),
        validation=(X[:4], labels[:4]), metrics=[losses.accuracy], callback=score,
    )  # fmt: skip
    curves = np.transpose(expected).tolist()
    assert history.metrics == dict(zip(["accuracy", "val_accuracy"], curves))
    _, right = history.plot().figure.axes
    assert [line.get_ydata().tolist() for line in right.lines] == curves
    assert right.get_ylabel() == "accuracy"


def test_patience_stops_and_restores_the_best_weights(fit):
    """w halves its way to 1, and passes the validation optimum of 0.75 after two steps."""
    w = Value(0.0)
    options = {"optimizer": optim.SGD([w], 0.25), "validation": ([1], [0.75]), "patience": 3}
    history = fit(lambda x: w * x, [1], [1], epochs=50, **options)
    assert (len(history.loss), history.reason, w.data) == (5, "patience", 0.75)
    fit(lambda x: w * x, [1], [1], epochs=2, history=history, **options)
    assert (len(history.loss), history.reason, w.data) == (7, "max_epochs", 0.75)


def test_a_history_survives_ctrl_c_and_its_curves_stay_in_line(fit):
    def interrupt(history):
        if len(history.loss) == 2:
            raise KeyboardInterrupt

    model, history = nn.MLP(3, [1]), History()
    with pytest.raises(KeyboardInterrupt):
        fit(model, X, Y, history=history, callback=interrupt)
    assert (len(history.loss), history.reason) == (2, "interrupted")
    fit(model, X, Y, epochs=1, history=history, validation=(X, Y))
    assert list(map(math.isnan, history.val_loss)) == [True, True, False]
    fit(model, X, Y, epochs=1, history=history)
    assert [len(line.get_xdata()) for line in history.plot().lines] == [4, 3]


@pytest.mark.parametrize(
    "options, words",
    [
        ({"patience": 2}, "pass validation="),
        ({"callback": 3}, "callback"),
        ({"metrics": ["accuracy"]}, "losses.accuracy"),
        ({"metrics": [lambda *_: 1, lambda *_: 2]}, "one name"),
        ({"metrics": {"loss": max}}, "one name, 'loss'"),
        ({"metrics": {"a": max, "val_a": max}}, "one name, 'val_a'"),
        ({"metrics": {"spread": lambda out, y: out - y}}, "the metric spread"),
        ({"history": []}, "History"),
        ({"progress": "bar"}, '"plot"'),
    ],
)
def test_bad_options_are_named(fit, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        fit(nn.MLP(3, [1]), X, Y, **options)


@pytest.mark.slow
def test_a_live_plot_leaves_one_picture_in_a_notebook():
    code = "from micrograd import *\nh = fit(nn.MLP(1, [1]), [1, 2], [1, 2], progress='plot')"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    NotebookClient(notebook, kernel_name="python3").execute()
    (output,) = [output for output in notebook.cells[0].outputs if "data" in output]
    assert "epochs=50" in output.metadata["image/png"]["alt"]


@pytest.mark.filterwarnings("ignore:.*history.loss")
def test_a_penalty_that_reads_the_history_is_followed(fit):
    w, history = Value(0.0), History()

    def loss(output, target):
        return (output - target) ** 2 + min(1, len(history.loss) / 10) * w**2

    fit(lambda x: w * x, [1], [2], loss, optim.SGD([w], 0.2), epochs=40, history=history)
    assert w.data == approx(1)


def test_one_epoch_calls_with_patience_equal_one_long_call(fit):
    """With momentum the validation loss rises for a while, before it falls further."""

    def run(calls, epochs):
        w, history = Value(0.0), History()
        options = {"optimizer": optim.SGD([w], 0.1, 0.9), "validation": ([1], [1.02])}
        for _ in range(calls):
            fit(lambda x: w * x, [1], [1], epochs=epochs, patience=10, history=history, **options)
        return w.data, options["optimizer"].state, history

    *_, history = whole = run(1, 60)
    assert history.reason == "patience" and history.val_loss[3] > history.val_loss[2]
    assert run(60, 1) == whole


@pytest.mark.parametrize("change", ["rate", "weights", "data"])
def test_a_stopped_run_goes_on_from_its_best_weights_once_something_changes(fit, change):
    w, history = Value(0.0), History()
    optimizer = optim.SGD([w], 0.25)
    options = {"optimizer": optimizer, "validation": ([1], [0.75]), "patience": 1}
    fit(lambda x: w * x, [1], [1], epochs=9, history=history, **options)
    optimizer.lr = 0.1 if change == "rate" else 0.25
    w.data = 0.5 if change == "weights" else w.data
    target, start = (2 if change == "data" else 1), w.data
    fit(lambda x: w * x, [1], [target], epochs=9, history=history, **options)
    assert history.loss[3] == (start - target) ** 2


def test_an_equal_validation_loss_is_no_improvement(fit):
    w = Value(0.0)
    options = {"optimizer": optim.SGD([w], 0.25), "validation": ([0], [1]), "patience": 2}
    history = fit(lambda x: w * x, [1], [1], epochs=9, **options)
    assert (len(history.loss), w.data) == (3, 0.5)


def test_a_metric_of_scikit_learns_gets_the_targets_first(fit, predict):
    model = nn.MLP(3, [1])
    history = fit(model, X, Y, metrics=[r2_score])
    assert history.metrics["r2_score"][-1] == approx(r2_score(Y, predict(model, X)))


def test_a_metric_gets_floats_as_floats_and_classes_as_indices(fit):
    metrics = {"cube": lambda out, t: (t**3).max()}
    assert fit(nn.MLP(3, [1]), X, [1e8] * 12, metrics=metrics).metrics["cube"][0] == 1e24
    metrics = {"ones": lambda out, t: np.bincount(t)[1]}
    history = fit(nn.MLP(3, [2]), X, np.ones(12), losses.cross_entropy, metrics=metrics)
    assert history.metrics["ones"][0] == 12


def test_a_callback_can_turn_dropout_off_for_the_rest_of_the_run(fit):
    net = nn.Sequential(nn.Dropout(1.0), nn.Linear(3, 1, bias=False))
    exact, optimizer = X @ weights(net), optim.SGD(net.parameters(), 0)
    history = fit(net, X, exact, optimizer=optimizer, callback=lambda _: net.eval())
    assert history.loss == approx([np.mean(exact**2), 0, 0]) and net.training


def test_a_module_may_define_forward_as_in_pytorch(predict):
    class Twice(nn.Module):
        training = True

        def forward(self, x):
            return 2 * x[0] + (100 if self.training else 0)

    class Squashed(nn.Linear):
        def forward(self, x):
            return [y.tanh() for y in super().forward(x)]

    assert predict(Twice(), X) == approx(2 * X[:, 0])
    layer = Squashed(3, 2)
    arrays = layer.state_dict()
    assert predict(layer, X) == approx(np.tanh(X @ arrays["weight"].T + arrays["bias"]))
    with pytest.raises(TypeError, match="Define __call__"):
        nn.Module()(1)


def test_eager_training_loads_no_compiler():
    code = """
import sys, pandas
from micrograd import fit, nn, predict
model = nn.MLP(1, [1])
fit(model, pandas.DataFrame({"a": [1, 2]}), [1, 2], validation=([1], [1]), progress=False)
predict(lambda x: model(x), [1])
sys.exit("micrograd.compiler" in sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_model_keeps_its_traces_until_it_changes_or_goes(monkeypatch):
    runs, run = [], Tracer.run
    monkeypatch.setattr(Tracer, "run", lambda *arguments: runs.append(1) or run(*arguments))

    def traces(model):
        runs.clear()
        micrograd.fit(model, X, Y, epochs=1, validation=(X, Y), progress=False, compiled=True)
        assert micrograd.predict(model, X, compiled=True) == approx(micrograd.predict(model, X))
        return len(runs)

    model = nn.Sequential(nn.MLP(3, [2, 1]), nn.Dropout(0.1))
    assert traces(model) and not traces(model)
    model[0].layers[0].neurons[0].activation = "tanh"
    assert traces(model) and traces(pickle.loads(pickle.dumps(model)))
    watched = weakref.ref(model)
    del model
    gc.collect()
    assert watched() is None


def test_a_stopped_run_goes_on_with_a_new_loss(fit):
    w, history = Value(0.0), History()
    options = {"optimizer": optim.SGD([w], 0.25), "validation": ([1], [0.7]), "patience": 1}
    for loss in losses.mse, lambda output, target: abs(output - target):
        before = len(history.loss)
        fit(lambda x: w * x, [1], [1], loss, epochs=9, history=history, **options)
        assert len(history.loss) > before


@pytest.mark.parametrize(("lr", "tol", "epochs"), [(0.25, 0.75, 3), (0.25, 0.76, 2), (1.5, 0.1, 5)])
def test_tol_stops_at_a_change_that_is_smaller_either_way(fit, lr, tol, epochs):
    """The losses are 1, 1/4, 1/16 at the small rate, and 1, 4, 16 at the large one."""
    w = Value(1.0)
    history = fit(lambda x: w * x, [1], [0], optimizer=optim.SGD([w], lr), epochs=5, tol=tol)
    assert len(history.loss) == epochs


def test_numpys_true_stops_a_run_too(fit):
    assert fit(nn.MLP(3, [1]), X, Y, callback=lambda _: np.True_).reason == "callback"


def test_a_new_seed_starts_its_own_shuffling(fit):
    model = nn.MLP(3, [1])
    fit(model, X, Y, optimizer=(optimizer := optim.SGD(model.parameters())))
    twin = copy.deepcopy(model)
    fresh = fit(twin, X, Y, optimizer=optim.SGD(twin.parameters()), seed=1)
    assert fit(model, X, Y, optimizer=optimizer, seed=1) == fresh


def test_a_runaway_is_measured_from_the_size_of_a_negative_start(fit):
    w = Value(3.0)  # the loss goes from -91 to 2.4 million, which is far less than a millionfold
    options = {"optimizer": optim.SGD([w], 1.5), "epochs": 10}
    history = fit(lambda x: w * x, [1], [0], lambda output, _: output**2 - 100, **options)
    assert history.loss[-1] == 9 * 4**9 - 100


def test_a_metric_cannot_spoil_the_next_one(fit):
    metrics = {"wipe": lambda out, t: out.fill(0) or 0, "size": lambda out, t: abs(out).sum()}
    assert fit(nn.MLP(3, [1]), X, Y, metrics=metrics).metrics["size"][0] > 0


def test_data_that_are_well_scaled_are_not_blamed_for_divergence(fit):
    model = nn.MLP(3, [1])
    with pytest.raises(DivergenceError, match="and inputs scaled to about ±1. The model"):
        fit(model, X, Y / 10, optimizer=optim.SGD(model.parameters(), 1e4))


def test_a_fit_inside_a_callback_does_not_change_the_outer_loss(fit):
    model = nn.MLP(3, [1])
    still = {"optimizer": optim.SGD(model.parameters(), 0)}

    def inner(history):
        fit(model, X, Y, lambda output, _: 0 * output, **still)

    history = fit(model, X, Y, callback=inner, **still)
    assert history.loss == approx([history.loss[0]] * 3)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_state_that_cannot_be_watched_is_read_again_each_epoch(fit, monkeypatch):
    def raise_it(history):
        monkeypatch.setenv("SCALE", str(len(history.loss) + 1))

    w = Value(1.0)
    raise_it(History())
    history = fit(
        lambda x: w * x * int(os.getenv("SCALE")), [1], [0], optimizer=optim.SGD([w], 0),
        validation=([2], [0]), callback=raise_it,
    )  # fmt: skip
    assert (history.loss, history.val_loss) == ([1, 4, 9], [4, 16, 36])
