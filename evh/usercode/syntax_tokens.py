"""A syntax tree as tokens that comments, formatting and the Python version do not move.

`ast.dump`, `ast.unparse`, `tokenize` and bytecode all differ between versions. This walk does
not: it sorts fields, omits those that are None or empty, and tags each literal with its type.
It needs only the standard library, so the tests can run it under any interpreter they find.
"""

import ast
from collections.abc import Iterator

_SPELLING_ONLY = {"kind", "type_comment", "type_ignores"}


def tokens(module: ast.Module) -> Iterator[str]:
    pending: list[object] = [module]
    while pending:  # No recursion: a long sum is a very deep tree.
        node = pending.pop()
        if isinstance(node, ast.AST):
            fields = _fields(node)
            yield f"{type(node).__name__}({','.join(fields)})"
            pending += reversed(fields.values())
        elif isinstance(node, list):
            yield f"[{len(node)}]"
            pending += reversed(node)
        else:  # Python refuses to write a very long integer in decimal.
            yield f"{type(node).__name__}:{hex(node) if type(node) is int else ascii(node)}"


def _fields(node: ast.AST) -> dict[str, object]:
    fields = {
        name: getattr(node, name, None) for name in sorted(set(node._fields) - _SPELLING_ONLY)
    }
    if not fields.get("is_lazy"):  # Every import has it from Python 3.15 on.
        fields.pop("is_lazy", None)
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
