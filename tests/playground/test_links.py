"""Links and saved work, and what the code in a link cannot do."""

import json
import random
from pathlib import Path

import pytest
from visiting import Host, expect, fragment, link, store

pytestmark = pytest.mark.browser

STORED = Path(__file__).parent / "stored"  # each written by a release: never regenerate these

FILL_STORAGE = """({ local, tables }) => new Promise((done) => {
    Object.assign(localStorage, local);
    indexedDB.open("micrograd-playground").onsuccess = ({ target }) => {
        const writing = target.result.transaction("tables", "readwrite");
        for (const id in tables) writing.objectStore("tables").put(tables[id], id);
        writing.oncomplete = () => done();
    };
})"""

ESCAPES = """\
import js, json
from pyodide.code import run_js

attempts = {
    "fetch": "fetch(target, {mode: 'no-cors'})",
    "request": "const r = new XMLHttpRequest(); r.open('GET', target, false); r.send()",
    "import": "import(target)",
    "socket": "new Promise((ok, no) => Object.assign("
    "new WebSocket(target.replace('http', 'ws')), {onopen: ok, onerror: no}))",
    "events": "new Promise((ok, no) => Object.assign("
    "new EventSource(target), {onopen: ok, onerror: no}))",
    "database": "indexedDB.open('x')",
    "cache": "caches.open('x')",
    "files": "navigator.storage.getDirectory()",
    "storage": "localStorage.length",
    "page": "parent.document",
}
js.target = %r
if not hasattr(js, "outcomes"):
    run_js('''attempts => {
        globalThis.outcomes = {};
        for (const [name, code] of JSON.parse(attempts))
            (async () => (0, eval)(code))().then(
                () => outcomes[name] = "allowed", () => outcomes[name] = "refused");
    }''')(json.dumps(list(attempts.items())))
print(list(js.outcomes.to_py().values()).count("refused"), "of", len(attempts), "refused")
"""


def test_a_link_carries_the_work_waits_for_run_and_spares_what_is_saved(visit):
    author = visit()
    author.write(code := author.code + "print('café ∂', w.data)")
    expect(author["printed"]).to_contain_text("café")
    author.page.get_by_label("Value of w").fill("2.5")
    author["update"].select_option("0.3")
    shared = author.share()
    author.write("mine = 1")
    saved = author.saved
    author.page.close()

    reader = visit(shared).ready()
    assert reader.code == code
    reader.write(code + "  # an edit is no consent")
    reader.page.keyboard.press("ControlOrMeta+z")
    reader.press("Train")
    reader.press("Graph")
    reader.page.wait_for_timeout(1000)
    expect(reader["printed"]).to_be_empty()
    reader.page.close()

    reader = visit(shared)
    reader.start_over()  # the edit above put the slider back, and was saved
    reader.press("Run")
    expect(reader["printed"]).to_contain_text("café ∂ 2.5")
    expect(reader["update"]).to_have_value("0.3")
    reader.write("theirs = 2")
    reader.page.reload()
    expect(reader.editor).to_have_text("theirs = 2")
    assert reader.saved == saved
    reader.page.get_by_role("link", name="Back to my work").click()
    expect(reader.editor).to_have_text("mine = 1")


@pytest.mark.firefox
def test_the_first_version_s_link_and_saved_work_open(visit):
    site = visit("", store((STORED / "saved-work-1.json").read_text(encoding="utf-8")))
    expect(site["printed"]).to_have_text("y = 7.5")  # by hand: 3 × 2.5, with b's slider moved
    expect(site["mistake"]).to_have_value("unsorted")
    site.press("Build")
    expect(site["report"]).to_contain_text("stages of yours that have not passed yet: 1.")
    site["example"].select_option("stage-1")
    expect(site.editor).to_contain_text("# my first stage")
    site.page.close()

    site = visit((STORED / "link-1.txt").read_text(encoding="utf-8").strip())
    expect(site.editor).to_contain_text("[7, n_outputs]")
    settings = {"shape": "xor", "noise": "0.3", "rate": "0.1", "batch": "10", "optimizer": "sgd"}
    assert {name: site[name].input_value() for name in settings} == settings
    site.press("Run")
    expect(site["parameters"]).to_have_text("29")
    expect(site["remove-added"]).to_be_visible()


def test_the_second_version_s_link_file_and_saved_work_open(visit, tmp_path):
    def expect_the_exercise(site):
        expect(site["note"]).to_contain_text("Tell the cats from the dogs.")
        expect(site.editor).to_contain_text("[4, n_outputs]")
        expect(site["rate"]).to_have_value("0.1")

    site = visit((STORED / "link-2.txt").read_text(encoding="utf-8").strip())
    expect_the_exercise(site)
    site.press("Run")
    expect(site["parameters"]).to_have_text("25")  # by hand: 4 × (4 + 1) + (4 + 1)
    site.page.close()

    site = visit(python=False)
    site.open_work(STORED / "work-file-2.json")
    expect_the_exercise(site)

    saved = json.loads((STORED / "saved-work-2.json").read_text(encoding="utf-8"))
    site.page.evaluate(FILL_STORAGE, saved)
    site = visit(python=False)
    expect_the_exercise(site)
    whole = json.loads(site.save_work(tmp_path).read_bytes())
    assert whole == json.loads((STORED / "work-file-2.json").read_bytes()) | {"format": 3}


def test_the_third_version_s_file_and_saved_edits_to_it_open(visit):
    def expect_the_hand_in(site):
        expect(site["note"]).to_contain_text("Week 1 (Zoë Ng)Do stages 1 and 2.")
        expect(site.editor).to_contain_text("def as_node(x)")

    site = visit(python=False)
    site.open_work(STORED / "work-file-3.json")
    expect_the_hand_in(site)

    saved = json.loads((STORED / "saved-work-3.json").read_text(encoding="utf-8"))
    site.page.evaluate(FILL_STORAGE, saved)
    site = visit("#file=1798798439756", python=False)
    expect(site.editor).to_have_text("tried = 1")
    site.press("Discard my edits")
    site.press("Discard them")
    expect_the_hand_in(site)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        (link("graph", "neuron", code="print('whole')" * 9)[:-12], "damaged or cut short"),
        (link("train", "moons", code="", rate="fast"), "damaged or cut short"),
        (fragment({"format": 99}), "newer version"),
        ("#share=" + "A" * 8000, "limit of 8,000"),
    ],
    ids=["cut", "wrong type", "newer", "long"],
)
def test_a_bad_link_is_refused_with_its_reason(visit, address, message):
    site = visit(address, python=False)
    expect(site["notice"]).to_contain_text(message)
    expect(site.editor).to_contain_text("backprop")


def test_saved_work_that_cannot_be_read_is_kept(visit):
    site = visit("", store(newer := '{"format": 99, "essay": "precious"}'), python=False)
    expect(site["notice"]).to_contain_text("newer version")
    site.write("x = 1")
    assert newer in site.page.evaluate("Object.values(localStorage)")


def test_two_tabs_keep_each_other_s_work(visit):
    first, second = visit("#graph", python=False), visit("#build", python=False)
    first.write("one = 1")
    second.wait_until_saved("one = 1")
    second.write("two = 2")
    first.wait_until_saved("two = 2")
    first.write("one = 11")
    drafts = json.loads(first.saved)["drafts"]
    assert {draft["code"] for draft in drafts.values()} == {"one = 11", "two = 2"}


def test_too_much_for_a_link_is_said(site):
    site.write(f"# {random.randbytes(8000).hex()}")
    site.press("Share")
    expect(site["sharing"]).to_contain_text("the limit is 8,000")
    expect(site["link"]).to_be_hidden()
    site.press("Close")


@pytest.mark.firefox
def test_code_reaches_neither_the_network_nor_storage_nor_the_page(site, tmp_path):
    with Host(tmp_path) as other:
        site.run(ESCAPES % f"{other.origin}/reached")
        for _ in range(100):  # the attempts settle between runs
            if "10 of 10" in site["printed"].inner_text():
                break
            site.page.wait_for_timeout(100)
            site.press("Run")
        expect(site["printed"]).to_have_text("10 of 10 refused")
        assert other.asked == []
        site.page.request.get(f"{other.origin}/control")
        assert other.asked == ["/control"]
    # Firefox reports each attempt that it blocks as an error of the page.
    site.faults[:] = [fault for fault in site.faults if "/reached" not in fault.message]


def test_labels_and_output_stay_text(site):
    text = "<img src=x onerror=alert(1)></script>"
    site.run(f"import micrograd as m\nprint(t := {text!r})\nm.backprop(m.Value(1, label=t) * 2)")
    for place in (site["printed"], site["sliders"], site.player.locator(".stage")):
        expect(place).to_contain_text("<img src=x onerror")
        expect(place.locator("img")).to_have_count(0)
    site.run(f"raise ValueError({text!r})")
    expect(site["error"]).to_contain_text(text)


@pytest.mark.parametrize(
    "markup",
    [
        "<script>alert(1)</script>",
        '<g onclick="alert(1)"></g>',
        '<a href="elsewhere"><text>x</text></a>',
        "<style>@import 'elsewhere';</style>",
    ],
)
def test_a_forged_picture_is_neither_shown_nor_saved(site, markup, tmp_path):
    site.open("Graph", "neuron")
    site.run(
        "from micrograd import Value, backprop\nfrom micrograd.viz.player import shapes\n"
        "real = shapes.__dict__.setdefault('real', shapes.text)\n"
        "def once(*given):\n    shapes.text = real\n"
        f"    return {markup!r}\nshapes.text = once\nbackprop(Value(1) * 2)"
    )
    expect(site["error"]).to_contain_text("changed Python's reply")
    for button in ("save-svg", "save-html"):
        expect(site[button]).to_be_disabled()

    site.run(  # this forges only the picture that is saved
        "from micrograd import Value, backprop\nsteps = backprop(Value(1) * 2)\n"
        "from playground_glue import graph_view\n"
        "slide = graph_view.slide\n"
        "def once(at):\n    graph_view.slide = slide\n"
        f"    return slide(at).replace('</svg>', '<text>forged</text>' + {markup!r} + '</svg>')\n"
        "graph_view.slide = once"
    )
    saved = site.download("Save SVG", tmp_path).read_text(encoding="utf-8")
    assert "forged" in saved
    assert "alert(" not in saved
    assert "elsewhere" not in saved
