"""The one way that this package writes a file."""

import os
import shutil
import uuid
from pathlib import Path


def write_whole(path: str | os.PathLike[str], contents: bytes) -> None:
    """Write the file whole or not at all: after a failure, an older file is as it was."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path}: there is no folder {target.parent}.")
    if target.exists():  # check it first, since a rename replaces even a device or a read-only file
        if not target.is_file():
            raise OSError(f"Cannot save {path}: it is a folder or a device. Name a file.")
        if not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):  # root has access
            raise PermissionError(f"Cannot save {path}: the file is read-only.")
    draft = target.with_name(f".saving-{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)  # a rename is atomic, so a reader sees the old file or the new
    finally:
        draft.unlink(missing_ok=True)
