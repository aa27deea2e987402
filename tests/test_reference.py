"""docs/reference.md lists every public name, and no name or argument that does not exist."""

import inspect
import re
from pathlib import Path

import pytest

import micrograd
from micrograd import Op, Value, estimators, losses, models, nn, noise, ops, optim, plots, viz
from micrograd.compiler.jit import Compiled
from micrograd.training.descent import Descent
from micrograd.training.history import History

PAGE = (Path(__file__).parents[1] / "docs" / "reference.md").read_text(encoding="utf-8")
MODULES = [micrograd, nn, losses, optim, noise, estimators, plots, viz, models, ops]
CLASSES = [Value, History, Descent, Compiled, nn.Module, optim.Optimizer, viz.Steps]
each_owner = pytest.mark.parametrize("owner", MODULES + CLASSES, ids=lambda owner: owner.__name__)


def public_names(owner):
    if hasattr(owner, "__all__"):
        return set(owner.__all__)
    if owner is ops:
        return {name for name, thing in vars(ops).items() if isinstance(thing, Op)}
    if inspect.isclass(owner):
        names = [*vars(owner), *inspect.get_annotations(owner)]
    else:
        things = vars(owner).items()
        names = [name for name, x in things if getattr(x, "__module__", "") == owner.__name__]
    return {name for name in names if not name.startswith("_")}


def entries(owner):
    """Each name in the first column of the owner's table, with the arguments shown for it."""
    section = PAGE.partition(f"# `{owner.__name__}`\n")[2].partition("\n#")[0]
    first_column = " ".join(re.findall(r"^\| (.*?) \|", section, re.MULTILINE))
    return dict(re.findall(r"`(\w+)([^`]*)`", first_column))


@each_owner
def test_every_public_name_is_listed(owner):
    assert public_names(owner)
    assert public_names(owner) - set(entries(owner)) == set()


@each_owner
def test_listed_names_and_arguments_exist(owner):
    for name, arguments in entries(owner).items():
        if inspect.ismodule(owner):
            assert hasattr(owner, name)
        shown = re.findall(r"(?:\(|, )\*?([A-Za-z_]\w*)", arguments)
        if shown:
            real = inspect.signature(getattr(owner, name)).parameters
            assert shown == [parameter for parameter in real if parameter in shown], name
