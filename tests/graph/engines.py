"""Value classes in the styles that learners write, as source, so that a test can put a slip in."""

# ruff: noqa: E501
import linecache
from itertools import count

DERIVED = """
    def __neg__(self): return self * -1
    def __radd__(self, other): return self + other
    def __rmul__(self, other): return self * other
    def __sub__(self, other): return self + other * -1
    def __rsub__(self, other): return self * -1 + other
    def __truediv__(self, other): return self * other ** -1
    def __rtruediv__(self, other): return self ** -1 * other
"""

SORT = """
    def backward(self):
        order, seen = [], set()
        def visit(node):
            if id(node) not in seen:
                seen.add(id(node))
                for x in INPUTS:
                    visit(x)
                order.append(node)
        visit(self)
        self.grad = 1.0
        for node in reversed(order):
            STEP
"""


def sort(inputs, step):
    return SORT.replace("INPUTS", inputs).replace("STEP", step)


CLOSURES = """
class V:
    def __init__(self, data, inputs=(), op=""):
        self.data = data
        self.grad = 0.0
        self._prev = set(inputs)
        self._op = op
        self._backward = lambda: None

    def __add__(self, other):
        other = other if isinstance(other, V) else V(other)
        out = V(self.data + other.data, (self, other), "+")
        def back():
            self.grad += out.grad
            other.grad += out.grad
        out._backward = back  # add
        return out

    def __mul__(self, other):
        other = other if isinstance(other, V) else V(other)  # mul
        out = V(self.data * other.data, (self, other), "*")
        def back():
            self.grad += other.data * out.grad
            other.grad += self.data * out.grad
        out._backward = back  # mul
        return out

    def __pow__(self, k):
        out = V(self.data ** k, (self,), f"**{k}")
        def back():
            self.grad += k * self.data ** (k - 1) * out.grad
        out._backward = back
        return out

    def tanh(self):
        out = V(math.tanh(self.data), (self,), "tanh")
        def back():
            self.grad += (1 - out.data ** 2) * out.grad
        out._backward = back  # tanh
        return out

    def exp(self):
        out = V(math.exp(self.data), (self,), "exp")
        def back():
            self.grad += out.data * out.grad
        out._backward = back
        return out

    def relu(self):
        out = V(max(self.data, 0.0), (self,), "ReLU")
        def back():
            self.grad += (self.data > 0) * out.grad
        out._backward = back
        return out
""" + DERIVED + sort("node._prev", "node._backward()")  # fmt: skip

# These styles differ in how a node is made from its number, its inputs and their slopes.
FROM_SLOPES = """
    def __add__(self, other):
        other = other if isinstance(other, V) else V(other)
        return make(self.data + other.data, (self, other), (1.0, 1.0))
    def __mul__(self, other):
        other = other if isinstance(other, V) else V(other)
        return make(self.data * other.data, (self, other), (other.data, self.data))
    def __pow__(self, k): return make(self.data ** k, (self,), (k * self.data ** (k - 1),))
    def tanh(self):
        t = math.tanh(self.data)
        return make(t, (self,), (1 - t * t,))
    def exp(self): return make(math.exp(self.data), (self,), (math.exp(self.data),))
    def relu(self): return make(max(self.data, 0.0), (self,), (float(self.data > 0),))
""" + DERIVED  # fmt: skip

STORED = """
def make(data, inputs, slopes): return V(data, inputs, slopes)
class V:
    __slots__ = ("data", "grad", "sources", "slopes")
    def __init__(self, data, sources=(), slopes=()):
        self.data, self.grad, self.sources, self.slopes = data, 0.0, sources, slopes
""" + FROM_SLOPES + sort(
    "node.sources", "for x, slope in zip(node.sources, node.slopes): x.grad += slope * node.grad"
)  # fmt: skip

PAIRS = """
def make(data, inputs, slopes): return V(data, edges=list(zip(inputs, slopes)))
@dataclass
class V:
    data: float
    grad: float = 0.0
    edges: list = field(default_factory=list)
""" + FROM_SLOPES + sort(
    "(x for x, _ in node.edges)", "for x, slope in node.edges: x.grad += node.grad * slope"
)  # fmt: skip

OBJECTS = """
class Step:
    def __init__(self, operands, slopes): self.operands, self.slopes = operands, slopes
    def send(self, upstream):
        for x, slope in zip(self.operands, self.slopes):
            x.grad += slope * upstream
def make(data, inputs, slopes): return V(data, Step(inputs, slopes))
class V:
    def __init__(self, data, maker=None): self.data, self.grad, self.maker = data, 0.0, maker
""" + FROM_SLOPES + sort(
    "(node.maker.operands if node.maker else ())", "if node.maker: node.maker.send(node.grad)"
)  # fmt: skip

RECURSIVE = """
def make(data, inputs, slopes): return V(data, tuple(zip(slopes, inputs)))
class V:
    def __init__(self, data, paths=()): self.data, self.grad, self.paths = data, 0.0, paths
    def backward(self, share=1.0):
        self.grad += share
        for slope, x in self.paths:
            x.backward(share * slope)
""" + FROM_SLOPES  # fmt: skip

LEFT_RIGHT = """
def make(data, inputs, slopes):
    out = V(data)
    out.left, out.right, out.slopes = *(*inputs, None)[:2], slopes
    return out
class V:
    def __init__(self, data):
        self.data, self.grad, self.left, self.right, self.slopes = data, 0.0, None, None, ()
""" + FROM_SLOPES + sort(
    "filter(None, (node.left, node.right))",
    "for x, s in zip((node.left, node.right), node.slopes): x.grad += s * node.grad",
)  # fmt: skip

_numbers = count()


def edit(source, *changes):
    """Replace old with new, for each pair in turn."""
    for old, new in zip(changes[::2], changes[1::2]):
        assert old in source, old
        source = source.replace(old, new)
    return source


def with_imports(source):
    return "import math\nfrom dataclasses import dataclass, field\n" + source


def build(source, *changes):
    source, name = with_imports(edit(source, *changes)), f"<engine {next(_numbers)}>"
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    namespace = {"__name__": __name__}
    exec(compile(source, name, "exec"), namespace)
    return namespace["V"]


TAPE = edit(
    CLOSURES[: CLOSURES.index("    def backward")],
    "        self._prev = set(inputs)\n", "        V.tape.append(self)\n", "class V:", "class V:\n    tape = []",
) + """
    def backward(self):
        self.grad = 1.0
        while V.tape: V.tape.pop()._backward()
"""  # fmt: skip
LOOP = CLOSURES[: CLOSURES.index("    def backward")] + """
    def backward(self):
        waiting, stack = {}, [self]
        while stack:
            for x in stack.pop()._prev:
                waiting[x] = waiting.get(x, 0) + 1
                if waiting[x] == 1: stack.append(x)
        self.grad, ready = 1.0, [self]
        while ready:
            node = ready.pop()
            node._backward()
            for x in node._prev:
                waiting[x] -= 1
                if not waiting[x]: ready.append(x)
"""  # fmt: skip
NAMELESS = edit(CLOSURES, "_prev", "parents", "        self._op = op\n", "", "_backward", "rule")
RIGHT = {
    "closures": CLOSURES,
    "closures and a list": edit(CLOSURES, "set(inputs)", "list(inputs)"),
    "closures under other names": NAMELESS,
    "closures that take the gradient": edit(
        NAMELESS, "back():", "back(g):", "out.grad", "g", "rule()", "rule(node.grad)",
        "lambda:", "lambda g:",
    ),
    "float32": "import numpy as np\n"
    + edit(CLOSURES, "self.data = data", "self.data = np.float32(data)"),
    "arrays with no axes": "import numpy as np\n" + edit(
        CLOSURES, "self.data = data", "self.data = np.array(data, float)",
        "self.grad = 0.0", "self.grad = np.zeros(())",
    ),
    "a pass that zeroes first": edit(
        CLOSURES, "        self.grad = 1.0", "        for x in order: x.grad = 0\n        self.grad = 1"
    ),
    "a saved order": edit(STORED, '"slopes")', '"slopes", "order")', "visit(self)", "visit(self); self.order = order"),
    "stored slopes and slots": STORED,
    "a dataclass of pairs": PAIRS,
    "operation objects": OBJECTS,
    "recursion along every path": RECURSIVE,
    "a tape": TAPE,
    "a loop with counts": LOOP,
    "left and right": LEFT_RIGHT,
    "links both ways": edit(
        OBJECTS, "0.0, maker", "0.0, maker; self.users = []\n    def _used(self, by): self.users.append(by)",
        "return V(data, Step(inputs, slopes))",
        "\n    out = V(data, Step(inputs, slopes))\n    for x in inputs: x._used(out)\n    return out",
    ),
    "gradients that start as None": edit(
        STORED, "data, 0.0,", "data, None,", "x.grad += slope", "x.grad = (x.grad or 0) + slope"
    ),
    "constants without nodes": edit(
        STORED,
        "other = other if isinstance(other, V) else V(other)\n        return make(self.data *",
        "if not isinstance(other, V): return make(self.data * other, (self,), (other,))\n"
        "        return make(self.data *",
    ),
}  # fmt: skip
