"""Which built-in graders a Python scorer can use, as far as its source shows."""

import ast
import re

from evh.project.builtins import EVALKIT, GRADERS, HELPERS
from evh.usercode import syntax
from evh.usercode.code import Code

_PACKAGE = "evh.graders"
_PACKAGE_IN_TEXT = re.compile(r"(?:evh\.)?graders\b(?! )")
_HIDES_NAMES = {"eval", "exec", "globals"}


def imported_builtins(code: Code) -> set[str]:
    """Those that its imports reach: all graders, unless it imports each one by name."""
    named = {".".join(each.split(".")[:3]) for each in code.outside if each.split(".")[0] == "evh"}
    graders = {each.removeprefix(f"{_PACKAGE}.") for each in named if each.startswith(_PACKAGE)}
    by_attribute = "evh" in named and any(b"graders" in source for source in code.files.values())
    if by_attribute or not graders <= GRADERS.keys():
        graders = set(GRADERS)
    return graders | ({EVALKIT} if any(each.startswith("evh.evalkit") for each in named) else set())


def called_builtins(code: Code) -> set[str]:
    """Those that it names. Where it could reach one unnamed, as by `getattr`, all of them."""
    imported = imported_builtins(code)
    bridge, exported = imported & {EVALKIT}, {*GRADERS, *HELPERS}
    sources = {path: source for path, source in code.files.items() if path.endswith(".py")}
    if imported == bridge and not any(_PACKAGE.encode() in each for each in sources.values()):
        return bridge
    nodes = [node for path, each in sources.items() for node in ast.walk(syntax.parse(each, path))]
    names = _names_taken(nodes)
    is_certain = names is not None and names <= {*exported, "NoEvidence"}
    return bridge | (exported.intersection(names or ()) if is_certain else exported)


def _names_taken(nodes: list[ast.AST]) -> set[str] | None:
    """What is taken from the package, in all files together. None where that cannot be told."""
    aliases = _aliases(nodes)
    attributes = {node.value: node.attr for node in nodes if isinstance(node, ast.Attribute)}
    names: set[str] = set()
    for node in nodes:
        match node:
            case ast.ImportFrom(module=str(module)) if module == _PACKAGE:
                names.update(each.name for each in node.names)
            case ast.ImportFrom(module=str(name)) | ast.alias(name=name) if name.startswith(
                f"{_PACKAGE}."
            ):
                return None
            case ast.Name(id=name) | ast.Attribute(attr=name) if name in aliases:
                if node not in attributes:
                    return None
                names.add(attributes[node])
            case ast.Name(id=name) if name in _HIDES_NAMES:
                return None
            case ast.Constant(value=str(text)) if _PACKAGE_IN_TEXT.match(text):
                return None
    return names


def _aliases(nodes: list[ast.AST]) -> set[str]:
    """The package's names. One file may import it from another, under yet another name."""
    renames = [
        (node.name.rpartition(".")[2], node.asname)
        for node in nodes
        if isinstance(node, ast.alias) and node.asname
    ]
    aliases = {"graders"}
    while more := {new for old, new in renames if old in aliases} - aliases:
        aliases |= more
    return aliases
