"""Which calls a goal's arms need, and why. Nothing is bought twice unasked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec import UNSET

from evh import findings
from evh.analysis.rounds import Round
from evh.analysis.selection import is_retired, repeats_of, select_round
from evh.errors import EvhError
from evh.identity.instruments import ArmState
from evh.phrases import counted, hint
from evh.project.datasets import Dataset
from evh.project.goals import Goal
from evh.records import subjects
from evh.records.rows import OutputRow
from evh.records.runs import Role, Run
from evh.store.entry import Entry
from evh.store.ledger import Ledger

Action = Literal["measure", "top-up", "skip"]


@dataclass
class Request:
    arms: Sequence[str] = ()
    again: bool = False
    stale: bool = False
    passes: int = 1
    role: Role = "result"
    first_items: int | None = None
    replace: bool = False


@dataclass
class Job:
    """One pass of one arm."""

    action: Action
    why: str
    pass_number: int = 1
    earlier: Entry[Run] | None = None
    """The run that this one would stand in for."""
    reused: dict[str, OutputRow] = field(default_factory=dict)
    is_stale: bool = False
    alone: bool = False
    """The arm is to be left alone, so it gets no repeats either."""


def arms_meant(goal: Goal, names: Sequence[str]) -> list[str]:
    """A grid's name stands for all its arms."""
    if not goal.arms:
        fix = 'add one, such as [arms.mine] with adapter = "adapters/mine.py"'
        raise EvhError(findings.NO_ARMS, f"{goal.path} has no arm to run", fix)
    meant: list[str] = []
    for name in names:
        found = [name] if name in goal.arms else [a for a in goal.arms if a.startswith(f"{name}/")]
        if not found:
            raise EvhError(
                findings.UNKNOWN_ARM, f"{goal.path} has no arm {name!r}", hint(name, goal.arms)
            )
        meant += found
    return list(dict.fromkeys(meant)) or list(goal.arms)


@dataclass
class Planner:
    ledger: Ledger
    dataset: Dataset
    round: Round | None
    request: Request

    def first_pass(self, arm: str, state: ArmState) -> Job:
        request, named = self.request, bool(self.request.arms)
        if not named and is_retired(self.ledger, arm):
            return Job("skip", "retired", alone=True)
        if request.role != "result":
            return Job(
                "measure", "set aside" if request.role == "aside" else f"a {request.role} run"
            )
        current = self.ledger.current(subjects.first_pass(arm, self.dataset.name), Run)
        if current is None:
            return Job("measure", "new")
        changes = state.changes_since(current.record)
        if self.round:
            in_round = select_round(self.ledger, self.round).runs.get(arm)
            if in_round and in_round.record.round_id != self.round.id and not named:
                return Job("skip", f"carried into {self.round.name}", alone=True)
            if in_round is None and (named or request.again):
                return Job("measure", f"not yet in {self.round.name}", earlier=current)
            if in_round is None and set(changes) <= {"code"}:
                return Job("skip", f"not in {self.round.name}; --arm measures it", alone=True)
        if request.again:
            return Job("measure", "--again", earlier=current)
        if set(changes) - {"code"} or (changes and (named or request.stale)):
            return Job("measure", f"{' and '.join(changes)} changed", earlier=current)
        job = self._completing(current)
        job.is_stale = bool(changes)
        if job.is_stale and job.action == "skip":
            job.why = "stale: its code changed; --stale measures it"
        return job

    def repeats(self, first: Job, stored: Entry[Run] | None) -> Iterator[Job]:
        """`stored` is the first pass as it now stands; None where it is yet to be measured."""
        known = {r.record.pass_number: r for r in repeats_of(self.ledger, stored)} if stored else {}
        for number in range(2, self.request.passes + 1) if not first.alone else ():
            if first.is_stale:
                yield Job("skip", "today's code would not repeat the first pass", number)
            elif number in known:
                yield self._completing(known[number])
            else:
                yield Job("measure", "a repeat", number)

    def _completing(self, run: Entry[Run]) -> Job:
        rows = [
            r
            for r in run.rows("outputs", OutputRow)
            if self.dataset.join(r.id, r.input_digest) is not None
        ]
        reused = {row.id: row for row in rows if is_answered(row)}
        tried = sum(not row.uncalled for row in rows)
        new, failed = len(self.dataset) - tried, tried - len(reused)
        needs = [counted(n, noun) for n, noun in ((new, "new item"), (failed, "failed item")) if n]
        action: Action = "top-up" if needs else "skip"
        return Job(action, " and ".join(needs) or "up to date", run.record.pass_number, run, reused)


def is_answered(row: OutputRow) -> bool:
    """Asking again would pay for the same cut-off reply, or until the model gives in."""
    is_final = row.error is None or row.error.code in ("truncated", "filtered", "refused")
    return row.output is not UNSET and is_final
