"""pickle and deepcopy, at any depth."""

import copy
import pickle
import subprocess
import sys

import pytest

from micrograd import Op, Value, nn

COPIERS = {
    "pickle": lambda thing: pickle.loads(pickle.dumps(thing)),
    "oldest_pickle": lambda thing: pickle.loads(pickle.dumps(thing, protocol=0)),
    "deepcopy": copy.deepcopy,
}


@pytest.fixture(params=COPIERS)
def copied(request):
    return COPIERS[request.param]


def chain(x, depth):
    nodes = [x]
    for _ in range(depth):
        nodes.append(nodes[-1] + x)
    return nodes


def test_a_model_round_trips_and_is_independent(copied):
    model = nn.MLP(2, [3, 1], activation="tanh")
    twin = copied(model)
    assert twin([1, 2]).data == model([1, 2]).data
    assert set(twin.parameters()).isdisjoint(model.parameters())


class Tagged(Value):
    __slots__ = ("tag",)


def test_everything_on_a_value_is_kept(copied):
    x = Tagged(2, label="x", requires_grad=False)
    x.grad, x.tag, x.momentum = 3.0, "slot", 0.5
    twin = copied(x)
    assert (type(twin), repr(twin), twin.requires_grad) == (Tagged, repr(x), False)
    assert (twin.tag, twin.momentum) == ("slot", 0.5)


def test_shared_nodes_keep_their_identity(copied):
    x = Value(3)
    shared = x * x
    shared.owner = shared
    first, second, shared_copy, x_copy = copied([shared + 1, shared * 2, shared, x])
    assert first._prev[0] is second._prev[0] is shared_copy is shared_copy.owner
    (first + second).backward()
    assert (x_copy.grad, x.grad) == (18, 0)


@pytest.mark.parametrize("order", [list, reversed], ids=["inputs_first", "result_first"])
def test_every_node_of_a_deep_graph_and_again(copied, order):
    nodes = list(order(chain(Value(1), 1500)))
    for _ in range(2):
        x, *_, y = order(copied(nodes))
        y.backward()
        assert x.grad == 1501


def test_many_roots_cost_linear_space():
    small, large = (len(pickle.dumps(chain(Value(1), depth))) for depth in (500, 2000))
    assert large < 5 * small


def test_a_failed_pickle_does_not_spoil_the_next():
    y = chain(Value(1), 1500)[-1]
    with pytest.raises(TypeError, match="generator") as kept_alive:
        pickle.dumps([y, (n for n in range(1))])
    assert pickle.loads(pickle.dumps(y)).data == 1501
    del kept_alive


def cube(x):
    return x**3


def cube_derivatives(out, x):
    return [3 * x**2]


def test_a_users_op_is_kept(copied):
    y = copied(Op("cube", cube, cube_derivatives)(Value(2)))
    y.backward()
    assert y._prev[0].grad == 12


def test_a_copied_closure_never_writes_to_the_original(copied):
    x = Value(1)
    y = Value(2, (x,), "double")
    y._backward = lambda: setattr(x, "grad", 2 * y.grad)
    y.backward()
    twin = copied(y)
    assert (twin.data, twin._prev[0].grad) == (2, 2)
    with pytest.raises(TypeError, match="hand-written.*'double'.*Op"):
        twin.backward()


DEEP = """
import copy, pickle, sys
limit = sys.getrecursionlimit()
del sys.setrecursionlimit
from micrograd import Value

depth = int(sys.argv[1])
x = y = Value(1)
for _ in range(depth):
    y = y + x
y.backward()
assert x.grad == depth + 1
for copier in (lambda thing: pickle.loads(pickle.dumps(thing)), copy.deepcopy):
    y, x = copier((y, x))  # frees the previous graph
    x.grad = 0
    y.backward()
    assert x.grad == y.data == depth + 1
del y
print(sys.getrecursionlimit() == limit)
"""


@pytest.mark.parametrize("depth", [20_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_backward_copying_and_freeing_need_no_recursion(depth):
    """In a process of its own, because overflowing the C stack would be a crash."""
    assert subprocess.check_output([sys.executable, "-c", DEEP, str(depth)], text=True) == "True\n"
