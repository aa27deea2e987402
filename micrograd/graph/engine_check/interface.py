"""What the check needs of a class. One that does not offer it may be right, so it gets no fault."""

from micrograd.graph.engine_check.exam import Exam
from micrograd.graph.engine_check.trial import Trial
from micrograd.graph.readers import structure
from micrograd.graph.readers.structure import fields, is_node, is_number, listed_inputs

NEEDS = (
    "The check needs {name}(2.5) to make a node, each node to keep its number in an attribute, and "
    "the backward pass to leave a number in an attribute of each input, such as .grad."
)
PRODUCT = "a, b = Value(3.0), Value(5.0)\ny = a * b"
WHOLE_PASS = PRODUCT + "\ny.backward()"


def why_unreadable(exam: Exam) -> str:
    """Why we cannot make a node, or read its number or gradient. Empty if we can."""
    why = _no_number(exam) or _no_gradient(exam)
    return why and f"{why}. {NEEDS.format(name=exam.cls.__name__)}"


def _no_number(exam: Exam) -> str:
    name, trial = exam.cls.__name__, exam.run("a = Value(2.5)")
    if trial.error:
        is_a_slip = isinstance(trial.error, NameError) or trial.kind_of_error() == "endless"
        is_unwritten = exam.cls.__init__ is object.__init__
        return "" if is_a_slip or is_unwritten else f"{name}(2.5) raises {trial.describe_error()}"
    leaf = trial.theirs["a"]
    if not is_node(leaf):
        return f"No attribute of {name}(2.5) holds that number" if fields(leaf) else ""
    product = exam.run(PRODUCT)
    if product.error:
        on_lists = Trial(exam.cls, exam.files, "Value([3.0]) * Value([5.0])", reference="pass")
        return "" if on_lists.error else "Its * works on lists, and not on single numbers"
    y = product.theirs["y"]
    if isinstance(y, exam.cls.__mro__[:-1]) and structure.held_number(y) is None:
        return f"The result of a * b has no number in .{exam.style.number}"
    return ""


def _no_gradient(exam: Exam) -> str:
    leaf = exam.run("a = Value(2.5)").theirs.get("a")
    a, y = map(exam.run(PRODUCT).theirs.get, "ay")
    if is_node(y) and not listed_inputs(y) and any(x is y for x in listed_inputs(a)):
        return "Its nodes record their users, and not their inputs"
    if not is_node(leaf) or _gets_a_gradient(exam):
        return ""
    for name in ("grad", exam.style.gradient):
        if not ((held := getattr(leaf, name, None)) is None or is_number(held) or is_node(held)):
            return f"Its .{name} is a {type(held).__name__}, and not a number"
    if not exam.style.backward:
        return ""
    if keepers := [x.__name__ for x in exam.cls.__subclasses__() if _gets_a_gradient(Exam(x))]:
        return f"Only nodes of its subclass {keepers[0]} get a gradient, so check that class"
    trial = exam.run(WHOLE_PASS)
    if trial.error or any(structure.held_gradient(trial.theirs[x]) is not None for x in "ab"):
        return ""
    return "The backward pass stores no gradient on its inputs"


def _gets_a_gradient(exam: Exam) -> bool:
    """A gradient that is not a number reads as nan, and does not count."""
    trial = exam.run(WHOLE_PASS)
    return not trial.error and any(abs(x) > 0 for x in trial.gradients("ab")[1])
