"""A view split by the values of a `meta` field. Slices describe; only the whole view decides."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from msgspec import json

from evh import findings
from evh.analysis.leaderboard import Leaderboard, leaderboard_of
from evh.analysis.overview import Goals, each_goal
from evh.analysis.reader import Reader
from evh.analysis.view import ArmSlice, Slice, View
from evh.errors import EvhError
from evh.phrases import hint
from evh.project.project import Project
from evh.records.ids import canonical

MOST_VALUES = 100
_MOST_VALUES_BY_DEFAULT = 12
_MOST_FIELDS_BY_DEFAULT = 6
_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?)")

Groups = dict[str, list[str]]
"""For each value of a field, the items that have it."""
Parts = dict[str | None, list[str]]
"""`Groups` in the order to show them in, and under None the items that lack the field."""


def goals_by(project: Project, only: str | None, fields: Sequence[str]) -> Goals:
    def sliced(reader: Reader) -> list[View]:
        leaderboard = leaderboard_of(reader)
        add_slices(leaderboard, fields)
        return [leaderboard.view]

    reply = Goals(*each_goal(project, only, sliced))
    refuse_unused(reply.goals, fields)
    return reply


def add_slices(leaderboard: Leaderboard, fields: Sequence[str] | None) -> None:
    """With `fields` None, it splits by the `meta` fields that have only a few values."""
    view, reader = leaderboard.view, leaderboard.reader
    if not fields and not reader.dataset_with_text(view.dataset):
        return
    items = leaderboard.matrix.inputs if view.arms else {}
    known = meta_groups(reader, view.dataset, items)
    if fields is None:
        few = (f for f, groups in known.items() if _is_worth_splitting(groups, len(items)))
        fields = list(few)[:_MOST_FIELDS_BY_DEFAULT]
    for field in dict.fromkeys(fields if view.arms else ()):
        try:
            parts = split(known, field, items, reader, view.dataset)
        except EvhError as error:
            view.notes.append(error.finding)
        else:
            view.slices += _slices(leaderboard, field, parts)


def split(
    known: Mapping[str, Groups], field: str, items: Collection[str], reader: Reader, dataset: str
) -> Parts:
    """The items by their value of one field. `known` is from `meta_groups`."""
    if field not in known:
        message = f"{reader.goal.name}: no item of {dataset} has the meta field {field!r}"
        fix = hint(field, known) if known else f"give the items of {dataset} a `meta`"
        raise EvhError(findings.UNKNOWN_FIELD, message, fix)
    if len(groups := known[field]) > MOST_VALUES:
        message = f"{reader.goal.name}: the meta field {field!r} has over {MOST_VALUES} values"
        raise EvhError(findings.TOO_MANY_SLICES, message, "split by a coarser field")
    parts: Parts = {value: groups[value] for value in sorted(groups, key=_natural)}
    grouped = set[str]().union(*groups.values())
    if rest := [item for item in items if item not in grouped]:
        parts[None] = rest
    return parts


def refuse_unused(views: Sequence[View], fields: Sequence[str]) -> None:
    """A field that splits only some of the goals is a note; one that splits none is a mistake."""
    used = {each.field for view in views for each in view.slices}
    notes = [
        n
        for v in views
        for n in v.notes
        if n.code in (findings.UNKNOWN_FIELD, findings.TOO_MANY_SLICES)
    ]
    for field in fields:
        about = [note for note in notes if f"meta field {field!r}" in note.message]
        if about and field not in used:
            raise EvhError.of(about[0])


def meta_values(meta: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each field and value as text. Dots reach inside objects, and a list is several values."""
    for key, value in meta.items():
        if isinstance(value, dict):
            yield from meta_values(value, f"{prefix}{key}.")
            continue
        values = value if isinstance(value, list) else [value]
        texts = (
            v if isinstance(v, str) else canonical(v).decode() for v in values if v is not None
        )
        yield from ((prefix + key, text) for text in dict.fromkeys(texts) if text)


def meta_groups(reader: Reader, name: str, items: Collection[str]) -> dict[str, Groups]:
    """The items for each `meta` field and value. A field with too many values is cut short."""
    known = defaultdict[str, Groups](lambda: defaultdict(list))
    redact = reader.project.redactor(reader.goal).value

    @lru_cache(maxsize=4096)  # Values repeat, and redacting is slow.
    def redacted(key: str, encoded: bytes) -> list[tuple[str, str]]:
        return list(meta_values(redact({key: json.decode(encoded)})))

    dataset = reader.dataset(name) if items else None
    for item in (item for item in dataset or () if item.id in items):
        for key, whole in item.meta.items():
            if len(known.get(key, ())) <= MOST_VALUES:
                for field, value in redacted(key, json.encode(whole)):
                    known[field][value].append(item.id)
    return dict(known)


def _is_worth_splitting(groups: Groups, items: int) -> bool:
    splits = any(len(members) < items for members in groups.values())
    return splits and len(groups) <= min(_MOST_VALUES_BY_DEFAULT, items // 2)


def _slices(leaderboard: Leaderboard, field: str, parts: Parts) -> Iterator[Slice]:
    for value, members in parts.items():
        part, axes = leaderboard.matrix.only(members), leaderboard.reader.goal.axes
        arms = [
            ArmSlice(
                arm=arm.arm,
                measures={a.key: part.measure(leaderboard.arms[arm.arm], a) for a in axes},
            )
            for arm in leaderboard.view.arms
        ]
        yield Slice(field=field, value=value, items=len(members), arms=arms)


def _natural(value: str) -> list[str | float]:
    """So that `level 10` follows `level 9`."""
    parts = _NUMBER.split(value.casefold())
    signed = not parts[0]  # In `a-1` the dash is no minus.
    return [
        part if n % 2 == 0 else float(part) if signed and n == 1 else abs(float(part))
        for n, part in enumerate(parts)
    ]
