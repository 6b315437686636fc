"""A goal's `where`: the part of a dataset that has certain `meta` values."""

import math
from collections.abc import Sequence
from typing import Any

from evh import findings
from evh.errors import EvhError
from evh.phrases import hint
from evh.project.datasets import Dataset
from evh.project.goals import Goal, Scalar
from evh.project.meta import meta_value, require_fields
from evh.records.ids import as_text
from evh.tables import composed


def narrowed(dataset: Dataset, goal: Goal) -> Dataset:
    """The goal's items of a dataset. Another than its own is taken whole if it lacks a field."""
    if not goal.where:
        return dataset
    key = dataset.name == goal.dataset, goal.where_text
    if key not in dataset.parts:
        dataset.parts[key] = _narrowed(dataset, goal)
    return dataset.parts[key]


def matches(value: Any, wanted: Scalar) -> bool:
    """A CSV file has only text, so its `7.0` is the number 7, and its `TRUE` is true."""
    text = as_text(value).strip()
    if isinstance(wanted, bool):
        return text.lower() == as_text(wanted)
    if isinstance(wanted, str):
        return composed(text) == composed(wanted.strip())
    try:
        return int(text) == wanted
    except ValueError:
        return _number(text) == wanted


def _narrowed(dataset: Dataset, goal: Goal) -> Dataset:
    is_own, kept = dataset.name == goal.dataset, set(dataset.positions)
    for field, wanted in goal.wanted.items():
        having = _items_by_value(dataset, field)
        if not having:
            if is_own:
                require_fields(goal, dataset, "where", [field])
            else:
                continue
        found = [[text for text in having if matches(text, value)] for value in wanted]
        for value, texts in zip(wanted, found, strict=True):
            if is_own and not texts:
                message = (
                    f"{goal.path}: `where` asks for {field} = {as_text(value)!r}, but no item of "
                    f"{dataset.path} has that value"
                )
                raise EvhError(findings.NO_MATCH, message, hint(as_text(value), having))
        kept &= {item for texts in found for text in texts for item in having[text]}
    if not kept:
        message = f"{goal.path}: no item of {dataset.path} has {goal.where_text}"
        raise EvhError(findings.NO_MATCH, message, "widen `where`, or add such items")
    return dataset.only(kept)


def _items_by_value(dataset: Dataset, field: str) -> dict[str, list[str]]:
    """An item with a list has each of its values."""
    having: dict[str, list[str]] = {}
    for item in dataset:
        value = meta_value(item.meta, field)
        values: Sequence[Any] = value if isinstance(value, list) else [value]
        for each in values:
            if each is not None and not isinstance(each, dict):
                having.setdefault(as_text(each), []).append(item.id)
    return having


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
