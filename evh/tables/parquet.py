"""Parquet files, as rows of plain JSON values."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

import msgspec

from evh import findings
from evh.errors import EvhError, missing_extra
from evh.tables.grid import refuse_duplicates
from evh.tables.limits import (
    MAX_ITEM_BYTES,
    MAX_LOG_BYTES,
    MAX_NESTING,
    check_nesting,
    check_size,
    check_unpacked,
)
from evh.tables.table import Row, Table


def read_parquet(name: str, file: BinaryIO, wanted: Sequence[str]) -> Table:
    try:
        import pyarrow.parquet
    except ImportError:
        raise missing_extra("parquet", f"reading {name}") from None

    with _damage_reported(name):
        source = pyarrow.parquet.ParquetFile(file)
        groups = [source.metadata.row_group(number) for number in range(source.num_row_groups)]
        check_unpacked(sum(group.total_byte_size for group in groups), MAX_LOG_BYTES, name)
        for group in groups:
            check_size(group.total_byte_size // max(group.num_rows, 1), f"a row of {name}")
        header = source.schema_arrow.names
    refuse_duplicates(header, name)
    return Table(name, lambda: _rows(name, source), header=header, unit="row")


def _rows(name: str, source: Any) -> Iterator[tuple[int, Row]]:
    # JSON has no dates, decimals, bytes or NaN: they become ISO text, numbers, Base64 and None.
    encode = msgspec.json.Encoder(decimal_format="number", enc_hook=_as_text).encode
    with _damage_reported(name):
        batches = source.iter_batches(batch_size=256, use_threads=False)
        for number, values in enumerate(_values(name, batches), 1):
            data = encode(values)
            check_size(len(data), f"{name} row {number}")
            row = msgspec.json.decode(data)
            if data.count(b"{") + data.count(b"[") > MAX_NESTING:
                check_nesting(row, f"{name} row {number}")
            yield number, row


def _values(name: str, batches: Iterator[Any]) -> Iterator[Row]:
    """A row is measured in Arrow's memory, before it is copied into Python's."""
    done = 0
    for batch in batches:
        if batch.nbytes > MAX_ITEM_BYTES:
            for number in range(len(batch)):
                check_size(batch.slice(number, 1).nbytes, f"{name} row {done + number + 1}")
        yield from batch.to_pylist(maps_as_pydicts="strict")
        done += len(batch)


def _as_text(value: Any) -> str:
    """Nanosecond times, which pyarrow gives as the types of pandas."""
    return str(value.isoformat())


@contextmanager
def _damage_reported(name: str) -> Iterator[None]:
    try:
        yield
    except EvhError:
        raise
    except MemoryError:
        message = f"a part of {name} unpacks to more than fits in memory"
        fix = "write it with a smaller row_group_size, and keep large content in files of its own"
        raise EvhError(findings.TOO_LARGE, message, fix) from None
    except Exception as error:  # pyarrow raises OSError, ValueError, KeyError and its own kinds.
        raise EvhError(
            findings.BAD_TABLE,
            f"{name} cannot be read as Parquet: {' '.join(str(error).split())[:200]}",
            "write or download it again",
        ) from error
