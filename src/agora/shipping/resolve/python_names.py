"""The names that each scope of a Python file defines."""

import ast
from collections.abc import Iterator

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def scopes(text: str) -> Iterator[list[str]]:
    """Yield the names of each block, signature, call and dict."""
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.arguments():
                parameters = [*node.posonlyargs, *node.args, *node.kwonlyargs]
                yield [one.arg for one in (*parameters, node.vararg, node.kwarg) if one]
            case ast.Call():
                yield [keyword.arg for keyword in node.keywords if keyword.arg]
            case ast.Dict():
                yield [ast.dump(key) for key in node.keys if key]
            case ast.Module() | ast.ClassDef():
                yield [name for statement in node.body for name in defined_by(statement)]
            case ast.stmt() | ast.ExceptHandler() | ast.match_case():
                for field in ("body", "orelse", "finalbody"):
                    yield from local_scopes(getattr(node, field, []))
        if isinstance(node, ast.Try):
            yield [f"except {ast.dump(one.type)}" for one in node.handlers if one.type]


def defined_by(statement: ast.stmt) -> list[str]:
    """List the names that a statement defines or assigns to."""
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [statement.name] if statement.name != "_" else []
        case ast.Assign(targets=targets):
            pass
        case ast.AnnAssign(target=target):
            targets = [target]
        case _:
            return []
    names = [ast.unparse(one) for one in targets if not isinstance(one, ast.Tuple | ast.List)]
    return [name for name in names if name != "_"]


def local_scopes(block: list[ast.stmt]) -> Iterator[list[str]]:
    """Yield a block's definitions, and twice each variable that is set again before it is read."""
    if len(block) < 2:
        return
    yield [name for one in block if isinstance(one, DEFINITIONS) for name in defined_by(one)]
    unread: set[str] = set()
    for statement in block:
        if unread:
            unread -= names_read(statement)
        if not isinstance(statement, DEFINITIONS):
            names = defined_by(statement)
            yield from ([name, name] for name in names if name in unread)
            unread.update(names)


def names_read(statement: ast.stmt) -> set[str]:
    return {
        node.id if isinstance(node, ast.Name) else ast.unparse(node)
        for node in ast.walk(statement)
        if isinstance(node, ast.Name | ast.Attribute | ast.Subscript)
        and isinstance(node.ctx, ast.Load)
    }
