"""The Graph view, against the same code on the desktop."""

import math
import re
from xml.etree import ElementTree

import pytest
from visiting import expect

pytestmark = pytest.mark.browser

CODE = """\
from micrograd import Value, backprop
a = Value(0.7, label="a")
b = Value(-1.3)
h = a * b
y = (h + a).tanh()
b.label = "b"
steps = backprop(y)
print(steps.grad(a))
"""
UNSEEN = {"data-slot", "data-box"}  # attributes that only the player's script reads


def on_desktop(code):
    exec(code, names := {})
    return names


@pytest.fixture
def graph(site):
    site.open("Graph", "neuron")
    site.run(CODE)
    expect(site.box("h")).to_be_visible()
    return site


def test_the_player_works_before_python_has_come(visit, host):
    held = []
    host.asked.clear()
    site = visit(prepare=lambda page: page.route("**/python-*", lambda route: held.append(route)))
    site.last_step()
    site.expect_number("w", "grad", 1.5 * (1 - math.tanh(-0.25) ** 2))
    expect(site["progress"]).to_be_visible()
    expect(site["status"]).to_contain_text("Loading Python")

    held[0].abort()
    expect(site["error"]).to_contain_text("Python did not load")
    site.page.unroute("**/python-*")
    site.run(CODE)
    expect(site.box("h")).to_be_visible()
    expect(site["progress"]).to_be_hidden()
    assert not [path for path in host.asked if "numpy" in path]


@pytest.mark.firefox
def test_numbers_and_output_are_the_desktop_s(graph):
    names = on_desktop(CODE)
    graph.last_step()
    for name in "abhy":
        graph.expect_number(name, "data", names[name].data)
        graph.expect_number(name, "grad", names["steps"].grad(names[name]))
    printed = float(graph["printed"].inner_text())
    assert printed == pytest.approx(names["steps"].grad(names["a"]), rel=1e-14)


@pytest.mark.firefox
def test_a_slider_changes_the_numbers_and_nothing_else(graph):
    def look():
        outlines = graph.player.locator(".outline").evaluate_all("all => all.map(o => o.outerHTML)")
        camera = graph.player.locator(".stage svg").get_attribute("viewBox")
        return outlines, camera, graph.player.locator(".counter").inner_text()

    graph.last_step()
    graph.player.get_by_role("button", name="Zoom in").click()
    before = look()
    for value in (4.95, 0, -2.35):
        graph.page.get_by_role("slider", name="b", exact=True).fill(str(value))
        names = on_desktop(CODE.replace("-1.3", str(value)))
        graph.expect_number("a", "grad", names["steps"].grad(names["a"]))
        assert look() == before
    graph.press("Reset sliders")
    graph.expect_number("b", "data", -1.3)


def test_a_learner_s_class_gets_sliders_and_lines_too(site):
    site.open("Graph", "neuron")
    site.run(
        "from micrograd import backprop\n"
        "class V:\n"
        "    def __init__(self, data, inputs=(), slopes=(), label=''):\n"
        "        self.data, self.grad, self.label = data, 0.0, label\n"
        "        self.inputs, self.slopes = inputs, slopes\n"
        "    def __mul__(a, b): return V(a.data * b.data, (a, b), (b.data, a.data))\n"
        "p, q = V(2.0, label='p'), V(3.0, label='q')\n"
        "r = p * q\n"
        "backprop(r)\n"
    )
    site.page.get_by_label("Value of q").fill("40")
    site.last_step()
    site.expect_number("p", "grad", 40)
    site.player.get_by_role("slider", name="Step").fill("1")
    expect(site.page.locator(".step-line")).to_have_text("r = p * q")


def test_the_active_step_marks_its_line(graph):
    graph.player.locator(".player").press("Home")
    for line in ("h = a * b", "y = (h + a).tanh()"):
        graph.player.get_by_role("button", name="Next").click()
        expect(graph.page.locator(".step-line")).to_have_text(line)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("y = (a - a).log()", "needs a positive number"),
        ("y = a +* 2", "SyntaxError"),
        ("import matplotlib", "The playground has micrograd, NumPy"),
        ("input()", "Write the value in the code"),
        ("raise SystemExit(3)", "SystemExit: 3"),
    ],
)
def test_an_error_points_to_its_line(graph, line, message):
    graph.run(CODE.replace("y = (h + a).tanh()", line))
    expect(graph["error"]).to_contain_text(message)
    expect(graph["error"].get_by_role("button")).to_have_text("Line 5")
    expect(graph.page.locator(".error-line")).to_have_text(line)
    expect(graph["save-svg"]).to_be_disabled()
    graph.write(CODE)  # no need to press Run
    expect(graph["error"]).to_be_hidden()
    expect(graph["save-svg"]).to_be_enabled()


def test_mistakes_the_update_and_the_quiz(graph):
    names = on_desktop(
        CODE + "wrong = backprop(y, 'overwrite')\nupdate = backprop(y, lr=0.1).update"
    )
    graph["mistake"].select_option("overwrite")
    expect(graph.player.locator(".banner")).to_be_visible()
    graph.last_step()
    wrong = graph.box("a").locator(".slot.grad text")
    expect(wrong).to_contain_text(f"{names['wrong'].grad(names['a']):.4g}")

    graph["mistake"].select_option("")
    graph["update"].select_option("0.1")
    expect(graph.player.locator(".key.moved")).to_be_visible()
    graph.last_step()
    expect(graph.box("a")).to_contain_text(f"0.7 → {names['update'].data(names['a']):.4g}")

    graph.player.get_by_label("Quiz").check()
    graph.player.get_by_role("button", name="Skip to").click()
    while not graph.player.locator(".answer").is_visible():
        graph.player.get_by_role("button", name="Next").click()
    graph.player.get_by_role("button", name="Reveal").click()
    expect(graph.player.locator(".feedback")).to_contain_text("The answer")


@pytest.mark.firefox
def test_saved_files_work_alone(graph, tmp_path):
    picture = ElementTree.parse(graph.download("Save SVG", tmp_path)).getroot()
    assert "h = a * b" in picture.itertext()
    page = graph.page.context.new_page()
    page.goto(graph.download("Save HTML", tmp_path).as_uri())
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".heading")).to_have_text("Forward: h")
    page.close()


def drawn(svg):
    """The looks of each shape. Its place is left out, since that depends on Graphviz's fonts."""
    parts = [part for part in ElementTree.fromstring(svg).iter() if not part.tag.endswith("style")]
    return [
        (x.tag, x.text, x.get("class"), x.get("data-state"), set(x.keys()) - UNSEEN) for x in parts
    ]


@pytest.mark.parametrize(("example", "steps"), [("neuron", (0, 2, 5)), ("matrices", (2, 6))])
@pytest.mark.firefox
def test_save_svg_gives_the_slide_of_the_step_on_show(site, example, steps, tmp_path):
    site.open("Graph", example)
    code = site.code.replace("backprop(y)", "backprop(y, names=globals())")
    slides = list(on_desktop(code.replace("\nbackprop(", "\nsteps = backprop("))["steps"].slides())
    for step in steps:
        site.player.get_by_role("slider", name="Step").fill(str(step))
        saved = site.download("Save SVG", tmp_path).read_text(encoding="utf-8")
        assert drawn(saved) == drawn(slides[step])
        assert ".micrograd text" in saved
        expect(site.player.locator(".counter")).to_contain_text(f"{step} /")


@pytest.mark.parametrize(
    ("lines", "show", "remark"),
    [
        ("b = Value(float('nan'))\ny = a * b", "backprop(y)", "not finite comes from line 3"),
        (
            "b = a * 1e200 * 1e200\ny = b - b",
            "draw_dot(y)",
            "nan comes from line 4, after an inf from line 3",
        ),
        ("b = a * 1e200 * 1e200\ny = b * 0", "forward_mode(y, a)", "nan comes from line 4"),
        ("b = a - a\ny = b.sqrt()", "backprop(y)", "not finite comes from line 4. Backward"),
        ("b = a + float('-inf')\ny = b.exp()", "backprop(y)", None),
        ("b = a * float('nan')\ny = to_values([[1.0]]) * b", "backprop(y)", "not finite"),
    ],
    ids=["a leaf", "inf - inf", "inf * 0", "a gradient", "a mask", "an array of one cell"],
)
def test_a_nan_names_the_line_that_made_it(graph, lines, show, remark):
    graph.run(f"from micrograd import *\na = Value(2.0, label='a')\n{lines}\n{show}\nprint('ran')")
    expect(graph["printed"]).to_have_text("ran")
    expect(graph.ready()["error"]).to_be_hidden()
    if remark:
        expect(graph["remarks"]).to_contain_text(remark)
    else:
        expect(graph["remarks"]).to_be_empty()


def test_every_example_runs(site):
    site.press("Graph")
    for example in site["example"].locator("option").evaluate_all("all => all.map(o => o.value)"):
        site.open("Graph", example)
        site.write(f"{site.code}print('ran {example}')")
        expect(site["printed"]).to_contain_text(f"ran {example}")
        expect(site["error"]).to_be_hidden()
        if example != "matrices":
            expect(site["sliders"].get_by_role("slider").first).to_be_visible()


@pytest.mark.parametrize(
    "definition",
    [
        "from micrograd import Value",
        "class Value:\n"
        "    def __init__(self, data, inputs=()): self.data, self.inputs = data, inputs\n"
        "    def __add__(self, other): return Value(self.data + other.data, (self, other))",
    ],
    ids=["ours", "a learner's"],
)
@pytest.mark.firefox
def test_a_long_chain_can_be_freed(graph, definition):
    graph.run(
        f"{definition}\nimport weakref\nfirst = Value(0.0)\nalive = weakref.ref(first)\n"
        "total = sum((Value(1.0) for _ in range(100_000)), first)\nprint(total.data)\n"
        "del total, first\nprint(alive())"
    )
    expect(graph["printed"]).to_have_text("100000.0 None")
    expect(graph["error"]).to_be_hidden()


@pytest.mark.firefox
def test_an_endless_loop_yields_to_typing_and_to_stop(graph):
    endless = "print('started')\nwhile True:\n    print('again' * 99)"
    graph.write(endless)
    expect(graph["error"]).to_contain_text("The loop on line 2 was still running")
    expect(graph["printed"]).to_contain_text("only the first 50,000 characters")

    graph.run("print('in deep')\n10 ** 10 ** 9")  # one instruction, so no deadline could end it
    expect(graph["printed"]).to_have_text("in deep")
    graph.press("Stop")
    expect(graph["error"]).to_have_text("Stopped.")
    graph.run("print(6 * 7)")
    expect(graph["printed"]).to_have_text("42")


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("n = 0\nwhile True: pass", 2),
        ("n = 0\nwhile n < 5:\n    for k in range(1000):\n        n * k", 2),
        ("def f(n):\n    while n:\n        n += 1\nfor k in range(3):\n    f(k)", 2),
    ],
    ids=["one line", "round a loop that ends", "inside a loop that would end"],
)
def test_the_loop_that_never_ends_is_named(graph, code, line):
    graph.write(code)
    expect(graph["error"]).to_contain_text(f"The loop on line {line} was")
    expect(graph.page.locator(".error-line")).to_have_text(code.splitlines()[line - 1])


def test_run_replaces_an_endless_run(graph):
    graph.run("n = 0\nwhile True:\n    n += 1")
    expect(graph["error"]).to_contain_text("The loop on line 2 is still running")
    graph.run("print(6 * 7)")
    expect(graph["printed"]).to_have_text("42")
    expect(graph["error"]).to_be_hidden()


def test_a_slider_that_breaks_the_code_can_be_moved_back_after_a_reload(graph):
    graph.run(CODE.replace("(h + a).tanh()", "h + a.log()"))
    graph.page.get_by_label("Value of a").fill("-1")
    expect(graph["error"]).to_contain_text("needs a positive number")
    graph.page.reload()
    expect(graph["error"]).to_contain_text("needs a positive number")
    expect(graph.page.get_by_label("Value of a")).to_have_value("-1")
    expect(graph["put-back"]).to_be_visible()
    graph.page.get_by_label("Value of a").fill("2")
    expect(graph["error"]).to_be_hidden()
    graph.last_step()
    graph.expect_number("a", "grad", -1.3 + 1 / 2)


def test_it_says_why_a_leaf_has_no_slider_and_why_grad_is_zero(graph):
    expect(graph["remarks"]).to_be_empty()
    code = "from micrograd import *\nw = Value(2.0)\ny = w * 3\nbackprop(y)\n%s\nprint(w.grad)"
    graph.run(code % "")
    expect(graph["remarks"]).to_contain_text("w has no slider")
    expect(graph["remarks"]).to_contain_text("Every .grad is 0")
    graph.run(code % "w.label = 'w'; y.backward()")
    expect(graph["printed"]).to_have_text("3.0")
    expect(graph["remarks"]).to_be_empty()


def test_a_drawing_is_saved_as_shapes_and_text(graph, tmp_path):
    code = CODE.replace("backprop", "draw_dot").replace("print(steps.grad(a))", "")
    graph.run(code + "steps.node('x', 'a <b>', href='elsewhere')")
    expect(graph["drawing"]).to_be_visible()
    saved = graph.download("Save SVG", tmp_path)
    assert {"h = a * b", "a <b>"} <= set(ElementTree.parse(saved).getroot().itertext())
    assert "elsewhere" not in saved.read_text(encoding="utf-8")


def test_help_works(graph):
    graph.run("from micrograd import backprop\nhelp(backprop)")
    expect(graph["printed"]).to_contain_text("Help on function backprop")


def test_python_starts_again_after_a_crash(graph):
    graph.write(crash := "import os\nos.abort()")
    expect(graph["error"]).to_contain_text(re.compile("crashed.*Your code is kept"))
    assert graph.ready().code == crash
    graph.run("print(6 * 7)")
    expect(graph["printed"]).to_have_text("42")


def test_the_matrix_preset_shows_at_once_and_fetches_numpy_only_for_an_edit(visit, host):
    host.asked.clear()
    site = visit().ready()
    site["example"].select_option("matrices")
    site.last_step()
    expect(site.box("W")).to_contain_text("dW")
    assert not [path for path in host.asked if "numpy" in path]
    site.write(code := site.code.replace("0.5, -0.5", "0.7, -0.5") + "print(f'{loss.data:.9f}')")
    expect(site["printed"]).to_have_text(f"{on_desktop(code)['loss'].data:.9f}")
    expect(site["error"]).to_be_hidden()


def test_numpy_loads_when_the_code_needs_it(visit):
    site = visit()
    site.run(
        "try:\n    import numpy\nexcept ImportError:\n    raise SystemExit('missing') from None\n"
        "from micrograd import *\nfit(nn.MLP(1, [1]), [[0], [1]], [0, 1], epochs=3)"
    )
    expect(site["printed"]).to_have_text(re.compile(r"^100%[^%]*3/3[^%]*$"))
