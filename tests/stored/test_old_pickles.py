"""Pickles written by a release open whole in every later one. Never regenerate them."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from write_pickle import X, numbers, train

from micrograd import grad, models, nn, predict


@pytest.fixture
def stored():
    return pickle.loads(Path(__file__).with_name("release-0.1.0.pickle").read_bytes())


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
