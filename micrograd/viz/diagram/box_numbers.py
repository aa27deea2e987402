"""The rows of numbers in a box. Where a box stands for many numbers, it shows their mean size."""

from collections.abc import Sequence

from micrograd.viz.diagram.boxes import Box
from micrograd.viz.text import numeral

Row = tuple[str, str]


def mean_size(numbers: Sequence[float], indices: Sequence[int]) -> float:
    return sum(abs(numbers[i]) / len(indices) for i in indices)


def data_rows(box: Box, data: Sequence[float]) -> list[Row]:
    return _rows("data", data, box.outputs)


def gradient_rows(box: Box, grads: Sequence[float]) -> list[Row]:
    rows = _rows("grad", grads, box.outputs) if box.has_gradient else []
    if box.parameters:
        rows.append(("mean |param grad|", numeral(mean_size(grads, box.parameters))))
    return rows


def _rows(key: str, numbers: Sequence[float], indices: Sequence[int]) -> list[Row]:
    if len(indices) > 1:
        return [(f"mean |{key}|", numeral(mean_size(numbers, indices)))]
    return [(key, numeral(numbers[i])) for i in indices]
