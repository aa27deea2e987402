"""Build the course, the manual and the playground as one static site."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
sys.path.insert(0, str(ROOT))  # the site shows this clone, whichever version is installed

from micrograd import lessons  # noqa: E402

COURSE_LINK_PLACE = "<!--link to the course-->"
COURSE_LINK = '<a id="course" href="../docs/index.html">Course</a>'


def built_playground() -> Path:
    npm, source = shutil.which("npm"), ROOT / "playground"
    if not npm:
        sys.exit(
            "The site includes the playground, and building that needs npm. Install Node.js 20 or "
            "later, or pass a built playground with --playground."
        )
    environment = {"PYTHON": sys.executable, **os.environ}
    for command in ["ci", "--no-audit"], ["run", "build"]:
        if subprocess.run([npm, *command], cwd=source, env=environment).returncode:
            sys.exit(f"`npm {' '.join(command)}` failed in {source}, as it says above.")
    return source / "dist"


def front_player() -> str:
    """A neuron, drawn across for a wide screen and downwards for a phone. site.css shows one."""
    from micrograd import Value, backprop

    w, x, b = Value(0.5, label="w"), Value(2.0, label="x"), Value(-0.5, label="b")
    p = w * x
    n = p + b
    o = n.tanh()
    names = {"p": p, "n": n, "o": o}
    across = backprop(o, names=names)._repr_mimebundle_()["text/html"]
    down = backprop(o, names=names, rankdir="TB")._repr_mimebundle_()["text/html"]
    return f'<div class="wide-only">{across}</div><div class="narrow-only">{down}</div>'


def menu(index: str) -> str:
    """A part for each section of the index, with the link that begins each row of its table."""
    parts = [("Start", ["Install and try it <README>", "docs/index", "docs/lessons"])]
    for section in index.split("\n## ")[1:]:
        rows = re.findall(r"^\| \[(.*?)\]\((.*?)\.\w+\)", section, re.MULTILINE)
        pages = [f"{title.replace('`', '')} <docs/{page}>" for title, page in rows]
        parts.append((section.partition("\n")[0], [x.replace("docs/../", "") for x in pages]))
    parts[-1][1].append("CHANGELOG")
    return "".join(
        "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```\n"])
        for caption, pages in parts
    )


def gather_sources(folder: Path) -> None:
    extras = {Path(name): ROOT / name for name in ("README.md", "CHANGELOG.md", "LICENSE")}
    for name, source in (lessons.course_files() | extras).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    front = (HERE / "front.md").read_text(encoding="utf-8")
    index = (ROOT / "docs" / "index.md").read_text(encoding="utf-8")
    (folder / "index.md").write_text(front + menu(index), encoding="utf-8")
    (folder / "player.html").write_text(front_player(), encoding="utf-8")


def write_pages(sources: Path, site: Path) -> None:
    from hatchling.builders.wheel import WheelBuilder
    from sphinx.cmd.build import build_main

    site.mkdir()
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(site), versions=["standard"])
    options = ["--fail-on-warning", "--quiet", "--html-define", f"wheel={Path(wheel).name}"]
    folders = ["--conf-dir", HERE, "--doctree-dir", site.with_name("doctrees"), sources, site]
    if build_main([*options, *map(str, folders)]):
        sys.exit("The site was not written. Fix the warnings above.")


def add_playground(built: Path, site: Path) -> None:
    page = shutil.copytree(built, site / "playground") / "index.html"
    text = page.read_text(encoding="utf-8")
    page.write_text(text.replace(COURSE_LINK_PLACE, COURSE_LINK), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder, or an earlier build to update")
    parser.add_argument("--playground", type=Path, help="a built playground to use, without npm")
    options = parser.parse_args()
    folder = options.folder
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not is_free and not any(folder.glob("micrograd_lab-*.whl")):
        parser.error(f"{folder} holds something other than this site. Name a new folder.")
    if options.playground and not (options.playground / "notices.txt").is_file():
        parser.error(f"{options.playground} is not a built playground, such as playground/dist.")
    if not all(map(find_spec, ["furo", "hatchling", "myst_nb"])):
        sys.exit('Building the site needs: pip install ".[website]"')

    playground = options.playground or built_playground()
    with tempfile.TemporaryDirectory() as scratch:  # so a failure leaves an earlier build whole
        sources, site = Path(scratch, "sources"), Path(scratch, "site")
        gather_sources(sources)
        write_pages(sources, site)
        add_playground(playground, site)
        shutil.copytree(site, folder, dirs_exist_ok=True)
    print(f'Wrote the site. To try it:\n  python -m http.server --directory "{folder}"')


if __name__ == "__main__":
    main()
