"""The journal of one pass of an arm: what an earlier command left of it, and what arrives now."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from evh import findings
from evh.findings import Finding
from evh.identity.origins import TracedRow
from evh.phrases import counted
from evh.records import base
from evh.records.ids import hash_value
from evh.records.rows import Origin, OutputRow
from evh.records.runs import Role
from evh.running.origin_tracker import LiveArm
from evh.running.output_rows import is_answered
from evh.store.journal import Attempt, JournalFile, Journals


class JournalRow(Struct):
    row: OutputRow
    code: str | None
    origin: Origin | UnsetType | None = UNSET
    """None where it is that of the line before."""


class PassId(NamedTuple):
    """Which pass of an arm is meant."""

    dataset: str
    role: Role
    number: int
    replaces: str | None
    afresh: bool
    key: Sequence[object]
    """What tells its journal from those of the arm's other passes."""
    after: Collection[str] = ()
    """The runs that the same `--again` has stored by the time that the pass is noted."""


class PassJournal:
    def __init__(self, journals: Journals, arm: LiveArm, which: PassId) -> None:
        self._journals, self._arm, self._which = journals, arm, which
        used, config = arm.state.instrument, arm.state.config
        # The code id is no part of the name: an edit must not cost an unfinished run.
        setup = [used.kind, used.adapter, used.settings, used.files, used.version, config]
        self._file = journals.of_pass(
            arm.goal.name,
            arm.name,
            lambda goal, name: f"{goal}-{hash_value([[name, *setup], which.key])[:24]}",
            JournalRow,
        )
        self._attempt = self._file.attempt()
        self._last_origin: Origin | None = None
        self._used_up: list[JournalFile[JournalRow]] = []

    @property
    def is_finished(self) -> bool:
        """Whether every item was tried. Such a pass waits, but was not interrupted."""
        return self._attempt is not None and self._attempt.finished

    @property
    def is_afresh(self) -> bool:
        return self._attempt is not None and self._attempt.afresh

    def answers(self, wanted: Mapping[str, str], *, of_any_code: bool) -> dict[str, TracedRow]:
        """What an earlier command got for these inputs. Its failures are tried again."""
        arm = self._arm
        found: dict[str, TracedRow] = {}
        for other in self._related():
            rows = [each for each in _traced(other) if is_answered(each.row)]
            usable = [each for each in rows if _is_wanted(each, wanted) and arm.made(each.origin)]
            if self._which.afresh or len(usable) == len(rows):
                self._used_up.append(other)
            if not self._which.afresh:
                found |= {each.row.id: each for each in usable}
        counts = arm.has_endpoint_of if of_any_code else arm.made
        return found | {
            each.row.id: each
            for each in _traced(self._file)
            if _is_wanted(each, wanted) and is_answered(each.row) and counts(each.origin)
        }

    def crashes(self, wanted: Mapping[str, str]) -> dict[str, int]:
        """A pass that was stopped is no sign of a fault in the arm: its key may have been unset."""
        rows = _traced(self._file) if self.is_finished else ()
        return self._arm.crashes_in(each for each in rows if _is_wanted(each, wanted))

    def resumed_note(self, count: int) -> Finding:
        began = f" that began on {_minute(self._attempt.began)}" if self._attempt else ""
        kind = "a waiting" if self.is_finished else "an interrupted"
        message = (
            f"{self._arm.name} goes on with {kind} pass{began}, and takes "
            f"{counted(count, 'output')} from the journal"
        )
        fix = "none is needed, unless the system has changed since; then follow this with --again"
        return Finding(findings.RESUMED, message, fix)

    def begin(self) -> None:
        """Before the first call, so that an attempt is known even if no call returns."""
        arm, which, now = self._arm, self._which, base.now()
        self._attempt = Attempt(
            goal=arm.goal.name,
            arm=arm.name,
            dataset=which.dataset,
            role=which.role,
            pass_number=which.number,
            setup=arm.state.setup,
            code=arm.state.instrument.code,
            replaces=which.replaces,
            afresh=which.afresh,
            began=self._attempt.began if self._attempt else now,
            resumed=now,
            finished=self.is_finished,
            after=tuple(sorted(which.after)),
        )
        self._file.note(self._attempt)

    def append(self, traced: TracedRow) -> None:
        row, origin = traced
        is_new = origin is not self._last_origin
        self._file.append(JournalRow(row, origin.code, origin if is_new else None))
        self._last_origin = origin

    def mark_finished(self) -> None:
        if self._attempt is None:
            self.begin()
        assert self._attempt
        self._file.note(replace(self._attempt, finished=True))

    def discard(self) -> None:
        for file in (self._file, *self._used_up):
            file.discard()
        self._attempt = None

    def _related(self) -> Iterator[JournalFile[JournalRow]]:
        """The same first pass, begun before a merge or another run changed what it replaces."""
        arm, which = self._arm, self._which
        if (which.role, which.number) != ("result", 1):
            return
        for attempt, file in self._journals.attempts(arm.goal.name, JournalRow):
            is_alike = (attempt.arm, attempt.setup) == (arm.name, arm.state.setup)
            is_first = (attempt.role, attempt.pass_number, attempt.afresh) == ("result", 1, False)
            if is_alike and is_first and file.name != self._file.name:
                yield file


def _traced(file: JournalFile[JournalRow]) -> Iterator[TracedRow]:
    origin = Origin()
    for line in file.rows():
        origin = Origin(line.code) if line.origin is UNSET else line.origin or origin
        yield TracedRow(line.row, origin)


def _is_wanted(traced: TracedRow, wanted: Mapping[str, str]) -> bool:
    return wanted.get(traced.row.id) == traced.row.input_digest


def _minute(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d at %H:%M} UTC"
