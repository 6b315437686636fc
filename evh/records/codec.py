"""A record's bytes, and how rows are cut into blobs."""

from collections.abc import Iterable

import msgspec

from evh import findings
from evh.errors import EvhError
from evh.records.base import FORMAT, Record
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
)
BLOB_BYTES = 4_000_000

_records = msgspec.json.Decoder(AnyRecord)
_deterministic = msgspec.json.Encoder(order="deterministic")
_rows = msgspec.json.Encoder()


class _Envelope(msgspec.Struct):
    format: int


def kind_of(record: Record) -> str:
    return str(record.__struct_config__.tag)


def encode(record: Record) -> bytes:
    return msgspec.json.format(_deterministic.encode(record), indent=2) + b"\n"


def decode(data: bytes, path: str) -> AnyRecord:
    try:
        written_in = msgspec.json.decode(data, type=_Envelope).format
        if written_in <= FORMAT:
            record: AnyRecord = _records.decode(data)
            return record
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise EvhError(
            findings.BAD_RECORD, f"{path} is not a valid record: {error}", "evh validate --fix"
        ) from None
    raise EvhError(
        findings.NEWER_FORMAT,
        f"{path} is a record of format {written_in}, and this evh reads up to format {FORMAT}",
        "upgrade evh",
    )


def encode_rows(rows: Iterable[msgspec.Struct]) -> bytes:
    return _rows.encode_lines(rows)


def split_blobs(pieces: Iterable[bytes]) -> list[bytes]:
    """Cut runs of whole lines into blobs. The cuts do not depend on how the lines arrive."""
    blobs: list[bytes] = []
    pending = bytearray()
    for piece in pieces:
        pending += piece
        while (cut := pending.find(b"\n", BLOB_BYTES - 1) + 1) > 0:
            blobs.append(bytes(pending[:cut]))
            del pending[:cut]
    return [*blobs, bytes(pending)] if pending else blobs
