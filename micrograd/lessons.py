"""Copy the course into a folder, with the pages and the source files that it links to."""

import argparse
import os
import re
from importlib.util import find_spec
from pathlib import Path

from micrograd._shared.writing import write_whole

PACKAGE = Path(__file__).parent
# A wheel carries the course inside the package. In a clone, it lies beside it.
COURSE = PACKAGE / "_course" if (PACKAGE / "_course").is_dir() else PACKAGE.parent
LINK = re.compile(r"\]\(([\w./-]+)[#)]")
NEED = re.compile(r"(?:from|import) (\w+).*# needs: pip install ([\w-]+)")


def course_files() -> dict[Path, Path]:
    """Each file's path in a copy of the course, and where the file is now."""
    names = sorted(lesson.relative_to(COURSE) for lesson in COURSE.glob("notebooks/*.ipynb"))
    names.append(Path("docs/index.md"))
    files: dict[Path, Path] = {}
    while names:
        name = names.pop(0)
        source = (PACKAGE.parent if name.is_relative_to("micrograd") else COURSE) / name
        if name not in files and source.is_file():
            files[name] = source
            if name.suffix in (".ipynb", ".md"):
                links = LINK.findall(source.read_text(encoding="utf-8"))
                names += [Path(os.path.normpath(name.parent / link)) for link in links]
    return files


def missing_packages() -> list[str]:
    needs = {"jupyterlab": "jupyterlab"}
    for lesson in COURSE.glob("notebooks/*.ipynb"):
        needs.update(NEED.findall(lesson.read_text(encoding="utf-8")))
    return sorted(package for module, package in needs.items() if not find_spec(module))


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="micrograd lessons", description=__doc__)
    parser.add_argument("folder", nargs="?", default="micrograd-lessons", help="(%(default)s)")
    folder = Path(parser.parse_args(arguments).folder).expanduser()
    files = course_files()
    new = [name for name in files if not os.path.lexists(folder / name)]
    try:
        for name in new:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_whole(folder / name, files[name].read_bytes())
    except OSError as error:
        parser.error(f"cannot write to {folder} ({error}); choose another folder")

    print(f"Copied {len(new)} of the course's {len(files)} files to {folder}.")
    if len(new) < len(files):
        print("The others were there already, and are unchanged. For fresh ones, use a new folder.")
    if missing := missing_packages():
        print(f"\nThe course needs packages that you lack:\n  pip install {' '.join(missing)}")
    if not find_spec("numba"):
        print('\nThe later lessons run much faster with Numba:\n  pip install "numba<0.69"')
    print(f'\nTo begin, run this and open {next(iter(files))}:\n  jupyter lab "{folder}"')
    return 0
