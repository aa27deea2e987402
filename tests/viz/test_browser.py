"""The player in Chromium: as a saved page, in an HTML export and in a live JupyterLab."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import pytest
from viz_examples import AWKWARD_LABELS, batch_loss, diamond, neuron

from micrograd import Value, backprop, nn

pytestmark = pytest.mark.browser

CELLS = [
    "from micrograd import Value, backprop\n"
    "a = Value(3)\nh = a * 2\ny = h * 1 + h * 1\nbackprop(y, names=globals())",
    "backprop(y, mistake='overwrite', names=globals())",
]


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    assert program, "These tests need chromium on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(chromium):
    page = chromium.new_page(viewport={"width": 1200, "height": 900})
    yield page
    page.close()


@pytest.fixture
def play(page, tmp_path):
    """Opens the saved player with no network, and fails the test on any script error."""
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("requestfailed", lambda request: faults.append(request.url))
    page.context.set_offline(True)

    def open_saved(steps):
        page.goto(steps.save(tmp_path / "player.html").as_uri())
        page.wait_for_function(
            "document.querySelector('.micrograd-player').shadowRoot"
            ".querySelector('.stage').style.height"
        )
        return page.locator(".micrograd-player")

    yield open_saved
    assert not faults


def expect(locator):
    from playwright.sync_api import expect

    return expect(locator)


def press(player, name):
    player.get_by_role("button", name=name, exact=True).click()


def box(player, name):
    titles = player.locator(".box .title").all_text_contents()
    return player.locator(".box").nth([t.split(" = ")[0] for t in titles].index(name))


def shown(player, name, role="grad"):
    text = box(player, name).locator(f".slot.{role} text").first.text_content()
    return pytest.approx(float(text.strip("✗ +…")), rel=1e-3) if text else None


def test_every_step_shows_the_engines_numbers(play):
    nodes = neuron()
    steps = backprop(nodes["o"], names=nodes)
    player = play(steps)
    places = [b.bounding_box() for b in player.locator(".outline").all()]
    for step in reversed(steps):
        assert shown(player, step.name, "data") is None
        press(player, "Next")
        assert shown(player, step.name, "data") == step.node.data
    press(player, "Next")

    nodes["o"].grad, reached = 1.0, {nodes["o"]}
    for step in steps:
        press(player, "Next")
        step.node._backward()
        reached.update(step.node._prev)
        for name, node in nodes.items():
            assert shown(player, name) == (node.grad if node in reached else None)
        expect(player.get_by_role("status")).to_contain_text(step.flows[0].formula)
        expect(player.locator(".overlay .flow")).to_have_count(len(step.flows))
        expect(player.locator(".callout")).to_contain_text(f"= {step.flows[0].contribution:.4g}")
    assert shown(player, "u") == 0
    assert places == [b.bounding_box() for b in player.locator(".outline").all()]


def test_buttons_slider_keys_and_play(play, page):
    page.clock.install()
    player = play(backprop(diamond()[2]))
    slider = player.get_by_role("slider", name="Step")
    slider.fill("7")
    assert shown(player, "h") == 1
    press(player, "Previous")
    assert shown(player, "h") is None
    for key, position in [("ArrowRight", "7"), ("ArrowLeft", "6"), ("End", "10"), ("Home", "0")]:
        page.keyboard.press(key)
        expect(slider).to_have_value(position)
    press(player, "Play")
    press(player, "Pause")
    paused_at = slider.input_value()
    page.clock.run_for(60_000)
    expect(slider).to_have_value(paused_at)
    press(player, "Play")
    page.clock.run_for(60_000)
    assert shown(player, "a") == 4
    expect(player.get_by_role("button", name="Play")).to_be_visible()


def test_pan_zoom_and_a_click_for_the_sum(play, page):
    player = play(backprop(diamond()[2]))
    node = box(player, "h")
    start = node.bounding_box()
    x, y = start["x"] + 20, start["y"] + 20
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y + 30, steps=3)
    page.mouse.up()
    assert node.bounding_box()["x"] == pytest.approx(start["x"] + 60, abs=2)
    expect(player.locator(".explanation")).to_be_hidden()
    press(player, "Zoom in")
    assert node.bounding_box()["width"] > 1.2 * start["width"]
    press(player, "Fit")
    assert node.bounding_box() == pytest.approx(start, abs=1)
    node.hover()
    page.keyboard.down("Control")
    page.mouse.wheel(0, 100)
    page.keyboard.up("Control")
    page.wait_for_timeout(200)
    assert node.bounding_box()["width"] < 0.9 * start["width"]
    node.click()
    expect(player.locator(".explanation")).to_contain_text("= 1 × 1 + 1 × 1")


def test_the_quiz_asks_before_it_reveals(play, page):
    player = play(backprop(diamond()[2]))
    player.get_by_role("slider").fill("8")
    player.get_by_label("Quiz").check()
    box(player, "a").click()
    press(player, "Next")
    answer = player.get_by_label("What is a.grad after this step?")
    for typed, reply in [("", "Type a number"), ("2", "Not 2")]:
        answer.fill(typed)
        press(player, "Check")
        expect(player.locator(".feedback")).to_contain_text(reply)
    assert shown(player, "a") is None
    assert "4" not in player.locator(".panel").inner_text()
    expect(player.locator(".callout")).to_be_hidden()
    answer.fill("8/2")
    page.keyboard.press("Enter")
    expect(player.locator(".feedback")).to_contain_text("Right")
    assert shown(player, "a") == 4
    press(player, "Previous")
    press(player, "Next")
    press(player, "Reveal")
    assert shown(player, "a") == 4


def test_a_mistake_is_marked_beside_the_right_answer(play, page):
    player = play(backprop(diamond()[2], mistake="unsorted"))
    press(player, "Go to the mistake")
    expect(player.get_by_role("status")).to_contain_text("h passes its gradient on too early")
    page.keyboard.press("End")
    assert (shown(player, "a"), shown(player, "a", "right")) == (6, 4)


def test_a_large_graph_keeps_its_active_node_readable_and_in_view(play, page):
    model = nn.MLP(2, [8, 8, 1], activation="tanh")
    loss = batch_loss(model, 1)
    player = play(backprop(loss, model=model, fold=False))
    stage = player.locator(".stage").bounding_box()
    for position in ("3", "30", "45", "70"):
        player.get_by_role("slider").fill(position)
        ring = player.locator(".ring").bounding_box()
        assert ring["height"] > 40
        for start, length in (("x", "width"), ("y", "height")):
            assert 0 <= ring[start] - stage[start] <= stage[length] - ring[length]

    player = play(backprop(loss, model=model, fold="neurons"))
    press(player, "Next")
    page.keyboard.press("End")
    loss.backward()
    assert shown(player, "layers.2.neurons.0") == loss._prev[0]._prev[1]._prev[0].grad


def test_labels_stay_text(play):
    labels = [*AWKWARD_LABELS, "<img src=x>", "it's", "<!--<script>"]
    player = play(backprop(sum(Value(1, label=label) for label in labels)))
    assert set(labels) <= set(player.locator(".box .title").all_text_contents())
    heard = ""
    for position in range(2 * len(labels) + 2):
        player.get_by_role("slider").fill(str(position))
        heard += player.get_by_role("status").text_content()
    assert all(label in heard for label in labels)
    expect(player.locator(".player img, .player script, .player b")).to_have_count(0)


CONTRASTS = """player => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, k) => sum + c * [0.2126, 0.7152, 0.0722][k], 0.05);
  const fill = (element) => element && getComputedStyle(element).fill;
  return [...player.shadowRoot.querySelectorAll("svg text")].map((text) => {
    const groups = [text.parentNode, text.closest(".box")];
    const behind = groups.map((group) => fill(group?.querySelector("rect")));
    return light(fill(text)) / light(behind.find((colour) => colour && colour !== "none"));
  });
}"""


def test_follows_the_theme_with_enough_contrast(play, page):
    player = play(backprop(diamond()[2], mistake="overwrite"))
    for scheme, paper in [("dark", "rgb(20, 24, 30)"), ("light", "rgb(255, 255, 255)")]:
        page.emulate_media(color_scheme=scheme)
        expect(player.locator(".paper")).to_have_css("fill", paper)
        for position in ("2", "7", "9"):
            player.get_by_role("slider").fill(position)
            assert min(max(ratio, 1 / ratio) for ratio in player.evaluate(CONTRASTS)) >= 4.5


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
    page.set_viewport_size({"width": 1400, "height": 1900})
    page.goto(lab)
    page.get_by_text("| Idle").wait_for()
    page.get_by_alt_text("The computation graph of y").first.wait_for()  # not trusted: no scripts
    expect(page.locator(".micrograd-player .next")).to_have_count(0)
    command("notebook:run-all-cells")
    page.locator(".micrograd-player .next").nth(1).wait_for()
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

    command("docmanager:save")
    command("kernelmenu:shutdown")
    page.reload()
    page.locator(".micrograd-player .next").nth(1).wait_for()
    check_two_independent_players(page)
