"""The table of built-in graders. None of them is imported or run here.

A version is part of the id of every scorer that can use the grader. Raise it when, and only when,
the grader's results change: `tests/grading/test_corpus.py` fails until you do.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Setting = Literal[
    "answer_field", "context_field", "efficiency_slo", "embeddings", "judge", "judge_required"
]


class Builtin(NamedTuple):
    home: str
    """The module under `evh` that defines it."""
    version: int
    settings: tuple[Setting, ...] = ("answer_field",)
    """The keys of a goal file that it uses. No other moves a scorer's id."""
    extra: tuple[str, str] | None = None
    """The extra of evh that it needs, and the package that this brings."""
    reads_messages: bool = False
    """Whether it takes the transcript, after the output."""
    reads_baseline: bool = False


_TIMED: tuple[Setting, ...] = ("answer_field", "efficiency_slo")
_EMBEDDED: tuple[Setting, ...] = ("answer_field", "embeddings")
_JUDGED: tuple[Setting, ...] = ("answer_field", "context_field", "judge")

GRADERS = {
    "exact": Builtin("graders.text", 1),
    "normalized": Builtin("graders.text", 2),
    "contains": Builtin("graders.text", 2),
    "regex": Builtin("graders.text", 2),
    "token_overlap": Builtin("graders.text", 2),
    "number": Builtin("graders.numeric", 2),
    "math": Builtin("graders.expressions", 1, extra=("math", "math_verify")),
    "choice": Builtin("graders.choices", 2),
    "json_fields": Builtin("graders.structured", 2),
    "tool_calls": Builtin("graders.calls", 1, reads_messages=True),
    "retrieval": Builtin("graders.rankings", 1),
    "efficiency": Builtin("graders.speed", 1, _TIMED),
    "cosine": Builtin("graders.similarity", 1, _EMBEDDED),
    "answer_correctness": Builtin("graders.similarity", 1, _EMBEDDED),
    "faithfulness": Builtin("graders.judged", 2, _JUDGED),
    "relevance": Builtin("graders.judged", 2, _JUDGED),
    "context_recall": Builtin("graders.judged", 2, _JUDGED),
    "criterion": Builtin("graders.judged", 2, _JUDGED),
    "preference": Builtin("graders.preferences", 1, ("answer_field", "judge"), reads_baseline=True),
}
"""What `builtin:NAME` and a rubric may name, and `evh.graders` exports."""

HELPERS = {
    "rating": Builtin("graders.ratings", 2, ("judge",)),
    "output_text": Builtin("project.goldens", 1, ()),
}
"""What else `evh.graders` exports that shapes a result."""

RUBRIC, EVALKIT = "rubric", "evalkit"
BUILTINS = {
    **GRADERS,
    **HELPERS,
    RUBRIC: Builtin("graders.rubric_total", 1),
    EVALKIT: Builtin("evalkit", 1, ("answer_field", "judge_required")),
}

# The first release put a digest of each grader's module into a scorer's id. Version 1 stands for
# those digests, so this table is never edited, and a later grader has no line in it.
_BASIS = {"graders.basis": "7551959d18e5b927"}
_RELEASED = {
    "exact normalized contains regex token_overlap": {"graders.text": "756226a98ae189c9"},
    "number": {"graders.numeric": "a3617587982cfd67"},
    "choice": {"graders.choices": "531df83e3fcccc11"},
    "json_fields": {"graders.structured": "2ab842d11d601ff6"},
    "efficiency": {"graders.speed": "2ec4d67434240588"},
    "cosine answer_correctness": {"graders.similarity": "60b37efed9fa94e0"},
    "faithfulness relevance context_recall criterion": {
        "graders.judged": "5845b3df5d0f8abd",
        "graders.ratings": "1753a9af8fdf884b",
    },
    RUBRIC: {"graders.weighing": "d22418ae3de9f5ca"},
    EVALKIT: {"evalkit": "ceac48f580bdd8ae"},
}


def released_digests(names: Iterable[str]) -> dict[str, str]:
    """What these built-ins put into a scorer's id in the first release."""
    wanted = set(names)
    digests: dict[str, str] = {}
    for group, modules in _RELEASED.items():
        if wanted.intersection(group.split()):
            digests |= modules | _BASIS
    return digests


def raised_versions(names: Iterable[str]) -> dict[str, int]:
    """Version 1 is left out, so that a new grader moves no id."""
    return {name: BUILTINS[name].version for name in sorted(names) if BUILTINS[name].version > 1}


def settings_used(names: Iterable[str]) -> set[Setting]:
    return {setting for name in names for setting in BUILTINS[name].settings}
