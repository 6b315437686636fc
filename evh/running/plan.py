"""Which calls a goal's arms need, and why. No stored output is paid for again unasked."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from evh import findings
from evh.analysis.rounds import Round
from evh.analysis.selection import is_retired, lineage, repeats_of, select_round
from evh.errors import EvhError
from evh.identity.instruments import setup_digest
from evh.identity.origins import TracedRow, origins_of, traced_rows
from evh.phrases import counted, hint
from evh.project.goals import Goal
from evh.records import subjects
from evh.records.rows import Origin, OutputRow
from evh.records.runs import Role, Run
from evh.running.origin_tracker import LiveArm
from evh.running.output_rows import is_answered
from evh.store.entry import Entry
from evh.store.ledger import Ledger

Action = Literal["measure", "top-up", "skip"]
_STALE_CODE = "stale: its code changed; --stale measures it"


@dataclass
class Request:
    """What the user asked for, as far as it bears on the plan."""

    names_arms: bool = False
    again: bool = False
    stale: bool = False
    passes: int = 1
    role: Role = "result"
    race: bool = False
    finished: Collection[str] = ()
    """The ids of the runs that an interrupted `--again` has already stored."""

    @property
    def wants_current_code(self) -> bool:
        """Whether an edit of code alone makes new calls. If not, it leaves the arm stale."""
        return self.names_arms or self.stale or self.again


@dataclass
class Job:
    """One pass of one arm."""

    action: Action
    why: str
    pass_number: int = 1
    replaces: Entry[Run] | None = None
    """The run that is read until this one is stored."""
    extends: Entry[Run] | None = None
    """The run that this one completes, and whose repeats it takes over."""
    reused: dict[str, TracedRow] = field(default_factory=dict)
    """The stored outputs that it takes, by item."""
    borrowed: dict[Entry[Run], int] = field(default_factory=dict)
    """How many of those come from each run, other than the one that it replaces."""
    crashes: dict[str, int] = field(default_factory=dict)
    """How often each item that it tries again has crashed."""
    afresh: bool = False
    """It must share no output with an earlier pass."""
    is_stale: bool = False
    left_alone: bool = False
    """The arm gets no repeats either."""


def select_arms(goal: Goal, names: Sequence[str]) -> list[str]:
    """A grid's name stands for all its arms, and no name for all of the goal's."""
    if not goal.arms:
        fix = 'add one, such as [arms.mine] with adapter = "adapters/mine.py"'
        raise EvhError(findings.NO_ARMS, f"{goal.path} has no arm to run", fix)
    selected: list[str] = []
    for name in names:
        found = [name] if name in goal.arms else [a for a in goal.arms if a.startswith(f"{name}/")]
        if not found:
            raise EvhError(
                findings.UNKNOWN_ARM, f"{goal.path} has no arm {name!r}", hint(name, goal.arms)
            )
        selected += found
    return list(dict.fromkeys(selected)) or list(goal.arms)


@dataclass
class Planner:
    """Plans the passes of one arm."""

    ledger: Ledger
    arm: LiveArm
    dataset: str
    wanted: Mapping[str, str]
    """The input digest of each item."""
    round: Round | None
    request: Request

    def first_pass(self) -> Job:
        request, name = self.request, self.arm.name
        if not request.names_arms and is_retired(self.ledger, name):
            return Job("skip", "retired", left_alone=True)
        if request.role != "result":
            why = "set aside" if request.role == "aside" else f"a {request.role} run"
            return Job("measure", why, afresh=True)
        current = self.ledger.current(subjects.first_pass(name, self.dataset), Run)
        if current is None:
            return self._measure("new", None)
        changes = self._changes_since(current)
        if self.round and (job := self._in_round(self.round, current, changes)):
            return job
        if current.record.dropped and not (changes or request.names_arms or request.race):
            return Job("skip", "dropped from a race; --arm finishes it", left_alone=True)
        if request.again and (changes or current.id not in request.finished):
            return self._measure("--again", current)
        if set(changes) - {"code"} or (changes and request.wants_current_code):
            return self._measure(f"{' and '.join(changes)} changed", current)
        if current.record.dropped and changes:
            return Job("skip", _STALE_CODE, left_alone=True)
        job = self._completing(current)
        job.is_stale = bool(changes)
        if job.action == "top-up":
            self._reuse(job, self._reusable_runs)
        elif job.is_stale:
            job.why = _STALE_CODE
        return job

    def repeats(self, first: Job, stored: Entry[Run] | None) -> Iterator[Job]:
        """`stored` is the run that they repeat; None where it is yet to be measured."""
        if first.left_alone:
            return
        known = {r.record.pass_number: r for r in repeats_of(self.ledger, stored)} if stored else {}
        stale = {n for n, run in known.items() if self.arm.state.repeat_is_stale(run)}
        due = stale if self.request.wants_current_code else set()
        for number in sorted(due.union(range(2, self.request.passes + 1))):
            if first.is_stale:
                yield Job("skip", "today's code would not repeat the first pass", number)
            elif number not in known:
                yield Job("measure", "a repeat", number, afresh=True)
            elif number in due:
                rows = traced_rows(known[number])
                job = self._top_up(known[number], (r for r in rows if self.arm.made(r.origin)))
                job.action, job.why = "top-up", "code changed"
                yield job
            else:
                job = self._completing(known[number])
                self._reuse(job, lineage(self.ledger, known[number])[1:])
                yield job

    def _changes_since(self, run: Entry[Run]) -> list[str]:
        moved = not all(map(self.arm.has_endpoint_of, origins_of(run)))
        return self.arm.state.changes_since(run) + ["endpoint"] * moved

    def _in_round(self, chosen: Round, current: Entry[Run], changes: list[str]) -> Job | None:
        """The arm's job if the open round decides it. None if it is planned as outside a round."""
        request = self.request
        if in_round := select_round(self.ledger, chosen).runs.get(self.arm.name):
            if in_round.record.round_id != chosen.id and not request.names_arms:
                return Job("skip", f"carried into {chosen.name}", left_alone=True)
        elif request.names_arms or request.again:  # To keep its outputs, it would be carried.
            return Job("measure", f"not yet in {chosen.name}", replaces=current, afresh=True)
        elif set(changes) <= {"code"}:
            return Job("skip", f"not in {chosen.name}; --arm measures it", left_alone=True)
        return None

    def _measure(self, why: str, current: Entry[Run] | None) -> Job:
        job = Job("measure", why, replaces=current, afresh=self.request.again)
        if not job.afresh:
            runs = self._reusable_runs
            with_text = (run for run in runs if not run.has_expired)
            job.extends = next(filter(self._has_todays_code, with_text), None)
            self._reuse(job, sorted(runs, key=lambda run: run is not job.extends))
        return job

    def _completing(self, run: Entry[Run]) -> Job:
        """A top-up scores all outputs anew. Where those are erased, it would pay for them again."""
        if not run.has_expired:
            return self._top_up(run, traced_rows(run))
        heads = run.head_rows("outputs", OutputRow)
        done = sum(not h.error and self.wanted.get(h.id) == h.input_digest for h in heads)
        why = "up to date"
        if lacking := len(self.wanted) - done:
            why = f"lacks {counted(lacking, 'item')}, and its text is erased; --again measures it"
        return Job("skip", why, run.record.pass_number, run, run, left_alone=bool(lacking))

    def _top_up(self, run: Entry[Run], rows: Iterable[TracedRow]) -> Job:
        kept = [each for each in rows if self.wanted.get(each.row.id) == each.row.input_digest]
        reused = {each.row.id: each for each in kept if is_answered(each.row)}
        tried = sum(not each.row.uncalled for each in kept)
        new, failed = len(self.wanted) - tried, tried - len(reused)
        needs = [counted(n, noun) for n, noun in ((new, "new item"), (failed, "failed item")) if n]
        if run.record.dropped:
            needs = ["dropped earlier"]
        why = " and ".join(needs) or "up to date"
        job = Job("top-up" if needs else "skip", why, run.record.pass_number, run, run, reused)
        job.crashes = self.arm.crashes_in(kept)
        return job

    def _reuse(self, job: Job, runs: Iterable[Entry[Run]]) -> None:
        for run in runs:
            if len(job.reused) == len(self.wanted):
                return
            origins = origins_of(run)
            if not any(map(self._is_reusable, origins)):
                continue
            taken = next(iter(job.reused.values()), None)
            if taken and taken.origin.conversations != origins[0].conversations:
                continue
            found = {
                row.id: TracedRow(row, origin)
                for row, origin in traced_rows(run)
                if row.id not in job.reused and self.wanted.get(row.id) == row.input_digest
                if is_answered(row) and (len(origins) == 1 or self._is_reusable(origin))
            }
            job.reused |= found
            if found and run is not job.replaces:
                job.borrowed[run] = len(found)

    @cached_property
    def _first_passes(self) -> list[Entry[Run]]:
        """The arm's results on any dataset, the latest first."""
        return [
            run
            for run in reversed(self.ledger.of(Run))
            if run.record.arm == self.arm.name
            and run.record.role == "result"
            and not run.record.repeats
        ]

    @cached_property
    def _reusable_runs(self) -> list[Entry[Run]]:
        """Those with today's settings, back to the last one that was measured afresh."""
        runs = [
            run
            for run in self._first_passes
            if setup_digest(run.record.instrument, run.record.config) == self.arm.state.setup
        ]
        afresh = next((n for n, run in enumerate(runs) if self._was_afresh(run, runs)), len(runs))
        return runs[: afresh + 1]

    def _was_afresh(self, run: Entry[Run], alike: list[Entry[Run]]) -> bool:
        """Whether it passed over an earlier run that it could have extended."""
        if run.record.extends or not self._has_todays_code(run):
            return False
        earlier, pending = set(), list(run.record.supersedes)
        while pending:
            if (entry := self.ledger.by_id.get(pending.pop())) and entry not in earlier:
                earlier.add(entry)
                pending += entry.record.supersedes
        return any(each in earlier and self._has_todays_code(each) for each in alike)

    def _has_todays_code(self, run: Entry[Run]) -> bool:
        return run.record.dataset == self.dataset and all(map(self._is_reusable, origins_of(run)))

    def _is_reusable(self, origin: Origin) -> bool:
        if not self.arm.made(origin) or self.arm.state.sources.changed(origin.opened):
            return False
        return origin.files is not None or self._can_match_by_record

    @cached_property
    def _can_match_by_record(self) -> bool:
        """Whether a run that recorded no origin can be matched by its record alone.

        Not if the arm is known to use further files or other endpoints, which may have changed.
        """
        origins = (origin for run in self._first_passes for origin in origins_of(run))
        return not self.arm.named_files and all(
            not origin.files and self.arm.has_endpoint_of(origin) for origin in origins
        )
