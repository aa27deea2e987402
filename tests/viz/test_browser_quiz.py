"""The quiz: right work counts, and nothing is lost or given away."""

from html import escape

import pytest
from browsing import box, expect, press, shown
from viz_examples import diamond

from micrograd import Value, backprop

pytestmark = pytest.mark.browser


def first_question(player):
    player.locator(".jump").click()
    player.get_by_label("Quiz").check()
    press(player, "Next")
    return player.get_by_role("textbox")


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


def test_it_works_in_a_frame_that_forbids_forms(page, tmp_path):
    saved = backprop(Value(3, label="a") * Value(5, label="b")).save(tmp_path / "player.html")
    source = escape(saved.read_text(encoding="utf-8"))
    page.set_content(f'<iframe sandbox="allow-scripts" width=900 height=600 srcdoc="{source}">')
    player = page.frame_locator("iframe").locator(".micrograd-player")
    answer = first_question(player)
    answer.fill("5")
    press(player, "Check")
    expect(player.locator(".prompt")).to_contain_text("b.grad")
    answer.fill("3")
    answer.press("Enter")
    expect(player.locator(".feedback")).to_have_text("✓ Right: 3")
    assert (shown(player, "a"), shown(player, "b")) == (5, 3)


@pytest.mark.parametrize(
    ("x", "typed"), [(4.5, str(1 - 0.9998**2)), (4.5, "4,935e−4"), (18.5, "0")]
)
def test_work_done_from_the_screen_counts(play, x, typed):
    player = play(backprop(Value(x).tanh()))
    first_question(player).fill(typed)
    press(player, "Check")
    expect(player.locator(".feedback")).to_contain_text("Right")


def test_moving_on_neither_discards_an_answer_nor_reveals_one(play, page):
    page.clock.install()
    player = play(backprop(Value(3, label="a") * Value(5, label="b")))
    press(player, "Skip to backward")
    player.get_by_label("Quiz").check()
    player.locator(".next").dblclick()
    page.keyboard.type("4")
    for name in ("Next", "Play", "Previous", "Next"):
        press(player, name)
        page.clock.run_for(10_000)
    expect(player.get_by_label("What is a.grad")).to_have_value("4")
    assert shown(player, "a") is None

    player.locator(".reveal").dblclick()
    expect(player.get_by_label("What is b.grad")).to_have_value("")
    expect(player.locator(".feedback")).to_have_text("The answer: 5")
    page.keyboard.type("3")
    press(player, "Next")
    expect(player.locator(".feedback")).to_have_text("✓ Right: 3")


def test_a_replay_prints_no_answer_beside_its_question(play):
    a = Value(3, label="a")
    player = play(backprop(a * 7 + a * 11, mistake="overwrite"))
    player.get_by_label("Quiz").check()
    box(player, "a").click()
    press(player, "Go to the mistake")
    expect(player.get_by_role("textbox")).to_be_focused()
    for part in (".panel", ".card", ".stage svg .box >> nth=0"):
        assert "18" not in player.locator(part).text_content()
    press(player, "Reveal")
    expect(player.locator(".panel")).to_contain_text("18")
