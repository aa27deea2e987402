"""The site in Chromium. The tests build it first, unless PLAYGROUND_DIST names a built one."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "playground"
sys.path.append(str(SOURCE / "python"))  # so that the glue can be tested without a browser


@pytest.fixture(scope="session")
def dist():
    if built := os.environ.get("PLAYGROUND_DIST"):
        return Path(built).resolve()
    npm = shutil.which("npm")
    assert npm, "These tests need Node.js and npm."
    if not (SOURCE / "node_modules").exists():
        subprocess.run([npm, "ci"], cwd=SOURCE, check=True)
    subprocess.run([npm, "run", "build"], cwd=SOURCE, check=True)
    return SOURCE / "dist"


@pytest.fixture(scope="module")
def host(dist):
    from visiting import Host

    with Host(dist) as host:
        yield host


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import expect, sync_playwright
    from visiting import PATIENCE

    program = shutil.which("chromium")
    assert program, "These tests need chromium on the PATH."
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
    expect.set_options(timeout=None)


@pytest.fixture
def visit(chromium, host):
    """Opens tabs in a new browser profile."""
    from visiting import Profile

    with Profile(chromium, host) as profile:
        yield profile.visit


@pytest.fixture(scope="module")
def long_visit(chromium, host):
    from visiting import Profile

    with Profile(chromium, host) as profile:
        yield profile.visit().ready()


@pytest.fixture
def site(long_visit):
    """One tab for a whole file of tests, since Python takes seconds to start."""
    yield long_visit.ready()
    faults, long_visit.faults[:] = list(long_visit.faults), []
    assert not faults
