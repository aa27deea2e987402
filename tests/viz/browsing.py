"""Working and reading a player in Playwright."""

import pytest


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


def every_frame(player):
    slider = player.get_by_role("slider")
    for at in range(int(slider.get_attribute("max")) + 1):
        slider.fill(str(at))
        yield at


# Steps through every frame with the quiz on and a sum open, noting whatever is out of sight.
SURVEY = """(host, screen) => {
  const $ = (selector) => host.shadowRoot.querySelector(selector);
  const within = (a, b) => a.left > b.left - 1 && a.right < b.right + 1
    && a.top > b.top - 1 && a.bottom < b.bottom + 1;
  const place = (selector) => $(selector).getBoundingClientRect();
  const view = document.querySelector(screen).getBoundingClientRect();
  const lost = [], sizes = [];
  for (let at = 0; at <= $(".slider").max; at++) {
    $(".slider").value = at;
    $(".slider").dispatchEvent(new Event("input"));
    const check = (parts, frame) => lost.push(...parts
      .filter((part) => $(part) && place(part).width && !within(place(part), frame))
      .map((part) => `${at} ${part}`));
    const words = [".next", ".heading", ".text", ".alert", ".prompt", ".reveal", ".sheet", ".card"];
    check(words, view);
    check(words, place(".player"));
    check([".ring", ".callout", ".gathered"], place(".stage"));
    if ($(".sheet").scrollWidth > $(".sheet").clientWidth) lost.push(`${at} columns`);
    sizes.push(13 * $("svg").getScreenCTM().a);
  }
  return [lost, Math.min(...sizes)];
}"""


def survey(player, screen="body"):
    """What any frame leaves outside the element `screen`, and the least size of graph text."""
    player.locator(".box").last.dispatch_event("click")
    if player.get_by_label("Quiz").is_visible():
        player.get_by_label("Quiz").check()
    return player.evaluate(SURVEY, screen)
