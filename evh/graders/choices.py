"""The grader of multiple choice."""

import re
from typing import Any

from evh.graders.context import Context, NoEvidence, grader
from evh.project.items import Item

_ALONE = re.compile(r"\W*([A-Za-z])\W*")
# A bare A or I may be a word, so no lower-case word may follow it.
_LETTER = r"(?:\(([A-Za-z])\)|([B-HJ-Z])\b|([AI])\b(?!'| (?!(?:or|and|because|since)\b)[a-z]))"
_HEDGE = (
    r"\W*(?:or|and|/)(?: maybe| perhaps| possibly)?\W*[A-Z]\b"
    r"|, \(?[A-Z]\b\)?(?![)']| (?!or\b)[a-z])"
)
_DECLARED = re.compile(rf"(?i:answer)(?: is)?[\s:*]*(?i:option )?{_LETTER}({_HEDGE})?")
_MARKED = re.compile(r"\(([A-Z])\)|^\W{0,3}([A-Z])[.):](?:\s|$)", re.MULTILINE)


@grader
def choice(context: Context, item: Item, output: Any) -> bool:
    """Whether the answer picks the expected letter. One that hedges between letters picks none."""
    wanted = set(map(_picked, context.accepted_texts(item))) - {None}
    if not wanted:
        raise NoEvidence("bad_expected", "the item's `expected` is not a letter, such as B or (B)")
    return _picked(context.answer_text(output)) in wanted


def _picked(text: str) -> str | None:
    if alone := _ALONE.fullmatch(text):
        return alone[1].upper()
    if declared := _DECLARED.findall(text):
        *letter, hedge = declared[-1]
        return None if hedge else "".join(letter).upper()
    marked = {"".join(groups) for groups in _MARKED.findall(text)}
    return marked.pop() if len(marked) == 1 else None
