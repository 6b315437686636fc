"""A one-line summary of some records: for commit subjects, `evh log` and `evh diff`."""

from collections import Counter
from collections.abc import Sequence

from evh.phrases import counted, listed
from evh.records.base import Record
from evh.records.erasures import Erasure
from evh.records.ids import short
from evh.records.labels import Labels
from evh.records.outlines import Outline
from evh.records.renames import Rename
from evh.records.runs import Rescore, Run, Scored
from evh.records.steps import (
    Calibration,
    Promotion,
    Purge,
    Resolution,
    Retirement,
    RoundClose,
    RoundOpen,
    RoundScoring,
)


def reasons(records: Sequence[Record]) -> list[str]:
    """What people wrote: the why, a round's changes, its conclusion."""
    said: list[str] = []
    for record in records:
        said += record.changes if isinstance(record, RoundOpen) else filter(None, [record.why])
        if isinstance(record, RoundClose):
            said.append(record.conclusion)
    return list(dict.fromkeys(said))


def headline(records: Sequence[Record], round_name: str | None = None) -> str:
    """Such as "triage r2: re-score 14 arms with cd35dc1ffccc"."""
    # A rename is written along with whatever a command came to do.
    records = [record for record in records if not isinstance(record, Rename)] or records
    lead = _lead(records)
    goals = list(dict.fromkeys(record.goal for record in records))
    scope = listed(goals, 3) + (
        f" {round_name or lead.round}" if lead.round and len(goals) == 1 else ""
    )
    return f"{scope}: {_what_happened(lead, records)}"


def scorers_of(record: Record) -> list[str]:
    match record:
        case Run() | Rescore() | RoundOpen():
            return [record.scorer.id] if record.scorer else []
        case RoundScoring() | Calibration():
            return [record.scorer] if record.scorer else []
        case RoundClose():
            return list(record.scorers)
    return []


def what_is_renamed(rename: Rename) -> str:
    goals = (f"the goal {old} to {new}" for old, new in rename.goals.items())
    return listed([*goals, *(f"{old} to {new}" for old, new in rename.arms.items())], 3)


def _lead(records: Sequence[Record]) -> Record:
    """The record that says most about what a command did."""
    steps = [record for record in records if not isinstance(record, Scored | Outline)]
    runs = [record for record in records if isinstance(record, Run)]
    return (steps or runs or records)[0]


def _what_happened(lead: Record, records: Sequence[Record]) -> str:
    arms = list(dict.fromkeys(each.arm for each in records if isinstance(each, Scored)))
    which = arms[0] if len(arms) == 1 else counted(len(arms), "arm")
    scorers = list(dict.fromkeys(short(s) for each in records for s in scorers_of(each)))
    with_scorer = f" with {scorers[0]}" if len(scorers) == 1 else ""
    match lead:
        case Run():
            return f"{_verb(lead)} {which}"
        case Rescore() | RoundScoring():
            return f"re-score {which}{with_scorer}" if arms else f"read the round{with_scorer}"
        case RoundOpen():
            carried = f", carrying {counted(len(lead.carried), 'arm')}" if lead.carried else ""
            return f"open{with_scorer}{carried}"
        case RoundClose():
            chosen = lead.decision.recommendation
            return f"close, recommending {chosen}" if chosen else "close with no decision"
        case Promotion():
            return f"promote {lead.arm} to baseline"
        case Retirement():
            return f"retire {lead.arm}" if lead.retired else f"bring back {lead.arm}"
        case Purge():
            return f"purge run {short(lead.run)} of {lead.arm}"
        case Resolution():
            return f"resolve a divergence, keeping {short(lead.keep)}"
        case Calibration():
            return f"calibrate {lead.measure}{with_scorer}"
        case Outline():
            return f"outline the dataset {lead.dataset}"
        case Rename():
            return f"rename {what_is_renamed(lead)}"
        case Erasure():
            return _forgetting([each for each in records if isinstance(each, Erasure)])
        case Labels():
            return _labelling([each for each in records if isinstance(each, Labels)])
    raise AssertionError(lead)


def _labelling(batches: Sequence[Labels]) -> str:
    """Such as "label 30 outputs for correct (Ada)"."""
    counts = sum((Counter(each.counts) for each in batches), Counter[str]())
    steps = [
        f"{verb} {counted(count, noun)}"
        for verb, count, noun in (
            ("label", counts["random"] + counts["picked"], "output"),
            ("compare", counts["pair"], "pair"),
            ("dispute", counts["expected"], "expected value"),
            ("withdraw", counts["withdrawn"], "label"),
        )
        if count
    ]
    measures = sorted({measure for each in batches for measure in each.measures})
    about = f" for {listed(measures, 3)}" if measures else ""
    return f"{', '.join(steps)}{about} ({listed(sorted({each.who for each in batches}), 3)})"


def _forgetting(erasures: Sequence[Erasure]) -> str:
    """It names no id, since a subject is shown in more places than a record is."""
    if items := {item.id for each in erasures for item in each.items}:
        return f"forget {counted(len(items), 'item')}"
    if age := erasures[0].older_than:
        return f"forget text older than {age}"
    return "erase leftover text"


def _verb(run: Run) -> str:
    if run.replays:
        return "replay"
    if run.instrument.kind == "import":
        return "import"
    return "repeat" if run.repeats else "run"
