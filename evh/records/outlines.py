"""A dataset without its text, which Git keeps where it may not keep the dataset."""

from typing import Any

from msgspec import Struct

from evh.records.base import Record
from evh.records.ids import Id, Name


class OutlineRow(Struct, frozen=True, omit_defaults=True, gc=False):
    """All that a view or the gate asks of one item."""

    id: str
    input_digest: str
    labels_digest: str
    """Of its expected values, `context` and `meta` among them."""
    answer_digest: str
    """Of `expected` and the golden file alone."""
    meta: dict[str, Any] = {}
    """The fields that the goal names. A value that it does not spell has another name."""


class Outline(Record, frozen=True, kw_only=True, tag="outline"):
    """A goal's dataset as it was when results were last stored. It needs `blob_store`."""

    dataset: Name
    items: int
    terms: str
    """A digest of what the goal says about reading the dataset, such as `[fields]`."""
    meta: dict[str, tuple[str, ...]] = {}
    """The fields that the rows have, each with the values that keep their names."""
    content: Id
    """The hash of the rows in any order."""
    rows: tuple[Id, ...]
