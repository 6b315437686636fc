"""What evh reads from Python source without running it: its digest, imports and names."""

import ast
import warnings
from collections.abc import Collection, Iterator

from evh import findings
from evh.errors import EvhError
from evh.records.ids import hash_bytes
from evh.usercode.syntax_tokens import tokens

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def parse(source: bytes, path: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, path)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line = f" line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        message = f"{path}{line} is not valid Python: {getattr(error, 'msg', error)}"
        raise EvhError(findings.BAD_PYTHON, message, f"edit {path}") from None


def syntax_digest(module: ast.Module) -> str:
    return hash_bytes("".join(f"{token}\n" for token in tokens(module)).encode())


def without(module: ast.Module, functions: Collection[str]) -> ast.Module:
    """The module less these top-level functions, unless the rest of it uses them."""
    rest = ast.Module([node for node in module.body if _function_name(node) not in functions], [])
    removed = {_function_name(node) for node in module.body} & set(functions)
    return module if removed & set(_globals_read(rest)) else rest


def defines(module: ast.Module, name: str) -> bool:
    """Whether the name is bound at the top level, as far as reading the code can tell."""
    pending: list[ast.AST] = list(module.body)
    while pending:
        node = pending.pop()
        if name in (_function_name(node), _alias_name(node)) or _is_assigned(node, name):
            return True
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            pending += ast.iter_child_nodes(node)
    return False


def imports(module: ast.Module) -> Iterator[tuple[int, str]]:
    """Each dotted name that may be imported, inside functions too, with its leading dots."""
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield node.level, ".".join(filter(None, (node.module, alias.name)))


def _function_name(node: ast.AST) -> str | None:
    return node.name if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) else None


def _alias_name(node: ast.AST) -> str | None:
    return node.asname or node.name if isinstance(node, ast.alias) else None


def _is_assigned(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store)


def _globals_read(module: ast.Module) -> Iterator[str]:
    """A local variable hides a global only inside its own function."""
    pending: list[tuple[ast.AST, frozenset[str]]] = [(module, frozenset())]
    while pending:
        node, hidden = pending.pop()
        if isinstance(node, _Function):
            hidden = hidden.union(_locals(node))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            yield from {node.id} - hidden
        pending += ((child, hidden) for child in ast.iter_child_nodes(node))


def _locals(function: ast.AST) -> Iterator[str]:
    pending = list(ast.iter_child_nodes(function))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif not isinstance(node, _Function):
            pending += ast.iter_child_nodes(node)
