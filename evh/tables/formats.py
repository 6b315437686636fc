"""Which reader a file's name calls for."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import PurePath
from typing import BinaryIO

from evh import findings
from evh.errors import EvhError
from evh.tables.table import Table

Reader = Callable[[str, BinaryIO, Sequence[str]], Table]

# Named, not imported, so that a command loads only the reader that it needs.
_READERS = {
    ".jsonl": ("jsonrows", "read_jsonl"),
    ".csv": ("delimited", "read_delimited"),
    ".json": ("jsonrows", "read_json"),
    ".tsv": ("delimited", "read_delimited"),
    ".xlsx": ("workbook", "read_workbook"),
    ".parquet": ("parquet", "read_parquet"),
    ".ndjson": ("jsonrows", "read_jsonl"),
}
SUFFIXES = tuple(_READERS)


def read_table(name: str, file: BinaryIO, wanted: Sequence[str] = ()) -> Table:
    """Open a seekable file as a table.

    `name` is the path as messages show it, and its suffix picks the format. `wanted` names the
    fields that the caller will ask for; they help to find a header below a title.
    """
    suffix = PurePath(name).suffix.lower()
    if suffix not in _READERS:
        raise EvhError(
            findings.UNKNOWN_FORMAT,
            f"{name} is not a kind of table that evh reads",
            f"save it as one of {', '.join(SUFFIXES)}",
        )
    file.seek(0)
    _refuse_lfs_pointer(file.read(64), name)
    file.seek(0)
    module, function = _READERS[suffix]
    reader: Reader = getattr(import_module(f"evh.tables.{module}"), function)
    return reader(name, file, wanted)


def _refuse_lfs_pointer(start: bytes, name: str) -> None:
    if start.startswith(b"version https://git-lfs."):
        raise EvhError(
            findings.LFS_POINTER,
            f"{name} line 1 is a Git LFS pointer: the file's content has not been fetched",
            "git lfs pull",
        )
