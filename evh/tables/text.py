"""What the text formats share: reading by lines, UTF-8, and the marks of a merge conflict."""

from collections.abc import Iterator
from typing import BinaryIO

from evh import findings
from evh.errors import EvhError
from evh.tables.limits import MAX_ITEM_BYTES, MIB, too_large

CONFLICT_MARKER = "<<<<<<< "


def blocks(file: BinaryIO, name: str) -> Iterator[tuple[int, bytes]]:
    """About a MiB of whole lines at a time, with the number of the first."""
    line, offset = 1, 0
    while True:
        # Each pass keeps its own offset, so that a search for a field can run beside another pass.
        file.seek(offset)
        block = file.read(MIB)
        if not block:
            return
        if b"\n" not in block and (end := block.rfind(b"\r", 0, -1)) >= 0:
            block = block[: end + 1]  # Lines end in CR alone, which readline does not know.
        else:
            begun = len(block) - block.rfind(b"\n") - 1
            rest = file.readline(MAX_ITEM_BYTES + 1)
            if begun + len(rest) > MAX_ITEM_BYTES:
                number = line + block.count(b"\n")
                raise too_large(f"{name} line {number}")
            block += rest
        yield line, block
        offset += len(block)
        line += block.count(b"\n") or block.count(b"\r")


def decode(data: bytes, name: str, first_line: int = 1) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _not_utf8(name, first_line + error.object.count(b"\n", 0, error.start)) from None
    # UTF-16 with no byte-order mark is valid UTF-8, with a NUL beside each letter.
    if "\0" in text[:4]:
        raise _not_utf8(name, first_line)
    return text


def _not_utf8(name: str, line: int) -> EvhError:
    return EvhError(
        findings.NOT_UTF8,
        f"{name} line {line} is not UTF-8 text",
        'save the file as UTF-8 (in Excel: Save As, "CSV UTF-8")',
    )


def merge_conflict(place: str) -> EvhError:
    return EvhError(
        findings.MERGE_CONFLICT,
        f"{place} starts an unresolved merge conflict",
        "keep the rows that you want, and delete the <<<<<<<, ======= and >>>>>>> lines",
    )
