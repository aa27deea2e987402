"""A model remembers the names of the columns it learnt from, so later tables match by name."""

from collections.abc import Iterable
from typing import Any

from micrograd._shared.python_state.reach import Reach
from micrograd.nn.module import Module
from micrograd.nn.parts import survey

Columns = tuple[str, ...] | None

_ATTRIBUTE = "feature_names_in_"  # scikit-learn's name; `save` and `load` keep it too
_OF_TARGETS = "_target_names"


def names_of(data: Any) -> Columns:
    return tuple(map(str, data.columns)) if hasattr(data, "columns") else None


def attributes_of(model: Any) -> dict[str, Any]:
    """Where a model keeps what it remembers. A method or a `jit` stands for its module."""
    model = getattr(model, "__wrapped__", model)
    return getattr(getattr(model, "__self__", model), "__dict__", {})


def remember(model: Any, inputs: Columns, targets: Columns) -> None:
    for attribute, names in (_ATTRIBUTE, inputs), (_OF_TARGETS, targets):
        if names:
            attributes_of(model)[attribute] = names


def learnt(data: Any, modules: Iterable[Any], attribute: str = _ATTRIBUTE) -> Columns:
    """The order in which one of `modules` learnt these very columns, if one did."""
    found = sorted(names_of(data) or ())
    orders = (attributes_of(module).get(attribute, ()) for module in modules)
    return next((order for order in orders if found and sorted(order) == found), None)


def for_inputs(X: Any, model: Any) -> Columns:
    """The columns that the model learnt, or else those of a module that it calls."""
    own: Columns = attributes_of(model).get(_ATTRIBUTE)
    return own or (learnt(X, modules_in(model)) if names_of(X) else None)


def modules_in(model: Any) -> list[Module]:
    """The modules that `model` holds or, if it runs the user's own code, that it can reach.

    Such code may call a global module, or one in a closure. `Reach` finds those without running it.
    """
    parts = [model, *survey(model).inside]
    if any(callable(x) and not type(x).__module__.startswith("micrograd.nn") for x in parts):
        parts = Reach({"model": model}).things
    return [part for part in parts if issubclass(type(part), Module)]


def for_targets(y: Any, model: Any) -> Columns:
    """The order of the target columns, if the model has learnt these. Others are allowed."""
    return learnt(y, [model], _OF_TARGETS)


def in_order(data: Any, wanted: Columns, name: str) -> Any:
    """The table with the `wanted` columns in turn. Data without names goes by position."""
    found = names_of(data)
    if wanted is None or found is None or found == wanted:
        return data
    if sorted(found) == sorted(set(wanted)) and len(found) == len(wanted):
        return data[[data.columns[found.index(column)] for column in wanted]]
    faults = {
        "Missing": [column for column in wanted if column not in found],
        "Not seen in training": [column for column in found if column not in wanted],
        "Repeated": sorted({c for names in (found, wanted) for c in names if names.count(c) > 1}),
    }
    listed = " ".join(f"{fault}: {names}." for fault, names in faults.items() if names)
    raise ValueError(
        f"The columns of {name} are not those that the model was trained on. {listed} Rename or "
        "select the columns, or pass .to_numpy() to go by position."
    )
