"""Erasing from the journal: unfinished runs' outputs, unstored replies and labels' notes."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from evh.store import atomic
from evh.store.journal import Journals


class JournalEdit(NamedTuple):
    file: Path
    erased: list[Any]
    """The values that it loses."""
    content: bytes


def journal_files(journals: Journals) -> list[Path]:
    """Those that can hold text. The review app's visits are ids and digests."""
    files = (file for folder in journals.folders for file in folder.glob("*.jsonl"))
    return sorted(file for file in files if not file.name.startswith("_visits-"))


def apply_journal_edit(edit: JournalEdit) -> None:
    if edit.content:
        atomic.write_file(edit.file, edit.content, edit.file.parent)
    else:
        edit.file.unlink(missing_ok=True)


def edited_journal(
    file: Path, forgotten: Collection[tuple[str, str]], ids: Collection[str], *, is_old: bool
) -> JournalEdit:
    """`ids` stand in for `forgotten` with a judge's replies, which do not name their input."""
    kept: list[bytes] = []
    erased: list[Any] = []
    origin = None
    for line in filter(None, file.read_bytes().splitlines()):
        if (entry := _parsed(line)) is None:
            erased.append(None)  # A crash cut it short. It is never read, and may hold anything.
            continue
        row = entry.get("row", entry)
        is_meant = (
            (row["id"], row["input_digest"]) in forgotten
            if "input_digest" in row
            else row["id"] in ids
        )
        if not (is_old or is_meant):
            # A line without an origin has that of the line before, which may be gone.
            if origin and entry.get("origin", origin) is None:
                line = msgspec.json.encode(entry | {"origin": origin})
            kept.append(line)
            origin = None
        elif file.name.startswith("_labels-"):
            erased += [row.pop("note")] if row.get("note") else []
            kept.append(msgspec.json.encode(row))
        else:
            erased.append(
                [row.get(k) for k in ("output", "messages", "reasoning", "reply", "error")]
            )
            origin = entry.get("origin") or origin
    return JournalEdit(file, erased, b"".join(b"\n" + line for line in kept))


def _parsed(line: bytes) -> dict[str, Any] | None:
    try:
        entry = msgspec.json.decode(line, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    row = entry.get("row", entry)
    return entry if isinstance(row, dict) and isinstance(row.get("id"), str) else None
