"""Files of the disposable cache. Each is sealed, so that a bad one is passed over."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from blake3 import blake3

from evh.store.atomic import make_ignored_folder
from evh.version import VERSION

SEAL_BYTES = 32
_CHUNK_BYTES = 1 << 20


def sealer(file: Path, key: str = "") -> blake3:
    """Its seal fails for a damaged file, and for one that was made elsewhere and committed."""
    marker = file.with_name(".gitignore").stat()
    return blake3(f"{VERSION} {marker.st_ino} {marker.st_ctime_ns} {key}".encode())


def hashed(hasher: blake3, file: IO[bytes], length: int) -> bytes:
    """The digest of a file's first bytes. The file is left just after them."""
    file.seek(0)
    for start in range(0, length, _CHUNK_BYTES):
        hasher.update(file.read(min(_CHUNK_BYTES, length - start)))
    return hasher.digest(SEAL_BYTES)


@contextmanager
def replacing(target: Path) -> Iterator[IO[bytes]]:
    temporary = make_ignored_folder(target.parent) / f"{os.urandom(8).hex()}.tmp"
    try:
        with temporary.open("x+b") as file:
            yield file
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
