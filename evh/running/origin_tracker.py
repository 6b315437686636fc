"""Following which of the repository's files an arm uses while it runs."""

import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from evh.identity.instruments import ArmState
from evh.identity.origins import EDITED, TracedRow, source_digest
from evh.project.arms import Arm
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.rows import Origin
from evh.running.command_files import command_files, is_installed
from evh.usercode.code import file_digest
from evh.usercode.file_use import UsedFiles

_EVH = Path(__file__).resolve().parent.parent
_SOURCE = re.compile(
    r"\.(py|sh|[cm]?[jt]sx?|rb|pl|php|lua|[rR]|go|java|jar|exe|toml|ya?ml|ini|md|j2|jinja)\Z"
)
"""The names of programs, settings and prompts, which are never taken for a command's output."""
_MOST_OPENED = 50
_SHARE_OF_TIME_FOR_CHECKS = 0.05


@dataclass
class LiveArm:
    """An arm as it would run here: its state in the files, and what the environment adds."""

    project: Project
    goal: Goal
    name: str
    state: ArmState

    @property
    def settings(self) -> Arm:
        return self.goal.arms[self.name]

    def crashes_in(self, rows: Iterable[TracedRow]) -> dict[str, int]:
        """By item, how often this very system has crashed, as of the last of these rows."""
        crashed = (row for row, origin in rows if row.crashed and self.made(origin))
        return {row.id: row.crashes + 1 for row in crashed}

    @cached_property
    def endpoint(self) -> str | None:
        return self.settings.endpoint.chosen_digest() if self.settings.kind == "chat" else None

    @cached_property
    def named_files(self) -> list[str]:
        """The files that its command names, besides those that its record covers."""
        named = files_of_command(self.project, self.settings.command or ())
        return sorted(named.difference(self.state.files))

    def has_endpoint_of(self, origin: Origin) -> bool:
        return self.endpoint is None or origin.endpoint in (None, self.endpoint)

    def made(self, origin: Origin) -> bool:
        """Whether an output of this origin came from the arm as it is now."""
        return self.state.has_code_of(origin) and self.has_endpoint_of(origin)


class OriginTracker:
    """Gives the origin of an arm's outputs as they arrive."""

    def __init__(self, arm: LiveArm, *, conversations: bool = False) -> None:
        self._project, state = arm.project, arm.state
        self._state, self._is_command = state, bool(arm.settings.command)
        self._origin = Origin(state.instrument.code, {}, arm.endpoint, conversations=conversations)
        self._seen = set(state.files)
        self._opened: set[str] = set()
        self._started: set[Sequence[str]] = set()
        self._sizes = (0, 0, 0)
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._next_check = 0.0
        self._absent = _absent_files(self._project, arm.settings.command or ())
        self._watched = dict(state.instrument.files)
        """The digests of the files that each call may read again from the disk."""
        self._maybe_written: set[str] = set()
        """Those that count as the command's own output if they change with its first call."""
        self.taken_for_output: list[str] = []
        """Those that did change with the first call."""
        if arm.settings.command and state.code:
            self._watch({p: it for p, it in state.code.files.items() if p not in self._watched})
        self._add_named(arm.named_files)
        self._check_for_edits()
        if arm.settings.kind in ("chat", "http"):  # A prompt is read once.
            self._watched = {}

    def add_use(self, used: UsedFiles) -> None:
        """All that a Python adapter has imported, read and run so far."""
        sizes = len(used.loaded), len(used.opened), len(used.started)
        if sizes == self._sizes:
            return
        self._sizes = sizes
        loaded, opened = used.loaded.keys() - self._seen, used.opened - self._opened
        self._seen |= loaded
        self._add_opened(sorted(opened)[: max(0, _MOST_OPENED - len(self._opened))])
        self._opened |= opened
        self._add({path: used.loaded[path] for path in _committable(self._project, loaded)})
        # Opening a Python file is how `exec` gets at code.
        self._add_named(_committable(self._project, (p for p in opened if p.endswith(".py"))))
        for command in set(used.started) - self._started:
            self._started.add(command)
            self._add_named(files_of_command(self._project, command))

    def current(self) -> Origin:
        """The same object for as long as nothing has changed."""
        if (began := time.monotonic()) >= self._next_check:
            self._check_for_edits()
            self._maybe_written.clear()
            self._next_check = began + (time.monotonic() - began) / _SHARE_OF_TIME_FOR_CHECKS
        return self._origin

    def undeclared(self) -> list[str]:
        """The files that the adapter read, and whose change would go unnoticed."""
        return sorted(_committable(self._project, self._opened - self._seen))

    def _add_named(self, paths: Iterable[str]) -> None:
        files = {path: self._project.tree.read(path) for path in set(paths) - self._seen}
        self._seen |= files.keys()
        self._add(files)
        self._watch(files)

    def _watch(self, files: Mapping[str, bytes]) -> None:
        for path, data in files.items():
            self._watched[path] = file_digest(data)
            if not (_SOURCE.search(path) or data.startswith((b"#!", b"\x7fELF"))):
                self._maybe_written.add(path)

    def _add_opened(self, paths: Iterable[str]) -> None:
        if data_files := _committable(self._project, (p for p in paths if not p.endswith(".py"))):
            new = {p: source_digest(p, self._project.tree.read(p)) for p in sorted(data_files)}
            self._origin = replace(self._origin, opened=self._origin.opened | new)

    def _add(self, files: Mapping[str, bytes]) -> None:
        self._update({path: source_digest(path, data) for path, data in files.items()})

    def _update(self, digests: Mapping[str, str | None]) -> None:
        if digests:
            files = sorted({**(self._origin.files or {}), **digests}.items())
            self._origin = replace(self._origin, files={path: it for path, it in files if it})

    def _check_for_edits(self) -> None:
        for path in [path for path in self._watched if self._is_edited(path)]:
            del self._watched[path]
            if path in self._maybe_written:
                self._leave_out(path)
                self.taken_for_output.append(path)
            else:
                self._update({path: EDITED})
        for path in [path for path in self._absent if os.path.isfile(self._project.root / path)]:  # noqa: PTH113
            self._absent.remove(path)
            self._leave_out(path)

    def _leave_out(self, path: str) -> None:
        self._update({path: None})
        if self._is_command:
            written = tuple(sorted({*self._origin.written, path}))
            code = self._state.code_without(written)
            self._origin = replace(self._origin, code=code, written=written)

    def _is_edited(self, path: str) -> bool:
        file = self._project.root / path
        with suppress(OSError):
            stat = file.stat()
            stamp = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)
            was_touched, self._stamps[path] = self._stamps.get(path) != stamp, stamp
            return was_touched and file_digest(file.read_bytes()) != self._watched[path]
        return True


def files_of_command(project: Project, command: Sequence[str]) -> set[str]:
    """The repository's files that a command names, by their paths from the project's root."""
    if not command:
        return set()
    named = command_files(command, project.root, project.git.top)
    # A link counts beside its target, since it may be pointed elsewhere.
    places = (p for file in named for p in (file.parent.resolve() / file.name, file.resolve()))
    return _committable(
        project, (Path(os.path.relpath(p, project.root)).as_posix() for p in places)
    )


def _absent_files(project: Project, command: Sequence[str]) -> set[str]:
    """The words of a command that are no file yet. Any may name one that it will write."""
    paths = (Path(os.path.normpath(word)) for word in command if not _SOURCE.search(word))
    inside = (path for path in paths if not path.anchor and ".." not in path.parts)
    return {path.as_posix() for path in inside if not os.path.lexists(project.root / path)}


def _committable(project: Project, paths: Iterable[str]) -> set[str]:
    """Any other file would be missing from a commit or a clone, and make the run stale there."""

    def is_own(path: str) -> bool:
        file = Path(os.path.normpath(project.root / path))
        is_inside = all(each.is_relative_to(project.git.top) for each in (file, file.resolve()))
        is_foreign = is_installed(file) or file.is_relative_to(_EVH)
        return is_inside and not is_foreign and path.isprintable() and file.is_file()

    return project.git.kept(filter(is_own, paths))
