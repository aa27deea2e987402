"""A model remembers the names of the columns it learnt from, so later tables match by name."""

from typing import Any

Columns = tuple[str, ...] | None

_ATTRIBUTE = "feature_names_in_"  # scikit-learn's name; `save` and `load` keep it too


def names_of(data: Any) -> Columns:
    return tuple(map(str, data.columns)) if hasattr(data, "columns") else None


def attributes_of(model: Any) -> dict[str, Any]:
    """Where a model keeps what it remembers. A method or a `jit` stands for its module."""
    model = getattr(model, "__wrapped__", model)
    return getattr(getattr(model, "__self__", model), "__dict__", {})


def remembered(model: Any) -> Columns:
    return attributes_of(model).get(_ATTRIBUTE)


def remember(model: Any, columns: Columns) -> None:
    if columns:
        attributes_of(model)[_ATTRIBUTE] = columns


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
