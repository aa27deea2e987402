"""The examples in the README and the manual run, and their links lead somewhere."""

import doctest
import re
import sys
import textwrap
import types
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = ANY_CODE.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
