"""The grader of JSON objects."""

from collections.abc import Iterator, Sequence, Set
from typing import Any

from evh.graders.context import Context, NoEvidence, grader, has_only_golden
from evh.graders.json_objects import objects_in, parse_object
from evh.graders.reasoning import without_reasoning
from evh.phrases import listed
from evh.project.goldens import output_text
from evh.project.items import Item
from evh.records.ids import canonical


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
    """The value itself, or the object in its text.

    Of several, one with some of the `keys` goes first, then one in a code fence, then the last.
    """
    if not isinstance(value, str):
        return value if isinstance(value, dict) else None
    if (whole := parse_object(value)) is not None:
        return whole
    found = max(
        objects_in(without_reasoning(value)),
        key=lambda each: (not keys.isdisjoint(each.value), each.is_fenced, each.end),
        default=None,
    )
    return found.value if found else None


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
