"""A calibration outlives a correction of evh's graders that changed none of the judge's scores."""

from typing import Any

from evh.records import subjects
from evh.records.rows import ScoreRow, Value
from evh.records.runs import Rescore, Scored, Scorer
from evh.records.subjects import Subject
from evh.store.entry import Entry
from evh.store.ledger import Ledger


def calibration_subject(ledger: Ledger, scorer: str, measure: str) -> Subject:
    """Which calibration of the measure holds for this scorer: as a rule, its own."""
    if ledger.rivals(own := subjects.calibration_of(scorer, measure)):
        return own
    by_scorer: dict[str, list[Entry[Scored]]] = {}
    parts: dict[str, tuple[Any, ...]] = {}
    for entry in ledger.of(Scored):
        if (used := entry.record.scorer) and entry.record.role == "result":
            by_scorer.setdefault(used.id, []).append(entry)
            parts[used.id] = _without_versions(used)
    earlier = (
        subject
        for other, entries in by_scorer.items()
        if parts[other] == parts.get(scorer)
        and ledger.rivals(subject := subjects.calibration_of(other, measure))
        and _score_alike(entries, by_scorer[scorer], measure)
    )
    return next(earlier, own)


def _without_versions(scorer: Scorer) -> tuple[Any, ...]:
    return scorer.source, scorer.files, scorer.settings | {"versions": None}


def _score_alike(old: list[Entry[Scored]], new: list[Entry[Scored]], measure: str) -> bool:
    """A calibration does not say which runs were labelled, so every one must have kept its values.

    Of a run's older records, as from before its judge had replied, only the latest is compared.
    """
    replaced = {each.record.before.record for each in old if isinstance(each.record, Rescore)}
    now = {_run_of(each): each for each in new}
    return all(
        _run_of(each) in now and _values(each, measure) == _values(now[_run_of(each)], measure)
        for each in old
        if each.id not in replaced
    )


def _run_of(entry: Entry[Scored]) -> str:
    return entry.record.derived.run if isinstance(entry.record, Rescore) else entry.id


def _values(entry: Entry[Scored], measure: str) -> dict[str, Value | None]:
    return {row.id: row.measures.get(measure) for row in entry.head_rows("scores", ScoreRow)}
