"""The weights file: a model's `state_dict`, in the safetensors format."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from micrograd._shared.writing import write_whole
from micrograd.engine import Value
from micrograd.nn.parts import is_module
from micrograd.nn.state_dicts import load_state_dict, state_dict

VERSION_KEY, VERSION = "micrograd_format", "1"
COLUMNS = "feature_names_in_"  # the attribute that fit() sets, and its key in the file


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write the model's parameters to a safetensors file, whole or not at all.

    In place of a model it takes an array of Values, or a list or a dict of such arrays.
    """
    _check_model(model)
    arrays = state_dict(model)
    if not arrays:
        raise ValueError("The model has no parameters to save. Keep Values on its `self`.")
    if "__metadata__" in arrays:
        raise ValueError("The file format keeps the name '__metadata__' for itself. Use another.")
    metadata = {VERSION_KEY: VERSION}
    if (columns := getattr(model, COLUMNS, None)) is not None:
        metadata[COLUMNS] = json.dumps(list(columns))
    write_whole(path, safetensors.numpy.save(arrays, metadata))


def load(model: Any, path: str | os.PathLike[str]) -> None:
    """Set the model's parameters from a safetensors file. After an error none has changed."""
    _check_model(model)
    try:
        arrays, metadata = _read(Path(path))
        columns = _columns(metadata)
        load_state_dict(model, arrays)
    except ValueError as error:
        raise ValueError(f"Cannot load {path}. {error}") from None
    if not is_module(model):
        return
    if columns is None:
        vars(model).pop(COLUMNS, None)  # the old column names belong to the old weights
    else:
        setattr(model, COLUMNS, columns)


def _check_model(model: Any) -> None:
    if not (is_module(model) or isinstance(model, Mapping | list | tuple | np.ndarray | Value)):
        raise TypeError(f"Expected a model first and then a path, got {model!r:.60} as the model.")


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
            version = metadata.get(VERSION_KEY, VERSION)  # PyTorch's files state no version
            if version != VERSION:
                raise ValueError(
                    f"Its format is {version!r}, and this micrograd reads {VERSION!r}."
                )
            names = file.keys()
            whole = ["I64"] if VERSION_KEY in metadata else []  # format 1 allows whole numbers
            for name in names:
                if (dtype := file.get_slice(name).get_dtype()) not in ("F64", "F32", "F16", *whole):
                    raise ValueError(f"{name!r} is stored as {dtype}: expected F64, F32 or F16.")
            return {name: file.get_tensor(name) for name in names}, metadata
    except safetensors.SafetensorError as error:
        raise ValueError(f"It is truncated, or not a safetensors file ({error}).") from None
