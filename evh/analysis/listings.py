"""What a store holds: its measured runs, and the scorers that judged them."""

from collections import Counter, defaultdict
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import Struct

from evh import findings
from evh.analysis.overview import each_goal
from evh.analysis.reader import Reader
from evh.analysis.selection import scores_of, select_goal, with_repeats
from evh.analysis.view import MeasureWarning
from evh.analysis.warnings.arms import scorer_warnings
from evh.analysis.warnings.measures import summary_warnings
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import command
from evh.project.project import Project
from evh.records.runs import Rescore, Role, Run, Scored, Scorer, Tally


class RunRow(Struct, kw_only=True):
    """One measured run, as `evh runs` lists it."""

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
    warnings: list[MeasureWarning]
    """On the tally."""
    committed: bool | None
    """None outside a repository."""


class Runs(Struct):
    runs: list[RunRow]
    notes: list[Finding]
    errors: list[Finding]


class ScorerRow(Struct, kw_only=True):
    """One version of a scorer, as `evh scorers` lists it."""

    scorer: str
    goal: str
    source: str
    first_used: datetime | None
    in_working_tree: bool
    """Whether this is what its source would give now."""
    differs: list[str]
    """The files whose content is now another."""
    differing_settings: list[str]
    """Likewise, what else its id covers, such as the judge's model."""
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
        damage.extend(ledger.notes())
        selection = select_goal(ledger, reader.goal.dataset)
        current = set(with_repeats(ledger, list(selection.runs.values())))
        by_scorer = scorer_warnings(reader, current)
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
                warnings=summary_warnings(scored.record, measure) + by_scorer.get(run.id, []),
                committed=is_committed(run.path, pending),
            )
            for run in ledger.of(Run)
            if arm in (None, run.record.arm)
            for scored in [scores_of(ledger, run)]
        ]

    found, errors = each_goal(project, only, rows)
    if arm is not None and not (found or errors or damage):
        fix = command("runs", *(("--goal", only) if only else ()))
        raise EvhError(findings.UNKNOWN_ARM, f"there is no run of an arm {arm!r}", fix)
    return Runs(found, damage, errors)


def scorers(project: Project, only: str | None = None) -> ScorerList:
    return ScorerList(*each_goal(project, only, _scorers_of))


def _scorers_of(reader: Reader) -> list[ScorerRow]:
    judged: dict[str, list[Scored]] = defaultdict(list)
    scorers: dict[str, Scorer] = {}
    for entry in reader.ledger.of(Scored):
        if scorer := entry.record.scorer:
            scorers.setdefault(scorer.id, scorer)
            judged[scorer.id].append(entry.record)
    if reader.goal.scorer and (now := _scorer_now(reader, None)):
        scorers.setdefault(now.id, now)
    return [_scorer_row(reader, scorer, judged[scorer.id]) for scorer in scorers.values()]


def _scorer_row(reader: Reader, scorer: Scorer, judged: list[Scored]) -> ScorerRow:
    now = _scorer_now(reader, judged[0]) if judged else scorer
    is_current = now is not None and now.id == scorer.id
    changed = _differing(scorer.files, now.files if now else {})
    return ScorerRow(
        scorer=scorer.id,
        goal=reader.goal.name,
        source=scorer.source,
        first_used=judged[0].at if judged else None,
        in_working_tree=is_current,
        differs=changed if scorer.files and not is_current else [],
        differing_settings=_differing(scorer.settings, now.settings) if now else [],
        packages=scorer.packages,
        measured=sum(isinstance(record, Run) for record in judged),
        rescored=sum(isinstance(record, Rescore) for record in judged),
        arms=list(dict.fromkeys(record.arm for record in judged)),
    )


def _differing(then: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return sorted(key for key in then | now if then.get(key) != now.get(key))


def _scorer_now(reader: Reader, record: Scored | None) -> Scorer | None:
    """What would score the record's arm now. With no record, the goal's scorer."""
    if isinstance(record, Rescore) and (run := reader.ledger.get(record.derived.run, Run)):
        record = run.record
    with suppress(EvhError):  # A scorer that is gone or broken differs in all its files.
        arm = record.arm if record else ""
        source = reader.scorers.for_arm(arm, record if isinstance(record, Run) else None)
        return source.describe() if source else None
    return None
