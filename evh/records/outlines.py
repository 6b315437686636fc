"""A dataset without its text, which Git keeps where it may not keep the dataset."""

from typing import Annotated

from msgspec import Meta, Struct

from evh.records.base import Record
from evh.records.ids import Id, Name

_Digest = Annotated[str, Meta(pattern=r"^[0-9a-f]{16}(?![\s\S])")]


class OutlineRow(Struct, frozen=True, omit_defaults=True, gc=False):
    """All that a view or the gate asks of one item."""

    id: str
    input_digest: _Digest
    labels_digest: _Digest
    """Of its expected values, `context` and `meta` among them."""
    answer_digest: str
    """Of `expected` and the golden file alone."""
    groups: dict[str, str] = {}
    """By `meta` field. A group that the goal file does not spell has another name here."""
    outside: bool = False
    """Whether the goal's `where` leaves it out."""


class Outline(Record, frozen=True, kw_only=True, tag="outline"):
    """A goal's dataset as it was when results were last stored. It needs `blob_store`."""

    dataset: Name
    suffix: str
    """Of the dataset's file."""
    items: int
    terms: str
    """A digest of the goal's `[fields]` and `where`."""
    groups: dict[str, tuple[str, ...]] = {}
    """The fields that the rows are grouped by, each with the values that keep their names."""
    content: Id
    """Of the items' ids and digests, in any order."""
    rows: tuple[Id, ...]
