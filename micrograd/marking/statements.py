"""Choosing the statements that could change a class, so that most plots and training never run."""

import __future__

import ast
import builtins
import dis
import re
from collections.abc import Callable, Iterator

from micrograd.graph.engine_check.features import OPERATIONS
from micrograd.graph.readers.finding_style import SURELY_A_PASS, all_instructions

METHODS = {op.method for op in OPERATIONS} | {"backward"}
ONLY_LOOK = {"isinstance", "print", "issubclass", "check_engine", "check_stage"}
FIND_BY_NAME = {"exec", "eval", "globals", "locals"}
REACH_ANYTHING = {*FIND_BY_NAME, "setattr", "__import__", "importlib", "import_module"}
REACH_ANYTHING |= {"sys.path", "sys.modules", "sys.setrecursionlimit"}
NAME_OR_GLOBALS = r"\w+|globals\(\)"
ANYTHING = "*"  # in place of a name, where we cannot tell which; it is also what `import *` binds


class Statement:
    """One statement at the top level, and the global names that it touches."""

    def __init__(self, tree: ast.stmt, place: str) -> None:
        self.tree, self.place = tree, place
        module, flags = ast.Module([tree], []), ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        code = compile(module, place, "exec", flags, dont_inherit=True)
        # Annotations wait, as they do from Python 3.14 on, so `other: Value` is no error.
        self.code = compile(module, place, "exec", flags | __future__.annotations.compiler_flag)
        steps = list(all_instructions(code))
        self.reads = {x.argval for x in steps if x.opname in ("LOAD_NAME", "LOAD_GLOBAL")}
        self.binds = {x.argval for x in dis.get_instructions(code) if x.opname == "STORE_NAME"}
        self.binds |= {x.argval for x in steps if x.opname == "STORE_GLOBAL"}
        self.imports = [x for x in _outer(tree) if isinstance(x, ast.Import | ast.ImportFrom)]
        self.binds |= {alias.name for x in self.imports for alias in x.names} & {ANYTHING}
        self.classes = [x for x in _outer(tree) if isinstance(x, ast.ClassDef)]
        self.assigns_into = set(_assigned_into(tree)) & {*self.reads, ANYTHING}
        self.handles = set(_handled(tree)) & {*self.reads, ANYTHING}

    def __str__(self) -> str:
        return f"{self.place}, line {self.tree.lineno}"

    def modules(self) -> Iterator[str]:
        """The modules that it imports. A relative import starts with its dots."""
        for x in ast.walk(self.tree):
            if isinstance(x, ast.ImportFrom):
                yield "." * x.level + (x.module or "")
            elif isinstance(x, ast.Import):
                yield from (alias.name for alias in x.names)


def could_change(
    name: str, statements: list[Statement], is_theirs: Callable[[str], bool], in_a_package: bool
) -> set[Statement]:
    """The statements that make, alter or hand on the class or anything that it uses.

    `is_theirs` tells the student's own modules, which may do anything, from libraries.
    """
    own_imports = {s for s in statements if any(map(is_theirs, s.modules()))}
    imports = {s for s in statements if isinstance(s.tree, ast.Import | ast.ImportFrom)}
    variables = {x for s in set(statements) - (imports - own_imports) for x in s.binds}
    known = {x for s in statements for x in s.binds} | set(vars(builtins))
    parts = {name, ANYTHING}  # the names that the class, or a chosen statement, needs
    functions = {s.tree.name for s in statements if isinstance(s.tree, ast.FunctionDef)}
    parts |= {x for x in functions if x in METHODS or SURELY_A_PASS.fullmatch(x)}  # backward(y)
    if in_a_package:  # its other modules may import any of these
        parts |= functions | {x.name for s in statements for x in s.classes}
    tools: set[str] = set()  # names through which a part may be altered, even by a call
    chosen: set[Statement] = set()
    while True:
        before = len(parts), len(tools)
        for s in statements:
            alters = s.assigns_into | s.handles & {*variables, ANYTHING}
            by_star = ANYTHING in tools and s.reads - known
            is_tool = s in own_imports or alters & parts or s.reads & tools or by_star
            if is_tool or s.binds & parts:
                chosen.add(s)
                parts |= known if ANYTHING in s.handles and s.reads & FIND_BY_NAME else s.reads
                if is_tool or isinstance(s.tree, ast.Assign):
                    tools |= s.binds - {name}  # making a node does not change the class
        if before == (len(parts), len(tools)):
            return chosen


def _outer(tree: ast.AST) -> Iterator[ast.AST]:
    """All of the tree that is not inside a function or a class."""
    yield tree
    if not isinstance(tree, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        for child in ast.iter_child_nodes(tree):
            yield from _outer(child)


def _handled(tree: ast.AST) -> Iterator[str]:
    """The names that are used for more than a call, as Value is by `install(Value)`."""
    children = list(ast.iter_child_nodes(tree))
    if isinstance(tree, ast.Name):
        yield ANYTHING if tree.id in REACH_ANYTHING else tree.id
    elif isinstance(tree, ast.keyword) and ast.unparse(tree) == "names=globals()":
        return  # labels for one of our drawings
    elif isinstance(tree, ast.Attribute) and f"{_root(tree)}.{tree.attr}" in REACH_ANYTHING:
        yield ANYTHING
    elif isinstance(tree, ast.Call) and isinstance(tree.func, ast.Name):
        if tree.func.id in ONLY_LOOK:
            children = [x for x in tree.args if not re.fullmatch(NAME_OR_GLOBALS, ast.unparse(x))]
        elif tree.func.id == "map" and tree.args and isinstance(tree.args[0], ast.Name):
            children = [*tree.args[1:]]  # map only calls its first argument
        elif tree.func.id not in REACH_ANYTHING:
            children.remove(tree.func)
    annotations = getattr(tree, "annotation", None), getattr(tree, "returns", None)
    for child in children:
        if child not in annotations:
            yield from _handled(child)


def _assigned_into(tree: ast.AST) -> Iterator[str]:
    for x in ast.walk(tree):
        if isinstance(x, ast.Attribute | ast.Subscript) and not isinstance(x.ctx, ast.Load):
            sets_a_method = isinstance(x, ast.Attribute) and x.attr in METHODS
            yield ANYTHING if sets_a_method and _root(x) != "self" else _root(x)


def _root(tree: ast.expr) -> str:
    """`a`, of `a.b[c].d`"""
    while isinstance(tree, ast.Attribute | ast.Subscript):
        tree = tree.value
    return tree.id if isinstance(tree, ast.Name) else ANYTHING
