"""From a teacher's exercise to the students' answers and back, and work in two tabs."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from test_build_view import solution, solved
from visiting import KEY, Profile, expect, link, work_of

pytestmark = pytest.mark.browser

STORED = Path(__file__).parent / "stored"
DEAF = "addEventListener('storage', (event) => event.stopImmediatePropagation())"


def pick(site, start):
    option = site["example"].locator("option", has_text=start)
    site["example"].select_option(option.get_attribute("value"))


def marks(path):
    table = path.with_suffix(".csv")
    command = [sys.executable, "-m", "micrograd", "check", path, "--csv", table]
    subprocess.run(command, capture_output=True, check=False)
    [row] = csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines())
    return row


def build_exercise(visit, stage, task):
    teacher = visit("#build", python=False)
    teacher["example"].select_option(stage)
    return teacher.set_exercise("Week 3", task)


@pytest.mark.firefox
def test_the_whole_round_trip(visit, elsewhere, tmp_path):
    student = elsewhere(build_exercise(visit, "stage-1", "Do stages 1 and 2."), python=True)
    student.run(solved(1))
    student.press("Go to stage 2")
    expect(student["note"]).to_contain_text("Do stages 1 and 2.")
    expect(student["note"]).to_contain_text("Hint 1")
    expect(student["note"]).not_to_contain_text("Solution")
    student.run(solved(2))
    expect(student["example"].locator("option", has_text="✓")).to_have_count(2)
    expect(student["report"]).not_to_contain_text("not begun")
    student.press("Share")
    expect(student["link-words"]).to_contain_text("the task and your code for stages 1, 2")
    student.press("Close")

    teacher = visit(student.share("Ada"), python=False)
    for k in (2, 1):
        pick(teacher, f"Stage {k}")
        assert teacher.code == solved(k)
        expect(teacher["note"]).to_contain_text("Week 3 (Ada)Do stages 1 and 2.")
    path = teacher.save_work(tmp_path, "Download engine.py")
    assert path.name == "engine_Ada.py"
    engine = path.read_text(encoding="utf-8")
    assert all(
        part in engine for part in ("Week 3 (Ada)", solution(1).strip(), solution(2).strip())
    )
    row = marks(path)
    assert (row["forward values"], row["plain numbers"]) == ("passed", "passed")
    assert row["details"] == "lacks backward. Right so far: forward values, plain numbers"
    assert row["not run"] == ""


def test_a_student_s_files_carry_their_name(visit, elsewhere, tmp_path):
    student = elsewhere(build_exercise(visit, "stage-1", "Do stage 1."))
    student.write(solved(1))
    assert student.save_work(tmp_path, "Download engine.py").name == "engine.py"
    student.press("My work")
    student.page.get_by_label("Your name").fill("Zoë O'Neil/李")
    assert student.download("Download engine.py", tmp_path).name == "engine_Zoë_O_Neil_李.py"
    student.press("Close")
    student.press("Share")
    assert student.download("Save as a file", tmp_path).name.endswith("_Zoë_O_Neil_李.json")


def test_an_open_share_dialog_follows_another_tab(visit, elsewhere):
    exercise = build_exercise(visit, "stage-1", "Do stage 1.")
    first, second = elsewhere(exercise), elsewhere(exercise)
    first.write("old = 1")
    first.press("Share")
    second.wait_until(lambda: second.code == "old = 1")
    second.write("new = 2")
    expect(first.page.locator(".cm-content")).to_have_text("new = 2")
    url = first["link"].input_value()
    assert visit(url[url.index("#") :], python=False).code == "new = 2"


@pytest.mark.parametrize("first", ["goal", "stage-2"])
def test_every_stage_in_the_list_belongs_to_the_exercise(visit, elsewhere, first):
    student = elsewhere(build_exercise(visit, first, "Do them all."))
    expect(student["example"].locator("option", has_not_text="Week 3")).to_have_count(0)
    for k in range(1, 9):
        pick(student, f"Stage {k}")
        student.write(f"stage = {k}")
    student.page.reload()
    teacher = visit(student.share(), python=False)
    for k in range(8, 0, -1):
        pick(teacher, f"Stage {k}")
        assert teacher.code == f"stage = {k}"
        expect(teacher["note"]).to_contain_text("Do them all.")


def test_the_stages_before_an_exercise_are_given_so_that_it_can_be_marked(
    visit, elsewhere, tmp_path
):
    student = elsewhere(build_exercise(visit, "stage-5", "Write backward."))
    for code, result in [(solved(5), "passed"), (solved(5).replace("= 1.0", "= 2.0"), "fault")]:
        student.write(code)
        path = visit(student.share(), python=False).save_work(tmp_path, "Download engine.py")
        assert path.read_text(encoding="utf-8").count("our solution, given with the exercise") == 4
        assert result in marks(path)["result"]


def test_kept_answers_stay_apart_from_each_other_and_from_the_teacher_s_stages(
    browser, host, visit
):
    exercise = build_exercise(visit, "stage-1", "Do stages 1 and 2.")
    visit(python=False).write("teacher = 1")
    titles = {"Ada": "Week 3 (Ada)", "<b>": "Week 3 (<b>)", "": "Week 3", " ": "Week 3 (2)"}
    for name in titles:
        with Profile(browser, host) as profile:
            student = profile.visit(exercise, python=False)
            for k in (1, 2):
                pick(student, f"Stage {k}")
                student.write(f"{k}, {name!r}")
            teacher = visit(student.share(name), python=False)
        teacher.press("Keep as my own")
        expect(teacher["notice"]).to_have_text("This is now part of your own work. Dismiss")
    pick(teacher, "Where you are going")
    pick(teacher, "Stage 1")
    assert teacher.code == "teacher = 1"
    for name, title in titles.items():
        teacher["example"].select_option(label=title)
        assert teacher.code == f"1, {name!r}"
        pick(teacher, "Stage 2")
        teacher.write("tried = 1")
        teacher.start_over()
        expect(teacher.editor).to_have_text(f"2, {name!r}")
    teacher.press("Remove")
    teacher.press("Remove it")
    expect(teacher["example"].locator("option", has_text="Week 3")).to_have_count(3)
    teacher.wait_until(lambda: "2, ' '" not in teacher.saved)


@pytest.mark.parametrize(("view", "title"), [("graph", "One neuron"), ("build", "Engine")])
def test_work_that_no_one_set_can_have_a_name_too(visit, elsewhere, view, title):
    student = elsewhere(f"#{view}")
    student.write("answer = 2")
    teacher = visit(student.share("Ada"), python=False)
    assert teacher.code == "answer = 2"
    expect(teacher["note"].locator("h2")).to_have_text(f"{title} (Ada)")
    expect(visit(teacher.share("Ada"), python=False)["note"].locator("h2")).to_have_text(
        f"{title} (Ada)"
    )


def test_there_is_a_way_back_to_what_a_hand_in_holds(visit, elsewhere, tmp_path):
    student = elsewhere(visit(python=False).set_exercise("Week 3", "Make y larger."))
    student.write(answer := student.code.replace("0.5", "0.75"))
    teacher = visit(hand_in := student.share())
    teacher.press("Run")
    teacher.page.get_by_label("Value of w").fill("2")
    teacher.start_over()
    expect(teacher["undo"]).to_be_focused()
    expect(teacher.page.get_by_label("Value of w")).to_have_value("0.75")
    assert visit(hand_in, python=False).code == answer

    student.press("Share")
    teacher = visit(python=False)
    teacher.open_work(student.download("Save as a file", tmp_path))
    for site in (teacher, visit(hand_in, python=False)):
        site.write("tried = 1")
        expect(site["from-link"]).to_contain_text("has your edits")
        site.page.reload()
        site.press("Discard my edits")
        site.press("Discard them")
        expect(site["from-link"]).not_to_contain_text("has your edits")
        assert site.code == answer
        site.page.reload()
        expect(site.editor).to_contain_text("0.75")


def test_start_over_returns_to_a_file_after_a_reload_and_keeping_it_leaves_nothing(visit, tmp_path):
    path = tmp_path / "work.json"
    work = work_of("graph", "neuron", {"graph/neuron": {"code": "sent = 1"}})
    path.write_text(json.dumps(work), encoding="utf-8")
    site = visit(python=False)
    site.open_work(path)
    site.wait_until(lambda: site.page.evaluate("sessionStorage.length"))
    site.page.reload()
    site.write("tried = 2")
    expect(site["from-link"]).to_contain_text("has your edits")
    site.page.reload()
    site.start_over()
    expect(site.editor).to_have_text("sent = 1")
    site.press("Keep as my own")
    expect(site["notice"]).to_contain_text("now part of your own work")
    assert site.page.evaluate("Object.keys(localStorage)") == [KEY]


@pytest.mark.parametrize("sample", ["hand-in-2-loose.txt", "hand-in-2.txt"])
def test_stored_hand_ins_open_with_all_their_stages(visit, sample):
    """The first is from micrograd 0.3, which kept the later stages beside the exercise."""
    site = visit((STORED / sample).read_text(encoding="utf-8").strip(), python=False)
    for k in (2, 1):
        pick(site, f"Stage {k}")
        site.write("tried = 1")
        site.page.reload()
        expect(site["note"]).to_contain_text("Do stages 1 and 2.")
        site.start_over()
        expect(site.editor).to_have_text(f"stage = {k}")


def test_edits_that_the_last_version_saved_join_their_exercise(visit):
    address = (STORED / "hand-in-2-loose.txt").read_text(encoding="utf-8").strip()
    saved = json.loads((STORED / "saved-edits-2.json").read_text(encoding="utf-8"))
    visit(python=False).page.evaluate(
        "text => { Object.assign(localStorage, text) }",
        {f"micrograd-playground{address}": json.dumps(saved)},
    )
    site = visit(address, python=False)
    expect(site["note"]).to_contain_text("Do stages 1 and 2.")
    assert site.code == "stage = 3"
    pick(teacher := visit(site.share(), python=False), "Stage 2")
    assert teacher.code == "stage = 2"


@pytest.mark.parametrize("asleep", [False, True])
@pytest.mark.firefox
def test_undo_does_not_destroy_another_tab_s_newer_code(visit, asleep):
    first = visit("", lambda page: asleep and page.add_init_script(DEAF), python=False)
    first.write("old = 1")
    first.start_over()
    expect(first["undo"]).to_be_visible()
    second = visit(python=False)
    second.write("new = 2")
    first.wait_until_saved("new = 2")
    if asleep:
        first.press("Undo")
    expect(first["undo"]).to_be_hidden()
    first.editor.press("ControlOrMeta+z")
    assert first.code == second.code == visit(python=False).code == "new = 2"


@pytest.mark.firefox
def test_menus_follow_another_tab(visit):
    first, second = visit(python=False), visit(python=False)
    for view, menu, value in [("Graph", "mistake", "unsorted"), ("Train", "shape", "xor")]:
        first.press(view)
        second.press(view)
        second[menu].select_option(value)
        expect(first[menu]).to_have_value(value)

    first.press("Graph")
    first.write("mine = 1")
    second = visit(link("graph", "neuron", code="sent = 2"), python=False)
    second.press("Keep as my own")
    expect(first.editor).to_have_text("sent = 2")
    for site in (first, second):
        site["example"].select_option(label="One neuron (my earlier version)")
    second.press("Remove")
    second.press("Remove it")
    expect(first["example"]).not_to_contain_text("earlier version")
    expect(first.editor).to_have_text("sent = 2")
