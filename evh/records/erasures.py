"""The record that `evh forget` leaves, and what a row is once its text is gone."""

from collections.abc import Callable, Collection, Container
from typing import Any

import msgspec
from msgspec import UNSET, Raw
from msgspec.structs import replace

from evh.records.base import Part, Record
from evh.records.ids import Id
from evh.records.rows import ERASED_CODE, Classes, Gap
from evh.records.runs import BlobKind
from evh.records.text import (
    CODE_FACTS,
    StoredInput,
    StoredOutput,
    StoredReply,
    StoredScore,
    class_digest,
    output_digest,
    text_digest,
)

ERASED_TEXT = "[erased]"
"""What stands where text was."""
ERASED = Gap(ERASED_CODE, "evh forget erased this text")
_ABSENT: Any = UNSET
_encode = msgspec.json.Encoder(order="deterministic").encode


class ForgottenItem(Part, frozen=True, kw_only=True):
    """An item by its id and one input that it has had. Another input makes it another item."""

    id: str
    input_digest: str
    labels_digest: str | None = None
    """What it added to the digest of its dataset's expected values. None if it had left."""
    groups: dict[str, str] = {}
    """By `meta` field, an item of the cluster or group that its scores go on counting in."""
    outside: bool = False
    """Whether the goal's `where` left it out."""

    @property
    def key(self) -> tuple[str, str]:
        return self.id, self.input_digest


class Replacement(Part, frozen=True, kw_only=True):
    old: Id
    new: Id | None
    """None for a file of text of which nothing is left."""


class Erasure(Record, frozen=True, kw_only=True, tag="erase"):
    """Accounts for text that is gone. It holds none, and changes no number."""

    items: tuple[ForgottenItem, ...] = ()
    older_than: str | None = None
    expired: tuple[Id, ...] = ()
    """The runs and batches of labels that were so old. A run's re-scores go with it."""
    blobs: tuple[Replacement, ...] = ()


class Everything:
    """Stands for all of a record's items."""

    def __contains__(self, item: object) -> bool:
        return True


EVERY_ITEM = Everything()


def without_text(kind: BlobKind, blob: bytes, items: Container[str]) -> bytes:
    """These items' rows keep only ids, digests, codes and numbers. The others keep their bytes."""
    return _with_rows_changed(kind, blob, items, _ERASERS[kind])


def marked_as_erased(kind: BlobKind, blob: bytes, items: Container[str]) -> bytes:
    """For readers: an erased output or reply has an error, so it cannot pass for an empty one."""

    def mark(row: Any) -> Any:
        row = _ERASERS[kind](row)
        if isinstance(row, StoredReply):
            return replace(row, error=ERASED)
        if isinstance(row, StoredOutput):
            row.error = ERASED if row.output_digest else row.error
            row.output_digest = row.messages_digest = None
        return row

    return _with_rows_changed(kind, blob, items, mark)


def without_classes(scores: bytes, names: Collection[str]) -> bytes:
    """A digest takes the place of each of these classes, so every count of classes stays."""

    def rename(row: StoredScore) -> StoredScore:
        for measure, value in row.measures.items():
            if isinstance(value, Classes):
                pair = (value.predicted, value.actual)
                row.measures[measure] = Classes(
                    *(class_digest(c) if c in names else c for c in pair)
                )
        return row

    return _with_rows_changed("scores", scores, EVERY_ITEM, rename) if names else scores


def _with_rows_changed(
    kind: BlobKind, blob: bytes, items: Container[str], change: Callable[[Any], Any]
) -> bytes:
    decode, lines = _DECODERS[kind].decode, blob.splitlines(keepends=True)
    for number, line in enumerate(lines):
        if (row := decode(line)).id in items and (changed := change(decode(line))) != row:
            lines[number] = _encode(changed) + b"\n"
    return b"".join(lines)


def _erase_input(row: StoredInput) -> StoredInput:
    return StoredInput(row.id, Raw(_encode(ERASED_TEXT)))


def _erase_output(row: StoredOutput) -> StoredOutput:
    """Labels are tied to the digests, so those stay."""
    row.output_digest, row.output = output_digest(row), _ABSENT
    if row.messages:
        row.messages_digest, row.messages = text_digest(row.messages), _ABSENT
    row.error = row.error and _erase_gap(row.error)
    row.reasoning = row.reasons_digest = None
    return row


def _erase_score(row: StoredScore) -> StoredScore:
    row.gap = row.gap and _erase_gap(row.gap)
    row.gaps = row.gaps and {name: _erase_gap(gap) for name, gap in row.gaps.items()}
    row.diagnostics = row.diagnostics and {
        name: ERASED_TEXT if fact and isinstance(fact, str) and name not in CODE_FACTS else fact
        for name, fact in row.diagnostics.items()
    }
    row.why = row.reasons_digest = None
    return row


def _erase_reply(row: StoredReply) -> StoredReply:
    return replace(row, reply="", error=row.error and _erase_gap(row.error), text_digest=None)


def _erase_gap(gap: Gap) -> Gap:
    return Gap(gap.code, ERASED_TEXT)


_DECODERS: dict[BlobKind, "msgspec.json.Decoder[Any]"] = {
    "inputs": msgspec.json.Decoder(StoredInput),
    "outputs": msgspec.json.Decoder(StoredOutput),
    "scores": msgspec.json.Decoder(StoredScore),
    "replies": msgspec.json.Decoder(StoredReply),
}
_ERASERS: dict[BlobKind, Callable[[Any], Any]] = {
    "inputs": _erase_input,
    "outputs": _erase_output,
    "scores": _erase_score,
    "replies": _erase_reply,
}
