"""Picking out the statements that a class depends on, so that plots and training never run."""

import __future__

import ast
import builtins
import dis
from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import CodeType

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
ADDING = {"append", "extend", "insert", "register", "update"}  # methods that fill a table


@dataclass
class Statement:
    """One statement at the top level, and the global names that it touches."""

    tree: ast.stmt
    code: CodeType
    reads: set[str]
    binds: set[str]
    changes: set[str]  # as Value is changed by `Value.tanh = tanh`

    def defines(self, name: str) -> bool:
        """True for `class Value:`, and for `Value = decorated(Value)`."""
        rewraps = isinstance(self.tree, ast.Assign) and name in self.reads
        return name in self.binds and (rewraps or isinstance(self.tree, ast.ClassDef))


def statements_of(source: str, place: str) -> list[Statement]:
    found = []
    for whole in ast.parse(source, place).body:
        trees = [whole]
        if isinstance(whole, ast.Import):  # of `import math, torch`, one may be enough
            trees = [ast.copy_location(ast.Import([name]), whole) for name in whole.names]
        for tree in trees:
            flags = __future__.annotations.compiler_flag * ("import annotations" in source)
            code = compile(ast.Module([tree], []), place, "exec", flags, dont_inherit=True)
            binds = {x.argval for x in dis.get_instructions(code) if x.opname == "STORE_NAME"}
            binds |= {x.name for x in ast.walk(tree) if isinstance(x, ast.alias)} & {"*"}
            found.append(Statement(tree, code, set(_reads(code)), binds, set(_changes(tree))))
    return found


def needed_for(name: str, statements: list[Statement]) -> list[Statement]:
    """In their order. Past the class, a statement that reuses a name, as `log = []` may, and those
    that go on to fill it, are no concern of the class. A later `def` is."""
    end = 1 + max(k for k, s in enumerate(statements) if s.defines(name))
    statements, later = statements[:end], statements[end:]
    taken, reused = set(vars(builtins)), set[str]()
    for s in statements:  # None only holds a place
        is_none = isinstance(s.tree, ast.Assign) and ast.unparse(s.tree.value) == "None"
        taken = taken - s.binds if is_none else taken | s.binds - {"*"}
    for s in later:
        reused = reused - s.binds if isinstance(s.tree, DEFINITIONS) else reused | s.binds & taken
        statements.append(replace(s, binds=s.binds - reused, changes=s.changes - (reused - {name})))
    names, size = {name, "*", "sys"}, 0  # sys, for its path
    while len(names) > size:
        size = len(names)
        needed = [s for s in statements if names & (s.binds | s.changes)]
        names.update(*(s.reads for s in needed))
    return needed


def _reads(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _reads(instruction.argval)


def _changes(tree: ast.AST) -> Iterator[str]:
    if isinstance(tree, DEFINITIONS):  # a decorator may file it somewhere, as @add_to(Value) does
        decorators = (x for decorator in tree.decorator_list for x in ast.walk(decorator))
        yield from (x.id for x in decorators if isinstance(x, ast.Name) and x.id != "dataclass")
        return
    if isinstance(tree, ast.Attribute | ast.Subscript) and isinstance(tree.ctx, ast.Store):
        yield _root(tree)
    if isinstance(tree, ast.Expr) and isinstance(call := tree.value, ast.Call):
        if _root(call.func) == "setattr" and call.args:
            yield _root(call.args[0])
        elif isinstance(call.func, ast.Attribute) and call.func.attr in ADDING:
            yield _root(call.func)
    for child in ast.iter_child_nodes(tree):
        yield from _changes(child)


def _root(tree: ast.expr) -> str:
    """`a`, of `a.b[c].d`"""
    while isinstance(tree, ast.Attribute | ast.Subscript):
        tree = tree.value
    return tree.id if isinstance(tree, ast.Name) else ""
