"""state_dict, freezing, and the weights file."""

import os
import pickle
import random
from collections import deque
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from micrograd import Value, fit, load, losses, nn, optim, save

SAMPLE = Path(__file__).parents[1] / "stored" / "format-1.safetensors"  # never regenerate it


def small(hidden=3):
    return nn.Sequential(nn.Linear(2, hidden), nn.ReLU(), nn.Linear(hidden, 1))


def weights(model):
    return [p.data for p in model.parameters()]


def shapes(model):
    return {name: array.shape for name, array in model.state_dict().items()}


@pytest.fixture
def path(tmp_path):
    random.seed(0)
    save(small(), tmp_path / "m.safetensors")
    return tmp_path / "m.safetensors"


def test_the_committed_sample_opens():
    model = small()
    load(model, SAMPLE)
    assert model.state_dict()["0.weight"].tolist() == [[1, -1], [0.5, 2], [-3, 0.25]]
    assert model([2, 1])[0].data == 1 * 1.5 - 2 * 2 + 0.1  # the third neuron is off


def test_a_file_is_exact_and_carries_its_version(path):
    random.seed(0)
    original, other = small(), small()
    kept = other.parameters()
    load(other, str(path))
    assert weights(other) == weights(original) and other.parameters() == kept
    with safetensors.safe_open(path, "numpy") as file:
        assert file.metadata() == {"micrograd_format": "1"}


def test_the_lessons_networks_use_pytorchs_layout():
    mlp = nn.MLP(2, [3, 1])
    assert shapes(mlp) == {
        "layers.0.weight": (3, 2), "layers.0.bias": (3,),
        "layers.1.weight": (1, 3), "layers.1.bias": (1,),
    }  # fmt: skip
    assert mlp.state_dict()["layers.0.weight"][2, 1] == mlp.layers[0].neurons[2].w[1].data
    assert shapes(nn.Neuron(2)) == {"w": (2,), "b": ()}


class Own(nn.Module):
    def __init__(self):
        def draw(n):
            return [Value(random.random()) for _ in range(n)]

        self.scale = Value(random.random())
        self.matrix = [draw(3), draw(3)]
        self.array = np.array([draw(1), draw(1)])
        self.ragged = [draw(1), draw(2)]
        self.table = {"a": draw(2), "b": nn.Layer(1, 1)}
        self.table["b"].owner = self
        self.table["b"].neurons[0].slope = Value(random.random())
        self.last_output = [self.scale * 2]
        self.name, self.sizes, self.nothing = "own", [2, 3], []


def test_a_users_module_round_trips(tmp_path):
    first, second = Own(), Own()
    assert shapes(first) == {
        "scale": (), "matrix": (2, 3), "array": (2, 1), "ragged.0": (1,), "ragged.1": (2,),
        "table.a": (2,), "table.b.neurons.0.w": (1,), "table.b.neurons.0.b": (),
        "table.b.neurons.0.slope": (),
    }  # fmt: skip
    save(first, tmp_path / "own")
    load(second, tmp_path / "own")
    assert weights(second) == weights(first)


def test_parameters_without_a_name_are_refused_and_not_dropped():
    extra = Value(1.0)

    class Hidden(nn.Module):
        def parameters(self):
            return [extra]

    with pytest.raises(ValueError, match="no attribute leads to"):
        Hidden().state_dict()


def test_shared_weights_appear_twice_and_must_agree():
    layer = nn.Linear(1, 1, bias=False)
    model = nn.Sequential(layer, layer)
    model.load_state_dict({"0.weight": [[2]], "1.weight": [[2]]})
    with pytest.raises(ValueError, match="'0.weight' and '1.weight' share"):
        model.load_state_dict({"0.weight": [[3]], "1.weight": [[4]]})
    assert weights(model) == [2.0] and type(weights(model)[0]) is float


def test_float32_and_transposed_arrays_load():
    layer, array = nn.Linear(3, 2, bias=False), np.arange(6, dtype=np.float32).reshape(3, 2) / 7
    layer.load_state_dict({"weight": array.T})
    assert layer.state_dict()["weight"].tolist() == array.T.tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"2.weight": np.zeros((3, 1))}, r"'2.weight': expected shape \[1, 3\], got \[3, 1\]"),
        ({"2.bias": None}, r"'2.bias' is missing: expected shape \[1\]"),
        ({"3.bias": np.zeros(4)}, r"'3.bias', of shape \[4\], has no place"),
        ({"2.bias": np.array([True])}, "'2.bias' is stored as BOOL"),
    ],
)
def test_a_mismatched_file_changes_nothing(path, change, message):
    state = small().state_dict() | change
    safetensors.numpy.save_file({k: v for k, v in state.items() if v is not None}, path)
    model = small()
    before = weights(model)
    with pytest.raises(ValueError, match=message):
        load(model, path)
    assert weights(model) == before


@pytest.mark.parametrize("junk", [["1.5"], [None], [1j], [[1], [2, 3]]])
def test_only_real_numbers_load(junk):
    with pytest.raises(ValueError, match="'2.bias' is not an array of real numbers"):
        small().load_state_dict(small().state_dict() | {"2.bias": junk})


def test_a_file_cut_anywhere_changes_nothing(path):
    whole, model = path.read_bytes(), small()
    before = weights(model)
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="truncated"):
            load(model, path)
    assert weights(model) == before


def test_a_newer_format_is_refused(path):
    safetensors.numpy.save_file(small().state_dict(), path, {"micrograd_format": "2"})
    with pytest.raises(ValueError, match="format is '2'"):
        load(small(), path)


@pytest.mark.parametrize("failure", [OSError("disk full"), KeyboardInterrupt()])
def test_a_failed_save_keeps_the_old_file(path, monkeypatch, failure):
    def fail(_):
        raise failure

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        save(small(5), path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_mistaken_arguments(path):
    with pytest.raises(TypeError, match="model first"):
        save(path, small())
    with pytest.raises(FileNotFoundError, match="no folder"):
        save(small(), path.parent / "absent" / "m")
    with pytest.raises(FileNotFoundError, match="no such file"):
        load(small(), path.parent / "absent")
    with pytest.raises(ValueError, match="no parameters"):
        save(nn.ReLU(), path)


def test_frozen_weights_stay_until_unfrozen():
    model = nn.Sequential(nn.Linear(2, 2).freeze(), nn.Linear(2, 1))
    optimizer = optim.Adam(model.parameters(), weight_decay=0.1)

    def moved():
        before = [weights(layer) for layer in model]
        fit(model, [[1, 2]], [3], optimizer=optimizer, epochs=2, progress=False)
        return [weights(layer) != old for layer, old in zip(model, before)]

    assert moved() == [False, True]
    model.unfreeze()
    assert moved() == [True, True]


def test_column_names_travel_with_the_weights(path):
    named, other = small(), small()
    named.feature_names_in_ = ("größe", 'a "b", c')
    save(named, path.with_name("named"))
    load(other, path.with_name("named"))
    assert other.feature_names_in_ == named.feature_names_in_
    load(other, path)
    assert not hasattr(other, "feature_names_in_")


@pytest.mark.parametrize("text", ["[", '"ab"', "[1]"])
def test_damaged_column_names_change_nothing(path, text):
    safetensors.numpy.save_file(small().state_dict(), path, {"feature_names_in_": text})
    model = small()
    before = weights(model)
    with pytest.raises(ValueError, match="list of column names"):
        load(model, path)
    assert weights(model) == before


def test_whole_numbers_round_trip(path):
    model, other = small(), small()
    for b in model[0].bias:
        b.data = 0
    save(model, path)
    load(other, path)
    assert weights(other) == weights(model)
    stored = model.state_dict() | {"0.bias": np.array([1, 2, 3], np.int64)}
    safetensors.numpy.save_file(stored, path, {"micrograd_format": "1"})
    load(other, path)
    assert [b.data for b in other[0].bias] == [1, 2, 3]


def test_a_read_only_file_is_left_alone(path):
    before = path.read_bytes()
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        save(small(5), path)
    with pytest.raises(OSError, match="Name a file"):
        save(small(5), path.parent)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_file_gets_the_usual_permissions_and_keeps_its_own(path):
    path.with_name("plain").touch()
    assert path.stat().st_mode == path.with_name("plain").stat().st_mode
    path.chmod(0o600)
    private = path.stat().st_mode
    save(small(), path)
    assert path.stat().st_mode == private


def test_any_even_container_is_one_array_and_cycles_end():
    model = nn.Module()
    model.queue = deque([(Value(1), Value(2))])
    model.loop = [Value(3)]
    model.loop.append(model.loop)
    model.gaps = [Value(4), None]
    assert shapes(model) == {"queue": (1, 2), "loop.0": (), "gaps.0": ()}


def tied():
    model = nn.Sequential(nn.Embedding(3, 2), nn.Tanh(), nn.Linear(2, 3))
    model[2].weight = model[0].weight
    return model


def test_tied_weights_stay_tied(path):
    model, other = tied(), tied()
    assert len(model.parameters()) == 6 + 3
    assert shapes(model) == {"0.weight": (3, 2), "2.weight": (3, 2), "2.bias": (3,)}
    save(model, path)
    load(other, path)
    copy = pickle.loads(pickle.dumps(model))
    assert copy[2].weight is copy[0].weight
    for twin, compiled in (other, False), (copy, True):
        fit(twin, [0, 1, 2], [1, 2, 0], losses.cross_entropy, progress=False, compiled=compiled)
    assert weights(copy) == pytest.approx(weights(other), abs=1e-9)
    assert weights(copy) != weights(model)


def test_a_plain_number_among_the_weights_is_not_silently_left_out():
    layer = nn.Linear(2, 2)
    layer.bias[0] = 0.0
    with pytest.raises(ValueError, match="'bias' holds a plain number"):
        layer.state_dict()
