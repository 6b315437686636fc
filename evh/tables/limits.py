"""Limits on what is read. They lie well above real use, so that past them a file is a mistake."""

from typing import IO, Any

from evh import findings
from evh.errors import EvhError

MIB = 1024 * 1024
MAX_ITEM_BYTES = 32 * MIB
"""One row. A prompt of a million tokens is about 4 MiB."""
MAX_LOG_TEXT_BYTES = 128 * MIB
"""One text in a log, which may be a part of a transcript that no item keeps."""
MAX_NESTING = 100
"""Lists and objects inside one another, in one row."""
MAX_WORKBOOK_BYTES = 512 * MIB
"""What an .xlsx file unpacks to."""
MAX_MEMBER_BYTES = 512 * MIB
"""One sample of an Inspect archive, with its whole transcript."""
MAX_LOG_BYTES = 4096 * MIB
"""What another tool's log, or a Parquet file, unpacks to."""


def check_size(size: int, place: str) -> None:
    if size > MAX_ITEM_BYTES:
        raise too_large(place)


def check_texts(file: IO[bytes], name: str, limit: int = MAX_ITEM_BYTES, end: bytes = b'"') -> None:
    """Refuse a JSON or XML file with a text past the limit, holding only a block at a time.

    `end` is the byte that ends a text. A parser would need several times the text's size.
    """
    length, line = 0, 1
    while block := file.read(MIB):
        if (len(block) - len(block.rstrip(b"\\"))) % 2:  # An escape stays in one block.
            block += file.read(1)
        plain = block.replace(b"\\\\", b"..").replace(b'\\"', b"..") if b"\\" in block else block
        first, last = plain.find(end), plain.rfind(end)
        length += len(block) if first < 0 else first
        if length > limit:
            place = f"{name} line {line}" if end == b'"' else name
            raise too_large(f"a text in {place}", limit)
        if last >= 0:
            length = len(block) - last - 1
        line += block.count(b"\n")


def too_large(place: str, limit: int = MAX_ITEM_BYTES) -> EvhError:
    what = "one item" if limit == MAX_ITEM_BYTES else "one text in a log"
    return EvhError(
        findings.TOO_LARGE,
        f"{place} is larger than {limit // MIB} MiB, the limit for {what}",
        "keep large content in a file of its own, and put that file's path in the item",
    )


def check_nesting(value: Any, place: str) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [each for each in level if isinstance(each, dict | list)]
        if not containers:
            return
        level = [
            child
            for each in containers
            for child in (each.values() if isinstance(each, dict) else each)
        ]
    raise too_deep(place)


def too_deep(place: str) -> EvhError:
    return EvhError(
        findings.TOO_DEEP,
        f"{place} is nested more than {MAX_NESTING} levels deep, which is the limit",
        "flatten the value, or store it as text",
    )


def check_unpacked(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise EvhError(
            findings.TOO_LARGE,
            f"{name} unpacks to {size // MIB:,} MiB, and the limit is {limit // MIB:,} MiB",
            "split it into smaller files, or save the rows as JSON Lines",
        )
