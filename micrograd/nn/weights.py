"""A model's parameters as named arrays, in PyTorch's layout, and those arrays as a file."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from micrograd.engine import Value
from micrograd.nn.arrays import named_grids
from micrograd.nn.module import Module

Array = NDArray[np.float64]

VERSION_KEY, VERSION = "micrograd_format", "1"
COLUMNS = "feature_names_in_"  # the attribute that fit() sets, and its key in the file


def save(model: Module, path: str | os.PathLike[str]) -> None:
    """Write the model's parameters to a safetensors file, whole or not at all."""
    arrays = state_dict(model)
    if not arrays:
        raise ValueError("The model has no parameters to save. Keep Values on its `self`.")
    metadata = {VERSION_KEY: VERSION}
    if (columns := getattr(model, COLUMNS, None)) is not None:
        metadata[COLUMNS] = json.dumps(list(columns))
    contents = safetensors.numpy.save(arrays, metadata)
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path}: there is no folder {target.parent}.")
    with TemporaryDirectory(dir=target.parent, prefix=".saving-") as folder:
        draft = Path(folder, target.name)
        with draft.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)  # a rename is atomic, so a reader sees the old file or the new


def load(model: Module, path: str | os.PathLike[str]) -> None:
    """Set the model's parameters from a safetensors file. After an error none has changed."""
    _check_model(model)
    try:
        arrays, metadata = _read(Path(path))
        columns = _columns(metadata)
        load_state_dict(model, arrays)
    except ValueError as error:
        raise ValueError(f"Cannot load {path}. {error}") from None
    if columns is None:
        vars(model).pop(COLUMNS, None)  # they described the weights that are now gone
    else:
        setattr(model, COLUMNS, columns)


def state_dict(model: Module) -> dict[str, Array]:
    """See `Module.state_dict`."""
    _check_model(model)
    return {
        name: np.array([p.data for p in grid.flat]).reshape(grid.shape)
        for name, grid in named_grids(model).items()
    }


def load_state_dict(model: Module, state: Mapping[str, Any]) -> None:
    """See `Module.load_state_dict`."""
    if not isinstance(state, Mapping):
        raise TypeError(f"Expected a dict such as other.state_dict(), got {type(state).__name__}.")
    grids = named_grids(model)
    arrays = {name: _as_array(name, numbers) for name, numbers in state.items()}
    if faults := list(_mismatches(grids, arrays)):
        more = [f"and {len(faults) - 10} more"] if len(faults) > 10 else []
        raise ValueError("\n  ".join(["The weights do not fit this model:", *faults[:10], *more]))

    updates: dict[Value, tuple[float, str]] = {}
    for name, grid in grids.items():
        for p, number in zip(grid.flat, arrays[name].ravel().tolist()):
            earlier, source = updates.setdefault(p, (number, name))
            if abs(earlier - number) > 0:
                raise ValueError(f"{source!r} and {name!r} share parameters here, but differ.")
    for p, (number, _) in updates.items():  # only now, when nothing can fail
        p.data = number


def _mismatches(grids: Mapping[str, Any], arrays: Mapping[str, Array]) -> Iterator[str]:
    for name, grid in grids.items():
        if name not in arrays:
            yield f"{name!r} is missing: expected shape {list(grid.shape)}"
        elif arrays[name].shape != grid.shape:
            yield f"{name!r}: expected shape {list(grid.shape)}, got {list(arrays[name].shape)}"
    for name, array in arrays.items():
        if name not in grids:
            yield f"{name!r}, of shape {list(array.shape)}, has no place in the model"


def _check_model(model: Any) -> None:
    if isinstance(model, type) or not hasattr(model, "parameters"):
        raise TypeError(f"Expected a model first and then a path, got {model!r:.60} as the model.")


def _as_array(name: str, numbers: Any) -> Array:
    try:
        # tolist() reads a PyTorch tensor of any precision on any device.
        array = np.array(numbers.tolist() if hasattr(numbers, "tolist") else numbers)
        return array.astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise ValueError(f"{name!r} is not an array of real numbers.") from None


def _columns(metadata: Mapping[str, str]) -> tuple[str, ...] | None:
    if COLUMNS not in metadata:
        return None
    with suppress(ValueError):
        names = json.loads(metadata[COLUMNS])
        if isinstance(names, list) and all(isinstance(name, str) for name in names):
            return tuple(names)
    raise ValueError(f"Its {COLUMNS} are not a JSON list of column names.")


def _read(path: Path) -> tuple[dict[str, Any], dict[str, str]]:
    if not path.is_file():
        raise FileNotFoundError(f"Cannot load {path}: there is no such file.")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            version = metadata.get(VERSION_KEY, VERSION)  # PyTorch's have none
            if version != VERSION:
                raise ValueError(
                    f"Its format is {version!r}, and this micrograd reads {VERSION!r}."
                )
            names = file.keys()
            for name in names:
                if (dtype := file.get_slice(name).get_dtype()) not in ("F64", "F32", "F16"):
                    raise ValueError(f"{name!r} is stored as {dtype}: expected F64, F32 or F16.")
            return {name: file.get_tensor(name) for name in names}, metadata
    except safetensors.SafetensorError as error:
        raise ValueError(f"It is truncated, or not a safetensors file ({error}).") from None
