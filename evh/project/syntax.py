"""A digest of Python source that comments, formatting and the Python version do not move.

`ast.dump`, `ast.unparse`, tokens and bytecode all differ between versions. This walk does not:
it sorts fields, omits those that are None or empty, and tags each literal with its type.
"""

import ast
import warnings
from collections.abc import Collection, Iterator

from blake3 import blake3

from evh.errors import EvhError

_SPELLING_ONLY = {"kind", "type_comment", "type_ignores"}


def parse(source: bytes, path: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, path)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line = f" line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        message = f"{path}{line} is not valid Python: {getattr(error, 'msg', error)}"
        raise EvhError("bad-python", message, f"edit {path}") from None


def syntax_digest(module: ast.Module) -> str:
    hasher = blake3()
    pending: list[object] = [module]
    while pending:  # No recursion: a long sum is a very deep tree.
        node = pending.pop()
        if isinstance(node, ast.AST):
            fields = _fields(node)
            token = f"{type(node).__name__}({','.join(fields)})"
            pending += reversed(fields.values())
        elif isinstance(node, list):
            token = f"[{len(node)}]"
            pending += reversed(node)
        else:
            token = f"{type(node).__name__}:{hex(node) if type(node) is int else ascii(node)}"
        hasher.update(token.encode() + b"\n")
    return hasher.hexdigest()


def without(module: ast.Module, functions: Collection[str]) -> ast.Module:
    """The module less these top-level functions, unless the rest of it uses them."""
    rest = [node for node in module.body if _function_name(node) not in functions]
    named = {node.id for part in rest for node in ast.walk(part) if isinstance(node, ast.Name)}
    defined = {_function_name(node) for node in module.body}
    bound = {name for part in rest for name in _bound_names(part)}
    used = (named - bound) & defined & set(functions)
    return module if used else ast.Module(body=rest, type_ignores=[])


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


def _fields(node: ast.AST) -> dict[str, object]:
    fields = {
        name: getattr(node, name, None) for name in sorted(set(node._fields) - _SPELLING_ONLY)
    }
    if isinstance(node, ast.JoinedStr):
        fields["values"] = _merged_text(node.values)
    return {name: value for name, value in fields.items() if value is not None and value != []}


def _merged_text(parts: list[ast.expr]) -> list[object]:
    """Python 3.12 cuts the text of an f-string into other pieces than 3.11, some of them empty."""
    merged: list[object] = []
    for part in parts:
        if not isinstance(part, ast.Constant):
            merged.append(part)
        elif merged and isinstance(merged[-1], str):
            merged[-1] += str(part.value)
        elif part.value:
            merged.append(part.value)
    return merged


def _function_name(node: ast.AST) -> str | None:
    return node.name if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) else None


def _alias_name(node: ast.AST) -> str | None:
    return node.asname or node.name if isinstance(node, ast.alias) else None


def _is_assigned(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store)


def _bound_names(part: ast.AST) -> Iterator[str]:
    for node in ast.walk(part):
        if isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
