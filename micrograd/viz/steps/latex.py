"""The steps as a LaTeX document. It is ASCII and needs only LaTeX's required packages."""

import re
import unicodedata

from micrograd.viz.steps.flows import Step
from micrograd.viz.steps.passes import BackwardPass
from micrograd.viz.steps.update import Update
from micrograd.viz.text import Numerals

PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath}
\usepackage[margin=2cm]{geometry}
\begin{document}
\raggedright \setlength{\parskip}{4pt} \setlength{\lineskip}{4pt}"""
SYMBOLS = {
    "∂": r"\partial", "×": r"\times", "·": r"\cdot", "−": "-", "-": "-", "…": r"\ldots",
    "→": r"\to", "*": "*", "<": "<", ">": ">", "|": "|", "λ": r"\lambda", "Λ": r"\Lambda",
    "ο": "o", "ς": r"\varsigma", "ß": r"\text{\ss}", "ø": r"\text{\o}", "ł": r"\text{\l}",
}  # fmt: skip
GREEK = "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΥΦΨΩ"  # those that TeX calls by their Unicode names
ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0308\u030c\u0327", "`'^~=\"vc"))


def document(shown: BackwardPass, update: Update | None) -> str:
    names, graph = shown.names, shown.graph
    computed = [i for i, inputs in enumerate(graph.inputs) if inputs]
    leaves = [i for i, own in enumerate(graph.inputs) if not own and not names.is_number(i)]
    given = [f"{names[i]} = {names.numeral(graph.data[i])}" for i in leaves]
    forward = [", ".join(given), *(names.equality(i) for i in computed)]
    parts = [r"\section*{Forward}", *map(text, forward), r"\section*{Backward}", text(shown.title)]
    for k, step in enumerate(shown.steps):
        parts.append(rf"\medskip\textbf{{Step {k}.}} {text(names.definition(step.position))}")
        parts += _flows(step)
    parts += map(text, [shown.first_fault(names.__getitem__), *shown.remarks(names.__getitem__)])
    if update:
        parts.append(r"\section*{Update}")
        for move in update.moves:
            change = _product(names.numeral, move.lr, move.grad)
            before, after = (_math(names.numeral(x)) for x in (move.before, move.after))
            parts.append(f"{text(move.name)}: ${before} - {change} = {after}$")
        parts.append(text(update.verdict(names[len(graph) - 1])))
    return "\n\n".join([PREAMBLE, *filter(None, parts), "\\end{document}\n"])


def _flows(step: Step) -> list[str]:
    def derivative(top: str, bottom: str) -> str:
        return rf"\dfrac{{\partial\,\text{{{text(top)}}}}}{{\partial\,\text{{{text(bottom)}}}}}"

    names, numeral, lines = step.names, step.names.numeral, []
    for flow in step.flows:
        numbers = flow.contribution, flow.before, flow.after
        share, before, after = (_math(numeral(x)) for x in numbers)
        rule = flow.formula.removeprefix(names.derivative(step.position, flow.position))
        total = derivative(names[len(names.graph) - 1], flow.name)
        lines.append(
            rf"\quad ${derivative(step.name, flow.name)}${text(rule)}, so it passes back "
            f"${_product(numeral, flow.upstream, flow.local)} = {share}$, "
            f"and ${total}$ goes from ${before}$ to ${after}$."
        )
    return lines


def _product(numeral: Numerals, a: float, b: float) -> str:
    return rf"{_math(numeral(a))} \times {_math(numeral.factor(b))}"


def _math(number: str) -> str:
    number = re.sub(r"e(-?\d+)", r" \\cdot 10^{\1}", number)
    return number.replace("inf", r"\infty").replace("nan", r"\text{nan}")


def text(words: str) -> str:
    r"""The words as LaTeX that prints them, whatever they hold.

    >>> print(text("w_1 & θ²"))
    w\texttt{\char95}1 \texttt{\char38} $\theta$\textsuperscript{2}
    """
    return "".join(map(_character, unicodedata.normalize("NFC", words)))


def _character(c: str) -> str:
    if c.isascii() and (c.isalnum() or c in " .,:;()[]+=/'"):
        return c
    if c in SYMBOLS:
        return f"${SYMBOLS[c]}$"
    if c in GREEK:
        name = unicodedata.name(c).split()[-1]
        return f"$\\{name.title() if c.isupper() else name.lower()}$"
    if c.isascii():
        return rf"\texttt{{\char{ord(c)}}}"
    if place := re.match("<(sub|super)>", unicodedata.decomposition(c)):
        return rf"\text{place[1]}script{{{text(unicodedata.normalize('NFKC', c))}}}"
    parts = unicodedata.normalize("NFD", c)
    if parts[0].isascii() and parts[1:] in ACCENTS:
        return f"\\{ACCENTS[parts[1]]}{{{_character(parts[0])}}}"
    return f"[U+{ord(c):04X}]"  # TeX's own fonts lack it
