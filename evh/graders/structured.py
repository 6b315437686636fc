"""The grader of JSON objects."""

import re
from collections.abc import Iterator, Sequence, Set
from typing import Any

from evh.graders.context import Context, NoEvidence, grader, has_only_golden
from evh.graders.json_objects import Found, objects_in, parse_object
from evh.graders.reasoning import without_reasoning
from evh.phrases import listed
from evh.project.goldens import output_text
from evh.project.items import Item
from evh.records.ids import canonical

_LONGEST_LEAD = 120
_FENCE = re.compile(r"```[ \w]*+\s*+\Z")
_SENTENCE_END = re.compile(r"[\n}]|(?<!e\.g)[.!?] ")
_FINAL = re.compile(
    r"\bfinal(?:[ _-](?:answer|output|json|result|object|response|version)|\W*\Z)|<answer>", re.I
)
_CORRECTION = re.compile(r"\b(?:actually|wait|correct(?:ed|ion)|revised|should be)\b", re.I)
_ANSWER = re.compile(r"\b(?:answer|output|result)(?: is)?\W*\Z", re.I)
_NOT_MEANT = re.compile(
    r"\b(?:example|e\.g|draft|template|looks? like|would be|answer format|wrong|incorrect)\b", re.I
)


@grader
def json_fields(context: Context, item: Item, output: Any, *, fields: Sequence[str] = ()) -> float:
    """The share of the expected object's fields that the answer has, with the same value.

    `fields` narrows that to some names, in which dots reach inside objects.
    """
    names = [fields] if isinstance(fields, str) else fields
    wanted = {
        path: value
        for path, value in _leaves(_object(context.expected(item)) or {})
        if not names or any(f"{'.'.join(path)}.".startswith(f"{name}.") for name in names)
    }
    if not wanted:
        reason = "the item's `expected` has no field to compare; builtin:exact compares any value"
        raise NoEvidence("bad_expected", reason)
    answer = context.answer(output)
    if isinstance(answer, dict) and has_only_golden(item):
        answer = output_text(answer)
    given = _object(answer, {path[0] for path in wanted})
    if given is None:
        return context.unreadable()
    wrong = [path for path, value in wanted.items() if not (given and _is_at(given, path, value))]
    if wrong:
        context.explain(f"wrong or absent: {listed(map('.'.join, wrong), 10)}")
    return (len(wanted) - len(wrong)) / len(wanted)


def _object(value: Any, keys: Set[str] = frozenset()) -> dict[str, Any] | None:
    """The value itself, or the object in its text that is likeliest to be the answer."""
    if not isinstance(value, str):
        return value if isinstance(value, dict) else None
    if (whole := parse_object(value)) is not None:
        return whole
    text = without_reasoning(value)
    found = max(objects_in(text), key=lambda each: _rank(each, text, keys), default=None)
    return found.value if found else None


def _rank(found: Found, text: str, keys: Set[str]) -> tuple[int, ...]:
    """The last that is called final goes first. Without one, the expected `keys` count most."""
    before, fences = _FENCE.subn("", text[max(0, found.start - _LONGEST_LEAD) : found.start])
    lead = _SENTENCE_END.split(before.rstrip())[-1]
    has_keys, is_meant = not keys.isdisjoint(found.value), not _NOT_MEANT.search(lead)
    if is_meant and (_FINAL.search(lead) or (has_keys and _CORRECTION.search(lead))):
        return True, found.end
    return False, has_keys, is_meant, bool(fences or _ANSWER.search(lead)), found.end


def _is_at(given: Any, path: tuple[str, ...], wanted: bytes) -> bool:
    """A field that is left out counts as null."""
    for key in path:
        given = given.get(key) if isinstance(given, dict) else None
    try:
        return canonical(given) == wanted
    except (UnicodeEncodeError, RecursionError):  # No label holds half a character, or is so deep.
        return False


def _leaves(value: dict[str, Any], *above: str) -> Iterator[tuple[tuple[str, ...], bytes]]:
    for key, inner in value.items():
        if isinstance(inner, dict) and inner:
            yield from _leaves(inner, *above, key)
        else:
            yield (*above, key), canonical(inner)
