"""The arithmetic of the forward pass, written out."""

from collections.abc import Iterator, Mapping

from micrograd.viz.diagram.naming import Names


def calculation(names: Names, i: int, data: Mapping[int, float]) -> str:
    """`2 * (-3) = -6`"""
    result = names.numeral(data[i])
    if misfit := names.graph.records[i].misfit:
        result = f"{names.numeral(misfit.result)}, but {names[i]} holds {result}"
    return f"{names.expression(i, data)} = {result}"


def equality(names: Names, i: int, data: Mapping[int, float]) -> str:
    """`c = a * b = 2 * (-3) = -6`"""
    if misfit := names.graph.records[i].misfit:
        return f"{calculation(names, i, data)}. {misfit.cause}"
    if names.expression(i) == names.expression(i, data):
        return f"{names[i]} = {calculation(names, i, data)}"
    return f"{names.definition(i)} = {calculation(names, i, data)}"


def misfits(names: Names, only_faults: bool = False) -> Iterator[int]:
    """The nodes that do not hold what their inputs give."""
    for i, record in enumerate(names.graph.records):
        if record.misfit and (record.misfit.is_fault or not only_faults):
            yield i


def first_misfit(names: Names, only_faults: bool = False) -> str:
    found = misfits(names, only_faults)
    return next((equality(names, i, names.graph.recorded(i)) for i in found), "")


def unchecked(names: Names) -> list[str]:
    """A warning if some operation of a class of your own is unknown, so its rule was trusted."""
    if not (trusted := [i for i, record in enumerate(names.graph.records) if record.trusted]):
        return []
    others = f" and {len(trusted) - 1:,} more" if len(trusted) > 1 else ""
    cause = first_misfit(names) or "The numbers do not point to one known operation."
    return [
        f"The derivatives of {names.definition(trusted[0])}{others} cannot be checked, so your "
        f"own rule was taken on trust. {cause}"
    ]
