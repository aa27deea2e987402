"""A plain static host, and the things that a visitor does on the page."""

import base64
import json
import re
import threading
import zlib
from contextlib import AbstractContextManager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PATIENCE = 120_000  # milliseconds; on a busy computer Python can take a minute to start
FOLDER = "/class/week-3/"
KEY = "micrograd-playground"  # of your own work, in localStorage
PASTE = """(editor, text) => {
    const event = new ClipboardEvent("paste", { clipboardData: new DataTransfer(), bubbles: true });
    event.clipboardData.setData("text/plain", text);
    editor.dispatchEvent(event);
}"""


def expect(locator):
    from playwright.sync_api import expect

    return expect(locator)


def link(view, example, **draft):
    """A fragment in format 1, made without the page's help."""
    return fragment(work_of(view, example, {f"{view}/{example}": draft}))


def store(text):
    """Saved work that is there before the page first loads."""
    script = f"if (self === top && location.host) localStorage[{KEY!r}] ??= {json.dumps(text)}"
    return lambda page: page.add_init_script(script)


def work_of(view, example, drafts):
    return {"format": 1, "view": view, "open": {view: example}, "drafts": drafts}


def fragment(work):
    packed = zlib.compress(json.dumps(work).encode(), wbits=-15)
    return "#share=" + base64.urlsafe_b64encode(packed).decode().rstrip("=")


class Host(AbstractContextManager):
    """Serves the site in a sub-folder, by default with no special headers, and notes each path."""

    def __init__(self, dist, headers=None, types=None):
        asked = self.asked = []

        class Handler(SimpleHTTPRequestHandler):
            extensions_map = SimpleHTTPRequestHandler.extensions_map | (types or {})

            def end_headers(self):
                for name, value in (headers or {}).items():
                    self.send_header(name, value)
                super().end_headers()

            def translate_path(self, path):
                asked.append(path)
                name = path.removeprefix(FOLDER) or "index.html"
                return str(dist / (Path(name).name if path.startswith(FOLDER) else "nothing"))

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = self.origin + FOLDER
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Profile(AbstractContextManager):
    def __init__(self, browser, host, width=1366, height=768):
        self._context = browser.new_context(viewport={"width": width, "height": height})
        self._context.set_default_timeout(PATIENCE)
        self._host, self._faults = host, []

    def visit(self, fragment="", prepare=lambda page: None, python=True):
        page = self._context.new_page()
        page.on("pageerror", lambda error: self._faults.append(error))
        if not python:  # which spares the seconds that it takes to start
            page.route("**/*.bin", lambda route: route.abort())
        prepare(page)
        page.goto(self._host.url + fragment)
        page.locator("#not-started").wait_for(state="detached")
        return Site(page, self._faults)

    def __exit__(self, *_):
        self._context.close()
        assert not self._faults, [fault.message for fault in self._faults]


class Site:
    def __init__(self, page, faults):
        self.page, self.faults = page, faults
        self.editor = page.get_by_role("textbox", name="Python code")
        self.player = page.frame_locator("#player")

    def __getitem__(self, element_id):
        return self.page.locator(f"#{element_id}")

    def ready(self):
        expect(self["status"]).to_have_text("Ready")
        return self

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def open(self, view, example):
        """The example as it came."""
        self.press(view)
        self["example"].select_option(example)
        if self["restore"].is_enabled():
            self.start_over()

    def start_over(self):
        self.press("Start over")
        self["agree"].press("Enter")  # a click here was once lost, for a reason not known
        expect(self["asking"]).to_be_hidden()

    def write(self, code):
        self.editor.focus()  # just after a scroll, a click can land on the player's frame
        self.page.keyboard.press("ControlOrMeta+a")
        self.editor.evaluate(PASTE, code)

    def run(self, code):
        self.write(code)
        self.press("Run")

    @property
    def code(self):
        return "\n".join(self.editor.locator(".cm-line").all_text_contents())

    @property
    def saved(self):
        return self.page.evaluate("localStorage.getItem('micrograd-playground')")

    def wait_until(self, condition):
        for _ in range(PATIENCE // 50):
            if found := condition():
                return found
            self.page.wait_for_timeout(50)
        raise AssertionError("It did not happen in time.")

    def place_of(self, part):
        """A run redraws the player, and a part that is replaced while measured has no place."""
        return self.wait_until(part.bounding_box)

    def wait_until_saved(self, text):
        """What one tab saves takes a moment to reach another."""
        self.wait_until(lambda: text in (self.saved or ""))

    def share(self, name=""):
        self.press("Share")
        self.page.get_by_label("Your name").fill(name)
        url = self["link"].input_value()
        self.press("Close")
        return url[url.index("#") :]

    def set_exercise(self, title, task):
        self.press("Share")
        self.page.get_by_label("Set it as an exercise").check()
        self["exercise-title"].fill(title)
        self["exercise-task"].fill(task)
        url = self["link"].input_value()
        self.press("Close")
        return url[url.index("#") :]

    def save_work(self, folder, button="Save all my work"):
        self.press("My work")
        path = self.download(button, folder)
        self.press("Close")
        return path

    def open_work(self, path):
        self.press("My work")
        with self.page.expect_file_chooser() as choosing:
            self.press("Open saved work")
        choosing.value.set_files(path)

    def download(self, button, folder):
        if downloads := getattr(self.page.context.browser, "downloads", None):
            # Playwright misses Firefox's event. The file is empty until its ".part" is whole.
            self.press(button)
            [path] = self.wait_until(
                lambda: [p for p in downloads.iterdir() if p.suffix != ".part" and p.stat().st_size]
            )
            return path.replace(folder / path.name)
        with self.page.expect_download() as started:
            self.press(button)
        path = folder / started.value.suggested_filename
        started.value.save_as(path)
        return path

    def box(self, name):
        """The box whose title is this name, or starts with it."""
        title = self.player.locator(".title", has_text=re.compile(f"^{re.escape(name)}( |$)"))
        return self.player.locator(".box").filter(has=title)

    def expect_number(self, name, role, number):
        """The player shows four digits."""
        slot = self.box(name).locator(f".slot.{role} text").first
        shown = f"{number:.4g}".replace("e-0", "e-")
        expect(slot).to_have_text(shown)

    def last_step(self):
        self.player.locator(".player").press("End")
