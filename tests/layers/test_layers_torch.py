"""With PyTorch's weights loaded, every layer gives PyTorch's outputs and gradients."""

import copy
import itertools
import random

import numpy as np
import pytest

from micrograd import Value, dot, load, nn, save
from micrograd.nn.state_dicts import named_grids

pytestmark = pytest.mark.torch


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    return torch


def twins(torch, name, *args, **options):
    """Both layers, holding the same random weights (so no bias is zero and no gain is one)."""
    theirs = getattr(torch.nn, name)(*args, **options).double()
    for p in theirs.parameters():
        torch.nn.init.normal_(p, std=0.5)
    ours = getattr(nn, name)(*args, **options)
    ours.load_state_dict(theirs.state_dict())
    assert list(ours.state_dict()) == list(theirs.state_dict())
    return ours, theirs


def leaves(result):
    return [x for part in result for x in leaves(part)] if isinstance(result, tuple) else [result]


def assert_close(values, attribute, tensor):
    found = np.vectorize(lambda v: getattr(v, attribute), otypes=[float])(values)
    assert found.shape == tuple(tensor.shape)
    np.testing.assert_allclose(found, tensor.detach().numpy(), rtol=1e-10, atol=1e-10)


def compare(torch, ours, theirs, inputs, call=lambda layer, *xs: layer(*xs), their_call=None):
    """Check the outputs, then the gradients of a random mix of them. An input may be a shape."""
    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=x) if isinstance(x, tuple) else x for x in inputs]
    values = [np.vectorize(Value, otypes=[object])(a).tolist() for a in arrays]
    tensors = [torch.tensor(a, requires_grad=True) for a in arrays]

    our_loss = their_loss = 0
    outputs = leaves(call(ours, *values)), leaves((their_call or call)(theirs, *tensors))
    for output, expected in zip(*outputs, strict=True):
        assert_close(output, "data", expected)
        mix = rng.normal(size=expected.shape)
        our_loss += dot(np.ravel(output), mix.ravel())
        their_loss += (expected * torch.tensor(mix)).sum()
    our_loss.backward()
    their_loss.backward()

    for value, tensor in zip(values, tensors):
        assert_close(value, "grad", tensor.grad)
    grids = named_grids(ours)
    for name, p in theirs.named_parameters():
        assert_close(grids[name], "grad", p.grad)


@pytest.mark.parametrize(
    ("name", "args", "shape"),
    [
        ("Linear", (5, 3), (5,)),
        ("Linear", (1, 1), (1,)),
        ("Linear", (3, 1, False), (4, 3)),
        ("Linear", (1, 2), (2, 3, 1)),
        ("LayerNorm", (7,), (7,)),
        ("LayerNorm", (1,), (3, 1)),
        ("LayerNorm", (3, 0.1), (5, 3)),
        ("LayerNorm", ((2, 3),), (4, 2, 3)),
        *[(name, (), (2, 3, 2)) for name in ["ReLU", "Tanh", "Sigmoid", "GELU"]],
    ],
)
def test_simple_layers(torch, name, args, shape):
    compare(torch, *twins(torch, name, *args), [shape])


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("window", list(itertools.product([1, 2, 5], [1, 2, 3], [0, 1, 3])))
def test_conv1d(torch, window, bias):
    compare(torch, *twins(torch, "Conv1d", 2, 3, *window, bias=bias), [(2, 7)])


@pytest.mark.parametrize(
    "window", list(itertools.product([1, 3, (2, 5)], [1, 2, (3, 1)], [0, 2, (0, 1)]))
)
def test_conv2d(torch, window):
    compare(torch, *twins(torch, "Conv2d", 2, 3, *window), [(2, 5, 6)])


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("kind", ["MaxPool", "AvgPool"])
@pytest.mark.parametrize(
    ("shape", "window"),
    [
        *itertools.product(
            [(2, 7), (2, 5, 7)], [(1,), (2,), (3,), (2, 1, 1), (3, 2, 1), (2, 3), (5, 2, 2)]
        ),
        ((1, 4, 7), ((2, 3), (1, 2), (1, 0))),
    ],
)
def test_pooling(torch, kind, shape, window, ties):
    # Negative numbers lose to a zero, so they show whether padding can win.
    x = np.random.default_rng(1).integers(-2, 0, shape).astype(float) if ties else shape
    compare(torch, *twins(torch, f"{kind}{len(shape) - 1}d", *window), [x])


@pytest.mark.parametrize("indices", [3, [0, 4, 4, 1], [[1, 2], [2, 0]]])
def test_embedding(torch, indices):
    ours, theirs = twins(torch, "Embedding", 5, 3)
    compare(torch, ours, theirs, [], lambda e: e(indices), lambda e: e(torch.tensor(indices)))


@pytest.mark.parametrize("name", ["RNN", "LSTM", "GRU"])
@pytest.mark.parametrize("num_layers", [1, 2])
@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize("with_state", [False, True])
def test_recurrent(torch, name, num_layers, bidirectional, with_state):
    pair = twins(torch, name, 2, 3, num_layers, bidirectional=bidirectional)
    states = [(num_layers * (1 + bidirectional), 3)] * with_state * (2 if name == "LSTM" else 1)
    compare(torch, *pair, [(5, 2), *states], call_with_state)


def call_with_state(layer, x, *state):
    return layer(x, state) if len(state) == 2 else layer(x, *state)


@pytest.mark.parametrize(
    ("name", "args", "shapes"),
    [
        ("RNN", (2, 3, 1, "relu", False), [(4, 2)]),
        ("LSTM", (1, 1, 1, False), [(1, 1)]),
        ("GRU", (1, 2, 2, False), [(3, 1)]),
        ("RNNCell", (2, 3, True, "relu"), [(2,), (3,)]),
        ("LSTMCell", (2, 3), [(2,), (3,), (3,)]),
        ("GRUCell", (2, 3), [(2,)]),
    ],
)
def test_recurrent_options_and_cells(torch, name, args, shapes):
    compare(torch, *twins(torch, name, *args), shapes, call_with_state)


def future(torch, targets, sources):
    return torch.ones(targets, sources, dtype=torch.bool).triu(1)


@pytest.mark.parametrize("args", [(6, 1), (6, 2), (3, 3), (6, 3, 0.0, False)])
@pytest.mark.parametrize("lengths", [(4,), (1,), (3, 5, 5), (5, 3, 3)], ids=str)
@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("average", [False, True])
def test_attention(torch, args, lengths, causal, average):
    def call(layer, *xs, **options):
        return layer(*(xs * 3)[:3], average_attn_weights=average, is_causal=causal, **options)

    mask = future(torch, lengths[0], lengths[-1]) if causal else None
    shapes = [(n, args[0]) for n in lengths]
    ours, theirs = twins(torch, "MultiheadAttention", *args)
    compare(torch, ours, theirs, shapes, call, lambda layer, *xs: call(layer, *xs, attn_mask=mask))


@pytest.mark.parametrize("activation", ["relu", "gelu"])
@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.parametrize("causal", [False, True])
def test_transformer_block(torch, activation, norm_first, causal):
    pair = twins(torch, "TransformerEncoderLayer", 6, 2, 7, 0.0, activation, norm_first=norm_first)
    mask = future(torch, 5, 5) if causal else None
    ours, theirs = (lambda f, x: f(x, is_causal=causal)), (lambda f, x: f(x, mask))
    compare(torch, *pair, [(5, 6)], ours, theirs)


def cnn(lib, flatten):
    body = lib.Sequential(lib.Conv2d(1, 2, 3, padding=1), lib.ReLU(), lib.MaxPool2d(2))
    return lib.Sequential(body, flatten, lib.Linear(8, 3))


def test_nested_sequential(torch):
    ours, theirs = cnn(nn, nn.Flatten()), cnn(torch.nn, torch.nn.Flatten(0)).double()
    ours.load_state_dict(theirs.state_dict())
    compare(torch, ours, theirs, [(1, 4, 5)])


def test_mlp_goes_to_pytorch(torch):
    ours, theirs = nn.MLP(3, [4, 2], activation="tanh"), torch.nn.Module()
    theirs.layers = torch.nn.ModuleList([torch.nn.Linear(3, 4), torch.nn.Linear(4, 2)]).double()
    theirs.load_state_dict({k: torch.from_numpy(v) for k, v in ours.state_dict().items()})
    compare(torch, ours, theirs, [(3,)], their_call=lambda m, x: m.layers[1](m.layers[0](x).tanh()))


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_files_go_to_pytorch_and_come_back(torch, tmp_path, dtype):
    from safetensors.torch import load_file, save_file

    ours, dtype = cnn(nn, nn.Flatten()), getattr(torch, dtype)
    theirs, before = cnn(torch.nn, torch.nn.Flatten(0)).to(dtype), copy.deepcopy(ours)
    save(ours, tmp_path / "out.safetensors")
    theirs.load_state_dict(load_file(tmp_path / "out.safetensors"))
    save_file(theirs.state_dict(), tmp_path / "back.safetensors")
    load(ours, tmp_path / "back.safetensors")
    rounded = torch.tensor([p.data for p in before.parameters()], dtype=torch.float64).to(dtype)
    assert [p.data for p in ours.parameters()] == rounded.tolist()


def test_bfloat16_loads_from_tensors_and_is_refused_by_name_in_a_file(torch, tmp_path):
    from safetensors.torch import save_file

    ours, theirs = nn.Linear(2, 2), torch.nn.Linear(2, 2).bfloat16()
    ours.load_state_dict(dict(theirs.named_parameters()))
    assert ours.state_dict()["weight"].tolist() == theirs.weight.tolist()
    save_file(theirs.state_dict(), tmp_path / "m.safetensors")
    with pytest.raises(ValueError, match="'bias' is stored as BF16"):
        load(ours, tmp_path / "m.safetensors")


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("Linear", (20, 200)),
        ("Conv1d", (3, 200, 5)),
        ("Conv2d", (2, 200, (2, 3))),
        ("Embedding", (50, 20)),
        ("RNN", (3, 100)),
        ("LSTM", (9, 30, 2)),
        ("GRU", (9, 40)),
        ("TransformerEncoderLayer", (100, 2, 150)),
    ],
)
def test_initial_weights_are_drawn_as_in_pytorch(torch, name, args):
    from scipy.stats import ks_2samp

    random.seed(0)
    ours = getattr(nn, name)(*args).state_dict()
    for key, theirs in getattr(torch.nn, name)(*args).state_dict().items():
        assert ks_2samp(ours[key].ravel(), theirs.numpy().ravel()).pvalue > 1e-3, key
        assert ours[key].std() == pytest.approx(theirs.std().item(), rel=0.2), key
