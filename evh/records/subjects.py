"""What records compete for, and when two of them say the same."""

from evh.records.base import Record
from evh.records.outlines import Outline
from evh.records.runs import Rescore, Run
from evh.records.steps import (
    Calibration,
    Promotion,
    Resolution,
    Retirement,
    RoundClose,
    RoundOpen,
    RoundScoring,
)

Subject = tuple[str, ...]
BASELINE: Subject = ("baseline",)


def first_pass(arm: str, dataset: str) -> Subject:
    return ("run", arm, dataset)


def rescore_of(run_id: str, reference: str) -> Subject:
    return ("rescore", run_id, reference)


def retirement_of(arm: str) -> Subject:
    return ("retirement", arm)


def close_of(round_id: str) -> Subject:
    return ("close", round_id)


def calibration_of(scorer_id: str, measure: str) -> Subject:
    return ("calibration", scorer_id, measure)


def outline_of(dataset: str) -> Subject:
    return ("outline", dataset)


def subject_of(record: Record) -> Subject | None:
    match record:
        case Rescore(role="result"):
            return rescore_of(record.derived.run, record.reference.name)
        case Run(role="result", repeats=None):
            return first_pass(record.arm, record.dataset)
        case Promotion():
            return BASELINE
        case Outline():
            return outline_of(record.dataset)
        case Retirement():
            return retirement_of(record.arm)
        case RoundClose():
            return close_of(record.round_id or "")
        case Calibration():
            return calibration_of(record.scorer, record.measure)
    return None


def content_of(record: Record) -> object:
    """What two records of one subject must share to agree, besides their scores."""
    match record:
        case Run():
            return (record.fingerprint, record.config, record.scorer_id, record.reference)
        case Rescore():
            return (record.scorer_id, record.reference)
        case Promotion():
            return record.run
        case Retirement():
            return record.retired
        case Outline():
            return (record.content, record.terms, tuple(record.groups.items()))
        case RoundClose():
            return (record.conclusion, record.decision, record.scorers)
        case Calibration():
            return (record.labels_digest, record.threshold, record.positive, record.n, record.kappa)
    return record


def needs(record: Record) -> list[str]:
    """The records that this one cannot be read without. Predecessors are not among them."""
    match record:
        case Rescore():
            return [record.derived.run]
        case Run():
            return [record.repeats] if record.repeats else []
        case RoundOpen():
            return list(record.carried.values())
        case RoundScoring() | RoundClose():
            return [record.round_id or ""]
        case Promotion():
            return [record.run]
    return []


def comes_after(record: Record) -> list[str]:
    """Every record that this one names, and so was written before it."""
    named: list[str | None] = [*needs(record), *record.supersedes, record.round_id]
    match record:
        case RoundOpen():
            named.append(record.follows)
        case RoundScoring():
            named += record.written
        case RoundClose():
            named += record.read
        case Resolution():
            named.append(record.keep)
    return [record_id for record_id in named if record_id]
