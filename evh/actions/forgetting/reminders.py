"""The files that an earlier search named. Once the text is erased, nothing can be searched for."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from blake3 import blake3

from evh import findings
from evh.findings import Finding
from evh.phrases import shell_line
from evh.project.project import Project
from evh.store import atomic, layout


class Reminders:
    """By path, each file's hash when it was named. They are this checkout's own."""

    def __init__(self, project: Project) -> None:
        self._root, self._store = project.root, project.store
        self._file = project.root / project.store.folder / layout.JOURNAL / "text-left.json"
        self._named: dict[str, str] = {}
        with suppress(OSError, msgspec.DecodeError):
            self._named = msgspec.json.decode(self._file.read_bytes(), type=dict[str, str])

    def check(self, found: Iterable[str]) -> tuple[list[Finding], list[Finding]]:
        """Of those that this search has not `found`: the unchanged ones, and the changed ones."""
        now = {path: _hash(self._root / path) for path in (*self._named, *found)}
        earlier = [path for path in self._named.keys() - {*found} if now[path]]
        changed = sorted(path for path in earlier if now[path] != self._named[path])
        kept = {path: it for path, it in now.items() if it and path not in changed}
        if kept:
            folder = self._store.private_folder(layout.JOURNAL)
            atomic.write_file(self._file, msgspec.json.encode(kept), folder)
        else:
            self._file.unlink(missing_ok=True)
        left = [still_there(path, self._root / path) for path in sorted(earlier) if path in kept]
        return left, list(map(_unchecked, changed))


def still_there(path: str, file: Path) -> Finding:
    fix = f"edit it, or: {shell_line(['rm', '--', str(file)])}"
    return Finding(findings.TEXT_LEFT, f"{path} still has the text", fix)


def _unchecked(path: str) -> Finding:
    message = f"{path} had the text and has changed since; evh no longer knows what to look for"
    return Finding(findings.TEXT_LEFT, message, "check it yourself")


def _hash(file: Path) -> str | None:
    return blake3().update_mmap(file).hexdigest() if file.is_file() else None
