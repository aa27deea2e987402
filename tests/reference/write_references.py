"""Writes the answers in this folder's JSON files, with PyTorch and mpmath and without micrograd.

    python tests/reference/write_references.py

To add a case for an operation, add a row with its "op" and "args" to op-reference.json. To add one
for a layer or an optimiser, add it to a list below.
"""

import json
import math
import operator
from pathlib import Path

import mpmath
import torch

HERE = Path(__file__).parent

# The class, its arguments and options, the shapes of its inputs, and the options of the call.
LAYERS = [
    ("Linear", [3, 2], {}, [[2, 3]], {}),
    ("Linear", [2, 2, False], {}, [[2]], {}),
    ("Embedding", [4, 2], {}, [], {}),
    ("LayerNorm", [4], {}, [[2, 4]], {}),
    ("LayerNorm", [[2, 2], 0.1], {}, [[2, 2]], {}),
    *[(name, [], {}, [[2, 3]], {}) for name in ("ReLU", "Tanh", "Sigmoid", "GELU")],
    ("Conv1d", [2, 2, 3, 2, 1], {}, [[2, 6]], {}),
    ("Conv2d", [2, 2, [2, 3], [1, 2], [1, 0]], {}, [[2, 3, 5]], {}),
    *[(f"{kind}Pool1d", [3, 2, 1], {}, [[2, 6]], {}) for kind in ("Max", "Avg")],
    *[(f"{kind}Pool2d", [[2, 3], None, 1], {}, [[1, 4, 5]], {}) for kind in ("Max", "Avg")],
    ("RNNCell", [2, 2, True, "relu"], {}, [[2], [2]], {}),
    ("GRUCell", [2, 2], {}, [[2], [2]], {}),
    ("LSTMCell", [2, 2], {}, [[2]], {}),
    ("RNN", [2, 2, 2], {"bidirectional": True}, [[3, 2], [4, 2]], {}),
    ("GRU", [2, 2, 2], {}, [[3, 2], [2, 2]], {}),
    ("LSTM", [2, 2], {"bidirectional": True}, [[3, 2]], {}),
    ("MultiheadAttention", [4, 2], {}, [[2, 4], [3, 4], [3, 4]], {}),
    ("MultiheadAttention", [4, 2], {}, [[3, 4]] * 3, {"is_causal": True}),
    ("MultiheadAttention", [2, 2, 0.0, False], {}, [[2, 2]] * 3, {"average_attn_weights": False}),
    ("TransformerEncoderLayer", [4, 2, 3, 0.0], {}, [[3, 4]], {}),
    (
        "TransformerEncoderLayer",
        [4, 1, 3, 0.0, "gelu", 0.01],
        {"norm_first": True},
        [[3, 4]],
        {"is_causal": True},
    ),
]
INDICES = [3, 0, 3]  # what the Embedding looks up

# Large enough that each array's spread is known to a few percent.
NEW_LAYERS = [
    ("Linear", [20, 400]),
    ("Conv1d", [3, 400, 5]),
    ("Conv2d", [2, 400, [2, 3]]),
    ("Embedding", [50, 20]),
    ("LSTM", [9, 100]),
    ("TransformerEncoderLayer", [20, 2, 400]),
]

OPTIMISERS = [
    ("SGD", {}),
    ("SGD", {"lr": 0.1, "momentum": 0.9}),
    ("SGD", {"lr": 0.1, "weight_decay": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.5, "weight_decay": 0.1}),
    ("Adam", {}),
    ("Adam", {"lr": 0.1, "betas": [0.5, 0.8], "eps": 1e-3}),
    ("Adam", {"lr": 0.1, "weight_decay": 0.3}),
]


def drawn(shape):
    return (0.7 * torch.randn(shape, dtype=torch.float64)).round(decimals=2)


def flattened(result):
    if isinstance(result, tuple):
        return [tensor for part in result for tensor in flattened(part)]
    return [result]


def layer_row(name, args, options, shapes, call):
    """The outputs, and the gradients of the sum of each output times its `upstream`."""
    torch.manual_seed(0)
    layer = getattr(torch.nn, name)(*args, **options).double()
    layer.load_state_dict({key: drawn(p.shape) for key, p in layer.named_parameters()})
    inputs = [drawn(shape).requires_grad_() for shape in shapes]
    masks = {}
    if call.get("is_causal"):
        key = "attn_mask" if name == "MultiheadAttention" else "src_mask"
        masks[key] = torch.ones(shapes[0][0], shapes[0][0], dtype=torch.bool).triu(1)
    outputs = flattened(layer(*inputs or [torch.tensor(INDICES)], **call, **masks))
    upstream = [drawn(y.shape) for y in outputs]
    sum((y * g).sum() for y, g in zip(outputs, upstream)).backward()
    return {
        "layer": name,
        "args": args,
        "options": options,
        "call": call,
        "weights": {key: p.tolist() for key, p in layer.named_parameters()},
        "inputs": [x.tolist() for x in inputs] or [INDICES],
        "outputs": [y.tolist() for y in outputs],
        "upstream": [g.tolist() for g in upstream],
        "input_grads": [x.grad.tolist() for x in inputs],
        "weight_grads": {key: p.grad.tolist() for key, p in layer.named_parameters()},
    }


def start_row(name, args):
    """The mean and the standard deviation of each array in a new layer, over 20 such layers."""
    torch.manual_seed(0)
    states = [getattr(torch.nn, name)(*args).state_dict() for _ in range(20)]
    arrays = {key: torch.stack([state[key] for state in states]) for key in states[0]}
    spreads = {key: [round(x.item(), 3) for x in (a.mean(), a.std())] for key, a in arrays.items()}
    return {"layer": name, "args": args, "spreads": spreads}


def optimiser_row(name, options):
    """The weights after each of six given gradients. The last weight's are as small as eps."""
    torch.manual_seed(0)
    weights = drawn(3).requires_grad_()
    path = [weights.tolist()]
    grads = drawn((6, 3)) * torch.tensor([1, 1, 1e-8], dtype=torch.float64)
    optimiser = getattr(torch.optim, name)([weights], **options)
    for gradient in grads:
        weights.grad = gradient.clone()
        optimiser.step()
        path.append(weights.tolist())
    return {"optimiser": name, "options": options, "grads": grads.tolist(), "path": path}


def log_softmax(xs, index):
    return xs[index] - mpmath.log(sum(map(mpmath.exp, xs)))


def softplus(x):
    return mpmath.log1p(mpmath.exp(x))


# PyTorch rounds these badly far from 0, so they are worked out with many digits.
EXACT = {
    "tanh": mpmath.tanh,
    "sigmoid": lambda x: 1 / (1 + mpmath.exp(-x)),
    "softplus": softplus,
    "gelu": lambda x: x * mpmath.ncdf(x),
    "bce_with_logits": lambda x, y: y * softplus(-x) + (1 - y) * softplus(x),
    "log_softmax": log_softmax,
    "cross_entropy": lambda xs, index: -log_softmax(xs, index),
}


def exact_answer(name, first, *rest):
    def f(*xs):
        return EXACT[name](xs if isinstance(first, list) else xs[0], *rest)

    xs = [mpmath.mpf(x) for x in (first if isinstance(first, list) else [first])]
    with mpmath.workdps(700):  # enough to add a small step to 1e308
        orders = [[int(i == j) for j in range(len(xs))] for i in range(len(xs))]
        return float(f(*xs)), [float(mpmath.diff(f, xs, order)) for order in orders]


def torch_answer(name, *args):
    operands = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in args]
    if name.startswith("pow_const"):
        constant = 1 if name == "pow_const_exp" else 0
        name, operands[constant] = "pow", args[constant]
    y = (getattr(torch, name, None) or getattr(torch.nn.functional, name))(*operands)
    y.backward()
    return y.item(), [x.grad.item() for x in operands if torch.is_tensor(x)]


def python_raises(name, args):
    """True where Python's own floats have no real answer."""
    own = {"div": operator.truediv, "pow": math.pow, "pow_const_exp": math.pow}
    own |= {"pow_const_base": math.pow, "exp": math.exp, "log": math.log, "sqrt": math.sqrt}
    try:
        own.get(name, lambda *_: None)(*args)
    except (ArithmeticError, ValueError):
        return True
    return False


def op_row(name, args):
    """A gradient that is infinite or undefined is left out, as null."""
    if python_raises(name, args):
        return {"op": name, "args": args, "raises": True}
    value, grads = (exact_answer if name in EXACT else torch_answer)(name, *args)
    grads = [g if math.isfinite(g) else None for g in grads]
    return {"op": name, "args": args, "value": value, "grads": grads}


def references():
    cases = json.loads((HERE / "op-reference.json").read_text())
    return {
        "op-reference.json": [op_row(case["op"], case["args"]) for case in cases],
        "layer-reference.json": [layer_row(*case) for case in LAYERS],
        "start-reference.json": [start_row(*case) for case in NEW_LAYERS],
        "optimiser-reference.json": [optimiser_row(*case) for case in OPTIMISERS],
    }


if __name__ == "__main__":
    for name, rows in references().items():
        (HERE / name).write_text("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n")
