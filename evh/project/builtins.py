"""The built-in graders by name, and the digests of their code. None of them is run here."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from evh.project import syntax
from evh.project.code import Code

MODULES = {
    "exact": "text",
    "normalized": "text",
    "contains": "text",
    "regex": "text",
    "token_overlap": "text",
    "number": "numeric",
    "choice": "choices",
    "json_fields": "structured",
    "efficiency": "speed",
    "cosine": "similarity",
    "answer_correctness": "similarity",
    "faithfulness": "judged",
    "relevance": "judged",
    "context_recall": "judged",
    "criterion": "judged",
}
"""Each grader's module under evh.graders."""
_EVH = Path(__file__).resolve().parent.parent


def modules_used_by(code: Code) -> set[str]:
    """The graders' modules that project code may call. When in doubt, all of them."""
    named = {
        ".".join(dotted.split(".")[:3]) for dotted in code.outside if dotted.split(".")[0] == "evh"
    }
    graders = {
        dotted.removeprefix("evh.graders.") for dotted in named if dotted.startswith("evh.graders")
    }
    reached_by_attribute = "evh" in named and any(
        b"graders" in source for source in code.files.values()
    )
    if reached_by_attribute or not graders <= MODULES.keys():
        graders = set(MODULES)
    bridge = {"evalkit"} if any(dotted.startswith("evh.evalkit") for dotted in named) else set()
    return {f"graders.{MODULES[name]}" for name in graders} | bridge


def digests_of(modules: Iterable[str]) -> dict[str, str]:
    """Of these modules of evh, and of the graders' modules that they import."""
    found: dict[str, str] = {}
    pending = list(modules)
    while pending:
        if (name := pending.pop()) not in found:
            found[name], imported = _read(name)
            pending += imported
    return found


@cache
def _read(name: str) -> tuple[str, list[str]]:
    file = _EVH / f"{name.replace('.', '/')}.py"
    module = syntax.parse(file.read_bytes(), file.name)
    names = (dotted.split(".") for _, dotted in syntax.imports(module))
    imported = [f"graders.{parts[2]}" for parts in names if parts[:2] == ["evh", "graders"]]
    return syntax.syntax_digest(module)[:16], imported
