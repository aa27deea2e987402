"""Refuses a weight such as `to_values(numbers) * 0.01`, which would be neither trained nor saved.

It is a result and no leaf, so it is not a parameter. Nor is an activation that a model keeps, but
that loses nothing. The two are told apart by what they were made from, and by who assigns them.
"""

import dis
import inspect
from typing import Any

from micrograd._support.walking import inputs_first
from micrograd.engine import Value
from micrograd.nn.parts import is_module, members, survey, walk


def check_no_weight_is_lost(model: Any) -> None:
    found = survey(model)
    for module in filter(is_module, [model, *found.inside] if found.holds_results else ()):
        for name, part in members(module):
            if _is_lost(module, name, part, found.parameters):
                raise ValueError(
                    f"{type(module).__name__}.{name} was computed from Values that are not the "
                    "model's parameters, so it would be neither trained nor saved. Do the "
                    "arithmetic on the numbers first: to_values(r * 0.01), not to_values(r) * 0.01."
                )


def _is_lost(module: Any, name: str, part: Any, parameters: list[Value]) -> bool:
    values: dict[Any, Value] = {}
    walk([part], lambda thing: () if is_module(thing) else members(thing), values=values)
    results = [x for x in values.values() if x._prev]
    if not results or (assigners := _methods_assigning(module, name)) & {"__call__", "forward"}:
        return False
    seen: set[int] = set()
    nodes = (node for result in results for node in inputs_first(result, seen=seen))
    leaves = {id(node) for node in nodes if node.requires_grad and not node._prev}
    own = set(map(id, [*parameters, *module.parameters()]))
    only_set_at_the_start = assigners == {"__init__"} and not isinstance(part, list | dict)
    return not leaves <= own and (leaves.isdisjoint(own) or only_set_at_the_start)


def _methods_assigning(module: Any, attribute: str) -> set[str]:
    return {
        name
        for kind in type(module).__mro__
        for name, method in vars(kind).items()
        if inspect.isfunction(method)
        for step in dis.get_instructions(inspect.unwrap(method))
        if step.opname == "STORE_ATTR" and step.argval == attribute
    }
