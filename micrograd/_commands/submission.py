"""The process that checks one file: it runs what the class needs, and writes a report as JSON."""

import ast
import builtins
import json
import linecache
import os
import re
import sys
import traceback
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

from micrograd._commands.statements import DEFINITIONS, Statement, needed_for, statements_of
from micrograd.graph.engine_check import check_engine

MAGIC = re.compile(  # %time, !pip or math.tanh?, with any lines that continue it
    r"^([ \t]*)(?:(?:[\w, ]+= *)?(?:%+[A-Za-z]|!(?!=)|\?)(?:.*\\\n)*.*|[\w.*]+\?+[ \t]*$)",
    re.MULTILINE,
)
ENGINE_METHODS = {"__add__", "__mul__", "backward"}


class Problem(Exception):
    """The file cannot be checked."""


def read(path: Path) -> dict[str, str]:
    """The code in the file, by where it is: the whole of a script, or each cell of a notebook."""
    try:
        content = path.read_bytes()
        if path.suffix.lower() != ".ipynb":
            return {path.name: decode_source(content)}
        cells = enumerate(json.loads(content)["cells"], 1)
        return {f"cell {k}": "".join(x["source"]) for k, x in cells if x["cell_type"] == "code"}
    except OSError as error:
        cause = "It is a folder: name the files in it" if path.is_dir() else error.strerror
        raise Problem(f"{cause}.") from None
    except (UnicodeError, SyntaxError):
        raise Problem("It is not text in UTF-8. Save it again in that encoding.") from None
    except (ValueError, LookupError, TypeError) as error:
        raise Problem(f"It is not a Jupyter notebook ({error!r}).") from None


def parse(place: str, source: str) -> list[Statement]:
    linecache.cache[place] = (len(source), None, source.splitlines(keepends=True), place)
    try:
        return statements_of(source, place)
    except SyntaxError:
        plain = MAGIC.sub(lambda magic: f"{magic[1]}pass" + "\n" * magic[0].count("\n"), source)
        return statements_of(plain, place)


def engine_names(statements: list[Statement], wanted: str) -> list[str]:
    """The classes that may be the engine, which should be only one."""
    methods: dict[str, set[str]] = {}
    for tree in (s.tree for s in statements if isinstance(s.tree, ast.ClassDef)):
        own = {x.name for x in tree.body if isinstance(x, ast.FunctionDef)} & ENGINE_METHODS
        inherited = (methods.get(ast.unparse(base), set()) for base in tree.bases)
        methods[tree.name] = own.union(*inherited)
    if wanted:
        return [wanted] * (wanted in methods)
    if "Value" in methods:
        return ["Value"]
    most = max(map(len, methods.values()), default=0)
    return [name for name in methods if len(methods[name]) == most and (most or len(methods) == 1)]


def load(path: Path, wanted: str) -> tuple[type, list[str]]:
    """The class, and a remark on each statement that it might have needed and that failed."""
    statements, broken = [], []
    for place, source in read(path).items():
        try:
            statements += parse(place, source)
        except (SyntaxError, ValueError) as error:  # the latter: a null byte
            message = f"{place}, line {getattr(error, 'lineno', None) or 1}: {_describe(error)}"
            broken.append((source, message, len(statements)))
    names = engine_names(statements, wanted)
    for source, message, position in broken:  # fatal, if it is the class's last definition
        is_class = re.search(rf"^class +{names[0] if names else ''}\b", source, re.MULTILINE)
        if (is_class or not statements) and not any(
            names[0] in s.binds for s in statements[position:] if names
        ):
            raise Problem(message)
    if not names:
        raise Problem(
            f"It defines no class {wanted or 'called Value, or with +, * or backward()'}."
        )
    if len(names) > 1:
        raise Problem(f"It defines {' and '.join(names)}. Choose one with --class.")
    cls, failures = define(names[0], needed_for(names[0], statements), path)
    return cls, [f"Skipped {x}" for x in (*(message for _, message, _ in broken), *failures)]


def define(name: str, statements: list[Statement], path: Path) -> tuple[type, list[str]]:
    """Run them. Nothing takes the class's name from it, nor, once it is whole, a name it uses."""
    module = sys.modules["submission"] = ModuleType("submission")
    module.__file__ = str(path)
    sys.path.append(str(path.parent))
    namespace, failures = vars(module), []
    last = [s for s in statements if s.defines(name)][-1]
    kept: dict[str, Any] = {}
    for statement in statements:
        try:
            exec(statement.code, namespace)
        except (Exception, SystemExit) as error:
            place = f"{statement.code.co_filename}, line {statement.tree.lineno}"
            failures.append(f"{place}: {_describe(error)}")
            if statement is last:
                kept = {}
                break
        else:
            if statement is last:
                kept = {k: x for k, x in (vars(builtins) | namespace).items() if x is not None}
            elif statement.defines(name) or isinstance(statement.tree, DEFINITIONS):
                kept |= {k: namespace[k] for k in statement.binds & {name, *kept}}
        namespace |= kept
    if not isinstance(cls := kept.get(name), type):
        raise Problem(f"{name} could not be defined. {'; '.join(failures)}")
    return cls, failures


def _describe(error: BaseException) -> str:
    return traceback.format_exception_only(error)[-1].strip()


def check(path: Path, name: str, require: list[str]) -> dict[str, Any]:
    try:
        cls, remarks = load(path, name)
        report = check_engine(cls, require)
    except Problem as problem:
        return {"problem": str(problem)}
    except Exception as error:
        return {"problem": f"The check could not go on: {_describe(error)}"}
    if not report.passed:
        report.remarks += remarks
    return {**report.as_dict(), "text": str(report)}


if __name__ == "__main__":
    file, answer, name, *require = sys.argv[1:]
    Path(answer).write_text(json.dumps(check(Path(file), name, require)), encoding="ascii")
    os._exit(0)  # without waiting for any thread that the file started
