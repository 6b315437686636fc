"""Multiple-choice items whose choices were shuffled between runs."""

import re
from string import ascii_uppercase
from typing import Any

from msgspec.structs import replace

from evh.importers.results import Result

_LETTERS = r"[^\w\n]*+\b[A-Z]\b(?:(?:[, ]|\band\b)++\b[A-Z]\b(?! (?!and\b)[a-z]|'))*"
_MARKED = re.compile(rf"(?i:answer)[*_ ]*:\s*(?P<letters>{_LETTERS})")
_BARE = re.compile(rf"\s*+(?P<letters>{_LETTERS})\W*")
_LETTER = re.compile(r"\b[A-Z]\b")


def in_order_of(result: Result, item_input: Any) -> Result | None:
    """The result as if it had been given the item's order, or None if more than that differs.

    The letters of the label and of the answer are changed to match. A reply whose answer cannot
    be found keeps its imported scores, and is a gap to any other scorer.
    """
    letters = _new_letters(result.case.input, item_input)
    if letters is None:
        return None

    def relettered(text: str) -> str:
        return _LETTER.sub(lambda match: letters.get(match[0], match[0]), text)

    label = result.case.expected
    if isinstance(label, list):
        label = sorted(letters.get(str(each), str(each)) for each in label)
    elif isinstance(label, str) and _BARE.fullmatch(label):
        label = relettered(label)
    result = replace(result, case=replace(result.case, input=item_input, expected=label))
    reply = result.output if isinstance(result.output, str) else ""
    if answer := _BARE.fullmatch(reply) or _last_marked(reply):
        start, end = answer.span("letters")
        result.output = reply[:start] + relettered(reply[start:end]) + reply[end:]
    elif result.has_output and not result.error:
        result.error_code = "shuffled"
        result.error = "the reply is about another order of the choices, and marks no answer"
    return result


def _last_marked(reply: str) -> re.Match[str] | None:
    return next(reversed(list(_MARKED.finditer(reply))), None)


def _new_letters(given: Any, kept: Any) -> dict[str, str] | None:
    """For each letter of the given order, that of the same choice in the kept order."""
    if not (_has_choices(given) and _has_choices(kept)) or given == kept:
        return None
    if given | {"choices": sorted(given["choices"])} != kept | {"choices": sorted(kept["choices"])}:
        return None
    old, new = (sorted(zip(e["choices"], ascii_uppercase, strict=False)) for e in (given, kept))
    return {was: now for (_, was), (_, now) in zip(old, new, strict=True)}


def _has_choices(value: Any) -> bool:
    choices = value.get("choices") if isinstance(value, dict) else None
    if not isinstance(choices, list) or len(choices) > len(ascii_uppercase):
        return False
    return all(isinstance(each, str) for each in choices)
