"""What the text formats share: UTF-8, and the marks of a merge conflict."""

from evh import findings
from evh.errors import EvhError

CONFLICT_MARKER = "<<<<<<< "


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
