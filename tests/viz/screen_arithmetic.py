"""Redo every sum that a player shows, from the text on screen alone."""

import math
import re

from micrograd import ops

FUNCTIONS = {
    **{op.name: op.forward for op in vars(ops).values() if isinstance(op, ops.Op)},
    "relu": ops.relu.forward,
}
NUMBER = r"(?<![\w.])\d+(?:\.\d+)?(?:e-?\d+)?(?![\w∂])"
TOKEN = rf"{NUMBER}|\b(?:{'|'.join(filter(str.isidentifier, FUNCTIONS))})(?=\()|[-+*/(), ]"
EQUATION = re.compile(rf"(?:^|(?<=[a-z,=] ))((?:{TOKEN})+) = (-?{NUMBER})(?! [-+*/])")
ROUNDING = 6e-4


def holds(left, right):
    """True if `left` can be `right`, given that each number was cut to four digits."""
    value = eval(left, dict(FUNCTIONS))
    slack = ROUNDING * abs(float(right)) + 1e-6 * sum(map(float, re.findall(NUMBER, left)))
    for number in re.finditer(NUMBER, left):
        if not left[: number.start()].rstrip(" (-").endswith("**") or "." in number[0]:
            nudged = f"{left[: number.start()]}({number[0]}*(1+{ROUNDING})){left[number.end() :]}"
            slack += abs(eval(nudged, dict(FUNCTIONS)) - value)
    return math.isclose(value, float(right), abs_tol=slack)


def sums_in(text):
    text = " ".join(text.replace("×", "*").replace("−", "-").split())
    for left, right in EQUATION.findall(text):
        left = left.strip(" ,")
        if re.match(r"-?[\d(a-zA-Z]", left) and left.count("(") == left.count(")"):
            yield left, right


def sums_in_table(table, is_right_pass):
    """`is_right_pass`: the last column should then be the one before plus the contribution."""
    total = "0"
    for cells in table[1:]:
        row = dict(zip(table[0], cells))
        if "= adds" in row:
            if row["weight"]:
                yield f"{row['weight']} * {row['× input']}", row["= adds"]
            yield f"{total} + {row['= adds']}", (total := row["→ sum so far"])
        elif cells[0].startswith("…"):
            continue
        elif "= contribution" in row:
            upstream = row.get("upstream") or row["its slope"]
            yield f"{upstream} * {row['× local']}", row["= contribution"]
            if is_right_pass:
                before = row.get("grad before") or row["sum before"]
                yield f"{before} + {row['= contribution']}", row["→ after"]
        elif "− lr" in row:
            yield f"{row['data']} - {row['− lr']} * {row['× grad']}", row["→ after"]
        elif "arithmetic" in row:
            yield from sums_in(row["arithmetic"])


def sums_on_screen(steps):
    timeline = steps._timeline
    for frame in timeline.frames:
        yield from sums_in(frame.text)
        yield from sums_in(frame.alert)
        yield from sums_in_table(frame.table, not timeline.title)
        for lines in frame.callouts.values():
            for one in re.findall(r".*? = \S+", " ".join(lines)):
                yield from sums_in(one)
    for lines in timeline.explanations():
        yield from sums_in(" ".join(lines))


def false_sums(steps):
    found = list(sums_on_screen(steps))
    assert found
    return [f"{left} = {right}" for left, right in found if not holds(left, right)]
