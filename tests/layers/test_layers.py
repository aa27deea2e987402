"""The layers against hand-worked answers, SciPy and finite differences, and their errors."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest
from scipy.signal import correlate2d

from micrograd import Value, dot, fit, jit, nn, predict
from micrograd.nn.nested import reshape, values_in


def numbers(x):
    return np.vectorize(lambda v: v.data, otypes=[float])(x)


def itself(attention, **options):
    return lambda x: attention(x, x, x, **options)


CASES = {
    "Linear": (lambda: nn.Linear(3, 2), (2, 3)),
    "Conv1d": (lambda: nn.Conv1d(2, 2, 3, 2, 1), (2, 5)),
    "Conv2d": (lambda: nn.Conv2d(1, 2, (2, 3), 2, 1), (1, 3, 4)),
    "MaxPool1d": (lambda: nn.MaxPool1d(3, 2, 1), (2, 5)),
    "AvgPool1d": (lambda: nn.AvgPool1d(3, 2, 1), (2, 5)),
    "MaxPool2d": (lambda: nn.MaxPool2d(2), (1, 4, 5)),
    "AvgPool2d": (lambda: nn.AvgPool2d(2, 1, 1), (1, 2, 3)),
    "LayerNorm": (lambda: nn.LayerNorm(3), (2, 3)),
    "Residual": (lambda: nn.Residual(nn.Sequential(nn.Linear(2, 2), nn.Tanh())), (3, 2)),
    "RNN": (lambda: nn.RNN(2, 2, 2), (3, 2)),
    "LSTM": (lambda: nn.LSTM(1, 2), (3, 1)),
    "GRU": (lambda: nn.GRU(1, 2, bidirectional=True), (3, 1)),
    "Transformer": (lambda: nn.TransformerEncoderLayer(4, 2, 2, activation="gelu"), (2, 4)),
    "RBM": (lambda: nn.RBM(3, 2), (3,)),
}


@pytest.mark.parametrize("name", CASES)
def test_gradients_match_finite_differences(name):
    make, shape = CASES[name]
    layer, inputs = make(), [Value(random.gauss(0, 1)) for _ in range(np.prod(shape))]

    def loss():
        outputs = values_in(layer(reshape(inputs, shape)))
        return dot(outputs, np.cos(np.arange(len(outputs))))

    loss().backward()
    for p in inputs + layer.parameters():
        middle = p.data
        p.data = middle + 1e-6
        above = loss().data
        p.data = middle - 1e-6
        below = loss().data
        p.data = middle
        assert p.grad == pytest.approx((above - below) / 2e-6, abs=1e-7)


@pytest.mark.parametrize("name", CASES)
def test_a_pickled_layer_gives_the_same_outputs_from_lists_as_from_arrays(name):
    make, shape = CASES[name]
    layer, x = make(), np.random.default_rng(0).normal(size=shape)
    copy = pickle.loads(pickle.dumps(layer))
    assert [v.data for v in values_in(copy(x.tolist()))] == [v.data for v in values_in(layer(x))]


def test_conv2d_is_scipys_cross_correlation():
    conv, image = nn.Conv2d(2, 1, 3, stride=2, padding=1), np.arange(70.0).reshape(2, 5, 7)
    state = conv.state_dict()
    expected = sum(correlate2d(c, k, mode="same") for c, k in zip(image, state["weight"][0]))
    np.testing.assert_allclose(numbers(conv(image))[0], expected[::2, ::2] + state["bias"])


def test_max_pooling_gives_a_ties_gradient_to_the_first():
    x = [Value(n) for n in (1, 5, 5, 5)]
    nn.MaxPool1d(4)([x])[0][0].backward()
    assert [v.grad for v in x] == [0, 1, 0, 0]


def test_padding_never_wins_a_maximum_but_counts_in_an_average():
    assert numbers(nn.MaxPool1d(2, padding=1)([[-4, -6]])).tolist() == [[-4, -6]]
    assert numbers(nn.AvgPool1d(2, padding=1)([[-4, -6]])).tolist() == [[-2, -3]]


def test_embedding_sends_gradients_only_to_the_rows_it_used():
    table = nn.Embedding(3, 2)
    sum(values_in(table([2, Value(0), np.int64(2)]))).backward()
    assert [[p.grad for p in row] for row in table.weight] == [[1, 1], [0, 0], [2, 2]]


@pytest.mark.parametrize("index", [-1, 3, 0.5])
def test_embedding_refuses_an_index_outside_its_table(index):
    with pytest.raises(IndexError, match="from 0 to 2"):
        nn.Embedding(3, 2)([index])


@pytest.mark.parametrize("kind", [nn.RNN, nn.LSTM, nn.GRU])
def test_a_returned_state_continues_the_sequence(kind):
    layer, x = kind(1, 3, 2), [0.5, -1.0, 2.0, 0.1]
    _, state = layer(x[:2])
    assert numbers(layer(x[2:], state)[0]).tolist() == numbers(layer(x)[0][2:]).tolist()


def test_causal_attention_cannot_see_the_future():
    x = [[Value(random.random()) for _ in range(4)] for _ in range(3)]
    output, weights = nn.MultiheadAttention(4, 2)(x, x, x, is_causal=True)
    output[1][0].backward()
    assert [any(v.grad for v in token) for token in x] == [True, True, False]
    assert not np.triu(numbers(weights), 1).any()
    np.testing.assert_allclose(numbers(weights).sum(axis=1), 1)


def test_linear_is_a_layer_that_always_returns_a_list():
    linear = nn.Linear(1, 1, bias=False)
    assert isinstance(linear, nn.Layer) and linear.parameters() == linear.weight[0]
    assert numbers(linear(2.0)).tolist() == [2 * linear.weight[0][0].data]


def test_a_slice_of_a_sequential_shares_its_parameters():
    model = nn.Sequential(nn.Linear(2, 3), nn.ReLU(), nn.Linear(3, 1))
    assert len(model[:-1]) == 2 and model[:-1].parameters() == model[0].parameters()
    model[-1] = nn.Linear(3, 5)
    assert predict(model, [[1, 2]]).shape == (1, 5)


def test_residual_accepts_a_block_with_one_bare_output():
    block = nn.Layer(1, 1, nonlin=False)
    assert numbers(nn.Residual(block)([2.0])).tolist() == [2 + block([2.0]).data]


@pytest.mark.parametrize(
    ("layer", "shape", "expected"),
    [
        (nn.Linear(3, 2), (4,), "[3]"),
        (nn.Linear(3, 2), (5, 4), "[5, 3]"),
        (nn.Conv1d(2, 1, 3), (3, 9), "[2, length]"),
        (nn.Conv1d(1, 1, 3), (1, 2), "[1, 3]"),
        (nn.Conv2d(1, 1, 3), (8, 8), "[1, height, width]"),
        (nn.Conv2d(1, 1, 3), (2, 1, 8, 8), "[1, height, width]"),
        (nn.MaxPool2d(3), (1, 2, 5), "[1, 3, 3]"),
        (nn.AvgPool1d(2), (6,), "[channels, length]"),
        (nn.LayerNorm((2, 3)), (3, 2), "[2, 3]"),
        (nn.LSTM(2, 3), (4, 3), "[time, 2]"),
        (nn.GRU(1, 3), (0,), "[time, 1]"),
        (lambda h: nn.GRU(1, 3)([1.0], h), (3,), "[1, 3]"),
        (itself(nn.MultiheadAttention(4, 2)), (3, 5), "[targets, 4]"),
        (lambda v: nn.MultiheadAttention(2, 1)([[0, 1]], [[0, 1]], v), (3, 2), "[1, 2]"),
        (nn.TransformerEncoderLayer(4, 2, 4), (4,), "[time, 4]"),
        (nn.RBM(3, 2), (4,), "[3]"),
        (nn.Residual(nn.Linear(3, 2)), (3,), "[2]"),
    ],
)
def test_a_wrong_shape_is_answered_with_both_shapes(layer, shape, expected):
    with pytest.raises(ValueError) as error:
        layer(np.zeros(shape))
    assert expected in str(error.value) and str(list(shape)) in str(error.value)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nn.Conv1d(1, 1, 2)([[1, 2], [3]]), r"\[2\] beside a \[1\]"),
        (lambda: nn.Linear(0, 2), "at least 1, got 0"),
        (lambda: nn.Conv2d(1, 1, (3, 3, 3)), r"\[height, width\]"),
        (lambda: nn.Conv1d(1, 1, 3, stride=0), "stride"),
        (lambda: nn.Conv1d(1, 1, 3, padding="same"), "padding to be a whole number"),
        (lambda: nn.MaxPool1d(2, padding=2), "at most half"),
        (lambda: nn.MultiheadAttention(6, 4), "divide the width 6, got 4"),
        (lambda: nn.TransformerEncoderLayer(4, 2, 8, 1.5), "dropout to be a probability"),
        (lambda: nn.RNN(1, 1, nonlinearity="sigmoid"), "tanh, relu"),
        (lambda: nn.LSTM(1, 2)([1.0], [[0, 0]]), r"pair \(h, c\)"),
        (lambda: nn.Sequential([nn.ReLU()]), r"Sequential\(\*layers\)"),
        (lambda: nn.Sequential(nn.ReLU), r"Write ReLU\(...\)"),
        (lambda: nn.ReLU()(["1"]), "Expected a number"),
    ],
)
def test_mistakes_name_their_cause(mistake, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mistake()


def test_linear_owns_its_weights():
    linear = nn.Linear(2, 2)
    linear.weight[0], linear.bias[0] = [Value(1), Value(2)], Value(3)
    linear.neurons[1].w[:], linear.bias[1] = [Value(4), Value(5)], Value(6)
    assert numbers(linear([10, 100])).tolist() == [213, 546]
    assert [neuron([10, 100]).data for neuron in linear.neurons] == [213, 546]
    assert numbers(linear.parameters()).tolist() == [1, 2, 4, 5, 3, 6]
    assert numbers(linear.neurons[1].parameters()).tolist() == [4, 5, 6]
    for name in "nonlin", "w", "b":
        with pytest.raises(AttributeError, match="no place"):
            setattr(linear.neurons[0], name, None)
    linear.weight = nn.Embedding(3, 2).weight
    with pytest.raises(ValueError, match="each of 3 rows, got 2"):
        linear([10, 100])


@pytest.mark.parametrize("window", [[1, np.nan], [np.nan, 1], [np.inf, np.nan, 2]])
def test_max_pooling_passes_a_nan_on(window):
    pool = nn.MaxPool1d(len(window))
    assert np.isnan(pool([window])[0][0].data)
    assert np.isnan(jit(pool)([window])[0][0])


def test_the_front_of_a_sequential_still_reads_columns_by_name():
    model = nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 1))
    table = pd.DataFrame({"a": [1, 2], "b": [3, 5]})
    fit(model, table, [0, 1], epochs=1, progress=False)
    assert (predict(model[:1], table[["b", "a"]]) == predict(model[:1], table)).all()
    assert predict(model[1:], pd.DataFrame(np.eye(3))).size == 3


def test_linear_makes_each_weight_once(monkeypatch):
    made, make = [], Value.__init__
    monkeypatch.setattr(Value, "__init__", lambda v, *args: made.append(make(v, *args)))
    assert len(nn.Linear(7, 3).parameters()) == len(made) == 24


def test_residual_on_a_bare_value():
    assert nn.Residual(lambda v: v * v)(3.0).data == 12


def test_a_seed_gives_the_weights_that_it_gave_in_the_last_release():
    random.seed(0)
    model = nn.Sequential(nn.Linear(3, 2), nn.Linear(2, 1, bias=False))
    expected = [0.29537725226002254, 0.5794687123218829, 0.6827617679291997]
    assert [p.data for p in model.parameters()][-3:] == expected


def test_a_linear_layers_neuron_names_its_parameters_and_loses_no_setting():
    neuron = nn.Linear(2, 1).neurons[0]
    assert [name for name, _ in neuron.named_parameters()] == ["w.0", "w.1", "b"]
    with pytest.raises(AttributeError, match="no place"):
        neuron.activation = "tanh"
