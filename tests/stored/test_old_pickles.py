"""Pickles written by a release open whole in every later one. Never regenerate them."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from write_pickle import X, Y, numbers, train
from write_results import table

from micrograd import fit, grad, grad_of, losses, models, nn, predict

HERE = Path(__file__).parent
NUMBER = re.compile(r"\d+(?:\.\d+)?")


class Separately(dict):
    """Opens each pickle when it is asked for, so that one fault does not hide the others."""

    def __getitem__(self, name):
        return pickle.loads(super().__getitem__(name))


@pytest.fixture
def newer():
    return Separately(pickle.loads((HERE / "release-0.3.0.pickle").read_bytes()))


@pytest.fixture(params=["0.1.0", "0.3.0"])
def stored(request, newer):
    if request.param == "0.3.0":
        return newer
    return pickle.loads((HERE / "release-0.1.0.pickle").read_bytes())


def test_every_layer_gives_its_old_outputs_and_arrays(stored):
    assert len(stored["layers"]) == 28
    for name, (layer, arguments, outputs, arrays) in stored["layers"].items():
        assert type(layer) is (getattr(nn, name, None) or getattr(models, name))
        assert numbers(layer(*arguments)) == pytest.approx(outputs, rel=1e-12), name
        assert list(layer.state_dict()) == list(arrays)
        np.testing.assert_equal(layer.state_dict(), arrays)


def test_frozen_and_shared_weights_stay_so(stored):
    model = stored["layers"]["Sequential"][0]
    assert model[0] is model[1]
    assert [p.requires_grad for p in model.parameters()] == [False] * 4


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("name", ["SGD", "Adam"])
def test_training_resumes_where_it_stopped(stored, name, compiled):
    model, optimizer, history, weights = stored[name]
    assert repr(history).startswith("History(epochs=2")
    assert history.plot().lines[0].get_ydata().tolist() == history.loss
    train(model, optimizer, compiled)
    assert numbers(model.parameters()) == pytest.approx(weights, rel=1e-9)
    assert predict(model, X).shape == (3, 2)


def test_a_graph_gives_its_old_gradients(stored):
    y, leaves, gradients = stored["graph"]
    assert [(x.label, x.grad) for x in leaves] == list(zip("ab", gradients))
    assert numbers(grad(y, leaves)) == pytest.approx(gradients)
    y.backward()
    assert [x.grad / 2 for x in leaves] == pytest.approx(gradients)


def test_a_copied_closure_still_explains_itself(stored):
    with pytest.raises(TypeError, match="hand-written"):
        stored["hand-written"].backward()


def test_what_training_left_on_a_module_opens(stored):
    for module in stored["remembering"]:
        assert numbers(module.seen) == [0.5, 1.0]


def test_compiled_functions_and_descents_open(stored):
    fast, output = stored["jit"]
    assert fast(X[0]) == pytest.approx(output)
    assert (len(stored["descent"].path), stored["descent"].reason) == (4, "max_steps")


@pytest.mark.parametrize("how", ["eager", "compiled"])
def test_layers_that_had_been_used_give_their_old_outputs(newer, how):
    layers = newer[f"layers, {how}"]
    assert len(layers) == 28
    for name, (layer, arguments, outputs) in layers.items():
        assert numbers(layer(*arguments)) == pytest.approx(outputs, rel=1e-12), name


@pytest.mark.parametrize("how", ["eager", "compiled"])
def test_a_run_keeps_its_columns_and_its_history(newer, how):
    model, optimizer, history, predictions = newer[f"run, {how}"]
    swapped = table()[["height", "width"]]
    np.testing.assert_allclose(predict(model, swapped), predictions, rtol=1e-12)
    options = {"validation": (swapped, Y), "metrics": [losses.accuracy], "patience": 5}
    options |= {"history": history, "progress": False, "compiled": how == "compiled"}
    fit(model, swapped, Y, losses.cross_entropy, optimizer, 1, **options)
    assert len(history.loss) == len(history.val_loss) == len(history.metrics["accuracy"]) == 4


def test_arrays_stay_joined_to_their_graph(newer):
    W, hidden, loss, gradient = newer["arrays"]
    assert (hidden**2).mean().data == pytest.approx(loss.data)
    loss.backward()
    np.testing.assert_allclose(grad_of(W) / 2, gradient)


def test_a_derivative_can_be_differentiated_again(newer):
    x, slope = newer["derivative"]
    slope.backward()
    assert (slope.data, x.grad) == (12.0, 12.0)  # 3x² and 6x, at 2


def test_a_batched_loss_and_its_wrapper_still_give_gradients(newer):
    model, wrapper, loss, number, gradients = newer["batched"]
    for mean in loss, wrapper(X, Y):
        model.zero_grad()
        mean.backward()
        assert mean.data == pytest.approx(number)
        assert [p.grad for p in model.parameters()] == pytest.approx(gradients)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["Classifier", "Regressor"])
def test_estimators_give_their_old_predictions(newer, name):
    estimator, predictions = newer[name]
    assert estimator.predict(X).tolist() == pytest.approx(predictions)


def test_reports_open_and_print_their_old_numbers(newer):
    names = list(newer)
    for name in names[names.index("check_engine") :]:
        report, text = newer[name]
        assert set(NUMBER.findall(str(report))) >= set(NUMBER.findall(text)), name
    assert newer["check_engine"][0].passed
    assert not newer["check_engine, faulty"][0].passed
