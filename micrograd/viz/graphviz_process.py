"""Running Graphviz: the one inside the pygraphviz wheel, or else the system's.

Every layout is a call of `graphviz_process.run_graphviz`, looked up here each time. Where there
are no processes, as in a browser, assign another function to that name.
"""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

TIME_LIMIT = 60  # seconds
_CANNOT_LOAD = 3  # an exit status

# A process of its own can be timed out, and keeps Graphviz's warnings out of the notebook.
_PROGRAM = f"""
import sys
folder, format, engine = sys.argv[1:]
sys.path.insert(0, folder)
try:
    import pygraphviz
except ImportError as error:
    print(error, file=sys.stderr)
    sys.exit({_CANNOT_LOAD})
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=format, prog=engine))
"""
_INSTALL = """Or install Graphviz itself, so that its `dot` is on the PATH:
    Debian, Ubuntu:  sudo apt install graphviz
    macOS:           brew install graphviz
    Windows:         winget install Graphviz.Graphviz"""
_LIBRARIES = """On Linux it needs the glib and X11 libraries:
    sudo apt install libglib2.0-0 libx11-6 libxext6 libxrender1 libexpat1"""


def run_graphviz(source: str, format: str, engine: str = "dot") -> bytes:
    """Lay out DOT source and return the picture in `format`."""
    problem = "pygraphviz is not installed. Try: pip install pygraphviz"
    if (package := find_spec("pygraphviz")) and package.origin:
        folder = str(Path(package.origin).parents[1])  # it may have been added to sys.path
        done = _run([sys.executable, "-P", "-c", _PROGRAM, folder, format, engine], source.encode())
        if done.returncode != _CANNOT_LOAD:
            return _output(done)
        problem = f"pygraphviz does not load: {_complaint(done)}\n{_LIBRARIES}"
    if dot := shutil.which("dot"):
        return _output(_run([dot, f"-K{engine}", f"-T{format}"], source.encode()))
    raise ImportError(f"Pictures need Graphviz, and {problem}\n{_INSTALL}")


def _run(command: list[str], source: bytes) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(command, input=source, capture_output=True, timeout=TIME_LIMIT)
    except subprocess.TimeoutExpired:
        raise TimeoutError(
            f"Graphviz found no layout in {TIME_LIMIT} s. Fold the graph with model=your_model "
            "and fold='layers', or draw a part of it with near=some_value."
        ) from None


def _output(done: subprocess.CompletedProcess[bytes]) -> bytes:
    if done.returncode:
        raise RuntimeError(f"Graphviz failed:\n{_complaint(done)}")
    return done.stdout


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return done.stderr.decode(errors="replace").strip()
