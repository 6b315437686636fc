"""What a store holds: its measured runs, and the scorers that judged them."""

from collections import Counter
from contextlib import suppress
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from evh.errors import EvhError, Finding
from evh.evidence.overview import each_goal
from evh.evidence.reader import Reader
from evh.evidence.selection import scores_of, select_goal, with_repeats
from evh.project.project import Project
from evh.project.scorers import ScorerSource
from evh.records.runs import Rescore, Role, Run, Scored, Tally


class RunRow(Struct, kw_only=True):
    run: str
    path: str
    at: datetime
    goal: str
    arm: str
    dataset: str
    round: str | None
    role: Role
    repeats: str | None
    current: bool
    """Whether the goal's view reads it."""
    is_baseline: bool
    items: int
    outputs: int
    scorer: str | None
    """The scorer that it is read with."""
    rescores: int
    decides: str
    tally: Tally | None
    """The deciding measure of this pass alone."""
    committed: bool | None
    """None outside a repository."""


class Runs(Struct):
    runs: list[RunRow]
    notes: list[Finding]
    errors: list[Finding]


class ScorerRow(Struct, kw_only=True):
    scorer: str
    goal: str
    source: str
    first_used: datetime | None
    in_working_tree: bool
    """Whether this is what its source would give now."""
    differs: list[str]
    """The files whose content is now another."""
    packages: dict[str, str]
    measured: int
    rescored: int
    arms: list[str]


class ScorerList(Struct):
    scorers: list[ScorerRow]
    errors: list[Finding]


def uncommitted(project: Project) -> set[str] | None:
    if project.revision:
        return set()
    return None if project.git.prefix is None else project.git.uncommitted(project.store.folder)


def is_committed(path: str, pending: set[str] | None) -> bool | None:
    return None if pending is None else path not in pending


def runs(project: Project, only: str | None = None, arm: str | None = None) -> Runs:
    pending = uncommitted(project)
    damage: list[Finding] = []

    def rows(reader: Reader) -> list[RunRow]:
        ledger, measure = reader.ledger, reader.goal.deciding.measure
        damage.extend(replace(each.finding, code="damaged") for each in ledger.damage)
        selection = select_goal(ledger, reader.goal.dataset)
        current = set(with_repeats(ledger, list(selection.runs.values())))
        rescores = Counter(each.record.derived.run for each in ledger.of(Rescore))
        return [
            RunRow(
                run=run.id,
                path=run.path,
                at=run.record.at,
                goal=run.record.goal,
                arm=run.record.arm,
                dataset=run.record.dataset,
                round=run.record.round,
                role=run.record.role,
                repeats=run.record.repeats,
                current=run in current,
                is_baseline=run is selection.baseline,
                items=run.record.summary.items,
                outputs=run.record.outputs,
                scorer=scored.record.scorer_id,
                rescores=rescores[run.id],
                decides=measure,
                tally=None if ledger.damage else scored.record.summary.measures.get(measure),
                committed=is_committed(run.path, pending),
            )
            for run in ledger.of(Run)
            if arm in (None, run.record.arm)
            for scored in [scores_of(ledger, run)]
        ]

    found, errors = each_goal(project, only, rows)
    return Runs(found, damage, errors)


def scorers(project: Project, only: str | None = None) -> ScorerList:
    return ScorerList(*each_goal(project, only, _scorers_of))


def _scorers_of(reader: Reader) -> list[ScorerRow]:
    rows: dict[str, ScorerRow] = {}
    for entry in reader.ledger.of(Scored):
        record = entry.record
        if record.scorer is None:
            continue
        if record.scorer.id not in rows:
            run = (
                reader.ledger.get(record.derived.run, Run) if isinstance(record, Rescore) else entry
            )
            now = _source_now(reader, record.arm, run.record if run else None)
            then, files = record.scorer.files, now.describe().files if now else {}
            changed = [path for path in {**then, **files} if then.get(path) != files.get(path)]
            is_current = now is not None and now.id == record.scorer.id
            rows[record.scorer.id] = ScorerRow(
                scorer=record.scorer.id,
                goal=record.goal,
                source=record.scorer.source,
                first_used=record.at,
                in_working_tree=is_current,
                differs=sorted(changed) if then and not is_current else [],
                packages=record.scorer.packages,
                measured=0,
                rescored=0,
                arms=[],
            )
        row = rows[record.scorer.id]
        row.measured += isinstance(record, Run)
        row.rescored += isinstance(record, Rescore)
        if record.arm not in row.arms:
            row.arms.append(record.arm)
    if reader.goal.scorer and (now := _source_now(reader, "", None)) and now.id not in rows:
        rows[now.id] = ScorerRow(
            scorer=now.id,
            goal=reader.goal.name,
            source=now.name,
            first_used=None,
            in_working_tree=True,
            differs=[],
            packages={},
            measured=0,
            rescored=0,
            arms=[],
        )
    return list(rows.values())


def _source_now(reader: Reader, arm: str, run: Scored | None) -> ScorerSource | None:
    with suppress(EvhError):  # A scorer that is gone or broken differs in all its files.
        return reader.scorers.for_arm(arm, run if isinstance(run, Run) else None)
    return None
