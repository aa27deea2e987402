"""The site in Chromium, or in the Firefox that PLAYGROUND_BROWSER names.

The tests build the site first, unless PLAYGROUND_DIST names a built one.
"""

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
def browser(tmp_path_factory):
    from playwright.sync_api import expect, sync_playwright
    from visiting import PATIENCE

    name = os.environ.get("PLAYGROUND_BROWSER", "chromium")
    program = shutil.which(name)
    assert program, f"These tests need {name} on the PATH."
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        if "firefox" in name:  # this channel drives an ordinary Firefox, through WebDriver BiDi
            folder = tmp_path_factory.mktemp("downloads")
            firefox = playwright.firefox.launch(
                executable_path=program,
                channel="moz-firefox",
                downloads_path=folder,
                # The panel of downloads would take the keys.
                firefox_user_prefs={"browser.download.alwaysOpenPanel": False},
            )
            firefox.downloads = folder
            yield firefox
        else:
            yield playwright.chromium.launch(executable_path=program)
    expect.set_options(timeout=None)


@pytest.fixture
def visit(browser, host):
    """Opens tabs in a new browser profile."""
    from visiting import Profile

    with Profile(browser, host) as profile:
        yield profile.visit


@pytest.fixture
def elsewhere(browser, host):
    """Opens tabs on another computer, by default without Python."""
    from visiting import Profile

    with Profile(browser, host) as profile:
        yield lambda fragment="", **options: profile.visit(fragment, **{"python": False} | options)


@pytest.fixture(scope="module")
def long_visit(browser, host):
    from visiting import Profile

    with Profile(browser, host) as profile:
        yield profile.visit().ready()


@pytest.fixture
def site(long_visit):
    """One tab for a whole file of tests, since Python takes seconds to start."""
    yield long_visit.ready()
    faults, long_visit.faults[:] = list(long_visit.faults), []
    assert not faults
