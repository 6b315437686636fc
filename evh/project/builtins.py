"""The built-in graders by name, and the digests of their code. None of them is run here."""

from collections.abc import Iterable

from evh.usercode.code import Code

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
_RELEASED: dict[str, tuple[str, tuple[str, ...]]] = {
    "evalkit": ("ceac48f580bdd8ae", ("graders.basis",)),
    "graders.basis": ("7551959d18e5b927", ()),
    "graders.choices": ("531df83e3fcccc11", ("graders.basis",)),
    "graders.judged": ("5845b3df5d0f8abd", ("graders.basis", "graders.ratings")),
    "graders.numeric": ("a3617587982cfd67", ("graders.basis",)),
    "graders.ratings": ("1753a9af8fdf884b", ("graders.basis",)),
    "graders.similarity": ("60b37efed9fa94e0", ("graders.basis",)),
    "graders.speed": ("2ec4d67434240588", ("graders.basis",)),
    "graders.structured": ("2ab842d11d601ff6", ("graders.basis",)),
    "graders.text": ("756226a98ae189c9", ("graders.basis",)),
    "graders.weighing": ("d22418ae3de9f5ca", ("graders.basis",)),
}
"""Each module's digest and imports in the first release. Scorers' ids hold them: never edit it."""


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
            found[name], imported = _RELEASED[name]
            pending += imported
    return found
