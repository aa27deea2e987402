"""The examples in the README and the manual run, and their links lead somewhere."""

import doctest
import re
import sys
import textwrap
import types
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest

from micrograd import lessons

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PYTHON_BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
ANY_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


def blocks(page):
    """Each Python block of the page, with the number of lines that come before it."""
    text = page.read_text(encoding="utf-8")
    return [
        (textwrap.dedent(match[2]), text.count("\n", 0, match.start(2)))
        for match in PYTHON_BLOCK.finditer(text)
    ]


def needs_torch(source):
    return re.search(r"\btorch\b", source) is not None


def runs():
    for page in PAGES:
        if blocks(page):
            yield pytest.param(page, False, id=page.name)
        if any(needs_torch(source) for source, _ in blocks(page)):
            yield pytest.param(page, True, id=f"{page.name}+torch", marks=pytest.mark.torch)


def run_block(source, offset, page, namespace):
    if not re.search(r"^>>>", source, re.MULTILINE):
        exec(compile("\n" * offset + source, str(page), "exec"), namespace)
        return
    test = doctest.DocTestParser().get_doctest(source, {}, page.name, str(page), offset)
    test.globs = namespace
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    report = []
    assert not runner.run(test, out=report.append, clear_globs=False).failed, "".join(report)


@pytest.mark.parametrize(("page", "with_torch"), list(runs()))
def test_examples_run(page, with_torch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = types.ModuleType("__main__")  # as in a script, so that pickle finds a page's classes
    monkeypatch.setitem(sys.modules, "__main__", module)
    for source, offset in blocks(page):
        if with_torch or not needs_torch(source):
            run_block(source, offset, page, vars(module))
    plt.close("all")


def text_of(path):
    if path.suffix != ".ipynb":
        return path.read_text(encoding="utf-8")
    cells = nbformat.read(path, as_version=4).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def anchors(path):
    """The anchors that GitHub gives to the page's headings."""
    outside_code = re.sub(r"```.*?```", "", text_of(path), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", outside_code, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for file, anchor in re.findall(
        r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)", ANY_CODE.sub("", text_of(page))
    ):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{file}#{anchor}"


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("notebooks/*.ipynb"))],
    ids=lambda page: page.name,
)
def test_links_lead_to_files_and_headings(page):
    assert list(broken_links(page)) == []


def test_a_link_to_a_missing_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("## Use `fit`: now\n[a](#use-fit-now) [b](page.md#gone) [c](gone.md)")
    assert list(broken_links(page)) == ["page.md#gone", "gone.md#"]


def test_the_index_lists_every_lesson_in_order_and_every_page():
    index = text_of(ROOT / "docs" / "index.md")
    listed = re.findall(r"^\| \[(\d+b?)\. .*?\]\(\.\./notebooks/(.*?)\)", index, re.MULTILINE)
    names = sorted(path.name for path in ROOT.glob("notebooks/*.ipynb"))
    assert listed == [(name.partition("_")[0].lstrip("0"), name) for name in names]
    unlisted = [page.name for page in PAGES if f"]({page.name})" not in index]
    assert unlisted == ["README.md", "index.md"]


def test_a_copy_of_the_course_has_all_that_it_links_to(tmp_path):
    lessons.main([str(tmp_path)])
    pages = [*tmp_path.rglob("*.md"), *tmp_path.rglob("*.ipynb")]
    assert [(page.name, link) for page in pages for link in broken_links(page)] == []
    folders_in_the_wheel = {"docs", "micrograd", "notebooks"}
    assert {path.name for path in tmp_path.iterdir()} == folders_in_the_wheel
