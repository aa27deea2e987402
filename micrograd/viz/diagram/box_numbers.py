"""The rows of numbers in a box. Where a box stands for many numbers, it shows their mean size."""

from collections.abc import Sequence

from micrograd.graph.readers.comparing import close
from micrograd.viz.diagram.boxes import Box
from micrograd.viz.text import Numerals, count

Row = tuple[str, str]


def mean_size(numbers: Sequence[float], indices: Sequence[int]) -> float:
    return sum(abs(numbers[i]) / len(indices) for i in indices)


def data_rows(
    numeral: Numerals, box: Box, data: Sequence[float], now: Sequence[float] | None = None
) -> list[Row]:
    """The numbers of the forward pass, then whatever `now` says has changed since."""
    rows = number_rows(numeral, "data", data, box.outputs)
    if now is not None:
        moved = {i for i in box.nodes if not close(data[i], now[i], rel_tol=0)}
        if moved.intersection(box.outputs):
            rows += [
                ("changed to", text) for _, text in number_rows(numeral, "data", now, box.outputs)
            ]
        elif moved:
            rows.append(("changed since", count(len(moved), "number")))
    return rows


def gradient_rows(
    numeral: Numerals, box: Box, grads: Sequence[float], in_full: bool = False
) -> list[Row]:
    rows = number_rows(numeral, "grad", grads, box.outputs) if box.has_gradient else []
    if box.parameters and (in_full or not box.brief):
        rows.append(("mean |param grad|", numeral(mean_size(grads, box.parameters))))
    return rows


def number_rows(
    numeral: Numerals, key: str, numbers: Sequence[float], indices: Sequence[int]
) -> list[Row]:
    if len(indices) > 1:
        return [(f"mean |{key}|", numeral(mean_size(numbers, indices)))]
    return [(key, numeral(numbers[i])) for i in indices]
