"""The blob store's side of `evh validate`: whether it has, unchanged, what the records name."""

from collections.abc import Iterator

from msgspec import Struct

from evh import findings
from evh.findings import Finding
from evh.integrity.audit import Audit
from evh.phrases import counted, listed
from evh.progress import Progress
from evh.records.base import Record
from evh.records.runs import Scored
from evh.records.text import TextRow
from evh.store.entry import RESTORE, BlobStoreError, DamagedError, Entry, TextAbsentError
from evh.store.private_text import MERGE, PrivateText


class TextCheck(Struct, kw_only=True):
    """How far the text outside Git was checked."""

    place: str
    files: int
    """How many the records name."""
    checked: bool
    """False where the blob store is not at hand, which is no damage."""
    format_1_records: int
    """They date from before the setting, and keep their text in Git."""


class TextAudit:
    """Reads each file from the blob store itself, whatever the cache holds."""

    def __init__(self, private: PrivateText, audit: Audit, progress: Progress) -> None:
        self._private = private
        named = {
            path: entry for entry in audit.live for path in entry.blob_files if private.takes(path)
        }
        self.in_git = [path for path in audit.files if path in named]
        outside = named.keys() - self.in_git
        self.bad: dict[str, Finding] = {}
        """By path: the files that are changed or missing."""
        self._causes: list[Finding] = []
        self.summary = TextCheck(
            place=private.blob_store.name,
            files=len(outside),
            checked=False,
            format_1_records=sum(
                isinstance(each.record, Scored) and each.record.format == 1 for each in audit.live
            ),
        )
        if not outside or not private.blob_store.is_at_hand():
            return
        progress.begin("checking text", len(outside))
        try:
            for path in sorted(outside):
                self._check(path, named[path])
                progress.advance()
        except BlobStoreError as error:
            self._causes.append(error.finding)
            return
        self.summary.checked = True

    def errors(self) -> list[Finding]:
        return [] if self._has_nothing else list(self.bad.values())

    def notes(self) -> Iterator[Finding]:
        yield from self._causes
        if self._has_nothing:
            message = f"the blob_store {self.summary.place} has none of this project's text"
            fix = "correct the setting, or copy the files there"
            yield Finding(findings.TEXT_ABSENT, message, fix)
        if self.in_git:
            message = (
                f"blob_store is set, and the project still has {counted(len(self.in_git), 'file')} "
                f"of text: {listed(self.in_git, 3)}"
            )
            yield Finding(findings.TEXT_IN_GIT, message, RESTORE)

    @property
    def _has_nothing(self) -> bool:
        """Such a place is likelier the wrong one than a damaged one."""
        missing = sum(each.code == findings.MISSING_BLOB for each in self.bad.values())
        return 0 < missing == self.summary.files

    def _check(self, path: str, entry: Entry[Record]) -> None:
        try:
            entry.decode(self._private.fetch(path), TextRow)
        except TextAbsentError:
            message = f"{self._private.place_of(path)} is missing"
            fix = f"{MERGE}; else restore it from a backup, or from a checkout's cache: {RESTORE}"
            self.bad[path] = Finding(findings.MISSING_BLOB, message, fix)
        except DamagedError as error:
            self.bad[path] = error.finding
