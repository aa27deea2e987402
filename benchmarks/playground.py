"""The playground's size and speed in Chromium: python benchmarks/playground.py

Build the site first: `npm install` and `npm run build` in playground/. The host here compresses
nothing, so the sizes are those of the worst host. Each latency runs from the input event in the
page to the frame after the one that painted the player's new numbers.
"""

import shutil
import statistics
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

DIST = Path(__file__).parents[1] / "playground" / "dist"
REPEATS, TRAINING_SECONDS = 15, 5

FIFTEEN_NODES = """\
from micrograd import Value, backprop
x1, x2 = Value(2.0, label="x1"), Value(0.5, label="x2")
w1, w2 = Value(-0.3, label="w1"), Value(1.0, label="w2")
b, t = Value(0.2, label="b"), Value(1.0, label="t")
y = (x1 * w1 + x2 * w2 + b).tanh()
loss = ((y - t) ** 2).sqrt()
backprop(loss)
"""
MODEL = "from micrograd import nn\nmodel = nn.MLP(2, [16, 16, 1])"

NOW = "performance.timeOrigin + performance.now()"
NOTE_INPUT = f"""for (const type of ["beforeinput", "input"])
    addEventListener(type, () => (window.inputAt ??= {NOW}), true)"""
AWAIT_PAINT = f"""() => {{ window.painted = new Promise((done) => addEventListener("message",
    () => requestAnimationFrame(() => setTimeout(() => done({NOW}))), {{ once: true }})) }}"""
WATCH_TRAINING = """async (seconds) => {
    const steps = () => Number(document.getElementById("steps").textContent.replaceAll(",", ""));
    const [first, start] = [steps(), performance.now()];
    let [last, longest, seen] = [start, 0, new Set()];
    while (last - start < 1000 * seconds) {
        await new Promise(requestAnimationFrame);
        longest = Math.max(longest, performance.now() - last);
        last = performance.now();
        seen.add(steps());
    }
    return [(steps() - first) / seconds, seen.size / seconds, longest];
}"""

sent = {}


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        sent[self.path] = (DIST / (self.path[1:] or "index.html")).stat().st_size


def row(what, figure, target=""):
    print(f"| {what} | {figure} | {target} |", flush=True)


def write(page, code):
    page.get_by_role("textbox", name="Python code").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(code)


def latency(page, act):
    player = page.locator("#player").element_handle().content_frame()
    times = []
    for k in range(REPEATS):
        page.evaluate("window.inputAt = null")
        player.evaluate(AWAIT_PAINT)
        act(k)
        times.append(player.evaluate("window.painted") - page.evaluate("window.inputAt"))
        page.wait_for_timeout(100)
    return f"{statistics.median(times):.0f} ms, at worst {max(times):.0f}"


def loading(page, url):
    start = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.frame_locator("#player").get_by_role("button", name="Next").wait_for()
    row("Until the player works", f"{time.perf_counter() - start:.1f} s", "before Python")
    page.locator("#status", has_text="Ready").wait_for()
    row("Until Python is ready", f"{time.perf_counter() - start:.1f} s")
    row("Download until then", f"{sum(sent.values()) / 1e6:.2f} MB", "under 8 MB")


def graph_view(page):
    def edit(k):  # a longer title each time, so that no layout can be used again
        write(page, FIFTEEN_NODES.replace("loss", "loss" + "s" * (1 + k)))

    page.evaluate(NOTE_INPUT)
    write(page, FIFTEEN_NODES)
    expect(page.frame_locator("#player").locator(".box")).to_have_count(15)
    slider = page.get_by_role("slider", name="w1")
    row("A slider, 15 nodes", latency(page, lambda k: slider.fill(f"{k / 10:g}")), "150 ms")
    row("An edit, 15 nodes", latency(page, edit), "150 ms")

    write(page, "while True: pass")
    page.click("#run")
    expect(page.locator("#stop")).to_be_enabled()
    start = time.perf_counter()
    page.click("#stop")
    page.locator("#error", has_text="Stopped").wait_for()
    row("Stop", f"{time.perf_counter() - start:.2f} s", "1 s")
    page.locator("#status", has_text="Ready").wait_for()
    row("Until Python is ready again", f"{time.perf_counter() - start:.1f} s")


def train_view(page):
    before = sum(sent.values())
    page.click("#tab-train")
    write(page, MODEL)
    page.click("#run")
    expect(page.locator("#parameters")).to_have_text("337")
    row("Further download for Train", f"{(sum(sent.values()) - before) / 1e6:.2f} MB")
    for name in ("first", "next"):
        rate, pictures, longest = page.evaluate(WATCH_TRAINING, TRAINING_SECONDS)
        what = f"2-16-16-1, 100 points, Adam: the {name} {TRAINING_SECONDS} s"
        row(what, f"{rate:,.0f} steps and {pictures:.0f} pictures a second", "1,000 steps")
    row("The page's longest pause meanwhile", f"{longest:.0f} ms")


def main():
    if not DIST.exists():
        raise SystemExit(__doc__)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=DIST))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        print("| What | Measured | Target |\n| --- | --- | --- |")
        loading(page, f"http://127.0.0.1:{server.server_port}/")
        graph_view(page)
        train_view(page)


if __name__ == "__main__":
    main()
