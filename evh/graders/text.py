"""Graders that compare text."""

import re
import unicodedata
from collections import Counter
from typing import Any

from evh.graders.context import Context, NoEvidence, grader, has_only_golden
from evh.project.goldens import output_text
from evh.project.items import Item
from evh.records.ids import canonical

# A number keeps its sign and point: -5 is not 5, and 3.5 is not 3 5.
_TOKEN = re.compile(r"(?<!\w)-?\.?\d+(?:[.,]\d+)*(?!\w)|\w+|\S")
_MEANINGFUL = "#%/"


@grader
def exact(context: Context, item: Item, output: Any) -> bool:
    """Literal equality. Case, spaces and type all count."""
    expected, answer = context.expected(item), context.answer(output)
    return canonical(output_text(answer) if has_only_golden(item) else answer) == canonical(
        expected
    )


@grader
def normalized(context: Context, item: Item, output: Any) -> bool:
    """Equality apart from case, spacing, punctuation and Unicode form."""
    return _tokens(context.answer_text(output)) in _accepted_tokens(context, item)


@grader
def contains(context: Context, item: Item, output: Any, *, ignore_case: bool = False) -> bool:
    fold = str.casefold if ignore_case else str
    answer = fold(context.answer_text(output))
    return any(fold(expected) in answer for expected in context.accepted_texts(item))


@grader
def regex(context: Context, item: Item, output: Any, *, pattern: str | None = None) -> bool:
    """Whether the pattern, or else `expected` as one, is found.

    With a group named `answer`, the last match's group must equal `expected`, normalized.
    """
    answer = context.answer_text(output)
    if not pattern:
        return any(re.search(each, answer) for each in context.accepted_texts(item))
    if "answer" not in re.compile(pattern).groupindex:
        return re.search(pattern, answer) is not None
    found = [match["answer"] or "" for match in re.finditer(pattern, answer)]
    return _tokens(found[-1] if found else "") in _accepted_tokens(context, item)


@grader
def token_overlap(context: Context, item: Item, output: Any) -> float:
    """The F1 of the words that answer and `expected` share."""
    given = Counter(_tokens(context.answer_text(output)))
    return max(
        2 * (given & wanted).total() / (given.total() + wanted.total())
        for wanted in map(Counter, _accepted_tokens(context, item))
    )


def _tokens(text: str) -> list[str]:
    found = _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-"))
    return [
        token
        for token in found
        if token in _MEANINGFUL
        or not unicodedata.category(token[-1]).startswith("P")
        or len(token) > 1
    ]


def _accepted_tokens(context: Context, item: Item) -> list[list[str]]:
    if accepted := list(filter(None, map(_tokens, context.accepted_texts(item)))):
        return accepted
    raise NoEvidence("bad_expected", "the item's `expected` is only punctuation")
