"""Pictures and players in an HTML export and in a live JupyterLab."""

import json
import os
import secrets
import subprocess
import sys
import time

import pytest
from browsing import box, expect, press, shown, survey

pytestmark = pytest.mark.browser

CELLS = [
    "from micrograd import Value, backprop, draw_dot, nn\n"
    "a = Value(3)\nh = a * 2\ny = h * 1 + h * 1\nbackprop(y, names=globals())",
    "backprop(y, mistake='overwrite', names=globals())",
    "import random\nrandom.seed(0)\nmodel = nn.MLP(3, [4, 4, 1], activation='tanh')\n"
    "backprop(sum((model([k, 0.5, -1]) - 1) ** 2 for k in range(4)), model=model, fold=False)",
    "draw_dot(y)",
    "backprop(y, names=globals()).worksheet()",
]


@pytest.fixture(scope="module")
def notebook():
    from nbclient import execute
    from nbformat import v4

    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [v4.new_code_cell(source) for source in CELLS]
    return execute(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}))


def check_two_independent_players(page):
    first, second = (page.locator(".micrograd-player").nth(k) for k in (0, 1))
    press(first, "Next")
    for _ in range(9):
        page.keyboard.press("ArrowRight")
    assert (shown(first, "a"), shown(second, "a")) == (4, None)
    box(second, "h").click()
    page.keyboard.press("End")
    assert (shown(first, "a"), shown(second, "a")) == (4, 2)


@pytest.fixture(scope="module")
def exported(notebook, tmp_path_factory):
    from nbconvert import HTMLExporter

    path = tmp_path_factory.mktemp("export") / "lesson.html"
    path.write_text(HTMLExporter().from_notebook_node(notebook)[0], encoding="utf-8")
    return path.as_uri()


def test_an_html_export_plays_offline(page, exported):
    page.context.set_offline(True)
    page.goto(exported)
    check_two_independent_players(page)


def test_without_scripts_the_graph_still_shows(chromium, exported):
    page = chromium.new_page(java_script_enabled=False, offline=True)
    page.goto(exported)
    assert page.locator(".micrograd-player img").first.bounding_box()["height"] > 100
    page.close()


def test_a_sanitised_export_keeps_drawings_and_shows_no_source(page, notebook, tmp_path):
    from nbconvert import HTMLExporter

    path = tmp_path / "sanitised.html"
    path.write_text(HTMLExporter(sanitize_html=True).from_notebook_node(notebook)[0], "utf-8")
    page.context.set_offline(True)
    page.goto(path.as_uri())
    player, _, _, drawing, worksheet = page.locator(".jp-OutputArea-output").all()
    assert drawing.locator("img").bounding_box()["height"] > 50
    for output, line in [(player, "h = a * 2 data 6 grad 2"), (worksheet, "a data 3 grad ____")]:
        text = " ".join(output.inner_text().split())
        assert line in text and "Sanitize HTML output" in text and "<" not in text


@pytest.fixture
def lab(notebook, tmp_path):
    """The address of a notebook in a JupyterLab of our own, on loopback."""
    (tmp_path / "lesson.ipynb").write_text(json.dumps(notebook))
    token, runtime = secrets.token_hex(), tmp_path / "runtime"
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"]
    env = {**os.environ, **{name: str(tmp_path / name) for name in folders}}
    command = [
        sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1",
        "--port=0", "--expose-app-in-browser", f"--IdentityProvider.token={token}",
        "--LabApp.news_url=", "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]  # fmt: skip
    with subprocess.Popen(
        command, cwd=tmp_path, env={**env, "JUPYTER_RUNTIME_DIR": str(runtime)}
    ) as server:
        try:
            deadline = time.monotonic() + 120
            while not list(runtime.glob("jpserver-*-open.html")):  # written after its address
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            (info,) = runtime.glob("jpserver-*.json")
            yield f"{json.loads(info.read_text())['url']}lab/tree/lesson.ipynb?token={token}"
        finally:
            server.terminate()


def test_a_live_jupyterlab(page, lab):
    def command(name, **arguments):
        page.evaluate(
            "async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments]
        )

    page.set_default_timeout(120_000)
    page.set_viewport_size({"width": 1400, "height": 4000})
    page.goto(lab)
    page.get_by_text("| Idle").wait_for()

    # Not trusted: no scripts and no SVG output, yet every cell has its picture and nothing else.
    outputs = page.locator(".jp-OutputArea-output")
    outputs.locator("img").nth(len(CELLS) - 1).wait_for()
    for output in outputs.all():
        assert output.locator("img").bounding_box()["height"] > 50
        assert output.inner_text().strip() == ""
    expect(page.locator(".micrograd-player .next")).to_have_count(0)

    page.locator(".jp-InputPrompt").first.click()
    command("notebook:run-cell")  # among players that are still untrusted
    page.locator(".micrograd-player .next").wait_for()
    command("notebook:run-all-cells")
    page.locator(".micrograd-player .next").nth(2).wait_for()
    check_two_independent_players(page)

    # In a notebook, the key 1 turns a cell into a heading. In the quiz it has to be a digit.
    player = page.locator(".micrograd-player").first
    press(player, "Skip to backward")
    player.get_by_label("Quiz").check()
    press(player, "Next")
    page.keyboard.type("1\n")
    expect(player.locator(".feedback")).to_contain_text("Right")

    command("apputils:change-theme", theme="JupyterLab Dark")
    player.locator(".player.dark").wait_for()

    player.locator(".next").focus()
    with page.expect_response(lambda r: r.request.method == "PUT" and "lesson.ipynb" in r.url):
        page.keyboard.press("Control+s")
    page.reload()
    page.locator(".micrograd-player .next").nth(2).wait_for()
    check_two_independent_players(page)

    page.set_viewport_size({"width": 1366, "height": 650})
    network = page.locator(".micrograd-player").nth(2)
    expect(network.locator(".player")).not_to_have_css("max-height", "820px")
    network.locator(".next").evaluate("button => button.scrollIntoView({block: 'end'})")
    press(network, "Next")  # with little but the buttons in view
    lost, smallest = survey(network, ".jp-WindowedPanel-outer")
    assert not lost and smallest >= 9

    # The verdict of the quiz comes into view, though it is below the answer's field.
    network.get_by_role("slider").fill("150")
    while not network.locator(".answer").is_visible():
        press(network, "Next")
    network.locator(".answer").evaluate("field => field.scrollIntoView({block: 'end'})")
    network.locator(".answer").fill("12345")
    page.keyboard.press("Enter")
    expect(network.locator(".feedback")).to_be_in_viewport(ratio=0.9)

    page.set_viewport_size({"width": 390, "height": 750})
    expect(network.locator(".player")).to_have_css("max-height", "none")
    assert network.locator(".stage").bounding_box()["height"] > 220
