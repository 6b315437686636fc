"""A record's bytes, and how rows are cut into blobs."""

from collections.abc import Iterable, Iterator
from typing import get_args

import msgspec

from evh import findings
from evh.errors import EvhError
from evh.records.base import NEWEST_FORMAT, Record
from evh.records.erasures import Erasure
from evh.records.labels import Labels
from evh.records.outlines import Outline
from evh.records.renames import Rename
from evh.records.runs import Rescore, Run
from evh.records.steps import (
    Calibration,
    Promotion,
    Purge,
    Resolution,
    Retirement,
    RoundClose,
    RoundOpen,
    RoundScoring,
)

AnyRecord = (
    Run
    | Rescore
    | RoundOpen
    | RoundScoring
    | RoundClose
    | Promotion
    | Retirement
    | Purge
    | Resolution
    | Calibration
    | Labels
    | Outline
    | Rename
    | Erasure
)
BLOB_BYTES = 4_000_000

_records = msgspec.json.Decoder(AnyRecord)
_deterministic = msgspec.json.Encoder(order="deterministic")
_rows = msgspec.json.Encoder()


_KINDS = {kind.__struct_config__.tag for kind in get_args(AnyRecord)}


class Envelope(msgspec.Struct):
    """What any evh can read of any record. Every format from 2 on has all four fields."""

    kind: str
    format: int
    goal: str | None = None
    subject: tuple[str, ...] | None = None
    """What the record competes for, such as `["run", ARM, DATASET]`."""


class NewerFormatError(EvhError):
    """A newer evh wrote the record. That is no damage, but nothing can be decided without it."""


def kind_of(record: Record) -> str:
    return str(record.__struct_config__.tag)


def encode(record: Record) -> bytes:
    return msgspec.json.format(_deterministic.encode(record), indent=2) + b"\n"


def decode(data: bytes, path: str) -> AnyRecord:
    try:
        envelope = msgspec.json.decode(data, type=Envelope)
        if envelope.format <= NEWEST_FORMAT and envelope.kind in _KINDS:
            record: AnyRecord = _records.decode(data)
            return record
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        message = f"{path} is not a valid record: {error}"
        raise EvhError(findings.BAD_RECORD, message, "evh validate --fix") from None
    about = f" about {' '.join(envelope.subject)}" if envelope.subject else ""
    what = f"the kind {envelope.kind!r}, which this evh does not know"
    if envelope.format > NEWEST_FORMAT:
        what = f"format {envelope.format}, and this evh reads up to format {NEWEST_FORMAT}"
    message = f"{path} is a record{about} of {what}"
    raise NewerFormatError(findings.NEWER_FORMAT, message, "upgrade evh")


def encode_rows(rows: Iterable[msgspec.Struct]) -> bytes:
    return _rows.encode_lines(rows)


def split_blobs(pieces: Iterable[bytes]) -> list[bytes]:
    return list(each_blob(pieces))


def each_blob(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Cut runs of whole lines into blobs. The cuts do not depend on how the lines arrive."""
    pending = bytearray()
    for piece in pieces:
        pending += piece
        while (cut := pending.find(b"\n", BLOB_BYTES - 1) + 1) > 0:
            yield bytes(pending[:cut])
            del pending[:cut]
    if pending:
        yield bytes(pending)
