"""Graphs and readers that the tests of the pictures share."""

import operator
import random
from xml.etree import ElementTree

from micrograd import Value, dot, losses, maximum, where

SVG = "{http://www.w3.org/2000/svg}"
AWKWARD_LABELS = [
    "|x|", "a<b", "θ₁", "{a|b}", '"q"', "a&amp;b", r"\N\G\\", "<b>x</b>", "</script>", "<!--",
    "]]>", "$x$", "重み", "a:b",
]  # fmt: skip
NO_FORMULA = """
from micrograd.ops import Op
mix = Op("mix", lambda a, b: a * b * b, lambda out, a, b: (b * b, 2 * a * b))
P = np.array([mix(z, Z[0]) for z in Z[::-1]]); loss = np.sum(np.sin(P))
"""


def diamond(cls=Value):
    a = cls(3, label="a")
    h = a * 2
    y = h * 1 + h * 1
    h.label, y.label = "h", "y"
    return a, h, y


def neuron():
    """Its nodes by name. x is used twice, and one gradient is exactly 0."""
    w, x, u, z = Value(0.5), Value(2.0), Value(-1.5), Value(0.0)
    p, q = w * x, u * z
    s = p + q
    n = s - x
    o = n.tanh()
    return locals()


def random_graph(seed, size=25):
    rng = random.Random(seed)
    nodes = [Value(rng.uniform(-2, 2)) for _ in range(3)]
    makers = [
        operator.add, operator.sub, operator.mul, maximum,
        lambda a, b: a / (b * b + 1),
        lambda a, b: a.tanh() * 2,
        lambda a, b: a.relu() + b.detach(),
        lambda a, b: dot([a, b], [b, 0.5], a).sin(),
        lambda a, b: where(a, b, -b),
        lambda a, b: (a.sigmoid() + 1) ** b.cos(),
    ]  # fmt: skip
    for _ in range(size):
        nodes.append(rng.choice(makers)(rng.choice(nodes), rng.choice(nodes)))
    return sum(nodes[-4:], nodes[0])


def batch_loss(model, size, width=2):
    rng = random.Random(0)
    rows = [[rng.uniform(-1, 1) for _ in range(width)] for _ in range(size)]
    return sum(losses.mse(model(row), row[0]) for row in rows) / size


def texts(svg):
    root = ElementTree.fromstring(svg) if isinstance(svg, str | bytes) else svg
    return [(text.text or "").replace("\xa0", " ") for text in root.iter(f"{SVG}text")]


def boxes(svg):
    """The lines of each box by its first line, from draw_dot's SVG or the player's."""
    groups = ElementTree.fromstring(svg).iter(f"{SVG}g")
    found = [texts(g) for g in groups if g.get("class", "").startswith(("node", "box"))]
    return {lines[0]: lines[1:] for lines in found}
