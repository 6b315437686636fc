"""The grader of JSON objects."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from evh.graders.context import Context, NoEvidence, grader, has_only_golden
from evh.project.goldens import output_text
from evh.project.items import Item
from evh.records.ids import canonical

_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL)


@grader
def json_fields(context: Context, item: Item, output: Any, *, fields: Sequence[str] = ()) -> float:
    """The share of the expected object's fields that the answer has, with the same value.

    `fields` narrows that to some names, in which dots reach inside objects.
    """
    names = [fields] if isinstance(fields, str) else fields
    wanted = {
        path: value
        for path, value in _leaves(_object(context.expected(item)))
        if not names or any(f"{'.'.join(path)}.".startswith(f"{name}.") for name in names)
    }
    if not wanted:
        raise NoEvidence("bad_expected", "the item's `expected` has no field to compare")
    answer = _object(context.answer(output))
    if not answer:
        return 0
    given = dict(_leaves(_object(output_text(answer)) if has_only_golden(item) else answer))
    return sum(given.get(path, b"null") == value for path, value in wanted.items()) / len(wanted)


def _object(value: Any) -> dict[str, Any]:
    """Empty where the value is no object, nor the text of one."""
    if isinstance(value, str):
        fenced = None if value.lstrip().startswith("{") else _FENCED.search(value)
        try:
            value = json.loads(fenced[1] if fenced else value)
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def _leaves(value: dict[str, Any], *above: str) -> Iterator[tuple[tuple[str, ...], bytes]]:
    for key, inner in value.items():
        if isinstance(inner, dict) and inner:
            yield from _leaves(inner, *above, key)
        else:
            yield (*above, key), canonical(inner)
