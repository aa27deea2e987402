"""A still picture in a notebook, whatever its viewer allows."""

import base64
import os
from html import escape
from pathlib import Path

from micrograd._shared.writing import write_whole

REMOVED = 'To keep the picture here, export with "Sanitize HTML output" unticked.'


class Picture(str):
    """SVG text that shows itself in a notebook."""

    description = "A computation graph"
    words = ""  # what it shows, for where no picture can

    def save(self, path: str | os.PathLike[str]) -> Path:
        return write(path, self.encode(), ".svg")

    def html(self, extra: str = "") -> str:
        """An <img>, because an untrusted notebook hides SVG output.

        nbconvert's sanitiser prints an <img> or a <script> as source, and drops `style` but not
        `class`. So that very change swaps the two parts: a class of JupyterLab's then hides the
        source, and the words appear.
        """
        return (
            '<div class="jp-LastModified-hidden" style="display:block">'
            f'<img alt="{escape(self.description)}" style="max-width:100%" '
            f'src="data:image/svg+xml;base64,{base64.b64encode(self.encode()).decode()}">'
            f'{extra}</div><div style="display:none">'
            f"<pre><code>{escape(self.words)}</code></pre>{REMOVED}</div>"
        )

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/html": self.html(), "image/svg+xml": str(self)}

    def __repr__(self) -> str:
        return "<SVG picture>"


def write(path: str | os.PathLike[str], contents: bytes, *suffixes: str) -> Path:
    target = Path(path)
    if suffixes and target.suffix.lower() not in suffixes:
        raise ValueError(f"Expected a file name that ends in {suffixes[0]}, got {target.name!r}.")
    target.parent.mkdir(parents=True, exist_ok=True)
    write_whole(target, contents)
    return target
