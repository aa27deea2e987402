"""Sphinx's settings, and the few places where the site differs from the files on GitHub."""

import re

from sphinx.application import Sphinx

project = html_title = "micrograd-lab"
extensions = ["myst_nb", "sphinx.ext.githubpages"]
source_suffix = {".md": "myst-nb", ".ipynb": "myst-nb", ".py": "myst-nb"}
myst_heading_anchors = 4
smartquotes = False  # it would turn an option's -- into a dash
nb_execution_mode = "off"
nb_merge_streams = True
nb_render_image_options = {"alt": "The picture that the code above draws"}

html_theme = "furo"
pygments_dark_style = "github-dark"  # the default underlines names, which hides their underscores
html_theme_options: dict[str, object] = {"top_of_page_buttons": []}
html_sidebars = {
    "**": [
        f"sidebar/{part}.html"
        for part in ("brand", "search", "scroll-start", "playground", "navigation", "scroll-end")
    ]
}
templates_path = ["templates"]
html_static_path = ["static"]
html_css_files = ["site.css"]
html_js_files = [("site.js", {"defer": "defer"})]
html_favicon = "static/icon.svg"
html_sourcelink_suffix = ""  # a lesson's source is its download
html_show_copyright = html_use_index = False

SOURCE_PAGE = """---
orphan: true  # any file that a page links to is shown, though the menu lists only the core
---
# `{page}.py`

````{{code-block}} python
:linenos:

{code}````
"""
PLAYER_PICTURE = re.compile(r"!\[.*\]\(\S*images/player\.png\)")
BUILD_VIEW_LINK = re.compile(r"\[Build view\]\(\.\./docs/playground\.md(#build)?\)")


def adapt(app: Sphinx, page: str, source: list[str]) -> None:
    live_player = f"```{{raw}} html\n:file: {'../' * page.count('/')}player.html\n```"
    source[0] = PLAYER_PICTURE.sub(live_player, source[0])
    if page.startswith("micrograd/"):
        source[0] = SOURCE_PAGE.format(page=page, code=source[0])
    if page.startswith("notebooks/"):  # here a lesson can open the view itself, not its manual
        live_view = "<a href='../playground/index.html#build'>Build view</a>"
        source[0] = BUILD_VIEW_LINK.sub(live_view, source[0])


def setup(app: Sphinx) -> None:
    app.connect("source-read", adapt)
