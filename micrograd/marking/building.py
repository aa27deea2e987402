"""Running a file's statements as Python would, to get its class."""

import ast
import builtins
import sys
from collections.abc import Coroutine
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from itertools import count, groupby
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import micrograd
from micrograd.graph.readers.bounds import FAILURES, Stopped
from micrograd.marking.source import Problem, Source, describe
from micrograd.marking.statements import Statement, could_change

Namespace = dict[str, Any]
MOST_LINES = 1_000_000  # run by one statement; unlike a time limit, this is the same anywhere


class SilentShell:
    """In place of IPython, for a line such as `!pip install x` inside a statement that is run."""

    def __getattr__(self, name: str) -> Any:
        return lambda *arguments: None


class Builder(Loader):
    """Runs the file. It is also its importer, so the student's other files get the same module."""

    def __init__(self, source: Source, name: str) -> None:
        self.path, self.statements, self.name = source.path, source.statements, name
        self.cls: type | None = None
        self.remarks = [f"Could not read {why}" for _, why, _ in source.unreadable]
        self.undefined: dict[str, str] = {}  # the names that a failed import left unbound, and why

        dots = [len(x) - len(x.lstrip(".")) for s in self.statements for x in s.modules()]
        self.home, packages = self.path.parent, list[Path]()
        for folder in self.path.parents[:-1]:
            if not (folder / "__init__.py").exists() and len(packages) >= max(dots, default=0):
                break
            packages, self.home = [folder, *packages], folder.parent
        self.folders = [Path.cwd(), self.path.parent, self.home]
        self.is_notebook = self.path.suffix.lower() == ".ipynb"
        runnable = [s for s in self.statements if self.is_notebook or not _is_main_block(s.tree)]
        self.chosen = could_change(name, runnable, self._is_theirs, bool(packages))
        words = [x.replace(".", "_") for x in (*(p.name for p in packages), self.path.stem)]
        if words[0] in sys.stdlib_module_names:
            words[0] = "submission"
        self.modules = {".".join(words[:k]): x for k, x in enumerate([*packages, self.path], 1)}

    def _is_theirs(self, module: str) -> bool:
        top = module.partition(".")[0]
        return any((x / f"{top}.py").exists() or (x / top).is_dir() for x in self.folders)

    def build(self) -> type:
        sys.path += map(str, self.folders)
        if self.is_notebook:
            sys.modules["__main__"] = ModuleType("__main__")
            self.exec_module(sys.modules["__main__"])
        else:
            self._import()
        if self.cls is None:
            why = " ".join(self.remarks) or "Importing the file does not make such a class."
            raise Problem(f"{self.name} could not be defined. {why}")
        return self.cls

    def _import(self) -> None:
        ours = {k: x for k, x in sys.modules.items() if k.partition(".")[0] == "micrograd"}
        if len(self.modules) > 1 and "micrograd" in self.modules:  # they named theirs micrograd
            for name in ours:
                del sys.modules[name]
        elif "micrograd" in self.modules:
            self.modules = {"submission": self.path}
        sys.meta_path.insert(0, self)
        try:
            import_module([*self.modules][-1])
        except Exception as error:
            self.remarks.append(f"Its package failed to load: {describe(error)}.")
        sys.modules.update(ours)

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if (path := self.modules.get(name)) is None:
            return None
        if path == self.path:
            return spec_from_file_location(name, path, loader=self, submodule_search_locations=None)
        if (path / "__init__.py").exists():
            return spec_from_file_location(name, path / "__init__.py")
        spec = ModuleSpec(name, None)
        spec.submodule_search_locations = [str(path)]
        return spec

    def exec_module(self, module: ModuleType) -> None:
        namespace = vars(module)
        namespace["get_ipython"] = SilentShell
        if not self.is_notebook:
            sys.modules.setdefault(self.path.stem, module)
        for statement in filter(self.chosen.__contains__, self.statements):
            before = vars(builtins) | namespace
            defines = any(x.name == self.name for x in statement.classes)
            try:
                self._run(statement, namespace)
            except FAILURES as error:
                self.remarks.append(f"Could not finish {statement}: {describe(error)}.")
                if statement.imports:
                    self.undefined |= dict.fromkeys(statement.binds, self.remarks[-1])
                if defines and namespace.get(self.name) is before.get(self.name):
                    self.cls = None  # an older definition is not the one that was handed in
                    continue
            if self.cls:
                self._undo_reuse(statement, before, namespace)
            made = namespace.get(self.name)
            is_new = made is not before.get(self.name) and (defines or not statement.imports)
            if is_new and isinstance(made, type) and not _is_ours(made):
                self.cls = made

    def _undo_reuse(self, statement: Statement, before: Namespace, now: Namespace) -> None:
        """A later `log = []` or `from micrograd import *` is not meant as a change to the class."""
        for name, old in before.items():
            new = now.get(name, old)
            imported = name == self.name and statement.imports and not statement.classes
            replaced = imported or not _is_code(new) or _is_ours(new)
            if new is not old and _is_code(old) and replaced:
                now[name] = old
                self.remarks.append(f"The class keeps the {name} from before {statement}.")

    def _run(self, statement: Statement, namespace: Namespace) -> None:
        places, home, lines = {s.place for s in self.statements}, str(self.home), count()

        def count_lines(frame: FrameType, *_: Any) -> Any:
            file = frame.f_code.co_filename
            is_library = file.startswith(sys.base_prefix) or "site-packages" in file
            if file not in places and (is_library or not file.startswith(home)):
                return None
            if next(lines) > MOST_LINES:
                raise Stopped(f"after {MOST_LINES:,} lines")
            return count_lines

        sys.settrace(count_lines)
        try:
            if isinstance(result := eval(statement.code, namespace), Coroutine):
                import_module("asyncio").run(result)
        finally:
            sys.settrace(None)

    def left_out(self) -> list[str]:
        """Each stretch of statements that was not run."""
        runs = groupby(self.statements, self.chosen.__contains__)
        stretches = [list(stretch) for was_run, stretch in runs if not was_run]
        return [" to ".join(dict.fromkeys([str(x[0]), str(x[-1])])) for x in stretches]


def _is_main_block(tree: ast.stmt) -> bool:
    """True for a script's main block, which an import would not run."""
    is_plain_if = isinstance(tree, ast.If) and not tree.orelse
    return is_plain_if and ast.unparse(tree).startswith("if __name__ == '__main__':")


def _is_code(thing: object) -> bool:
    return callable(thing) or isinstance(thing, ModuleType)


def _is_ours(thing: object) -> bool:
    return any(thing is x for x in vars(micrograd).values())
