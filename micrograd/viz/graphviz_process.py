"""Running the Graphviz that comes inside the pygraphviz wheel."""

import subprocess
import sys

TIME_LIMIT = 60  # seconds

# A process of its own can be timed out, and keeps Graphviz's warnings out of the notebook.
_PROGRAM = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog=sys.argv[2]))
"""


def run_graphviz(source: str, format: str, engine: str = "dot") -> bytes:
    """Lay out DOT source and return the picture in `format`."""
    command = [sys.executable, "-P", "-c", _PROGRAM, format, engine]
    try:
        done = subprocess.run(
            command, input=source.encode(), capture_output=True, timeout=TIME_LIMIT
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError(
            f"Graphviz found no layout in {TIME_LIMIT} s. Fold the graph with model=your_model "
            "and fold='layers', or draw a part of it with near=some_value."
        ) from None
    if done.returncode:
        raise RuntimeError(f"Graphviz failed:\n{done.stderr.decode(errors='replace')}")
    return done.stdout
