"""The Build view, against the lesson's notebook and the desktop's report."""

import json
import re
from pathlib import Path

import pytest
from visiting import expect, store, work_of

from micrograd.graph.lesson_check import check_stage

pytestmark = pytest.mark.browser

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "02_build_your_own_engine.ipynb"


def cell(stage, kind):
    cells = json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"]
    [found] = [c for c in cells if {f"stage-{stage}", kind} <= set(c["metadata"].get("tags", ()))]
    return "".join(found["source"])


def solution(stage):
    return re.search(r"```python\n(.*?)```", cell(stage, "solution"), re.DOTALL)[1]


def solved(stage):
    starter = cell(stage, "starter")
    return f"{solution(stage)}\n{starter[re.search(r'(?m)^(Stage|if check)', starter).start() :]}"


def test_it_opens_on_a_finished_engine(site):
    site.open("Build", "goal")
    expect(site["report"]).to_contain_text("All eight stages pass.")
    expect(site.box("w")).to_be_visible()


def test_a_slip_gets_the_desktop_s_report_and_the_learner_s_graph(site):
    site.open("Build", "stage-4")
    site.run(solved(4).replace("+=", "="))
    names = {}
    for stage in range(1, 5):
        exec(f"{solution(stage).replace('+=', '=')}\nStage{stage} = Value", names)
    [fault] = check_stage(4, names).faults
    for text in (fault.title, dict(fault.rows())["Result"], fault.hint, "not begun: 1, 2, 3"):
        expect(site["report"]).to_contain_text(text)
    expect(site.player.locator(".banner")).to_be_visible()
    expect(site.page.get_by_role("button", name="Go to stage")).to_have_count(0)

    site.open("Build", "stage-5")
    site.press("Back to stage 4")
    expect(site["example"]).to_have_value("stage-4")
    site.start_over()  # or the later tests would build on the slip


def test_the_lesson_from_start_to_finish_with_a_reload(visit, tmp_path):
    site = visit("#build")
    for stage in range(1, 9):
        site.page.get_by_role("button", name=f"Go to stage {stage}").press("Enter")
        expect(site["note"]).to_be_focused()
        expect(site["note"]).to_contain_text("Hint 1")
        expect(site["report"]).to_contain_text(f"Stage {stage} is not finished yet.")
        expect(site["report"].locator("h2")).not_to_have_class("right")
        site.run(solved(stage))
        expect(site["report"].locator("h2")).to_have_class("right")
        expect(site["pane"]).not_to_have_attribute("data-shows", "nothing")
        expect(site["report"]).not_to_contain_text("not begun")
        if stage == 3:
            site.page.reload()
            expect(site["example"].locator("option", has_text="✓")).to_have_count(3)
            assert site.code == solved(3)
    assert float(re.findall(r"loss +([\d.]+)", site["printed"].inner_text())[-1]) < 0.01
    engine = site.download("Download your engine", tmp_path).read_text(encoding="utf-8")
    assert all(solution(stage).strip() in engine for stage in range(1, 9))


def test_an_error_in_an_earlier_stage_names_it(site):
    site.open("Build", "stage-1")
    site.write("\n1 / 0")
    site.open("Build", "stage-2")
    expect(site["error"]).to_contain_text('"stage 1", line 2')
    site.open("Build", "stage-1")


def test_the_time_that_earlier_stages_take_does_not_add_up_to_the_limit(visit):
    drafts = {f"build/stage-{k}": {"code": "import time\ntime.sleep(1)"} for k in range(1, 8)}
    drafts["build/stage-8"] = {"code": "for k in range(3):\n    pass\nprint('ran')"}
    site = visit("", store(json.dumps(work_of("build", "stage-8", drafts))))
    expect(site["printed"]).to_have_text("ran")
    site["example"].select_option("stage-2")
    site.write("while True: pass")
    site["example"].select_option("stage-3")
    expect(site["error"]).to_contain_text("The loop on line 1 of stage 2 was still running")


def test_a_tick_stands_only_beside_a_stage_that_passes(visit):
    drafts = {f"build/stage-{k}": {"code": solved(k), "done": True} for k in range(1, 6)}
    drafts["build/stage-2"]["code"] = solved(2).replace("self.data * other.data", "0")
    site = visit("", store(json.dumps(work_of("build", "stage-3", drafts))))

    def expect_ticks(*numbers):
        ticked = site["example"].locator("option", has_text="✓")
        expect(ticked).to_have_text([re.compile(f"^Stage {k}") for k in numbers])

    expect_ticks(1, 3, 4, 5)  # stage 3 replaces the faulty method of stage 2
    site["example"].select_option("stage-2")
    expect_ticks(1)
    site.write(solved(2))
    site["example"].select_option("stage-5")
    expect_ticks(1, 2, 3, 4, 5)
    site["example"].select_option("stage-3")
    site.write("1 / 0")
    expect_ticks(1, 2)
    site["example"].select_option("stage-4")
    expect(site["error"]).to_contain_text("ZeroDivisionError")
    expect_ticks(1, 2)


@pytest.mark.parametrize("line", ['if check(require=["backward"]): pass', "check(1)", ""])
def test_a_stage_is_held_to_its_own_task_whatever_its_code_asks_for(site, line):
    """Work saved with an earlier release has the first of these lines."""
    site.open("Build", "stage-8")
    site.run(f"{solution(8).replace('-= rate', '+= rate')}\n{line}")
    expect(site["report"]).to_contain_text("learn moves the weights uphill")
    site.run(f"{solution(8)}\n{line}")
    expect(site["report"].locator("h2")).to_have_class("right")
