"""Reading a script or a notebook as statements, and finding the engine's class among them."""

import ast
import json
import linecache
import re
import sys
import traceback
from collections.abc import Iterable
from importlib.util import decode_source
from itertools import takewhile
from pathlib import Path

from micrograd.marking.statements import METHODS, Statement

ENGINE_METHODS = {"__add__", "__mul__", "backward"}
HAS_ARITHMETIC = r"def +__(add|mul)__"


class Problem(Exception):
    """A file or an export cannot be checked. The message is for the teacher."""


def describe(error: BaseException) -> str:
    what = f"{type(error).__name__}: {getattr(error, 'msg', None) or error}".removesuffix(": ")
    frames = reversed(traceback.extract_tb(error.__traceback__))
    return what + their_line((frame.filename, frame.lineno) for frame in frames)


def their_line(frames: Iterable[tuple[str, object]]) -> str:
    """Words for the first of these files and lines that is not ours or a library's, if any."""
    not_theirs = (str(Path(__file__).parents[1]), sys.base_prefix, "<")
    for file, line in frames:
        if not (file.startswith(not_theirs) or "site-packages" in file):
            return f", in {Path(file).name}, line {line}"
    return ""


def read(path: Path) -> dict[str, str]:
    """The code in the file, by where it is: the whole of a script, or each cell of a notebook."""
    try:
        content = path.read_bytes()
        if path.suffix.lower() != ".ipynb":
            return {path.name: decode_source(content)}
        cells = enumerate(json.loads(content)["cells"], 1)
        return {f"cell {k}": "".join(x["source"]) for k, x in cells if x["cell_type"] == "code"}
    except OSError as error:
        raise Problem(f"{path.name}: {error.strerror}.") from None
    except (UnicodeError, SyntaxError):
        raise Problem("It is not text in UTF-8. Save it again in that encoding.") from None
    except (ValueError, LookupError, TypeError) as error:
        raise Problem(f"It is not a Jupyter notebook ({describe(error)}).") from None


def _methods(tree: ast.ClassDef) -> set[str]:
    return {x.name for x in tree.body if isinstance(x, ast.FunctionDef)} & METHODS


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.statements: list[Statement] = []
        self.unreadable: list[tuple[str, str, int]] = []  # code, error, count of statements before
        for place, code in read(path).items():
            start = len(self.statements)
            try:
                self._add(place, code)
            except (SyntaxError, ValueError) as error:  # a null byte raises ValueError
                del self.statements[start:]
                line = getattr(error, "lineno", None) or 1
                self.unreadable.append((code, f"{place}, line {line}: {describe(error)}", start))

    def _add(self, place: str, code: str) -> None:
        try:
            body = ast.parse(code, place).body
        except SyntaxError:
            from IPython.core.inputtransformer2 import TransformerManager

            blank_lines = code[: -len(code.lstrip())].count("\n")  # IPython would drop these
            code = "\n" * blank_lines + TransformerManager().transform_cell(code)
            body = ast.parse(code, place).body
        linecache.cache[place] = (len(code), None, code.splitlines(keepends=True), place)
        for tree in body:
            match tree:
                case ast.Import(names):  # of `import math, torch`, one may be enough
                    each = (ast.copy_location(ast.Import([name]), tree) for name in names)
                    self.statements += [Statement(x, place) for x in each]
                case ast.Expr(
                    ast.Call(ast.Attribute(_, "run_line_magic" | "run_cell_magic"), args)
                ):
                    self._add_magic(tree, place, *(str(getattr(x, "value", "")) for x in args))
                case _:
                    self.statements.append(Statement(tree, place))

    def _add_magic(self, tree: ast.stmt, place: str, magic: str, line: str, body: str = "") -> None:
        """Only a few of IPython's magics leave anything behind that a class could use."""
        script = re.search(r"[\w./-]+\.py\b", line)
        if magic in ("time", "capture", "prun") and (body or magic == "time"):
            code = "\n" * tree.lineno + body if body else "\n" * (tree.lineno - 1) + line
            self._add(f"{place} (%{magic} on line {tree.lineno})", code)
        elif magic in ("writefile", "file") and script:  # into our scratch folder, for an import
            mode = "a" if {"-a", "--append"} & set(line.split()) else "w"
            with open(name := Path(script[0]).name, mode, encoding="utf-8") as module:
                module.write(body)
            if re.search(HAS_ARITHMETIC, code := read(Path(name))[name]):
                self._add(name, code)  # an engine that is written to a file counts as a cell
        elif magic == "run" and script:
            written = Path(Path(script[0]).name)
            file = written if written.exists() else self.path.parent / script[0]
            self._add(file.name, read(file)[file.name])
        else:
            self.statements.append(Statement(tree, place))

    def engine_name(self, wanted: str) -> str:
        names = self._candidates(wanted)
        name = names[0] if names else ""
        for code, why, position in self.unreadable:  # give up if it is the class's last cell
            has_class = re.search(rf"^\s*class +{name}\b", code, re.MULTILINE)
            redefined = any(x.name == name for s in self.statements[position:] for x in s.classes)
            if (has_class or not self.statements) and not redefined:
                raise Problem(why)
        if not names:
            sought = wanted or "called Value, or with +, * or backward()"
            raise Problem(f"It defines no class {sought}.")
        if len(names) > 1:
            raise Problem(f"It defines {' and '.join(names)}. Choose one with --class.")
        return name

    def other_engines(self, name: str) -> list[str]:
        """The classes with a `+` or a `*` of their own that are defined after the one so named."""
        classes = [x for s in self.statements for x in s.classes]
        later = takewhile(lambda x: x.name != name, reversed(classes))
        return sorted({x.name for x in later if _methods(x) & {"__add__", "__mul__"}})

    def _candidates(self, wanted: str) -> list[str]:
        classes = [x for s in self.statements for x in s.classes]
        assigned = {x for s in self.statements if not s.imports for x in s.binds}
        if wanted:
            return [wanted] if wanted in assigned else []
        methods: dict[str, set[str]] = {}
        passed_over = set()  # a base that a subclass builds on, or a subclass that adds nothing
        for tree in classes:
            own = _methods(tree)
            bases = {ast.unparse(base) for base in tree.bases} & methods.keys()
            methods[tree.name] = own.union(*(methods[base] for base in bases))
            if any(methods[base] for base in bases) and tree.name not in bases:
                passed_over |= bases if own else {tree.name}
        scores = {k: len(x & ENGINE_METHODS) for k, x in methods.items() if k not in passed_over}
        best = max(scores.values(), default=0)
        if "Value" in methods or ("Value" in assigned and not best):
            return ["Value"]
        return [name for name in scores if scores[name] == best and (best or len(scores) == 1)]
