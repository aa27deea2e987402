"""Nothing is lost without being asked: links' edits, Start over, exercises and files of work."""

import json
import random
import runpy
import subprocess
import sys

import pytest
from test_build_view import solved
from visiting import expect, link, store, work_of

pytestmark = pytest.mark.browser


def stages(numbers, change=lambda code: code):
    drafts = {f"build/stage-{k}": {"code": change(solved(k))} for k in numbers}
    return store(json.dumps(work_of("build", "stage-4", drafts)))


def test_a_link_from_any_stage_has_all_eight(visit, elsewhere):
    teacher = elsewhere(visit("", stages(range(1, 9)), python=False).share())
    expect(teacher["example"]).to_have_value("stage-4")
    for k in range(1, 9):
        teacher["example"].select_option(f"stage-{k}")
        assert teacher.code.startswith(solved(k)[:200])


def test_edits_to_a_link_outlive_its_tab_until_they_are_discarded(visit):
    site = visit(address := link("graph", "neuron", code="sent = 1"), python=False)
    site.write("edited = 2")
    site.page.close()
    site = visit(address, python=False)
    assert site.code == "edited = 2"
    expect(site["from-link"]).to_contain_text("has your edits")
    site.start_over()
    expect(site.editor).to_have_text("sent = 1")
    site.press("Undo")
    site.page.close()

    site = visit(python=False)
    assert "backprop" in site.code
    site.press("My work")
    expect(site["edited"].get_by_role("link")).to_have_attribute("href", address)
    site.press("Discard")
    site.press("Discard them")
    expect(site["edited"]).to_be_hidden()
    assert visit(address, python=False).code == "sent = 1"


def test_keeping_a_link_replaces_nothing(visit):
    site = visit(python=False)
    site.write("mine = 1")
    site["example"].select_option("paths")
    site.write("also_mine = 2")
    site.page.close()
    site = visit(link("graph", "neuron", code="sent = 3"), python=False)
    site.press("Keep as my own")
    expect(site["notice"]).to_contain_text("part of your own work")
    site.page.close()

    site = visit(python=False)
    expect(site["from-link"]).to_be_hidden()
    assert site.code == "sent = 3"
    site["example"].select_option("paths")
    assert site.code == "also_mine = 2"
    site["example"].select_option(label="One neuron (my earlier version)")
    assert site.code == "mine = 1"
    site.press("Remove")
    site.press("Remove it")
    expect(site["example"]).not_to_contain_text("earlier version")


def test_start_over_asks_and_can_be_undone_without_a_keyboard(visit):
    site = visit("", stages([4]), python=False)
    site.press("Start over")
    site.press("Cancel")
    assert site.code == solved(4)
    site.start_over()
    expect(site.editor).to_contain_text("pass  # your code")
    site.press("Undo")
    assert site.code == solved(4)
    assert visit(python=False).code == solved(4)


def test_an_exercise_has_its_own_title_task_and_start(visit, elsewhere):
    title, task = "Week 3 <b>", "Find the <img src=x> slope.\nThen hand it in."
    teacher = visit(python=False)
    teacher.write("start = 1")
    teacher["update"].select_option("0.3")
    student = elsewhere(teacher.set_exercise(title, task))
    expect(student["example"].locator(":checked")).to_have_text(title)
    assert student["note"].inner_text().split() == f"{title} {task}".split()
    student.write("answer = 2")

    marking = visit(student.share(), python=False)
    assert marking.code == "answer = 2"
    expect(marking["note"]).to_contain_text(title)

    student.press("Keep as my own")
    expect(student["notice"]).to_contain_text("part of your own work")
    student = elsewhere()
    assert student.code == "answer = 2"
    student.start_over()
    expect(student.editor).to_have_text("start = 1")
    expect(student["update"]).to_have_value("0.3")
    expect(student["note"]).to_contain_text(title)


def test_an_exercise_in_build_is_checked_as_its_stage(visit):
    teacher = visit("", stages([4], lambda code: code.replace("+=", "=")), python=False)
    student = visit(teacher.set_exercise("Find the slip", "One character is missing."))
    student.press("Run")
    expect(student["report"].locator("h2")).to_have_class("wrong")
    student.run(solved(4))
    expect(student["report"].locator("h2")).to_have_class("right")


@pytest.mark.firefox
def test_all_work_goes_to_another_computer_in_a_file(visit, elsewhere, tmp_path):
    visit(link("graph", "neuron", code="sent = 1"), python=False).write("edited = 2")
    site = visit("#graph", stages([1, 2]), python=False)
    site.write("café = 3")
    path = site.save_work(tmp_path)

    home = elsewhere()
    home.open_work(path)
    expect(home.editor).to_have_text("café = 3")
    expect(home["from-link"]).to_contain_text("from a file, and runs only once you press Run")
    home.page.reload()
    home.press("Keep as my own")
    expect(home["notice"]).to_contain_text("part of your own work")
    home = elsewhere()
    home["example"].select_option(label="One neuron (from a link)")
    assert home.code == "edited = 2"
    home.press("Build")
    home["example"].select_option("stage-2")
    assert home.code == solved(2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2", "is not a file of work"),
        ('{"cells": []}', "is not a file of work"),
        ('{"format": 2, "view": "gra', "damaged or cut short"),
        ('{"format": 99}', "newer version"),
    ],
    ids=["a table", "a notebook", "cut", "newer"],
)
def test_a_wrong_file_is_refused_and_changes_nothing(visit, tmp_path, content, message):
    (path := tmp_path / "work.json").write_text(content, encoding="utf-8")
    site = visit(python=False)
    site.write("mine = 1")
    site.open_work(path)
    expect(site["notice"]).to_contain_text(message)
    assert site.code == "mine = 1"


@pytest.mark.firefox
def test_a_table_too_large_for_a_link_or_for_local_storage_is_kept(visit, tmp_path):
    table = {"name": "large.csv", "text": random.Random(0).randbytes(3_500_000).hex()}
    draft = {"code": "x = 1", "shape": "table", "table": table}
    work = work_of("train", "moons", {"train/moons": draft})
    (path := tmp_path / "work.json").write_text(json.dumps(work | {"format": 2}), encoding="utf-8")
    site = visit(python=False)
    site.open_work(path)
    site.press("Keep as my own")
    expect(site["notice"]).to_contain_text("part of your own work")
    site.page.close()

    site = visit(python=False)
    site.press("Share")
    expect(site["sharing"]).to_contain_text("The data in large.csv do not fit in a link")
    expect(site["link"]).to_be_hidden()
    shared = json.loads(site.download("Save as a file", tmp_path).read_bytes())
    assert shared["drafts"]["train/moons"]["table"] == table

    site.press("Close")
    site["shape"].select_option("xor")  # a table that is not in use stays at home
    assert 0 < len(site.share()) < 500


def test_a_tab_that_slept_does_not_undo_another_s_work(visit):
    deaf = "addEventListener('storage', (event) => event.stopImmediatePropagation())"
    sleeper = visit("#graph", lambda page: page.add_init_script(deaf), python=False)
    visit("#build", python=False).write("two = 2")
    sleeper.wait_until_saved("two = 2")
    sleeper.write("one = 1")
    drafts = json.loads(sleeper.saved)["drafts"]
    assert {draft["code"] for draft in drafts.values()} == {"one = 1", "two = 2"}


def test_without_storage_it_says_so_and_files_still_work(visit, tmp_path):
    blocked = """for (const name of ["localStorage", "sessionStorage", "indexedDB"])
        Object.defineProperty(self, name, { get() { throw new Error("blocked") } })"""
    site = visit("", lambda page: page.add_init_script(blocked), python=False)
    expect(site["notice"]).to_contain_text("not saving your work")
    site.write("mine = 1")
    path = site.save_work(tmp_path)
    site.write("later = 2")
    site.open_work(path)
    site.press("Open it")
    expect(site.editor).to_have_text("mine = 1")


def marked(path):
    command = [sys.executable, "-m", "micrograd", "check", path, "--json", "--require", "tanh,pow"]
    [result] = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    return result


def test_the_engine_downloads_as_a_file_that_is_marked(visit, elsewhere, tmp_path):
    site = visit("", stages(range(1, 9)), python=False)
    path = site.save_work(tmp_path, "Download engine.py")
    assert marked(path)["passed"]
    x = runpy.run_path(str(path))["Value"](3.0)
    (x * x).backward()
    assert x.grad == 6

    slipped = elsewhere(prepare=stages(range(1, 8), lambda code: code.replace("+=", "=")))
    assert marked(slipped.save_work(tmp_path, "Download engine.py"))["faults"]


@pytest.mark.parametrize(
    "begun, skipped", [([8], "1, 2, 3, 4, 5, 6, 7"), ([1, 2, 3, 5, 6, 7], "4")]
)
def test_a_download_earns_no_marks_for_a_skipped_stage(visit, tmp_path, begun, skipped):
    site = visit("", stages(begun), python=False)
    site.press("My work")
    site.press("Download engine.py")
    expect(site["question"]).to_contain_text(f"not begun: {skipped}.")
    path = site.download("Save it", tmp_path)
    assert not marked(path)["passed"]
    assert "+=" in solved(4)
    assert ".grad +=" not in path.read_text(encoding="utf-8")
    assert "Value" in runpy.run_path(str(path))
