"""Finding each student's work in a folder, or in a zip as Moodle and Canvas export them."""

import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from tempfile import mkdtemp
from typing import NamedTuple

from micrograd.marking.source import signs_of_an_engine

MOST_FILES, MOST_BYTES = 20_000, 10**9  # unpacked from all zips together
CODE = (".py", ".ipynb")
CLUTTER = re.compile(r"\..*|__MACOSX|__pycache__|venv|site-packages|Thumbs\.db|desktop\.ini")
# These give the student, and then the name that the student gave the file.
MOODLE = re.compile(r"(.+_\d+)_assignsubmission_[a-z]+_?(.*)")
CANVAS = re.compile(r"(.+?_\d+)_(?:\d{3,}_(.+)|(?:text|link)\.html)")


class Entry(NamedTuple):
    """One row of the marks: a file to check, or why there is none."""

    submission: str
    file: str
    path: Path | None
    note: str = ""


class BadZip(Exception):
    pass


class Gatherer:
    def __init__(self, scratch: str, class_name: str) -> None:
        self.scratch, self.class_name = scratch, class_name
        self.files = self.bytes = 0
        self.skipped: list[str] = []

    def entries(self, given: str, prefix: str) -> Iterator[Entry]:
        folder = Path(given)
        if _is_zip(folder):
            folder = self._unpack(folder)
        elif not folder.is_dir():
            yield Entry(given, given, folder)
            return
        inside = _contents(folder)
        while len(inside) == 1 and inside[0].is_dir() and not MOODLE.fullmatch(inside[0].name):
            inside = _contents(inside[0])  # a zip of a folder has that folder at its top
        students: dict[str, list[tuple[Path, str]]] = {}
        # Canvas numbers each file differently, unlike cs_101_2024_ada.py and cs_101_2024_bo.py
        numbers = [x[0].removesuffix(x[2] or "") for p in inside if (x := CANVAS.fullmatch(p.name))]
        naming = CANVAS if numbers and len(set(numbers)) == len(numbers) else MOODLE
        for path in inside:
            if named := MOODLE.fullmatch(path.name) or naming.fullmatch(path.name):
                students.setdefault(named[1], []).append((path, named[2] or path.name))
            elif path.is_dir() or path.suffix.lower() in (*CODE, ".zip"):
                students[path.name] = [(path, path.name)]
            else:
                self.skipped.append(prefix + path.name)
        for student, paths in students.items():
            try:
                yield from self._choose(prefix + student, self._code_files(paths))
            except (BadZip, OSError) as error:
                yield Entry(prefix + student, "", None, str(error))

    def _code_files(self, paths: list[tuple[Path, str]]) -> dict[Path, str]:
        """One student's scripts and notebooks, with the names to show for them."""
        found: dict[Path, str] = {}
        home = Path(mkdtemp(dir=self.scratch))
        for path, name in paths:
            if path.is_dir() or _is_zip(path):
                for file, inner in _files_in(path if path.is_dir() else self._unpack(path)):
                    if _is_zip(file) and path.is_dir():
                        found |= {x: f"{inner}/{k}" for x, k in _files_in(self._unpack(file))}
                    found[file] = inner
            elif name == path.name:
                found[path] = name
            else:  # imports need the old name back. Canvas adds -1 to a file that is sent again
                copy = home / re.sub(r"-\d+(?=\.py$)", "", name)
                found[shutil.copyfile(path, home / path.name if copy.exists() else copy)] = name
        return {path: name for path, name in found.items() if path.suffix.lower() in CODE}

    def _choose(self, student: str, files: dict[Path, str]) -> Iterator[Entry]:
        """Where several files define the class, we cannot know which counts: each gets a row."""
        if not files:
            yield Entry(student, "", None, "It has no .py or .ipynb file.")
        chosen = list(files)
        for sign in signs_of_an_engine(self.class_name):
            if matching := [x for x in files if re.search(sign.encode(), x.read_bytes())]:
                chosen = matching
                break
        else:
            chosen = chosen[:1]
        for path in chosen:
            others = ", ".join(name for x, name in files.items() if x != path)
            yield Entry(student, files[path], path, f"Also handed in: {others}." if others else "")

    def _unpack(self, path: Path) -> Path:
        folder = Path(mkdtemp(dir=self.scratch))
        try:
            with zipfile.ZipFile(path) as archive:
                members = archive.infolist()
                files, size = len(members), sum(member.file_size for member in members)
                if self.files + files > MOST_FILES or self.bytes + size > MOST_BYTES:
                    raise BadZip(
                        f"{path.name} holds {files:,} files and {size / 1e6:,.0f} MB. The limit "
                        f"for all zips is {MOST_FILES:,} files and {MOST_BYTES / 1e6:,.0f} MB. "
                        "If you trust it, unpack it yourself and check the folder."
                    )
                self.files, self.bytes = self.files + files, self.bytes + size
                for member in members:
                    name = PureWindowsPath(member.filename)  # it splits at either kind of slash
                    if name.anchor or ".." in name.parts:
                        raise ValueError(f"{member.filename} would land outside its folder")
                    if member.filename.endswith(("/", "\\")):
                        folder.joinpath(*name.parts).mkdir(parents=True, exist_ok=True)
                    elif folder.joinpath(*name.parts).exists():
                        raise ValueError(f"it has two files called {member.filename}")
                    else:
                        member.filename = name.as_posix()
                        archive.extract(member, folder)
        except (
            OSError,
            ValueError,
            RuntimeError,
            EOFError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            cause = "it needs a password" if "password" in str(error) else error
            raise BadZip(f"{path.name} cannot be unpacked: {cause}.") from None
        return folder


def _is_zip(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() == ".zip"


def _contents(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not CLUTTER.fullmatch(path.name))


def _files_in(top: Path) -> Iterator[tuple[Path, str]]:
    for folder, inner, files in os.walk(top):
        inner[:] = sorted(name for name in inner if not CLUTTER.fullmatch(name))
        for path in sorted(Path(folder, name) for name in files if not CLUTTER.fullmatch(name)):
            yield path, path.relative_to(top).as_posix()
