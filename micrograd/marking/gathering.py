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

from micrograd.marking.layouts import MOODLE, SENT_AGAIN, Student, choose_layout, read_names
from micrograd.marking.source import HAS_ARITHMETIC, Problem

MOST_FILES, MOST_BYTES = 20_000, 10**9  # unpacked from all zips together
LONGEST_NAME = 200  # in bytes. Most disks allow 255, and a zip allows far more
CODE = (".py", ".ipynb")
CLUTTER = re.compile(
    r"\._.*|\.(git\w*|idea|vscode|ipynb_checkpoints|\w+_cache|DS_Store)"
    r"|__MACOSX|__pycache__|\.?venv|site-packages|Thumbs\.db|desktop\.ini"
    r"|(README|LICENSE)(\.md|\.txt)?|marks\.csv"
)
UNPACKING_ERRORS = (OSError, ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error)
Items = dict[Path, str]  # files and folders, with the names that a student gave them


class Entry(NamedTuple):
    """One row of the marks: a student's engines by file name, and a note on the other files."""

    student: Student
    engines: dict[str, Path]
    note: str = ""


class Gatherer:
    def __init__(self, scratch: str, class_name: str, layout: str | None) -> None:
        self.scratch, self.class_name, self.layout = scratch, class_name, layout
        self.files = self.bytes = 0
        self.notes: list[str] = []  # on how each export was read
        self.full_names: dict[str, str] = {}  # by the shorter names that they have on disk

    def entries(self, given: str, prefix: str) -> Iterator[Entry]:
        path = Path(given)
        if not (_is_zip(path) or path.is_dir()):
            yield Entry(Student(given, path.stem), {given: path})
            return
        students = self._students(given, path if path.is_dir() else self._unpack(path), {})
        for student, items in students.items():
            student = student._replace(submission=prefix + student.submission)
            try:
                yield self._choose(student, self._files_of(items))
            except (Problem, OSError) as error:
                yield Entry(student, {}, str(error))

    def _students(self, given: str, folder: Path, beside: dict[str, Path]) -> dict[Student, Items]:
        """All that is not clutter is someone's: in the folder, or `beside` it one level up."""
        items = {self._name(path): path for path in sorted(folder.iterdir())}
        if skipped := [name for name in items if CLUTTER.fullmatch(name)]:
            self.notes.append(f"Skipped: {', '.join(skipped)}")
        items = {name: path for name, path in items.items() if name not in skipped}
        items |= {f"../{name}" if name in items else name: path for name, path in beside.items()}
        work = [x for x in items if items[x].is_dir() or x.lower().endswith((*CODE, ".zip"))]
        if len(work) == 1 and items[work[0]].is_dir() and not MOODLE.fullmatch(work[0]):
            inner = items.pop(work[0])  # a zip of a folder starts with it
            return self._students(given, inner, beside=items)
        layout = self.layout or choose_layout([*items])
        readings = read_names([*items], layout)
        if layout != "files" and not readings:
            raise Problem(f"Nothing in {given} is named as in the layout {layout}.")

        students: dict[Student, Items] = {}
        for name, path in items.items():
            alone = Student(name, name if path.is_dir() else Path(name).stem)
            student, file, _ = readings.get(name, (alone, "", ""))
            students.setdefault(student, {})[path] = file or self._name(path)
        count = f"{len(students)} student{'' if len(students) == 1 else 's'}"
        self.notes.append(f"{given}: {count}, in the layout {layout}. --layout chooses another.")
        return students

    def _files_of(self, items: Items) -> dict[str, Path]:
        """All of one student's files, with zips opened, by the names to show for them."""
        found: list[tuple[Path, str]] = []
        for path, name in items.items():
            found += self._files_in(path) if path.is_dir() else [(path, name)]
        for path, name in [x for x in found if _is_zip(x[0])]:
            found.remove((path, name))
            start = "" if len(items) == 1 and path in items else f"{name}/"
            found += [(x, start + inner) for x, inner in self._files_in(self._unpack(path))]

        files: dict[str, Path] = {}
        home = Path(mkdtemp(dir=self.scratch))
        for path, name in found:
            if path in items and name != self._name(path):  # copy it to the name that imports use
                first = SENT_AGAIN.sub("", name)
                copy = home / self._fitted(name if first in items.values() else first)
                path = shutil.copyfile(path, home / path.name if copy.exists() else copy)
            files[f"{name} ({len(files) + 1})" if name in files else name] = path
        return files

    def _choose(self, student: Student, files: dict[str, Path]) -> Entry:
        """The files that show the surest sign of an engine, or else the first that is code."""
        parts = [*{part for name in files for part in name.split("/")}]
        owners = {x for x, *_ in read_names(parts, choose_layout(parts)).values()}
        if len(owners) > 1 and not (student.id or self.layout):
            raise Problem(f"It looks like an export of {len(owners)} students. Check it alone.")
        code = {name: path for name, path in files.items() if path.suffix.lower() in CODE}
        for sign in (rf"class +{re.escape(self.class_name or 'Value')}\b", HAS_ARITHMETIC):
            if chosen := [x for x in code if re.search(sign.encode(), code[x].read_bytes())]:
                break
        else:
            chosen = list(code)[:1]
        note = "" if code else "It has no .py or .ipynb file."
        if others := ", ".join(name for name in files if name not in chosen):
            note += f"{'Also handed' if code else ' Handed'} in: {others}."
        return Entry(student, {name: code[name] for name in chosen}, note)

    def _unpack(self, path: Path) -> Path:
        folder = Path(mkdtemp(dir=self.scratch))
        try:
            with zipfile.ZipFile(path) as archive:
                members = archive.infolist()
                files, size = len(members), sum(member.file_size for member in members)
                if self.files + files > MOST_FILES or self.bytes + size > MOST_BYTES:
                    raise Problem(
                        f"{path.name} holds {files:,} files and {size / 1e6:,.0f} MB. The limit "
                        f"for all zips is {MOST_FILES:,} files and {MOST_BYTES / 1e6:,.0f} MB. "
                        "If you trust it, unpack it yourself and check the folder."
                    )
                self.files, self.bytes = self.files + files, self.bytes + size
                for member in members:
                    name = PureWindowsPath(member.filename)  # it splits at either kind of slash
                    if name.anchor or ".." in name.parts:
                        raise ValueError(f"{member.filename} would land outside its folder")
                    target = folder.joinpath(*map(self._fitted, name.parts))
                    if member.filename.endswith(("/", "\\")):
                        target.mkdir(parents=True, exist_ok=True)
                    elif target.exists():
                        raise ValueError(f"it has two files called {member.filename}")
                    else:
                        member.filename = target.relative_to(folder).as_posix()
                        archive.extract(member, folder)
        except UNPACKING_ERRORS as error:
            cause = "it needs a password" if "password" in str(error) else error
            raise Problem(f"{self._name(path)} cannot be unpacked: {cause}.") from None
        return folder

    def _fitted(self, name: str) -> str:
        """A name that the disk allows. `_name` gives the full one back."""
        if len(os.fsencode(name)) <= LONGEST_NAME:
            return name
        short = f"{name[:20]}_{zlib.crc32(os.fsencode(name))}_{name[-20:]}"
        self.full_names[short] = name
        return short

    def _name(self, path: Path) -> str:
        return self.full_names.get(path.name, path.name)

    def _files_in(self, top: Path) -> Iterator[tuple[Path, str]]:
        for folder, inner, files in os.walk(top):
            inner[:] = sorted(x for x in inner if not (x.startswith(".") or CLUTTER.fullmatch(x)))
            for path in sorted(Path(folder, x) for x in files if not CLUTTER.fullmatch(x)):
                yield path, path.with_name(self._name(path)).relative_to(top).as_posix()


def _is_zip(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() == ".zip"
