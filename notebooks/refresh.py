"""Run lessons in place and store their outputs: `python notebooks/refresh.py [notebook ...]`.

With no argument, it runs them all. A lesson that fails is left as it was.
"""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook,
        coalesce_streams=True,  # keeps only the last state of a progress bar
        record_timing=False,
        resources={"metadata": {"path": path.parent}},
    ).execute()
    for cell in notebook.cells:
        cell.metadata.pop("execution", None)
        for output in list(cell.get("outputs", [])):
            if output.get("name") == "stderr":  # it belongs to this machine, not to the lesson
                print(output.text, end="", file=sys.stderr)
                cell.outputs.remove(output)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or sorted(Path(__file__).parent.glob("*.ipynb"))):
        print(path.name, flush=True)
        refresh(path)
