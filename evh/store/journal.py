"""Paid answers, written down as they arrive, until a record holds them."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

Row = TypeVar("Row", bound=msgspec.Struct)
# A written line survives the process. Only a power cut needs fsync, which is too slow for each.
_SYNC_SECONDS = 0.5


class Journal(Generic[Row]):
    def __init__(self, file: Path, row_type: type[Row]) -> None:
        self._file = file
        self._decode = msgspec.json.Decoder(row_type).decode
        self._synced = 0.0

    def rows(self) -> list[Row]:
        """A line that a crash or a full disk cut short is passed over."""
        found = []
        for line in self._file.read_bytes().splitlines() if self._file.is_file() else ():
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                found.append(self._decode(line))
        return found

    def append(self, row: Row) -> None:
        with self._file.open("ab") as file:
            # The line break goes first, so that a torn line cannot spoil the next.
            file.write(b"\n" + msgspec.json.encode(row))
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                file.flush()
                os.fsync(file.fileno())
                self._synced = time.monotonic()

    def discard(self) -> None:
        self._file.unlink(missing_ok=True)
